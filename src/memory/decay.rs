//! Planning a `decay` request.

use super::change::NetChange;
use super::losses::YoungItems;
use super::schedule::advance;
use super::{Change, DecayRequest, Memory, Net};
use crate::error::Result;
use crate::models::bhm::{Bhm, Trained, Update};

impl Memory {
    pub fn plan_decay(&self, request: &DecayRequest) -> Result<Change> {
        self.spec.check_beta(request.beta.unwrap_or(self.spec.beta)).map_err(|error| error.at("beta"))?;
        let remedy = "let more trials pass at once, so that fewer items stay young";
        self.limits.check_work(self.decay_work(request), remedy)?;
        let fade = self.fade_of(request);
        let edit = self.bare_edit(advance(self.items.clock, fade), Vec::new());
        let young = (fade < 0.0).then(|| YoungItems::after(self, &edit)).filter(|young| !young.pairs.is_empty());
        let (net, lost) = match (&self.net, young) {
            (Net::Learned(network), young) => {
                let (mut update, lost) = match young {
                    Some(young) => self.fade_around(network, fade.exp2(), &young),
                    None => (network.decay(fade.exp2()), Vec::new()),
                };
                update.prepare(network);
                (NetChange::Learned(update), lost)
            }
            (Net::Derived(derived, _), Some(young)) => {
                let network = self.derive_after(derived, &edit);
                let lost = young.lost_in(&*network);
                (NetChange::Derived(Some(network)), lost)
            }
            (Net::Derived(..), None) => (NetChange::Derived(None), Vec::new()),
        };
        Ok(self.delta(edit, net).losing(lost))
    }

    /// log₂ of what the request multiplies each retention by.
    pub(super) fn fade_of(&self, request: &DecayRequest) -> f64 {
        if request.trials == 0 { 0.0 } else { request.trials as f64 * request.beta.unwrap_or(self.spec.beta).log2() }
    }

    /// Fades the weights, and restores the grey levels of the young items. Also gives the ids that are lost.
    fn fade_around(&self, network: &Bhm, factor: f64, young: &YoungItems) -> (Update, Vec<String>) {
        // Only what came back is restored: idle time does not finish what a few epochs left undone.
        let to_restore = if network.recalls_grey(young.one_way) { young.recalled_before() } else { Vec::new() };
        let (mut update, intact) = if to_restore.is_empty() {
            // Tracking copies the pairs, so it takes no more of them than the weights have rows.
            let untracked = young.pairs.len().saturating_sub(self.spec.shape.x.count);
            let Trained { update, intact, .. } = network.fade(factor, &young.pairs[untracked..]);
            (update, intact)
        } else {
            (network.restore(factor, &to_restore, young.one_way, self.limits.work), Vec::new())
        };
        let lost = young.lost_by(&mut update, network, &intact);
        (update, lost)
    }
}
