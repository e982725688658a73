//! Writes valid inputs for the fuzzers to start from.

use std::fs;

use recency_fuzz::{CASES, trained, training};

fn main() -> std::io::Result<()> {
    for (index, case) in CASES.into_iter().enumerate() {
        let options = r#""trace": true, "clamp": true, "top_k": 2, "threshold": 0.5, "max_steps": 3"#;
        let request = |body: String| [&[index as u8], body.as_bytes()].concat();
        for (target, name, input) in [
            ("patterns", "train", request(training(case))),
            ("patterns", "x", request(format!(r#"{{"x": {}, {options}}}"#, case[1]))),
            ("patterns", "y", request(format!(r#"{{"y": {}, {options}}}"#, case[2]))),
            ("snapshots", "snapshot", trained(case).snapshot().to_vec()),
        ] {
            let folder = format!("{}/corpus/{target}", env!("CARGO_MANIFEST_DIR"));
            fs::create_dir_all(&folder)?;
            fs::write(format!("{folder}/{name}-{index}"), input)?;
        }
    }
    Ok(())
}
