//! Whether a network gives its pairs back.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::{Network, Options, Pair, Recall, Role, Settled, Shape, Side, Start};
use crate::linalg::{PartialPattern, Row, dot, in_blocks, largest_gap, saturated_dot};

/// An item with no more strength than this is no longer held by the weights.
pub const LEAST_STRENGTH: f32 = 1.0 / 16.0;
/// A grey level has come back if it is within 3% of its range.
pub(super) const LARGEST_GREY_GAP: f32 = 0.06;

/// A test of whether a network has settled on one of its pairs.
pub type IsStored<'a> = &'a (dyn Fn(&Settled) -> bool + Sync);

/// How well a network still serves one pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Its x recalls its y on the default dynamics.
    pub recalled: bool,
    /// It has the strength that a match needs.
    pub held: bool,
    /// Its y recalls the grey levels of its x. Always so where x has none.
    pub grey_returns: bool,
}

impl Standing {
    pub const INTACT: Self = Self { recalled: true, held: true, grey_returns: true };

    pub(super) fn new(recalled: bool, strength: f32) -> Self {
        Self { recalled, held: strength > LEAST_STRENGTH, ..Self::INTACT }
    }

    /// Whether this has lost something that the pair had `before`.
    pub fn is_worse_than(self, before: Self) -> bool {
        (before.recalled && !self.recalled)
            || (before.held && !self.held)
            || (before.grey_returns && !self.grey_returns)
    }
}

/// An [`IsStored`] that compares the two-valued layers. It asks for the pairs only if it is used.
pub fn is_among<'a, Pairs: Iterator<Item = Pair<'a>>>(
    shape: Shape,
    pairs: impl Fn() -> Pairs + Sync,
) -> impl Fn(&Settled) -> bool + Sync {
    let sides = move || shape.sides().iter().copied().filter(move |&side| shape.side(side).role == Role::Signs);
    let stored: OnceLock<HashSet<Vec<u64>>> = OnceLock::new();
    move |settled| {
        let words = |pair: Pair| sides().flat_map(|side| pair.side(side).words()).copied().collect();
        let stored = stored.get_or_init(|| pairs().map(words).collect());
        stored.contains(&sides().flat_map(|side| settled.on(side)).copied().collect::<Vec<_>>())
    }
}

/// Whether each pair's `cued` side recalls its other side, on the default dynamics.
pub(super) fn recalls(network: &dyn Network, cued: Side, pairs: &[Pair], is_stored: IsStored) -> Vec<bool> {
    let shape = network.shape();
    let target = if shape.y.is_some() { cued.other() } else { cued };
    in_blocks(pairs, network.pass_work(pairs.len()), |pairs| {
        let cue = |pair: &Pair| PartialPattern::new(pair.side(cued).to_vec(), shape.side(cued).count);
        let cues: Vec<PartialPattern> = pairs.iter().map(cue).collect();
        let recall = Recall {
            side: cued,
            starts: &cues.iter().map(Start::at).collect::<Vec<_>>(),
            options: Options::default(),
            stored: None,
            allows: &|_| true,
            is_stored: &|_, settled| is_stored(settled),
        };
        let agrees = |(settled, pair): (&Settled, &Pair)| match pair.side(target) {
            Row::Bits { words, .. } => settled.on(target) == words,
            Row::Floats(levels) => largest_gap(settled.state(target), levels) <= LARGEST_GREY_GAP,
        };
        network.recall(&recall).iter().zip(pairs).map(agrees).collect()
    })
}

/// A verdict for each pair: the one that is known, or else what one call of `test` gives for the doubtful pairs.
pub(super) fn test_doubtful<T>(
    pairs: &[Pair],
    verdicts: impl Iterator<Item = Option<T>> + Clone,
    test: impl FnOnce(&[Pair]) -> Vec<T>,
) -> Vec<T> {
    let doubtful = pairs.iter().zip(verdicts.clone()).filter(|(_, verdict)| verdict.is_none());
    let doubtful: Vec<Pair> = doubtful.map(|(&pair, _)| pair).collect();
    let mut tested = if doubtful.is_empty() { Vec::new() } else { test(&doubtful) }.into_iter();
    verdicts.map(|verdict| verdict.or_else(|| tested.next()).expect("each doubtful pair was tested")).collect()
}

/// The share of `target` that `activation / gain` supplies, with each unit saturating at ±1.
pub(super) fn strength(activation: &[f32], gain: f32, target: &[f32]) -> f32 {
    let (supplied, wanted) = (saturated_dot(activation, target, 1.0 / gain), dot(target, target));
    if wanted < 1e-12 { 1.0 } else { (supplied / wanted).clamp(-1.0, 1.0) }
}
