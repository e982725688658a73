//! `recency export`

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;

use super::Outcome;
use super::failure::Failure;
use super::options::Remote;
use super::output::{print, print_json, printable, waiting};

#[derive(clap::Args)]
pub struct Args {
    /// The memory
    name: String,
    /// Where to save it, or - for standard output [default: NAME.safetensors]
    file: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let usual = PathBuf::from(format!("{}.safetensors", args.name));
    let file = match args.file {
        Some(folder) if folder.is_dir() => folder.join(usual),
        file => file.unwrap_or(usual),
    };
    let to_pipe = file == Path::new("-");
    if to_pipe && io::stdout().is_terminal() {
        return Err(Failure::input("a snapshot is binary: name a file, or redirect the output").into());
    }
    if !to_pipe && file.exists() && !(args.force && file.is_file()) {
        return Err(Failure::at(file.display(), "this exists already; --force replaces a file").into());
    }
    let snapshot = waiting("exporting", args.remote.memory(&args.name)?.snapshot()).await?;
    if to_pipe {
        return Ok(io::stdout().write_all(&snapshot).and_then(|()| io::stdout().flush())?);
    }
    save(&file, &snapshot).map_err(|error| Failure::cannot_write(&file, error))?;
    let (file, bytes) = (file.to_string_lossy(), snapshot.len() as u64);
    if args.remote.json {
        return Ok(print_json(&serde_json::json!({"file": file, "bytes": bytes}))?);
    }
    Ok(print(format!("Saved {} to {} ({}).", args.name, printable(&file), HumanBytes(bytes)))?)
}

/// A full disk leaves neither half a snapshot nor less than the old one.
fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    let mut file = fs::File::create_new(&partial)?;
    let saved = (|| {
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&partial, path)
    })();
    saved.inspect_err(|_| drop(fs::remove_file(&partial)))
}
