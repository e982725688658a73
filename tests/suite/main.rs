//! Every integration test, in one binary because linking is slow.

mod http;
mod stores;
mod support;
