//! The reconciler's tables: a team that has come so far, what is seen of its ships, and what must be done.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::*;
use crate::base::time::Time;
use crate::dispatch::machine::{HostState, ShipState};
use crate::harness::{Limit, LimitKind};
use crate::team::budget::{Overrun, ShipUsage, Used};
use crate::team::plan::Plan;
use crate::team::rules::{self, roster};
use crate::team::{
    Answer, Charter, Choice, Command, Concern, Duty, Fault, Halt, Judgement, Role, RunEvent, Runner,
    Submission, TaskId, Team, TurnFailure, TurnFailureKind, Verdict,
};
use crate::unit::Party;
use crate::unit::usage::Spent;

const LIMIT: TurnFailureKind =
    TurnFailureKind::Limit { limit: Limit { kind: LimitKind::Rate, resets_at: None } };

const PACE: Timeouts = Timeouts {
    deadline: Duration::from_secs(3600),
    patience: Duration::from_secs(30),
    backoff: Duration::from_secs(10),
    fallback_after: Duration::from_secs(300),
};
const COMMIT: &str = "0000000000000000000000000000000000000001";

/// `seconds` after the time at which everything in a [`Night`] happens.
fn at(seconds: u32) -> Time {
    let text = format!("2026-01-01T{:02}:{:02}:{:02}Z", seconds / 3600, seconds / 60 % 60, seconds % 60);
    serde_json::from_value(text.into()).unwrap()
}

fn id(task: &str) -> TaskId {
    task.parse().unwrap()
}

fn failure(why: TurnFailureKind) -> TurnFailure {
    TurnFailure::new(why, String::new())
}

fn runner(rank: usize) -> Runner {
    let name = ["first", "second"][rank].to_owned();
    Runner { vendor: name.clone(), name, free: false }
}

fn limit(kind: LimitKind, resets_at: Option<u32>) -> TurnFailureKind {
    TurnFailureKind::Limit { limit: Limit { kind, resets_at: resets_at.map(at) } }
}

fn exited() -> ShipState {
    ShipState::Exited(failure(TurnFailureKind::Exited { code: Some(1), duty: Duty::Develop }))
}

/// A configured team of two developers and a reviewer.
struct Night(Team);

impl Night {
    fn of(tasks: &str) -> Self {
        let roles = "roles: {developer: {command: x}, reviewer: {command: x}}";
        let plan = Plan::parse(&format!("{roles}\ntasks: [{tasks}]")).unwrap();
        let charter = Charter {
            role_configs: plan.role_configs.clone(),
            checks: Vec::new(),
            ..Charter::example(Party::council())
        };
        let run = Self(Team::new(charter.clone()));
        let run_config =
            serde_json::json!({"target": "main", "start": COMMIT, "mux": "headless", "unchecked": true});
        let form = Command::Form {
            charter: Box::new(charter),
            seats: roster::seating(Vec::new(), &[(Role::Developer, 2)]),
            tasks: plan.specs(&run.0).unwrap(),
            run_config: serde_json::from_value(run_config).unwrap(),
        };
        run.by(Party::council(), form)
    }

    fn one() -> Self {
        Self::of("{id: A, title: a}").sent("A", Duty::Develop, "developer-1")
    }

    fn by(mut self, by: Party, command: Command) -> Self {
        rules::step(&mut self.0, &by, at(0), &command).unwrap();
        self
    }

    fn step(self, step: RunEvent) -> Self {
        self.by(Party::legion(), Command::Run(step))
    }

    fn sent(self, task: &str, duty: Duty, seat: &str) -> Self {
        self.sent_on(task, duty, seat, 0)
    }

    fn sent_on(self, task: &str, duty: Duty, seat: &str, rank: usize) -> Self {
        let choice = Some(Choice { host: None, rank, runner: runner(rank) });
        self.step(RunEvent::Dispatched { task: id(task), duty, seat: seat.parse().unwrap(), choice })
    }

    /// Gives every role a second runner.
    fn with_fallback(mut self) -> Self {
        for role_config in &mut self.0.charter.role_configs {
            role_config.fallback = vec![role_config.clone()];
        }
        self
    }

