//! Settings that have been checked. Only these build a memory, also from a file.

use super::{Bias, LayerSettings, Limits, Model, Rule, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::layers::parse::LONGEST_LIST;
use crate::layers::{Kind, Layer};
use crate::linalg::zeros;
use crate::models::{Derived, Role, Shape, Units, bhm, hopfield};

const ENCODED_SIZE: usize = 512;
/// The bound on η has a pole at δ = ½. Above this the weights could overflow.
const LARGEST_ETA: f64 = 1e3;
const LONGEST_TTL: u64 = 100 * 365 * 24 * 3600;

#[derive(Debug, Clone)]
pub enum Equations {
    Learned(bhm::Settings),
    Derived(Derived),
}

#[derive(Debug, Clone)]
pub struct Spec {
    /// With the defaults filled in.
    pub settings: Settings,
    pub x: Layer,
    pub y: Option<Layer>,
    pub shape: Shape,
    pub beta: f64,
    pub equations: Equations,
}

fn require(holds: bool, field: &str, detail: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(detail()).at(field)) }
}

impl Spec {
    pub fn check(settings: &Settings, limits: &Limits) -> Result<Self> {
        let mut settings = settings.clone();
        refuse_foreign_settings(&settings)?;
        let model = settings.model;
        let x = check_layer(&mut settings.x, model, limits).map_err(|error| error.at("x"))?;
        let y =
            settings.y.as_mut().map(|y| check_layer(y, model, limits)).transpose().map_err(|error| error.at("y"))?;
        let shape = Shape { x: units(&x), y: y.as_ref().map(units) };
        if let Some(ttl) = settings.ttl_seconds {
            require((1..=LONGEST_TTL).contains(&ttl), "ttl_seconds", || {
                format!("ttl_seconds is {ttl}, but must be from 1 to {LONGEST_TTL}")
            })?;
        }
        check_threshold(settings.threshold)?;
        let equations = match model {
            Model::Bhm => Equations::Learned(check_bhm(&mut settings, shape)?),
            Model::Hopfield => Equations::Derived(Derived::Hopfield(check_hopfield(&mut settings, shape)?)),
            Model::Kosko => Equations::Derived(Derived::Kosko),
            Model::Willshaw => Equations::Derived(Derived::Willshaw),
            Model::Modern => {
                let sharpness = *settings.sharpness.get_or_insert(1e4);
                require((1e-6..=1e9).contains(&sharpness), "sharpness", || {
                    format!("sharpness is {sharpness:?}, but must be from 1e-6 to 1e9")
                })?;
                Equations::Derived(Derived::Modern { sharpness })
            }
        };
        let beta = check_recency(&mut settings)?;
        let spec = Self { settings, x, y, shape, beta, equations };
        spec.check_beta(beta)
            .map_err(|error| error.at(if spec.settings.half_life.is_some() { "half_life" } else { "beta" }))?;
        limits.check_size(0, spec.weight_bytes()).map_err(|error| error.at("x"))?;
        Ok(spec)
    }

    pub fn check_beta(&self, beta: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&beta) {
            return Err(Error::invalid(format!("beta is {beta:?}, but must be from 0 to 1")));
        }
        let unfading = match (self.settings.model, self.settings.rule) {
            (Model::Willshaw, _) => "a willshaw memory".into(),
            (_, Some(rule @ (Rule::Storkey | Rule::Projection))) => format!("the {rule} rule"),
            _ => return Ok(()),
        };
        if beta < 1.0 {
            return Err(Error::invalid(format!("beta is {beta}, but {unfading} cannot fade and takes only 1")));
        }
        Ok(())
    }

    pub fn has_weights(&self) -> bool {
        !matches!(&self.equations, Equations::Derived(derived) if !derived.has_weights())
    }

    pub fn weight_bytes(&self) -> usize {
        match &self.equations {
            Equations::Learned(_) => 4 * self.shape.area() * self.shape.sides().len(),
            Equations::Derived(derived) => derived.bytes(self.shape),
        }
    }
}

pub fn check_threshold(threshold: Option<f64>) -> Result<()> {
    let Some(threshold) = threshold else { return Ok(()) };
    require((-1.0..=1.0).contains(&threshold), "threshold", || {
        format!("threshold is {threshold:?}, but must be from -1 to 1")
    })
}

