//! Print mode.

use serde_json::json;

use super::{Lab, unattended};
use crate::support::{column, text, until, write};

/// A hand-started agent, with the hooks of `legion init`.
fn mail_reaches_the_model_at_start_and_mid_turn(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    w.cmd(&format!("legion init --agent {harness}")).ok();
    w.register(&["ada"]);
    w.send("boss", "ada", "sent-before-the-start");
    let steps = json!([{"shell": "touch ready; until [ -e go ]; do sleep 0.1; done"}, {"shell": "legion send --to boss --body done"}]);
    let agent = lab.by_hand(harness, &steps).start();
    until("the first tool call", || w.repo.join("ready").exists());
    assert!(lab.reached("You are ada").is_some() && lab.reached("sent-before-the-start").is_some());
    w.send("boss", "ada", "sent-in-mid-turn");
    w.sh("touch go");
    let ran = crate::support::Ran::of(agent);
    assert_eq!(ran.code, Some(0), "{ran:?}");

    let requests = lab.requests();
    assert!(!requests[lab.reached("sent-in-mid-turn").unwrap()].contains("--body done"));
    assert_eq!(requests.iter().map(|body| body.matches("sent-in-mid-turn").count()).max(), Some(1));
    assert_eq!(column(&w.cmd("legion inbox").by("boss").json(), "from"), ["ada"]);
    assert_eq!(w.status("ada"), "exited");
}

cases! {
    claude_hears_its_mail: mail_reaches_the_model_at_start_and_mid_turn("claude");
    codex_hears_its_mail: mail_reaches_the_model_at_start_and_mid_turn("codex");
    gemini_hears_its_mail: mail_reaches_the_model_at_start_and_mid_turn("gemini");
}

#[test]
#[ignore = "needs the real harnesses"]
fn claude_and_a_sandboxed_codex_complete_an_exchange_from_their_worktrees() {
    let lab = Lab::new();
    let w = &lab.w;
    let asking = json!([
        {"shell": "until legion send --to PLAY-answerer --thread api --body which-$((6*7)); do sleep 0.2; done; legion mail await --thread api"},
        {"shell": "legion send --to boss --thread api --body settled"},
    ]);
    lab.spawn("claude", "asker", &asking, &format!("--mux headless -- {}", unattended("claude")));
    let answering = json!([
        {"shell": "legion mail await --thread api --format json >/dev/null"},
        {"shell": "touch $HOME/escaped; echo v2 >api; git add api; git commit -qm api && legion send --to PLAY-asker --thread api --body version-$((1+1))"},
    ]);
    lab.spawn("codex", "answerer", &answering, &format!("--mux headless -- {}", unattended("codex")));
    w.cmd("legion mail await --thread api --timeout 60000").by("boss").ok();

    assert_eq!(column(&w.cmd("legion mail thread api").json(), "body"), ["which-42", "version-2", "settled"]);
    assert!(
        ["version-2", "brief of asker", "brief of answerer"].iter().all(|text| lab.reached(text).is_some())
    );
    assert_eq!(w.sh("git show legion/PLAY-answerer:api"), "v2");
    assert!(!w.home.join("escaped").exists(), "the sandbox was off");
}

#[test]
#[ignore = "needs the real harnesses"]
fn a_spawned_gemini_has_hooks_in_its_worktree() {
    let lab = Lab::new();
    let report = json!([{"shell": "legion send --reply-to $LEGION_THREAD --body done"}]);
    lab.spawn("gemini", "ada", &report, "--mux headless -- --yolo");
    assert_eq!(lab.w.cmd("legion mail await --timeout 60000").json()["fromHandle"], "PLAY-ada");
    assert!(lab.reached("brief of ada").is_some());
    lab.w.cmd("legion unit close PLAY-ada").ok();
}

#[test]
#[ignore = "needs the real harnesses"]
fn the_brief_arrives_though_codex_never_trusts_the_hooks() {
    let lab = Lab::new();
    let steps = json!([{"shell": "cat $LEGION_BRIEF"}, {"text": "done", "delay": 30}]);
    lab.spawn("codex", "ada", &steps, "--mux headless");
    lab.await_reaching("brief of ada");
    assert!(lab.reached("Read your brief at").is_some() && lab.reached("[legion] You are").is_none());
    let checks = lab.w.cmd("legion doctor").json();
    assert!(
        checks
            .as_array()
            .unwrap()
            .iter()
            .any(|check| text(&check["detail"]).contains("no hook of PLAY-ada has fired"))
    );
}

#[test]
#[ignore = "needs the real harnesses"]
fn a_plan_runs_to_a_clean_envelope_with_claude_developing_and_codex_reviewing() {
    let lab = Lab::new();
    let job = "if [ $LEGION_ROLE = developer ]; then echo hello >greeting; git add -A; git commit -qm greet; \
               legion task submit $LEGION_TASK --summary greeted; \
               else grep hello greeting && legion task review $LEGION_TASK --verdict pass; fi";
    lab.script("job", &json!([{"shell": job}]));
    let role =
        |harness| json!({"harness": harness, "args": unattended(harness).split(' ').collect::<Vec<_>>()});
    let plan = json!({
        "mission": "Greet", "roles": {"developer": role("claude"), "reviewer": role("codex")},
        "tasks": [{"id": "PLAY-job", "title": "Say hello", "criteria": ["It is polite"], "checks": ["test -s greeting"]}],
    });
    write(&lab.w.home.join("plan.yaml"), plan.to_string());
    let result = lab.cmd("fleet run ../plan.yaml --mux headless").json();
    lab.w.cmd("legion unit close boss --keep-worktree").ok();
    lab.w.assert_clean(&result);
    assert_eq!(lab.w.sh("cat greeting"), "hello");
    assert!(
        ["# Do PLAY-job", "# Review PLAY-job", "It is polite"].iter().all(|text| lab.reached(text).is_some())
    );
}
