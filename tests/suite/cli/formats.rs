//! One picture in every format, NumPy's arrays, and what is refused.

use std::fs::{self, File};

use serde_json::json;

use super::{Desk, drawn};

#[tokio::test]
async fn every_format_gives_the_same_pattern() {
    let desk = Desk::with_samples().await;
    let expected = drawn(&desk.taught("--x 32x32", "pics/a.png", "x"));
    assert!(expected[0].starts_with("..........#####........#########"));
    desk.run("create m --x 32x32").ok();
    desk.run("train m pics").ok();
    for extension in ["bmp", "csv", "dat", "jpg", "npy", "pbm", "pgm", "txt"] {
        let file = format!("formats/a.{extension}");
        assert_eq!(drawn(&desk.taught("--x 32x32", &file, "x")), expected, "{file}");
        assert_eq!(desk.taught("--x 1024 --y text", &file, "y"), json!(["a"]), "{file}");
        let piped = &desk.pipe(fs::read(desk.path(&file)).unwrap(), "recall m --json").json()[0]["match"];
        assert_eq!((&piped["id"], &piped["similarity"]), (&json!("a"), &json!(1.0)), "{file}");
    }
}

#[tokio::test]
async fn arrays_of_any_dtype_and_order() {
    let desk = Desk::with_samples().await;
    for name in ["bool", "int64-rows", "uint8-channel", "float16", "float32-big-endian", "float64-fortran"] {
        assert_eq!(drawn(&desk.taught("--x 2x3", &format!("npy/{name}.npy"), "x")), ["###.#.", "#..##."], "{name}");
    }
    let grey = desk.taught("--x real:2x3:0..255", "npy/uint8-channel.npy", "x");
    assert_eq!(grey[1], json!([[220, 20, 20], [220, 220, 20]]));
    assert_eq!(desk.taught("--x embedding:6", "npy/int64-rows.npy", "id"), json!(["int64-rows-1", "int64-rows-2"]));
    assert_eq!(desk.taught("--x 2x3 --y text", "npy/bool.npy --targets labels.npy", "y"), json!(["7", "3"]));

    desk.run("create m --x 3x2").ok();
    desk.run("train m npy/bool.npy").fails(2, "shape is [2, 2, 3], but the layer 3x2 takes [6], [3, 2], [N, 6] or");
    desk.run("create flat --x 6").ok();
    desk.run("train flat complex.npy").fails(2, "its dtype is '<c8'");
    let whole = fs::read(desk.path("npy/int64-rows.npy")).unwrap();
    desk.pipe(&whole[..whole.len() - 8], "train flat").fails(2, "cut short");
    assert_eq!(desk.run("show flat --json").json()[0]["revision"], 0);
}

#[tokio::test]
async fn other_files_are_refused_by_name() {
    let desk = Desk::with_samples().await;
    desk.run("create m --x 32x32").ok();
    let jpeg = fs::read(desk.path("formats/a.jpg")).unwrap();
    for (name, contents, message) in [
        ("a.gif", &b"GIF89a\x01\0\x01\0"[..], "an image in the GIF format: save it as PNG or JPEG"),
        ("b.jpg", b"RIFF\0\0\0\0WEBPVP8 ", "an image in the WEBP format"),
        ("a.csv.gz", b"\x1f\x8b\x08\0\0\0", "this .gz archive is cut short or damaged"),
        ("a.csv.bz2", b"BZh91AY&SY\0", "a .bz2 archive: unpack it first"),
        ("a.npz", b"PK\x03\x04\x14\0\0\0", "a NumPy .npz archive: unzip it"),
        ("a.xlsx", b"PK\x03\x04\x14\0\0\0", "a spreadsheet: save it as CSV"),
        ("train-images-idx3-ubyte", b"\0\0\x08\x03\0\0\xea\x60", "an IDX file"),
        ("a.pdf", b"%PDF-1.7\n", "in the PDF format. Recency reads JPEG, PNG"),
        ("a.svg", b"<svg></svg>", "an SVG drawing: save it as PNG"),
        ("a.bin", b"\x07\0\x03\0", "binary data"),
        ("empty.png", b"", "this file is empty"),
        ("half.jpg", &jpeg[..jpeg.len() - 200], "this JPEG image is cut short"),
        ("letter.txt", b"Dear Ada", "\"Dear, Ada\" is text, but the layer 32x32 takes numbers"),
    ] {
        desk.write(name, contents);
        desk.run(&format!("train m pics {name}")).fails(2, message);
    }
    desk.write("huge.csv", "1,0,".repeat(5000));
    File::options().write(true).open(desk.path("huge.csv")).unwrap().set_len(513 << 20).unwrap();
    desk.run("train m huge.csv").fails(2, "larger than the limit of 512 MiB");
    desk.pipe("1,0\n".repeat(1_000_001), "train m").fails(2, "a million rows");
    assert_eq!(desk.run("show m --json").json()[0]["revision"], 0);
}

#[tokio::test]
async fn a_folders_descriptions_are_skipped() {
    let desk = Desk::with_samples().await;
    desk.write("pics/labels.csv", "file,label\na.png,cloud\n");
    assert_eq!(desk.taught("--x 32x32", "pics", "id"), json!(["a", "b", "c"]));
    for (name, contents) in [("T.txt", "###\n.#."), ("L.dat", "1 0 0\n1 1 0"), ("README.txt", "Two letters.")] {
        desk.write(&format!("letters/{name}"), contents);
    }
    assert_eq!(desk.taught("--x 2x3", "letters", "id"), json!(["L", "T"]));
    desk.write("phone/1.heic", "");
    desk.run("create m --x 32x32").ok();
    desk.run("train m phone").fails(2, "1.heic. Recency reads JPEG");
}
