//! What users are told when pairs do not fit.

use super::{Bhm, MOST_FEATURES};
use crate::models::{Side, listed};

/// With fewer features for each unit, a layer bears noise no better than it does without them.
const FEATURES_A_UNIT: usize = 16;

impl Bhm {
    /// For a write that failed on a pair, or lost one.
    pub(super) fn advise(&self, has_epochs: bool) -> String {
        let epochs = has_epochs.then_some("leave out `epochs` to train until each pair is learned");
        let iterations = (self.parameters.iterations > 1).then_some("leave `iterations` at 1");
        self.remedies(epochs.into_iter().chain(iterations))
    }

    pub(super) fn explain_full(&self) -> String {
        let (most, features) = (self.capacity, self.features(Side::X));
        let sized = features.map_or(format!("whose x has size {most}"), |of_x| format!("with {} features", of_x.count));
        let own = ["let old ones fade with `half_life` or `beta`", "forget some"];
        let remedies = self.remedies(own.into_iter().chain(features.is_none().then_some("use a larger layer")));
        format!(
            "a bhm memory {sized} holds at most {most} items that do not fade, and this would make more: {remedies}"
        )
    }

    /// `first`, and then the ways to get more room.
    fn remedies<'a>(&self, first: impl Iterator<Item = &'a str>) -> String {
        let units = self.shape.x.count.max(self.shape.side(Side::Y).count);
        let doubled = self.features(Side::X).map_or(0, |features| 2 * features.count);
        let wanted = (FEATURES_A_UNIT * units).max(doubled).next_power_of_two().max(2048);
        let rule = if self.parameters.symmetric { " and the default rule" } else { "" };
        let features = (wanted <= MOST_FEATURES).then(|| {
            format!(r#"create the memory with "features": {wanted}{rule} to hold more pairs and similar ones"#)
        });
        listed(first.map(String::from).chain(features).chain(["use the modern model".into()]), "or")
    }
}
