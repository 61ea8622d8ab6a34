//! An ACP agent at work: its prompts, its pane, its usage and its names.

use serde_json::{Value, json};

use super::{diligent, usage};
use crate::runs::{PASS, WORK};
use crate::support::{World, column, text, until, write};

#[test]
fn the_brief_and_later_mail_arrive_whole_as_prompts_and_nothing_is_typed() {
    let w = World::with_boss();
    let brief = format!("Begin.\n{}\nThe end of the brief.", "A long line. ".repeat(1000));
    let turns = json!([[{"say": "Hello \u{1b}]2;title\u{7}"}, {"say": "there"}, {"run": "echo from-the-tool", "ask": false}]]);
    let spawn = w.cmd("legion spawn --handle ada --acp").arg(w.acp_agent("ada", &turns));
    assert_eq!(spawn.arg("--task").arg(&brief).json()["rung"], true);
    let first = w.await_turns(1);
    assert!(first.starts_with("You are ada") && first.contains("│ The end of the brief."), "{first}");
    let pane = w.await_output("ada", "  │ from-the-tool");
    assert!(pane.contains("Hello \\u{1b}]2;title\\u{7}there\n● run echo from-the-tool\n"), "{pane}");

    let body = format!("{}\n/clear", "word ".repeat(500));
    assert_eq!(w.cmd("legion send --to ada --body").arg(&body).by("boss").json()["rung"], true);
    let second = w.await_turns(2);
    assert!(second.contains("from boss") && second.contains("word \n│ /clear"), "{second}");
    w.cmd("legion unit nudge ada --message 'go on'").ok();
    assert_eq!(w.await_turns(3), "[council] go on");
    assert_eq!(w.event_names("ada"), format!("launched ready{}", " turnStarted turnEnded".repeat(3)));
    w.cmd("legion unit clear ada").fails(1, "no-context");
}

#[test]
fn mail_that_comes_in_mid_turn_is_the_next_prompt_and_comes_once() {
    let w = World::with_boss();
    let busy =
        json!([[{"run": "touch $HOME/busy; until [ -e $HOME/go ]; do sleep 0.05; done", "ask": false}]]);
    w.spawning_acp(&busy, "--mux headless").ok();
    until("the tool call", || w.home.join("busy").exists());
    w.send("boss", "ada", "first-letter");
    w.send("boss", "ada", "second-letter");
    assert_eq!(w.prompts().len(), 1);
    write(&w.home.join("go"), "");
    let second = w.await_turns(2);
    assert!(second.contains("first-letter") && second.contains("second-letter"), "{second}");
    w.send("boss", "ada", "third-letter");
    assert!(!w.await_turns(3).contains("first-letter"));
}

#[test]
fn an_agent_left_asleep_gets_its_brief_with_its_first_mail() {
    let w = World::with_boss();
    assert_eq!(w.spawning_acp(&json!([]), "--mux headless --no-wake --model big").json()["state"], "idle");
    assert_eq!(w.heard().last().unwrap()["params"]["value"], "big");
    w.send("boss", "ada", "wake-up");
    let prompt = w.await_turns(1);
    assert!(prompt.contains("the brief") && prompt.contains("wake-up"), "{prompt}");
}

#[test]
fn stopping_is_a_cancel_and_then_a_kill() {
    for (how, cancelled) in [("politely", true), ("deafly", false)] {
        let w = World::new();
        let turns = json!([[{"run": "echo $PPID >$HOME/pid", "ask": false}, {"tokens": [7, 3]}, {"say": "hanging"}, {"hang": how}]]);
        let id = text(&w.spawning_acp(&turns, "--mux headless").json()["agent"]["id"]);
        w.await_output("ada", "hanging");
        w.cmd("legion unit close ada").ok();
        assert_eq!(w.heard().last().unwrap()["method"] == "session/cancel", cancelled);
        assert_eq!(w.usage(&id)["inputTokens"], if cancelled { json!(7) } else { Value::Null });
        assert_eq!(w.sh("ps -o stat= -p $(cat ../pid) | grep -v Z || true"), "");
    }
}

