//! Settings that have been checked. Only these build a memory, also from a file.

use std::sync::Arc;

use crate::api::{LayerSettings, Limits, Settings};
use crate::error::{Error, Result, require};
use crate::layers::Layer;
use crate::models::{About, Network, Shape};

const LONGEST_TTL: u64 = 100 * 365 * 24 * 3600;

#[derive(Clone)]
pub struct Spec {
    /// With the defaults filled in.
    pub settings: Settings,
    pub model: &'static About,
    pub x: Layer,
    pub y: Option<Layer>,
    pub shape: Shape,
    pub beta: f64,
    /// The network before it has learned anything.
    pub untaught: Arc<dyn Network>,
}

impl Spec {
    pub fn check(settings: &Settings, limits: &Limits) -> Result<Self> {
        let (mut settings, model) = (settings.clone(), settings.model.about());
        model.check_settings(&mut settings)?;
        let check_layer = |layer: &mut LayerSettings| {
            model.check_kind(layer.kind)?;
            Layer::check(layer, limits, model.needs_signs)
        };
        let x = check_layer(&mut settings.x).map_err(|error| error.at("x"))?;
        let y = settings.y.as_mut().map(check_layer).transpose().map_err(|error| error.at("y"))?;
        if let Some(ttl) = settings.ttl_seconds {
            require((1..=LONGEST_TTL).contains(&ttl), "ttl_seconds", || {
                format!("ttl_seconds is {ttl}, but must be from 1 to {LONGEST_TTL}")
            })?;
        }
        check_threshold(settings.threshold)?;
        let (shape, beta) = (Shape { x: x.units, y: y.map(|y| y.units) }, check_recency(&mut settings)?);
        let untaught = (model.build)(&mut settings, shape)?.into();
        let spec = Self { settings, model, x, y, shape, beta, untaught };
        spec.check_beta(beta)
            .map_err(|error| error.at(if spec.settings.half_life.is_some() { "half_life" } else { "beta" }))?;
        limits.check_size(0, spec.untaught.bytes()).map_err(|error| error.at("x"))?;
        Ok(spec)
    }

    pub fn check_beta(&self, beta: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&beta) {
            return Err(Error::invalid(format!("beta is {beta:?}, but must be from 0 to 1")));
        }
        match (beta < 1.0).then(|| self.untaught.cannot_fade()).flatten() {
            Some(network) => Err(Error::invalid(format!("beta is {beta}, but {network} cannot fade and takes only 1"))),
            None => Ok(()),
        }
    }
}

pub fn check_threshold(threshold: Option<f64>) -> Result<()> {
    let Some(threshold) = threshold else { return Ok(()) };
    require((-1.0..=1.0).contains(&threshold), "threshold", || {
        format!("threshold is {threshold:?}, but must be from -1 to 1")
    })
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
