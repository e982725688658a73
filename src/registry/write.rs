//! A write is plan, commit, apply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::queue::{catch_panic, is_heavy, isolate};
use super::step::Step;
use super::{ATTEMPTS, Error, Idempotency, Outcome, Registry};
use crate::memory::{Change, DecayRequest, Memory, TrainReply, TrainRequest, Written};
use crate::store::{self, Commit, Turn};

/// How long a turn may idle beyond what planning is expected to take.
const TURN_MARGIN: Duration = Duration::from_secs(5);

/// Now and then a small change moves all of a memory's items. With this many bytes that is too long for an async thread.
const LARGE: u64 = 4 << 20;

type Key = Option<Idempotency>;

impl Registry {
    pub async fn train(&self, name: &str, request: TrainRequest, key: Key) -> Result<Outcome<TrainReply>, Error> {
        self.write(name, key, request, Memory::train_work, Memory::plan_train).await
    }

    pub async fn decay(&self, name: &str, request: DecayRequest, key: Key) -> Result<Outcome<Written>, Error> {
        let work = |memory: &Memory, request: &_| one_pass(memory, request).saturating_add(memory.decay_work(request));
        self.write(name, key, request, work, |memory, request| memory.plan_decay(request).map(with_reply)).await
    }

    pub async fn reset(&self, name: &str, key: Key) -> Result<Outcome<Written>, Error> {
        self.write(name, key, (), one_pass, |memory, ()| Ok(with_reply(memory.plan_reset()))).await
    }

    pub async fn forget(&self, name: &str, id: &str, key: Key) -> Result<Outcome<Written>, Error> {
        let work = |memory: &Memory, _: &String| memory.forget_work();
        self.write(name, key, id.to_owned(), work, |memory, id| memory.plan_forget(id).map(with_reply)).await
    }

    /// Trains `into` on the items of `name`, oldest first.
    pub async fn consolidate(&self, name: &str, into: &str, key: Key) -> Result<Outcome<TrainReply>, Error> {
        match self.read(name, (), one_pass, |memory, ()| memory.check_copy().map(|()| memory.as_training())).await {
            Ok(request) => self.train(into, request, key).await,
            Err(error) => self.replay_in(into, key).await?.ok_or(error),
        }
    }

    /// The first reply to a write that this memory has had, or is in the middle of.
    async fn replay_in<R: DeserializeOwned>(&self, name: &str, key: Key) -> Result<Option<Outcome<R>>, Error> {
        let Some(key) = key else { return Ok(None) };
        let _writing = self.0.writing.lock(name).await;
        match self.live_head(name).await {
            Ok(head) => self.replay(Some(&key.within(&head.uid))).await,
            Err(Error::NotFound(_) | Error::InvalidName(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn write<I: Send + Sync + 'static, R: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        name: &str,
        key: Key,
        input: I,
        work: fn(&Memory, &I) -> u64,
        plan: Plan<I, R>,
    ) -> Result<Outcome<R>, Error> {
        let work = {
            let loaded = self.current(name).await?;
            let memory = loaded.memory.read().await;
            catch_panic(|| work(&memory, &input))?
        };
        // Admitted first, so that heavy writes waiting for one memory count against the queue.
        let mut ticket = self.0.queue.admit(work)?;
        let writing = Arc::new(self.0.writing.lock(name).await);
        let mut loaded = match self.0.cache.get(name) {
            Some(latest) => latest,
            None => self.current(name).await?,
        };
        let input = Arc::new(input);
        let mut turn = None;
        for _ in 0..ATTEMPTS {
            let key = key.as_ref().map(|key| key.within(&loaded.uid));
            if let Some(first) = self.replay(key.as_ref()).await? {
                return Ok(first);
            }
            let started = Instant::now();
            let input = input.clone();
            let planning = loaded.read(&self.0.queue, &mut ticket, move |memory| {
                let (change, reply) = plan(memory, &input)?;
                Ok((change, key.as_ref().map(|key| key.receipt(&reply)), reply))
            });
            let (change, receipt, reply) = planning.await?;
            let gate;
            (loaded, gate) = self.take_from_readers(name, loaded).await?;
            let bytes = loaded.room.bytes();
            let patience = TURN_MARGIN + 3 * started.elapsed();

            let heavy = !ticket.is_in_line() || bytes > LARGE || change.erases() && is_heavy(bytes as usize);
            let step = Step { registry: self.clone(), name: name.into(), loaded };
            let (writing, turn_taken) = (writing.clone(), turn.take());
            let committed = self.outlive_client(async move {
                let _writing = writing;
                let applying = step.clone();
                let applied = isolate(heavy, async move {
                    let _gate = gate;
                    applying.commit_and_apply(change, receipt, turn_taken).await
                });
                step.settle(applied.await).await
            });
            if committed.await? {
                return Ok(Outcome { reply, replayed: false });
            }
            turn = self.wait_for_turn(name, patience).await?;
            loaded = self.current(name).await?;
        }
        Err(Error::contended(name))
    }

    /// After losing a race to another replica, makes sure of winning the next. Otherwise a stream of
    /// short writes could starve a long one.
    async fn wait_for_turn(&self, name: &str, patience: Duration) -> Result<Option<Turn>, Error> {
        while self.0.store.is_shared() {
            match self.0.store.take_turn(name, patience).await {
                Err(store::Error::Conflict) => {}
                taken => return taken.map(Some).map_err(Error::unavailable),
            }
        }
        Ok(None)
    }

    /// Returns false if another writer came first.
    pub(super) async fn commit(&self, commit: Commit<'_>, turn: Option<Turn>) -> Result<bool, Error> {
        let name = commit.name.clone();
        won(self.timed_commit(commit, turn).await, &name)
    }

    pub(super) async fn timed_commit(&self, commit: Commit<'_>, turn: Option<Turn>) -> Result<(), store::Error> {
        let started = Instant::now();
        self.0.store.commit(commit, turn).await?;
        if let Some(observe) = &self.0.on_commit {
            observe(started.elapsed());
        }
        Ok(())
    }
}

/// Whether a commit came before every other writer's.
pub(super) fn won(committed: Result<(), store::Error>, name: &str) -> Result<bool, Error> {
    match committed {
        Ok(()) => Ok(true),
        Err(store::Error::Conflict) => Ok(false),
        Err(error) => Err(Error::in_memory(name)(error)),
    }
}

type Plan<I, R> = fn(&Memory, &I) -> Result<(Change, R), crate::Error>;

fn one_pass<I>(memory: &Memory, _: &I) -> u64 {
    memory.bytes() as u64
}

fn with_reply(change: Change) -> (Change, Written) {
    let written = change.written();
    (change, written)
}
