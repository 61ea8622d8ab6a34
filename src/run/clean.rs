//! Removing what ended runs have left in a repository, and never work that exists nowhere else.

use std::fmt;

use super::RunError;
use crate::base::name::words;
use crate::git::{Checkout, Commit, Note};
use crate::ship::ShipError;
use crate::ship::close::{self, Disposal};
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{Team, refs};
use crate::unit::Roster;
use crate::worktree::{pool, scratch};

words! {
    /// What sort of thing a run leaves.
    Kind { Worktree = "worktree", Branch = "branch", Recovery = "recovery" }
}

/// One thing that was found.
pub struct Leftover {
    pub kind: Kind,
    pub name: String,
    /// `None` if it is removed.
    pub kept: Option<Kept>,
}

/// Why something stays.
pub enum Kept {
    Taken,
    Uncommitted,
    CheckedOut,
    /// It holds work that this branch lacks.
    Unmerged(String),
    Refused(Box<ShipError>),
}

/// Removes, or with `dry_run` only lists, what the ended runs of `repository` no longer need.
pub fn clean(roster: Roster, repository: &Checkout, dry_run: bool) -> Result<Vec<Leftover>, RunError> {
    let teams = Teams::of(roster);
    let all = teams.ids()?.into_iter().filter_map(|id| roster.hub.ok_or_warn(teams.load(&id))?);
    let is_over = |team: &Team| team.ended.is_some() && !dispatcher_lock::is_running(teams, team.id());
    let ended: Vec<_> = all
        .filter(|team| team.charter.repository.as_deref() == Some(repository.repository()))
        .filter(is_over)
        .collect();
    let mut cleaner = Cleaner { roster, repository, dry_run, found: Vec::new(), in_use: Vec::new() };
    for team in &ended {
        cleaner.ships(team)?;
        cleaner.refs(team)?;
    }
    let in_use = |pool: &str| ended.iter().all(|team| team.id().as_str() != pool);
    let unowned = repository
        .linked()
        .into_iter()
        .filter(|each| each.note(Note::Spare).is_some() || each.note(Note::Owner).is_none());
    for each in unowned.filter(|each| each.note(Note::Pool).is_some_and(|pool| !in_use(&pool))) {
        cleaner.note(Kind::Worktree, each.root.display(), None);
    }
    if !dry_run && !ended.is_empty() {
        scratch::sweep(repository.repository(), &in_use)
            .and_then(|()| pool::drain(roster.hub, repository, &in_use))?;
    }
    Ok(cleaner.found)
}

/// Removes the branches and recovery refs of `team` whose work its target has. Returns how many there were.
pub fn merged_refs(
    roster: Roster,
    repository: &Checkout,
    team: &Team,
    dry_run: bool,
) -> Result<usize, RunError> {
    let mut cleaner = Cleaner { roster, repository, dry_run, found: Vec::new(), in_use: Vec::new() };
    cleaner.refs(team)?;
    Ok(cleaner.found.iter().filter(|each| each.kept.is_none()).count())
}

struct Cleaner<'a> {
    roster: Roster<'a>,
    repository: &'a Checkout,
    dry_run: bool,
    found: Vec<Leftover>,
    /// The branches of the worktrees that are kept.
    in_use: Vec<String>,
}

impl Cleaner<'_> {
    fn note(&mut self, kind: Kind, name: impl ToString, kept: Option<Kept>) {
        self.found.push(Leftover { kind, name: name.to_string(), kept });
    }

    fn ships(&mut self, team: &Team) -> Result<(), RunError> {
        for (_, assignment) in team.assignments() {
            let Some(unit) = self.roster.get(&assignment.ship.id)? else { continue };
            let Some(checkout) = unit.own_worktree().and_then(|(own, _)| Checkout::open(&own.root)) else {
                continue;
            };
            let kept = if unit.taken {
                Some(Kept::Taken)
            } else if !checkout.changes()?.is_empty() {
                Some(Kept::Uncommitted)
            } else if self.dry_run {
                None
            } else {
                close::close(self.roster, &unit.id, Disposal::IfClean)
                    .err()
                    .map(|error| Kept::Refused(Box::new(error)))
            };
            if kept.is_some() {
                self.in_use.extend(checkout.branch()?);
            }
            self.note(Kind::Worktree, checkout.root.display(), kept);
        }
        Ok(())
    }

    fn refs(&mut self, team: &Team) -> Result<(), RunError> {
        let (Some(run), repository) = (&team.run_config, self.repository) else { return Ok(()) };
        // Once the run's own branch has been merged and deleted, its work is on the person's.
        let Some(tip) = repository.branch_tip(&run.target)?.or(repository.resolve("HEAD")?) else {
            return Ok(());
        };
        let is_merged = |commit: &Commit| match repository.merge_base(commit, &tip) {
            Some(base) => base == *commit || repository.holds_change(&tip, &base, commit).unwrap_or(false),
            None => false,
        };
        let unmerged = || Some(Kept::Unmerged(run.target.clone()));
        let branches = repository.refs_under(refs::SHIP_BRANCHES)?;
        let saved = repository.refs_under("refs/legion/recovery")?;
        for (task, assignment) in team.assignments() {
            for (name, commit) in
                branches.iter().filter(|(name, _)| refs::is_branch_of(&assignment.ship.handle, name))
            {
                let branch = name.trim_start_matches("refs/heads/");
                let has_landed = task.versions.iter().any(|each| {
                    each.commit == *commit
                        && each.landed_as.as_ref().is_some_and(|result| repository.is_ancestor(result, &tip))
                });
                let kept = match has_landed || is_merged(commit) {
                    false => unmerged(),
                    true if self.in_use.iter().any(|used| used == branch) => Some(Kept::CheckedOut),
                    true if self.dry_run || repository.delete_branch(branch, commit)? => None,
                    true => Some(Kept::CheckedOut),
                };
                self.note(Kind::Branch, branch, kept);
            }
            let own = close::recovery_refs(&assignment.ship.handle);
            for (name, commit) in saved.iter().filter(|(name, _)| name.starts_with(&own)) {
                // Its parent holds what was staged, which may differ from the files.
                let staged = repository.resolve(&format!("{commit}~"))?;
                let kept = if is_merged(commit) && staged.as_ref().is_none_or(is_merged) {
                    None
                } else {
                    unmerged()
                };
                if kept.is_none() && !self.dry_run {
                    repository.unpin(name, commit)?;
                }
                self.note(Kind::Recovery, name, kept);
            }
        }
        Ok(())
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Taken => f.write_str("you have taken its ship"),
            Self::Uncommitted => f.write_str("it has uncommitted work"),
            Self::CheckedOut => f.write_str("it is checked out"),
            Self::Unmerged(target) => write!(f, "it holds work that {target} lacks"),
            Self::Refused(error) => error.fmt(f),
        }
    }
}
