//! Files that could be taken for something else: each is read rightly, or refused with the fix.

use std::fs;

use image::{GrayAlphaImage, GrayImage, Luma, LumaA};
use serde_json::{Value, json};

use super::{Desk, drawn};

const WORDS: &str = "--x text --y text";

impl Desk {
    /// One field of the items that a file with these contents teaches.
    #[track_caller]
    fn read(&self, layers: &str, name: &str, contents: impl AsRef<[u8]>, field: &str) -> Value {
        self.write(name, contents);
        self.taught(layers, name, field)
    }

    #[track_caller]
    fn refuses(&self, layers: &str, contents: &str, message: &str) {
        self.run(&format!("create refusing {layers}")).ok();
        self.pipe(contents, "train refusing").fails(2, message);
        self.run("delete refusing").ok();
    }
}

fn npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{:<117}\n", format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), data].concat()
}

#[tokio::test]
async fn a_header_says_which_columns_are_x_and_y() {
    let desk = Desk::new().await;
    for (layers, contents, x, y) in [
        ("--x 2 --y 2", "y1,y2,x1,x2\n1,1,0,1", ".#", "##"),
        ("--x 2 --y 2", "X_2,Y_1,X_1,Y_2\n1,1,0,0", ".#", "#."),
        ("--x 2 --y 2", "a,b,x1,x2\n1,1,0,1", ".#", "##"),
        ("--x 4 --y 1", "label,a,b,c,d\n1,0,0,1,0", "..#.", "#"),
        ("--x 4 --y 1", "y,x1,x2,x3,x4\n1,0,0,1,0", "..#.", "#"),
    ] {
        assert_eq!(drawn(&desk.read(layers, "p.csv", contents, "x")), [x], "{contents}");
        assert_eq!(drawn(&desk.taught(layers, "p.csv", "y")), [y], "{contents}");
    }
    desk.refuses("--x 2 --y 2", "y1,x1,x2,x3\n1,1,0,1", "names 3 columns of x and 1 of y");
    let named = "name,a,b,c,d\nup,1,1,0,0\ndown,0,0,1,1";
    assert_eq!(desk.read("--x 4 --y text", "p.csv", named, "y"), json!(["up", "down"]));
}

#[tokio::test]
async fn a_comma_is_decimal_only_if_the_file_shows_it() {
    let (desk, layer) = (Desk::new().await, "--x real:3:0..5000");
    for contents in [r#""1,200",300,"2,500""#, "1,200;300;2,500", "\"1,200.5\",\"2,500.5\",3\n1,2,3", "1.200;0,5;3"] {
        desk.refuses(layer, contents, "without thousands separators");
    }
    assert_eq!(desk.read(layer, "p.csv", "1,250;300;2,500\n0,5;1;2", "x")[0], json!([1.25, 300, 2.5]));
}

#[tokio::test]
async fn a_comment_mark_may_be_a_label() {
    let (desk, layers) = (Desk::new().await, "--x 4 --y text");
    let table = "# 4 signs\nA,1,0,0,1\n#,1,1,1,1\n%,1,0,1,0\nB,0,1,1,0";
    for contents in [table.into(), table.replace(',', " ")] {
        assert_eq!(desk.read(layers, "p.txt", contents, "y"), json!(["A", "#", "%", "B"]));
    }
    assert_eq!(desk.read(layers, "p.csv", "#,1,1,1,1\n%,1,0,1,0", "y"), json!(["#", "%"]));
    assert_eq!(drawn(&desk.read("--x 3x3", "p.txt", "# 3 3\n1 1 1\n0 1 0\n0 1 0", "x")), ["###.#..#."]);
    desk.run("create m --x 4").ok();
    desk.pipe("1,0,0,1\n#1,1,1,0", "train m").fails(0, "standard input:2: skipped as a comment");
}

#[tokio::test]
async fn a_constant_column_is_not_guessed_to_be_the_label() {
    let desk = Desk::new().await;
    for contents in ["0,5,9,0,0\n0,3,8,0,0", "16,5,9,0,0\n16,3,8,0,0", "0,5,9,0,0"] {
        desk.refuses("--x real:4:0..16", contents, "give --label first or --label last");
    }
}

