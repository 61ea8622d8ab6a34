//! The governor, on the events of a harness.

use serde_json::{Value, json};

use crate::runs::{PASS, WORK};
use crate::support::{World, column, fixture, payload, race, text, write};

/// An agent called `ada`, in conversation `c`, in a Rust project.
struct Agent(World);

fn shell(command: &str, output: &str, exit: i32) -> Value {
    let mut event =
        payload(if exit == 0 { "claude/post-tool-shell-ok" } else { "claude/post-tool-shell-fail" }, "c");
    event["tool_input"]["command"] = command.into();
    match exit {
        0 => event["tool_response"]["stdout"] = output.into(),
        _ => event["error"] = format!("Exit code {exit}\n{output}").into(),
    }
    event
}

fn edit(name: &str, text: impl ToString) -> Value {
    let mut event = payload(&format!("claude/{name}"), "c");
    event["tool_input"] = json!({"file_path": "src/lib.rs", "new_string": text.to_string()});
    event
}

impl Agent {
    fn new(settings: &str) -> Self {
        let w = World::with_boss();
        write(&w.hub.join("config.yaml"), settings);
        w.sh("touch Cargo.toml; git add -A; git commit -qm cargo");
        w.register(&["ada"]);
        w.hook("claude/session-start", "c").by("ada").says();
        Self(w)
    }

    fn hears(&self, event: &Value) -> String {
        self.0.cmd("legion hook").stdin(event.to_string()).says()
    }

    fn stop(&self) -> String {
        self.0.hook("claude/stop", "c").says()
    }

    fn prompt(&self, words: &str) {
        let mut event = payload("claude/user-prompt-submit", "c");
        event["prompt"] = words.into();
        self.hears(&event);
    }

    /// The same step many times, and all that was said, by step.
    fn repeat(&self, times: usize) -> Vec<(usize, String)> {
        let said = (1..=times).map(|step| (step, self.hears(&shell("ls", &format!("took {step}ms"), 0))));
        said.filter(|(_, words)| !words.is_empty()).collect()
    }

    fn status(&self) -> Value {
        self.0.cmd("legion governor status ada").json()
    }
}

fn steps(said: &[(usize, String)]) -> Vec<usize> {
    said.iter().map(|(step, _)| *step).collect()
}

#[test]
fn a_loop_is_answered_once_on_each_rung_reported_and_remembered() {
    let ada = Agent::new("governor.mode: steer");
    let said = ada.repeat(8);
    assert_eq!(steps(&said), [3, 5, 7]);
    assert!(
        said[0].1.contains("`ls` has been repeated 2 times") && said[0].1.lines().count() == 2,
        "{said:?}"
    );
    assert_eq!(column(&ada.0.cmd("legion inbox").json(), "kind"), ["governor_escalate"]);
    let ships = ada.0.cmd("fleet missions").json();
    assert_eq!(
        (&ships[0]["handle"], &ships[0]["needs"]),
        (&json!("ada"), &json!(["stalled for 7 steps on `ls`"]))
    );

    ada.0
        .cmd("legion governor diagnose --cause 'The folder is empty' --approach 'Look elsewhere'")
        .by("ada")
        .ok();
    assert_eq!(ada.0.cmd("legion governor lessons").json()[0]["times"], 1);
    ada.prompt("[legion] You have new mail");
    assert_eq!(ada.status()["stall"], 7);
    ada.prompt("Try again");
    assert!(ada.repeat(3)[0].1.contains("│ Cause: The folder is empty"));
    assert_eq!(ada.0.cmd("legion governor reset ada").json()["steps"], 0);
}

#[test]
fn the_settings_say_how_much_is_said_and_where() {
    let unset = Agent::new("");
    assert_eq!((unset.repeat(7), unset.stop().as_str()), (vec![], ""));
    assert_eq!(column(&unset.status()["interventions"], "action"), ["remind", "warn", "escalate"]);
    assert_eq!(unset.0.cmd("legion inbox").json(), json!([]));

    let terse = Agent::new("governor: {mode: steer, minAction: warn, history: 5, channel: system}");
    let said = terse.repeat(5);
    assert!(steps(&said) == [5] && said[0].1.contains("Earlier, step 3, remind"), "{said:?}");
    terse.hears(&shell("cargo test", "boom", 101));
    let card = terse.0.hook("claude/session-start-compact", "c").says();
    assert!(card.contains("Checks: `cargo test` fail") && card.contains("Governor (warn)"), "{card}");
}

