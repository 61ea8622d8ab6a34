//! Governed runs.

use serde_json::json;

use super::message::with;
use crate::base::name::Word;
use crate::base::text::{clip, commas};
use crate::cli::output::{Cell, Line, Tone, View, object};
use crate::team::governance::ledger::{Balance, Fate, START};
use crate::team::governance::{Governance, Stage};
use crate::team::rules::stages::{self, PER_FIX_CYCLE, PER_REWORK};
use crate::team::store::Teams;
use crate::team::text::governed;
use crate::team::{AssignmentState, SeatName, Team};
use crate::unit::usage::Spent;

const MOVEMENTS: usize = 6;

/// The cells of a GT bar. Each is worth a tenth of what a seat starts with.
const BAR: usize = 20;

pub fn standing(team: &Team) -> Cell {
    Cell::of(team.run_status()).tone(tone(team))
}

/// With `only`, the GT of that seat and no other.
pub fn status(teams: Teams, team: &Team, run: &Governance, only: Option<&SeatName>) -> View {
    let shown = |seat: &SeatName| only.is_none_or(|own| own == seat);
    let balances: Vec<Balance> =
        run.ledger.balances(team).into_iter().filter(|each| shown(&each.holder.seat)).collect();
    let (spent, phases) = (teams.usage(team), stages::phases(team));
    let tokens = spent.tokens().max(run.tokens);
    let (due, wave) = match (&team.ended, run.open) {
        (Some(_), _) => (None, None),
        (None, true) => (None, run.wave.as_ref().map(|wave| &wave.tasks)),
        (None, false) => (stages::due(team).map(|wave| wave.stage), None),
    };
    let (escalation, report) = if only.is_none() {
        (team.escalation().map(|why| why.to_string()), teams.report(team))
    } else {
        (None, None)
    };
    let why = escalation.or(team.paused.as_ref().map(ToString::to_string)).or(run.pausing.clone());
    let phase = stages::current_phase(team);
    let fields = vec![
        ("id", Cell::of(team.id()).tone(Tone::Strong)),
        ("status", standing(team)),
        ("why", Cell::prose(why)),
        ("phase", Cell::of(phase).shown_as(format!("{phase} of {}", phases.last().unwrap_or(&phase)))),
        ("stage", Cell::of(run.stage())),
        ("running", Cell::of(wave)),
        ("due", Cell::of(due)),
        (
            "dispatches",
            Cell::of(run.dispatches)
                .shown_as(format!("{} of at most {}", run.dispatches, run.terms.dispatches)),
        ),
        ("dispatchPlan", Cell::prose(governed::dispatch_plan(run))),
        ("tokens", Cell::of(governed::tokens(tokens, run))),
        ("cost", Cell::of(spent.dollars().unwrap_or("n/a".into()))),
        (
            "gt",
            Cell::prose(commas(
                balances.iter().map(|each| format!("{} {}", each.holder.label(), amounts(each))),
            )),
        ),
        ("report", Cell::path(report.as_deref())),
    ];
    let exact = [
        ("team", json!(team.id())),
        ("mission", json!(team.charter.mission)),
        ("phases", json!(phases.len())),
        ("profile", json!(run.terms.profile)),
        (
            "dispatchPlan",
            json!({"clean": run.planned, "perRework": PER_REWORK, "perFixCycle": PER_FIX_CYCLE, "limit": run.terms.dispatches}),
        ),
        ("tokens", json!(tokens)),
        ("tokenBudget", json!(run.terms.tokens)),
        ("cost", json!(spent.cost_usd)),
        ("usage", json!(spent)),
        ("gt", json!(balances)),
        (
            "movements",
            run.ledger
                .movements
                .iter()
                .filter(|each| shown(&each.holder.seat))
                .map(|each| json!(each))
                .collect(),
        ),
    ];
    let json = exact.into_iter().fold(object(&fields), |json, (key, value)| with(json, key, value));
    View::record(fields).without_empty().with_json(json)
}

