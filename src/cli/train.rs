//! `recency train`

use std::collections::{HashMap, HashSet};
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::Outcome;
use super::failure::{Exit, Failure};
use super::input::{self, Entry, Fields, Input, Origin, Purpose, ReadOptions, Reader, Side};
use super::options::{Remote, finite, named};
use super::output::{count, print, print_field, print_json, progress, waiting};
use crate::client::RemoteMemory;
use crate::layers::Takes;
use crate::memory::{Limits, Memory, Model, Order, Pair, Payload, Settings, TrainReply, TrainRequest, from_json};

const EXAMPLES: &str = r#"A pair is {"x": …, "y": …, "id": …, "payload": …}. A JSON file holds one a line, an array of them,
or a whole request with "pairs". An image is an x, and its name is the id; on a text layer it is the y too.
A table holds a pattern a row, with or without a label, or grids, or pairs of words.

Examples:
  recency train rooms --x kettle --y kitchen
  recency train rooms facts.jsonl
  recency train digits mnist.csv --label first
  recency train letters capitals/ --targets small/"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The memory
    name: String,
    /// Images, tables, text grids, .npy, IDX or JSON files, or folders of them [default: standard input]
    #[arg(value_name = "PATH", conflicts_with = "x")]
    paths: Vec<PathBuf>,
    /// One pair's x: text as it is, anything else as JSON
    #[arg(short, long, value_name = "VALUE", allow_hyphen_values = true)]
    x: Option<String>,
    /// Its y
    #[arg(short, long, value_name = "VALUE", allow_hyphen_values = true, requires = "x", conflicts_with = "paths")]
    y: Option<String>,
    /// Its id
    #[arg(long, requires = "x", conflicts_with = "paths")]
    id: Option<String>,
    /// Its payload
    #[arg(long, value_name = "JSON", requires = "x", conflicts_with = "paths")]
    #[arg(value_parser = |json: &str| from_json::<Payload>(json.as_bytes()))]
    payload: Option<Payload>,
    /// A folder or file with each pair's y, under the same name or id, or else in the same order
    #[arg(long, value_name = "PATH", conflicts_with = "y")]
    targets: Option<PathBuf>,
    /// What each trial multiplies everything older by [default: the memory's]
    #[arg(long, value_parser = finite)]
    beta: Option<f64>,
    /// bhm: make exactly this many passes, instead of training until the pairs come back
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// With --epochs: shuffled or given
    #[arg(long, value_parser = named::<Order>)]
    order: Option<Order>,
    /// With --epochs: seeds the shuffling
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most pairs in one request. With --epochs they all go in one
    #[arg(long, value_name = "N", default_value = "1000")]
    batch: NonZeroUsize,
    #[command(flatten)]
    reading: ReadOptions,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let memory = args.remote.memory(&args.name)?;
    let settings = waiting("asking", memory.info()).await?.settings;
    let input = read_pairs(&args, &settings)?;
    let in_file: TrainRequest = input.options("pairs")?;
    let options = TrainRequest {
        pairs: Vec::new(),
        beta: args.beta.or(in_file.beta),
        epochs: args.epochs.or(in_file.epochs),
        order: args.order.or(in_file.order),
        seed: args.seed.or(in_file.seed),
    };
    let batches = if options.epochs.is_some() { vec![&input.entries[..]] } else { input.batches(args.batch.get()) };
    if batches.len() > 1 {
        check_each(&input.entries, &settings)?;
    }
    let reply = teach(&memory, &batches, &options).await?;
    if args.remote.json {
        print_json(&reply)?;
    } else {
        print_summary(&args.name, &reply)?;
    }
    match reply.pairs.iter().filter(|pair| !pair.learned).count() {
        0 => Ok(()),
        missed => Err(Failure::new(Exit::Incomplete, format!("Not learned: {}.", count(missed, "pair"))).into()),
    }
}

fn read_pairs(args: &Args, settings: &Settings) -> Result<Input, Failure> {
    let mut input = match args.x {
        None => {
            let purpose = if args.targets.is_some() { Purpose::HalvesOfPairs } else { Purpose::Pairs };
            Reader::new(settings, Side::X, purpose, &args.reading)?.read(&args.paths)?
        }
        Some(_) => {
            let mut input = Input::typed(args.x.as_deref(), args.y.as_deref(), settings, Purpose::Pairs)?;
            let fields = &mut input.entries[0].fields;
            (fields.id, fields.payload) = (args.id.clone(), args.payload.clone());
            input
        }
    };
    input.notes.print();
    check_ids(&input.entries)?;
    if let Some(path) = &args.targets {
        let targets = Reader::new(settings, Side::Y, Purpose::HalvesOfPairs, &args.reading)?.read(&[path.into()])?;
        targets.notes.print();
        add_targets(&mut input.entries, &targets.entries, path)?;
    }
    for Entry { place, fields, origin, .. } in &mut input.entries {
        if fields.x.is_none() {
            return Err(Failure::at(place, "this pair has no `x`"));
        }
        match &settings.y {
            Some(_) if *origin == Origin::Written || fields.y.is_some() => {}
            Some(layer) if layer.kind.takes() == Takes::Text && *origin != Origin::Numbered => {
                fields.y = fields.id.clone().map(Into::into);
            }
            Some(_) => {
                return Err(Failure::at(place, "this memory needs a y for each x: give them with --targets"));
            }
            None => {}
        }
    }
    Ok(input)
}

