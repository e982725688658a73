//! `recency show`

use std::io;

use super::options::Remote;
use super::output::{Table, meter, payload, print, print_field, print_json, print_values, waiting, words};
use super::{Outcome, layer};
use crate::memory::{Item, MemoryInfo, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The memory
    name: String,
    /// Show this item in full
    id: Option<String>,
    /// How many of the newest items to list
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "id")]
    limit: usize,
    #[command(flatten)]
    remote: Remote,
}

#[derive(serde::Serialize)]
struct Shown {
    #[serde(flatten)]
    info: MemoryInfo,
    newest: Vec<Item>,
}

pub async fn run(args: Args) -> Outcome {
    let memory = args.remote.memory(&args.name)?;
    let info = waiting("asking", memory.info()).await?;
    if let Some(id) = args.id {
        let item = waiting("asking", memory.item(&id)).await?;
        return Ok(if args.remote.json { print_json(&item) } else { print_item(&item, &info.settings) }?);
    }
    let newest = waiting("asking", memory.newest_items(args.limit)).await?;
    if args.remote.json {
        return Ok(print_json(&Shown { info, newest })?);
    }
    print_info(&info)?;
    if newest.is_empty() {
        return Ok(());
    }
    let row = |item: &Item| {
        let [x, y] = [Some(&item.x), item.y.as_ref()].map(|value| words(value).unwrap_or_default());
        [item.id.clone(), meter(item.retention), x, y, payload(item.payload.as_ref())]
    };
    print(format!("\n{}", Table::new(["id", "retention", "x", "y", "payload"], newest.iter().map(row))))?;
    if info.items > newest.len() {
        print(format!("… and {} older; --limit lists more", info.items - newest.len()))?;
    }
    Ok(())
}

pub fn print_info(info: &MemoryInfo) -> io::Result<()> {
    let settings = &info.settings;
    let serde_json::Value::Object(mut own) = serde_json::to_value(settings)? else { unreachable!("it is a struct") };
    own.retain(|name, _| !["model", "x", "y", "beta", "half_life"].contains(&name.as_str()));
    let rounded = |value: &serde_json::Value| match value.as_f64() {
        Some(number) => (number as f32).to_string(),
        None => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
    };
    let own: Vec<String> = own.iter().map(|(name, value)| format!("{name} {}", rounded(value))).collect();
    print_field("name", &info.name)?;
    print_field("model", &settings.model.to_string())?;
    print_field("x", &layer::describe(&settings.x))?;
    print_field("y", &settings.y.as_ref().map_or("none: auto-associative".into(), layer::describe))?;
    print_field("half-life", &half_life(settings))?;
    print_field("settings", &own.join(", "))?;
    print_field("items", &format!("{} (load {:.2}, revision {})", info.items, info.load, info.revision))
}

pub fn half_life(settings: &Settings) -> String {
    match settings.beta {
        Some(beta) if beta < 1.0 => format!("{} trials", (100.0 * 0.5f64.log(beta)).round() / 100.0),
        _ => "never fades".into(),
    }
}

fn print_item(item: &Item, settings: &Settings) -> io::Result<()> {
    print_values(&[("x", Some(&item.x), Some(&settings.x)), ("y", item.y.as_ref(), settings.y.as_ref())])?;
    print_field("id", &item.id)?;
    print_field("retention", &meter(item.retention))?;
    print_field("payload", &payload(item.payload.as_ref()))
}
