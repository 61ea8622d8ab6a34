//! The engine, on made-up runs.

use serde_json::json;

use super::step::Kind;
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
        state.observe(&step, || step.exit, || None);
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
    assert!(state.objection(&edit("a.py", 9)).is_some() && state.objection(&edit("b.py", 9)).is_none());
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
        checks::run_by(
            command,
            &crate::base::shell::Script::read(command),
            &["./ci.sh fast".into()],
            &["zig b*".into()],
        )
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
        ("zig build -Dfast", "zig b*"),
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

/// More new steps than the window holds.
fn other_work(round: usize) -> impl Iterator<Item = Step> {
    (0..9).map(move |n| shell(&format!("cat {round}-{n}"), "text", 0))
}

/// The steps of each round, with other work after them.
fn spread<const N: usize>(rounds: usize, steps: impl Fn(usize) -> [Step; N]) -> Vec<(Severity, Sign)> {
    let said = play((0..rounds).flat_map(|n| steps(n).into_iter().chain(other_work(n))));
    said.into_iter().map(|(_, action, rule)| (action, rule)).collect()
}

#[test]
fn the_same_result_is_counted_beyond_the_window() {
    let search = |_| [shell("grep -r x .", "a: x", 0)];
    assert_eq!(spread(4, search), []);
    assert_eq!(
        spread(30, search),
        [(Severity::Warn, Sign::SameResult), (Severity::Escalate, Sign::SameResult)]
    );
    assert_eq!(spread(5, |n| [edit("a", "same"), edit("b", n)]), [(Severity::Warn, Sign::SameResult)]);
    let look = |_| [Step { kind: Kind::Read, ..edit("a", "") }];
    assert_eq!(spread(30, look), [(Severity::Remind, Sign::SameResult)]);
}

#[test]
fn only_an_attempt_is_counted_across_edits() {
    let tried = |script: &str, result: &str, exit| {
        let run = shell(&format!("cd /p && python3 {script}"), result, exit);
        spread(5, |n| [edit("/p/try.py", n), edit(&format!("file-{n}"), n), run.clone()])
    };
    assert_eq!(tried("try.py", "got 3", 0), [(Severity::Warn, Sign::SameResult)]);
    assert_eq!(tried("theirs.py", "boom", 1), [(Severity::Warn, Sign::SameError)]);
    assert_eq!(tried("try.py", "All passed", 0), []);
    assert_eq!(tried("theirs.py", "got 3", 0), []);
    assert_eq!(spread(9, |n| [edit("a", n), shell("grep -r old .", "", 1), shell("pytest", "ok", 0)]), []);
}

#[test]
fn varied_arguments_that_meet_one_error_are_counted() {
    let echoed = |n| {
        let command = format!("python try{n}.py");
        let result = format!("{command}\r\n  File \"try{n}.py\", line {n}\r\nImportError: no module x");
        Step { exit: None, ..shell(&command, &result, 0) }
    };
    assert_eq!(play((0..6).map(echoed)), [(5, Severity::Warn, Sign::SameError)]);
    assert_eq!(play((0..9).map(|n| shell(&format!("deploy {n}"), &format!("Error: step {n}"), 1))), []);
    assert_eq!(play((0..9).map(|n| shell(&format!("grep {n} a"), "Exit code 1", 1))), []);
}

#[test]
fn edits_through_the_shell_are_strikes() {
    let edits = [
        "sed -i 's/a/NEW/' src/a.py",
        "cd src && cat >a.py <<'EOF'\nNEW\nEOF",
        "cat <<EOF > ./src/a.py\nNEW\nEOF",
        "echo NEW | tee -a src/a.py",
        "cp /tmp/NEW src/a.py",
        "git apply <<EOF\n--- a/src/a.py\n+++ b/src/a.py\n+NEW\nEOF",
        "python3 - <<EOF\np = 'src/a.py'\nopen(p, 'w').write('NEW')\nEOF",
    ];
    let fails = shell("pytest >log; cat log", "FAILED x", 0);
    for command in edits {
        let by_shell = |n: u8| shell(&command.replace("NEW", &n.to_string()), "", 0);
        let attempts = [edit("/p/src/a.py", 0), by_shell(1), by_shell(2)];
        let mut state = State::default();
        let said = feed(&mut state, attempts.into_iter().flat_map(|edit| [fails.clone(), edit]));
        assert_eq!(said, [(6, Severity::Warn, Sign::ThreeStrikes)], "{command}");
        assert!(state.objection(&by_shell(3)).is_some(), "{command}");
    }
    let at_once = |n| shell(&format!("sed -i s/x/{n}/ a.py && pytest"), "KeyError", 1);
    assert_eq!(play((0..3).map(at_once)), [(3, Severity::Warn, Sign::ThreeStrikes)]);
}

