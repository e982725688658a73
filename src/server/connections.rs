//! The accept loop: a cap on connections, timeouts on slow clients, and draining at shutdown.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::Options;
use super::pace::Pace;

const MAX_HEADER_BYTES: usize = 64 << 10;
const SHORT_REPLY: usize = 4 << 10;
/// Files for the store, the listener and the runtime.
const OTHER_FILES: u64 = 64;
/// A connection this young is not closed to make room: its first request may be on its way.
const YOUTH: Duration = Duration::from_millis(500);
/// How long a new connection waits for an old one to close, before the next oldest is asked to.
const WAIT_FOR_PLACE: Duration = Duration::from_millis(2);

/// Raises the limit on open files as far as is needed and allowed. Returns how many connections fit under it.
fn most_connections(wanted: u32) -> usize {
    let files = rlimit::increase_nofile_limit(u64::from(wanted) + OTHER_FILES).unwrap_or(u64::MAX);
    let most = files.saturating_sub(OTHER_FILES).clamp(1, wanted.max(1).into());
    if most < wanted.into() {
        tracing::warn!(connections = most, "the limit on open files allows fewer than --max-connections");
    }
    most as usize
}

/// If there is no place, the oldest connections are closed, each as soon as it is idle.
async fn take_place(places: &Arc<Semaphore>, crowded: &Notify) -> OwnedSemaphorePermit {
    loop {
        if places.available_permits() == 0 {
            crowded.notify_one();
        }
        if let Ok(place) = timeout(WAIT_FOR_PLACE, Arc::clone(places).acquire_owned()).await {
            return place.expect("the semaphore is never closed");
        }
    }
}

/// Serves `router` until `shutdown` completes, then waits for the requests in flight.
pub async fn serve(listener: TcpListener, router: Router, options: &Options, shutdown: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(options.client_timeout).max_header_size(MAX_HEADER_BYTES);
    let places = Arc::new(Semaphore::new(most_connections(options.connections)));
    let (stop, crowded) = (watch::Sender::new(()), Arc::new(Notify::new()));

    let accept_all = async {
        loop {
            let socket = Socket { stream: accept(&listener).await, pace: Pace::new(options.client_timeout) };
            let place = take_place(&places, &crowded).await;
            let service = TowerToHyperService::new(router.clone());
            let connection = http.serve_connection(TokioIo::new(socket), service);
            let (stopping, crowded) = (stop.subscribe(), Arc::clone(&crowded));
            tokio::spawn(async move {
                converse(connection, stopping, &crowded).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept_all => {}
        () = shutdown => {}
    }

    drop(listener);
    stop.send_replace(());
    if timeout(options.shutdown_timeout, stop.closed()).await.is_err() {
        tracing::warn!(connections = stop.receiver_count(), "stopping with requests unanswered");
    }
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // This fails only on a connection that is already dead.
                let _ = stream.set_nodelay(true);
                return stream;
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Usually the process is out of file descriptors until some connection closes.
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(500)).await;
            }
        }
    }
}

type Connection = http1::Connection<TokioIo<Socket>, TowerToHyperService<Router>>;

async fn converse(mut connection: Connection, mut stopping: watch::Receiver<()>, crowded: &Notify) {
    let asked_to_close = async {
        tokio::select! {
            _ = stopping.changed() => {}
            () = sleep(YOUTH).then(|()| crowded.notified()) => {}
        }
    };
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = asked_to_close => {
            Pin::new(&mut connection).graceful_shutdown();
            // An idle connection ends at once, and has nothing to linger for.
            if (&mut connection).now_or_never().is_some() {
                return;
            }
            (&mut connection).await
        }
    };
    match ended {
        Ok(()) => linger(connection.into_parts().io.into_inner().stream).await,
        Err(error) => tracing::debug!(%error, "connection dropped"),
    }
}

/// Discards what the client is still sending. Closing on unread bytes resets the connection, and a
/// client that sends its whole body before it reads would never see why that body was refused.
async fn linger(mut stream: TcpStream) {
    let mut discarded = vec![0; 16 << 10];
    let drain =
        async { while let Ok(Ok(1..)) = timeout(Duration::from_millis(250), stream.read(&mut discarded)).await {} };
    let _ = timeout(Duration::from_secs(5), drain).await;
}

/// A stream whose writes fail once the client takes a reply too slowly.
struct Socket {
    stream: TcpStream,
    pace: Pace,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        // The system takes longer over a list of parts than a copy of a short reply does.
        let written = match parts {
            [head, body] if head.len() + body.len() <= SHORT_REPLY => {
                stream.poll_write(context, &[&**head, &**body].concat())
            }
            _ => stream.poll_write_vectored(context, parts),
        };
        match written {
            Poll::Pending if self.pace.is_overdue(context) => Poll::Ready(Err(io::ErrorKind::TimedOut.into())),
            written => written.map_ok(|bytes| {
                self.pace.progressed(bytes);
                bytes
            }),
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    // hyper flushes once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.pace.finished();
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
