//! Associative memories with recency: the Bidirectional Heteroassociative Memory, beside Hopfield,
//! Kosko, Willshaw and modern Hopfield networks.
//!
//! [`memory::Memory`] is the whole product without a server, and needs none of the crate's features:
//!
//! ```
//! use recency::memory::{Kind, LayerSettings, Limits, Memory, Pair, RecallRequest, Settings, TrainRequest};
//!
//! let text = LayerSettings::of_kind(Kind::Text);
//! let settings = Settings { x: text.clone(), y: Some(text), half_life: Some(50.0), ..Settings::default() };
//! let mut rooms = Memory::new(&settings, Limits::default())?;
//! rooms.train(&TrainRequest::of([Pair::new("kettle", "kitchen"), Pair::new("ladder", "shed")]))?;
//!
//! let found = rooms.recall(&RecallRequest::from_x("Ketle"))?.matched.expect("a typo is tolerated");
//! assert_eq!(found.y, Some("kitchen".into()));
//! assert!(rooms.recall(&RecallRequest::from_x("piano"))?.matched.is_none());
//! # Ok::<(), recency::Error>(())
//! ```

mod api;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "client")]
pub mod client;
mod error;
#[cfg(feature = "experiments")]
pub mod experiments;
mod flag;
mod items;
mod layers;
mod linalg;
pub mod memory;
mod meter;
mod models;
#[cfg(feature = "server")]
pub mod registry;
mod retrieval;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
pub mod store;
mod tensors;

pub use error::{Error, ErrorKind};
