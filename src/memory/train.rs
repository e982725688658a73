//! Planning a `train` request.

use std::collections::HashSet;
use std::sync::Arc;

use super::change::NetChange;
use super::items::{Edit, Index, Table, is_kept, is_matchable, is_young};
use super::limits::product;
use super::losses::{YoungItems, is_among};
use super::{Change, Memory, Net, PairOutcome, TrainReply, TrainRequest, schedule};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::models::bhm::{Bhm, Course, Lesson, Trained};
use crate::models::{Derived, Pair, Role, Side, Standing, decide};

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

/// What the network made of a write.
struct Outcome {
    net: NetChange,
    /// For each pair of the request.
    learned: Vec<bool>,
    lost: Vec<String>,
    errors: Vec<f32>,
}

impl Memory {
    pub fn plan_train(&self, request: &TrainRequest) -> Result<(Change, TrainReply)> {
        self.check_training(request)?;
        let (batch, mut taught) = self.read_batch(request)?;
        let trials = schedule::trials(request);
        let clock;
        (clock, taught.stamps) = schedule::stamps(self.items.clock, &batch.betas, &trials);
        let (edit, unsorted) = self.edit(&batch, taught, clock);
        self.check_room(request, &edit)?;
        let taught = unsorted.as_ref().unwrap_or(&edit.added);

        let young = YoungItems::after(self, &edit);
        let pairs: Vec<Pair> = (0..taught.len()).map(|row| taught.pair(row, clock)).collect();
        let outcome = match &self.net {
            Net::Learned(network) => {
                self.train_learned(network, &batch, &edit, &young, &pairs, request.epochs.map(|_| &trials[..]))
            }
            Net::Derived(derived, _) => self.train_derived(derived, &edit, &young, &pairs),
        };
        let reply = TrainReply {
            revision: self.revision + 1,
            trials: trials.len() as u64,
            lost: outcome.lost.clone(),
            pairs: self.pair_outcomes(batch, taught, &outcome.learned, clock),
            errors: request.epochs.map(|_| outcome.errors),
        };
        Ok((self.delta(edit, outcome.net).losing(outcome.lost), reply))
    }

    fn check_training(&self, request: &TrainRequest) -> Result<()> {
        let model = self.spec.settings.model;
        for (field, is_set) in
            [("epochs", request.epochs.is_some()), ("order", request.order.is_some()), ("seed", request.seed.is_some())]
        {
            if is_set && !matches!(self.net, Net::Learned(_)) {
                return Err(Error::invalid(format!("`{field}` is for bhm only: {model} stores each pair in one step"))
                    .at(field));
            }
        }
        if request.epochs == Some(0) {
            return Err(
                Error::invalid("epochs is 0, but must be at least 1; leave it out to train until learned").at("epochs")
            );
        }
        if request.epochs.is_none() && request.order == Some(super::Order::Shuffled) {
            return Err(Error::invalid("a shuffled order needs `epochs`: without it, pairs count in the order given")
                .at("order"));
        }
        request.beta.map_or(Ok(()), |beta| self.spec.check_beta(beta)).map_err(|error| error.at("beta"))?;
        let trials = product([request.pairs.len().max(1), request.epochs.unwrap_or(1)]);
        if trials > MOST_TRIALS {
            let detail = format!("this is {trials} trials; the limit for a request is {MOST_TRIALS}");
            return Err(Error::new(ErrorKind::TooMuchWork, detail).at("epochs"));
        }
        // Before the pairs are read, since a short text or list of units can stand for a long code.
        let code_bytes = request.pairs.len() * (self.spec.shape.x.count + self.spec.shape.y.map_or(0, |y| y.count)) / 8;
        self.limits.check_size(request.pairs.len(), code_bytes).map_err(|error| error.at("pairs"))?;
        self.limits.check_work(self.train_work(request), "send fewer pairs or epochs at a time")
    }

