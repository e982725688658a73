//! Planning a `train` request.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Change, Memory, Order, PairOutcome, TrainReply, TrainRequest};
use crate::api::product;
use crate::error::{Error, ErrorKind, Result, quoted, require};
use crate::items::{Edit, History, Index, Progress, Table, schedule};
use crate::meter::spend;
use crate::models::{About, Cause, Lesson, Side, is_kept, is_matchable, is_young};

/// The schedule of trials is held in memory.
const MOST_TRIALS: u64 = 10_000_000;

/// What is known of a request's pairs beside their values, in its order.
struct Batch {
    betas: Vec<f64>,
    /// For each pair, the later one that has the same x.
    superseded_by: Vec<Option<usize>>,
    replaced: Vec<Vec<String>>,
    /// The slots of the older items that the pairs replace, ascending.
    removed: Vec<usize>,
}

impl Batch {
    fn lessons<'a>(&self, taught: &'a Table, clock: f64) -> Vec<Lesson<'a>> {
        // For each pair, the last one with the same x, which is the one that becomes an item.
        let mut last: Vec<usize> = (0..taught.len()).collect();
        (0..taught.len()).rev().for_each(|row| last[row] = self.superseded_by[row].map_or(row, |later| last[later]));
        let lesson = |(row, last): (usize, usize)| Lesson {
            pair: taught.pair(row, clock),
            beta: self.betas[row],
            superseded: last != row,
            has_item: is_matchable(taught.stamps[last], clock)
                && (last == row || taught.same_value(Side::Y, row, taught, last)),
        };
        last.into_iter().enumerate().map(lesson).collect()
    }
}

impl Memory {
    pub fn plan_train(&self, request: &TrainRequest) -> Result<(Change, TrainReply)> {
        self.check_training(request)?;
        let (trials, before) = (schedule::trials(request), self.items.now);
        let (batch, mut taught) =
            self.read_batch(request, &schedule::times(before.time, request.pairs.len(), &trials))?;
        let clock;
        (clock, taught.stamps) = schedule::stamps(before.clock, &batch.betas, &trials);
        let (edit, reordered) =
            self.edit(&batch, taught, Progress { clock, time: before.time + trials.len() as f64, ..before });
        let taught = reordered.as_ref().unwrap_or(&edit.added);
        let (count, bytes) = self.items.size_after(&edit);
        // A memory that is past a lowered limit may still be written to, as long as it does not grow.
        if count > self.len() || bytes > self.items.bytes() {
            self.limits.check_size(count, bytes + self.spec.untaught.bytes()).map_err(|error| error.at("pairs"))?;
        }
        let lessons = &batch.lessons(taught, clock);
        let (plan, lost) = self.plan(Cause::Train { lessons, schedule: request.epochs.map(|_| &trials[..]) }, &edit)?;
        // A pair that its own request replaces or fades has not failed.
        let has_failed =
            |(lesson, learned): (&Lesson, &bool)| !learned && !lesson.superseded && is_young(lesson.pair.retention);
        let needs_advice = !lost.is_empty() || lessons.iter().zip(&plan.learned).any(has_failed);
        let advise = || {
            let young = self.items.pairs_after(&edit).take_while(|pair| is_young(pair.retention)).count();
            self.spec.untaught.advice(young, request.epochs.is_some())
        };
        let advice = needs_advice.then(advise).flatten();
        let outcomes = taught.entries.iter().zip(plan.learned).zip(batch.replaced);
        let reply = TrainReply {
            revision: self.revision + 1,
            trials: trials.len() as u64,
            lost: lost.clone(),
            pairs: outcomes
                .map(|((entry, learned), replaced)| PairOutcome { id: entry.id.to_string(), learned, replaced })
                .collect(),
            errors: request.epochs.map(|_| plan.errors),
            advice,
        };
        Ok((self.delta(edit, plan.update, false).losing(lost), reply))
    }

    fn check_training(&self, request: &TrainRequest) -> Result<()> {
        for (field, is_set) in
            [("epochs", request.epochs.is_some()), ("order", request.order.is_some()), ("seed", request.seed.is_some())]
        {
            require(!is_set || self.spec.model.learns_by_trials, field, || {
                let owners = About::those(|about| about.learns_by_trials, "and");
                format!("`{field}` is for {owners} only: {} stores each pair in one step", self.settings().model)
            })?;
        }
        require(request.epochs != Some(0), "epochs", || {
            "epochs is 0, but must be at least 1; leave it out to train until learned".into()
        })?;
        require(request.epochs.is_some() || request.order != Some(Order::Shuffled), "order", || {
            "a shuffled order needs `epochs`: without it, pairs count in the order given".into()
        })?;
        request.beta.map_or(Ok(()), |beta| self.spec.check_beta(beta)).map_err(|error| error.at("beta"))?;
        let trials = product([request.pairs.len().max(1), request.epochs.unwrap_or(1)]);
        if trials > MOST_TRIALS {
            let detail = format!("this is {trials} trials; the limit for a request is {MOST_TRIALS}");
            return Err(Error::new(ErrorKind::TooMuchWork, detail).at("epochs"));
        }
        // Before the pairs are read, since a short text or list of units can stand for a long code.
        let code_bytes = request.pairs.len() * self.spec.shape.units() / 8;
        self.limits.check_size(request.pairs.len(), code_bytes).map_err(|error| error.at("pairs"))?;
        self.limits.check_work(self.train_work(request), "send fewer pairs or epochs at a time")
    }

