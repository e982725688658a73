//! `real`: grey levels.

use super::{About, LayerKind, Takes};
use crate::api::{Kind, Value};
use crate::error::Result;
use crate::layers::recognition::{Comparison, FEWEST_TO_FIT};
use crate::layers::similarities::cosine;
use crate::layers::{Column, EncodedCue, Layer, Notation, Similarities, Taught, Totals, Wanted};
use crate::linalg::{Row, set_bits, zeros};
use crate::models::Role;

pub struct Real;

impl LayerKind for Real {
    fn about(&self) -> &About {
        &const { About::new(Kind::Real, "Grid of grey levels", Takes::Levels) }
    }

    fn role(&self) -> Role {
        Role::Grey
    }

    fn push(&self, column: &mut Column, value: &Value, _: usize) -> Result<()> {
        let (layer, [low, high]) = (&column.layer, column.layer.range);
        let (sent, width) = layer.sent_numbers(value)?;
        let levels = levels(layer, &sent)?;
        if let Some(unit) = sent.iter().position(|number| !(low..=high).contains(number)) {
            return Err(super::refuse_unit(
                unit,
                sent[unit],
                &format!("outside the layer's `range` of [{low}, {high}]"),
            ));
        }
        column.append(Row::Floats(&levels), Taught::Numbers { sent: sent.into(), width });
        Ok(())
    }

    fn encode(&self, layer: &Layer, value: &Value, _: usize) -> Result<EncodedCue> {
        let (sent, width) = layer.sent_numbers(value)?;
        Ok(EncodedCue::of_units(levels(layer, &sent)?, layer, Notation::Numbers { width }))
    }

    fn compare<'a>(&self, column: &'a Column, cues: &[EncodedCue], _: &[f64], wanted: Wanted) -> Vec<Similarities<'a>> {
        column.by_overlaps(cues, |cue, overlaps| {
            if column.layer.size >= FEWEST_TO_FIT || wanted.threshold.is_some() {
                return Similarities::OfLevels { overlaps, cue: cue.squared_norm, by_norm_too: true };
            }
            // So few levels are judged by their distance, of which the cosine says little. Worked out from the
            // overlaps, it would be too rough to tell a row from its near twin.
            let nearness = |row: usize| {
                let Row::Floats(levels) = column.codes.row(row) else { unreachable!("grey levels are floats") };
                -set_bits(&cue.known).map(|unit| (levels[unit] - cue.values[unit]).powi(2)).sum::<f32>()
            };
            let rows = overlaps.dots.iter().zip(overlaps.squared_norms.iter());
            let values = rows.map(|(&dot, &row)| cosine(dot, cue.squared_norm, row)).collect();
            let ranks = (0..overlaps.dots.len()).map(nearness).collect();
            Similarities::Listed { values, ranks: Some(ranks), overlaps: Some(overlaps) }
        })
    }

    fn is_copy(&self, column: &Column, cue: &EncodedCue, _: &Similarities, row: usize, totals: &Totals) -> bool {
        Comparison { layer: &column.layer, totals, cue: cue.vector(), item: column.codes.row(row) }.is_copy()
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        column.taught[row].to_array()
    }
}

fn levels(layer: &Layer, sent: &[f64]) -> Result<Vec<f32>> {
    let mut levels = zeros(layer.size);
    layer.read_numbers(sent, &mut levels)?;
    Ok(levels)
}