fn check_ids(entries: &[Entry]) -> Result<(), Failure> {
    let mut places = HashMap::new();
    for Entry { place, fields, .. } in entries {
        if let Some(id) = &fields.id
            && let Some(first) = places.insert(id, place)
        {
            return Err(Failure::at(place, format!("the id {id:?} is also used by {first}")));
        }
    }
    Ok(())
}

fn add_targets(entries: &mut [Entry], targets: &[Entry], path: &Path) -> Result<(), Failure> {
    check_ids(targets)?;
    let by_id: HashMap<&str, &Entry> =
        targets.iter().filter_map(|target| Some((target.fields.id.as_deref()?, target))).collect();
    let is_unnamed = |entry: &Entry| entry.origin == Origin::Numbered || entry.fields.id.is_none();
    let are_single = entries.len() == 1 && targets.len() == 1;
    let in_order = !path.is_dir() && (are_single || entries.iter().chain(targets).all(is_unnamed));
    if in_order && entries.len() != targets.len() {
        let (found, needed) = (count(targets.len(), "target"), count(entries.len(), "pair"));
        return Err(Failure::at(path.display(), format!("this file has {found} for {needed}")));
    }
    for (index, Entry { place, fields, .. }) in entries.iter_mut().enumerate() {
        let target =
            if in_order { targets.get(index) } else { fields.id.as_deref().and_then(|id| by_id.get(id).copied()) };
        let Some(y) = target.and_then(|target| target.fields.y.clone()) else {
            return Err(Failure::at(place, format!("{} has no y under the same name or id", path.display())));
        };
        fields.y = Some(y);
    }
    Ok(())
}

fn pair(entry: &Entry) -> Pair {
    let Fields { x, y, id, payload, beta } = entry.fields.clone();
    Pair { x: x.unwrap_or_default(), y, id, payload, beta }
}

/// Only a request applies whole or not at all. So before the first of several is sent, each pair is
/// tried on an empty memory with the same layers.
fn check_each(entries: &[Entry], settings: &Settings) -> Outcome {
    let layers = Settings { model: Model::Modern, x: settings.x.clone(), y: settings.y.clone(), ..Settings::default() };
    let memory = Memory::new(&layers, Limits { units: usize::MAX, text_bytes: usize::MAX, ..Limits::default() })?;
    for one in progress("checking", entries.len()).wrap_iter(entries.chunks(1)) {
        if let Err(error) = memory.plan_train(&TrainRequest::of(one.iter().map(pair))) {
            let located = input::locate(one, error.pointer.as_deref().unwrap_or_default(), &error.detail);
            return Err(located.unwrap_or_else(|| Failure::at(&one[0].place, error)).into());
        }
    }
    Ok(())
}

/// The replies to all the batches, as one.
async fn teach(memory: &RemoteMemory, batches: &[&[Entry]], options: &TrainRequest) -> Result<TrainReply, Failure> {
    let bar = progress("teaching", if batches.len() > 1 { batches.iter().map(|batch| batch.len()).sum() } else { 1 });
    let mut all =
        TrainReply { revision: 0, trials: 0, pairs: Vec::new(), lost: Vec::new(), errors: None, advice: None };
    for batch in batches {
        let request = TrainRequest { pairs: batch.iter().map(pair).collect(), ..options.clone() };
        let reply = memory.train(&request).await.map_err(|error| {
            let failure = input::refusal(batch, &error);
            match all.pairs.len() {
                0 => failure,
                done => {
                    let taught = format!("Taught: the {} before {}", count(done, "pair"), batch[0].place);
                    Failure::new(failure.exit, format!("{failure}. {taught}"))
                }
            }
        })?;
        (all.revision, all.trials, all.errors) = (reply.revision, all.trials + reply.trials, reply.errors);
        all.pairs.extend(reply.pairs);
        all.lost.extend(reply.lost);
        all.advice = all.advice.or(reply.advice);
        bar.inc(batch.len() as u64);
    }
    let lost: HashSet<&String> = all.lost.iter().collect();
    all.pairs.iter_mut().for_each(|pair| pair.learned &= !lost.contains(&pair.id));
    Ok(all)
}

fn print_summary(name: &str, reply: &TrainReply) -> io::Result<()> {
    let (pairs, trials) = (count(reply.pairs.len(), "pair"), count(reply.trials as usize, "trial"));
    print(format!("Taught {pairs} to {name} in {trials}."))?;
    print_ids("learned", reply.pairs.iter().filter(|pair| pair.learned).map(|pair| &pair.id))?;
    print_ids("not learned", reply.pairs.iter().filter(|pair| !pair.learned).map(|pair| &pair.id))?;
    print_ids("replaced", reply.pairs.iter().flat_map(|pair| &pair.replaced))?;
    print_ids("lost", reply.lost.iter())?;
    print_field("advice", reply.advice.as_deref().unwrap_or_default())?;
    match reply.errors.as_deref() {
        Some([first, .., last]) => {
            print_field("error", &format!("{first:.4} in the first epoch, {last:.4} in the last"))
        }
        _ => Ok(()),
    }
}

/// As many ids as fit on a line.
fn print_ids<'a>(title: &str, mut ids: impl Iterator<Item = &'a String>) -> io::Result<()> {
    let mut line = ids.next().cloned().unwrap_or_default();
    while let Some(id) = ids.next() {
        if line.len() + id.len() > 50 {
            line += &format!(" and {} more", 1 + ids.by_ref().count());
        } else {
            line += &format!(", {id}");
        }
    }
    print_field(title, &line)
}