    /// Has its developers work on those `named` of the hosts a and b, which have a seat each.
    fn hosted(mut self, named: &str) -> Self {
        let plan =
            format!("hosts: {{a: {{via: x}}, b: {{via: x}}}}\nroles: {{developer: {{hosts: [{named}]}}}}");
        let Plan { hosts, role_configs, .. } = Plan::parse(&plan).unwrap();
        (self.0.charter.hosts, self.0.charter.role_configs[0].hosts) = (hosts, role_configs[0].hosts.clone());
        self
    }

    fn sent_to(self, host: &str) -> Self {
        let choice = Some(Choice { host: host.parse().ok(), rank: 0, runner: runner(0) });
        self.step(RunEvent::Dispatched {
            task: id("A"),
            duty: Duty::Develop,
            seat: "developer-1".parse().unwrap(),
            choice,
        })
    }

    fn fail_turn(self, why: TurnFailureKind) -> Self {
        self.step(RunEvent::TurnFailed { task: id("A"), duty: Duty::Develop, failure: failure(why) })
    }

    fn submitted(self, task: &str) -> Self {
        self.submitted_with(task, &serde_json::Value::Null)
    }

    fn submitted_with(self, task: &str, summary: &serde_json::Value) -> Self {
        let ship = self.0.ship_for(&id(task), Duty::Develop);
        let work = serde_json::json!({"by": ship, "commit": COMMIT, "content": COMMIT, "handoff": "done", "proofs": [], "survey": summary});
        let submission: Box<Submission> = serde_json::from_value(work).unwrap();
        self.by(ship, Command::Submit { task: id(task), submission, uncommitted: Vec::new() })
    }

    fn passed(self) -> Self {
        let (ship, pinned) = (self.0.ship_for(&id("A"), Duty::Review), COMMIT.parse().ok());
        let (findings, unmet, trace) = Default::default();
        let judgement = Judgement {
            task: id("A"),
            verdict: Verdict::Pass,
            findings,
            unmet,
            pinned,
            trace,
            accepts: Vec::new(),
        };
        self.submitted("A")
            .sent("A", Duty::Review, "reviewer-1")
            .by(ship, Command::Review(Box::new(judgement)))
    }

    /// What is seen after `seconds`, with A's developer in `state` and every other ship gone.
    fn seen(&self, seconds: u32, state: ShipState) -> Observations {
        let ships = HashMap::from([(self.0.ship_for(&id("A"), Duty::Develop).id, state)]);
        let runners = self
            .0
            .charter
            .role_configs
            .iter()
            .map(|role_config| (role_config.role, (0..=role_config.fallback.len()).map(runner).collect()))
            .collect();
        Observations { now: at(seconds), timeouts: PACE, ships, runners, ..Observations::default() }
    }

    /// The agenda in a few words. With no action, it says whether anything will still move.
    fn agenda(&self, seen: &Observations) -> String {
        let Agenda { actions, moving } = next(&self.0, seen);
        let words = |action: &Action| match action {
            Action::Record(RunEvent::Dispatched {
                task, duty, choice: Some(Choice { rank: 1, .. }), ..
            }) => {
                format!("{duty} {task} on second")
            }
            Action::Record(RunEvent::Dispatched {
                task,
                duty,
                choice: Some(Choice { host: Some(host), .. }),
                ..
            }) => {
                format!("{duty} {task} on {host}")
            }
            Action::Record(RunEvent::Reached { .. }) => "reached".into(),
            Action::Record(RunEvent::Asked(_)) => "ask".into(),
            Action::Record(RunEvent::Dispatched { task, duty, .. }) => format!("{duty} {task}"),
            Action::Record(RunEvent::TurnFailed { failure, .. }) if failure.outage => {
                "set back, uncharged".into()
            }
            Action::Record(RunEvent::TurnFailed { .. }) => "set back".into(),
            Action::Record(RunEvent::Nudged { .. }) => "nudge".into(),
            Action::Record(RunEvent::Stalled { why: Some(_), .. }) => "stall".into(),
            Action::Record(RunEvent::Stalled { why: None, .. }) => "unstall".into(),
            Action::Record(RunEvent::Halted { .. }) => "halt".into(),
            Action::Overdue(..) => "overdue".into(),
            Action::Launch(task, _, None) => format!("launch {task}"),
            Action::Launch(task, _, Some(left)) => format!("launch {task} for {}", left.as_secs()),
            Action::Poll => "poll".into(),
            Action::Try(task) => format!("try {task}"),
            Action::Record(RunEvent::Settled { .. }) => "take back".into(),
            Action::Stop(_) => "stop".into(),
            Action::Close(_) => "close".into(),
            Action::Deliver(tasks) => format!("land {}", crate::base::text::commas(tasks)),
            Action::Order(Command::Dissolve { .. }) => "dissolve".into(),
            other => format!("{other:?}"),
        };
        match &actions[..] {
            [] => if moving { "wait" } else { "stuck" }.into(),
            actions => actions.iter().map(words).collect::<Vec<_>>().join("; "),
        }
    }
}

