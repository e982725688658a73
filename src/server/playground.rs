//! The playground: a page, embedded in the binary, that uses the public API like any other client.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::routing::{MethodRouter, get};

use crate::api::Kind;
use crate::models::MODELS;

/// Only the server's own files run or load, nothing inline does, and no script may turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// The route and the text of each named file in `playground/`.
macro_rules! files {
    ($extension:literal: $($name:literal)*) => {
        &[$((concat!("/playground/", $name, $extension), include_str!(concat!("playground/", $name, $extension)))),*]
    };
}

const STYLES: &[(&str, &str)] = files!(".css": "controls" "curl" "figures" "layout");
const IMAGES: &[(&str, &str)] = files!(".svg": "icon");
const SCRIPTS: &[(&str, &str)] = files!(".js":
    "answer" "api" "chart" "choices" "create" "cue" "curl" "curve" "dom" "editors" "examples" "fields" "forms" "grid"
    "grid-editor" "items" "json" "key" "letters" "main" "memory" "navigation" "patterns" "recall" "switcher" "teach"
    "trace" "values" "weights" "welcome" "workbench"
);

/// What the page offers: every model and kind of layer, and what each takes.
static CHOICES: LazyLock<String> =
    LazyLock::new(|| serde_json::json!({"models": MODELS, "kinds": Kind::all().collect::<Vec<_>>()}).to_string());

/// The page at `/`, and its files under `/playground/`.
pub fn routes() -> Router {
    let by_type = [
        ("text/html; charset=utf-8", &[("/", include_str!("playground/index.html"))][..]),
        ("application/json", &[("/playground/letters.json", include_str!("../../data/letters.json"))]),
        ("application/json", &[("/playground/choices.json", CHOICES.as_str())]),
        ("text/css; charset=utf-8", STYLES),
        ("image/svg+xml", IMAGES),
        ("text/javascript; charset=utf-8", SCRIPTS),
    ];
    let mut router = Router::new();
    for (media_type, files) in by_type {
        for &(path, text) in files {
            router = router.route(path, file(media_type, text));
        }
    }
    router
}

fn file(media_type: &'static str, text: &'static str) -> MethodRouter {
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
        // After an upgrade, a cached module would not fit the others.
        (CACHE_CONTROL, "no-cache"),
    ];
    get((headers, text))
}
