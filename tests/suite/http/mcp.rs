//! The MCP tools. `.ci/checks` also drives them with the official Python SDK.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Reply, Server};

struct Agent<'a>(&'a Server, &'a str);

impl Agent<'_> {
    async fn ask(&self, method: &str, params: Value) -> Value {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = self.0.request(Method::POST, "/mcp").bearer_auth(self.1);
        Reply::of(request.body(call.to_string())).await.ok()["result"].take()
    }

    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await;
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    async fn refused(&self, tool: &str, arguments: Value, named: &str) {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments})).await;
        assert_eq!(result["isError"], true, "{result}");
        assert!(result["content"][0]["text"].as_str().unwrap().contains(named), "{result}");
    }
}

#[tokio::test]
async fn an_agent_remembers_and_recalls_with_no_set_up() {
    let server = Server::start().await;
    let agent = Agent(&server, "");
    assert_eq!(agent.call("recall", json!({"cue": "Ada"})).await, json!({"match": null}));
    assert_eq!(agent.call("list", json!({"memory": "default"})).await, json!({"items": []}));

    let first = agent.call("remember", json!({"cue": "Ada Lovelace", "value": "room 12"})).await;
    let moved = agent.call("remember", json!({"cue": "Ada Lovelace", "value": "the garden", "id": "ada"})).await;
    assert_eq!(moved, json!({"id": "ada", "learned": true, "replaced": [first["id"]]}));
    assert_eq!(agent.call("recall", json!({"cue": "ada lovelase"})).await["match"]["value"], "the garden");
    assert_eq!(
        agent.call("recall", json!({"value": "the garden"})).await,
        json!({"match": {"id": "ada", "cue": "Ada Lovelace", "value": "the garden", "similarity": 1.0, "retention": 1.0}})
    );
    let stranger = agent.call("recall", json!({"cue": "Alan Turing", "top_k": 1.0})).await;
    assert_eq!((&stranger["match"], &stranger["candidates"][0]["id"]), (&Value::Null, &json!("ada")));
    assert_eq!(
        agent.call("list", json!({"limit": 5.0})).await,
        json!({"memories": [{"memory": "default", "cue_kind": "text", "value_kind": "text", "half_life": 50.0, "items": 1}]})
    );
    assert_eq!(server.get("/v1/memories/default/items/ada").await.ok()["y"], "the garden");

    agent.call("forget", json!({"id": "ada"})).await;
    assert_eq!(agent.call("list", json!({"memory": "default"})).await, json!({"items": []}));
}

#[tokio::test]
async fn an_agent_can_keep_records_and_embeddings() {
    let server = Server::start().await;
    let agent = Agent(&server, "");
    let facts = json!({"memory": "facts", "cue_kind": "record", "value_kind": "none", "permanent": true});
    assert_eq!(agent.call("create", facts.clone()).await["created"], true);
    assert_eq!(agent.call("create", facts).await["created"], false);
    let fact = json!({"person": "Ada", "room": 12});
    agent.call("remember", json!({"memory": "facts", "cue": fact, "payload": {"seen": null}})).await;
    let found = agent.call("recall", json!({"memory": "facts", "cue": {"room": 12}})).await;
    assert_eq!((&found["match"]["cue"], &found["match"]["payload"]), (&fact, &json!({"seen": null})));

    agent.call("create", json!({"memory": "notes", "cue_kind": "embedding", "dimensions": 3.0})).await;
    agent.call("remember", json!({"memory": "notes", "cue": [0.1, 0.9, 0.2], "value": "milk"})).await;
    let found = agent.call("recall", json!({"memory": "notes", "cue": [0.2, 1.7, 0.3]})).await;
    assert_eq!((&found["match"]["value"], found["match"].get("cue")), (&json!("milk"), None));
}

#[tokio::test]
async fn a_mistake_comes_back_as_text_that_the_agent_can_act_on() {
    let server = Server::start().await;
    let agent = Agent(&server, "");
    for (tool, arguments, named) in [
        ("remember", json!({"key": "Ada", "value": "here"}), "key"),
        ("remember", json!({"cue": "Ada"}), "(value)"),
        ("remember", json!({"cue": {"name": "Ada"}, "value": "here"}), "(cue)"),
        ("remember", json!({"memory": "mispelt", "cue": "Ada", "value": "here"}), "mispelt"),
        ("recall", json!({}), "cue or value"),
        ("forget", json!({"id": "nobody"}), "nobody"),
        ("list", json!({"limit": 0}), "limit"),
        ("create", json!({"memory": "m", "cue_kind": "embedding"}), "dimensions"),
        ("create", json!({"memory": "m", "permanent": true, "half_life": 3}), "half_life"),
    ] {
        agent.refused(tool, arguments, named).await;
    }
}

#[tokio::test]
async fn the_read_only_key_is_offered_and_allowed_only_the_reading_tools() {
    let server = Server::with(&["--api-key", "writer", "--read-only-key", "reader"]).await;
    let (writer, reader) = (Agent(&server, "writer"), Agent(&server, "reader"));
    let fact = json!({"cue": "Ada", "value": "here", "id": "ada"});
    writer.call("remember", fact.clone()).await;

    let offered = reader.ask("tools/list", json!({})).await;
    let offered: Vec<_> = offered["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(offered, ["recall", "list"]);
    for (tool, arguments) in [("remember", fact), ("forget", json!({"id": "ada"})), ("create", json!({"memory": "m"}))]
    {
        reader.refused(tool, arguments, "Read-only key").await;
    }
    assert_eq!(reader.call("recall", json!({"cue": "Ada"})).await["match"]["value"], "here");
}
