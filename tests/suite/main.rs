//! Every integration test, in one binary because linking is slow.

mod client;
mod durability;
mod http;
mod models;
mod stores;
mod support;
