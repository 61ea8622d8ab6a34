//! The rules of a governed run's course: its limits, its phases, and opening and closing its waves.

use std::collections::HashMap;

use super::context::{Decision, RuleContext};
use super::{answers, inspection, stages};
use crate::base::name::Word;
use crate::team::budget::Overrun;
use crate::team::governance::{GovCommand, GovEvent, Governance, MOST_REPEATS, Stage};
use crate::team::{Assignee, Concern, Event, Pause, Refusal, Role, Seat, TaskSpec, Team, require};
use crate::unit::Party;

pub(super) fn order(ctx: RuleContext, order: &GovCommand) -> Decision {
    let (team, run) = (ctx.team, ctx.run()?);
    let happens = |event| Ok(vec![Event::Gov(event)]);
    match order {
        GovCommand::Dispatch(stage) => dispatch(ctx, run, *stage),
        GovCommand::Pause(why) => {
            ctx.lead("pause the run")?;
            match (why, &team.paused) {
                (None, Some(_)) => Ok(vec![Event::Resumed]),
                (why, None) if why.is_some() != run.pausing.is_some() => {
                    happens(GovEvent::Pausing(why.clone()))
                }
                _ => Ok(Vec::new()),
            }
        }
        GovCommand::Budget { tokens, dispatches } => {
            ctx.orchestrator("change the budget")?;
            let tokens = tokens.or(run.terms.tokens);
            let dispatches = dispatches.unwrap_or(run.terms.dispatches);
            let budgeted = Event::Gov(GovEvent::Budgeted { tokens, dispatches });
            let mut after = team.clone();
            after.apply(budgeted.clone());
            let frees = team.paused.as_ref().is_some_and(Pause::is_budget) && exhausted(&after).is_none();
            Ok([budgeted]
                .into_iter()
                .chain(answers::withdraw(team, |question| {
                    tokens_spent(question).is_some_and(|(_, used)| tokens > Some(used))
                }))
                .chain(frees.then_some(Event::Resumed))
                .collect())
        }
        // A transcript that has been deleted gives nothing back.
        GovCommand::Meter(tokens) if run.tokens >= Some(*tokens) => Ok(Vec::new()),
        GovCommand::Meter(tokens) => {
            require(*ctx.by == Party::legion(), || Refusal::NotDispatcher)?;
            happens(GovEvent::Metered(*tokens))
        }
        GovCommand::Rule(ruling) => inspection::rule(ctx, ctx.task(&ruling.task)?, ruling),
        GovCommand::Resolve(ruling) => inspection::resolve(ctx, ctx.task(&ruling.task)?, ruling),
    }
}

/// No events means that the wave which is open is still at work, or that none is left.
fn dispatch(ctx: RuleContext, run: &Governance, asked: Option<Stage>) -> Decision {
    let team = ctx.team;
    ctx.orchestrator("dispatch a stage")?;
    if !run.open
        && let Some(why) = team.escalation()
    {
        return Err(Refusal::Escalated { team: team.id().clone(), matter: why.to_string() });
    }
    ctx.running()?;
    let wave = if run.open { run.wave.clone() } else { stages::due(team) };
    match (asked, wave.as_ref().map(|wave| wave.stage)) {
        (Some(asked), None) => return Err(Refusal::NoStageLeft { asked }),
        (Some(asked), Some(due)) if asked != due => {
            return Err(Refusal::OutOfOrder { asked, due, is_open: run.open });
        }
        _ => {}
    }
    let (Some(wave), false) = (wave, run.open) else { return Ok(Vec::new()) };
    Ok(vec![match exhausted(team) {
        Some(reason) => Event::Paused { reason },
        None => Event::Gov(GovEvent::Opened(wave)),
    }])
}

/// The limit that the next wave would pass. Tokens are allowed to see the stage out.
fn exhausted(team: &Team) -> Option<Pause> {
    let run = team.governance.as_ref().filter(|run| !run.open)?;
    let wave = stages::due(team)?;
    if wave.stage.duty().is_some() && run.dispatches >= run.terms.dispatches {
        return Some(Pause::Dispatches { most: run.terms.dispatches });
    }
    team.token_pause().filter(|_| run.stage() != Some(wave.stage))
}

/// The run's cap on tokens and how many were used, if `question` is about that.
fn tokens_spent(question: &Concern) -> Option<(u64, u64)> {
    match question {
        Concern::Budget { task: None, overrun: Overrun::Tokens { most, used }, .. } => Some((*most, *used)),
        _ => None,
    }
}

pub(super) fn resume(ctx: RuleContext) -> Decision {
    let team = ctx.team;
    ctx.lead("resume the team")?;
    let asked =
        || team.concerns.values().find_map(tokens_spent).map(|(most, used)| Pause::Tokens { most, used });
    if let Some(why) = team.governance.as_ref().and_then(|_| exhausted(team).or_else(asked)) {
        return Err(Refusal::BudgetSpent { team: team.id().clone(), why });
    }
    let stopped = team.paused.is_some()
        || team.halted.is_some()
        || team.governance.as_ref().is_some_and(|run| run.pausing.is_some());
    Ok(stopped.then_some(Event::Resumed).into_iter().collect::<Vec<_>>())
}

