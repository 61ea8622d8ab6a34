//! The engine, on made-up runs.

use serde_json::json;

use super::*;

fn shell(command: &str, result: &str, exit: i32) -> Step {
    Step {
        kind: Kind::Shell,
        tool: "sh".into(),
        args: json!({"command": command}),
        path: None,
        result: result.into(),
        exit: Some(exit),
    }
}

fn edit(file: &str, text: impl ToString) -> Step {
    Step {
        kind: Kind::Edit,
        tool: "edit".into(),
        args: json!({"new": text.to_string()}),
        path: Some(file.into()),
        result: "ok".into(),
        exit: None,
    }
}

fn feed(state: &mut State, steps: impl IntoIterator<Item = Step>) -> Vec<(u64, Severity, Sign)> {
    let said = steps.into_iter().filter_map(|step| {
        state.observe(&step.read(&[]), || None);
        state.judge()
    });
    said.map(|each| (each.step, each.action, each.rule)).collect()
}

fn play(steps: impl IntoIterator<Item = Step>) -> Vec<(u64, Severity, Sign)> {
    feed(&mut State::default(), steps)
}

#[test]
fn a_loop_climbs_the_ladder_once_whatever_its_timings() {
    let run = |n: usize| {
        shell(
            "cargo test",
            &format!(
                "thread 'a' ({n}) panicked\n1 failed; finished in 0.{n}s at 12:00:{n:02}\npid {n}, 0x7f00{n:08}"
            ),
            101,
        )
    };
    let expected = [
        (3, Severity::Remind, Sign::Repeat),
        (5, Severity::Warn, Sign::Repeat),
        (7, Severity::Escalate, Sign::Repeat),
        (11, Severity::Stop, Sign::Score),
    ];
    assert_eq!(play((0..30).map(run)), expected);
}

#[test]
fn cycles_and_repeated_edits_are_no_progress() {
    let cycle = ["ls", "cat a", "cat b"].iter().cycle().take(5).map(|command| shell(command, "x", 0));
    assert_eq!(play(cycle), [(5, Severity::Remind, Sign::Cycle)]);
    let again = (0..3).map(|n| Step { result: format!("try {n}").into(), ..edit("a", "same") });
    assert_eq!(play(again), [(3, Severity::Remind, Sign::Repeat)]);
}

#[test]
fn healthy_work_draws_nothing() {
    let round = |n| {
        [
            edit("a", n),
            edit("a", n + 100),
            shell("cargo fmt", "", 0),
            shell("git status", "M a", 0),
            shell("cargo clippy", "ok", 0),
            shell("cargo test", &format!("left: {n}"), 101),
        ]
    };
    assert_eq!(play((0..10).flat_map(round)), []);
    assert_eq!(
        play((0..10).flat_map(|n| [
            shell(&format!("sed -i s/x/{n}/ a"), "", 0),
            shell("make", "", 0),
            shell("ls", "a", 0)
        ])),
        []
    );
    assert_eq!(
        play((0..20).map(|_| shell("sleep 5; legion mail inbox --unread | head", "0 messages", 0))),
        []
    );
    assert_eq!(play([shell("pytest", "boom", 1)].into_iter().chain((0..9).map(|n| edit("a", n)))), []);
}

#[test]
fn edits_that_do_not_move_a_failure_are_strikes() {
    let attempt =
        |n| [shell("cd x && pytest -q", &format!("a.py:{n}: KeyError, line {n}"), 1), edit("a.py", n)];
    let mut state = State::default();
    assert_eq!(
        feed(&mut state, (0..6).flat_map(attempt)),
        [(6, Severity::Warn, Sign::ThreeStrikes), (10, Severity::Escalate, Sign::FiveStrikes)]
    );
    assert!(
        state.objection(&edit("a.py", 9).read(&[])).is_some()
            && state.objection(&edit("b.py", 9).read(&[])).is_none()
    );
}

#[test]
fn polling_a_job_is_silent_and_a_pipe_hides_no_loop() {
    let poll = |_| {
        [
            shell("sleep 30; gh run view 1", "running", 0),
            shell("sleep 30", "", 0),
            shell("gh pr checks", "pending", 8),
        ]
    };
    assert_eq!(play((0..10).flat_map(poll)), []);
    let attempt =
        |n| [edit("a.py", n), shell("pytest 2>&1 | tail", &format!("--randomly-seed={n}\nFAILED x"), 0)];
    let mut state = State::default();
    assert_eq!(feed(&mut state, (0..4).flat_map(attempt)), [(6, Severity::Warn, Sign::ThreeStrikes)]);
    feed(&mut state, [shell("pytest 2>&1 | tail", "1 passed", 0)]);
    assert_eq!(state.verification(None), []);
}

#[test]
fn refusals_budget_and_lessons_bring_the_answer_forward() {
    let mut state = State::default();
    assert_eq!(state.note_pressure(85, 0).map(|advice| advice.rule), Some(Sign::Context));
    assert_eq!(state.note_pressure(90, 0), None);
    feed(&mut state, (0..3).map(|_| shell("ls", "", 0)));
    state.recurs = true;
    assert_eq!(state.judge().map(|each| (each.action, each.rule)), Some((Severity::Warn, Sign::Score)));
    let climbed: Vec<Severity> = (0..8)
        .filter_map(|_| {
            state.note_refusal();
            Some(state.judge()?.action)
        })
        .collect();
    assert_eq!(climbed, [Severity::Escalate, Severity::Stop]);
}

#[test]
fn checks_are_known_by_their_words_and_count_only_if_their_exit_code_does() {
    let found = |command: &str| {
        checks::run_by(command, &crate::base::shell::Script::read(command), &["./ci.sh fast".into()])
    };
    let known = [
        ("cd a && RUST_LOG=1 cargo +nightly test -p b", "cargo test"),
        ("uv run python -m pytest -x", "pytest"),
        ("npm run test:unit", "npm test"),
        ("npx tsc --noEmit", "tsc"),
        ("timeout 60 go vet ./...", "go vet"),
        ("./gradlew :app:test", "gradlew test"),
        ("mvn -q verify", "mvn verify"),
        ("make -j4", "make"),
        ("./ci.sh fast >log 2>&1", "./ci.sh fast"),
        ("set -o pipefail; tox | tail", "tox"),
        ("legion verify -- go test", "go test"),
    ];
    for (command, name) in known {
        assert_eq!(found(command), [(name.to_owned(), true)], "{command}");
    }
    for command in
        ["pytest | tail", "pytest || true", "pytest &", "pytest; echo done", "! pytest", "sh -c pytest | cat"]
    {
        assert_eq!(found(command), [("pytest".to_owned(), false)], "{command}");
    }
    for command in [
        "echo cargo test",
        "npm install jest",
        "pytest --help",
        "make clean",
        "legion verify -- true",
        "cargo run -- test",
    ] {
        assert_eq!(found(command), [], "{command}");
    }
}

#[test]
fn the_state_stays_small() {
    let mut state = State::default();
    feed(
        &mut state,
        (0..3000).flat_map(|n| {
            [
                edit(&format!("file-{n}"), n),
                shell("pytest", "boom", 1),
                shell("ls", "", 0),
                shell("ls", "", 0),
                shell("ls", "", 0),
            ]
        }),
    );
    assert!(serde_json::to_string(&state).unwrap().len() < 8000);
}
