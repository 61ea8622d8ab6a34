//! Random runs, in which the dispatcher records every kind of event, in season and out.

use std::collections::HashSet;
use std::mem::discriminant;

use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::git::Commit;
use crate::harness::LimitKind;

/// How many variants [`RunEvent`] has. [`is_given`] does not compile until a new one is listed there.
const KINDS: usize = 26;

fn commit() -> Commit {
    "0".repeat(40).parse().unwrap()
}

fn start() -> Game {
    let roles = "roles: {developer: {command: x, fallback: {command: y}}}";
    let role_configs = plan::Plan::parse(roles).unwrap().role_configs;
    let charter = Charter { role_configs, ..Charter::example(party("council")) };
    let config = serde_json::json!({"target": "main", "start": commit(), "mux": "headless"});
    let mut game = Game { team: Team::new(charter.clone()), journal: Vec::new() };
    let form = Command::Form {
        charter: Box::new(charter),
        seats: roster::seating(Vec::new(), &[(Role::Developer, 2)]),
        tasks: (0..3).map(spec).collect(),
        run_config: serde_json::from_value(config).unwrap(),
    };
    game.play("council", &form).unwrap();
    game
}

/// An event of the given kind. The two kinds that only the rules give, `Exhausted` and `Relayed`, come of others.
fn event(team: &Team, of: &Task, kind: usize, dice: usize) -> RunEvent {
    let task = of.id().clone();
    let duty = of.duty().unwrap_or(Duty::Develop);
    let address = "https://example.com/a/b/pull/1".parse().unwrap();
    let why = Fault::Conflict { files: Vec::new() };
    let log = String::new();
    match kind {
        0 => RunEvent::Configured(Box::new(team.run_config.clone().unwrap())),
        1 => RunEvent::Reached { runner: "x".into() },
        2 => RunEvent::Stopped { task: dice.is_multiple_of(2).then_some(task) },
        3 => RunEvent::Undone { task },
        4 => RunEvent::Revised(Box::new(Revision {
            setup: vec![dice.to_string()],
            ..Revision::of(&team.charter)
        })),
        5 => RunEvent::Asked(Concern::NoHost { role: Role::ALL[dice % 4] }),
        6 => RunEvent::Settled { number: team.asked, approved: dice.is_multiple_of(2) },
        7 => RunEvent::Slept { span: Default::default() },
        8 => RunEvent::Nudged { task, duty },
        9 => RunEvent::Stalled { task, duty, why: dice.is_multiple_of(2).then(|| "a dialog".into()) },
        10 => RunEvent::Tried { task, commit: commit(), findings: Default::default() },
        11 => RunEvent::Unchanged { task, commit: commit() },
        12 => RunEvent::Landed {
            task,
            commit: commit(),
            target: "main".into(),
            result: None,
            resolved: Vec::new(),
        },
        13 => RunEvent::Proposed { task, commit: commit(), address, head: commit() },
        14 => RunEvent::Restacked { task, address, head: commit() },
        15 => RunEvent::Merged { task, result: None, is_whole: true },
        16 => RunEvent::Closed { task },
        17 => RunEvent::Held { task, commit: commit(), why, log, race: None },
        18 => RunEvent::Unfit { task, commit: commit(), why, log, race: None },
        19 => RunEvent::Late { task, host: "far".parse().unwrap(), branch: "late".into() },
        20 => RunEvent::Relocated { repository: "/moved".into(), checkout: "/moved".into() },
        21 => RunEvent::Halted { why: Halt::Lost { target: "main".into(), tasks: vec![task] }, log },
        22 => {
            let kinds = [
                TurnFailureKind::Limit { limit: LimitKind::Rate.into() },
                TurnFailureKind::Idle { nudges: 3 },
            ];
            RunEvent::TurnFailed {
                task,
                duty,
                failure: TurnFailure::new(kinds[(dice % 4).min(1)].clone(), log),
            }
        }
        _ => {
            let seats = rules::seats::seats_for(team, of, duty);
            let seat = seats.get(dice % seats.len().max(1)).unwrap_or(&&team.seats[0]).name.clone();
            let runner = Runner { name: "x".into(), vendor: "x".into(), free: false };
            RunEvent::Dispatched {
                task,
                duty,
                seat,
                choice: Some(Choice { rank: 0, host: "far".parse().ok(), runner }),
            }
        }
    }
}

