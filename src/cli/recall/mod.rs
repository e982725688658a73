//! `recency recall`

mod images;
mod report;
mod transparency;

use std::path::PathBuf;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::Outcome;
use super::failure::{Exit, Failure};
use super::input::{self, Entry, Input, Purpose, ReadOptions, Reader, Side};
use super::options::{Remote, by_model, finite, named};
use super::output::{count, print, print_json, progress, waiting};
use super::picture::{Picture, share};
use crate::memory::{BatchRequest, Cue, Dynamics, Settings};
use images::Images;

const BATCH: usize = 256;
const EXAMPLES: &str = r#"A cue is {"x": …}, {"y": …}, a bare value, an image, a grid or a row of a table.
A file of pairs serves as cues too. Transparent pixels and empty cells are unknown units.

Examples:
  recency recall rooms --x Ketle --top-k 3
  recency recall letters capitals/A.png --noise 0.1 --png a.png
  recency recall letters pairs.jsonl --from y --json"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// The memory
    name: String,
    /// Images, tables, text grids, .npy or JSON files, or folders of them [default: standard input]
    #[arg(value_name = "PATH", conflicts_with_all = ["x", "y"])]
    paths: Vec<PathBuf>,
    /// One cue: text as it is, anything else as JSON
    #[arg(short, long, value_name = "VALUE", allow_hyphen_values = true, conflicts_with = "y")]
    x: Option<String>,
    /// One cue, to recall x from
    #[arg(short, long, value_name = "VALUE", allow_hyphen_values = true)]
    y: Option<String>,
    /// The side that images, bare values and pairs give [default: x]
    #[arg(long, value_name = "SIDE", conflicts_with_all = ["x", "y"])]
    from: Option<Side>,
    /// Flip this share of each pattern's units first, such as 0.1 or 10%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    noise: Option<f64>,
    /// Seeds the noise, and the order of async updates [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Save the recalled pattern to this .png file, or each one to this folder
    #[arg(long, value_name = "PATH")]
    png: Option<PathBuf>,
    /// Pixels along the side of a unit in saved images
    #[arg(long, value_name = "N", default_value_t = 1, requires = "png", value_parser = clap::value_parser!(u32).range(1..=64))]
    scale: u32,
    /// Show each of several cues in full, instead of a table
    #[arg(long)]
    grids: bool,
    /// The least similarity of a match [default: the memory's, or else each cue is judged against the items]
    #[arg(long, value_parser = finite)]
    threshold: Option<f64>,
    /// List this many candidates, rejected ones too
    #[arg(long, value_name = "N")]
    top_k: Option<usize>,
    /// An item to skip; may be repeated
    #[arg(long, value_name = "ID")]
    exclude: Vec<String>,
    #[arg(long, help = by_model(|about| about.dynamics), value_parser = named::<Dynamics>)]
    dynamics: Option<Dynamics>,
    /// The cap on round trips or sweeps
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// Hold the cue's known units fixed
    #[arg(long)]
    clamp: bool,
    #[command(flatten)]
    reading: ReadOptions,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let memory = args.remote.memory(&args.name)?;
    let settings = waiting("asking", memory.info()).await?.settings;
    let side = args.from.unwrap_or(Side::X);
    let mut input = match (&args.x, &args.y) {
        (None, None) => Reader::new(&settings, side, Purpose::Cues, &args.reading)?.read(&args.paths)?,
        (x, y) => Input::typed(x.as_deref(), y.as_deref(), &settings, Purpose::Cues)?,
    };
    transparency::choose_readings(&mut input, side, &memory).await?;
    input.notes.print();
    let mut random = ChaCha8Rng::seed_from_u64(args.seed.unwrap_or(0));
    for entry in &mut input.entries {
        make_cue(entry, &args, &settings, &mut random)?;
    }
    let images = args.png.as_deref().map(|path| Images::plan(path, args.scale, &input.entries, &settings));
    let mut images = images.transpose()?;
    let mut options = options(&args, input.options("cues")?);
    let in_full = args.grids || input.entries.len() == 1 || options.top_k.is_some();
    if images.is_some() || !args.remote.json {
        options.patterns = Some(in_full || images.is_some());
    }

    let (mut rows, mut unmatched) = (Vec::new(), 0);
    let bar = progress("recalling", input.entries.len());
    for batch in input.batches(BATCH) {
        let cues = batch.iter().map(|entry| Cue { x: entry.fields.x.clone(), y: entry.fields.y.clone() }).collect();
        let reply = memory.recall_batch(&BatchRequest { cues, ..options.clone() }).await;
        let results = reply.map_err(|error| input::refusal(batch, &error))?.results;
        bar.suspend(|| -> Outcome {
            for (entry, result) in batch.iter().zip(&results) {
                unmatched += usize::from(result.matched.is_none());
                if let Some(images) = &mut images {
                    images.save_next(entry, result)?;
                }
                if args.remote.json {
                    print_json(&report::Line { source: entry.place.to_string(), result })?;
                } else if in_full {
                    report::print_in_full(entry, result, &settings, input.entries.len() > 1)?;
                } else {
                    rows.push(report::row(entry, result));
                }
            }
            Ok(())
        })?;
        bar.inc(batch.len() as u64);
    }
    drop(bar);
    if !rows.is_empty() {
        print(report::table(rows))?;
    }
    if unmatched > 0 {
        let cues = count(input.entries.len(), "cue");
        return Err(Failure::new(Exit::Incomplete, format!("No match for {unmatched} of {cues}.")).into());
    }
    Ok(())
}

/// Leaves the entry with the one side that is sent, noise and all.
fn make_cue(entry: &mut Entry, args: &Args, settings: &Settings, random: &mut ChaCha8Rng) -> Result<(), Failure> {
    let Entry { place, fields, .. } = entry;
    let side = args.from.unwrap_or(if fields.x.is_none() && fields.y.is_some() { Side::Y } else { Side::X });
    let Some(mut value) = fields.side(side).take() else {
        return Err(Failure::at(place, format!("this cue has no `{}`", if side == Side::X { "x" } else { "y" })));
    };
    if let Some(share) = args.noise {
        let layer = side.layer(settings)?;
        if !layer.kind.is_pattern() {
            return Err(Failure::at(
                "--noise",
                format!("it flips a pattern's units, but this layer is {}", layer.kind),
            ));
        }
        // A value that does not fit is sent as it is, and the server says what is wrong with it.
        if let Some(mut picture) = Picture::of(&value, layer) {
            picture.flip(share, random);
            value = picture.to_value(layer);
        }
    }
    (fields.x, fields.y) = (None, None);
    *fields.side(side) = Some(value);
    Ok(())
}

fn options(args: &Args, in_file: BatchRequest) -> BatchRequest {
    BatchRequest {
        dynamics: args.dynamics.or(in_file.dynamics),
        max_steps: args.max_steps.or(in_file.max_steps),
        clamp: args.clamp.then_some(true).or(in_file.clamp),
        threshold: args.threshold.or(in_file.threshold),
        top_k: args.top_k.or(in_file.top_k),
        exclude: [&args.exclude[..], &in_file.exclude].concat(),
        seed: args.seed.or(in_file.seed),
        ..in_file
    }
}
