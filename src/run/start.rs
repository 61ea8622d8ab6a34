//! The commit that a run builds on tonight, whatever has become of its branch since last night.

use std::path::Path;

use super::{PullRequests, RunError, RunRequest, find};
use crate::base::process::interrupt::Interrupt;
use crate::base::text::count;
use crate::forge::pulls::State;
use crate::forge::{self, Forge, Upstream};
use crate::git::{Advance, Checkout, Commit, Repository};
use crate::land::presence::{Presence, Work};
use crate::land::{LandError, Lander};
use crate::ship::ShipError;
use crate::team::store::Teams;
use crate::team::{RunConfig, Team};
use crate::unit::Roster;
use crate::workflow::landing::request::usual_target;
use crate::workflow::select;
use crate::worktree::Project;

/// Where a run lands, and what that branch is to hold when it begins.
#[derive(Clone)]
pub struct Start {
    /// `None` for a pull request's new branch, which is named after its run.
    pub target: Option<String>,
    pub commit: Commit,
    pub upstream: Option<Upstream>,
    /// Where the branch is now, if it exists.
    tip: Option<Commit>,
    /// The branch that a run has cut it from, or is about to.
    trunk: Option<String>,
    /// What the person should hear of that.
    pub remark: Option<String>,
}

/// What is needed to work out a [`Start`].
pub(super) struct Place<'a> {
    pub roster: Roster<'a>,
    pub here: &'a Checkout,
    pub interrupt: &'a Interrupt,
    /// The run's list, in which its marks may stand beside the person's edits.
    pub list: Option<&'a Path>,
}

