//! Fitting pictures to a layer, their thresholds, and transparency.

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, Luma, Rgba, RgbaImage};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{Desk, drawn};

fn grey(side: u32, mut level: impl FnMut(f64, f64) -> f64) -> GrayImage {
    let along = |pixel| (f64::from(pixel) + 0.5) / f64::from(side);
    GrayImage::from_fn(side, side, |x, y| Luma([level(along(x), along(y)) as u8]))
}

/// A picture of smooth patches, as a photograph has.
pub fn scene(seed: u64, width: u32, height: u32) -> DynamicImage {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let patches = image::RgbImage::from_fn(9, 9, |_, _| image::Rgb(random.random()));
    DynamicImage::from(patches).resize_exact(width, height, image::imageops::FilterType::CatmullRom)
}

fn pattern(desk: &Desk, name: &str, image: &GrayImage) -> String {
    image.save(desk.path(name)).unwrap();
    drawn(&desk.taught("--x 16x16", name, "x")).remove(0)
}

fn share_on(pattern: &str) -> f64 {
    pattern.matches('#').count() as f64 / pattern.len() as f64
}

/// A copy of a picture with its lower half transparent.
pub fn hide_lower_half(desk: &Desk, from: &str, to: &str) {
    let mut image = image::open(desk.path(from)).unwrap().into_rgba8();
    let half = image.height() / 2;
    image.enumerate_pixels_mut().filter(|(_, y, _)| *y >= half).for_each(|(_, _, pixel)| pixel.0[3] = 0);
    image.save(desk.path(to)).unwrap();
}

#[tokio::test]
async fn dim_pictures_and_pen_drawings_recall_themselves() {
    let desk = Desk::with_samples().await;
    for (folder, layer, ids) in [("dim", "32x32", json!(["a", "b", "c"])), ("pen", "28x28", json!(["ring", "seven"]))] {
        desk.run(&format!("create {folder} --x {layer}")).ok();
        desk.run(&format!("train {folder} {folder}")).ok();
        assert_eq!(desk.matches(&format!("{folder} {folder}")), ids);
    }
    for pattern in drawn(&desk.taught("--x 32x32", "dim", "x")) {
        assert!((0.25..=0.75).contains(&share_on(&pattern)), "{pattern}");
    }
    for (pattern, name) in drawn(&desk.taught("--x 28x28", "pen", "x")).iter().zip(["ring", "seven"]) {
        // Each cell is 10 pixels square. The stroke runs through a cell where it inks 15 of them.
        let drawing = image::open(desk.path(&format!("pen/{name}.png"))).unwrap().into_luma8();
        for (unit, cell) in (0..).zip(pattern.chars()) {
            let pixel = |at: u32| drawing[(unit % 28 * 10 + at % 10, unit / 28 * 10 + at / 10)].0;
            let inked = (0..100).filter(|&at| pixel(at) == [0]).count();
            assert!(if cell == '#' { inked > 0 } else { inked < 15 }, "{name}: {inked} pixels in unit {unit}");
        }
    }
}

#[tokio::test]
async fn a_picture_is_fitted_and_the_output_says_how() {
    let desk = Desk::with_samples().await;
    desk.run("create m --x 32x32").ok();
    desk.run("train m pics").ok();
    desk.run("recall m wide.png").fails(0, "wide.png: stretched to the layer's proportions and shrunk to fit 32x32");
    assert_eq!(desk.matches("m wide.png"), json!(["a"]));

    GrayImage::from_fn(2, 2, |x, y| Luma([if x == y { 0 } else { 255 }])).save(desk.path("tiny.bmp")).unwrap();
    assert_eq!(drawn(&desk.taught("--x 16", "tiny.bmp", "x")), ["##..##....##..##"]);
    desk.run("train m tiny.bmp").fails(0, "enlarged to fit 32x32");

    // A phone that is held upright saves the picture on its side, with the EXIF orientation 6.
    let sideways = image::open(desk.path("wide.png")).unwrap().rotate270();
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 95);
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".into()).unwrap();
    sideways.write_with_encoder(encoder).unwrap();
    desk.write("phone.JPG", jpeg);
    desk.run("recall m phone.JPG").fails(0, "turned upright");
    assert_eq!(desk.matches("m phone.JPG --threshold 0.95"), json!(["a"]));
}

