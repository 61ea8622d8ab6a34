//! Landing one task on the branch of its own pull request.

use super::{FleetError, Lander, Landing, QueueItem, Watcher};
use crate::hub::settings::choices::LandMethod;

impl Lander<'_> {
    /// As [`Lander::land`], with `branch` for the target.
    pub fn land_on(
        &mut self,
        branch: &str,
        item: &QueueItem,
        watcher: Watcher,
    ) -> Result<Landing, FleetError> {
        let tip = super::tip(&self.repository, branch)?;
        let own = self.repository.log(&item.commit, &Vec::from_iter(item.base.iter().chain([&tip])))?;
        let kept = (
            std::mem::replace(&mut self.target, branch.to_owned()),
            self.settings.land_method,
            self.settings.land_message.clone(),
        );
        // The forge sees a conflict as settled only if the merge that settled it is kept.
        if own.iter().any(|each| each.parents.len() > 1) {
            self.settings.land_method = LandMethod::Merge;
        }
        self.settings.land_message.get_or_insert_with(|| "{title}".to_owned());
        let landing = self.land(std::slice::from_ref(item), watcher);
        (self.target, self.settings.land_method, self.settings.land_message) = kept;
        landing
    }
}
