//! Landing on a branch of the run's own, which goes to the forge as one pull request once the run has ended.

use super::branch::Branch;
use super::interface::{Context, Delivered, Delivery};
use crate::base::text::clip;
use crate::dispatch::{DispatchError, spawner};
use crate::forge::pulls::Draft;
use crate::forge::{Forge, Upstream};
use crate::hub::files;
use crate::land;
use crate::status::report::{self, Report};
use crate::team::{Outcome, Task};

/// The delivery of `--pr`.
pub struct OnePull(pub Upstream);

impl Delivery for OnePull {
    fn deliver(&self, cx: &Context, tasks: &[&Task]) -> Result<Delivered, DispatchError> {
        Branch.deliver(cx, tasks)
    }

    /// Pushes the branch and opens its pull request, once. The journal has ended by now, so a file keeps the address.
    fn finish(&self, &Context { run, teams, .. }: &Context) -> Result<Option<String>, DispatchError> {
        let Self(upstream) = self;
        let file = |name| teams.file(run.id(), name);
        let earlier = files::read_text(&file("pull-request"))?;
        if earlier.is_some() || !matches!(run.ended, Some((Outcome::Clean, _))) {
            return Ok(earlier);
        }
        let repository = spawner::repository(run)?;
        let branch = &run.config.target;
        let tip = land::tip(&repository, branch)?;
        if tip == run.config.start {
            return Ok(None);
        }
        repository.push(upstream.push_remote(), &tip, branch)?;
        let body = file("pull-request.md");
        teams.roster.hub.replace(&body, report::markdown(&Report::of(teams, run.id())?).as_bytes())?;
        let draft =
            Draft { branch, base: &upstream.branch, title: &clip(&run.charter.mission, 200), body: &body };
        let address = Forge::at(&repository.root)
            .open_pull(upstream, &draft)
            .map_err(DispatchError::PullRequest)?
            .to_string();
        teams.roster.hub.replace(&file("pull-request"), address.as_bytes())?;
        Ok(Some(address))
    }
}