#[tokio::test]
async fn thin_strokes_survive_and_grain_does_not() {
    let desk = Desk::new().await;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut grain = move || random.random_range(-8.0..8.0);
    let is_line = |y: f64| (y - 0.53).abs() < 0.002;
    let line = format!("{}{}{}", ".".repeat(8 * 16), "#".repeat(16), ".".repeat(7 * 16));

    let ink = |ink: f64, paper: f64, y| if is_line(y) { ink } else { paper };
    assert_eq!(pattern(&desk, "pen.png", &grey(640, |_, y| ink(0.0, 255.0, y))), line);
    assert_eq!(pattern(&desk, "pencil.png", &grey(640, |_, y| ink(200.0, 255.0, y))), line);
    let in_shadow = grey(640, |x, y| ink(20.0, 140.0 + 100.0 * x, y) + grain());
    assert_eq!(pattern(&desk, "shadow.jpg", &in_shadow), line);
    let chalk = pattern(&desk, "chalk.png", &grey(640, |_, y| ink(255.0, 0.0, y)));
    assert_eq!(chalk, line.replace('#', "_").replace('.', "#").replace('_', "."));
    let with_blot = grey(640, |_, y| if y < 0.125 { 0.0 } else { ink(0.0, 255.0, y) });
    assert_eq!(pattern(&desk, "blot.png", &with_blot), "#".repeat(32) + &line[32..]);

    assert_eq!(share_on(&pattern(&desk, "white.png", &grey(16, |_, _| 255.0))), 0.0);
    assert_eq!(share_on(&pattern(&desk, "black.png", &grey(16, |_, _| 0.0))), 1.0);
    desk.run("create m --x 16x16 --model modern").ok();
    desk.run("train m white.png black.png").ok();
    for side in [16, 50, 128, 640] {
        grey(side, |x, _| 230.0 + 8.0 * x + grain()).save(desk.path("page.jpg")).unwrap();
        grey(side, |x, _| 80.0 + 4.0 * x + grain()).save(desk.path("dusk.jpg")).unwrap();
        grey(side, |_, _| 10.0 + grain()).save(desk.path("night.jpg")).unwrap();
        // One wrong unit would bring the similarity down to 0.992.
        let found = desk.matches("m page.jpg dusk.jpg night.jpg --threshold 0.999");
        assert_eq!(found, json!(["white", "black", "black"]), "{side}");
        for name in ["page.jpg", "night.jpg"] {
            desk.run(&format!("train m {name}")).fails(2, "would be taught as blank");
        }
    }
}

#[tokio::test]
async fn underexposed_textures_stay_apart() {
    let desk = Desk::new().await;
    for exposure in [1.0, 0.5, 0.35, 0.25] {
        for (seed, name) in [(1, "grass"), (2, "gravel")] {
            // Specks of two pixels nearly average out in a cell of eight.
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let specks = grey(128, |_, _| exposure * random.random_range(40.0..220.0));
            let texture = GrayImage::from_fn(256, 256, |x, y| specks[(x / 2, y / 2)]);
            texture.save(desk.path(&format!("{exposure}/{name}.jpg"))).unwrap();
        }
        desk.run("create m --x 32x32").ok();
        desk.run(&format!("train m {exposure}/grass.jpg")).ok();
        assert_eq!(desk.matches(&format!("m {exposure} 1")), json!(["grass", null, "grass", null]), "{exposure}");
        desk.run("delete m").ok();
    }
}

#[tokio::test]
async fn two_clean_tones_are_a_picture_however_dim() {
    let desk = Desk::new().await;
    let letter = "####..#..#.#..#.#..#.###.";
    for scale in [1, 20] {
        let is_ink = |x: u32, y: u32| letter.as_bytes()[(y / scale * 5 + x / scale) as usize] == b'#';
        for (ink, paper) in [(10 * 257, 25 * 257), (0, 1020), (235 * 257, 250 * 257u16)] {
            let tone = |x, y| Luma([if is_ink(x, y) { ink } else { paper }]);
            image::ImageBuffer::from_fn(5 * scale, 5 * scale, tone).save(desk.path("d.png")).unwrap();
            assert_eq!(drawn(&desk.taught("--x 5x5", "d.png", "x")), [letter], "{ink} on {paper}");
        }
    }
}

