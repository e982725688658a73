use serde_json::json;

use super::Desk;

const A: &str = r#"{"id": "a", "x": "café", "y": "hall"}"#;
const B: &str = r#"{"id": "b", "x": "ladder", "y": "shed"}"#;

async fn rooms(options: &[&str]) -> Desk {
    let desk = Desk::with(options).await;
    desk.run("create m --x text --y text --model modern").ok();
    desk
}

#[tokio::test]
async fn files_as_people_save_them() {
    let desk = rooms(&[]).await;
    let windows = format!("\u{feff}{A}\r\n\r\n{B}\r\n");
    let files: [Vec<u8>; 8] = [
        format!("{A}\n{B}").into(),
        format!("[\n  {A},\n  {B}\n]\n").into(),
        format!("{{\"pairs\": [{A}, {B}]}}").into(),
        format!("{{\"pairs\": [{A}]}}\n[{B}]").into(),
        format!("{A}\n{B}").replace(", ", ",\n\t").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ];
    for file in files {
        desk.server.post("/v1/memories/m/reset", json!({})).await.ok();
        desk.write("pairs.txt", &file);
        desk.run("train m pairs.txt").ok();
        let found = desk.pipe(&file, "recall m --json").json();
        let found: Vec<_> = found.iter().map(|it| json!([it["match"]["x"], it["match"]["y"]])).collect();
        assert_eq!(found, [json!(["café", "hall"]), json!(["ladder", "shed"])]);
    }
}

#[tokio::test]
async fn a_fault_names_its_line_and_teaches_nothing() {
    let desk = rooms(&[]).await;
    for (third_line, message) in [
        (&br#"{"x": "c", "y": [1]}"#[..], "p.jsonl:3: /y: "),
        (br#"{"x": "c"}"#, "p.jsonl:3: /y: "),
        (br#"{"y": "c"}"#, "p.jsonl:3: this pair has no `x`"),
        (br#"{"x": "c", "why": "d"}"#, "p.jsonl:3: /why: unknown field"),
        (A.as_bytes(), "p.jsonl:3: the id \"a\" is also used by p.jsonl:1"),
        (b"{\"x\": \"caf\xe9\"}", "p.jsonl:3: this text is not UTF-8"),
        (br#"{"x": "c",}"#, "trailing comma"),
        (br#"{"x": [NaN]}"#, "no NaN"),
        (b"// note", "p.jsonl:3: this is not valid JSON: it has no comments"),
        (b"{'x': 1}", "double quotes"),
        (b"{\"x\": \"c\"\n{}", "starts on line 3"),
        (br#"{"x": "c"#, "p.jsonl:3: this is not valid JSON: the input ends"),
        (b"[{\"x\": \"c\", \"y\": \"d\"},\n{\"x\": \"e\", \"y\": [1]}]", "p.jsonl:4: /y: "),
        (br#"{"pairs": [], "epoch": 3}"#, "p.jsonl:3: /epoch: unknown field"),
    ] {
        desk.write("p.jsonl", [format!("{A}\r\n\r\n").as_bytes(), third_line].concat());
        desk.run("train m p.jsonl").fails(2, message);
        desk.run("train m p.jsonl --batch 1").fails(2, message);
    }
    desk.run("train m missing.json").fails(2, "missing.json: ");
    desk.pipe("\n", "train m").fails(2, "empty");
    desk.pipe("\"a\"\n[1, 2]", "recall m").fails(2, "standard input:2: /x: ");
    assert_eq!(desk.run("show m --json").json()[0]["revision"], 0);
}

#[tokio::test]
async fn long_input_goes_in_batches() {
    let desk = rooms(&["--max-items", "1200"]).await;
    let lines = |count| (0..count).map(|n| format!("{{\"x\": \"{n}\", \"y\": \"hall\", \"id\": \"{n}\"}}\n"));
    let reply = &desk.pipe(lines(1100).collect::<String>(), "train m --json").json()[0];
    assert_eq!(
        (&reply["revision"], &reply["trials"], &reply["pairs"][1099]["id"]),
        (&json!(2), &json!(1100), &json!("1099"))
    );
    let last = desk.pipe(lines(300).collect::<String>(), "recall m --json").json().pop().unwrap();
    assert_eq!((&last["source"], &last["match"]["id"]), (&json!("standard input:300"), &json!("299")));
    desk.pipe(lines(1300).collect::<String>(), "train m").fails(2, "Taught: the 1000 pairs before standard input:1001");
}

#[tokio::test]
async fn a_whole_request_keeps_its_options() {
    let desk = Desk::new().await;
    desk.run("create m --x 2x2").ok();
    let request = r##"{"epochs": 15.0, "pairs": [{"x": ["#.", "#."], "id": "a"}]}"##;
    assert_eq!(desk.pipe(request, "train m --json").json()[0]["trials"], 15);
    assert_eq!(desk.pipe(request, "train m --epochs 3 --json").json()[0]["trials"], 3);
    desk.pipe(format!("{request} {{\"pairs\": []}}"), "train m").fails(2, "options differ");
    desk.pipe(r#"{"cues": [{"x": {"on": [0, 2]}}], "exclude": ["a"]}"#, "recall m").fails(5, "No match");
}

#[tokio::test]
async fn a_folder_is_read_in_natural_order() {
    let desk = rooms(&[]).await;
    for name in ["10.JSON", "2.jsonl", "1.json"] {
        desk.write(&format!("days/{name}"), json!({"x": name, "y": "hall", "id": name}).to_string());
    }
    desk.write("days/notes.docx", "");
    let ran = desk.run("train m days");
    assert!(ran.error.contains("notes.docx"), "{ran:?}");
    assert!(ran.ok().contains("1.json, 2.jsonl, 10.JSON"));
}
