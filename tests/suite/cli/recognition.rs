//! Which pictures are recognised with the default settings, and which get "I don't know".

use serde_json::json;

use super::Desk;
use super::photographs::{hide_lower_half, scene};

async fn knowing(layer: &str, folder: &str) -> Desk {
    let desk = Desk::with_samples().await;
    desk.run(&format!("create m --x {layer}")).ok();
    desk.run(&format!("train m {folder}")).ok();
    desk
}

#[tokio::test]
async fn other_drawings_and_a_blank_page_match_nothing() {
    for (layer, ink) in [("28x28", ""), ("binary:28x28", "-white-ink"), ("real:28x28:0..255", "-white-ink")] {
        let desk = knowing(layer, &format!("known{ink}")).await;
        assert_eq!(desk.matches(&format!("m known{ink}")), json!(["bar", "ring"]), "{layer}");
        assert_eq!(desk.matches(&format!("m strangers{ink}")), json!([null, null, null]), "{layer}");
    }
}

#[tokio::test]
async fn noisy_pictures_match_themselves() {
    let desk = knowing("32x32", "pics").await;
    assert_eq!(desk.matches("m pics --noise 20%"), json!(["a", "b", "c"]));
}

#[tokio::test]
async fn half_a_picture_is_never_another() {
    let desk = knowing("32x32", "pics").await;
    let found = desk.matches("m a-half-black.png");
    assert!(found == json!([null]) || found == json!(["a"]), "{found}");
    hide_lower_half(&desk, "a-half-black.png", "half.png");
    assert_eq!(desk.matches("m half.png"), json!(["a"]));
}

#[tokio::test]
async fn a_folder_of_photographs_is_recalled_from_noise_and_others_are_unknown() {
    let desk = Desk::new().await;
    for number in 1..=16 {
        let folder = if number <= 10 { "taught" } else { "others" };
        let (width, height) = if number % 2 == 0 { (240, 160) } else { (150, 200) };
        scene(number, width, height).save(desk.path(&format!("{folder}/{number}.jpg"))).unwrap();
    }
    desk.run("create m --x 32x32").ok();
    desk.run("train m taught").ok();
    let ids: Vec<String> = (1..=10).map(|number| number.to_string()).collect();
    assert_eq!(desk.matches("m taught --noise 30%"), json!(ids));
    assert_eq!(desk.matches("m others"), json!(vec![(); 6]));
}