#[track_caller]
fn check<const ROWS: usize>(table: [(Night, u32, ShipState, &str); ROWS]) {
    for (row, (run, seconds, state, expected)) in table.into_iter().enumerate() {
        assert_eq!(run.agenda(&run.seen(seconds, state)), expected, "row {row}");
    }
}

#[test]
fn a_ship_that_should_be_at_work() {
    let nudge = |run: Night| run.step(RunEvent::Nudged { task: id("A"), duty: Duty::Develop });
    let stalled =
        || Night::one().step(RunEvent::Stalled { task: id("A"), duty: Duty::Develop, why: Some("?".into()) });
    let (idle, asking) = (|| ShipState::Idle(at(0), None), || ShipState::Asking(at(0), "?".into()));
    check([
        (Night::one(), 0, ShipState::Gone, "launch A"),
        (Night::one(), 0, ShipState::Unlaunched, "launch A"),
        (Night::one(), 4000, ShipState::Busy, "wait"),
        (Night::one(), 3599, ShipState::Working, "wait"),
        (Night::one(), 3600, ShipState::Working, "overdue"),
        (Night::one(), 4000, ShipState::Paused, "stuck"),
        (Night::one(), 4000, ShipState::Attended { is_taken: true }, "wait"),
        (Night::one(), 0, exited(), "set back"),
        (Night::one(), 29, idle(), "wait"),
        (Night::one(), 30, idle(), "nudge"),
        (nudge(nudge(nudge(Night::one()))), 30, idle(), "overdue"),
        (Night::one(), 4000, ShipState::Checking, "wait"),
        (
            Night::one().step(RunEvent::Slept { span: Duration::from_secs(600) }),
            4000,
            ShipState::Working,
            "wait",
        ),
        (Night::one(), 0, ShipState::Idle(at(0), Some(failure(LIMIT))), "set back, uncharged"),
        (Night::one(), 29, asking(), "wait"),
        (Night::one(), 30, asking(), "stall"),
        (stalled(), 4000, asking(), "stuck"),
        (stalled(), 4000, ShipState::Working, "unstall"),
    ]);
}

#[test]
fn a_ship_that_has_had_a_setback() {
    let again = |run: Night, why: TurnFailureKind| run.fail_turn(why).sent("A", Duty::Develop, "developer-1");
    let times = |count, why: TurnFailureKind| {
        (1..count).fold(Night::one(), |run, _| again(run, why.clone())).fail_turn(why)
    };
    let not_started = || TurnFailureKind::NotStarted { hung: false };
    check([
        (times(1, TurnFailureKind::Idle { nudges: 3 }), 0, ShipState::Working, "stop"),
        (times(2, TurnFailureKind::Idle { nudges: 3 }), 0, exited(), "develop A"),
        (times(3, TurnFailureKind::Idle { nudges: 3 }), 0, exited(), "stuck"),
        (times(1, LIMIT), 9, exited(), "wait"),
        (times(1, LIMIT), 10, exited(), "develop A"),
        (times(4, LIMIT), 79, exited(), "wait"),
        (times(4, not_started()), 80, ShipState::Gone, "develop A"),
        (times(5, not_started()), 0, ShipState::Gone, "halt"),
        (times(1, TurnFailureKind::NotStarted { hung: true }), 0, ShipState::Gone, "halt"),
    ]);
}

