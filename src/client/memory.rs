//! The routes of one memory.

use reqwest::Method;

use super::transport::Call;
use super::{Client, Error, LARGEST_PAGE, Result};
use crate::memory::{
    BatchReply, BatchRequest, ConsolidateRequest, DecayRequest, EvaluateReply, EvaluateRequest, Item, ItemPage,
    MemoryInfo, RecallReply, RecallRequest, Settings, TrainReply, TrainRequest, Weights, Written,
};

/// A memory on a server, by name. Cheap to clone.
#[derive(Debug, Clone)]
pub struct RemoteMemory {
    client: Client,
    name: String,
    idempotency_key: Option<String>,
}

impl RemoteMemory {
    pub(super) fn new(client: Client, name: String) -> Self {
        Self { client, name, idempotency_key: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A handle for one write under your own `Idempotency-Key`, which even another process can then
    /// repeat safely for 24 hours.
    pub fn with_idempotency_key(&self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self.clone() }
    }

    /// Creates the memory. It is no error if it exists with the same settings.
    pub async fn create(&self, settings: &Settings) -> Result<MemoryInfo> {
        self.write(Method::PUT, &[])?.json(settings).parsed().await
    }

    /// Its settings, with the defaults filled in, and how full it is.
    pub async fn info(&self) -> Result<MemoryInfo> {
        self.call(Method::GET, &[])?.parsed().await
    }

    pub async fn delete(&self) -> Result<()> {
        self.write(Method::DELETE, &[])?.bytes().await.map(drop)
    }

    /// Presents pairs. The request applies whole or not at all.
    pub async fn train(&self, request: &TrainRequest) -> Result<TrainReply> {
        self.write(Method::POST, &["train"])?.json(request).parsed().await
    }

    pub async fn recall(&self, request: &RecallRequest) -> Result<RecallReply> {
        self.call(Method::POST, &["recall"])?.json(request).parsed().await
    }

    pub async fn recall_batch(&self, request: &BatchRequest) -> Result<BatchReply> {
        self.call(Method::POST, &["recall", "batch"])?.json(request).parsed().await
    }

    /// Lets trials pass with nothing presented.
    pub async fn decay(&self, request: &DecayRequest) -> Result<Written> {
        self.write(Method::POST, &["decay"])?.json(request).parsed().await
    }

    /// Empties the memory and keeps its settings.
    pub async fn reset(&self) -> Result<Written> {
        self.write(Method::POST, &["reset"])?.parsed().await
    }

    /// Teaches this memory's items, oldest first, to the memory named `into`.
    pub async fn consolidate(&self, into: &str) -> Result<TrainReply> {
        self.write(Method::POST, &["consolidate"])?.json(&ConsolidateRequest { into: into.into() }).parsed().await
    }

    /// Measures recall against noise.
    pub async fn evaluate(&self, request: &EvaluateRequest) -> Result<EvaluateReply> {
        self.call(Method::POST, &["evaluate"])?.json(request).parsed().await
    }

    /// One page of items, newest first. `after` is the `next` of the page before.
    pub async fn items(&self, limit: usize, after: Option<&str>) -> Result<ItemPage> {
        self.call(Method::GET, &["items"])?.page(limit, after).parsed().await
    }

    /// The newest items, from as many pages as it takes. `usize::MAX` gives them all.
    pub async fn newest_items(&self, count: usize) -> Result<Vec<Item>> {
        let (mut items, mut after) = (Vec::new(), None);
        while items.len() < count {
            let page = self.items(LARGEST_PAGE.min(count - items.len()), after.as_deref()).await?;
            items.extend(page.items);
            after = page.next;
            if after.is_none() {
                break;
            }
        }
        Ok(items)
    }

    pub async fn item(&self, id: &str) -> Result<Item> {
        self.at_item(Method::GET, id)?.parsed().await
    }

    /// Removes an item, and every trace of it in the weights. Gives the young items that this made unrecallable.
    pub async fn forget(&self, id: &str) -> Result<Vec<String>> {
        let call = self.at_item(Method::DELETE, id)?.once(self.idempotency_key.as_deref());
        Ok(call.parsed::<Option<Written>>().await?.map_or_else(Vec::new, |written| written.lost))
    }

    pub async fn weights(&self) -> Result<Weights> {
        self.call(Method::GET, &["weights"])?.parsed().await
    }

    /// The whole memory as one safetensors file.
    pub async fn snapshot(&self) -> Result<Vec<u8>> {
        self.call(Method::GET, &["snapshot"])?.bytes().await
    }

    /// Creates the memory from a snapshot. The name must be free.
    pub async fn import(&self, snapshot: Vec<u8>) -> Result<MemoryInfo> {
        self.write(Method::PUT, &["snapshot"])?.file(snapshot).parsed().await
    }

    /// The id goes in the query, because a path cannot carry `.` or `..`.
    fn at_item(&self, method: Method, id: &str) -> Result<Call<'_>> {
        Ok(self.call(method, &["item"])?.query(&[("id", id)]))
    }

    fn write(&self, method: Method, route: &[&str]) -> Result<Call<'_>> {
        Ok(self.call(method, route)?.once(self.idempotency_key.as_deref()))
    }

    fn call(&self, method: Method, route: &[&str]) -> Result<Call<'_>> {
        // A URL drops dot segments, tabs and line breaks, and would then name another memory.
        if !self.name.starts_with(char::is_alphanumeric) || self.name.contains(char::is_control) {
            return Err(Error::Argument(format!(
                "{:?} is not a memory's name: use 1 to 128 of A-Z a-z 0-9 . _ -, starting with a letter or digit",
                self.name
            )));
        }
        Ok(self.client.transport.request(method, &[&["v1", "memories", &self.name], route].concat()))
    }
}
