//! The repository as a plugin, and a persona as a skill, in print mode.

use serde_json::json;

use super::Lab;
use crate::support::LEGION;

const PARTS: &str = "plugin.json gemini .claude-plugin .codex-plugin hooks skills agents readme.md LICENSE";

fn the_plugin_installs_and_each_hook_takes_effect_once(harness: &str, install: &[&str]) {
    let lab = Lab::new();
    let w = &lab.w;
    // Two of the harnesses copy the whole folder, and this checkout has its build in it.
    w.sh(&format!("mkdir ../plugin; cd {}; cp -R {PARTS} $HOME/plugin", env!("CARGO_MANIFEST_DIR")));
    for line in install {
        lab.cmd(&line.replace("DIR", w.home.join("plugin").to_str().unwrap())).stdin("").ok();
    }
    w.cmd("fleet crew new picky --from reviewer").ok();
    w.register(&["ada"]);
    w.stand_in("legion", &format!("[ \"$1\" = hook ] || exec {LEGION} \"$@\"\n{LEGION} \"$@\" | tee $HOME/said-$$; [ -s $HOME/said-$$ ] && echo \"$*\" >>$HOME/speakers; true"));

    for (steps, flag) in [(1, " --plugin"), (2, "")] {
        let ran = lab.by_hand(harness, &json!([{"shell": "echo hello"}])).ok();
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("clamping"), "{ran:?}");
        assert_eq!(w.sh("cat ../speakers; rm ../speakers"), format!("hook --harness {harness}{flag}"));
        assert_eq!(w.cmd("legion governor status ada").json()["steps"], steps);
        w.cmd(&format!("legion init --agent {harness}")).ok();
    }
    for skill in ["merge-backstop-governance", "mechanic", "picky"] {
        assert!(lab.reached(skill).is_some(), "{skill} was not offered to the model");
    }
}

cases! {
    claude_takes_the_plugin: the_plugin_installs_and_each_hook_takes_effect_once(
        "claude",
        &["claude plugin validate --strict DIR", "claude plugin marketplace add DIR", "claude plugin install legion@legion-fleet"],
    );
    codex_takes_the_plugin: the_plugin_installs_and_each_hook_takes_effect_once(
        "codex",
        &["codex plugin marketplace add DIR", "codex plugin add legion@legion-fleet"],
    );
    gemini_takes_the_plugin: the_plugin_installs_and_each_hook_takes_effect_once(
        "gemini",
        &["gemini extensions validate DIR/gemini", "gemini extensions link DIR/gemini --consent"],
    );
}
