//! Random members give random commands, and the rules must hold after every one.

mod checkpoint;
mod ledger;
mod run;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rules::{self, roster};
use super::text::{card, envelope};
use super::*;
use crate::base::name::Word;
use crate::base::time::Time;
use crate::team::findings::{Citation, Evidence, Finding, Origin, Severity};
use crate::unit::Party;

const CAST: [&str; 9] = ["council", "boss", "dev1", "dev2", "rev", "tester", "late1", "late2", "outsider"];

fn party(name: &str) -> Party {
    Party { id: name.parse().unwrap(), handle: name.parse().unwrap() }
}

impl Charter {
    /// A plain one, with one check.
    pub fn example(orchestrator: Party) -> Self {
        Self {
            id: "TM-1".parse().unwrap(),
            mission: "m".into(),
            lead: orchestrator.clone(),
            orchestrator,
            preset: None,
            parent: None,
            repository: None,
            checkout: None,
            folder: None,
            setup: Vec::new(),
            checks: vec!["make".into()],
            sandbox: false,
            earlier: Vec::new(),
            writable: Vec::new(),
            instructions: Vec::new(),
            contracts: Vec::new(),
            hidden_checks: Vec::new(),
            tests: Default::default(),
            start: None,
            limits: Limits {
                threshold: 90,
                strict_threshold: 95,
                loops: 3,
                corrections: 2,
                check_seconds: 1,
                echo: Default::default(),
            },
            hosts: Vec::new(),
            role_configs: Vec::new(),
            deadline: None,
            budget: None,
            governed: None,
            formed_at: Time::default(),
        }
    }
}

/// A team, and its journal as it would be stored.
#[derive(Clone)]
struct Game {
    team: Team,
    journal: Vec<String>,
}

impl Game {
    fn new(tasks: usize, preset: Option<Preset>, lead: &str) -> Self {
        Self::formed((0..tasks).map(spec).collect(), preset, lead, None)
    }

    fn formed(
        tasks: Vec<TaskSpec>,
        preset: Option<Preset>,
        lead: &str,
        governed: Option<crate::team::governance::Terms>,
    ) -> Self {
        let members = if governed.is_some() { &CAST[2..7] } else { &CAST[2..6] };
        let mut charter = Charter { lead: party(lead), preset, ..Charter::example(party("boss")) };
        charter.limits.loops = governed.as_ref().map_or(3, |terms| terms.reworks + 1);
        charter.governed = governed;
        let roles = [Role::Developer, Role::Developer, Role::Reviewer, Role::Tester, Role::Inspector];
        let seats = roster::seating(
            members.iter().zip(roles).map(|(name, role)| (party(name), role, false)).collect(),
            &[],
        );
        let mut game = Self { team: Team::new(charter.clone()), journal: Vec::new() };
        game.play("boss", &Command::Form { charter: Box::new(charter), seats, tasks, run_config: None })
            .unwrap();
        game
    }

    fn play(&mut self, by: &str, command: &Command) -> Result<Vec<Event>, Refusal> {
        let events = rules::step(&mut self.team, &party(by), Time::default(), command)?;
        self.journal.push(serde_json::to_string(&events).unwrap());
        Ok(events)
    }

    fn replay(&self) -> Team {
        let mut team = Team::new(self.team.charter.clone());
        for event in self.journal.iter().flat_map(|line| serde_json::from_str::<Vec<Event>>(line).unwrap()) {
            team.apply(event);
        }
        team
    }
}

fn spec(n: usize) -> TaskSpec {
    TaskSpec {
        assigned_to: Some(Assignee::Role(if n % 4 == 3 { Role::Tester } else { Role::Developer })),
        depends_on: (n % 3 == 2).then(|| TaskId::numbered('T', n - 1)).into_iter().collect(),
        touches: vec![format!("src/{}/**", n % 3)],
        criteria: vec!["works".into()],
        ..TaskSpec::new(TaskId::numbered('T', n), format!("Task {n}\n# Layer 2: detail"))
    }
}