#[test]
fn the_agents_own_script_takes_strikes_and_verifies_nothing() {
    let mut state = State::default();
    feed(&mut state, [shell("cat >repro.py <<EOF\nassert f()\nEOF", "", 0)]);
    let attempt = |n| [shell("python repro.py", "AssertionError", 1), edit("a.py", n)];
    let expected = [(10, Severity::Warn, Sign::SameError), (11, Severity::Warn, Sign::OwnScript)];
    assert_eq!(feed(&mut state, (0..5).flat_map(attempt)), expected);
    assert_eq!(state.owes.as_deref(), Some("a.py"));
    feed(&mut state, [shell("python repro.py", "ok", 0)]);
    let at_stop = state.on_stop(None, Some("pytest"), None, || false);
    assert_eq!(at_stop.map(|each| each.rule), Some(Sign::Unverified));
}

#[test]
fn a_test_of_the_old_code_is_no_repeat_and_no_failure() {
    let fails = || shell("pytest", "FAILED old", 1);
    let round =
        |n| [edit("a", n), fails(), shell("git stash", "Saved", 0), fails(), shell("git stash pop", "", 0)];
    assert_eq!(play((0..2).flat_map(round)), []);

    let mut state = State::default();
    let at_once = shell("git stash -q && pytest; git stash pop", "FAILED new", 0);
    feed(&mut state, [edit("a", 1), shell("pytest", "ok", 0), at_once, shell("git stash", "", 0), fails()]);
    assert_eq!(state.verification(None), [("pytest", "stale")]);
    feed(&mut state, [shell("git stash pop && pytest", "FAILED new", 1)]);
    assert_eq!(state.verification(None), [("pytest", "fail")]);
}

#[test]
fn a_file_may_be_rebuilt_in_pieces_but_not_changed_back_and_forth() {
    let rebuild = |n| {
        ["rm new", "head -9 a >new", "echo >>new", &format!("echo {n} >>new"), "tail -9 a >>new", "mv new a"]
            .map(|command| shell(command, "", 0))
    };
    assert_eq!(play((0..9).flat_map(rebuild)), []);
    let back_and_forth = ["sed -i s/x/y/ a", "sed -i s/y/x/ a"].iter().cycle().take(5);
    assert_eq!(
        play(back_and_forth.map(|command| shell(command, "", 0))),
        [(5, Severity::Remind, Sign::Cycle)]
    );
}

#[test]
fn a_last_look_is_free_and_a_loop_of_looks_is_not() {
    let look = |_| [shell("git diff", "+x", 0), shell("pytest", "ok", 0), shell("git status", "M a", 0)];
    assert_eq!(play((0..2).flat_map(look)), []);
    assert_eq!(play((0..3).flat_map(look)), [(8, Severity::Remind, Sign::Cycle)]);
    assert_eq!(play((0..3).map(|_| shell("git diff", "+x", 0))), [(3, Severity::Remind, Sign::Repeat)]);
}

#[test]
fn the_ladder_moves_the_score_with_it_but_never_onto_healthy_work() {
    assert_eq!(tuning::Tuning::default(), (&crate::hub::settings::Settings::default()).into());
    let with = |ladder| {
        let mut state = State::default();
        state.tuning.ladder = ladder;
        state
    };
    let said = feed(&mut with([5, 8, 12]), (0..20).map(|_| shell("ls", "a", 0)));
    assert_eq!(said.iter().map(|(step, ..)| *step).collect::<Vec<_>>(), [6, 9, 13, 17]);

    let mut strict = with([1, 2, 3]);
    strict.note_pressure(0, 90);
    assert_eq!(feed(&mut strict, [shell("pytest", "a", 1), edit("a", 1), shell("pytest", "b", 1)]), []);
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
