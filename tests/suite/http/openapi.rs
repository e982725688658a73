//! The OpenAPI file and the reference page.

use recency::server::DEFAULT_LISTEN;
use serde_json::{Value, json};

use crate::support::Server;

#[tokio::test]
async fn the_committed_file_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    let mut served = Server::start().await.get("/openapi.json").await.ok();
    assert_eq!(served["servers"][0]["url"], "/");
    // A file comes from no server, so it names the usual one.
    served["servers"] = json!([{"url": format!("http://{DEFAULT_LISTEN}"), "description": "The default address."}]);
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, format!("{served:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(committed == served, "it is stale: run `UPDATE_OPENAPI=1 cargo test openapi`");
}

#[tokio::test]
async fn every_reference_resolves_and_everything_is_described() {
    let served = Server::start().await.get("/openapi.json").await;
    let document = served.ok();
    assert_eq!(document["openapi"], "3.1.0");
    for rest in served.text().split(r##""$ref": "#"##).skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let values = |object: &Value| object.as_object().unwrap().clone().into_iter();
    let operations = values(&document["paths"]).flat_map(|(_, methods)| values(&methods));
    for (name, part) in operations.chain(values(&document["components"]["schemas"])) {
        assert!(part["description"].is_string(), "{name}: {part}");
    }
}

#[tokio::test]
async fn the_reference_page_needs_no_other_host() {
    let server = Server::start().await;
    let page = server.get("/docs").await;
    assert_eq!(page.headers["x-frame-options"], "DENY");
    let page = page.text();
    let links = [" src=\"", " href=\""].into_iter().flat_map(|attribute| page.split(attribute).skip(1));
    let links: Vec<_> = links.map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.len() >= 3, "{page}");
    for link in links {
        assert!(!link.contains("//"), "{link}");
        assert_eq!(server.get(&format!("/docs/{link}")).await.status, 200, "{link}");
    }
    let start = server.get("/docs/swagger-initializer.js").await.text();
    assert!(start.contains(r#""url": "/openapi.json""#) && start.contains(r#""validatorUrl": "none""#), "{start}");
}