#[tokio::test]
async fn a_list_of_texts_keeps_its_commas_and_brackets() {
    let desk = Desk::new().await;
    desk.write("qs.txt", "hello, world\n");
    desk.write("ans.txt", "Paris, France\n");
    assert_eq!(desk.taught(WORDS, "qs.txt --targets ans.txt", "y"), json!(["Paris, France"]));
    desk.run(&format!("create m {WORDS}")).ok();
    desk.run("train m --x hello --y short --id short").ok();
    desk.pipe(r#"{"x": "hello, world", "y": "long", "id": "long"}"#, "train m").ok();
    assert_eq!(desk.matches("m qs.txt"), json!(["long"]));
    desk.run("recall m qs.txt").fails(0, "each line is read as one text");
    for pairs in ["hello\tworld", "x,y\nhello,world"] {
        desk.write("pairs.txt", pairs);
        assert_eq!(desk.matches("m pairs.txt"), json!(["short"]));
    }
    desk.write("ans.csv", "Paris, France\n");
    desk.run("train m qs.txt --targets ans.csv").fails(2, "in double quotes");

    let texts = ["[draft] plan", "[1] Smith", "{name} says: hi"];
    assert_eq!(desk.read("--x text", "l.txt", texts.join("\n"), "x"), json!(texts));
    desk.refuses("--x text", "['a', 'b']", "not valid JSON");
}

#[tokio::test]
async fn quotation_marks_quote_only_a_whole_cell() {
    let desk = Desk::new().await;
    for (name, contents, x, y) in [
        ("w.csv", r#""cat", "dog""#, json!(["cat"]), json!(["dog"])),
        ("w.csv", r#"cat, "a, ""b"", c" "#, json!(["cat"]), json!([r#"a, "b", c"#])),
        ("w.csv", r#""Hamlet" author,Will"#, json!([r#""Hamlet" author"#]), json!(["Will"])),
        ("w.tsv", "\"Hamlet\" author\t\"Will\"", json!([r#""Hamlet" author"#]), json!(["Will"])),
        (
            "w.tsv",
            "\"open\tone\nmiddle\ttwo\nsize 5\"\tthree",
            json!(["\"open", "middle", "size 5\""]),
            json!(["one", "two", "three"]),
        ),
    ] {
        assert_eq!((desk.read(WORDS, name, contents, "x"), desk.taught(WORDS, name, "y")), (x, y), "{contents}");
    }
}

#[tokio::test]
async fn a_json_file_has_one_meaning_throughout() {
    let desk = Desk::new().await;
    desk.write("w.jsonl", "[\"cat\",\"dog\"]\n[\"sun\",\"moon\"]\n");
    desk.run(&format!("create m {WORDS}")).ok();
    desk.run("train m w.jsonl").ok();
    let recalled: Vec<_> =
        desk.run("recall m w.jsonl --json").json().iter().map(|it| it["match"]["y"].clone()).collect();
    assert_eq!(recalled, ["dog", "moon"]);

    let noughts = r#"[["XOX","OXO"], ["OOO","OOO"]]"#;
    assert_eq!(drawn(&desk.read("--x 2x3", "p.json", noughts, "x")), ["X.X.X.", "......"]);
    assert_eq!(desk.read("--x 3", "p.json", "[[1,0,1],[0,1,1]]", "x"), json!([[1, -1, 1], [-1, 1, 1]]));
    assert_eq!(desk.read("--x binary:3", "p.json", "[[1,-1,1],[-1,1,1]]", "x"), json!([[1, 0, 1], [0, 1, 1]]));
    desk.refuses("--x 3", "[[1,0,1],[-1,1,1]]", "unit 1 is 0");
    desk.run("create signs --x 3").ok();
    desk.run("train signs --x [1,0,1]").fails(0, "0 is read as off");
    desk.run("recall signs --x [1,0,1] --threshold 0.5").fails(0, "0 is an unknown unit");
}

#[tokio::test]
async fn an_arrays_labels_keep_their_digits() {
    let desk = Desk::new().await;
    let long = [1234567890123456789i64, 1234567890123456790].map(i64::to_le_bytes).concat();
    for (dtype, data, labels) in [
        ("<i8", long, ["1234567890123456789", "1234567890123456790"]),
        ("<f4", [0.1f32, 7.0].map(f32::to_le_bytes).concat(), ["0.1", "7"]),
        ("<f2", vec![0x66, 0x2e, 0x00, 0x47], ["0.1", "7"]),
    ] {
        desk.write("y.npy", npy(dtype, "(2,)", &data));
        desk.write("x.csv", "1,1,0\n0,1,1");
        assert_eq!(desk.taught("--x 3 --y text", "x.csv --targets y.npy", "y"), json!(labels));
    }
    assert_eq!(drawn(&desk.read("--x 1", "p.npy", npy("|u1", "(2, 1)", &[1, 0]), "x")), ["#", "."]);
}

#[tokio::test]
async fn labels_that_look_like_something_else() {
    let desk = Desk::new().await;
    for (name, contents) in [("p.tsv", "P1\t1\t1\t0\t1\nP2\t0\t1\t1\t0"), ("p.txt", "P1 1 1 0 1\nP2 0 1 1 0")] {
        assert_eq!(desk.read("--x 4 --y text", name, contents, "y"), json!(["P1", "P2"]));
    }
    let digits = "0\n###\n# #\n###\n\n1\n #\n #\n #\n\n7\n###\n  #\n#";
    assert_eq!(desk.read("--x 3x3 --y text", "p.txt", digits, "y"), json!(["0", "1", "7"]));
    assert_eq!(drawn(&desk.taught("--x 3x3", "p.txt", "x")), ["####.####", ".#..#..#.", "###..##.."]);
    assert_eq!(drawn(&desk.read("--x 3x3", "p.txt", "X\nX\nXXX", "x")), ["#..#..###"]);
}

#[tokio::test]
async fn a_grid_is_measured_before_it_is_padded() {
    let desk = Desk::new().await;
    let grid = |width, lines| "#".repeat(width) + &"\n#".repeat(lines);
    desk.refuses("--x 3x3", &grid(8000, 8000), "this grid is 8001x8000");
    desk.refuses("--x 1024", &grid(1024, 70_000), "more than 64 million values");
}

#[tokio::test]
async fn a_fixed_cut_reads_pictures_as_the_first_release_did() {
    let desk = Desk::new().await;
    let pixels = [[20, 255], [120, 255], [130, 255], [140, 255], [150, 255], [0, 0]];
    GrayAlphaImage::from_fn(3, 2, |x, y| LumaA(pixels[(3 * y + x) as usize])).save(desk.path("grey.png")).unwrap();
    assert_eq!(drawn(&desk.taught("--x 2x3", "grey.png --cut 50%", "x")), ["##...."]);
    assert_ne!(drawn(&desk.taught("--x 2x3", "grey.png", "x")), ["##...."]);
    desk.run("create m --x 2x3").ok();
    desk.pipe(r###"["##.", "..."]"###, "train m").ok();
    assert_eq!(desk.run("recall m grey.png --cut 50% --json").json()[0]["match"]["similarity"], 1.0);
    desk.run("train m grey.png --cut 1%").fails(0, "on one side of --cut");
    desk.run("recall m grey.png --cut 128").fails(2, "from 0 to 1");
}

#[tokio::test]
async fn a_folder_gives_every_pattern_and_no_description() {
    let desk = Desk::with_samples().await;
    desk.run("create m --x 32x32").ok();
    desk.run("train m pics").ok();
    for (name, contents) in [("README.txt", "Eight files."), ("labels.csv", "a.jpg,cloud"), ("sizes.csv", "32,32")] {
        desk.write(&format!("formats/{name}"), contents);
    }
    assert_eq!(desk.matches("m formats"), json!(vec!["a"; 8]));
    desk.run("recall m formats").fails(0, "skipped 2, such as formats/labels.csv");
    desk.run("recall m formats").fails(0, "formats/sizes.csv: skipped");

    let expected = desk.taught("--x 32x32", "pics", "x");
    desk.write("pics/b.jpg", fs::read(desk.path("formats/a.jpg")).unwrap());
    assert_eq!(desk.taught("--x 32x32", "pics", "x"), expected);
    desk.run("train m pics").fails(0, "skipped 1, such as pics/b.jpg");

    desk.write("set/X.npy", fs::read(desk.path("npy/bool.npy")).unwrap());
    GrayImage::from_fn(3, 2, |x, _| Luma([if x == 1 { 0 } else { 255 }])).save(desk.path("set/preview.png")).unwrap();
    assert_eq!(desk.taught("--x 2x3", "set", "id"), json!(["preview", "X-1", "X-2"]));
}
