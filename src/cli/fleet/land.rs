//! `fleet land`.

use std::num::NonZeroUsize;

use serde_json::json;

use crate::base::text::{count, some};
use crate::cli::dispatching::narration;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, environment};
use crate::git::Checkout;
use crate::land::{self, Hold, Lander, Progress, QueueItem};
use crate::team::Fault;
use crate::unit::caller::Caller;
use crate::workflow::landing::{self, Landing, request};
use crate::worktree::Project;

#[derive(clap::Args)]
pub struct Land {
    /// Branches, ships or tasks, in order; one that another is built on goes first [default: the tasks that have passed review]
    #[arg(value_name = "BRANCH")]
    branches: Vec<String>,
    /// The branch to merge into [default: the current one; in a ship's worktree, the one that it was cut from]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// A command that must pass on the merged result, besides the `checks` of the settings
    #[arg(long, value_name = "CMD", value_parser = args::filled)]
    check: Vec<String>,
    /// Merge without running any check
    #[arg(long, conflicts_with = "check")]
    no_check: bool,
    /// How many branches to test at once [default: 16]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,
    /// Show the order and the batches, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Land {
    pub fn run(self, cx: &Context) -> Outcome {
        let (roster, here) = (cx.open()?, Checkout::require(&cx.env.cwd)?);
        let target = self.into.map_or_else(|| request::usual_target(roster, &here), Ok)?;
        let start = land::tip(&here, &target)?;
        here.require_commit(&format!("refs/heads/{target}"))?;
        let caller = roster.accountable_caller(&cx.env)?;
        let project = Project::around(&here, &cx.env.cwd, matches!(caller, Caller::Council));
        let mut lander = Lander::new(roster, project, &target, &start, cx.catch_interrupt()?)?;
        let of_task = |name: &String| match here.branch_tip(name) {
            Ok(Some(_)) => None,
            _ => cx.as_task(name, |_, task| task.submission.as_ref()?.branch.clone()).or_else(|| {
                let unit =
                    roster.resolve(name).ok().filter(|unit| unit.repository() == Some(here.repository()))?;
                let current = unit
                    .worktree
                    .as_ref()
                    .filter(|_| !unit.is_retired())
                    .and_then(|own| Checkout::open(&own.root));
                current.and_then(|own| own.branch().ok()?).or(unit.branch().map(str::to_owned))
            }),
        };
        let branches: Vec<_> =
            self.branches.iter().map(|name| of_task(name).unwrap_or_else(|| name.clone())).collect();
        let mut entries = request::gather(&lander, &branches)?;
        if entries.is_empty() && !self.branches.is_empty() {
            cx.show(outcome(&Landing::default(), &target))?;
            cx.out.hint(format!(
                "there is nothing to land: {target} is the target itself; name another branch, or pass --into"
            ));
            return Ok(());
        }
        lander.depth = self.depth.map_or(lander.depth, NonZeroUsize::get);
        request::set_checks(&mut lander, &caller, (!self.no_check).then_some(self.check), &mut entries)?;
        if self.dry_run {
            warn_of_flags(cx, &mut lander, &entries, false);
            return cx.show(planned(&entries, &lander.batches(&entries), &target));
        }
        request::bar_secrets(&mut lander, &caller, &mut entries)?;
        let payer = request::require_decisions(&lander, &caller, &entries, &environment::command_line())?;
        warn_of_flags(cx, &mut lander, &entries, true);
        let progress = cx.out.progress();
        let into = lander.target.clone();
        let landing =
            landing::land(&mut lander, into, (&entries, &()), payer.as_ref(), &|news| match news {
                Progress::Landed(name) => progress.line(Tone::Good, &format!("{name} landed")),
                Progress::Held(name) => progress.line(Tone::Bad, &format!("{name} is held")),
                other => narration::landing(&progress, other),
            })?;
        drop((progress, lander));
        cx.show(outcome(&landing, &target))?;
        if entries.is_empty() {
            cx.out.hint("no open team has a task that has passed review; name the branches to land");
        }
        let held: Vec<String> = landing.held.iter().map(|(entry, _)| entry.label()).collect();
        let has_failed_a_check =
            landing.held.iter().any(|(_, why)| matches!(why, Hold::Fault(Fault::Check { .. }, _)));
        match landing.halt {
            _ if held.is_empty() => Ok(()),
            Some((halt, log)) => Err(Problem::refused("landing-halted", format!("{halt}\n{log}").trim_end())
                .hint("no branch is at fault: fix the cause, and land again")),
            None => Err(Problem::refused("held", format!("held: {}", some(&held, 10))).hint(
                if has_failed_a_check {
                    "`legion receipt show ID` has a check's whole log"
                } else {
                    "each has its reason above; land again once that is dealt with"
                },
            )),
        }
    }
}

/// A plain branch has had no reviewer to show them to.
fn warn_of_flags(cx: &Context, lander: &mut Lander, entries: &[QueueItem], trying: bool) {
    for entry in entries {
        let progress = cx.out.progress();
        let flags =
            cx.hub.ok_or_warn(lander.flags_of(entry, trying, &|news| narration::landing(&progress, news)));
        drop(progress);
        for flag in flags.into_iter().flatten() {
            cx.out.warn(format!("{}: {flag}", entry.branch));
        }
    }
}

fn outcome(landing: &Landing, target: &str) -> View {
    let landed = landing.landed.iter().map(|entry| (entry, Cell::of("landed").tone(Tone::Good), None));
    let held = landing
        .held
        .iter()
        .map(|(entry, why)| (entry, Cell::of("held").tone(Tone::Bad), Some(why.to_string())));
    let unchanged = landing.unchanged.iter().map(|entry| (entry, Cell::of("no change"), None));
    let row = |(entry, result, why): (&QueueItem, _, _)| {
        vec![
            Cell::of(&entry.branch).tone(Tone::Strong),
            Cell::of(entry.commit.short()),
            result,
            Cell::of(why),
        ]
    };
    let list = List {
        name: "branches",
        columns: vec![
            Column::new("branch"),
            Column::new("commit").expendable(1),
            Column::new("result"),
            Column::new("reason"),
        ],
        rows: landed.chain(unchanged).chain(held).map(row).collect(),
        summary: format!("{} landed on {target}, {} held", landing.landed.len(), landing.held.len()),
    };
    let mut names: Vec<&String> = landing.landed.iter().map(|entry| &entry.branch).collect();
    names.dedup();
    let held: Vec<_> = landing
        .held
        .iter()
        .map(|(entry, why)| json!({"branch": entry.branch, "reason": why.to_string()}))
        .collect();
    View::rows(list, json!({"into": target, "landed": names, "held": held}))
}

fn planned(entries: &[QueueItem], batches: &[Vec<usize>], target: &str) -> View {
    let order = || {
        batches
            .iter()
            .zip(1..)
            .flat_map(|(batch, number)| batch.iter().map(move |entry| (&entries[*entry], number)))
    };
    let list = List {
        name: "branches",
        columns: vec![Column::new("batch"), Column::new("branch"), Column::new("commit")],
        rows: order()
            .map(|(entry, batch)| {
                vec![Cell::of(batch), Cell::of(&entry.branch), Cell::of(entry.commit.short())]
            })
            .collect(),
        summary: format!(
            "{} would be tried on {target}, in {}",
            entries.len(),
            count(batches.len(), "check run")
        ),
    };
    let planned: Vec<_> = order()
        .map(|(entry, batch)| json!({"branch": entry.branch, "commit": entry.commit, "batch": batch}))
        .collect();
    View::rows(list, json!({"into": target, "landed": [], "held": [], "planned": planned}))
}
