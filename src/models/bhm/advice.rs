//! What users are told when pairs do not fit.

use super::{Bhm, MOST_FEATURES, features};
use crate::models::{Side, listed};

/// Features to suggest for each unit or pair. With fewer than half as many for each unit, a layer bears noise less
/// well than it does without them.
const FEATURES_EACH: usize = 16;

impl Bhm {
    /// For a write that failed on a pair or lost one, out of this many.
    pub(super) fn advise(&self, pairs: usize, has_epochs: bool) -> String {
        let epochs = has_epochs.then_some("leave out `epochs` to train until each pair is learned");
        let iterations = (self.parameters.iterations > 1).then_some("leave `iterations` at 1");
        self.remedies(epochs.into_iter().chain(iterations), pairs)
    }

    pub(super) fn explain_full(&self, pairs: usize) -> String {
        let (most, units) = (self.capacity, self.shape.x.count);
        let sized = self.features(Side::X).map_or(format!("whose x has size {most}"), |features| {
            format!("with {} features on an x of {units} units", features.count)
        });
        let own = ["let old ones fade with `half_life` or `beta`", "forget some"];
        let remedies =
            self.remedies(own.into_iter().chain(self.features.is_none().then_some("use a larger layer")), pairs);
        format!(
            "a bhm memory {sized} holds at most {most} items that do not fade, and this would make more: {remedies}"
        )
    }

    /// `first`, and then the ways to hold this many pairs.
    fn remedies<'a>(&self, first: impl Iterator<Item = &'a str>, pairs: usize) -> String {
        let units = self.shape.x.count.max(self.shape.side(Side::Y).count);
        let wanted = (FEATURES_EACH * units.max(pairs)).next_power_of_two().clamp(2048, MOST_FEATURES);
        let would_help = self.features(Side::X).is_none_or(|present| present.count < wanted)
            && wanted >= FEATURES_EACH / 2 * units
            && features::capacity(self.shape.x, wanted) >= pairs;
        let rule = if self.parameters.symmetric { " and the default rule" } else { "" };
        let features = would_help.then(|| {
            format!(r#"make a new memory with "features": {wanted}{rule} to hold more pairs and similar ones"#)
        });
        listed(first.map(String::from).chain(features).chain(["use the modern model".into()]), "or")
    }
}
