//! The real binary on a free port with a real store, and short ways to talk to it.

mod api;
mod server;

pub use api::{Api, Reply};
pub use server::{Server, eventually, recency, serve};