#[test]
fn work_that_has_been_handed_in() {
    let landed = || {
        let commit = COMMIT.parse().unwrap();
        Night::one().passed().step(RunEvent::Landed {
            resolved: Vec::new(),
            task: id("A"),
            commit,
            target: "main".into(),
            result: None,
        })
    };
    check([
        (Night::one().submitted("A"), 4, ShipState::Working, "review A"),
        (Night::one().submitted("A"), 5, ShipState::Working, "stop; review A"),
        (Night::one().passed(), 0, exited(), "land A"),
        (landed(), 0, exited(), "close"),
        (landed(), 0, ShipState::Gone, "dissolve"),
        (
            landed().step(RunEvent::Halted {
                why: Halt::Lost { target: "main".into(), tasks: vec![id("A")] },
                log: String::new(),
            }),
            0,
            ShipState::Gone,
            "stuck",
        ),
    ]);
}

#[test]
fn seats_are_filled_in_order_and_only_with_what_may_start() {
    let three = || Night::of("{id: A, title: a}, {id: B, title: b}, {id: C, title: c}");
    let done = |run: Night, task| run.sent(task, Duty::Develop, "developer-1").submitted(task);
    let halted = |why| three().step(RunEvent::Halted { why, log: String::new() });
    check([
        (three(), 0, ShipState::Gone, "develop A; develop B"),
        (Night::of("{id: A, title: a}, {id: B, title: b, depends_on: A}"), 0, ShipState::Gone, "develop A"),
        (
            Night::of("{id: A, title: a, touches: x}, {id: B, title: b, touches: x}"),
            0,
            ShipState::Gone,
            "develop A",
        ),
        (done(three(), "A"), 0, exited(), "review A; develop B; develop C"),
        (done(done(three(), "A"), "B"), 0, exited(), "review A; develop C"),
        (
            three().by(Party::council(), Command::Pause { reason: "lunch".into() }),
            0,
            ShipState::Gone,
            "stuck",
        ),
        (
            halted(Halt::TargetKeepsMoving { target: "main".into(), times: 9 }),
            0,
            ShipState::Gone,
            "develop A; develop B",
        ),
        (
            halted(Halt::Unreviewed { target: "main".into(), commits: Vec::new() }),
            0,
            ShipState::Gone,
            "stuck",
        ),
    ]);
}

#[test]
fn what_the_dispatcher_has_in_hand_is_waited_for() {
    let (passed, sent) = (Night::one().passed(), Night::one());
    assert_eq!(
        passed.agenda(&Observations { landing: Some(vec![id("A")]), ..passed.seen(0, exited()) }),
        "wait"
    );
    assert_eq!(passed.agenda(&Observations { waiting: vec![id("A")], ..passed.seen(0, exited()) }), "stuck");
    assert_eq!(
        sent.agenda(&Observations {
            reuse: true,
            closing: vec![crate::unit::UnitId::random()],
            ..sent.seen(0, ShipState::Gone)
        }),
        "wait"
    );
    let clocks = HashMap::from([(sent.0.ship_for(&id("A"), Duty::Develop).id, at(600))]);
    assert_eq!(sent.agenda(&Observations { clocks, ..sent.seen(4000, ShipState::Working) }), "wait");
}

