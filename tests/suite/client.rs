//! The Rust client, against the real server.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use recency::client::{Client, Error, Options, RemoteMemory};
use recency::memory::{
    BatchRequest, Cue, DecayRequest, EvaluateRequest, Kind, LayerSettings, Model, Pair, RecallRequest, Settings,
    TrainRequest, Value,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::support::Server;

fn texts() -> Settings {
    let text = LayerSettings::of_kind(Kind::Text);
    Settings { model: Model::Modern, x: text.clone(), y: Some(text), ..Settings::default() }
}

async fn rooms(server: &Server) -> RemoteMemory {
    let rooms = Client::new(&server.url).unwrap().memory("rooms");
    rooms.create(&texts()).await.unwrap();
    rooms
}

fn kettle(id: &str) -> TrainRequest {
    TrainRequest::of([Pair::new("kettle", "kitchen").with_id(id)])
}

#[tokio::test]
async fn every_route() {
    let server = Server::with(&["--api-key", "secret"]).await;
    let options = Options { api_key: Some("secret\r\n".into()), ..Options::default() };
    let client = Client::with_options(&format!("{}/", server.url), options).unwrap();
    assert!(!format!("{client:?}").contains("secret"));
    let shapes = client.memory("shapes");
    let settings = Settings { x: LayerSettings::grid(Kind::Bipolar, 3, 3), y: Some(4.into()), ..Settings::default() };
    assert_eq!(shapes.create(&settings).await.unwrap().settings.delta, Some(0.2));

    let (t, l) = (Value::rows(["###", ".#.", ".#."]), Value::rows(["#..", "#..", "###"]));
    let (ty, ly) = (Value::from(vec![1i8, 1, -1, -1]), Value::from(vec![1i8, -1, 1, -1]));
    let payload = Some(serde_json::json!({"n": 1}).into());
    let pairs =
        [Pair { payload, ..Pair::new(t.clone(), ty.clone()).with_id("T") }, Pair::new(l, ly.clone()).with_id("L")];
    assert!(shapes.train(&TrainRequest::of(pairs)).await.unwrap().pairs.iter().all(|pair| pair.learned));
    let found = shapes.recall(&RecallRequest::from_x(t.clone())).await.unwrap().matched.unwrap();
    assert_eq!((found.y, found.payload.unwrap().get()), (Some(ty), r#"{"n":1}"#));
    let batch = shapes.recall_batch(&BatchRequest::of([Cue::from_y(ly)])).await.unwrap();
    assert_eq!(batch.results[0].matched.as_ref().unwrap().id, "L");
    assert_eq!(shapes.evaluate(&EvaluateRequest::default()).await.unwrap().points[0].exact, 1.0);
    assert_eq!(shapes.weights().await.unwrap().w.0.dim(), (4, 9));
    let first = shapes.items(1, None).await.unwrap();
    assert_eq!(shapes.items(1, first.next.as_deref()).await.unwrap().items[0].x, t);

    let copy = client.memory("copy");
    assert_eq!(copy.import(shapes.snapshot().await.unwrap()).await.unwrap().items, 2);
    assert_eq!(copy.reset().await.unwrap().items, 0);
    let unnamed = client.create_unnamed(&settings).await.unwrap().name;
    assert_eq!(shapes.consolidate(&unnamed).await.unwrap().pairs.len(), 2);
    shapes.decay(&DecayRequest { trials: 1, beta: Some(0.5) }).await.unwrap();
    assert_eq!(shapes.item("T").await.unwrap().retention, 0.5);
    assert_eq!(shapes.info().await.unwrap().revision, 2);
    client.memory(unnamed).delete().await.unwrap();
    let names: Vec<String> = client.all_memories().await.unwrap().into_iter().map(|info| info.name).collect();
    assert_eq!(names, ["copy", "shapes"]);
    assert_eq!(client.memories(1, Some("copy")).await.unwrap().memories[0].name, "shapes");

    assert_eq!(client.health().await.unwrap(), client.ready().await.unwrap());
    assert!(client.metrics().await.unwrap().ends_with("# EOF\n"));
    assert!(client.openapi().await.unwrap()["paths"]["/v1/memories"].is_object());
}

#[tokio::test]
async fn items_come_from_every_page() {
    let server = Server::start().await;
    let rooms = rooms(&server).await;
    rooms.train(&TrainRequest::of((0..1100).map(|n| Pair::new(n.to_string(), "hall")))).await.unwrap();
    let all = rooms.newest_items(usize::MAX).await.unwrap();
    assert_eq!((all.len(), &all[1099].x), (1100, &"0".into()));
    assert_eq!(rooms.newest_items(1001).await.unwrap(), all[..1001]);
}

#[tokio::test]
async fn an_id_is_any_text() {
    let server = Server::start().await;
    let rooms = rooms(&server).await;
    for id in [".", "..", "a/b", "../..", "100% ?#&+=", "%2F", "né 日本\n\t"] {
        rooms.train(&kettle(id)).await.unwrap();
        assert_eq!(rooms.item(id).await.unwrap().id, id);
        rooms.forget(id).await.unwrap();
        assert_eq!(rooms.info().await.unwrap().items, 0);
    }
}

#[tokio::test]
async fn a_bad_name_never_reaches_another_memory() {
    let server = Server::start().await;
    let rooms = rooms(&server).await;
    for name in ["", ".", "..", "rooms\n", "ro\toms", "rooms?", "rooms/", "rooms#", "x/../rooms", "room%73"] {
        let error = Client::new(&server.url).unwrap().memory(name).delete().await.unwrap_err();
        assert!(matches!(error, Error::Argument(_)) || error.code() == Some("invalid_name"), "{name:?}: {error}");
    }
    rooms.info().await.unwrap();
}

#[tokio::test]
async fn a_refusal_is_the_servers_problem() {
    let server = Server::with(&["--max-body-bytes", "1024"]).await;
    let rooms = rooms(&server).await;
    let Err(Error::Problem(problem)) = rooms.train(&TrainRequest::of([Pair::new("a", vec![1i8])])).await else {
        panic!("a pattern was taken for text");
    };
    assert_eq!(
        (problem.status, &*problem.code, problem.pointer.as_deref()),
        (422, "invalid_field", Some("/pairs/0/y"))
    );
    assert_eq!(rooms.train(&kettle(&"a".repeat(8 << 20))).await.unwrap_err().code(), Some("too_large"));
}

/// A proxy that lets the server answer, and then sends each of `replies` instead. It notes the connections.
async fn spoiler(server: &Server, replies: &[&'static str]) -> (String, Arc<Mutex<usize>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, connections) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(0)));
    let (upstream, mut replies) = (server.url.replace("http://", ""), Vec::from(replies).into_iter());
    let count = connections.clone();
    tokio::spawn(async move {
        loop {
            let (mut client, _) = listener.accept().await.unwrap();
            let mut server = TcpStream::connect(&upstream).await.unwrap();
            *count.lock().unwrap() += 1;
            let Some(reply) = replies.next() else {
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
                continue;
            };
            let (mut answer, mut question) = server.split();
            tokio::select! {
                _ = tokio::io::copy(&mut client, &mut question) => panic!("the client left first"),
                _ = answer.read_u8() => client.write_all(reply.as_bytes()).await.unwrap(),
            }
        }
    });
    (address, connections)
}

#[tokio::test]
async fn a_write_whose_replies_are_lost_applies_once() {
    let server = Server::start().await;
    let rooms = rooms(&server).await;
    let replies = ["", "HTTP/1.0 502 Bad Gateway\r\n\r\n<html>", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"];
    let (proxy, connections) = spoiler(&server, &replies).await;
    let proxied = Client::new(&proxy).unwrap().memory("rooms");
    assert_eq!(proxied.train(&kettle("k")).await.unwrap().revision, 1);
    assert_eq!(proxied.info().await.unwrap().revision, 1);
    assert_eq!(*connections.lock().unwrap(), 4, "the last connection is kept alive");

    let (proxy, _) = spoiler(&server, &[""]).await;
    Client::new(&proxy).unwrap().memory("rooms").forget("k").await.unwrap();
    for _ in 0..2 {
        assert_eq!(rooms.with_idempotency_key("mine").train(&kettle("k")).await.unwrap().revision, 3);
    }
}

#[tokio::test]
async fn what_waiting_cannot_mend_is_sent_once() {
    let server = Server::start().await;
    for (reply, retry_for) in [
        ("HTTP/1.0 500 Oops\r\n\r\n", None),
        ("HTTP/1.0 200 OK\r\n\r\n<html>", None),
        ("HTTP/1.0 307 Moved\r\nLocation: /healthz\r\n\r\n", None),
        ("HTTP/1.0 503 Busy\r\nRetry-After: 3600\r\n\r\n", None),
        ("HTTP/1.0 503 Busy\r\n\r\n", Some(Duration::ZERO)),
    ] {
        let (proxy, connections) = spoiler(&server, &[reply]).await;
        let client = Client::with_options(&proxy, Options { retry_for, ..Options::default() }).unwrap();
        assert!(matches!(client.health().await, Err(Error::UnexpectedReply { .. })), "{reply}");
        assert_eq!(*connections.lock().unwrap(), 1);
    }
}

/// An address that refuses connections for as long as the socket lives.
pub fn dead_address() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[tokio::test]
async fn no_server() {
    let (_socket, address) = dead_address();
    let error = Client::new(&address).unwrap().health().await.unwrap_err();
    assert!(error.to_string().starts_with(&format!("no server answers at http://{address}: ")), "{error}");
}
