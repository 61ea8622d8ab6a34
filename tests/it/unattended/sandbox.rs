//! `sandbox: true`, for a role and for a plan's checks.

use std::io::Write;

use serde_json::{Value, json};

use crate::runs::{PASS, WORK};
use crate::support::{World, fixture, write};

/// Notes in `~/listed` which of these places it could write.
const TRY: &str = r#"for place in own $TMPDIR/x $HOME/outside $HOME/shop/readme $HOME/shop/.git/hooks/x $HOME/shop/.git/config; do
    (: >>$place) 2>/dev/null && printf '%s ' ${place##*/}; done >>$HOME/listed/log; rm own; echo $TMPDIR >>$HOME/listed/log"#;

fn planned(developer: Value, mut plan: Value) -> Option<World> {
    let w = World::new();
    plan["roles"] = json!({"developer": developer, "reviewer": {"command": PASS}});
    plan["tasks"] = json!([{"id": "T1", "title": "First"}]);
    write(&w.home.join("plan.yaml"), plan.to_string());
    w.stand_in("try", TRY);
    if w.running("--dry-run").run().stderr.contains("no Landlock") {
        // Unlike `eprintln`, this is not captured.
        std::io::stderr()
            .write_all(b"NOT RUN: this kernel has no Landlock, so confinement is untested\n")
            .unwrap();
        return None;
    }
    Some(w)
}

/// Asserts that each of at least `tries` could write only its worktree, and a `TMPDIR` that has gone since.
fn assert_confined(w: &World, tries: usize) {
    let log = w.sh("cat ../listed/log");
    assert!(log.lines().count() >= tries, "{log}");
    for line in log.lines() {
        let scratch = line.strip_prefix("own x /").unwrap_or_else(|| panic!("{log}"));
        assert!(!scratch.contains(' ') && !std::path::Path::new("/").join(scratch).exists(), "{log}");
    }
}

#[test]
fn a_confined_command_commits_and_submits_and_writes_nowhere_else() {
    let role = json!({"command": format!("try; {WORK}"), "sandbox": true, "writable": "~/listed"});
    let Some(w) = planned(role, json!({"checks": "true"})) else { return };
    w.sh("git pack-refs --all");
    w.assert_clean(&w.running("").json());
    assert_confined(&w, 1);
}

#[test]
fn so_does_a_confined_acp_agent() {
    let line = format!("python3 {} $HOME/ada.json", fixture("acp_agent.py").display());
    let role =
        json!({"acp": line, "unattended": true, "sandbox": true, "writable": ["~/listed", "~/heard.jsonl"]});
    let Some(w) = planned(role, json!({"checks": "true"})) else { return };
    w.acp_agent("ada", &json!([[{"run": "try", "kind": "edit"}, {"run": WORK}]]));
    w.sh("touch ../heard.jsonl");
    w.assert_clean(&w.running("").json());
    assert_confined(&w, 1);
}

#[test]
fn a_plan_confines_its_checks_on_the_target_at_verify_at_submit_and_at_landing() {
    let plan = json!({"checks": "try", "sandbox": true, "writable": ["~/listed"]});
    let Some(w) = planned(json!({"command": format!("legion verify; touch $HOME/free; {WORK}")}), plan)
    else {
        return;
    };
    w.assert_clean(&w.running("").json());
    assert_confined(&w, 4);
    assert!(w.home.join("free").exists());
}

#[test]
fn what_a_confined_agent_wrote_is_confined_in_checks_set_up_and_hooks() {
    let writes = "for script in check setup hooks/pre-commit hooks/post-checkout; do
        echo 'echo $0 >>$HOME/listed/ran; rm -f $HOME/precious || true' >>$script; done";
    let role = json!({"command": format!("{writes}; {WORK}"), "sandbox": true});
    let Some(w) = planned(role, json!({"checks": "./check", "setup": "./setup", "writable": "~/listed"}))
    else {
        return;
    };
    w.sh("mkdir hooks; for script in check setup hooks/pre-commit hooks/post-checkout; do echo '#!/bin/sh' >$script; chmod +x $script; done
        git add -A; git commit -qm scripts; git config core.hooksPath hooks; touch ../precious");
    w.assert_clean(&w.running("--into next").json());
    assert_eq!(
        w.sh("ls ../precious >&2; sed 's|.*/||' ../listed/ran | sort -u | xargs"),
        "check post-checkout pre-commit setup"
    );
}

#[test]
fn init_turns_the_sandbox_on_where_the_proof_passes_in_it_and_otherwise_says_why_not() {
    let Some(w) = planned(json!({"command": WORK}), json!({"checks": "true"})) else { return };
    w.commit(&[("price.sh", "true\n"), ("go.mod", "")]);
    let path = w.path_with_only(&["git", "sh", "bash", "touch", "python3"]);
    let init = |before: &str, setup: &str| {
        w.sh("rm -f .legion.yaml");
        let ran = w
            .cmd(&format!("{before} fleet init --check 'sh price.sh' --setup '{setup}'"))
            .env("PATH", &path)
            .ok();
        (w.sh("grep -A9 ^sandbox .legion.yaml | grep -v '^#' | xargs"), ran.stderr)
    };
    assert_eq!(init("", "touch ~/go/pkg/x").0, "sandbox: true writable: - ~/.cache/go-build - ~/go/pkg");
    let (written, said) = init("", "touch ~/elsewhere");
    assert!(
        written == "sandbox: false" && said.contains("elsewhere': Permission denied"),
        "{written}: {said}"
    );
    let (written, said) =
        init(&format!("/usr/bin/python3 {}", fixture("without_landlock.py").display()), "true");
    assert!(written.is_empty() && said.contains("no Landlock"), "{written}: {said}");
}

#[test]
fn without_landlock_the_run_is_refused() {
    let w = World::new();
    let roles = json!({"developer": {"command": "touch $HOME/ran", "sandbox": true}});
    let plan =
        json!({"checks": "true", "sandbox": true, "roles": roles, "tasks": [{"id": "T1", "title": "First"}]});
    write(&w.home.join("plan.yaml"), plan.to_string());
    let without = |line: &str| w.cmd("python3").arg(fixture("without_landlock.py")).args(line);
    let said = without("fleet run ../plan.yaml --mux headless").fails(3, "not-ready");
    for who in ["shell (developer, reviewer)", "a check"] {
        assert!(
            said.contains(&format!("{who} cannot be confined, since this system has no Landlock")),
            "{said}"
        );
    }
    assert_eq!(without("legion --internal-sandbox . 0 touch ../ran").run().code, Some(126));
    assert!(!w.home.join("ran").exists());
}

#[test]
fn a_confined_developer_rebases_and_submits() {
    let rebase =
        "touch mine; git add -A; git commit -qm mine; git rebase -q side; legion task submit T1 --summary s";
    let Some(w) = planned(json!({"command": rebase, "sandbox": true}), json!({"checks": "true"})) else {
        return;
    };
    w.sh("git checkout -qb side; touch theirs; git add -A; git commit -qm theirs; git checkout -q main");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("ls | xargs"), "mine readme theirs");
}