#[test]
fn a_limit_holds_for_every_seat_and_one_turn_probes_it() {
    let met = |kind, resets_at| {
        Night::of("{id: A, title: a}, {id: B, title: b}")
            .sent("A", Duty::Develop, "developer-1")
            .fail_turn(limit(kind, resets_at))
    };
    let usage = |resets_at| met(LimitKind::Usage, Some(resets_at));
    let probing = || usage(60).sent("A", Duty::Develop, "developer-1");
    let twice = || met(LimitKind::Rate, None).sent("A", Duty::Develop, "developer-1").fail_turn(LIMIT);
    check([
        (usage(3000), 2999, exited(), "wait"),
        (usage(3000), 3000, exited(), "develop A"),
        (probing(), 299, ShipState::Working, "wait"),
        (probing(), 300, ShipState::Working, "reached"),
        (probing().step(RunEvent::Reached { runner: "first".into() }), 60, ShipState::Working, "develop B"),
        (usage(300).with_fallback(), 0, exited(), "wait"),
        (usage(301).with_fallback(), 0, exited(), "develop A on second; develop B on second"),
        (usage(301).with_fallback(), 301, exited(), "develop A"),
        (met(LimitKind::Rate, None).with_fallback(), 0, exited(), "wait"),
        (twice().with_fallback(), 0, exited(), "develop A on second; develop B on second"),
        (twice().with_fallback(), 20, exited(), "develop A on second; develop B"),
        (met(LimitKind::SignIn, None), 0, exited(), "ask"),
    ]);
    let run = probing();
    let answered = HashSet::from([run.0.ship_for(&id("A"), Duty::Develop).id]);
    assert_eq!(run.agenda(&Observations { answered, ..run.seen(61, ShipState::Working) }), "reached");
}

#[test]
fn a_fallback_takes_over_from_spent_attempts_and_review_avoids_the_authors_vendor() {
    let fail = |run: Night, rank| {
        run.sent_on("A", Duty::Develop, "developer-1", rank).fail_turn(TurnFailureKind::Idle { nudges: 3 })
    };
    let after =
        |ranks: &[usize]| ranks.iter().copied().fold(Night::of("{id: A, title: a}").with_fallback(), fail);
    let written_on = |rank| after(&[]).sent_on("A", Duty::Develop, "developer-1", rank).submitted("A");
    check([
        (after(&[0, 0]), 0, exited(), "develop A"),
        (after(&[0, 0, 0]), 0, exited(), "develop A on second"),
        (after(&[0, 0, 0, 1, 1]), 0, exited(), "develop A on second"),
        (after(&[0, 0, 0, 1, 1, 1]), 0, exited(), "stuck"),
        (written_on(0), 0, exited(), "review A on second"),
        (written_on(1), 0, exited(), "review A"),
    ]);
}

#[test]
fn a_turn_goes_to_a_free_host_that_is_in_touch_and_stays_with_its_worktree() {
    use HostState::{Down, GivenUp, Up};
    let two = |named| Night::of("{id: A, title: a}, {id: B, title: b}").hosted(named);
    let one = || Night::of("{id: A, title: a}").hosted("a, b").sent_to("b");
    let lost = || TurnFailureKind::HostLost { host: "b".parse().unwrap() };
    for (run, hosts, ship, expected) in [
        (two("a, b"), [Up, Up], ShipState::Gone, "develop A on a; develop B on b"),
        (two("a, b"), [Down, Up], ShipState::Gone, "develop A on b"),
        (two("a, b"), [Down, GivenUp], ShipState::Gone, "wait"),
        (two("a, b"), [GivenUp, GivenUp], ShipState::Gone, "ask"),
        (two("a, local"), [Down, Up], ShipState::Gone, "develop A"),
        (two("a, local"), [GivenUp, Up], ShipState::Gone, "develop A; develop B"),
        (one(), [Up, Down], ShipState::Unreachable, "wait"),
        (one().fail_turn(TurnFailureKind::Idle { nudges: 3 }), [Up, Up], exited(), "develop A on b"),
        (
            one().fail_turn(TurnFailureKind::NotStarted { hung: false }),
            [Up, Up],
            ShipState::Gone,
            "develop A on a",
        ),
        (one().fail_turn(lost()), [Up, GivenUp], ShipState::Gone, "develop A on a"),
    ] {
        let hosts = run.0.hosts().map(|host| host.name).zip(hosts).collect();
        assert_eq!(run.agenda(&Observations { hosts, ..run.seen(4000, ship) }), expected);
    }
}

