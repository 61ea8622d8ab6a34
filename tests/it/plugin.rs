//! The plugin's hooks beside those of `legion init` and of a spawn.

use crate::support::{World, payload};

fn start(w: &World, sender: &str, declared: &str, conversation: &str) -> String {
    let event = payload(&format!("{sender}/session-start"), conversation);
    w.cmd(&format!("legion hook --harness {declared} --plugin")).stdin(event.to_string()).says()
}

#[test]
fn the_plugin_needs_no_init_and_stands_down_for_one() {
    for (harness, scope) in [("claude", ""), ("codex", "--user"), ("gemini", "--mail-only")] {
        let w = World::new();
        assert!(start(&w, harness, harness, "first").contains("You are"));
        assert!(w.cmd("legion doctor").ok().stdout.contains("the plugin's were seen firing"));
        w.cmd(&format!("legion init --agent {harness} {scope}")).ok();
        assert_eq!(start(&w, harness, harness, "second"), "");
    }
}

#[test]
fn a_spawned_agent_has_only_the_hooks_of_its_launch() {
    let w = World::new();
    let event = payload("claude/session-start", "c");
    w.stand_in("claude", &format!("for f in --plugin ''; do echo '{event}' | legion hook --harness claude $f | grep -c 'You are'; done; echo over"));
    w.cmd("legion spawn --harness claude --handle ada --mux headless --task go").ok();
    assert_eq!(w.await_output("ada", "over"), "0\n1\nover\n");
}
