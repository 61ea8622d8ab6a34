//! Trying the settings in a scratch worktree: green on the commit as it is, and red once it is broken. On the way it
//! adopts the project's other steps, and finds the source that no check reads.

use std::path::Path;
use std::time::{Duration, Instant};

use super::recipe::Recipe;
use super::steps::{Omission, Step};
use super::trial::Trial;
use super::{Cause, Draft, Flaw, Remark, Tree, sources};
use crate::base::process::interrupt::Interrupt;
use crate::base::sandbox;
use crate::base::text::{clip, some};
use crate::checks::Verifier;
use crate::dispatch::DispatchError;
use crate::governor::checks::{Purpose, purposes};
use crate::mux;
use crate::results::TestId;
use crate::unit::{Roster, variables};
use crate::worktree::{self, Scratch, Setup, leaks};

/// The folders are broken one by one for this long, or for so many times what the checks take if that is longer.
const FOLDERS: (Duration, u32) = (Duration::from_secs(120), 5);

/// How far the proof has got.
pub enum Stage<'a> {
    Running(&'a str),
    Passed(&'a str),
    /// It fails in a sandbox, so all is tried again without one.
    FailsConfined(&'a str),
    /// A step of the project's passes, and is now a check.
    Adopted(&'a str),
    /// This many source files have been broken.
    Broken(usize),
    /// A check failed on them.
    Noticed(&'a str),
    /// A test failed on a small fault in this file.
    Caught(&'a Path),
}

/// Why set-up and the checks are left to run unconfined.
#[derive(Debug, PartialEq)]
pub enum Unconfined {
    NoLandlock,
    /// This command fails only in a sandbox, and its output ends so.
    Fails {
        command: String,
        log: String,
    },
}

/// What a proof has found, besides that the checks hold.
#[derive(Default)]
pub struct Findings {
    pub old_failures: Vec<TestId>,
    /// The folders of source that can be broken with no check failing.
    pub unread: Vec<String>,
    /// Those that there was no time to try.
    pub untried: Vec<String>,
    /// How many small faults were made in the source, if no test noticed any.
    pub unnoticed: usize,
}

/// What has held.
struct Proved {
    /// The set-up and checks that were in force, with those of the steps that passed.
    recipe: Recipe,
    left_out: Vec<Step>,
    findings: Findings,
}

/// Proves the settings of `draft` on `tree`, and stores in them the steps that it adopts. Where they do not say whether to
/// use a sandbox, that is tried first, and the outcome is stored too.
pub fn prove(
    roster: Roster,
    tree: &Tree,
    draft: &mut Draft,
    interrupt: &Interrupt,
    watcher: &dyn Fn(Stage),
) -> Result<Result<Findings, Flaw>, DispatchError> {
    if draft.settings.checks.is_empty() && draft.steps.iter().all(|step| step.ways.is_err()) {
        return Ok(Err(Flaw::NoCheck));
    }
    if let Some(leak) = leaks::find(tree.checkout)? {
        return Ok(Err(Flaw::Leak(leak)));
    }
    let mut setup = Setup::of(&draft.settings, tree.checkout);
    let is_open = draft.settings.sandbox.is_none() && sandbox::is_available();
    if is_open {
        setup.confinement = Some(worktree::writable(&draft.settings, tree.checkout));
    } else if draft.settings.sandbox.is_none() {
        draft.remarks.push(Remark::Unconfined(Unconfined::NoLandlock));
    }
    let mut outcome = prove_with(roster, tree, draft, &setup, interrupt, watcher)?;
    if let (true, Err(Flaw::Red { command, log, .. })) = (is_open, &outcome) {
        watcher(Stage::FailsConfined(command));
        let why = Unconfined::Fails { command: command.clone(), log: log.clone() };
        setup.confinement = None;
        outcome = prove_with(roster, tree, draft, &setup, interrupt, watcher)?;
        draft.remarks.extend(outcome.is_ok().then_some(Remark::Unconfined(why)));
    }
    let Proved { recipe, left_out, findings } = match outcome {
        Ok(proved) => proved,
        Err(flaw) => return Ok(Err(flaw)),
    };
    draft.steps = left_out;
    draft.adopt(roster.hub, &recipe)?;
    if is_open {
        draft.settle_sandbox(roster.hub, setup.confinement.as_deref())?;
    }
    Ok(Ok(findings))
}

fn prove_with(
    roster: Roster,
    tree: &Tree,
    draft: &Draft,
    setup: &Setup,
    interrupt: &Interrupt,
    watcher: &dyn Fn(Stage),
) -> Result<Result<Proved, Flaw>, DispatchError> {
    let (hub, settings) = (roster.hub, &draft.settings);
    hub.create()?;
    let _powerless = roster.drop_council_rights()?;
    let scratch = Scratch::new(hub, tree.checkout, &draft.folder, &tree.commit, setup)?;
    let checkout = &scratch.checkout;
    checkout.update_submodules()?;
    let verifier = Verifier::new(hub, checkout, None, setup.timeout)?
        .showing_litter()
        .confined(setup.confinement.as_deref())
        .without(variables::withheld())
        .without(mux::pane_variables());
    let (content, retries) = (verifier.content()?, settings.land_retry);
    let trial =
        Trial { hub, tree, checkout, folder: &draft.folder, verifier, content, retries, interrupt, watcher };
    let mut proof = Proof {
        trial,
        recipe: Recipe::default(),
        time: Duration::ZERO,
        adopted: Vec::new(),
        installed: Vec::new(),
        left_out: Vec::new(),
    };
    if let Err(flaw) =
        proof.add(&Recipe { setup: settings.setup.clone(), checks: settings.checks.clone() })?
    {
        return Ok(Err(flaw));
    }
    for command in settings.setup.iter().chain(&settings.checks) {
        watcher(Stage::Passed(command));
    }
    for step in &draft.steps {
        proof.try_step(step)?;
    }
    if let Some(flaw) = proof.when_broken()? {
        return Ok(Err(flaw));
    }
    let findings = proof.findings()?;
    Ok(Ok(Proved { recipe: proof.recipe, left_out: proof.left_out, findings }))
}

struct Proof<'a> {
    trial: Trial<'a>,
    /// What has passed so far.
    recipe: Recipe,
    /// How long its checks took.
    time: Duration,
    /// Each check that came from a step, with that step.
    adopted: Vec<(String, Step)>,
    /// The set-up of the ways that have failed.
    installed: Vec<String>,
    left_out: Vec<Step>,
}

impl Proof<'_> {
    /// Runs `more`, and adds it to the recipe if all of it passes.
    fn add(&mut self, more: &Recipe) -> Result<Result<(), Flaw>, DispatchError> {
        let setup: Vec<String> =
            more.setup.iter().filter(|own| !self.recipe.setup.contains(own)).cloned().collect();
        for command in &setup {
            if let Err(flaw) = self.trial.set_up(command)? {
                return Ok(Err(flaw));
            }
        }
        for command in &more.checks {
            match self.trial.check(command)? {
                Ok(receipt) => self.time += Duration::from_millis(receipt.duration_ms),
                Err(flaw) => return Ok(Err(flaw)),
            }
        }
        self.recipe.setup.extend(setup);
        self.recipe.checks.extend(more.checks.iter().cloned());
        Ok(Ok(()))
    }

    fn try_step(&mut self, step: &Step) -> Result<(), DispatchError> {
        let mut why = step.ways.clone().err();
        // What one way installs stays in the worktree, and a later step must not come to rely on that.
        let is_due = |way: &&Recipe| {
            way.setup.iter().any(|setup| !self.recipe.setup.contains(setup) && self.installed.contains(setup))
        };
        let ways: Vec<&Recipe> = step.ways.iter().flatten().collect();
        let first = ways.iter().position(is_due).unwrap_or(0);
        for way in &ways[first..] {
            match self.add(way)? {
                Ok(()) => {
                    for check in &way.checks {
                        (self.trial.watcher)(Stage::Adopted(check));
                        self.adopted.push((check.clone(), step.clone()));
                    }
                    return Ok(());
                }
                Err(flaw) => {
                    self.trial.restore()?;
                    self.installed.extend(way.setup.iter().cloned());
                    // That a program is missing says less than how it failed where it was found.
                    if why.is_none() || !flaw.lacks_a_program() {
                        why = Some(Omission::Fails(how_it_failed(&flaw)));
                    }
                }
            }
        }
        self.left_out.extend(why.map(|why| Step { ways: Err(why), ..step.clone() }));
        Ok(())
    }

    /// Some check must fail, and so must each one that runs tests: a linter's red is no excuse for it.
    fn when_broken(&mut self) -> Result<Option<Flaw>, DispatchError> {
        let (Recipe { setup, checks }, trial) = (self.recipe.clone(), &self.trial);
        let Some(last) = checks.last() else { return Ok(Some(Flaw::NoCheck)) };
        let project = trial.tree.project(trial.folder);
        let (broken, noticed, green) =
            trial.with_broken(&sources::product(project.files(), &checks), |broken| {
                (trial.watcher)(Stage::Broken(broken));
                let (mut noticed, mut green) = (false, Vec::new());
                for check in checks.iter().filter(|_| broken > 0) {
                    let is_for = |purpose| purposes(check).iter().any(|(each, _)| *each == purpose);
                    if trial.notices(check)? {
                        (trial.watcher)(Stage::Noticed(check));
                        noticed = true;
                        // The tests that follow a failed build would run on the last good one.
                        if is_for(Purpose::Build) {
                            break;
                        }
                    } else if is_for(Purpose::Tests) {
                        green.push(check);
                    }
                }
                Ok((broken, noticed, green))
            })?;
        let stays_green = |check: &String| {
            let cause = Cause::of(check, &setup, &trial.tree.checkout.root);
            Some(Flaw::StaysGreen { check: check.clone(), broken, cause })
        };
        for check in green {
            let Some((_, step)) = self.adopted.iter().find(|(own, _)| own == check) else {
                return Ok(stays_green(check));
            };
            self.left_out.push(Step { ways: Err(Omission::StaysGreen), ..step.clone() });
            self.recipe.checks.retain(|own| own != check);
        }
        Ok(if broken == 0 {
            Some(Flaw::NoSource)
        } else if noticed {
            None
        } else {
            stays_green(last)
        })
    }

    /// Makes small faults, and then breaks each folder of source by itself.
    fn findings(&self) -> Result<Findings, DispatchError> {
        let (trial, checks) = (&self.trial, &self.recipe.checks);
        let old_failures = trial.verifier.history().failing(checks, &trial.content).unwrap_or_default();
        let (mut findings, start) = (Findings { old_failures, ..Findings::default() }, Instant::now());
        let patience = FOLDERS.0.max(self.time * FOLDERS.1);
        let project = trial.tree.project(trial.folder);
        findings.unnoticed =
            trial.unnoticed_faults(sources::product(project.files(), checks), checks, self.time)?;
        for (folder, files) in sources::by_folder(&project, checks) {
            if start.elapsed() > patience {
                findings.untried.push(folder);
                continue;
            }
            let is_read = trial.with_broken(&files, |_| {
                for check in checks {
                    if trial.notices(check)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            })?;
            findings.unread.extend((!is_read).then_some(folder));
        }
        Ok(findings)
    }
}

fn how_it_failed(flaw: &Flaw) -> String {
    match flaw {
        Flaw::Red { outcome, log, .. } if flaw.lacks_a_program() => {
            format!("{outcome}: {}", clip(log.lines().next_back().unwrap_or_default(), 120))
        }
        Flaw::Red { outcome, is_setup: true, command, .. } => {
            format!("needs `{}`, which {outcome}", clip(command, 100))
        }
        Flaw::Red { outcome, .. } => outcome.clone(),
        Flaw::Untidy { rewritten, new, .. } => {
            format!("changes {}", some(&[&rewritten[..], new].concat(), 3))
        }
        other => other.to_string(),
    }
}
