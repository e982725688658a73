//! The tools as an agent reads them. The doc comments on the fields are part of their schemas.
//!
//! Counts are not Rust integers, because some models write 3 as 3.0.

use std::sync::LazyLock;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::api::{Kind, Whole};
use crate::error::quoted;
use crate::models::listed;

/// The memory that a call uses unless it names one. The first `remember` creates it.
pub const DEFAULT_MEMORY: &str = "default";
pub const DEFAULT_HALF_LIFE: f64 = 50.0;
pub const DEFAULT_LIMIT: usize = 20;

pub static TOOLS: LazyLock<[Tool; 5]> = LazyLock::new(|| {
    let writes = || ToolAnnotations::new().read_only(false).destructive(false);
    let reads = || ToolAnnotations::new().read_only(true);
    [
        tool::<Remember>(
            "remember",
            "Store a value under a cue, such as cue \"Ada Lovelace\" and value \"room 12\". It \
             replaces what the same cue held. Each call fades older items a little: by default an \
             item is kept for at least 50 more calls and is gone after 200. Remember it again to \
             refresh it.",
            writes(),
        ),
        tool::<Recall>(
            "recall",
            "Look up an item by its cue, or backwards by its value. Text may have typos or another \
             letter case, but not other words. A record may give only some of its slots. `match` is \
             null when the memory does not know.",
            reads(),
        ),
        tool::<Forget>(
            "forget",
            "Erase one item for good, by the id that remember, recall or list gave.",
            writes().destructive(true).idempotent(true),
        ),
        tool::<List>("list", "List the memories or, given `memory`, its items, newest first.", reads()),
        tool::<Create>(
            "create",
            "Create a separate memory: for another topic, for records or embeddings, or to fade at \
             another rate or never. The memory \"default\" (text to text) needs no creating.",
            writes().idempotent(true),
        ),
    ]
});

fn tool<T: JsonSchema + 'static>(name: &'static str, description: &'static str, hints: ToolAnnotations) -> Tool {
    Tool::new(name, description, JsonObject::new()).with_input_schema::<T>().with_annotations(hints.open_world(false))
}

pub fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
}

fn default_memory() -> String {
    DEFAULT_MEMORY.to_owned()
}

/// Some clients refuse a property that names no type.
fn pair_side(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [
        {"type": "string"},
        {"type": "object"},
        {"type": "array", "items": {"type": "number"}},
    ]})
}

/// The kind of a cue or a value. `None` is "none". Patterns would only fill an agent's context, so they are not offered.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct SideKind(pub Option<Kind>);

impl SideKind {
    fn all() -> impl Iterator<Item = Self> {
        Kind::all().filter(|about| !about.kind.is_pattern()).map(|about| Some(about.kind)).chain([None]).map(Self)
    }
}

impl Default for SideKind {
    fn default() -> Self {
        Self(Some(Kind::Text))
    }
}

impl From<SideKind> for String {
    fn from(kind: SideKind) -> Self {
        kind.0.map_or("none".into(), |kind| kind.to_string())
    }
}

impl TryFrom<String> for SideKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let unknown =
            || format!("the kind is {}, but must be {}", quoted(&name), listed(Self::all().map(String::from), "or"));
        Self::all().find(|&kind| String::from(kind) == name).ok_or_else(unknown)
    }
}

fn side_kind(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string", "enum": SideKind::all().collect::<Vec<_>>()})
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// Its name: letters, digits, `.`, `_` and `-`.
    pub memory: String,
    /// What a cue is: text, a record (a flat object of slots) or an embedding (an array of floats).
    #[serde(default)]
    #[schemars(schema_with = "side_kind")]
    pub cue_kind: SideKind,
    /// What a value is. With none, the memory holds cues alone and completes partial ones.
    #[serde(default)]
    #[schemars(schema_with = "side_kind")]
    pub value_kind: SideKind,
    /// The length of an embedding.
    #[schemars(with = "Option<u32>")]
    pub dimensions: Option<Number>,
    /// Cues are identifiers, such as paths or variable names: letter case counts, and no typo is forgiven.
    #[serde(default)]
    pub exact: bool,
    /// How many later `remember` calls halve an item's retention. The default is 50.
    pub half_life: Option<f64>,
    /// Never fade: a long-term memory.
    #[serde(default)]
    pub permanent: bool,
    /// Delete the whole memory this long after its last change.
    #[schemars(with = "Option<u32>")]
    pub ttl_seconds: Option<Number>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    /// What it will be looked up by: text, unless the memory was created otherwise.
    #[schemars(schema_with = "pair_side")]
    pub cue: Value,
    /// What to remember. Leave it out only in a memory that holds cues alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pair_side")]
    pub value: Option<Value>,
    /// An id of your own. It replaces the item that had it.
    pub id: Option<String>,
    /// Extra data that comes back with the item and plays no part in matching.
    pub payload: Option<JsonObject>,
    /// The memory's name.
    #[serde(default = "default_memory")]
    pub memory: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    /// The cue to look up. Give this or `value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pair_side")]
    pub cue: Option<Value>,
    /// The value whose cue is wanted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "pair_side")]
    pub value: Option<Value>,
    /// Also list this many nearest items as `candidates`, even those too unlike to match.
    #[schemars(with = "Option<u32>")]
    pub top_k: Option<Number>,
    /// The least similarity, from 0 to 1, that counts as a match. Best left out.
    pub threshold: Option<f64>,
    /// The memory's name.
    #[serde(default = "default_memory")]
    pub memory: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// The item's id.
    pub id: String,
    /// The memory's name.
    #[serde(default = "default_memory")]
    pub memory: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The memory whose items to list, such as "default". Leave it out to list the memories.
    pub memory: Option<String>,
    /// The most entries to return. The default is 20.
    #[schemars(with = "Option<u32>")]
    pub limit: Option<Whole>,
    /// The `next` of the page before.
    pub after: Option<String>,
}