#[test]
fn usage_is_summed_over_turns_and_restarts_and_what_is_unknown_is_null() {
    let w = World::with_boss();
    w.spawn("script", "true");
    assert_eq!(w.usage("script"), json!({"inputTokens": null, "outputTokens": null, "costUsd": null}));
    let turns = json!([[{"tokens": [100, 10], "cost": 0.1}], [{"tokens": [200, 20], "cost": 0.3}]]);
    w.spawning_acp(&turns, "--mux headless").ok();
    w.await_turns(1);
    w.send("boss", "ada", "more");
    w.await_turns(2);
    assert_eq!(w.usage("ada"), usage(300, 30, 0.3));
    w.cmd("legion unit restart ada").ok();
    w.await_turns(3);
    assert_eq!(w.usage("ada"), usage(400, 40, 0.4));
    assert!(w.cmd("legion unit show ada --format table").ok().stdout.contains("$0.40"));
}

#[test]
fn prices_give_money_to_an_agent_that_reports_only_tokens() {
    let w = World::new();
    w.spawning_acp(&json!([[{"tokens": [2_000_000, 100_000]}]]), "--mux headless --model Big-2.5").ok();
    w.await_turns(1);
    assert_eq!(w.usage("ada"), usage(2_000_000, 100_000, Value::Null));
    w.cmd("legion config set prices.acp '{input: 1, output: 1}'").ok();
    assert_eq!(w.usage("ada")["costUsd"], 2.1);
    w.cmd("legion config set prices.big-2.5.input 2.50").ok();
    w.cmd("legion config set prices.big-2.5.output 10").ok();
    assert_eq!(w.usage("ada")["costUsd"], 6.0);
    w.cmd("tmux -L board new-session -d -x 110 -y 30 'unset TMUX TMUX_PANE; fleet board'").ok();
    until("the board", || w.tmux("-L board capture-pane -p").matches("2.1M tokens, $6.00").count() == 2);
}

#[test]
fn a_harness_named_in_the_settings_serves_wherever_a_harness_is_named() {
    let w = World::new();
    let line = w.acp_agent("mine", &diligent());
    assert!(w.cmd("legion spawn --harness mien").fails(2, "usage").contains("goose"));
    w.cmd("legion config set harnesses.mine.acp").arg(&line).ok();
    w.cmd("legion config set harnesses.other.acp 'no-such-program --acp'").ok();
    assert_eq!(w.cmd("legion config get harnesses.Mine.acp").json()["value"], line.as_str());
    w.cmd("legion spawn --harness other").fails(1, "no-harness");

    write(&w.home.join("picky.md"), "---\nharness: mine\n---\nBe blunt.\n");
    let spawned = w.cmd("legion spawn --agent-file ../picky.md --handle ada --mux headless").json();
    assert_eq!(spawned["agent"]["harness"], "mine");
    w.cmd("legion unit nudge ada").ok();
    until("the prompt", || w.prompts().iter().any(|prompt| prompt.contains("Be blunt.")));
    w.cmd("legion unit close ada").ok();

    w.plan_for(&json!({"harness": "mien"}));
    assert!(w.running("").fails(1, "bad-plan").contains("did you mean mine"));
    w.plan_for(&json!({"harness": "claude", "command": "true", "allow": "execute"}));
    assert!(w.running("").fails(1, "bad-plan").contains("only for an ACP agent"));
    w.plan_for(&json!({"harness": "mine", "allow": ["execute"]}));
    assert_eq!(column(&w.running("--dry-run").json()["spawns"], "harness"), ["mine"]);
    w.assert_clean(&w.running("").json());
}

#[test]
fn a_governed_run_shows_its_tokens_and_their_cost() {
    let w = World::new();
    let turns = json!([[{"tokens": [1000, 100], "cost": 0.25}, {"run": WORK}]]);
    let pass = json!({"command": PASS});
    let accept = json!({"command": "legion gov rule --verdict accept --evidence ran"});
    let roles = json!({"developer": {"acp": w.acp_agent("developer", &turns), "allow": "execute"},
        "reviewer": pass, "tester": pass, "inspector": accept});
    let plan =
        json!({"governed": true, "checks": "true", "roles": roles, "tasks": [{"id": "T1", "title": "t"}]});
    write(&w.home.join("plan.yaml"), plan.to_string());
    w.running("").ok();
    let run = &w.cmd("legion gov runs").json()[0];
    assert_eq!((&run["tokens"], &run["costUsd"]), (&json!(1100), &json!(0.25)));
    assert!(w.cmd("legion gov report").ok().stdout.contains("Model tokens: 1100. Cost: $0.25"));
}