    fn read_batch(&self, request: &TrainRequest) -> Result<(Batch, Table)> {
        let count = request.pairs.len();
        let mut table = Table::new(&self.spec);
        let mut batch = Batch {
            betas: Vec::with_capacity(count),
            superseded_by: vec![None; count],
            replaced: vec![Vec::new(); count],
            removed: Vec::new(),
        };
        let (mut index, mut removed) = (Index::with_capacity(count), HashSet::new());
        for (row, pair) in request.pairs.iter().enumerate() {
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
            for slot in with_same_id.into_iter().chain(self.items.with_x(&table, row)) {
                if removed.insert(slot) {
                    batch.replaced[row].push(self.items.table.entries[slot].id.to_string());
                }
            }
            if let Some(earlier) = index.with_x(&table, &table, row) {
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

    /// The edit, and `taught` back unless the edit adds just its rows, in their order.
    fn edit(&self, batch: &Batch, taught: Table, clock: f64) -> (Edit, Option<Table>) {
        let stamps = &taught.stamps;
        let is_added = |row: &usize| batch.superseded_by[*row].is_none() && is_kept(stamps[*row], clock);
        let (mut added, unsorted) = if (0..stamps.len()).all(|row| is_added(&row)) && stamps.is_sorted() {
            (taught, None)
        } else {
            let mut rows: Vec<usize> = (0..stamps.len()).filter(is_added).collect();
            rows.sort_by(|&a, &b| stamps[a].total_cmp(&stamps[b]));
            (taught.select(rows.into_iter()), Some(taught))
        };
        added.entries.iter_mut().zip(self.items.next_serial..).for_each(|(entry, serial)| entry.serial = serial);
        let next_serial = self.items.next_serial + added.len() as u64;
        (Edit { clock, removed: batch.removed.clone(), next_serial, added }, unsorted)
    }

    fn check_room(&self, request: &TrainRequest, edit: &Edit) -> Result<()> {
        let (count, bytes) = self.items.size_after(edit);
        // A memory that is past a lowered limit may still be written to, as long as it does not grow.
        if count > self.len() || bytes > self.items.bytes() {
            self.limits.check_size(count, bytes + self.spec.weight_bytes()).map_err(|error| error.at("pairs"))?;
        }
        let size = self.spec.x.size;
        let is_bounded = matches!(self.net, Net::Learned(_)) && request.epochs.is_none() && count > size;
        if is_bounded && self.items.pairs_after(edit).nth(size).is_some_and(|pair| pair.retention == 1.0) {
            let detail = format!(
                "a bhm memory whose x has size {size} holds at most {size} items that do not fade, and this would make more: let old ones \
                 fade with `half_life` or `beta`, forget some, use a larger layer, or use the modern model"
            );
            return Err(Error::new(ErrorKind::MemoryFull, detail));
        }
        Ok(())
    }

    fn train_learned(
        &self,
        network: &Bhm,
        batch: &Batch,
        edit: &Edit,
        young: &YoungItems,
        pairs: &[Pair],
        schedule: Option<&[u32]>,
    ) -> Outcome {
        let lesson = |row: usize| Lesson {
            pair: pairs[row],
            beta: batch.betas[row],
            superseded: batch.superseded_by[row].is_some(),
        };
        let lessons: Vec<Lesson> = (0..pairs.len()).map(lesson).collect();
        let Trained { mut update, intact, verdicts, errors } = match schedule {
            Some(schedule) => network.train_epochs(&lessons, schedule, young.one_way),
            None => network.train(&self.course(&lessons, &young.pairs, young.one_way)),
        };
        let learned = decide(pairs, verdicts.iter().copied(), |doubtful| {
            update.network(network).has_learned(doubtful, &is_among(self.spec.shape, self.items.pairs_after(edit)))
        });
        let lost = young.lost_by(&mut update, network, &intact);
        update.prepare(network);
        Outcome { net: NetChange::Learned(update), learned, lost, errors }
    }

    /// The default training. `older` go oldest first.
    pub(super) fn course<'a>(&self, lessons: &'a [Lesson], older: &'a [Pair], one_way: bool) -> Course<'a> {
        let size = self.spec.x.size;
        let fading = self.spec.beta < 1.0 || lessons.iter().any(|lesson| lesson.beta < 1.0);
        // More pairs than units cannot all be learned, so only the newest are pursued.
        let mut room = size;
        let mut pursued = |lesson: &&Lesson| {
            let fits = is_young(lesson.pair.retention) && room > 0;
            room -= usize::from(fits && !lesson.superseded);
            fits
        };
        let first_young = lessons.len() - lessons.iter().rev().take_while(&mut pursued).count();
        let rehearsed = older.len().min(if fading { room.min(size / 2) } else { room });
        Course {
            lessons,
            first_young,
            rehearsed: &older[older.len() - rehearsed..],
            revives: false,
            idle: 1.0,
            fading,
            one_way,
            relearning: false,
            budget: self.limits.work,
        }
    }

    fn train_derived(&self, derived: &Derived, edit: &Edit, young: &YoungItems, pairs: &[Pair]) -> Outcome {
        let network = self.derive_after(derived, edit);
        let learned =
            young.standings_in(&*network, pairs).iter().map(|standing| *standing == Standing::INTACT).collect();
        let lost = young.lost_in(&*network);
        Outcome { net: NetChange::Derived(Some(network)), learned, lost, errors: Vec::new() }
    }

    fn pair_outcomes(&self, batch: Batch, table: &Table, recalled: &[bool], clock: f64) -> Vec<PairOutcome> {
        let Batch { superseded_by, replaced, .. } = batch;
        // Where the answer is an item and not a state, a pair that has no item cannot come back.
        let needs_item = self.spec.shape.side(Side::Y).role == Role::Code || !self.spec.has_weights();
        let mut heirs: Vec<usize> = (0..table.len()).collect();
        (0..table.len()).rev().for_each(|row| heirs[row] = superseded_by[row].map_or(row, |later| heirs[later]));
        let has_item = |row: usize| {
            is_matchable(table.stamps[heirs[row]], clock)
                && (heirs[row] == row || table.same_value(Side::Y, row, table, heirs[row]))
        };
        let outcome = |(row, replaced): (usize, Vec<String>)| PairOutcome {
            id: String::from(&*table.entries[row].id),
            learned: recalled[row] && (!needs_item || has_item(row)),
            replaced,
        };
        replaced.into_iter().enumerate().map(outcome).collect()
    }
}