fn submission(task: &Task, dice: usize, honest: bool) -> Command {
    let content = |n: usize| format!("{n:040x}").parse().unwrap();
    let proof = Proof {
        receipt: "R-1".parse().unwrap(),
        command: if honest || !dice.is_multiple_of(7) { "make" } else { "true" }.into(),
        content: content(if honest || !dice.is_multiple_of(5) { dice % 3 } else { 99 }),
        command_hash: None,
        passed: honest || !dice.is_multiple_of(11),
        outcome: String::new(),
    };
    let handoff =
        if honest { format!("handoff {:x}", dice.wrapping_mul(2_654_435_761)) } else { "done".into() };
    let submission = Submission {
        base: None,
        by: party("forged"),
        commit: "0".repeat(40).parse().unwrap(),
        branch: None,
        content: content(dice % 3),
        handoff,
        proofs: vec![proof],
        change_summary: None,
        orders_heard: task.orders.len(),
    };
    let uncommitted: Vec<_> =
        (!honest && dice.is_multiple_of(13)).then(|| "x".to_owned()).into_iter().collect();
    Command::Submit { task: task.id().clone(), submission: Box::new(submission), uncommitted }
}

fn review(task: &Task, verdict: Verdict, findings: Vec<Finding>, unmet: Vec<usize>) -> Command {
    Command::Review(Box::new(Judgement {
        task: task.id().clone(),
        verdict,
        findings,
        unmet,
        pinned: task.submission.as_ref().map(|work| work.commit.clone()),
        trace: vec![],
        accepts: vec![],
    }))
}

fn finding(dice: usize) -> Finding {
    Finding {
        finding: ["a leak", "off by one", "no test for it", "races", "wrong status code"][dice % 5].into(),
        severity: Severity::ALL[dice / 5 % 3],
        origin: [Origin::Code, Origin::Code, Origin::Code, Origin::Spec, Origin::Intent, Origin::Defer]
            .get(dice / 15 % 7)
            .copied(),
        avoid: None,
        contract: None,
        citation: Some(Citation::At("x:1".into())),
        evidence: (!dice.is_multiple_of(9)).then(|| Evidence { excerpt: "x".into(), hash: "h".into() }),
        downgraded: None,
    }
}

fn command(team: &Team, kind: usize, dice: usize) -> Command {
    let of = team.tasks.get(dice / 7 % team.tasks.len()).unwrap();
    let (task, reason) = (of.id().clone(), "because".to_owned());
    let seat = || team.seats[dice % team.seats.len()].name.clone();
    match kind {
        0..=5 => Command::Claim { task: dice.is_multiple_of(2).then_some(task) },
        6..=13 => submission(of, dice, false),
        14..=17 => review(of, Verdict::Pass, vec![], vec![]),
        18..=23 => review(
            of,
            Verdict::ALL[dice % 3],
            (0..1 + dice % 4).map(|n| finding(dice / 3 + n * 31)).collect(),
            (dice % 8 == 1).then_some(1).into_iter().collect::<Vec<_>>(),
        ),
        24..=27 => Command::Accept { task },
        28 => Command::Release { task, reason: None },
        29 => Command::Reap { gone: vec![seat()] },
        30 => Command::Block { task, reason, options: Vec::new() },
        31 => Command::Unblock { task, reason: None },
        32 => Command::Dispute { task, reason },
        33 => Command::Retry { task, reason: None },
        34 if dice.is_multiple_of(4) => Command::Defer { task, reason },
        34 | 35 => Command::Resolve { task, ruling: reason },
        36 => Command::Assign { task, to: Assignee::Seat(seat()) },
        37 => Command::Amend {
            reason: None,
            task,
            change: Amendment {
                checks: Some(vec![["make", "lint"][dice % 2].into()]),
                ..Amendment::default()
            },
        },
        38 => Command::Add { tasks: vec![spec(dice % 7)], adopt: false },
        39 => Command::Enroll {
            unit: party(CAST[dice % 8]),
            role: Role::ALL[dice % 4],
            manager: false,
            gone: vec![seat()],
        },
        40 if dice.is_multiple_of(4) => Command::Pause { reason },
        40 | 41 => Command::Resume,
        _ => Command::Dissolve { forced: None, open: vec![] },
    }
}

fn assert_sound(before: &Team, after: &Team, by: &str) {
    for task in after.work() {
        let Some(old) = before.task(task.id()) else { continue };
        assert!(old.status == task.status || old.status.may_become(task.status));
        // A second owner can only follow a spell with none.
        assert!(old.owner.is_none() || task.owner.is_none() || old.owner == task.owner);
        assert!(
            task.owner.is_some()
                || !matches!(
                    task.status,
                    Status::InProgress | Status::InReview | Status::Passed | Status::Complete
                )
        );
        assert!(
            old.status != Status::Locked
                || task.status == Status::Locked
                || ["council", "boss"].contains(&by)
        );
        assert!(old.status == Status::Deferred || task.status != Status::Deferred || by == "council");
        if matches!(task.status, Status::Passed | Status::Complete) {
            let (work, review) = (task.submission.as_ref().unwrap(), task.review.as_ref().unwrap());
            let proven = |check: &String| {
                work.proofs
                    .iter()
                    .any(|proof| proof.passed && proof.command == *check && proof.content == work.content)
            };
            assert!(after.checks(task).all(proven));
            assert!(
                review.by != work.by
                    && !task.authors.contains(&review.by.id)
                    && review.by.id.as_str() != "boss"
            );
            assert!(review.score >= after.threshold(task) && review.verdict != Verdict::Block);
        }
    }
    assert!(after.trail.iter().take(before.trail.len()).eq(before.trail.iter()));
}