/// Whether a test can give `event` directly.
fn is_given(event: &RunEvent) -> bool {
    use RunEvent::*;
    match event {
        Exhausted { .. } | Relayed { .. } | Noticed { .. } | Rechecked { .. } => false,
        Configured(_)
        | Dispatched { .. }
        | Reached { .. }
        | Stopped { .. }
        | Undone { .. }
        | Revised(_)
        | Asked(_)
        | Settled { .. }
        | Slept { .. }
        | TurnFailed { .. }
        | Nudged { .. }
        | Stalled { .. }
        | Tried { .. }
        | Unchanged { .. }
        | Landed { .. }
        | Proposed { .. }
        | Restacked { .. }
        | Merged { .. }
        | Closed { .. }
        | Held { .. }
        | Unfit { .. }
        | Late { .. }
        | Relocated { .. }
        | Halted { .. } => true,
    }
}

/// One move, and who makes it: the dispatcher's, the Council's, or a ship's from its host.
fn next_move(team: &Team, kind: usize, dice: usize) -> (Party, Command) {
    let of = team.tasks.get(dice / 7 % team.tasks.len()).unwrap();
    let running = of.assignments.iter().find(|assignment| assignment.state == AssignmentState::Running);
    let question = team.questions().next();
    match (kind, running, question) {
        (30..50, Some(assignment), _) => {
            let mut command = match assignment.duty {
                Duty::Develop => submission(of, dice, true),
                _ => review(of, Verdict::Pass, vec![], vec![]),
            };
            if let Command::Submit { submission, .. } = &mut command {
                let summary = serde_json::json!({"base": commit(), "files": 1, "lines": [1, 0], "listed": [], "flags": [], "untried": kind == 30});
                submission.change_summary = serde_json::from_value(summary).unwrap();
            }
            let key = format!("k{dice}").parse().unwrap();
            let relayed = Relayed { host: "far".parse().unwrap(), key, turn: assignment.turn, command };
            (assignment.ship.clone(), Command::Relayed(Box::new(relayed)))
        }
        (50..54, _, Some(question)) => {
            let answer = if kind == 50 { Answer::Words("so".into()) } else { Answer::Approve };
            (party("council"), Command::Answer { question: question.id, answer, open: Vec::new() })
        }
        (54..58, ..) => (party("council"), Command::Run(event(team, of, 0, dice))),
        (58, ..) => (party("council"), Command::Retry { task: of.id().clone(), reason: None }),
        (59..66, ..) => (party("legion"), Command::Run(event(team, of, 22, dice))),
        (0 | 2..=4 | 20, ..) => (party("council"), Command::Run(event(team, of, kind, dice))),
        _ => (party("legion"), Command::Run(event(team, of, kind, dice))),
    }
}

fn assert_sound(team: &Team) {
    let seats: Vec<_> = team.seated_assignments().map(|assignment| &assignment.seat).collect();
    assert_eq!(seats.iter().collect::<HashSet<_>>().len(), seats.len(), "a seat has two ships");
    for task in team.work() {
        assert!(task.assignments.iter().filter(|each| each.state == AssignmentState::Running).count() <= 1);
        assert_eq!(task.waits_for_the_council(), team.question(&team.task_question_id(task)).is_some());
        // A person may merge a pull request while a later fix is being made.
        if task.status.has_passed() && task.pull.is_none() {
            let review = task.review.as_ref().unwrap();
            assert!(!review.rejected && !task.authors.contains(&review.by.id) && !task.is_untried());
        }
    }
    for question in team.questions() {
        assert!(question.wording().contains('\n') && question.command().contains(question.id.as_str()));
    }
}

#[test]
fn every_kind_of_run_event_keeps_the_rules_and_replays() {
    let mut runner = TestRunner::deterministic();
    let mut recorded = HashSet::new();
    for _ in 0..64 {
        let mut game = start();
        let moves = proptest::collection::vec((0..70usize, 0..100_000usize), 400);
        for (kind, dice) in moves.new_tree(&mut runner).unwrap().current() {
            let before = game.team.clone();
            let (by, command) = next_move(&before, kind, dice);
            if let Command::Run(event) = &command {
                assert!(is_given(event) && game.play("outsider", &command).is_err());
            }
            let Ok(events) = rules::step(&mut game.team, &by, Time::default(), &command) else {
                assert_eq!(game.team, before);
                continue;
            };
            game.journal.push(serde_json::to_string(&events).unwrap());
            assert_sound(&game.team);
            text::notifications::of(&game.team, &by, &events);
            for event in &events {
                assert!(!event.describe().is_empty());
                if let Event::Run(event) = event {
                    recorded.insert(discriminant(event));
                }
            }
        }
        assert_eq!(game.replay(), game.team);
    }
    assert_eq!(recorded.len(), KINDS, "{recorded:?}");
}
