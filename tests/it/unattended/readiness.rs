//! The check before anything is spent, against stand-ins that answer as the real harnesses do.

use serde_json::json;

use crate::runs::PASS;
use crate::support::{Cmd, World, column, write};

/// Three harnesses that have been installed and never run, each with a role.
fn new_machine() -> World {
    let w = World::new();
    for harness in ["claude", "codex", "gemini"] {
        w.stand_in(harness, "touch $HOME/spent");
    }
    answer(&w, false);
    w.stand_in("gemini.probe", "echo 0.72.0");
    let roles = json!({"developer": {"harness": "claude"}, "reviewer": {"harness": "codex", "unattended": true}, "tester": {"harness": "gemini"}});
    let plan =
        json!({"checks": "touch $HOME/spent", "roles": roles, "tasks": [{"id": "T1", "title": "First"}]});
    write(&w.home.join("plan.yaml"), plan.to_string());
    w
}

fn answer(w: &World, ready: bool) {
    w.stand_in("claude.probe", &format!("echo '{}'; {ready}", json!({"loggedIn": ready})));
    let account =
        json!({"id": 1, "result": {"requiresOpenaiAuth": true, "account": ready.then(|| json!({}))}});
    let hook = json!({"enabled": true, "source": "sessionFlags", "trustStatus": if ready { "trusted" } else { "modified" }});
    let hooks = json!({"id": 2, "result": {"data": [{"hooks": [hook]}]}});
    w.stand_in("codex.probe", &format!("echo '{hooks}'; echo '{account}'; cat >/dev/null"));
}

fn running(w: &World, flags: &str) -> Cmd {
    w.cmd(&format!("fleet run ../plan.yaml {flags}")).env("ANTHROPIC_API_KEY", "made-up")
}

#[test]
fn all_that_is_needed_is_listed_at_once_with_its_fix_and_nothing_is_spent() {
    let w = new_machine();
    for flags in ["", "--dry-run"] {
        let said = running(&w, flags).fails(3, "not-ready");
        for need in [
            "claude (developer) is not signed in. To fix it: claude auth login",
            "claude (developer) would stop at its first-run",
            "claude (developer) would ask whether to use the API key",
            "claude (developer) does not trust",
            "codex (reviewer) is not signed in. To fix it: codex login",
            "codex (reviewer) needs to have its hooks reviewed. To fix it: legion spawn --harness codex",
            "gemini (tester) is not signed in",
            "shop.worktrees && gemini, and trust that folder",
        ] {
            assert!(said.contains(need), "no {need:?} in {said}");
        }
    }
    assert!(!w.home.join("spent").exists() && !w.hub.exists());

    answer(&w, true);
    let repo = w.repo.to_str().unwrap();
    let claude = json!({"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["made-up"]}, "projects": {repo: {"hasTrustDialogAccepted": true}}});
    write(&w.home.join(".claude.json"), claude.to_string());
    write(
        &w.home.join(".codex/config.toml"),
        format!("\u{feff}# Mine.\r\n[projects.'{repo}']\r\ntrust_level = 'trusted'\r\n"),
    );
    write(
        &w.home.join("moved/.gemini/settings.json"),
        r#"{"security": {"auth": {"selectedType": "oauth-personal"}}} // mine"#,
    );
    let trusting = |level: &str| {
        write(&w.home.join("moved/.gemini/trustedFolders.json"), json!({repo: level}).to_string());
        running(&w, "--dry-run").env("GEMINI_CLI_HOME", w.home.join("moved"))
    };
    assert_eq!(trusting("TRUST_FOLDER").fails(3, "not-ready").matches("To fix it").count(), 1);
    assert!(!trusting("TRUST_PARENT").ok().stderr.contains("To fix it"));
}

#[test]
fn print_mode_has_no_dialogs_and_skipped_hooks_are_only_a_warning() {
    let w = new_machine();
    let ran = running(&w, "--mux headless").run();
    assert_eq!((ran.code, ran.stderr.matches("To fix it").count()), (Some(3), 5), "{ran:?}");
    assert!(ran.stderr.contains("will skip our hooks") && !ran.stderr.contains("would stop"), "{ran:?}");
}

#[test]
fn what_cannot_be_told_stops_nothing() {
    let w = new_machine();
    for harness in ["claude", "codex", "gemini"] {
        w.stand_in(&format!("{harness}.probe"), "echo unknown command; exit 2");
    }
    running(&w, "--dry-run").ok();
    w.stand_in("claude.probe", r#"echo '{"loggedIn": true}'"#);
    write(&w.home.join(".claude.json"), "{\"torn");
    running(&w, "--dry-run").ok();
}

#[test]
fn init_writes_and_proves_and_then_lists_the_same() {
    let w = new_machine();
    write(&w.repo.join("price.sh"), "true\n");
    w.sh("git add -A; git commit -qm price");
    let path = format!("{}/bin:{}", w.home.display(), w.path_with_only(&["git", "sh", "cat"]));
    let ran = w.cmd("fleet init --check 'sh price.sh' --mux headless --format json").env("PATH", path).run();
    assert_eq!((ran.code, &ran.json()["proved"]), (Some(3), &json!(true)), "{ran:?}");
    assert_eq!(column(&ran.json()["needs"], "need"), ["sign-in", "sign-in", "hooks-skipped"]);
}

#[test]
fn our_sandbox_is_not_for_a_harness_that_is_run_by_its_own_line() {
    let w = new_machine();
    let roles = json!({"developer": {"harness": "claude", "sandbox": true}, "reviewer": {"command": PASS}});
    write(
        &w.home.join("plan.yaml"),
        json!({"checks": "true", "roles": roles, "tasks": [{"id": 1, "title": "A"}]}).to_string(),
    );
    assert!(running(&w, "").fails(1, "bad-plan").contains("unattended: true"));
}
