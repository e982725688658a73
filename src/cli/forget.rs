//! `recency forget`

use super::Outcome;
use super::options::Remote;
use super::output::{print, print_field, print_json, printable, progress};

#[derive(clap::Args)]
pub struct Args {
    /// The memory
    name: String,
    /// The items to forget
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(mut args: Args) -> Outcome {
    let memory = args.remote.memory(&args.name)?;
    args.ids.sort();
    args.ids.dedup();
    let bar = progress("forgetting", args.ids.len());
    // A mistyped id stops the command before anything is gone.
    for id in &args.ids {
        memory.item(id).await?;
    }
    let mut lost = Vec::new();
    for id in &args.ids {
        match memory.forget(id).await {
            Ok(others) => lost.extend(others),
            Err(error) => {
                // The earlier forgets have happened, and so have their losses.
                if !lost.is_empty() {
                    bar.suspend(|| eprintln!("Lost so far: {}", printable(&lost.join(", "))));
                }
                return Err(error.into());
            }
        }
        bar.inc(1);
    }
    drop(bar);
    lost.retain(|id| args.ids.binary_search(id).is_err());
    lost.sort();
    lost.dedup();
    if args.remote.json {
        let mut reply = serde_json::json!({"forgotten": args.ids});
        if !lost.is_empty() {
            reply["lost"] = lost.into();
        }
        return Ok(print_json(&reply)?);
    }
    print(format!("Forgot {}.", printable(&args.ids.join(", "))))?;
    Ok(print_field("lost", &lost.join(", "))?)
}
