use image::imageops::FilterType;
use image::{DynamicImage, GrayImage, ImageFormat, Luma, Rgba, RgbaImage};
use serde_json::json;

use super::Desk;

const F: [&str; 5] = ["####", "#...", "###.", "#...", "#..."];
const J: [&str; 5] = ["...#", "...#", "...#", "#..#", ".##."];

/// Black on white.
fn drawing(rows: [&str; 5]) -> DynamicImage {
    GrayImage::from_fn(4, 5, |x, y| Luma([if rows[y as usize].as_bytes()[x as usize] == b'#' { 0 } else { 255 }]))
        .into()
}

fn inked(ink: [u8; 4], paper: [u8; 4]) -> DynamicImage {
    let grey = drawing(F).into_luma8();
    RgbaImage::from_fn(4, 5, |x, y| Rgba(if grey[(x, y)].0 == [0] { ink } else { paper })).into()
}

fn save(desk: &Desk, name: &str, image: &DynamicImage) {
    image.save_with_format(desk.path(name), ImageFormat::Png).unwrap();
}

#[tokio::test]
async fn images_as_people_save_them() {
    let desk = Desk::new().await;
    desk.run("create m --x binary:5x4").ok();
    desk.pipe(json!({"id": "F", "x": F}).to_string(), "train m").ok();
    save(&desk, "in/grey.PNG", &drawing(F));
    save(&desk, "in/16 bits.png", &drawing(F).into_luma16().into());
    save(&desk, "in/colour.png", &inked([0, 0, 160, 255], [255, 250, 200, 255]).into_rgb16().into());
    save(&desk, "in/transparent.png", &inked([0, 0, 0, 255], [0; 4]));
    save(&desk, "in/grey and alpha.png", &inked([0, 0, 0, 255], [0; 4]).into_luma_alpha8().into());
    save(&desk, "in/large.png", &drawing(F).resize_exact(81, 100, FilterType::Triangle));
    // One bit a pixel, with a palette of navy and transparent black.
    desk.write("in/palette.png", include_bytes!("palette.png"));
    for litter in ["Thumbs.db", "desktop.ini", ".DS_Store", "._grey.png"] {
        desk.write(&format!("in/{litter}"), b"\xd0\xcf\x11");
    }
    let ran = desk.run("recall m in --json");
    assert_eq!(ran.error, "note: in/large.png: shrunk to fit 5x4\n");
    let similarities: Vec<_> = ran.json().iter().map(|reply| reply["match"]["similarity"].as_f64()).collect();
    assert_eq!(similarities, [Some(1.0); 7]);
    desk.pipe(include_bytes!("palette.png"), "recall m").ok();

    save(&desk, "wide.png", &drawing(F).rotate90());
    desk.run("create row --x 21").ok();
    desk.run("recall row wide.png").fails(2, "wide.png: the image is 5 pixels wide and 4 high");
    save(&desk, "white.png", &inked([255; 4], [0; 4]));
    desk.run("recall m white.png").fails(2, "too pale");
    save(&desk, "huge.png", &GrayImage::new(9000, 1).into());
    desk.run("recall m huge.png").fails(2, "the limit is 8192");
    desk.write("photo.png", b"\xff\xd8\xff\xe0 a JPEG under another name");
    desk.run("recall m photo.png").fails(2, "photo.png: this is not a readable JPEG image");
}

#[tokio::test]
async fn folders_pair_by_name_and_noisy_cues_come_back_as_images() {
    let desk = Desk::new().await;
    for (name, rows) in [("F", F), ("J", J)] {
        save(&desk, &format!("x/{name}.png"), &drawing(rows));
        save(&desk, &format!("y/{name}.PNG"), &drawing(rows).flipv());
    }
    desk.run("create m --x 5x4 --y 5x4").ok();
    desk.run("train m x").fails(2, "--targets");
    desk.run("train m x --targets y/F.PNG").fails(2, "J.png: y/F.PNG has no y");
    desk.run("train m x --targets y").ok();

    let noisy = desk.run("recall m x --noise 10% --png out --json").json();
    assert_eq!((&noisy[1]["match"]["id"], &noisy[1]["match"]["similarity"]), (&json!("J"), &json!(0.8)));
    assert_eq!(image::open(desk.path("out/J.png")).unwrap(), drawing(J).flipv());
    let shown = desk.run("recall m y/F.PNG --from y --png f.png --scale 3").ok();
    assert!(shown.contains("\n██· · ·     ████████    ██· · ·\n"), "{shown}");
    assert_eq!(image::open(desk.path("f.png")).unwrap(), drawing(F).resize_exact(12, 15, FilterType::Nearest));
    desk.run("recall m x --png x").fails(2, "would be overwritten");
    desk.run("recall m x --png one.png").fails(2, "name a folder");

    desk.run("create labels --x 5x4 --y text").ok();
    desk.run("train labels x").ok();
    assert_eq!(desk.run("recall labels x/J.png --json").json()[0]["match"]["y"], "J");
    desk.run("recall labels --y J --png j.png").ok();
    assert_eq!(image::open(desk.path("j.png")).unwrap(), drawing(J));
}

#[tokio::test]
async fn grey_levels_keep_their_values() {
    let desk = Desk::new().await;
    save(&desk, "ramp.png", &GrayImage::from_fn(16, 16, |x, y| Luma([(16 * y + x) as u8])).into());
    desk.run("create m --x real:256:0..255 --model modern").ok();
    desk.run("train m ramp.png").ok();
    let rows: Vec<Vec<u32>> = (0..16).map(|y| (16 * y..16 * y + 16).collect()).collect();
    assert_eq!(desk.run("show m ramp --json").json()[0]["x"], json!(rows));
    desk.run("recall m ramp.png --png out.png").ok();
    assert_eq!(image::open(desk.path("out.png")).unwrap(), image::open(desk.path("ramp.png")).unwrap());
}

#[tokio::test]
async fn noise_reaches_every_notation() {
    let desk = Desk::new().await;
    desk.run("create m --x 2x5").ok();
    let flat = [1, 1, 1, 1, 1, -1, -1, -1, -1, -1];
    let cues =
        [json!(flat), json!(flat.map(|unit| unit > 0)), json!(["#####", "....."]), json!({"on": [0, 1, 2, 3, 4]})];
    desk.pipe(cues[0].to_string(), "train m").ok();
    for cue in cues {
        let reply = desk.pipe(json!({"x": cue}).to_string(), "recall m --noise 0.1 --json").json();
        assert_eq!(reply[0]["match"]["similarity"], 0.8);
    }
    desk.pipe("[1, 1]", "recall m --noise 0.1").fails(2, "got 2 values");
}
