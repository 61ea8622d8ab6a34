//! A run with nobody there: what is found out first, and going on with a conversation after a limit.

use std::time::Duration;

use serde_json::{Value, json};

use super::Lab;
use crate::runs::PASS;
use crate::support::{Ran, text, until, within, write};

/// Time for a harness to start on a busy machine, or for a limit to end.
const SLOW: Duration = Duration::from_secs(150);

impl Lab {
    fn plan(&self, developer: &Value) {
        let wait = "until [ -e $HOME/over ]; do sleep 0.1; done";
        let roles = json!({"developer": developer, "reviewer": {"command": format!("{wait}; {PASS}")}});
        let plan =
            json!({"roles": roles, "checks": "true", "tasks": [{"id": "PLAY-job", "title": "Say hello"}]});
        write(&self.w.home.join("plan.yaml"), plan.to_string());
    }

    /// Does what the cure says, as a person would.
    pub(super) fn review_codexs_hooks(&self) {
        let pane = text(&self.cmd("legion spawn --harness codex --handle first-run --cwd .").json()["pane"]);
        let screen = || self.w.tmux(&format!("capture-pane -p -t {pane}"));
        until("the hooks to be trusted", || {
            for (dialog, keys) in [("Trust this folder?", "Enter"), ("Hooks need review", "2 Enter")] {
                screen().contains(dialog).then(|| self.w.tmux(&format!("send-keys -t {pane} {keys}")));
            }
            self.w.sh("cat ../.codex/config.toml").matches("trusted_hash").count() >= 8
        });
        self.cmd("legion unit close first-run").ok();
    }
}

fn a_new_machine_is_refused(harness: &str, needs: &[&str]) {
    let lab = Lab::new();
    lab.plan(&json!({"harness": harness, "unattended": true}));
    if harness != "codex" {
        lab.cmd("fleet run ../plan.yaml --dry-run").ok();
    }
    lab.w.sh("cd; rm -r .claude.json .codex .gemini");
    let said = lab.w.cmd("fleet run ../plan.yaml").fails(3, "not-ready");
    assert!(needs.iter().all(|need| said.contains(need)), "{said}");
    assert!(lab.log().is_empty());
}

fn codex_is_ready_after_its_cure() {
    let lab = Lab::new();
    lab.plan(&json!({"harness": "codex", "unattended": true}));
    lab.w.sh("sed -i /^projects/d ../.codex/config.toml");
    assert_eq!(lab.cmd("fleet run ../plan.yaml").fails(3, "not-ready").matches("first-run --cwd").count(), 1);
    lab.review_codexs_hooks();
    lab.cmd("fleet run ../plan.yaml --dry-run").ok();
}

/// Its sandbox is turned on by the user's own `--settings`, so nothing hides the placeholders from git.
fn claude_submits_from_a_sandbox_of_the_users() {
    let lab = Lab::new();
    write(&lab.w.home.join("mine.json"), json!({"sandbox": {"enabled": true}}).to_string());
    lab.plan(&json!({"harness": "claude", "args": ["--allowedTools", "Bash", "--permission-mode", "dontAsk", "--settings", lab.w.home.join("mine.json")]}));
    let job = "git status -s; echo hello >greeting; git add greeting; git commit -qm greet; legion task submit PLAY-job --summary s";
    lab.script("job", &json!([{"shell": job}]));
    lab.w.sh("touch ../over");
    lab.cmd("fleet run ../plan.yaml --mux headless").ok();
    assert_eq!(lab.w.sh("git ls-files"), "greeting\nreadme");
    assert!(lab.reached("?? .bashrc").is_some() && lab.reached("[legion] You are").is_some());
}

