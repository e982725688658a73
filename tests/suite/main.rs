//! Every integration test, in one binary because linking is slow.

mod durability;
mod http;
mod stores;
mod support;