/// What follows from a state, in a governed run. Each may follow from the one before.
pub(super) fn consequence(team: &Team) -> Option<Event> {
    let (Some(run), None) = (&team.governance, &team.ended) else { return None };
    let waits = |wave: &crate::team::governance::Wave| {
        wave.tasks.iter().filter_map(|id| team.task(id)).any(|task| stages::wants(team, task, wave.stage))
    };
    let is_whole = |phase: &usize| {
        !run.integrated.contains(phase) && stages::tasks_of(team, *phase).all(|task| task.status.is_done())
    };
    let broke = run.ledger.balances(team).into_iter().find(|balance| balance.confirmed <= 0);
    let evicted = |seat: &&Seat| {
        let unit = seat.unit.as_ref().filter(|unit| team.assignment_of(&unit.id).is_none());
        unit.is_some() && broke.as_ref().is_some_and(|balance| balance.holder.seat == seat.name)
    };
    Some(if let Some(seat) = team.seats.iter().find(evicted) {
        Event::Seated { seat: Seat { unit: None, ..seat.clone() }, after: seat.unit.clone() }
    } else if let Some(balance) = broke {
        Event::Gov(GovEvent::Succeeded(balance.holder.seat))
    } else if let Some(phase) = stages::phases(team).into_iter().find(is_whole) {
        Event::Gov(GovEvent::Integrated(phase))
    } else if run.open && !run.wave.as_ref().is_some_and(waits) {
        Event::Gov(GovEvent::Closed)
    } else if stages::is_running(team) {
        return None;
    } else {
        Event::Paused { reason: Pause::Asked { words: run.pausing.clone()? } }
    })
}

/// What a run must have before it starts, besides what [`place`] asks. `team` has its tasks.
pub(super) fn admit(team: &Team) -> Decision {
    let Some(run) = &team.governance else { return Ok(Vec::new()) };
    for role in Role::ALL {
        let staffed = |seat: &Seat| {
            seat.role == *role
                && (seat.unit.is_some()
                    || team.charter.role_configs.iter().any(|role_config| role_config.role == *role))
        };
        require(team.seats.iter().any(staffed), || Refusal::MissingRole { role: *role })?;
    }
    for (given, what) in [(run.terms.reworks, "reworks"), (run.terms.fix_cycles, "fix cycles")] {
        require(given <= MOST_REPEATS, || Refusal::TooManyRepeats { given, what })?;
    }
    let planned = stages::clean_count(team);
    require(planned <= run.terms.dispatches, || Refusal::TooManyDispatches {
        planned,
        most: run.terms.dispatches,
    })?;
    Ok(vec![Event::Gov(GovEvent::Planned(planned))])
}

/// Gives each new or changed task its phase, and holds the whole to the limits. They have no cycle.
pub(super) fn place(team: &Team, mut specs: Vec<TaskSpec>) -> Result<Vec<TaskSpec>, Refusal> {
    let Some(Governance { terms, integrated, .. }) = &team.governance else { return Ok(specs) };
    let kept =
        team.work().map(|task| &task.spec).filter(|old| specs.iter().all(|new| new.id.key() != old.id.key()));
    let kept: Vec<&TaskSpec> = kept.collect();
    let most = terms.phase_tasks as usize * terms.phases as usize;
    require(kept.len() + specs.len() <= most, || Refusal::TooManyForPhases {
        tasks: kept.len() + specs.len(),
        each: terms.phase_tasks,
        phases: terms.phases,
    })?;
    let first = integrated.iter().max().map_or(1, |last| last + 1);
    let mut phases: HashMap<String, usize> =
        kept.iter().copied().chain(&specs).filter_map(|spec| Some((spec.id.key(), spec.phase?))).collect();
    for _ in 0..specs.len() {
        for spec in specs.iter_mut().filter(|spec| spec.phase.is_none()) {
            spec.phase = spec
                .depends_on
                .iter()
                .try_fold(first, |least, id| Some(least.max(phases.get(&id.key())?.saturating_add(1))));
            phases.extend(spec.phase.map(|phase| (spec.id.key(), phase)));
        }
    }
    for spec in kept.iter().copied().chain(&specs) {
        let (id, phase) = (&spec.id, spec.phase.unwrap_or_default());
        if let Some(other) = spec
            .depends_on
            .iter()
            .find(|other| phases.get(&other.key()).is_none_or(|theirs| *theirs >= phase))
        {
            return Err(Refusal::DependsOnLater { task: id.clone(), phase, on: other.clone() });
        }
    }
    for spec in &mut specs {
        let (id, phase) = (&spec.id, spec.phase.unwrap_or_default());
        require(phase >= first || team.task(id).is_some(), || Refusal::PhaseClosed {
            task: id.clone(),
            phase,
            first,
        })?;
        require(phase <= terms.phases as usize || team.task(id).is_some(), || Refusal::PastLastPhase {
            task: id.clone(),
            phase,
            phases: terms.phases,
        })?;
        let size = phases.values().filter(|other| **other == phase).count();
        require(size <= terms.phase_tasks as usize, || Refusal::PhaseTooBig {
            phase,
            tasks: size,
            most: terms.phase_tasks,
        })?;
        require_developer(team, spec.assigned_to.get_or_insert(Assignee::Role(Role::Developer)))?;
    }
    Ok(specs)
}

pub(super) fn require_developer(team: &Team, assignee: &Assignee) -> Result<(), Refusal> {
    let role = team.role_of(assignee);
    require(team.governance.is_none() || role == Some(Role::Developer), || Refusal::NotDeveloper)
}