#[test]
fn a_governor_that_is_off_keeps_nothing_until_it_is_on_again() {
    let ada = Agent::new("governor.mode: off");
    ada.0.sh("touch unchecked");
    assert_eq!((ada.repeat(7), ada.stop().as_str()), (vec![], ""));
    let status = ada.status();
    assert_eq!(
        [&status["mode"], &status["steps"], &status["interventions"]],
        [&json!("off"), &json!(0), &json!([])]
    );

    ada.0.cmd("legion config set governor.mode steer").ok();
    assert_eq!(steps(&ada.repeat(3)), [3]);
    ada.0.cmd("legion config set governor.mode off").ok();
    assert_eq!((ada.repeat(7), &ada.status()["steps"]), (vec![], &json!(0)));
}

#[test]
fn the_settings_move_the_ladder_the_window_the_checks_and_the_continuations() {
    let ada = Agent::new("governor: {mode: steer, window: 2, checks: [./ci/run-*], continuations: 1}");
    ada.0.cmd("legion config set governor.ladder 1 3 7").ok();
    assert_eq!(steps(&ada.repeat(8)), [2, 4, 8]);
    ada.prompt("Go on");
    let cycle = ["a", "b", "c"].iter().cycle().take(9);
    assert_eq!(cycle.map(|file| ada.hears(&shell(&format!("cat {file}"), "", 0))).collect::<String>(), "");

    ada.0.sh("touch unchecked");
    assert_eq!([(); 2].map(|()| ada.stop().is_empty()), [false, true]);
    ada.prompt("Go on");
    ada.hears(&shell("ci/run-all --fast", "", 0));
    assert_eq!(ada.stop(), "");

    for (setting, expected) in [
        ("governor.ladder 4 2 6", "rising"),
        ("governor.window 0", "from 1"),
        ("team.echoFinding 85", "at most 1"),
    ] {
        let ran = ada.0.cmd(&format!("legion config set {setting}")).run();
        assert!(ran.stderr.contains(expected), "{ran:?}");
    }
}

#[test]
fn enforce_denies_the_repeated_call_and_the_fourth_strike() {
    let ada = Agent::new("governor.mode: enforce");
    let before = |command: &str| {
        let mut event = payload("claude/pre-tool-shell", "c");
        event["tool_input"]["command"] = command.into();
        ada.hears(&event)
    };
    ada.repeat(3);
    assert!(before("ls").contains("denied") && before("ls src").is_empty());

    let attempt =
        |n| ada.hears(&shell("cargo test", "KeyError", 101)) + &ada.hears(&edit("post-tool-edit", n));
    assert!((0..3).map(attempt).collect::<String>().contains("src/lib.rs has been edited 3 times"));
    assert!(ada.hears(&edit("pre-tool-edit", 4)).contains("legion governor diagnose"));

    ada.0.register(&["rev"]);
    ada.0
        .cmd("legion team form --member ada=developer --member rev=reviewer --plan -")
        .stdin("[{id: T1, title: t}]")
        .ok();
    ada.0.cmd("legion task claim T1").by("ada").ok();
    ada.0.cmd("legion task submit T1 --summary done").by("ada").fails(3, "diagnose-first");
    ada.0.cmd("legion governor diagnose --cause 'A stale key' --approach 'Rebuild it'").by("ada").ok();
    assert_eq!(ada.hears(&edit("pre-tool-edit", 4)), "");
    assert!((3..5).map(attempt).collect::<String>().contains("The Council is being told"));
    assert!(text(&ada.0.cmd("fleet needs").json()[0]["question"]).contains("edited 5 times"));
}

#[test]
fn a_stop_is_continued_only_for_unchecked_changes_and_at_most_three_times() {
    let ada = Agent::new("governor.mode: steer");
    assert_eq!(ada.stop(), "");
    ada.0.sh("echo edited by the shell >>readme");
    ada.hears(&shell("cargo test | tail", "ok", 0));
    assert_eq!([(); 5].map(|()| ada.stop().contains("Run `cargo test`")), [true, true, true, false, false]);

    ada.prompt("Go on");
    ada.hears(&shell("cd . && cargo test", "1 failed", 101));
    assert!(ada.stop().contains("`cargo test` failed"));
    ada.hears(&shell("cargo test", "ok", 0));
    ada.0.sh("git commit -qam checked");
    assert_eq!(ada.stop(), "");
    assert_eq!(ada.0.cmd("legion receipt list").json(), json!([]));
    ada.0.sh("touch new");
    assert_eq!(ada.status()["checks"], json!([{"check": "cargo test", "status": "stale"}]));

    let unknown = Agent::new("governor.mode: steer");
    unknown.0.sh("git rm -q Cargo.toml");
    assert_eq!(unknown.stop(), "");
}

