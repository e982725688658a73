//! `recency create`

use super::failure::Failure;
use super::options::{Remote, by_model, finite, named};
use super::output::{print_json, waiting};
use super::{Outcome, layer, show};
use crate::memory::{Bias, LayerSettings, Model, Rule, Settings};
use crate::models::About;

const EXAMPLES: &str = "\
A layer is a number of units (49), rows by columns (7x7), or a kind with its size:
binary:7x7, real:28x28:0..255, text, record, embedding:384. For identifiers,
whose letter case and spelling count, use text:exact or record:exact.

Examples:
  recency create letters --x 7x7 --y 7x7 --half-life 20
  recency create rooms --x text --y text --half-life 50";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// The memory's name [default: a UUID]
    name: Option<String>,
    /// The first layer
    #[arg(short, long, value_name = "LAYER", value_parser = layer::parse)]
    x: LayerSettings,
    /// The second layer. Without it the memory is auto-associative
    #[arg(short, long, value_name = "LAYER", value_parser = layer::parse)]
    y: Option<LayerSettings>,
    #[arg(long, help = About::those(|_| true, "or"), default_value_t, value_parser = named::<Model>)]
    model: Model,
    /// Items fade to half in this many trials [default: they never fade]
    #[arg(long, value_name = "TRIALS", value_parser = finite, conflicts_with = "beta")]
    half_life: Option<f64>,
    /// What each trial multiplies everything older by, instead of --half-life
    #[arg(long, value_parser = finite)]
    beta: Option<f64>,
    /// Delete the memory this long after its last write
    #[arg(long, value_name = "SECONDS")]
    ttl_seconds: Option<u64>,
    /// The least similarity of a match [default: each cue is judged against the items]
    #[arg(long, value_parser = finite)]
    threshold: Option<f64>,
    #[arg(long, help = by_model(|about| about.rules), value_parser = named::<Rule>)]
    rule: Option<Rule>,
    /// bhm: hidden features, to hold more pairs and bear more noise. Take 2048, or 16 a unit if that is more
    #[arg(long, value_name = "N")]
    features: Option<usize>,
    /// bhm: the transmission parameter
    #[arg(long, value_parser = finite)]
    delta: Option<f64>,
    /// bhm: the learning rate
    #[arg(long, value_parser = finite)]
    eta: Option<f64>,
    /// bhm: passes through the network before each update
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// hopfield with covariance: the expected share of active units
    #[arg(long, value_parser = finite)]
    sparsity: Option<f64>,
    /// hopfield: every unit's threshold
    #[arg(long, value_parser = finite)]
    bias: Option<f64>,
    /// modern: the softmax's inverse temperature
    #[arg(long, value_parser = finite)]
    sharpness: Option<f64>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let settings = Settings {
        model: args.model,
        x: args.x,
        y: args.y,
        beta: args.beta,
        half_life: args.half_life,
        ttl_seconds: args.ttl_seconds,
        threshold: args.threshold,
        rule: args.rule,
        features: args.features,
        delta: args.delta,
        eta: args.eta,
        iterations: args.iterations,
        sparsity: args.sparsity,
        bias: args.bias.map(Bias::All),
        sharpness: args.sharpness,
    };
    let client = args.remote.client()?;
    let created = match args.name {
        Some(name) => waiting("creating", client.memory(name).create(&settings)).await,
        None => waiting("creating", client.create_unnamed(&settings)).await,
    };
    let info = created.map_err(|error| Failure::of_options(&error))?;
    Ok(if args.remote.json { print_json(&info) } else { show::print_info(&info) }?)
}
