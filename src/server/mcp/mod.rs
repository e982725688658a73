//! MCP over Streamable HTTP, stateless, so that any replica can answer any call.

mod arguments;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::routing::post;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use self::arguments::{TOOLS, only_reads};
use super::App;
use super::access::Role;
use super::extract::read_body;
use super::problem::{Code, Problem};
use super::reply::Reply;

/// A call is parsed on the async threads, and carries one pair at most.
const MAX_BODY_BYTES: u64 = 1 << 20;

const INSTRUCTIONS: &str = "A memory that works like a person's: it recognises a cue despite typos \
    or missing parts, the latest fact wins, old facts fade as new ones arrive, and it says when it \
    does not know. Call remember and recall with no set-up. Text is matched by spelling, not by \
    meaning, so use short, stable cues such as names.";

type Transport = StreamableHttpService<Agent, NeverSessionManager>;

struct Endpoint {
    app: Arc<App>,
    for_readers: Transport,
    for_writers: Transport,
}

pub fn routes(app: &Arc<App>) -> Router {
    let transport = |role| {
        let agent = Agent { app: Arc::clone(app), role };
        // The front has checked Host and Origin, as for every other route.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        Transport::new(move || Ok(agent.clone()), Arc::default(), config)
    };
    let endpoint =
        Endpoint { app: Arc::clone(app), for_readers: transport(Role::Reader), for_writers: transport(Role::Writer) };
    Router::new().route("/mcp", post(answer)).with_state(Arc::new(endpoint))
}

async fn answer(endpoint: State<Arc<Endpoint>>, request: Request) -> Reply {
    let app = &endpoint.app;
    let (mut head, body) = request.into_parts();
    let transport = match app.access.role(&head.headers)? {
        Role::Reader => &endpoint.for_readers,
        Role::Writer => &endpoint.for_writers,
    };
    let (bytes, _reservation) = read_body(app, body, app.body_bytes.min(MAX_BODY_BYTES)).await?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec();
    // As on the other routes, plain `curl -d` works.
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let response = transport.handle(Request::from_parts(head, Body::from(json))).await;
    Ok(response.map(Body::new))
}

/// The server as one caller sees it.
#[derive(Clone)]
struct Agent {
    app: Arc<App>,
    role: Role,
}

impl ServerHandler for Agent {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("recency", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        TOOLS.iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let usable = TOOLS.iter().filter(|tool| self.role == Role::Writer || only_reads(tool));
        // Private, because the list depends on the key.
        let caching =
            ListToolsResult { ttl_ms: Some(3_600_000), cache_scope: Some(CacheScope::Private), ..Default::default() };
        Ok(ListToolsResult { tools: usable.cloned().collect(), ..caching })
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.get_tool(&call.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool {:?}", call.name), None));
        };
        let Self { app, role } = self.clone();
        // In a task of its own, so that a panic is answered too.
        let outcome = tokio::spawn(async move {
            if !only_reads(&tool) {
                role.check_write()?;
            }
            let answer = tools::call(&app, &tool.name, call.arguments.unwrap_or_default());
            // The token is cancelled when the client leaves, so nobody reads that problem.
            let left = || Err(Problem::new(Code::IncompleteBody, "the client has left"));
            context.ct.run_until_cancelled(answer).await.unwrap_or_else(left)
        });
        let result = match outcome.await.unwrap_or_else(|_| Err(Problem::internal())) {
            Ok(reply) => CallToolResult::structured(reply),
            Err(problem) => CallToolResult::error(vec![ContentBlock::text(explain(&problem))]),
        };
        Ok(result.into())
    }
}

/// A problem in the tools' terms, where the sides of a pair are `cue` and `value`.
fn explain(problem: &Problem) -> String {
    if problem.status >= 500 {
        tracing::error!(route = "/mcp", problem = problem.title, "{}", problem.detail);
    }
    let field = problem.pointer.as_deref().map(|pointer| pointer.trim_start_matches("/pairs/0"));
    let argument = match field.and_then(|field| field.split('/').nth(1)) {
        Some("x") => " (cue)".to_owned(),
        Some("y") => " (value)".to_owned(),
        Some(other) => format!(" ({other})"),
        None => String::new(),
    };
    format!("{}{argument}: {}", problem.title, problem.detail)
}
