//! A governed run in Markdown: its charter beforehand, and a report on each phase and on the whole.

use crate::base::text::{clip, commas, count};
use crate::team::governance::Governance;
use crate::team::governance::ledger::Movement;
use crate::team::model::governance::ledger::Holder;
use crate::team::rules::stages::{self, PER_FIX_CYCLE, PER_REWORK};
use crate::team::{Task, Team, gate};
use crate::unit::usage::Spent;

/// All that the Council would be agreeing to.
pub fn charter(team: &Team, run: &Governance) -> String {
    let (charter, terms) = (&team.charter, &run.terms);
    let mut lines = vec![format!("Mission: {}", clip(&charter.mission, 500))];
    for phase in stages::phases(team) {
        let tasks = stages::tasks_of(team, phase)
            .map(|task| format!("{} ({})", task.id(), clip(&task.spec.title, 60)));
        lines.push(format!("Phase {phase}: {}", commas(tasks)));
    }
    let runs = |role_config: &crate::team::RoleConfig| {
        let name = role_config
            .command
            .clone()
            .or(role_config.agent.clone())
            .or(role_config.harness.as_ref().map(ToString::to_string))?;
        Some(match &role_config.allow {
            Some(kinds) => format!("{name}, allowed [{}]", commas(kinds)),
            None => name,
        })
    };
    lines.push(format!(
        "Roles: {}",
        commas(charter.role_configs.iter().map(|role_config| format!(
            "{} ({})",
            role_config.role,
            clip(&runs(role_config).unwrap_or_default(), 80)
        )))
    ));
    lines.extend(charter.checks.iter().map(|check| format!("Check: {}", clip(check, 200))));
    lines.extend(charter.contracts.iter().map(|contract| format!("Contract: {}", clip(contract, 200))));
    lines.push(format!(
        "Profile: {}. Limits: {}, {}, {} model tokens",
        terms.profile,
        count(terms.reworks as usize, "rework"),
        count(terms.fix_cycles as usize, "fix cycle"),
        terms.tokens.map_or("any".into(), |most| most.to_string())
    ));
    lines.push(format!("Dispatches: {}", dispatch_plan(run)));
    lines.join("\n")
}

/// It is a count, and not a price.
pub fn dispatch_plan(run: &Governance) -> String {
    format!("{} if clean; a rework adds up to {PER_REWORK}, a fix cycle up to {PER_FIX_CYCLE}", run.planned)
}

/// The tokens used, against the budget if there is one.
pub fn tokens(used: Option<u64>, run: &Governance) -> String {
    let budget = run.terms.tokens.map(|most| format!(" of {most}")).unwrap_or_default();
    format!("{}{budget}", used.map_or("n/a".to_owned(), |used| used.to_string()))
}

/// The report on one phase. `spent` is what the whole run has used so far.
pub fn phase(team: &Team, run: &Governance, spent: &Spent, phase: usize) -> String {
    let heading = format!("# Phase {phase} of {}: integrated", team.id());
    let movements = run.ledger.movements.iter().filter(|each| each.phase == phase);
    body(team, run, spent, heading, stages::tasks_of(team, phase).collect(), movements.collect())
}

/// The report on the whole run.
pub fn last(team: &Team, run: &Governance, spent: &Spent) -> String {
    let why = team
        .ended
        .as_ref()
        .and_then(|(_, why)| why.as_ref())
        .map(|why| format!("\n\nWhy: {}", why.clipped(500)));
    let heading =
        format!("# Final report of {}: {}{}", team.id(), team.run_status(), why.unwrap_or_default());
    body(team, run, spent, heading, team.tasks.iter().collect(), run.ledger.movements.iter().collect())
}

fn body(
    team: &Team,
    run: &Governance,
    spent: &Spent,
    heading: String,
    tasks: Vec<&Task>,
    movements: Vec<&Movement>,
) -> String {
    let summary = [
        format!("- Mission: {}", clip(&team.charter.mission, 500)),
        format!("- Mean score: {}", gate::mean(team).map_or("n/a".into(), |mean| mean.to_string())),
        format!(
            "- Dispatches: {} ({} if clean, {} at most)",
            run.dispatches, run.planned, run.terms.dispatches
        ),
        format!(
            "- Model tokens: {}. Cost: {}",
            tokens(spent.tokens().max(run.tokens), run),
            spent.dollars().unwrap_or("n/a".into())
        ),
    ];
    let balances =
        run.ledger.balances(team).into_iter().map(|each| {
            format!("- {}: {}, and {} in escrow", each.holder.label(), each.confirmed, each.escrow)
        });
    let eliminated = run.ledger.eliminated.iter().map(|holder| format!("- {}: eliminated", holder.label()));
    let trail =
        team.trail.iter().filter(|entry| tasks.iter().any(|task| entry.task.as_ref() == Some(task.id())));
    let sections: [(&str, Vec<String>); 4] = [
        ("GT", balances.chain(eliminated).collect()),
        ("Tasks", tasks.iter().flat_map(|task| task_lines(team, task)).collect()),
        ("Movements", movements.iter().map(|each| format!("- {}", each.line())).collect()),
        ("Trail", trail.map(|entry| format!("- {}", entry.line())).collect()),
    ];
    let sections = sections
        .into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(name, lines)| format!("## {name}\n\n{}", lines.join("\n")));
    [heading, summary.join("\n")].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The task, and the receipt behind each of its criteria.
fn task_lines(team: &Team, task: &Task) -> Vec<String> {
    let traced = task.trace.iter().filter_map(|(number, proof)| {
        let criterion = task.spec.criteria.get(number.checked_sub(1)?)?;
        let stale = task.submission.as_ref().is_some_and(|work| work.content != proof.content);
        let caveat = if stale { " (from before its last change, and not run again)" } else { "" };
        Some(format!(
            "  - {}: `{}`, receipt {}{caveat}",
            clip(criterion, 200),
            clip(&proof.command, 120),
            proof.receipt
        ))
    });
    [format!("- {}", crate::team::text::envelope::headline(team, task))].into_iter().chain(traced).collect()
}

impl Holder {
    /// `developer-1`, and then `developer-1 #2`.
    pub fn label(&self) -> String {
        if self.generation == 1 {
            self.seat.to_string()
        } else {
            format!("{} #{}", self.seat, self.generation)
        }
    }
}

impl Movement {
    /// On one line, for a list.
    pub fn line(&self) -> String {
        format!("{:+} {} for {}: {} ({})", self.amount, self.holder.label(), self.task, self.why, self.fate)
    }
}