#[test]
fn a_stop_reads_receipts_whatever_hid_the_exit_code() {
    let ada = Agent::new("governor.mode: steer\nchecks: [test -e done, test -e readme]");
    let piped = |line: &str| {
        ada.0.cmd("sh -c").arg(line).by("ada").ok();
        ada.hears(&shell(line, "", 0));
        ada.prompt("Go on");
        ada.stop()
    };
    assert!(piped("touch work; legion verify -- true | tail").contains("Run `test -e done`"));
    assert!(piped("legion verify | tail").contains("`test -e done` failed"));
    assert_eq!(piped("touch done; legion verify 2>&1 | tail"), "");
    assert!(piped("touch more").contains("files have changed"));
    assert_eq!(piped("legion verify -- sh -c 'ls more' | tail"), "");

    ada.0.register(&["rev"]);
    let form = "legion team form --member ada=developer --member rev=reviewer --plan -";
    ada.0.cmd(form).stdin("[{id: T1, title: t}]").ok();
    assert!(piped("legion task claim T1").contains("legion task block T1"));
    assert_eq!(
        piped("touch last; git add -A; git commit -qm work; legion task submit T1 --summary x | tail"),
        ""
    );
}

#[test]
fn a_ship_whose_turn_is_over_is_told_only_to_stop() {
    let stops = format!(
        "hook() {{ echo \"{{\\\"hook_event_name\\\": \\\"$1\\\"}}\" | legion hook; }}
         hook SessionStart; touch broken; hook Stop >$HOME/before
         rm broken; {{ {WORK}; }} 2>&1 | tail >$HOME/hints; hook Stop >$HOME/after; touch $HOME/stopped"
    );
    let waits = format!("until [ -e $HOME/stopped ]; do sleep 0.05; done; {PASS}");
    let w = World::planned(&stops, &waits, "tasks: [{id: T1, title: First}]");
    w.assert_clean(&w.running("").json());
    let [before, hints, after] = ["before", "hints", "after"].map(|file| w.sh(&format!("cat ../{file}")));
    assert!(before.contains("Governor") && !after.contains("Governor"), "{before}\n{after}");
    assert!(hints.contains("so stop") && !hints.contains("mail await"), "{hints}");
}

#[test]
fn exit_codes_are_read_as_each_harness_gives_them() {
    let w = World::with_boss();
    for (harness, name, standing) in [
        ("gemini", "ok", "pass"),
        ("gemini", "fail", "fail"),
        ("codex", "ok", "pass"),
        ("codex", "fail", "fail"),
    ] {
        let unit = format!("{harness}-{name}");
        let mut event = payload(&format!("{harness}/post-tool-shell-{name}"), &unit);
        let transcript = w.home.join(format!("rollout-{unit}"));
        (event["tool_input"]["command"], event["transcript_path"]) = ("pytest".into(), json!(transcript));
        let checks = |event: &Value| {
            w.cmd(&format!("legion hook --harness {harness}")).by(&unit).stdin(event.to_string()).says();
            w.cmd(&format!("legion governor status {unit}")).json()["checks"].clone()
        };
        if harness == "codex" {
            assert_eq!(checks(&event), json!([]));
            event["tool_use_id"] = "second".into();
            write(
                &transcript,
                json!({"payload": {"item": {"id": "second", "exit_code": i32::from(name == "fail")}}})
                    .to_string(),
            );
        }
        assert_eq!(checks(&event)[0]["status"], standing, "{unit}");
    }
}

#[test]
fn a_full_context_draws_advice_to_hand_off() {
    let ada = Agent::new("governor.mode: steer");
    let (mut event, file) = (shell("ls", "", 0), ada.0.home.join("transcript"));
    write(&file, json!({"message": {"id": "a", "usage": {"cache_read_input_tokens": 170_000}}}).to_string());
    event["transcript_path"] = json!(file);
    event["context_window"] = json!({"context_window_size": 200_000});
    assert!(ada.hears(&event).contains("85% full"));
}

