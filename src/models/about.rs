//! What each model accepts, and refusing the rest.

use std::fmt::Display;

use serde::Serialize;

use super::{MODELS, Network, Shape};
use crate::api::{Dynamics, Kind, Model, Rule, Settings};
use crate::error::{Result, require};

type Build = fn(&mut Settings, Shape) -> Result<Box<dyn Network>>;

#[derive(Serialize)]
pub struct About {
    pub model: Model,
    pub title: &'static str,
    pub summary: &'static str,
    /// The kinds of layer that it takes, unless it takes all.
    pub kinds: Option<&'static [Kind]>,
    pub takes_y: bool,
    /// The default comes first, here and in `dynamics`.
    pub rules: &'static [Rule],
    pub dynamics: &'static [Dynamics],
    /// Its own numeric settings, each with its default in a word or two.
    pub numbers: &'static [(&'static str, &'static str)],
    /// Whether it learns trial by trial. Then it takes `epochs`, and its stored weights hold traces of every item.
    pub learns_by_trials: bool,
    pub has_weights: bool,
    /// Whether a recall can change the cued side too, and not only pass from it to the other.
    pub mends_cue: bool,
    /// Whether an embedding must reach it as ±1.
    pub needs_signs: bool,
    /// Checks its own settings, fills in their defaults, and gives a network that has learned nothing. That must
    /// take little room, because the limit on size is checked afterwards.
    #[serde(skip)]
    pub build: Build,
}

/// "a, b and c".
pub fn listed(entries: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let mut entries: Vec<String> = entries.into_iter().map(|entry| entry.to_string()).collect();
    let last = entries.pop().unwrap_or_default();
    if entries.is_empty() { last } else { format!("{} {conjunction} {last}", entries.join(", ")) }
}

impl Model {
    pub(crate) fn about(self) -> &'static About {
        MODELS.iter().find(|about| about.model == self).expect("every model is in the table")
    }
}

impl About {
    /// What a model has unless it says otherwise.
    pub(super) const fn usual(model: Model, build: Build) -> Self {
        Self {
            model,
            title: "",
            summary: "",
            kinds: None,
            takes_y: true,
            rules: &[],
            dynamics: &[],
            numbers: &[],
            learns_by_trials: false,
            has_weights: true,
            mends_cue: true,
            needs_signs: false,
            build,
        }
    }

    /// The names of the models that pass a test.
    pub fn those(test: impl Fn(&Self) -> bool, conjunction: &str) -> String {
        listed(MODELS.iter().filter(|about| test(about)).map(|about| about.model), conjunction)
    }

    fn has_setting(&self, name: &str) -> bool {
        self.numbers.iter().any(|&(own, _)| own == name) || (name == "rule" && !self.rules.is_empty())
    }

    fn takes(&self, kind: Kind) -> bool {
        self.kinds.is_none_or(|kinds| kinds.contains(&kind))
    }

    /// Refuses what belongs to other models, and fills in the default rule.
    pub fn check_settings(&self, settings: &mut Settings) -> Result<()> {
        let (model, given) = (self.model, serde_json::to_value(&*settings).expect("settings serialise"));
        for name in given.as_object().into_iter().flat_map(|given| given.keys()) {
            require(self.has_setting(name) || !MODELS.iter().any(|about| about.has_setting(name)), name, || {
                let owners = Self::those(|about| about.has_setting(name), "and");
                format!("{model} has no setting `{name}`, which belongs to {owners}")
            })?;
        }
        require(self.takes_y || settings.y.is_none(), "y", || {
            format!(
                "{model} is auto-associative only: leave out `y`, or use {}",
                Self::those(|about| about.takes_y, "or")
            )
        })?;
        settings.rule = settings.rule.or(self.rules.first().copied());
        settings.rule.map_or(Ok(()), |rule| {
            require(self.rules.contains(&rule), "rule", || {
                format!("the rule is {rule}, but {model} has {}", listed(self.rules, "and"))
            })
        })
    }

    pub fn check_kind(&self, kind: Kind) -> Result<()> {
        require(self.takes(kind), "kind", || {
            let (own, others) = (self.kinds.unwrap_or_default(), Self::those(|about| about.takes(kind), "or"));
            let example = format!(r#"{{"kind": "{}", "size": 1024}}"#, own[0]);
            let own = listed(own, "and");
            format!(
                "the layer's kind is {kind}, but {} takes only {own} layers, such as {example}; or use {others}",
                self.model
            )
        })
    }

    pub fn check_dynamics(&self, dynamics: Dynamics) -> Result<()> {
        require(self.dynamics.contains(&dynamics), "dynamics", || {
            let own =
                if self.dynamics.is_empty() { "no choice of dynamics".into() } else { listed(self.dynamics, "and") };
            format!("dynamics is {dynamics}, but {} has {own}", self.model)
        })
    }
}