/// The server says that each reply read 100 tokens.
fn it_goes_on_after_a_limit(harness: &str, mux: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    lab.plan(&json!({"harness": harness, "unattended": true}));
    w.cmd("legion config set run.patience 3s").ok();
    w.cmd("legion config set run.backoff 2s").ok();
    if harness.starts_with("codex") {
        w.sh("sed -i '1i shell_environment_policy.inherit = \"core\"' ../.codex/config.toml");
    }
    if (harness, mux) == ("codex", "tmux") {
        lab.review_codexs_hooks();
    }
    // Any sooner, and these two would wait for the reset by themselves.
    let reset = match harness.trim_end_matches("-acp") {
        "claude" => 3600,
        "opencode" => 63,
        _ => 2,
    };
    lab.script("job", &json!([{"shell": "echo before-the-limit"}, {"error": "usage", "reset": reset}]));
    let run = lab.cmd(&format!("fleet run ../plan.yaml --mux {mux} --format json")).start();
    within(SLOW, "the limit", || {
        !w.sh("grep -ls '\"event\":\"limit' ../hub/units/*/events.jsonl || sleep 0.2").is_empty()
    });
    let commands = [
        "echo hello >greeting",
        "git add -A",
        "git commit -qm greet",
        "legion task submit PLAY-job --summary s",
    ];
    let steps =
        commands.map(|command| json!({"shell": command})).into_iter().chain([json!({"text": "All done."})]);
    lab.script("job", &steps.collect());

    let units = w.cmd("legion who --all").json();
    let is_the_ship = |unit: &&Value| text(&unit["handle"]).starts_with("PLAY-job");
    let ship = text(&units.as_array().unwrap().iter().find(is_the_ship).unwrap()["id"]);
    within(SLOW, "it to go on", || lab.reached("You are still").is_some());
    assert!(lab.requests()[lab.reached("You are still").unwrap()].contains("before-the-limit"));
    w.await_output(&ship, "All done.");
    until("the turn to end", || w.status(&ship) != "active");
    w.sh("touch ../over");
    let ran = Ran::of(run);
    assert_eq!((ran.code, w.sh("cat greeting").as_str()), (Some(0), "hello"), "{ran:?}");
    assert!(!w.team_log().contains("exited"), "{}", w.team_log());

    let is_a_reply = |request: &&Value| request["tools"] == true && request["step"]["error"].is_null();
    let replies = lab.log().iter().filter(is_a_reply).count() as u64;
    let counted = w.cmd("legion unit show").arg(&ship).json()["usage"]["inputTokens"].as_u64().unwrap();
    // Over ACP, a turn that ends in an error reports no tokens.
    let unreported = u64::from(harness.ends_with("-acp"));
    assert!(
        (100 * (replies - unreported)..=100 * replies).contains(&counted),
        "{counted} for {replies} replies"
    );
}

cases! {
    claude_is_refused_on_a_new_machine: a_new_machine_is_refused("claude", &["signed in"]);
    codex_is_refused_on_a_new_machine: a_new_machine_is_refused("codex", &["signed in", "hooks reviewed"]);
    gemini_is_refused_on_a_new_machine: a_new_machine_is_refused("gemini", &["signed in", "trust"]);
    claude_is_sandboxed_by_the_user: claude_submits_from_a_sandbox_of_the_users();
    codex_is_cured: codex_is_ready_after_its_cure();
    claude_resumes_its_stream: it_goes_on_after_a_limit("claude", "headless");
    codex_resumes_its_stream: it_goes_on_after_a_limit("codex", "headless");
    gemini_resumes_its_stream: it_goes_on_after_a_limit("gemini", "headless");
    opencode_resumes_its_stream: it_goes_on_after_a_limit("opencode", "headless");
    claude_resumes_in_a_pane: it_goes_on_after_a_limit("claude", "tmux");
    codex_resumes_in_a_pane: it_goes_on_after_a_limit("codex", "tmux");
    claude_resumes_over_acp: it_goes_on_after_a_limit("claude-acp", "headless");
    codex_resumes_over_acp: it_goes_on_after_a_limit("codex-acp", "headless");
    gemini_resumes_over_acp: it_goes_on_after_a_limit("gemini-acp", "headless");
    opencode_resumes_over_acp: it_goes_on_after_a_limit("opencode-acp", "headless");
}
