//! What an ACP agent may do, and how often the guard and the governor see it.

use serde_json::{Value, json};

use super::diligent;
use crate::support::{World, column, text, until};

const PUBLISH: &str = "echo ran >>$HOME/published; npm publish";

impl World {
    /// What was chosen for each request so far.
    fn choices(&self) -> Vec<String> {
        let outcomes = self.heard().into_iter().map(|message| message["result"]["outcome"].clone());
        let chosen = |outcome: Value| text(outcome.get("optionId").unwrap_or(&outcome["outcome"]));
        outcomes.filter(Value::is_object).map(chosen).collect()
    }

    /// The one thing that waits for the Council, once there is one that mentions `words`.
    #[track_caller]
    fn await_need(&self, words: &str) -> String {
        let needs = || self.cmd("fleet needs").json();
        until(words, || column(&needs(), "question").concat().contains(words));
        assert_eq!(column(&needs(), "kind"), ["decision"]);
        text(&needs()[0]["id"])
    }

    /// A world in which `npm` is a stand-in, so that nothing can be published even if the guard fails.
    fn without_npm() -> Self {
        let w = Self::with_boss();
        w.stand_in("npm", "true");
        w
    }
}

#[test]
fn a_kind_on_the_list_is_granted_and_any_other_waits_for_the_council() {
    let w = World::new();
    let turns = json!([[{"run": "cat readme", "kind": "read"}, {"run": "touch one"}, {"run": "touch two"}, {"run": "touch three"}]]);
    w.spawning_acp(&turns, "--mux headless").ok();
    let first = w.await_need("ada asks to run touch one");
    w.await_status("ada", "blocked");
    assert_eq!(w.choices(), ["allow_once"]);
    w.cmd("fleet decide --approve").arg(&first).by("ada").fails(3, "not-council");
    w.cmd("fleet decide --approve").arg(&first).ok();
    w.cmd("fleet decide --deny").arg(w.await_need("touch two")).ok();
    w.cmd("fleet decide --answer 'Use the template'").arg(w.await_need("touch three")).ok();

    let told = w.await_turns(2);
    assert!(
        told.contains("touch two. The Council did not allow it") && told.contains("Use the template"),
        "{told}"
    );
    assert_eq!(w.choices(), ["allow_once", "allow_once", "reject_once", "reject_once"]);
    assert_eq!(w.cmd("ls").dir(w.worktree("ada")).ok().stdout, "one\nreadme\n");
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
    assert!(w.event_names("ada").contains("turnStarted waiting resumed waiting"));
}

#[test]
fn a_question_does_not_outlive_the_agent_that_asked_it() {
    let w = World::new();
    let spawned = w.spawning_acp(&json!([[{"run": "touch one"}]]), "--mux headless").json();
    let first = w.await_need("touch one");
    w.sh(&format!("kill -KILL {}", text(&spawned["pane"])));
    w.await_status("ada", "exited");
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
    w.cmd("legion unit restart ada").ok();
    assert_ne!(w.await_need("touch one"), first);
    w.cmd("legion unit close ada").ok();
    assert_eq!((w.cmd("fleet needs").json(), w.choices()), (json!([]), vec!["cancelled".to_owned()]));
}

#[test]
fn a_run_stops_for_a_permission_and_goes_on_once_it_is_given() {
    let w = World::new();
    w.plan_for(&json!({"acp": w.acp_agent("developer", &diligent())}));
    w.cmd("legion config set run.patience 100ms").ok();
    assert!(w.running("").fails(3, "needs-council").contains("asks to run"));
    w.cmd("fleet decide --approve").arg(w.await_need("asks to run")).ok();
    w.cmd("legion config set run.patience 1m").ok();
    w.assert_clean(&w.running("--resume").json());
}

#[test]
fn the_guard_outweighs_the_list_and_one_decision_allows_one_call_with_or_without_hooks() {
    for hooks in [false, true] {
        let w = World::without_npm();
        let publish = json!({"run": PUBLISH, "hooks": hooks});
        // A denial through the protocol has no room for its reason, which takes a turn of its own.
        let turns = if hooks {
            json!([[publish], [publish, publish]])
        } else {
            json!([[publish], [], [publish, publish]])
        };
        let told = usize::from(!hooks);
        w.spawning_acp(&turns, "--mux headless --allow execute").ok();
        assert_eq!(w.await_turns(1 + told).contains("This command was not run"), !hooks);
        assert!(!w.home.join("published").exists());
        w.cmd("fleet decide --approve").arg(w.await_need("publish")).ok();
        w.await_turns(2 + 2 * told);
        assert_eq!(w.sh("cat ../published"), "ran");
        assert_eq!(w.cmd("legion governor status ada").json()["steps"], 1);
    }
}

#[test]
fn a_posture_denies_what_the_list_allows() {
    let w = World::new();
    w.spawning_acp(&json!([[{"run": "touch one", "kind": "edit"}]]), "--mux headless --no-wake --allow edit")
        .ok();
    w.cmd("legion gov posture plan").by("ada").ok();
    w.cmd("legion unit nudge ada").ok();
    assert!(w.await_turns(2).contains("your posture is plan"));
    assert_eq!(w.choices(), ["reject_once"]);
}

#[test]
fn the_governor_sees_each_call_once_however_it_is_reported() {
    let w = World::new();
    let ways = [(true, true), (true, false), (false, true), (false, false)];
    let steps =
        ways.map(|(ask, hooks)| json!({"run": format!("echo {ask} {hooks}"), "ask": ask, "hooks": hooks}));
    let again = json!({"run": "cat readme", "hooks": true});
    w.spawning_acp(&json!([steps, [again, again, again]]), "--mux headless --allow execute").ok();
    w.await_turns(1);
    assert_eq!(w.cmd("legion governor status ada").json()["steps"], 4);
    w.cmd("legion unit nudge ada").ok();
    assert!(w.await_turns(3).contains("has been repeated 2 times"));
    assert_eq!(w.cmd("legion governor status ada").json()["steps"], 7);
    assert_eq!(column(&w.cmd("legion who").json(), "harness"), ["acp"]);
}

#[test]
fn a_forbidden_call_that_never_asked_ends_the_turn_and_is_reported() {
    let w = World::without_npm();
    let turns =
        json!([[{"request": "fs/read_text_file"}, {"run": PUBLISH, "ask": false}, {"hang": "politely"}]]);
    w.spawning_acp(&turns, "--mux headless").ok();
    assert!(w.await_turns(2).contains("did so without asking"));
    assert!(column(&w.cmd("legion inbox").json(), "body").concat().contains("the guard would have stopped"));
    assert!(w.heard().iter().any(|message| message["error"]["code"] == -32601));
}

#[test]
fn a_command_is_judged_wherever_and_whenever_the_agent_tells_of_it() {
    for (told, choice) in [("content", "reject_once"), ("late", "allow_once")] {
        let w = World::without_npm();
        w.spawning_acp(&json!([[{"run": PUBLISH, "told": told}]]), "--mux headless --allow execute").ok();
        let heard = w.await_turns(2);
        assert_eq!(
            (w.choices(), w.home.join("published").exists()),
            (vec![choice.to_owned()], told == "late")
        );
        assert_eq!(heard.contains("The Council has been told"), told == "late", "{heard}");
        assert_eq!(
            w.cmd("legion unit read ada").ok().stdout.contains("does not say what command"),
            told == "late"
        );
    }
}