/// Ends the team without force: the Council defers what is left, and low scores are reworked.
fn wind_up(mut game: Game) -> Team {
    for round in 0..12 {
        let _ = game.play("council", &Command::Resume);
        for task in game.team.tasks.clone().iter().filter(|task| !task.status.is_done()) {
            let _ = game.play(
                "council",
                &Command::Defer { task: task.id().clone(), reason: format!("round {round}") },
            );
        }
        let _ = game.play("boss", &Command::Dissolve { forced: None, open: vec![] });
    }
    game.team
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn no_sequence_of_commands_breaks_a_rule(
        tasks in 1..5usize,
        preset in proptest::option::of(proptest::sample::select(Preset::ALL)),
        lead in proptest::sample::select(&["boss", "dev1"][..]),
        moves in proptest::collection::vec((0..CAST.len(), 0..43usize, 0..100_000usize), 300),
    ) {
        let mut game = Game::new(tasks, preset, lead);
        for (turn, (first, kind, dice)) in moves.into_iter().enumerate() {
            let command = command(&game.team, kind, dice);
            // Each tries in turn until one is let through, or few commands would ever be.
            for by in CAST.iter().cycle().skip(first).take(CAST.len()) {
                let before = game.team.clone();
                let Ok(events) = game.play(by, &command) else {
                    prop_assert_eq!(&game.team, &before);
                    continue;
                };
                assert!(*by != "outsider" || matches!(command, Command::Reap { .. }));
                assert_sound(&before, &game.team, by);
                text::notifications::of(&game.team, &party(by), &events);
                break;
            }
            if turn % 25 == 0 {
                let ended = wind_up(game.clone());
                prop_assert!(ended.ended.is_some(), "{:?}", gate::failures(&ended));
                prop_assert_eq!(envelope::check::faults(&envelope::render(&ended, None)), Vec::<String>::new());
            }
        }
        prop_assert_eq!(game.replay(), game.team);
    }
}

#[test]
fn a_large_team_still_fits_its_card_and_its_envelope() {
    let mut game = Game::new(300, None, "boss");
    for n in 0..200 {
        let task = game
            .team
            .ready()
            .find(|task| task.spec.assigned_to == Some(Assignee::Role(Role::Developer)))
            .unwrap()
            .clone();
        game.play("dev1", &Command::Claim { task: Some(task.id().clone()) }).unwrap();
        game.play("dev1", &submission(&task, n, true)).unwrap();
        game.play("rev", &review(game.team.task(task.id()).unwrap(), Verdict::Pass, vec![], vec![])).unwrap();
        game.play("boss", &Command::Accept { task: task.id().clone() }).unwrap();
        game.play(
            "rev",
            &Command::Note {
                task: None,
                wrong: "a\nb".repeat(500),
                avoid: None,
                origin: None,
                resolves: None,
            },
        )
        .unwrap();
    }
    assert!(card::card(&game.team, &party("dev1")).len() <= 1400);
    game.play("boss", &Command::Dissolve { forced: Some("time".into()), open: vec![] }).unwrap();
    let text = envelope::render(&game.team, None);
    assert_eq!(envelope::check::faults(&text), Vec::<String>::new());
    assert_eq!(text.matches("Handoff from dev1").count(), 200);
    assert!(text.contains("more: `legion trail list"));
    assert_eq!(plan::Plan::parse(&plan::unfinished(&game.team).unwrap()).unwrap().tasks.len(), 100);
}

#[test]
fn every_rule_has_its_own_name_and_is_in_the_manual() {
    let names: std::collections::BTreeSet<_> = Rule::ALL.iter().map(|rule| rule.word()).collect();
    assert_eq!(names.len(), Rule::ALL.len());
    let manual = include_str!("../../../docs/rules.md");
    assert_eq!(names.iter().find(|name| !manual.contains(&format!("`{name}`"))), None);
}
