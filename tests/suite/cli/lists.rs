//! JSON lists, and tables of words.

use serde_json::json;

use super::{Desk, drawn};

const WORDS: &str = "--x text --y text";

#[tokio::test]
async fn lists_of_patterns_and_pairs() {
    let desk = Desk::with_samples().await;
    let (tee, ell) = ("###.#..#.", "#..#..###");
    for file in ["list-flat.json", "list-grids.json"] {
        assert_eq!(drawn(&desk.taught("--x 3x3", file, "x")), [tee, ell], "{file}");
    }
    for file in ["star.jsonl", "int-id.jsonl"] {
        assert_eq!(drawn(&desk.taught("--x 3x3", file, "x")), [tee], "{file}");
    }
    assert_eq!(desk.taught("--x 3x3", "int-id.jsonl", "id"), json!(["7"]));

    // The layer decides whether two rows are one pattern, two patterns or a pair.
    desk.write("rows.json", "[[1, 1, -1], [1, -1, 1]]");
    assert_eq!(drawn(&desk.taught("--x 2x3", "rows.json", "x")), ["##.#.#"]);
    assert_eq!(drawn(&desk.taught("--x 3", "rows.json", "x")), ["##.", "#.#"]);
    assert_eq!(drawn(&desk.taught("--x 3 --y 3", "rows.json", "y")), ["#.#"]);
    desk.write("pairs.json", r###"[[["##", ".."], "top"], [[[1, -1], [1, -1]], "left"]]"###);
    assert_eq!(desk.taught("--x 2x2 --y text", "pairs.json", "y"), json!(["top", "left"]));

    desk.run("create m --x 3").ok();
    desk.pipe("[[1, 1, -1],\n [1, -1]]", "train m").fails(2, "standard input:2: /x: got 2 values");
    desk.pipe(r#"{"id": 1.5, "x": [1, 1, -1]}"#, "train m").fails(2, "an id is a string or a whole number");
}

#[tokio::test]
async fn word_pairs_as_people_save_them() {
    let desk = Desk::with_samples().await;
    let variants = [
        ("bare.csv", "dog,bone\nsalt,pepper"),
        ("excel.csv", "\u{feff}sep=;\r\nCue;Target;\r\ndog;bone;\r\n;;\r\nsalt;pepper;\r\n"),
        ("quoted.txt", "\"dog\",\"bone\"\n\"salt\",\"pepper\"\n"),
        ("spaced.csv", "dog, bone\n\nsalt, pepper\n"),
        ("tabs.tsv", "dog\tbone\nsalt\tpepper\n"),
        ("reordered.csv", "Norms of 1998\n\nstrength,target,cue\n0.4,bone,dog\n0.7,pepper,salt\n"),
        ("pandas.csv", ",cue,target\n0,dog,bone\n1,salt,pepper\n"),
        ("lines.jsonl", "[\"dog\", \"bone\"]\n[\"salt\", \"pepper\"]\n"),
    ];
    variants.iter().for_each(|(name, contents)| desk.write(name, contents));
    for file in variants.map(|(name, _)| name).into_iter().chain(["words.csv", "list-words.json"]) {
        assert_eq!(desk.taught(WORDS, file, "x"), json!(["dog", "salt"]), "{file}");
        assert_eq!(desk.taught(WORDS, file, "y"), json!(["bone", "pepper"]), "{file}");
    }
    desk.write("cars.csv", "BMW,\"fast, and\n\"\"dear\"\"\"\nP1,007\n");
    assert_eq!(desk.taught(WORDS, "cars.csv", "y"), json!(["fast, and\n\"dear\"", "007"]));
    desk.write("lines.txt", "Well, well\nOh, dear\n");
    assert_eq!(desk.taught("--x text", "lines.txt", "x"), json!(["Well, well", "Oh, dear"]));

    desk.run(&format!("create m {WORDS}")).ok();
    desk.run("train m words.csv").ok();
    let recalled =
        |replies: Vec<serde_json::Value>, side| json!(replies.iter().map(|it| &it["match"][side]).collect::<Vec<_>>());
    assert_eq!(recalled(desk.pipe("salt\ndog\n", "recall m --json").json(), "y"), json!(["pepper", "bone"]));
    assert_eq!(recalled(desk.pipe(r#"["salt", "dog"]"#, "recall m --json").json(), "y"), json!(["pepper", "bone"]));
    assert_eq!(recalled(desk.run("recall m words.csv --from y --json").json(), "x"), json!(["dog", "salt"]));
}

#[tokio::test]
async fn doubtful_word_tables_stop_or_say_so() {
    let desk = Desk::new().await;
    desk.run(&format!("create m {WORDS}")).ok();
    for (contents, message) in [
        ("key,lock\ndog,bone", "w.csv:1: \"key, lock\" could be a header or data: give --header or --no-header"),
        ("dog,bone\r\n\r\nsalt,pepper, black", "w.csv:3: \"salt, pepper, black\" has 3 cells"),
        ("dog,bone\nsalt", "w.csv:2: \"salt\" has no y"),
        ("dog,\"bone\nsalt,pepper", "w.csv:1: a quotation mark opens"),
        ("dog;bone, old", "either ';' or ','"),
        ("dog,bone,0.4", "name two of them x and y"),
    ] {
        desk.write("w.csv", contents);
        desk.run("train m w.csv").fails(2, message);
    }
    assert_eq!(desk.run("show m --json").json()[0]["revision"], 0);

    desk.write("w.csv", "key,lock\ndog,bone");
    assert_eq!(desk.taught(WORDS, "w.csv --no-header", "x"), json!(["key", "dog"]));
    desk.write("w.csv", "English,French\ndog,chien");
    assert_eq!(desk.taught(WORDS, "w.csv --header", "x"), json!(["dog"]));
    desk.run("train m w.csv").fails(0, "w.csv:1: read as an x and a y; if this row is a header, give --header");
}
