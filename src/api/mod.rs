//! What users send and receive: settings, requests, replies and limits, with their JSON and its schema.

mod json;
mod limits;
mod parse;
mod print;
mod replies;
mod requests;
mod settings;
mod value;

pub use json::from_json;
pub use limits::Limits;
pub(crate) use limits::{REPLY_VALUES, check_reply, product};
pub(crate) use parse::LONGEST_LIST;
#[cfg(feature = "server")]
pub(crate) use parse::Whole;
pub use print::to_json;
pub use replies::*;
pub use requests::*;
pub use settings::*;
pub use value::{Cells, Value};