    fn read_batch(&self, request: &TrainRequest, times: &[f64]) -> Result<(Batch, Table)> {
        let count = request.pairs.len();
        let mut table = self.items.table.emptied();
        let mut batch = Batch {
            betas: Vec::with_capacity(count),
            superseded_by: vec![None; count],
            replaced: vec![Vec::new(); count],
            removed: Vec::new(),
        };
        let (mut index, mut removed) = (Index::with_capacity(count), HashSet::new());
        for (row, pair) in request.pairs.iter().enumerate() {
            spend(10_000 + 100 * self.spec.shape.units());
            let at_pair = |error: Error| error.at(row).at("pairs");
            let beta = pair.beta.or(request.beta).unwrap_or(self.spec.beta);
            self.spec.check_beta(beta).map_err(|error| at_pair(error.at("beta")))?;
            batch.betas.push(beta);
            let id: Arc<str> = match &pair.id {
                Some(id) => id.as_str().into(),
                None => (&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36])).into(),
            };
            if let Some(first) = index.with_id(&table, &id) {
                return Err(at_pair(
                    Error::invalid(format!(
                        "the id {} is also that of pair {first}, but each needs its own",
                        quoted(&id)
                    ))
                    .at("id"),
                ));
            }
            let with_same_id = self.items.with_id(&id);
            table.push(id, &pair.x, pair.y.as_ref(), pair.payload.clone(), self.limits.text_bytes).map_err(at_pair)?;
            let earlier = index.with_x(&table, &table, row).next();
            // An earlier pair with this x has already replaced the items that have it.
            let mut with_same_x = if earlier.is_none() { self.items.with_x(&table, row).collect() } else { Vec::new() };
            with_same_x.sort_unstable();
            // A pair that repeats the one it replaces carries on that one's history.
            let stored =
                with_same_x.last().filter(|slot| !removed.contains(*slot)).map(|&slot| (&self.items.table, slot));
            let repeated = earlier.map(|earlier| (&table, earlier)).or(stored);
            table.entries[row].history = repeated
                .filter(|&(theirs, at)| table.same_value(Side::Y, row, theirs, at))
                .map_or_else(|| History::at(times[row]), |(theirs, at)| theirs.entries[at].history.and(times[row]));
            for slot in with_same_id.into_iter().chain(with_same_x) {
                if removed.insert(slot) {
                    batch.replaced[row].push(self.items.table.entries[slot].id.to_string());
                }
            }
            if let Some(earlier) = earlier {
                batch.superseded_by[earlier] = Some(row);
                batch.replaced[row].push(table.entries[earlier].id.to_string());
                index.release_x(&table, earlier);
            }
            index.insert(&table, row);
        }
        batch.removed.extend(removed);
        batch.removed.sort_unstable();
        Ok((batch, table))
    }

    /// The edit adds the pairs that last, oldest first. Usually those are all of `taught`, which then moves into it.
    /// Otherwise `taught` is handed back, since the reply needs every pair in the request's order.
    fn edit(&self, batch: &Batch, taught: Table, mut now: Progress) -> (Edit, Option<Table>) {
        let stamps = &taught.stamps;
        let is_added = |row: &usize| batch.superseded_by[*row].is_none() && is_kept(stamps[*row], now.clock);
        let (mut added, reordered) = if (0..stamps.len()).all(|row| is_added(&row)) && stamps.is_sorted() {
            (taught, None)
        } else {
            let mut rows: Vec<usize> = (0..stamps.len()).filter(is_added).collect();
            rows.sort_by(|&a, &b| stamps[a].total_cmp(&stamps[b]));
            (taught.select(rows.into_iter()), Some(taught))
        };
        added.entries.iter_mut().zip(now.next_serial..).for_each(|(entry, serial)| entry.serial = serial);
        now.next_serial += added.len() as u64;
        (Edit { now, removed: batch.removed.clone(), added }, reordered)
    }
}