#[test]
fn a_relayed_command_counts_once_and_only_from_the_current_turn_on_its_own_host() {
    let mut run = Night::of("{id: A, title: a}").hosted("a, b").sent_to("a");
    run = run.fail_turn(TurnFailureKind::HostLost { host: "a".parse().unwrap() }).sent_to("b");
    let ship = run.0.ship_for(&id("A"), Duty::Develop);
    let mut relay = |by: &Party, host: &str, turn, command: &Command| {
        let relayed = crate::team::Relayed {
            host: host.parse().unwrap(),
            key: "k".parse().unwrap(),
            turn,
            command: command.clone(),
        };
        let decided = rules::step(&mut run.0, by, at(0), &Command::Relayed(Box::new(relayed)));
        decided.map(|events| !events.is_empty()).map_err(|refusal| refusal.rule().to_string())
    };
    let (request, superseded) = (Command::Request { title: "More".into() }, Err("superseded".to_owned()));
    assert_eq!(relay(&ship, "a", 1, &request), superseded);
    assert_eq!(relay(&ship, "a", 2, &request), superseded);
    assert_eq!(relay(&ship, "b", 1, &request), superseded);
    assert_eq!(relay(&Party::council(), "b", 2, &request), superseded);
    assert_eq!(relay(&ship, "b", 2, &Command::Reap { gone: Vec::new() }), Err("not-orchestrator".into()));
    assert_eq!(relay(&ship, "b", 2, &request), Ok(true));
    assert_eq!(relay(&ship, "b", 2, &request), Ok(false));
}

/// `night`, with A's developer having used `usd` and having been at work since the start.
fn spending(night: &Night, seconds: u32, state: ShipState, usd: Option<f64>) -> String {
    let used =
        ShipUsage { spent: Spent { cost_usd: usd, ..Spent::default() }, spans: vec![(at(0), at(seconds))] };
    let usage = HashMap::from([(night.0.ship_for(&id("A"), Duty::Develop).id, used)]);
    night.agenda(&Observations { usage, ..night.seen(seconds, state) })
}