#[test]
fn parallel_calls_lose_no_step_and_neither_damage_nor_size_blocks_the_agent() {
    let ada = Agent::new("governor.mode: enforce");
    race(16, |n| ada.hears(&shell(&format!("cat {n}"), "", 0)));
    assert_eq!(ada.status()["steps"], 16);
    for damage in ["{\"steps\": ", "\0\0\0", "{\"stall\": 4294967295, \"steps\": 18446744073709551615}"] {
        write(&ada.0.hub.join("units/ada/governor.json"), damage);
        assert_eq!(ada.hears(&shell("cat big", &"line 1 of many\n".repeat(300_000), 0)), "");
        assert_eq!(ada.0.hook("claude/pre-tool-shell", "c").says(), "");
    }
}

#[test]
fn a_replay_gives_the_live_result_and_passes_over_a_bad_line() {
    let ada = Agent::new("");
    ada.repeat(5);
    let step = json!({"kind": "shell", "tool": "Bash", "args": {"command": "ls"}, "result": "", "exit": 0});
    let log = format!("\u{feff}{step}\r\n\r\nnot json\r\n{}", format!("{step}\r\n").repeat(4));
    let ran = ada.0.cmd("legion governor replay - --format json").stdin(log).ok();
    assert_eq!(ran.json(), json!({"steps": 5, "interventions": ada.status()["interventions"]}));
    assert!(ran.stderr.contains("line 3 is no step") && ran.stderr.lines().count() == 1, "{ran:?}");
}

#[test]
fn a_transcript_replays_as_the_hooks_of_the_same_run_were_answered() {
    for harness in ["claude", "codex"] {
        let w = World::with_boss();
        let transcript = fixture(&format!("transcripts/{harness}.jsonl"));
        let hooks = std::fs::read_to_string(fixture(&format!("transcripts/{harness}-hooks.jsonl"))).unwrap();
        for line in hooks.lines() {
            let mut event: Value = serde_json::from_str(line).unwrap();
            (event["transcript_path"], event["cwd"]) = (json!(transcript), json!(w.repo));
            w.cmd(&format!("legion hook --harness {harness}")).by("ada").stdin(event.to_string()).says();
        }
        let live = w.cmd("legion governor status ada").json();
        assert_eq!(
            column(&live["interventions"], "rule"),
            ["same-error", "own-script", "repeat"],
            "{harness}"
        );

        let clean = std::fs::read_to_string(&transcript).unwrap();
        for text in [format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")), clean] {
            let ran = w.cmd("legion governor replay - --format json").stdin(text).ok();
            assert_eq!(ran.json(), json!({"steps": live["steps"], "interventions": live["interventions"]}));
            assert_eq!(ran.stderr, "");
        }
    }
}

#[test]
fn a_rollout_without_items_is_replayed_from_its_calls_and_a_prompt_starts_over() {
    let forms = [
        ("exec_command", json!({"cmd": "make"}), "Process exited with code 2\nOutput:\nboom".to_owned()),
        ("shell_command", json!({"command": "make"}), "Exit code: 2\nOutput:\nboom".to_owned()),
        (
            "shell",
            json!({"command": ["bash", "-lc", "make"]}),
            json!({"output": "boom", "metadata": {"exit_code": 2}}).to_string(),
        ),
    ];
    let line = |payload: Value| format!("{}\n", json!({"type": "response_item", "payload": payload}));
    let call = |(name, arguments, output): (&str, Value, String)| {
        line(
            json!({"type": "function_call", "call_id": "c", "name": name, "arguments": arguments.to_string()}),
        ) + &line(json!({"type": "function_call_output", "call_id": "c", "output": output}))
    };
    let turn = line(json!({"type": "user_message", "message": "Build it"})) + &forms.map(call).concat();
    let replayed = World::new().cmd("legion governor replay -").stdin(turn.repeat(2)).json();
    let seen = column(&replayed["interventions"], "seen");
    assert_eq!(seen, ["`make` has been repeated 2 times with nothing new"; 2]);
}

#[test]
fn the_dispatcher_restarts_a_ship_that_was_told_to_stop() {
    let spins = format!(
        "[ -e $HOME/spun ] || {{ touch $HOME/spun; for n in $(seq 12); do echo '{}' | legion hook; done; sleep 600; }}\n{WORK}",
        json!({"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {}, "tool_response": "x"})
    );
    let w = World::planned(&spins, PASS, "tasks: [{id: T1, title: First}]");
    w.assert_clean(&w.running("").json());
    assert!(w.team_log().contains("was stopped by the governor"), "{}", w.team_log());
}