#[tokio::test]
async fn a_picture_too_faint_to_teach_is_refused_with_a_cut_that_works() {
    let desk = Desk::new().await;
    grey(4, |x, _| if x < 0.5 { 200.0 } else { 202.0 }).save(desk.path("faint.png")).unwrap();
    desk.run("create m --x 2x2").ok();
    desk.run("train m faint.png").fails(2, "no contrast: raise its contrast, give --cut 78.82%");
    assert_eq!(drawn(&desk.taught("--x 2x2", "faint.png --cut 78.82%", "x")), ["#.#."]);
}

#[tokio::test]
async fn photographs_of_low_contrast_do_not_come_out_flat() {
    let desk = Desk::new().await;
    let bright = scene(1, 160, 160).into_luma8();
    let expected = pattern(&desk, "bright.png", &bright);
    let level = |x: f64, y: f64| f64::from(bright[((x * 160.0) as u32, (y * 160.0) as u32)].0[0]);
    for (gain, offset) in [(0.12, 0.0), (0.25, 190.0)] {
        let found = pattern(&desk, "faint.png", &grey(160, |x, y| offset + gain * level(x, y)));
        assert!(found.chars().zip(expected.chars()).filter(|(a, b)| a != b).count() <= 8, "{found}");
    }
    let crater = grey(160, |x, y| if x < 0.25 && y < 0.25 { 60.0 } else { 110.0 + 0.1 * level(x, y) });
    assert!((0.2..0.8).contains(&share_on(&pattern(&desk, "moon.png", &crater))));
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let gravel = grey(96, |_, _| random.random_range(0.0..255.0));
    assert!((0.2..0.8).contains(&share_on(&pattern(&desk, "gravel.png", &gravel))));
}

#[tokio::test]
async fn transparent_pixels_of_a_cue_are_unknown() {
    let desk = Desk::with_samples().await;
    hide_lower_half(&desk, "pics/a.png", "half.png");
    for (name, layer) in [("signs", "32x32"), ("grey", "real:32x32:0..255")] {
        desk.run(&format!("create {name} --x {layer}")).ok();
        desk.run(&format!("train {name} pics")).ok();
        let ran = desk.run(&format!("recall {name} half.png --threshold 0.99 --json"));
        assert_eq!(ran.error, "note: half.png: transparent pixels are unknown units\n");
        assert_eq!(ran.json()[0]["match"]["id"], "a");
    }
}

#[tokio::test]
async fn a_drawing_on_a_transparent_background_recalls_itself() {
    let desk = Desk::new().await;
    let (black, red, clear) = (Rgba([0, 0, 0, 255]), Rgba([255, 60, 60, 255]), Rgba([0; 4]));
    // The ink of the bar is all in the cross, which is newer.
    let bar = RgbaImage::from_fn(16, 16, |x, _| if x / 4 == 1 { black } else { clear });
    let cross = RgbaImage::from_fn(16, 16, |x, y| if x / 4 == 1 || y / 4 == 1 { black } else { clear });
    let icon = RgbaImage::from_fn(16, 16, |x, y| {
        if y < 10 {
            clear
        } else if x < 8 {
            black
        } else {
            red
        }
    });
    for (name, image) in [("bar", &bar), ("cross", &cross), ("icon", &icon)] {
        image.save(desk.path(&format!("in/{name}.png"))).unwrap();
    }
    desk.run("create m --x 16x16").ok();
    desk.run("train m in").ok();
    assert_eq!(desk.matches("m in --threshold 0.99"), json!(["bar", "cross", "icon"]));
    let mut shorter = bar;
    (4..8).for_each(|x| shorter[(x, 15)] = clear);
    shorter.save(desk.path("shorter.png")).unwrap();
    assert_eq!(desk.matches("m shorter.png --threshold 0.9"), json!(["bar"]));
}
