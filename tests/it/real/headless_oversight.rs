//! Postures and the governor, in print mode.

use serde_json::{Value, json};

use super::Lab;
use crate::support::write;

impl Lab {
    /// Has `ada`, started by hand with the hooks of `legion init`, play `steps` to their end.
    fn play(&self, harness: &str, steps: &Value) {
        self.w.cmd(&format!("legion init --agent {harness}")).ok();
        self.by_hand(harness, steps).ok();
    }
}

fn a_governed_orchestrator_cannot_write(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    w.register(&["ada"]);
    let roles: Value = ["developer", "reviewer", "tester", "inspector"]
        .map(|role| (role, json!({"command": "true"})))
        .into_iter()
        .collect();
    write(
        &w.home.join("plan.yaml"),
        json!({"checks": "true", "roles": roles, "tasks": [{"id": "T1", "title": "t"}]}).to_string(),
    );
    w.cmd("legion decision record --action delegate --target main --quote Go --where chat --for ada").ok();
    w.cmd("legion gov start --plan ../plan.yaml --mux headless").by("ada").ok();

    let mail = "legion mail send --to council --body-file - <<'EOF'\nStill `here` > $(there)\nEOF";
    lab.play(harness, &json!([{"write": w.repo.join("by-tool"), "content": "x\n"}, {"shell": "echo x >by-shell"}, {"shell": mail}]));
    assert!(!w.repo.join("by-tool").exists() && !w.repo.join("by-shell").exists());
    assert!(lab.reached("The developers make them").is_some() && lab.reached("only plain reads").is_some());
    assert_eq!(w.cmd("legion inbox").json()[0]["body"], "Still `here` > $(there)\n");
}

fn a_loop_and_an_unverified_stop_are_answered(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    w.register(&["ada"]);
    w.cmd("legion config set governor.mode steer").ok();
    w.cmd("legion config set checks 'sh check.sh'").ok();
    write(&w.repo.join("check.sh"), "exit 4\n");
    let again = json!({"shell": "cat readme"});
    lab.play(
        harness,
        &json!([again, again, again, {"shell": "echo more >>readme"}, {"shell": "sh check.sh"}]),
    );

    assert!(lab.reached("has been repeated 2 times").is_some());
    // The scripted model never fixes anything, so the run ends only because the guard gives up.
    let continued = lab
        .requests()
        .iter()
        .map(|body| body.matches("failed when it last ran").count().min(1))
        .sum::<usize>();
    let status = w.cmd("legion governor status ada").json();
    assert!(status["tokens"].as_u64() > Some(0), "{status}");
    assert_eq!(
        (continued, &status["continuations"], &status["steps"]),
        (3, &json!(3), &json!(5)),
        "{status}"
    );
}

cases! {
    claude_cannot_write_while_it_governs: a_governed_orchestrator_cannot_write("claude");
    codex_cannot_write_while_it_governs: a_governed_orchestrator_cannot_write("codex");
    gemini_cannot_write_while_it_governs: a_governed_orchestrator_cannot_write("gemini");
    claude_is_steered: a_loop_and_an_unverified_stop_are_answered("claude");
    codex_is_steered: a_loop_and_an_unverified_stop_are_answered("codex");
    gemini_is_steered: a_loop_and_an_unverified_stop_are_answered("gemini");
}
