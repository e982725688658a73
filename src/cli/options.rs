//! The options that the client commands share.

use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::client::{self, Client, RemoteMemory};
use crate::models::{About, MODELS, listed};

#[derive(clap::Args)]
#[command(next_help_heading = "Server and output")]
pub struct Remote {
    /// The server
    #[arg(long, env = "RECENCY_URL", default_value = client::DEFAULT_URL)]
    url: String,
    /// The server's key, if it has one
    #[arg(long, env = "RECENCY_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// Print JSON, one value a line
    #[arg(long)]
    pub json: bool,
}

impl Remote {
    pub fn client(&self) -> client::Result<Client> {
        Client::with_options(&self.url, client::Options { api_key: self.api_key.clone(), ..Default::default() })
    }

    pub fn memory(&self, name: &str) -> client::Result<RemoteMemory> {
        Ok(self.client()?.memory(name))
    }
}

/// One of an enum's names in the API.
pub fn named<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.to_lowercase().into_deserializer())
}

/// Help that says what each model offers for an option.
pub fn by_model<T: std::fmt::Display + 'static>(choices: fn(&About) -> &[T]) -> String {
    let offering = MODELS.iter().filter(|about| !choices(about).is_empty());
    offering.map(|about| format!("{}: {}", about.model, listed(choices(about), "or"))).collect::<Vec<_>>().join(". ")
}

/// JSON would carry any other number as `null`, which asks for the default.
pub fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number, such as 0.5")
}