#[test]
fn a_spent_budget_stops_its_turns_and_then_asks_once() {
    let with = |budget: &str| {
        Night::of(&format!("{{id: A, title: a, budget: {budget}}}")).sent("A", Duty::Develop, "developer-1")
    };
    let dollar = || with("{usd: 1}");
    let stopped = || dollar().fail_turn(TurnFailureKind::Budget);
    let used = Used { usd: 1.5, ..Used::default() };
    let concern =
        Concern::Budget { task: Some(id("A")), overrun: Overrun::Usd { most: 1.0, used: 1.5 }, used };
    let asked = || stopped().step(RunEvent::Asked(concern.clone()));
    let answered = |answer| {
        let night = asked();
        let question = night.0.concern_question_id(1);
        night.by(Party::council(), Command::Answer { question, answer, open: Vec::new() })
    };
    for (row, (night, seconds, state, usd, expected)) in [
        (dollar(), 9, ShipState::Working, Some(0.99), "wait"),
        (dollar(), 9, ShipState::Working, Some(1.0), "set back, uncharged"),
        (dollar(), 9, ShipState::Checking, Some(1.0), "wait"),
        (stopped(), 9, ShipState::Working, Some(1.5), "stop"),
        (stopped(), 9, exited(), Some(1.5), "ask"),
        (asked(), 9, exited(), Some(1.5), "stuck"),
        (asked(), 9, exited(), Some(0.5), "take back"),
        (answered(Answer::Approve), 9, exited(), Some(1.5), "develop A"),
        (answered(Answer::Approve), 9, exited(), Some(2.5), "ask"),
        (answered(Answer::Deny), 9, exited(), Some(1.5), "close"),
        (dollar().submitted("A"), 9, exited(), None, "ask"),
        (with("{time: 1m}"), 20, ShipState::Unlaunched, None, "launch A for 40"),
        (with("{time: 1m}"), 60, ShipState::Working, None, "set back, uncharged"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(spending(&night, seconds, state, usd), expected, "row {row}");
    }
}

#[test]
fn a_pull_request_is_polled_while_it_is_open_and_lets_its_dependents_start() {
    use DeliveryState::{Idle, PollDue, Polling, Resting};
    let commit = || COMMIT.parse().unwrap();
    let passed = |tasks: &str| {
        let mut night = Night::of(tasks);
        night.0.run_config.as_mut().unwrap().pull_each = true;
        night.sent("A", Duty::Develop, "developer-1").passed()
    };
    let proposed = |tasks| {
        let address = "https://example.com/a/b/pull/1".parse().unwrap();
        passed(tasks).step(RunEvent::Proposed { task: id("A"), commit: commit(), address, head: commit() })
    };
    let one = "{id: A, title: a}";
    let red = Fault::Feedback { feedback: Vec::new(), has_moved: false };
    let halt = RunEvent::Halted { why: Halt::Error { said: "signed out".into() }, log: String::new() };
    for (night, delivery, expected) in [
        (passed(one), Idle, "land A"),
        (passed(one), Resting, "wait"),
        (proposed(one), Idle, "stuck"),
        (proposed(one), PollDue, "poll"),
        (proposed(one), Polling, "wait"),
        (proposed(one).step(halt), PollDue, "stuck"),
        (proposed("{id: A, title: a}, {id: B, title: b, depends_on: A}"), Idle, "develop B"),
        (
            proposed(one).step(RunEvent::Held {
                race: None,
                task: id("A"),
                commit: commit(),
                why: red,
                log: String::new(),
            }),
            Idle,
            "develop A",
        ),
        (
            proposed(one).step(RunEvent::Merged { task: id("A"), result: None, is_whole: true }),
            PollDue,
            "dissolve",
        ),
    ] {
        assert_eq!(night.agenda(&Observations { delivery, ..night.seen(9, ShipState::Gone) }), expected);
    }
}

#[test]
fn flag_runs_come_before_the_review_and_beside_a_landing() {
    let summary = serde_json::json!({"base": COMMIT, "files": 1, "lines": [1, 0], "listed": [], "flags": [], "untried": true});
    let untried =
        |night: Night, task| night.sent(task, Duty::Develop, "developer-2").submitted_with(task, &summary);
    let one = || untried(Night::of("{id: A, title: a}"), "A");
    let tried =
        RunEvent::Tried { task: id("A"), commit: COMMIT.parse().unwrap(), findings: Default::default() };
    let two =
        Night::of("{id: A, title: a}, {id: B, title: b}").sent("A", Duty::Develop, "developer-1").passed();
    check([
        (one(), 9, exited(), "try A"),
        (one().step(tried), 9, exited(), "review A"),
        (
            one().by(Party::council(), Command::Run(RunEvent::Stopped { task: Some(id("A")) })),
            9,
            exited(),
            "stuck",
        ),
        (untried(two, "B"), 9, exited(), "land A; try B"),
    ]);
    let night = one();
    assert_eq!(night.agenda(&Observations { trying: vec![id("A")], ..night.seen(9, exited()) }), "wait");
}

#[test]
fn a_task_keeps_away_from_files_that_others_are_in_and_takes_its_turn_after_a_conflict() {
    let night = || {
        Night::of("{id: A, title: a}, {id: B, title: Mend src/x.rs}, {id: C, title: c}").sent(
            "A",
            Duty::Develop,
            "developer-1",
        )
    };
    let with_changed = |night: &Night, file: &str| {
        let changing = HashMap::from([(id("A"), vec![file.to_owned()])]);
        night.agenda(&Observations { changing, ..night.seen(0, ShipState::Working) })
    };
    assert_eq!(with_changed(&night(), "src/y.rs"), "develop B");
    assert_eq!(with_changed(&night(), "src/x.rs"), "develop C");
    let mut last =
        night().sent("C", Duty::Develop, "developer-2").submitted("C").sent("C", Duty::Review, "reviewer-1");
    assert!(with_changed(&last, "src/x.rs").contains("develop B"));
    last.0.contested.insert("src/x.rs".into());
    assert!(!with_changed(&last, "src/x.rs").contains("develop B"));
}
