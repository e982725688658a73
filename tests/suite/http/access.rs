//! The key, `Host` and `Origin` guards.

use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::{RECALL, SHAPES, TRAIN, cue, pairs, settings};
use crate::support::{Reply, Server};

const KEYS: [&str; 4] = ["--api-key", "writer-key", "--read-only-key", "reader-key"];

/// Every documented operation that is behind the key, so that a new route is tested too.
async fn protected_operations(server: &Server) -> Vec<(Method, String)> {
    let document = server.get("/openapi.json").await.ok();
    let mut operations = vec![(Method::POST, "/mcp".to_owned())];
    for (route, methods) in document["paths"].as_object().unwrap() {
        if route != "/healthz" && route != "/readyz" {
            let path = route.replace("{name}", "shapes").replace("{id}", "T");
            let path = if path.ends_with("/item") { path + "?id=T" } else { path };
            let methods = methods.as_object().unwrap().keys();
            operations.extend(methods.map(|method| (method.to_uppercase().parse().unwrap(), path.clone())));
        }
    }
    assert!(operations.len() >= 20);
    operations
}

#[tokio::test]
async fn with_a_key_only_pages_and_health_are_open() {
    let server = Server::with(&KEYS).await;
    let mut operations = protected_operations(&server).await;
    operations.extend([(Method::GET, "/v1/unknown".into()), (Method::OPTIONS, SHAPES.into())]);
    for (method, path) in operations {
        let request = || server.request(method.clone(), &path);
        let reply = Reply::of(request()).await;
        reply.problem(401, "unauthorized");
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
        for wrong in ["Bearer writer-ke", "Bearer writer-keyy", "Bearer ", "Basic writer-key", "writer-key"] {
            Reply::of(request().header("Authorization", wrong)).await.problem(401, "unauthorized");
        }
    }
    for path in ["/healthz", "/readyz", "/docs", "/openapi.json"] {
        assert_eq!(server.get(path).await.status, 200, "{path}");
    }
    let list = server.request(Method::GET, "/v1/memories").header("Host", "memory.example");
    Reply::of(list.header("Authorization", "bearer writer-key")).await.ok();
}

#[tokio::test]
async fn the_read_only_key_reads_everything_and_changes_nothing() {
    let server = Server::with(&KEYS).await;
    let writer = |method, path| server.request(method, path).bearer_auth("writer-key");
    Reply::of(writer(Method::PUT, SHAPES).json(&settings())).await.ok();
    Reply::of(writer(Method::POST, TRAIN).json(&pairs())).await.ok();

    for (method, path) in protected_operations(&server).await {
        let body = match path.rsplit('/').next().unwrap() {
            "recall" => Some(cue()),
            "batch" => Some(json!({"cues": [cue()]})),
            "evaluate" => Some(json!({"flips": [0]})),
            "mcp" => Some(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})),
            _ => None,
        };
        let request = server.request(method.clone(), &path).bearer_auth("reader-key");
        match body {
            Some(body) => assert_eq!(Reply::of(request.json(&body)).await.status, 200, "{path}"),
            None if method == Method::GET => {
                assert_eq!(Reply::of(request).await.status, 200, "{path}")
            }
            None => drop(Reply::of(request).await.problem(403, "read_only_key")),
        }
    }
    assert_eq!(Reply::of(writer(Method::GET, SHAPES)).await.ok()["revision"], 1);
}

#[tokio::test]
async fn without_a_key_the_host_must_be_loopback() {
    let server = Server::start().await;
    let with_host = |path, host| Reply::of(server.request(Method::GET, path).header("Host", host));
    for host in ["localhost", "LocalHost:7411", "127.0.0.1:80", "127.8.0.1", "[::1]", "[::1]:7411"] {
        with_host("/v1/memories", host).await.ok();
    }
    for host in [
        "other.example",
        "localhost.example:7411",
        "127.0.0.1.example",
        "localhost:1@a.example",
        "0.0.0.0",
        "192.0.2.1",
        "",
    ] {
        for path in ["/v1/memories", "/mcp", "/metrics", "/", "/healthz"] {
            with_host(path, host).await.problem(403, "forbidden_host");
        }
    }
}

#[tokio::test]
async fn other_origins_are_refused() {
    let server = Server::start().await;
    let create =
        |origin: &str| Reply::of(server.request(Method::PUT, SHAPES).header("Origin", origin).json(&settings()));
    for origin in ["https://other.example", "null", "http://127.0.0.1:1", "http://localhost"] {
        let reply = create(origin).await;
        reply.problem(403, "forbidden_origin");
        assert!(!reply.headers.contains_key("access-control-allow-origin"));
    }
    assert_eq!(create(&server.url).await.status, 201);

    let linked = |path| Reply::of(server.request(Method::GET, path).header("Sec-Fetch-Site", "cross-site"));
    linked(SHAPES).await.problem(403, "forbidden_origin");
    assert_eq!(linked("/docs").await.status, 200);
}

#[tokio::test]
async fn the_servers_own_page_is_known_behind_a_proxy_that_drops_or_changes_the_port() {
    let servers = [Server::start().await, Server::with(&["--api-key", "key"]).await];
    for (host, origin, site, statuses) in [
        ("localhost", "http://localhost:8080", Some("same-origin"), [200, 200]),
        ("localhost:80", "http://localhost:8080", Some("same-origin"), [200, 200]),
        ("[::1]", "http://[::1]:8080", None, [403, 200]),
        ("lab.example", "http://lab.example:8080", None, [403, 200]),
        ("localhost", "http://localhost:3000", Some("same-site"), [403, 403]),
        ("localhost:7411", "http://localhost:3000", None, [403, 403]),
        ("localhost", "http://other.example:8080", Some("same-origin"), [403, 403]),
    ] {
        for (server, status) in servers.iter().zip(statuses) {
            let request = server.request(Method::GET, "/v1/memories").bearer_auth("key");
            let request = request.header("Host", host).header("Origin", origin);
            let request = site.into_iter().fold(request, |request, site| request.header("Sec-Fetch-Site", site));
            assert_eq!(Reply::of(request).await.status, status, "{host} {origin} {site:?}");
        }
    }
}

#[tokio::test]
async fn named_origins_get_working_cors_and_no_others_do() {
    let origins = "HTTPS://App.example:443/, http://localhost:3000";
    let server = Server::with(&["--api-key", "writer-key", "--allow-origin", origins]).await;
    let preflight = |origin| -> RequestBuilder {
        server
            .request(Method::OPTIONS, RECALL)
            .header("Origin", origin)
            .header("Access-Control-Request-Method", "POST")
            .header("Access-Control-Request-Headers", "authorization,content-type")
    };
    for origin in ["https://app.example", "http://localhost:3000"] {
        let allowed = Reply::of(preflight(origin)).await;
        assert_eq!(allowed.status, 200);
        assert_eq!(allowed.headers["access-control-allow-methods"], "POST");
        assert_eq!(allowed.headers["access-control-allow-headers"], "authorization,content-type");

        let list = || server.request(Method::GET, "/v1/memories").header("Origin", origin);
        let (refused, listed) = (Reply::of(list()).await, Reply::of(list().bearer_auth("writer-key")).await);
        assert_eq!((refused.status, listed.status), (401, 200));
        for reply in [allowed, refused, listed] {
            assert_eq!(reply.headers["access-control-allow-origin"], origin);
        }
    }
    for origin in ["http://app.example", "https://app.example.example", "http://localhost:3001"] {
        Reply::of(preflight(origin)).await.problem(403, "forbidden_origin");
    }
}