fn units(layer: &Layer) -> Units {
    let role = match layer.kind {
        Kind::Bipolar | Kind::Binary => Role::Signs,
        Kind::Real => Role::Grey,
        Kind::Text | Kind::Record | Kind::Embedding => Role::Code,
    };
    Units { count: layer.units(), role }
}

fn refuse_foreign_settings(settings: &Settings) -> Result<()> {
    let owners: [(&str, bool, &[Model]); 7] = [
        ("rule", settings.rule.is_some(), &[Model::Bhm, Model::Hopfield]),
        ("delta", settings.delta.is_some(), &[Model::Bhm]),
        ("eta", settings.eta.is_some(), &[Model::Bhm]),
        ("iterations", settings.iterations.is_some(), &[Model::Bhm]),
        ("sparsity", settings.sparsity.is_some(), &[Model::Hopfield]),
        ("bias", settings.bias.is_some(), &[Model::Hopfield]),
        ("sharpness", settings.sharpness.is_some(), &[Model::Modern]),
    ];
    for (field, is_set, owners) in owners {
        require(!is_set || owners.contains(&settings.model), field, || {
            let owners: Vec<String> = owners.iter().map(Model::to_string).collect();
            format!("{} has no setting `{field}`, which belongs to {}", settings.model, owners.join(" and "))
        })?;
    }
    Ok(())
}

fn check_recency(settings: &mut Settings) -> Result<f64> {
    if let Some(half_life) = settings.half_life {
        require(half_life > 0.0 && half_life <= 1e9, "half_life", || {
            format!("half_life is {half_life:?}, but must be above 0 and at most 1e9 trials")
        })?;
        let implied = 0.5f64.powf(1.0 / half_life);
        // Both are accepted when they agree, so that the settings of a reply can be sent back.
        let beta = *settings.beta.get_or_insert(implied);
        require((beta - implied).abs() <= 1e-12, "half_life", || {
            format!("half_life {half_life} means beta {implied}, not {beta}: give only one of them")
        })?;
    }
    Ok(*settings.beta.get_or_insert(1.0))
}

