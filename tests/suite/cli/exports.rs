//! Files as pandas, NumPy, spreadsheets, courses and MNIST write them.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{Desk, drawn};

const WORDS: &str = "--x text --y text";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn pairs_of_words() {
    let desk = Desk::new().await;
    for (name, contents) in [
        ("frame.csv", "0,1\nPeru,Lima\nFrance,Paris\n"),
        ("indexed.csv", ",0,1\n0,Peru,Lima\n1,France,Paris\n"),
        ("series.csv", ",0\nPeru,Lima\nFrance,Paris\n"),
        ("named.csv", ",capital\nPeru,Lima\nFrance,Paris\n"),
        ("object.json", r#"{"Peru": "Lima", "France": "Paris"}"#),
    ] {
        desk.write(name, contents);
        assert_eq!(desk.taught(WORDS, name, "x"), json!(["Peru", "France"]), "{name}");
        assert_eq!(desk.taught(WORDS, name, "y"), json!(["Lima", "Paris"]), "{name}");
    }
    desk.write("next.csv", "0,1\n1,2\n");
    assert_eq!(desk.taught(WORDS, "next.csv", "x"), json!(["0", "1"]));
    desk.run(&format!("create m {WORDS}")).ok();
    desk.pipe(",0\n0,Lima\n1,Paris\n", "train m").fails(2, "name two columns x and y");
    desk.pipe(r#"{"question": "Peru", "answer": "Lima"}"#, "train m").fails(2, "unknown field");
}

#[tokio::test]
async fn an_object_of_names_and_patterns() {
    let desk = Desk::new().await;
    desk.write("a.json", r####"{"x": ["#.#", ".#."], "T": ["###", ".#."], "L": ["#..", "##."]}"####);
    assert_eq!(desk.taught("--x 2x3", "a.json", "id"), json!(["x", "T", "L"]));
    assert_eq!(desk.taught("--x 2x3 --y text", "a.json", "y"), json!(["x", "T", "L"]));
    assert_eq!(drawn(&desk.taught("--x 2x3", "a.json", "x")), ["#.#.#.", "###.#.", "#..##."]);
    desk.write("letters.json", include_str!("../../../data/letters.json"));
    desk.run("create m --x 7x7 --model modern").ok();
    desk.run("train m letters.json").ok();
    assert_eq!(desk.matches("m letters.json")[3], "D");
}

#[tokio::test]
async fn signs_marks_and_a_line_of_patterns() {
    let desk = Desk::new().await;
    for contents in [
        "+++\n-+-\n\n+--\n++-\n",
        "x,x,x\r\n,x,\r\nx,,\r\nx,x,\r\n",
        "1;1;1\n;1;\n\n1;;\n1;1;\n",
        "1,1,1,-1,1,-1,1,-1,-1,1,1,-1",
    ] {
        desk.write("a.dat", contents);
        assert_eq!(drawn(&desk.taught("--x 2x3", "a.dat", "x")), ["###.#.", "#..##."], "{contents}");
    }
    desk.run("create m --x 2x3").ok();
    desk.run("train m a.dat").fails(0, "read as 2 patterns of 6 values");
    assert_eq!(drawn(&desk.taught("--x 2x3 --y 2x3", "a.dat", "y")), ["#..##."]);
    desk.write("bar.csv", ",,\nx,x,x\n");
    assert_eq!(drawn(&desk.taught("--x 2x3", "bar.csv", "x")), ["...###"]);
    for (contents, message) in [
        ("x,x,x\n,x,\n,,\nx,,\nx,x,\n", "write 1 for on and 0 for off"),
        ("[[ 1  1  1 -1  1\n  -1]\n [ 1 -1 -1  1  1\n  -1]]", "as NumPy prints it: save it with numpy.savetxt"),
        ("array([[1, 1, 1],\n       [0, 1, 0]])", "as NumPy prints it"),
        ("BBB\nwBw\n", "any of # X x * @ + █ 1 is on"),
        ("###\n.#.\n\n#..\n#B.\n", "'B' is no pixel: any of # X x * @ + █ 1 is on"),
    ] {
        desk.pipe(contents, "train m").fails(2, message);
    }
}

#[tokio::test]
async fn idx_files_and_gzip() {
    let desk = Desk::new().await;
    let images = b"\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x03\xff\xf0\xff\0\xff\x09\xff\0\0\xff\xe0\0";
    for (name, bytes) in [("images", &images[..]), ("labels", b"\0\0\x08\x01\0\0\0\x02\x07\x03")] {
        desk.write(name, bytes);
        desk.write(&format!("{name}.gz"), gzip(bytes));
    }
    for files in ["images --targets labels", "images.gz --targets labels.gz"] {
        assert_eq!(drawn(&desk.taught("--x 2x3 --y text", files, "x")), ["###.#.", "#..##."]);
        assert_eq!(desk.taught("--x 2x3 --y text", files, "y"), json!(["7", "3"]));
    }
    // Longer than the start from which a file's format is told.
    let table = gzip(format!("{}1,1,1,0,1,0\n1,0,0,1,1,0\n", "\n".repeat(20_000)).as_bytes());
    desk.write("digits.csv.gz", &table);
    assert_eq!(desk.taught("--x 2x3", "digits.csv.gz", "id"), json!(["digits-1", "digits-2"]));

    desk.run("create m --x 2x3").ok();
    desk.pipe(&images[..images.len() - 1], "train m").fails(2, "IDX file, but cut short");
    desk.pipe(&table[..table.len() - 9], "train m").fails(2, ".gz archive is cut short");
    desk.pipe(gzip(&[b'1'; 1 << 20]).repeat(513), "train m").fails(2, "larger than the limit of 512 MiB");
}
