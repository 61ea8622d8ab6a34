//! Finding out, before anything is spent, whether each role can start here with nobody at its dialogs.
//!
//! Only what is known counts. A harness that cannot be asked, or whose settings cannot be read, is taken to be ready.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use rayon::prelude::*;

use crate::base::sandbox;
use crate::base::text::commas;
use crate::harness::{Examined, Harness, HarnessName, Invocation, Obstacle, ObstacleKind, Site};
use crate::mux::Mux;
use crate::ship::run_spec::RunSpec;
use crate::team::Role;
use crate::worktree;

/// Something that the person must do first, or should know of.
#[derive(Debug, PartialEq)]
pub struct Prerequisite {
    /// Whom it holds up. With none, it is the plan's checks.
    pub roles: Vec<Role>,
    pub harness: Option<HarnessName>,
    pub obstacle: Obstacle,
}

/// Where a run's ships would be started.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub mux: Mux,
    pub repository: &'a Path,
    pub environment: &'a [(OsString, OsString)],
}

/// What was found of a run's roles.
#[derive(Default)]
pub struct Readiness {
    /// All that stands in their way, each thing once.
    pub needs: Vec<Prerequisite>,
    /// A sentence for each sign-in that they will spend.
    pub accounts: Vec<String>,
}

/// Asks the harness of each of `role_configs`.
pub fn examine(role_configs: &[(Role, &RunSpec)], venue: Venue) -> Readiness {
    let mut found: Vec<_> = role_configs
        .par_iter()
        .map(|(role, spec)| (*role, spec.harness_name(), examine_one(spec, venue)))
        .collect();
    found.sort_by_key(|(role, ..)| *role);
    let mut all = Readiness::default();
    for (role, harness, Examined { obstacles, account }) in found {
        all.accounts.extend(account.map(|account| format!("the {role}, {harness}, spends {account}")));
        for obstacle in obstacles {
            let is_same = |known: &&mut Prerequisite| {
                known.harness.as_ref() == Some(&harness) && known.obstacle == obstacle
            };
            match all.needs.iter_mut().find(is_same) {
                Some(known) if known.roles.contains(&role) => {}
                Some(known) => known.roles.push(role),
                None => all.needs.push(Prerequisite {
                    roles: vec![role],
                    harness: Some(harness.clone()),
                    obstacle,
                }),
            }
        }
    }
    all
}

/// What stands in the way of checks that are to be confined.
pub fn of_confined_checks() -> Option<Prerequisite> {
    no_landlock().map(|obstacle| Prerequisite { roles: Vec::new(), harness: None, obstacle })
}

fn examine_one(spec: &RunSpec, Venue { mux, repository, environment }: Venue) -> Examined {
    let site = Site {
        environment,
        repository: repository.to_owned(),
        directory: worktree::parent(repository).join("ship"),
    };
    let (dialect, invocation) = (spec.behind().dialect(), spec.invocation(mux, site));
    let Examined { obstacles: mut found, account } = match &spec.command {
        None => dialect.examine(&invocation),
        // An adapter shows no dialogs, but it shares its harness's account.
        Some(_) if spec.harness == Harness::Acp => {
            let mut behind = dialect.examine(&Invocation { headless: true, extra: &[], ..invocation });
            behind.obstacles.retain(|obstacle| obstacle.kind == ObstacleKind::SignIn);
            Examined { account: None, ..behind }
        }
        Some(_) => Examined::default(),
    };
    // Where there are panes, a person can review the hooks in one, and no ship need go unguarded.
    for obstacle in
        found.iter_mut().filter(|each| each.kind == ObstacleKind::HooksSkipped && mux != Mux::Headless)
    {
        obstacle.kind = ObstacleKind::HookReview;
    }
    if spec.permissions.unattended && spec.command.is_none() && dialect.restraint().is_none() {
        found.push(ObstacleKind::NoUnattended.fixed_by("give the role its own `args`"));
    }
    found.extend(spec.permissions.sandbox.then(no_landlock).flatten());
    Examined { obstacles: found, account }
}

fn no_landlock() -> Option<Obstacle> {
    let fix = "run on Linux 5.19 or later with Landlock turned on, or leave out `sandbox`";
    (!sandbox::is_available()).then(|| ObstacleKind::NoLandlock.fixed_by(fix))
}

impl Prerequisite {
    /// Whether nothing should be started until it has been seen to.
    pub fn blocks(&self) -> bool {
        self.obstacle.kind.blocks()
    }
}

impl fmt::Display for Prerequisite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.harness {
            Some(harness) => write!(f, "{harness} ({})", commas(&self.roles))?,
            None => f.write_str("a check")?,
        }
        write!(f, " {}. To fix it: {}", self.obstacle.kind.describe(), self.obstacle.fix)
    }
}