fn check_layer(layer: &mut LayerSettings, model: Model, limits: &Limits) -> Result<Layer> {
    let kind = layer.kind;
    let (allowed, accepted) = match model {
        Model::Bhm | Model::Modern => (true, ""),
        Model::Hopfield | Model::Kosko => {
            (matches!(kind, Kind::Bipolar | Kind::Binary), "bipolar and binary layers; use bhm or modern")
        }
        Model::Willshaw => (kind == Kind::Binary, r#"binary layers, such as {"kind": "binary", "size": 1024}"#),
    };
    require(allowed, "kind", || format!("the layer's kind is {kind}, but {model} takes only {accepted}"))?;

    if let Some(shape) = &layer.shape {
        require(kind.is_pattern(), "shape", || format!("a layer of kind {kind} has no shape: give `size`"))?;
        require((1..=2).contains(&shape.len()), "shape", || {
            format!("the shape has {} dimensions, but must be [size] or [rows, columns]", shape.len())
        })?;
        let area = shape.iter().fold(1, |area: usize, &length| area.saturating_mul(length));
        let size = *layer.size.get_or_insert(area);
        require(size == area, "size", || {
            format!("size is {size}, but the shape has {area} units: give only one of them")
        })?;
    }
    if matches!(kind, Kind::Text | Kind::Record) {
        layer.size.get_or_insert(ENCODED_SIZE);
    }
    let size = layer.size.ok_or_else(|| {
        Error::invalid(format!(
            "a layer of kind {kind} needs a `size`{}",
            if kind.is_pattern() { " or a `shape`" } else { "" }
        ))
    })?;
    if size == 0 {
        return Err(Error::invalid("the layer has 0 units, but needs at least 1"));
    }
    let most = limits.units.min(LONGEST_LIST);
    if size > most {
        return Err(Error::new(ErrorKind::TooLarge, format!("the layer has {size} units; the limit is {most}")));
    }

    require(kind == Kind::Real || layer.range.is_none(), "range", || {
        format!("the layer's kind is {kind}, but only a real layer has a range")
    })?;
    require(!layer.exact || matches!(kind, Kind::Text | Kind::Record), "exact", || {
        format!("the layer's kind is {kind}, but only a text or record layer can be exact: give a `threshold` of 1")
    })?;
    let range @ [low, high] = match kind {
        Kind::Real => *layer.range.get_or_insert([-1.0, 1.0]),
        Kind::Binary => [0.0, 1.0],
        _ => [-1.0, 1.0],
    };
    require(high - low > 1e-30 && (low as f32).is_finite() && (high as f32).is_finite(), "range", || {
        format!("the range is [{low:?}, {high:?}], but must be [lowest, highest], within ±3.4e38")
    })?;
    let width = layer.shape.as_ref().and_then(|shape| shape.get(1).copied());
    Ok(Layer { kind, size, width, range, projected: model == Model::Bhm, exact: layer.exact })
}

fn check_bhm(settings: &mut Settings, shape: Shape) -> Result<bhm::Settings> {
    let delta = *settings.delta.get_or_insert(0.2);
    require((0.0..0.5).contains(&delta), "delta", || {
        format!("delta is {delta:?}, but must be at least 0 and below 0.5")
    })?;
    let bound = bhm::eta_bound(delta, shape).min(LARGEST_ETA);
    let eta = *settings.eta.get_or_insert(bound / 2.0);
    require(eta > 0.0 && eta < bound, "eta", || {
        format!(
            "eta is {eta:?}, but must be above 0 and below {bound}, the bound for convergence at this size and delta"
        )
    })?;
    let iterations = *settings.iterations.get_or_insert(1);
    require((1..=1000).contains(&iterations), "iterations", || {
        format!("iterations is {iterations}, but must be from 1 to 1000")
    })?;
    let rule = *settings.rule.get_or_insert(Rule::Bidirectional);
    require(matches!(rule, Rule::Bidirectional | Rule::Symmetric), "rule", || {
        format!("the rule is {rule}, but bhm has bidirectional and symmetric")
    })?;
    require(rule == Rule::Bidirectional || shape.y.is_none(), "rule", || {
        "the symmetric rule is auto-associative only: leave out `y`".into()
    })?;
    Ok(bhm::Settings { delta: delta as f32, eta: eta as f32, iterations, symmetric: rule == Rule::Symmetric })
}

fn check_hopfield(settings: &mut Settings, shape: Shape) -> Result<hopfield::Settings> {
    require(shape.y.is_none(), "y", || {
        "hopfield is auto-associative only: leave out `y`, or use bhm, kosko or modern".into()
    })?;
    let units = shape.x.count;
    let name = *settings.rule.get_or_insert(Rule::Hebb);
    require(name == Rule::Covariance || settings.sparsity.is_none(), "sparsity", || {
        format!("the rule is {name}, but only covariance has a sparsity")
    })?;
    let mut usual_bias = 0.0;
    let rule = match name {
        Rule::Hebb => hopfield::Rule::Hebb,
        Rule::Storkey => hopfield::Rule::Storkey,
        Rule::Projection => hopfield::Rule::Projection,
        Rule::Covariance => {
            let a = *settings.sparsity.get_or_insert(0.5);
            require((0.0..1.0).contains(&a), "sparsity", || {
                format!("sparsity is {a:?}, but must be at least 0 and below 1")
            })?;
            // A stored pattern gives its active units na(1 − a)² and its silent ones −na²(1 − a).
            usual_bias = (units as f64 * a * (1.0 - a) * (0.5 - a) * 1e6).round() / 1e6;
            hopfield::Rule::Covariance { sparsity: a as f32 }
        }
        Rule::Bidirectional | Rule::Symmetric => {
            return Err(Error::invalid(format!(
                "the rule is {name}, but hopfield has hebb, storkey, projection and covariance"
            ))
            .at("rule"));
        }
    };
    let each = match settings.bias.get_or_insert(Bias::All(usual_bias)) {
        Bias::All(bias) => vec![*bias; units],
        Bias::Each(each) => each.clone(),
    };
    require(each.len() == units, "bias", || {
        format!("bias has {} values, but the layer has {units} units", each.len())
    })?;
    let mut bias = zeros(units);
    for (unit, value) in bias.iter_mut().zip(each) {
        require(value.abs() <= 1e30, "bias", || format!("a bias is {value:e}, but must be within ±1e30"))?;
        *unit = value as f32;
    }
    Ok(hopfield::Settings { rule, bias })
}
