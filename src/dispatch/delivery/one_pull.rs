//! Landing on a branch of the run's own, which goes to the forge as one pull request once the run has ended.

use super::branch::Branch;
use super::interface::{Context, Delivered, Delivery};
use crate::base::text::clip;
use crate::base::time;
use crate::dispatch::{DispatchError, spawner};
use crate::forge::pulls::Draft;
use crate::forge::{AT_A_LIMIT, Forge, ForgeError, Upstream};
use crate::land;
use crate::status::report::{self, Report};
use crate::team::assignment::{TRIES, delay};
use crate::team::{Outcome, Task};

/// The delivery of `--pr`.
pub struct OnePull(pub Upstream);

impl Delivery for OnePull {
    fn deliver(&self, cx: &Context, tasks: &[&Task]) -> Result<Delivered, DispatchError> {
        Branch.deliver(cx, tasks)
    }

    /// Pushes the branch and opens its pull request, once. If an earlier run's is open on that branch, it gets the report.
    fn finish(
        &self,
        &Context { run, teams, interrupt, .. }: &Context,
    ) -> Result<Option<String>, DispatchError> {
        let (Self(upstream), earlier) = (self, teams.pull_request(run.id()));
        if earlier.is_some() || !matches!(run.ended, Some((Outcome::Clean, _))) {
            return Ok(earlier.map(|address| address.to_string()));
        }
        let repository = spawner::repository(run)?;
        let branch = &run.config.target;
        let tip = land::tip(&repository, branch)?;
        if tip == run.config.start {
            return Ok(None);
        }
        repository.push(upstream.push_remote(), &tip, branch)?;
        let mut report = Report::of(teams, run.id())?;
        report.team.ended.clone_from(&run.ended);
        let (text, body) = (report::markdown(&report), teams.file(run.id(), "pull-request.md"));
        teams.roster.hub.replace(&body, text.as_bytes())?;
        let forge = Forge::at(&repository.root);
        let draft =
            Draft { branch, base: &upstream.branch, title: &clip(&run.charter.mission, 200), body: &body };
        let mut pauses = (1..TRIES).map(|failures| delay(AT_A_LIMIT, failures));
        let address = loop {
            match (forge.open_pull(upstream, &draft), pauses.next()) {
                (Err(ForgeError::RateLimit(_)), Some(pause))
                    if time::poll(pause, || interrupt.came().then_some(())).is_none() => {}
                (opened, _) => break opened.map_err(DispatchError::PullRequest)?,
            }
        };
        if *branch != run.id().pull_target() {
            teams.roster.hub.ok_or_warn(forge.comment(&address, &text));
        }
        teams.note_pull_request(run.id(), &address)?;
        Ok(Some(address.to_string()))
    }
}
