//! `recency health`: the image has no curl, so the binary checks itself.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Outcome;
use crate::server::DEFAULT_LISTEN;

#[derive(clap::Args)]
pub struct Args {
    /// The address that the service listens on
    #[arg(long, env = "RECENCY_LISTEN", value_name = "HOST:PORT", default_value = DEFAULT_LISTEN)]
    listen: String,
}

pub async fn run(args: Args) -> Outcome {
    let address = match args.listen.rsplit_once(':') {
        Some(("0.0.0.0", port)) => format!("127.0.0.1:{port}"),
        Some(("[::]", port)) => format!("[::1]:{port}"),
        _ => args.listen,
    };
    let ask = async {
        let mut stream = TcpStream::connect(&address).await?;
        stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.map(|_| reply)
    };
    let Ok(Ok(reply)) = timeout(Duration::from_secs(10), ask).await else {
        return Err(format!("no service answers at {address}").into());
    };
    if reply.split(' ').nth(1) != Some("200") {
        let problem = reply.lines().last().unwrap_or_default();
        return Err(format!("the service is not ready: {problem}").into());
    }
    println!("ready");
    Ok(())
}