impl Place<'_> {
    /// For a new run.
    pub fn fresh(&self, request: &RunRequest) -> Result<Start, RunError> {
        if let Some(kind) = request.pull_requests {
            let is_earlier = |team: &Team| {
                let has_this_plan = request.plan.as_ref().is_some_and(|plan| find::started(plan, team));
                kind == PullRequests::One && (has_this_plan || request.is_file_of(team))
            };
            return self.for_pull_request(upstream(self.here)?, &is_earlier);
        }
        let branch = request.into.clone().map_or_else(|| usual_target(self.roster, self.here), Ok)?;
        Repository(self.here.repository()).check_branch_name(&branch)?;
        self.on_branch(branch, true)
    }

    /// For a run that is taken up again. Unless it `catches_up`, its branch is only made again if that is gone.
    pub fn resumed(&self, run: &RunConfig, catches_up: bool) -> Result<Start, RunError> {
        if run.pull_request.is_some() {
            let tip = self.here.branch_tip(&run.target)?;
            return Ok(Start::at(Some(run.target.clone()), tip.clone().unwrap_or(run.start.clone()), tip));
        }
        match self.on_branch(run.target.clone(), catches_up) {
            Err(behind @ RunError::Behind { .. }) if !run.unproved => {
                Ok(Start { remark: Some(behind.to_string()), ..self.on_branch(run.target.clone(), false)? })
            }
            other => other,
        }
    }

    /// The pull request of the latest run that `is_earlier` is added to while it is open.
    pub fn for_pull_request(
        &self,
        upstream: Upstream,
        is_earlier: &dyn Fn(&Team) -> bool,
    ) -> Result<Start, RunError> {
        let (teams, forge) = (Teams::of(self.roster), Forge::at(&self.here.root));
        forge.reach(&upstream)?;
        let newest = self.here.fetch(&upstream.remote, &upstream.branch)?;
        let has_opened = |team: &Team| {
            team.charter.repository.as_deref() == Some(self.here.repository())
                && is_earlier(team)
                && teams.pull_request(team.id()).is_some()
        };
        let mut start = Start::at(None, newest.clone(), None);
        if let Some(earlier) = select::latest(teams, has_opened)?
            && let (Some(address), Some(run)) = (teams.pull_request(earlier.id()), earlier.run_config)
            && forge.pull(&address)?.state == State::Open
        {
            let pushed = self.here.fetch(upstream.push_remote(), &run.target)?;
            let merged = self.merged(&run.target, &pushed, (&upstream.branch, &newest), false)?;
            start = Start {
                remark: Some(format!("{address} is still open: it has the earlier work, and gets any more")),
                ..Start::at(
                    Some(run.target.clone()),
                    merged.unwrap_or(pushed),
                    self.here.branch_tip(&run.target)?,
                )
            };
        }
        Ok(Start { upstream: Some(upstream), ..start })
    }

    /// A branch that a run has cut follows the one that it was cut from. Any other is the person's to keep up.
    fn on_branch(&self, branch: String, catches_up: bool) -> Result<Start, RunError> {
        let (here, current) = (self.here, self.here.branch()?);
        let Some(tip) = here.branch_tip(&branch)? else {
            return Ok(Start {
                trunk: current,
                ..Start::at(Some(branch), here.require_commit("HEAD")?, None)
            });
        };
        let mut start = Start::at(Some(branch.clone()), tip.clone(), Some(tip.clone()));
        let trunk = catches_up.then(|| here.cut_from(&branch)).flatten();
        let Some(name) = trunk.clone().or(current.filter(|_| catches_up)) else { return Ok(start) };
        let Some(newest) = here.branch_tip(&name)?.filter(|newest| !here.is_ancestor(newest, &tip)) else {
            return Ok(start);
        };
        let behind = count(here.ahead_behind(&tip, &newest)?.1, "commit");
        if trunk.is_none() {
            let remark = format!(
                "{branch} is {behind} behind {name}; to build on those, stop and merge {name} into it"
            );
            return Ok(Start { remark: Some(remark), ..start });
        }
        let merged = self.merged(&branch, &tip, (&name, &newest), here.holder(&branch)?.is_none())?;
        start.commit =
            merged.ok_or_else(|| RunError::Behind { target: branch.clone(), trunk: name.clone() })?;
        start.remark = Some(if start.commit == newest {
            format!("{name} has had all of {branch}, which starts again from there")
        } else {
            format!("{branch} was {behind} behind {name}, which is merged into it")
        });
        Ok(Start { trunk, ..start })
    }

    /// `newest` with what it has never had of `tip`, or `None` if they conflict. If that is nothing and `branch` `may_be_cut`
    /// again, it is `newest` itself.
    fn merged(
        &self,
        branch: &str,
        tip: &Commit,
        (trunk, newest): (&str, &Commit),
        may_be_cut: bool,
    ) -> Result<Option<Commit>, RunError> {
        let here = self.here;
        if here.is_ancestor(tip, newest) || here.is_ancestor(newest, tip) {
            return Ok(Some(if here.is_ancestor(tip, newest) { newest } else { tip }.clone()));
        }
        let log = here.log(tip, &[newest])?;
        let own = log.iter().filter(|each| each.parents.len() == 1);
        let works: Vec<Work> =
            own.map(|each| Work { base: each.parents[0].clone(), commit: each.commit.clone() }).collect();
        let (mut presence, mut left) = (Presence::new(here, newest, works.clone()), Vec::new());
        for work in &works {
            // What the person has taken and then reverted must not come back.
            left.extend(presence.standing(work)?.is_none().then_some(work));
        }
        if left.is_empty() && may_be_cut {
            return Ok(Some(newest.clone()));
        }
        let project = Project::around(here, &here.root, true);
        let mut lander = Lander::new(self.roster, project, branch, tip, self.interrupt.clone())?;
        let message = format!("Merge {trunk} into {branch}");
        // Git would take a squashed or picked commit for new work, and find that it conflicts with its own copy.
        let list = self.list.and_then(|list| list.strip_prefix(&here.root).ok());
        let mut files = if left.len() < works.len() { lander.pick(newest, &left, list)? } else { None };
        if let (None, Some(base)) = (&files, here.merge_base(tip, newest)) {
            files = lander.pick(newest, &[&Work { base, commit: tip.clone() }], list)?;
        }
        Ok(files
            .map(|files| here.commit_files_of(&files, &[tip.clone(), newest.clone()], &message))
            .transpose()?)
    }
}

impl Start {
    fn at(target: Option<String>, commit: Commit, tip: Option<Commit>) -> Self {
        Self { target, commit, upstream: None, tip, trunk: None, remark: None }
    }

    /// Whether it moves a branch that exists.
    pub fn catches_up(&self) -> bool {
        self.tip.as_ref().is_some_and(|tip| *tip != self.commit)
    }

    /// Has `branch` hold it. One that somebody has moved meanwhile is left as it is.
    pub fn apply(&self, repository: &Checkout, branch: &str) -> Result<(), RunError> {
        match (&self.tip, repository.holder(branch)?) {
            (Some(_), _) if !self.catches_up() => {}
            (Some(tip), Some(_)) => {
                if let Advance::Refused(root, said) = repository.advance(branch, tip, &self.commit)? {
                    let halt = crate::team::Halt::CheckedOut { target: branch.to_owned(), root, said };
                    return Err(LandError::Halted(Box::new(halt)).into());
                }
            }
            (tip, _) => repository.cut_branch(branch, tip.as_ref(), &self.commit, self.trunk.as_deref())?,
        }
        Ok(())
    }
}

/// The upstream of the current branch.
fn upstream(here: &Checkout) -> Result<Upstream, RunError> {
    which::which(forge::PROGRAM).map_err(|_| ShipError::NoProgram(forge::PROGRAM.into()))?;
    Ok(Upstream::of(here, &here.branch()?.ok_or(LandError::NoTarget)?)?)
}