/// Every mark has a shape of its own, so that none depends on colour, and what matters fits in 60 columns.
pub fn board(team: &Team, run: &Governance, spent: &Spent) -> Vec<Line> {
    let plain = |text: String| vec![(Tone::Plain, text)];
    let mut lines = vec![
        vec![
            (Tone::Strong, team.id().to_string()),
            (tone(team), format!("  {}  ", team.run_status())),
            (Tone::Plain, clip(&team.charter.mission, 200)),
        ],
        plain(format!(
            "dispatches {} ({} if clean)  tokens {}{}",
            run.dispatches,
            run.planned,
            governed::tokens(spent.tokens().max(run.tokens), run),
            spent.dollars().map(|cost| format!("  {cost}")).unwrap_or_default(),
        )),
    ];
    lines.extend(
        team.escalation()
            .map(|why| why.to_string())
            .or(team.paused.as_ref().map(ToString::to_string))
            .map(|why| vec![(Tone::Bad, why)]),
    );
    lines.push(Vec::new());
    for phase in stages::phases(team) {
        lines.push(pipeline(team, run, phase));
        let open = !run.integrated.contains(&phase);
        let width =
            stages::tasks_of(team, phase).map(|task| task.id().as_str().chars().count()).max().unwrap_or(0);
        lines.extend(stages::tasks_of(team, phase).filter(|_| open).map(|task| {
            vec![
                (Tone::Plain, format!("  {:width$}  ", task.id().as_str())),
                (super::team::tone(task.status), format!("{:12} ", task.status.word())),
                (Tone::Quiet, clip(&task.spec.title, 120)),
            ]
        }));
    }
    lines.push(Vec::new());
    lines.extend(roster(team, run));
    let latest = run.ledger.movements.iter().rev().take(MOVEMENTS).map(|each| {
        let tone = match each.fate {
            Fate::Released => Tone::Good,
            Fate::Escrow => Tone::Notice,
            Fate::Booked | Fate::Forfeited => Tone::Bad,
        };
        vec![
            (tone, format!("{:+3} {:9} ", each.amount, each.fate.word())),
            (Tone::Plain, format!("{}, {}: {}", each.holder.label(), each.task, each.why)),
        ]
    });
    lines.extend(run.ledger.movements.last().map(|_| Vec::new()).into_iter().chain(latest));
    lines
}

/// The phase that is under way, and the roster.
pub fn glance(team: &Team, run: &Governance) -> Vec<Line> {
    [pipeline(team, run, stages::current_phase(team))].into_iter().chain(roster(team, run)).collect()
}

fn pipeline(team: &Team, run: &Governance, phase: usize) -> Line {
    let label = (Tone::Strong, format!("phase {phase} "));
    if run.integrated.contains(&phase) {
        return vec![
            label,
            (Tone::Good, format!("✓ {}", commas(stages::tasks_of(team, phase).map(|task| task.id())))),
        ];
    }
    let now = run.wave.as_ref().filter(|wave| wave.phase == phase).map(|wave| wave.stage);
    let stages =
        Stage::ALL.iter().filter(|stage| **stage <= Stage::Integrate || Some(**stage) == now).map(|stage| {
            match now.map(|now| stage.cmp(&now)) {
                Some(std::cmp::Ordering::Equal) if run.open => (Tone::Notice, format!("▶{stage} ")),
                Some(std::cmp::Ordering::Less) if *stage == Stage::Integrate && now == Some(Stage::Fix) => {
                    (Tone::Bad, format!("✗{stage} "))
                }
                Some(order) if order.is_le() && (*stage != Stage::Integrate || order.is_eq()) => {
                    (Tone::Good, format!("✓{stage} "))
                }
                _ => (Tone::Quiet, format!("·{stage} ")),
            }
        });
    [label].into_iter().chain(stages).collect()
}

/// Each seat, with its confirmed GT solid and its escrow shaded, and what it is doing.
fn roster(team: &Team, run: &Governance) -> Vec<Line> {
    let balances = run.ledger.balances(team);
    let cells = |gt: i32| (usize::try_from(gt).unwrap_or(0) * BAR).div_ceil(2 * START as usize).min(BAR);
    let line = |seat: &crate::team::Seat| {
        let balance = balances.iter().find(|each| each.holder.seat == seat.name);
        let busy = team.assignments().find(|(_, assignment)| {
            assignment.seat == seat.name && assignment.state != AssignmentState::Over
        });
        let (solid, all) =
            balance.map_or((0, 0), |each| (cells(each.confirmed), cells(each.confirmed + each.escrow)));
        vec![
            (
                Tone::Plain,
                format!("{:15}", balance.map_or(seat.name.to_string(), |each| each.holder.label())),
            ),
            (if solid <= BAR / 5 { Tone::Bad } else { Tone::Good }, "█".repeat(solid)),
            (Tone::Notice, format!("{:1$}", "░".repeat(all - solid), BAR - solid)),
            (Tone::Plain, format!(" {:9}", balance.map_or("unscored".to_owned(), amounts))),
            (
                Tone::Quiet,
                busy.map(|(task, assignment)| format!("{} {}", assignment.duty, task.id()))
                    .unwrap_or_default(),
            ),
        ]
    };
    team.seats.iter().map(line).collect()
}

fn amounts(balance: &Balance) -> String {
    if balance.escrow == 0 {
        balance.confirmed.to_string()
    } else {
        format!("{} +{}", balance.confirmed, balance.escrow)
    }
}

fn tone(team: &Team) -> Tone {
    match team.run_status() {
        "active" | "dissolved" => Tone::Good,
        "paused" | "pausing" => Tone::Notice,
        _ => Tone::Bad,
    }
}
