//! What a file is, by its first bytes and its name.

use std::path::Path;

use image::ImageFormat;

use super::has_extension;

pub const IMAGE_EXTENSIONS: [&str; 10] = ["png", "jpg", "jpeg", "jfif", "bmp", "pbm", "pgm", "ppm", "pnm", "pam"];
pub const JSON_EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];
pub const ARRAY_EXTENSIONS: [&str; 5] = ["csv", "tsv", "txt", "dat", "npy"];
const TABLE_EXTENSIONS: [&str; 2] = ["csv", "tsv"];
pub const READABLE: &str = "Recency reads JPEG, PNG, BMP and PNM images, CSV, TSV and whitespace tables, text grids, .npy and IDX files, and JSON";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Image(ImageFormat),
    Npy,
    Idx,
    Json,
    /// A table or a text grid.
    Lines,
}

impl Format {
    /// Or else what the file is, and what would work.
    pub fn of(path: &Path, head: &[u8], takes_text: bool) -> Result<Self, String> {
        let (text, _, _) = encoding_rs::UTF_8.decode(head);
        let is_binary = text.contains('\0');
        match image::guess_format(head) {
            // These two start with letters, as a table about a BMW or with the columns P1, P2 and P3 does.
            Ok(ImageFormat::Bmp) if !is_binary => {}
            Ok(ImageFormat::Pnm)
                if !is_binary && (has_extension(path, &ARRAY_EXTENSIONS) || !has_pnm_header(&text)) => {}
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::Bmp | ImageFormat::Pnm)) => {
                return Ok(Self::Image(format));
            }
            _ => {}
        }
        if head.starts_with(b"\x93NUMPY") {
            Ok(Self::Npy)
        } else if matches!(head, [0, 0, 8, 1..=4, ..]) {
            Ok(Self::Idx)
        } else if is_binary
            || ["%PDF", "<?xml", "<svg", "<!DOCTYPE", "<html", "{\\rtf"].iter().any(|it| text.starts_with(it))
        {
            Err(unreadable(path, head))
        } else if has_extension(path, &IMAGE_EXTENSIONS) || has_extension(path, &["npy"]) {
            Err(format!("this file is {}, not what its name says", if head.is_empty() { "empty" } else { "text" }))
        } else if has_extension(path, &JSON_EXTENSIONS) || is_json(&text, path, takes_text) {
            Ok(Self::Json)
        } else {
            Ok(Self::Lines)
        }
    }

    /// Files are read whole, so that a fault anywhere teaches nothing.
    pub fn most_bytes(self) -> u64 {
        if self == Self::Json { 2 << 30 } else { 512 << 20 }
    }
}

fn has_pnm_header(text: &str) -> bool {
    let mut words = text.split_ascii_whitespace();
    words.next().is_some_and(|magic| magic.len() == 2)
        && words.next().is_some_and(|word| word.starts_with('#') || word == "WIDTH" || word.parse::<u32>().is_ok())
}

fn is_json(text: &str, path: &Path, takes_text: bool) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    if has_extension(path, &TABLE_EXTENSIONS) {
        return lines.next().is_some_and(|line| line.starts_with("{\""));
    }
    let is_valid_so_far = |line: &str| {
        let mut values = serde_json::Deserializer::from_str(line).into_iter::<serde::de::IgnoredAny>();
        values.all(|it| it.is_ok() || it.is_err_and(|error| error.is_eof()))
    };
    // A text such as "[draft] plan" starts with a bracket too. Faulty JSON shows by its strings or its fields.
    let is_text = |line: &str| {
        let has_string = line.trim_start_matches(['{', '[', ' ']).starts_with(['"', '\'']);
        let has_field = line.starts_with('{') && line.split('}').next().is_some_and(|inside| inside.contains(':'));
        takes_text && !has_string && !has_field && !is_valid_so_far(line)
    };
    // A comment or a Markdown fence may come first, and the JSON reader names that fault.
    lines.clone().take(5).any(|line| line.starts_with(['{', '[']) && !is_text(line))
        // A row of quoted cells starts as a JSON string does, but has separators between the strings.
        || lines.next().is_some_and(|line| line.starts_with('"') && !line.contains("\"\t") && is_valid_so_far(line))
}

fn unreadable(path: &Path, head: &[u8]) -> String {
    use infer::MatcherType::{Archive, Image};
    let found = infer::get(head).map(|found| (found.extension(), found.matcher_type()));
    let named = |extensions: &[&str]| has_extension(path, extensions);
    let (what, fix) = match found {
        _ if named(&["npz"]) => ("a NumPy .npz archive".into(), "unzip it, and name the .npy files"),
        _ if named(&["safetensors"]) => ("a safetensors file".into(), "load an exported memory with `recency import`"),
        _ if named(&["svg"]) => ("an SVG drawing".into(), "save it as PNG"),
        _ if named(&["xlsx", "xls", "ods"]) => ("a spreadsheet".into(), "save it as CSV"),
        _ if head.starts_with(b"MATLAB") => ("a MATLAB file".into(), "save it with writematrix as CSV"),
        _ if head.starts_with(b"PAR1") => ("a Parquet file".into(), "save it as CSV"),
        _ if head.starts_with(b"\x89HDF") => ("an HDF5 file".into(), "save the array with numpy.save"),
        _ if matches!(head, [0, 0, 9..=14, 1..=4, ..]) => {
            ("an IDX file, but not of unsigned bytes".into(), "convert it to .npy or CSV")
        }
        _ if matches!(head, [0x80, 2..=5, ..]) => ("a Python pickle".into(), "save the array with numpy.save"),
        Some((format, Image)) => {
            (format!("an image in the {} format", format.to_uppercase()), "save it as PNG or JPEG")
        }
        Some((format @ ("zip" | "gz" | "bz2" | "xz" | "zst" | "tar" | "7z" | "rar"), Archive)) => {
            (format!("a .{format} archive"), "unpack it first")
        }
        Some((format, _)) => return format!("this file is in the {} format. {READABLE}", format.to_uppercase()),
        None => return format!("this is binary data or markup of an unknown kind. {READABLE}, with text in UTF-8"),
    };
    format!("this is {what}: {fix}. {READABLE}")
}
