//! A cue against the rows of a column: how similar each is, and whether the cue is a copy of it.

use super::recognition::{Comparison, FEWEST_TO_FIT, copies_among, differ_as_written, is_near_direction};
use super::similarities::cosine;
use super::{Column, Kind, Query, Similarities, Taught, Totals, record, text};
use crate::linalg::{Few, Overlaps, Probe, Row, Signs, dot, set_bits};

/// Added to a similarity, it ranks a row above all that lack it.
const RANK_FIRST: f32 = 2.0;

/// What a recall needs to know about the rows.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The least similarity of a match. Without one, a match is a row that the cue is a copy of.
    pub threshold: Option<f32>,
    /// Otherwise a row that cannot match may be given a similarity of 0.
    pub near_misses: bool,
}

impl Column {
    /// Each cue against every row whose stamp is finite.
    pub fn compare<'q>(
        &self,
        queries: impl Iterator<Item = &'q Query> + Clone,
        stamps: &[f64],
        wanted: Wanted,
    ) -> Few<Similarities<'_>> {
        match self.layer.kind {
            Kind::Text => queries.map(|query| self.compare_texts(query, stamps, wanted)).collect(),
            Kind::Record => queries.map(|query| self.compare_records(&query.folded, stamps)).collect(),
            Kind::Bipolar | Kind::Binary | Kind::Real | Kind::Embedding => {
                let probes = queries.map(|query| query.probe.as_ref().expect("only texts and records have none"));
                let overlaps = self.vectors().overlaps(probes.clone());
                overlaps.zip_map(probes, |overlaps, probe| self.cosines(probe, overlaps, wanted))
            }
        }
    }

    /// Whether the cue is a row with damage, and not a new thing. `similarities` were asked for with no threshold.
    pub fn is_copy(&self, query: &Query, similarities: &Similarities, row: usize, totals: &Totals) -> bool {
        let (layer, probe) = (&self.layer, || query.probe.as_ref().expect("only texts and records have none"));
        match layer.kind {
            Kind::Text => similarities.rank(row) >= RANK_FIRST,
            Kind::Record => similarities.value(row) >= 1.0,
            Kind::Embedding => is_near_direction(similarities.value(row), probe(), layer.size, totals),
            Kind::Bipolar | Kind::Binary | Kind::Real => {
                Comparison { layer, totals, cue: probe(), item: self.codes.row(row) }.is_copy()
            }
        }
    }

    fn written<'a>(&'a self, stamps: &'a [f64]) -> impl Iterator<Item = Option<(&'a str, text::Sketch)>> + Clone {
        self.taught.iter().zip(stamps).map(|(taught, stamp)| match taught {
            Taught::Written { folded, sketch, .. } if stamp.is_finite() => Some((&**folded, *sketch)),
            _ => None,
        })
    }

    fn compare_texts(&self, query: &Query, stamps: &[f64], wanted: Wanted) -> Similarities<'_> {
        let (cue, texts) = (query.folded.as_str(), self.written(stamps));
        if let Some(threshold) = wanted.threshold {
            let values = text::similarities(cue, texts, |_| true, if wanted.near_misses { 0.0 } else { threshold });
            return Similarities::Listed { values, ranks: None, overlaps: None };
        }
        let copies: Vec<usize> = if self.layer.exact {
            texts.clone().position(|text| text.is_some_and(|(text, _)| text == cue)).into_iter().collect()
        } else {
            let is_same_as_written = |&row: &usize| matches!(&self.taught[row], Taught::Written { sent, .. } if !differ_as_written(&query.sent, sent));
            copies_among(cue, texts.clone()).into_iter().filter(is_same_as_written).collect()
        };
        let values =
            text::similarities(cue, texts, |row| wanted.near_misses || copies.binary_search(&row).is_ok(), 0.0);
        let mut ranks = values.clone();
        copies.into_iter().for_each(|row| ranks[row] += RANK_FIRST);
        Similarities::Listed { values, ranks: Some(ranks), overlaps: None }
    }

    fn compare_records(&self, cue: &str, stamps: &[f64]) -> Similarities<'_> {
        let slots: Vec<&str> = cue.split('\n').collect();
        let records = self.written(stamps).map(|record| record.map(|(record, _)| record));
        let values: Vec<f32> =
            records.clone().map(|record| record.map_or(0.0, |record| record::similarity(&slots, record))).collect();
        // A record must recall itself, even once a newer one has all of its slots and more.
        let rank = |(share, record)| if record == Some(cue) { share + RANK_FIRST } else { share };
        let ranks = values.iter().copied().zip(records).map(rank).collect();
        Similarities::Listed { values, ranks: Some(ranks), overlaps: None }
    }

    fn cosines<'a>(&self, probe: &Probe, overlaps: Overlaps<'a>, wanted: Wanted) -> Similarities<'a> {
        match self.layer.kind {
            _ if probe.known_count == 0 => {
                Similarities::Listed { values: vec![0.0; overlaps.dots.len()], ranks: None, overlaps: Some(overlaps) }
            }
            Kind::Bipolar => {
                let norms = (f64::from(probe.squared_norm) * probe.known_count as f64).sqrt().max(1e-30) as f32;
                Similarities::OfSigns { overlaps, norms }
            }
            Kind::Binary => self.binary_cosines(probe, overlaps, wanted),
            // So few levels are judged by their distance, of which the cosine says little.
            Kind::Real if self.layer.size < FEWEST_TO_FIT && wanted.threshold.is_none() => {
                let rows = overlaps.dots.iter().zip(overlaps.squared_norms.iter());
                let values = rows.map(|(&dot, &row)| cosine(dot, probe.squared_norm, row)).collect();
                let ranks = (0..overlaps.dots.len()).map(|row| -self.squared_distance(probe, row)).collect();
                Similarities::Listed { values, ranks: Some(ranks), overlaps: Some(overlaps) }
            }
            kind => Similarities::OfLevels { overlaps, cue: probe.squared_norm, by_norm_too: kind == Kind::Real },
        }
    }

    /// Over the known units. From the overlaps it would be too rough to tell a row from its near twin.
    fn squared_distance(&self, probe: &Probe, row: usize) -> f32 {
        let Row::Floats(levels) = self.codes.row(row) else { unreachable!("grey levels are stored as floats") };
        set_bits(&probe.known).map(|unit| (levels[unit] - probe.values[unit]).powi(2)).sum()
    }

    fn binary_cosines<'a>(&self, probe: &Probe, overlaps: Overlaps<'a>, wanted: Wanted) -> Similarities<'a> {
        // With u = (v + 1) / 2 on both sides, the sums over 0/1 values follow from those over ±1.
        let (known, mask) = (probe.known_count as f32, probe.mask());
        let cue_sum = dot(&probe.values, &mask);
        let cue = (probe.squared_norm + 2.0 * cue_sum + known) / 4.0;
        let mut sums = vec![0.0; overlaps.dots.len()];
        self.codes.sign_dots(&mut sums, &Signs::of(&mask).expect("a mask is 0 or 1"));
        let rows = || sums.iter().zip(&overlaps.dots);
        let similarity = |(sum, dot): (&f32, &f32)| {
            let on = (sum + known) / 2.0;
            cosine((dot + cue_sum) / 4.0 + on / 2.0, cue, on)
        };
        let values: Vec<f32> = rows().map(similarity).collect();
        // Noise turns on units all over a sparse cue, so its cosine favours whichever item has the most ink.
        // The correlation does not. It is 1 between any two flat patterns, so the cosine breaks ties.
        let cue_spread = probe.squared_norm - cue_sum * (cue_sum / known);
        let rank = |((sum, dot), similarity): ((&f32, &f32), &f32)| {
            cosine(dot - sum * (cue_sum / known), cue_spread, known - sum * (sum / known)) + 1e-4 * similarity
        };
        let ranks = wanted.threshold.is_none().then(|| rows().zip(&values).map(rank).collect());
        Similarities::Listed { values, ranks, overlaps: Some(overlaps) }
    }
}
