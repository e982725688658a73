//! Every integration test, in one binary because linking is slow.

mod cli;
mod client;
mod durability;
mod experiments;
mod http;
mod models;
mod stores;
mod support;
