//! What else a day brings: a new package, signed commits, a question, a conflict, a subagent and a budget.

use serde_json::json;

use super::everyday::shell;
use super::{KEY, Lab};
use crate::runs::PASS;
use crate::support::{Ran, text, until, write};

const COMMIT: &str = "git add -A && git commit -qm work";
const SUBMIT: &str = "legion task submit PLAY-job --summary Done";

fn a_new_package_lands_signed(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    write(&w.home.join("package/package.json"), r#"{"name": "tax", "version": "1.0.0"}"#);
    write(&w.home.join("package/index.js"), "module.exports = 20\n");
    w.sh("tar czf ../tax.tgz -C .. package; echo node_modules >.gitignore");
    lab.node_project();
    lab.seat(harness, "");
    w.sh("gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519; git config commit.gpgsign true");
    let start = w.sh("git rev-parse HEAD");
    let add = format!("npm pkg set dependencies.tax=file:{}/tax.tgz", w.home.display());
    let test = "echo \"require('assert').equal(require('tax'), 20)\" >tax.test.js";
    lab.script("job", &shell([&add, test, "legion verify --setup", COMMIT, SUBMIT]));

    let ran = lab.cmd("fleet run ../plan.yaml --mux headless").run();
    let signatures = w.sh(&format!("git log --format=%G? {start}.. | xargs; gpgconf --kill all"));
    assert_eq!((ran.code, signatures.as_str()), (Some(0), "G G"), "{ran:?}");
    assert_eq!(w.sh("git diff --name-only HEAD~ | xargs"), "package-lock.json package.json tax.test.js");
}

/// The readme's own path: in a pane, and under a budget.
fn a_question_and_a_conflict_in_one_conversation() {
    let lab = Lab::new();
    let w = &lab.w;
    w.commit(&[(".vscode/settings.json", "{}\n")]);
    lab.node_project();
    lab.seat("claude", "");
    let ask = "legion task block PLAY-job --reason 'Which colour?' --option Red --option Teal";
    lab.script("job", &shell(["echo first-turn >readme", COMMIT, ask]));
    let run = |flags: &str| lab.cmd(&format!("fleet run ../plan.yaml --mux tmux --budget-usd 5 {flags}"));
    assert!(run("").fails(3, "needs-council").contains("(2) Teal"));

    w.commit(&[(".vscode/settings.json", "{\"theirs\": 1}\n"), ("readme", "theirs\n")]);
    w.answer("--answer 2");
    lab.script("job", &shell(["! test -e \"$(git rev-parse --git-dir)/MERGE_HEAD\" || { printf 'theirs\\nfirst-turn\\n' >readme; git add -A; git commit -qm merge; }", SUBMIT]));
    run("--resume").ok();
    assert!(lab.requests()[lab.reached("The Council ruled: Teal").unwrap()].contains("first-turn"));
    assert!(lab.requests()[lab.reached("Resolve the conflicts in readme").unwrap()].contains("first-turn"));
    assert_eq!(w.sh("cat readme .vscode/settings.json"), "theirs\nfirst-turn\n{\"theirs\": 1}");
    let usage = w.cmd("fleet report").json()["usage"].clone();
    assert!(
        usage["costUsd"].as_f64().unwrap() > 0.0 && usage["inputTokens"] == 100 * lab.replies(),
        "{usage}"
    );
}

fn a_ship_that_is_taken_gets_a_screen() {
    let lab = Lab::new();
    let w = &lab.w;
    lab.node_project();
    lab.seat("claude", "");
    lab.script("job", &shell(["echo before-it-was-taken; touch started; sleep 600"]));
    let run = lab.cmd("fleet run ../plan.yaml --mux tmux").start();
    until("its command", || !w.sh("ls ../shop.worktrees/*/started 2>/dev/null || true").is_empty());
    // Its sandbox has put its placeholders there.
    assert_eq!(text(&w.cmd("fleet diff PLAY-job").json()["diff"]).matches("diff --git").count(), 1);
    let missions = w.cmd("fleet missions").json();
    let ship = missions.as_array().unwrap().iter().find(|each| each["harness"] == "claude").unwrap();
    assert_eq!(ship["dirty"], 1, "{ship}");

    lab.cmd("fleet take PLAY-job --format json").ok();
    let screen = w.await_output(&text(&ship["id"]), "❯");
    assert!(screen.contains("Read your brief"), "{screen}");
    w.cmd("fleet give PLAY-job").ok();
    w.cmd("fleet stop").ok();
    Ran::of(run);
}

fn a_subagents_tokens_count(harness: &str, flags: &str) {
    let lab = Lab::new();
    lab.script("helper", &json!([{"shell": "true"}, {"text": "Helped."}]));
    let delegate = match harness {
        "claude" => {
            json!({"tool": "Agent", "input": {"description": "Help", "prompt": "PLAY-helper", "run_in_background": false}})
        }
        _ => {
            json!({"tool": "spawn_agent", "namespace": "collaboration", "input": {"task_name": "help", "message": "PLAY-helper", "fork_turns": "none"}})
        }
    };
    let steps = json!([delegate, {"shell": "sleep 5"}, {"text": "All done."}]);
    let id = text(&lab.spawn(harness, "ada", &steps, flags)["agent"]["id"]);
    lab.w.await_output(&id, "All done.");
    let counted = || lab.w.cmd("legion unit show").arg(&id).json()["usage"]["inputTokens"].clone();
    assert!(lab.replies() >= 5, "{}", lab.replies());
    until("every reply to be counted", || counted() == 100 * lab.replies());
}

fn a_rejected_key_is_not_spent() {
    let lab = Lab::new();
    let answers = json!({"hasCompletedOnboarding": true, "customApiKeyResponses": {"rejected": [&KEY[KEY.len() - 20..]]}});
    write(&lab.w.home.join(".claude.json"), answers.to_string());
    let roles =
        json!({"developer": {"harness": "claude", "unattended": true}, "reviewer": {"command": PASS}});
    write(
        &lab.w.home.join("plan.yaml"),
        json!({"roles": roles, "checks": "true", "tasks": [{"id": "PLAY-job", "title": "Look"}]}).to_string(),
    );
    lab.script(
        "job",
        &shell(["echo \"key=[${ANTHROPIC_API_KEY:+set}]\"", "legion task submit PLAY-job --no-change Fine"]),
    );
    let ran =
        lab.cmd("fleet run ../plan.yaml --mux headless").env("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token").ok();
    assert!(ran.stderr.contains("the developer, claude, spends your Claude subscription"), "{ran:?}");
    assert!(lab.reached("key=[]").is_some());
}

/// It gives its session's totals after each turn, and tells of an error in words.
fn copilot_lands_a_task() {
    let lab = Lab::new();
    let roles =
        json!({"developer": {"harness": "copilot", "unattended": true}, "reviewer": {"command": PASS}});
    write(
        &lab.w.home.join("plan.yaml"),
        json!({"roles": roles, "checks": "true", "tasks": [{"id": "PLAY-job", "title": "Look"}]}).to_string(),
    );
    let copilot = |line: &str| {
        let provider = [
            ("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", lab.url)),
            ("COPILOT_PROVIDER_API_KEY", KEY.into()),
        ];
        let command = lab.cmd(line).env("COPILOT_MODEL", "mock").env("COPILOT_OFFLINE", "true");
        provider.into_iter().fold(command, |command, (name, value)| command.env(name, value))
    };
    lab.script("job", &json!([{"status": 401}]));
    assert!(
        copilot("fleet run ../plan.yaml --mux headless")
            .fails(3, "needs-council")
            .contains("a failed sign-in")
    );
    lab.w.assert_uncharged();
    lab.script("job", &shell(["touch note", COMMIT, SUBMIT]));
    copilot("fleet run --resume").ok();
    assert_eq!(lab.w.sh("ls note"), "note");

    lab.script("ada", &json!([{"text": "Once."}]));
    let before = lab.replies();
    copilot("legion spawn --harness copilot --handle PLAY-ada --task t --mux headless").ok();
    lab.w.await_output("PLAY-ada", "Once.");
    lab.w.await_status("PLAY-ada", "idle");
    lab.w.send("boss", "PLAY-ada", "again");
    let counted = || lab.w.cmd("legion unit show PLAY-ada").json()["usage"]["inputTokens"].clone();
    until("both turns to be counted", || {
        lab.replies() >= before + 2 && counted() == 100 * (lab.replies() - before)
    });
}

cases! {
    claude_adds_a_package: a_new_package_lands_signed("claude");
    codex_adds_a_package: a_new_package_lands_signed("codex");
    claude_asks_and_merges: a_question_and_a_conflict_in_one_conversation();
    claude_is_taken: a_ship_that_is_taken_gets_a_screen();
    claude_delegates_in_a_pane: a_subagents_tokens_count("claude", "-- --permission-mode acceptEdits --allowedTools Bash");
    codex_delegates_in_print_mode: a_subagents_tokens_count("codex", "--mux headless");
    claude_spends_its_subscription: a_rejected_key_is_not_spent();
    copilot_over_acp: copilot_lands_a_task();
}
