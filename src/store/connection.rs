//! A connection to either kind of database.
//!
//! sqlx's `AnyConnection` can be made only from a URL, and a URL cannot say all that PostgreSQL needs. So this holds
//! the same backend itself.

use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use sqlx::any::{AnyArguments, AnyQueryResult, AnyRow};
use sqlx::{Any, ConnectOptions, Either, Execute, Result};
use sqlx_core::any::AnyConnectionBackend;

pub(super) type Query<'q> = sqlx::query::Query<'q, Any, AnyArguments>;

pub(super) struct Connection(Box<dyn AnyConnectionBackend>);

impl Connection {
    pub async fn open(options: impl ConnectOptions<Connection: AnyConnectionBackend + Sized>) -> Result<Self> {
        Ok(Self(Box::new(options.disable_statement_logging().connect().await?)))
    }

    fn results<'q>(
        &mut self,
        mut query: impl Execute<'q, Any>,
    ) -> stream::BoxStream<'_, Result<Either<AnyQueryResult, AnyRow>>> {
        match (query.take_arguments(), query.persistent()) {
            (Ok(arguments), persistent) => self.0.fetch_many(query.sql(), persistent, arguments),
            (Err(error), _) => stream::iter([Err(sqlx::Error::Encode(error))]).boxed(),
        }
    }

    /// Returns the number of rows changed.
    pub async fn execute<'q>(&mut self, query: impl Execute<'q, Any>) -> Result<u64> {
        let changed = |sum, result: Either<AnyQueryResult, _>| {
            future::ok(sum + result.left().map_or(0, |result| result.rows_affected()))
        };
        self.results(query).try_fold(0, changed).await
    }

    pub fn rows<'a>(&'a mut self, query: Query<'_>) -> impl Stream<Item = Result<AnyRow>> + Unpin + use<'a> {
        self.results(query).try_filter_map(|result| future::ok(result.right()))
    }

    pub async fn all_rows(&mut self, query: Query<'_>) -> Result<Vec<AnyRow>> {
        self.rows(query).try_collect().await
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.0.ping().await
    }

    pub async fn close(self) -> Result<()> {
        self.0.close().await
    }
}
