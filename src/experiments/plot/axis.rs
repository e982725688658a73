//! An axis that runs from its first tick to its last, on any scale.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// The share of its length left free at each end, so that no curve lies on the frame.
const PADDING: f64 = 0.03;

#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) label: &'static str,
    ticks: Vec<f64>,
    scale: fn(f64) -> f64,
}

impl Axis {
    pub fn scaled(label: &'static str, ticks: &[f64], scale: fn(f64) -> f64) -> Self {
        Self { label, ticks: ticks.to_vec(), scale }
    }

    /// From 0 to `end`, in equal steps.
    pub fn linear(label: &'static str, end: f64, steps: u32) -> Self {
        Self {
            label,
            ticks: (0..=steps).map(|step| end * f64::from(step) / f64::from(steps)).collect(),
            scale: |at| at,
        }
    }

    pub fn share(label: &'static str) -> Self {
        Self::linear(label, 1.0, 5)
    }

    /// Whole steps that take in 0 and all the values.
    pub fn spanning(label: &'static str, values: &[f64]) -> Self {
        let (low, high) = values.iter().fold((0.0, 1.0), |(low, high), &value| (value.min(low), value.max(high)));
        let steps = (0..).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10f64.powi(power)));
        let step = steps.into_iter().find(|step| high - low <= 6.0 * step).expect("the steps grow without end");
        let ticks = ((low / step).floor() as i32..=(high / step).ceil() as i32).map(|at| f64::from(at) * step);
        Self { label, ticks: ticks.collect(), scale: |at| at }
    }

    fn fraction(&self, value: f64) -> f64 {
        let [start, end, value] = [self.range().start, self.range().end, value].map(self.scale);
        (value - start) / (end - start)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let along = (self.fraction(*value) + PADDING) / (1.0 + 2.0 * PADDING);
        from + (f64::from(to - from) * along).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.ticks[0]..self.ticks[self.ticks.len() - 1]
    }
}

impl ValueFormatter<f64> for Axis {
    fn format(value: &f64) -> String {
        (*value as f32).to_string().replace('-', "−")
    }
}
