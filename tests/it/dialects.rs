//! Harnesses as people have set them up, and the less usual ways in which they act.

use serde_json::{Value, json};

use crate::runs::{PASS, WORK};
use crate::support::{World, fixture, payload, text, until, write};

#[test]
fn claude_gets_the_users_settings_with_ours_and_their_keys_stay_out_of_the_hub() {
    let w = World::new();
    let theirs = json!({"env": {"KEY": "s3cret"}, "hooks": {"Stop": [{"hooks": [{"command": "theirs"}]}]}});
    write(&w.repo.join("mine.json"), format!("\u{feff}// Mine.\r\n{theirs}"));
    w.stand_in("claude", r#"echo "$*" >$HOME/line; for last; do :; done; cp "$last" $HOME/settings"#);
    for given in ["--settings mine.json", "--settings=mine.json"] {
        w.cmd(&format!("legion spawn --harness claude --mux headless --task t -- {given}")).ok();
        let settings: Value = serde_json::from_str(&w.sh("cat ../settings; rm ../settings")).unwrap();
        let stops = settings["hooks"]["Stop"].to_string();
        assert!(
            stops.contains("legion hook") && stops.contains("theirs") && settings["env"] == theirs["env"]
        );
        assert_eq!(settings["sandbox"]["filesystem"]["allowWrite"][0], w.hub.to_str().unwrap());
        assert_eq!(w.sh("grep -rl s3cret ../hub ../line || true"), "");
    }
}

#[test]
fn geminis_hooks_go_where_it_reads_them_and_its_comments_stay() {
    let w = World::new();
    let file = w.home.join("moved/.gemini/settings.json");
    let original = "// Mine.\r\n{\r\n  \"theme\": \"a//b\", /* dark */\r\n  \"hooks\": {\r\n    // Before all.\r\n    \"AfterTool\": [\r\n      // Lint.\r\n      {\"hooks\": []}\r\n    ]\r\n  }\r\n}\r\n";
    write(&file, original);
    let init = |flags| {
        w.cmd("legion init --user --agent gemini")
            .args(flags)
            .env("GEMINI_CLI_HOME", w.home.join("moved"))
            .ok()
    };
    init("");
    let written = std::fs::read_to_string(&file).unwrap();
    assert!(
        ["// Mine.", "/* dark */", "// Before all.", "// Lint.", "legion hook"]
            .iter()
            .all(|kept| written.contains(kept)),
        "{written}"
    );
    assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());
    assert!(!w.home.join(".gemini").exists());
    init("--remove");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), original);
}

#[test]
fn codex_is_told_who_its_commands_are_and_may_lock_packed_refs_unless_the_user_chose_its_sandbox() {
    let w = World::new();
    w.stand_in("codex", r#"echo "$*" >$HOME/line"#);
    let line = |config: &str, flags: &str| {
        write(
            &w.home.join(".codex/config.toml"),
            format!("{config}\nprojects.'{}'.trust_level = 'trusted'", w.repo.display()),
        );
        w.cmd(&format!("legion spawn --harness codex --mux headless --task t -- {flags}")).ok();
        w.sh("cat ../line")
    };
    let (plain, store) = (line("", ""), w.repo.join(".git"));
    assert!(
        plain.contains(&format!("shell_environment_policy.set.LEGION_ROOT={:?}", w.hub))
            && plain.contains("set.LEGION_UNIT=")
    );
    assert!(
        plain.contains(&format!(
            "{store:?}=\"write\",{:?}=\"read\",{:?}=\"read\"",
            store.join("hooks"),
            store.join("config")
        )),
        "{plain}"
    );
    assert!(line("sandbox_mode = 'read-only'", "-s workspace-write").contains("default_permissions"));
    for (config, flags) in [
        ("sandbox_mode = 'read-only'", ""),
        ("", "-s read-only"),
        ("sandbox_workspace_write.network_access = true", ""),
    ] {
        assert!(!line(config, flags).contains("default_permissions"), "{config} {flags}");
    }
}

#[test]
fn a_sandboxs_placeholders_are_no_change_but_a_file_with_such_a_name_is() {
    let placeholders = "mkdir .claude; touch .bashrc .mcp.json .claude/settings.json";
    let submit = "legion task submit T1 --summary s";
    let script = format!(
        "echo a >a; git add a; git commit -qm a; {placeholders}; echo x >.vscode; {submit} 2>$HOME/refusal; rm .vscode; {submit}"
    );
    let w = World::planned(&script, PASS, "tasks: [{id: T1, title: First, checks: ['rm -f .bashrc']}]");
    w.assert_clean(&w.running("").json());
    let refusal = w.sh("cat ../refusal");
    assert!(refusal.contains(".vscode") && !refusal.contains(".mcp.json"), "{refusal}");
    assert_eq!((w.sh("git ls-files").as_str(), w.turns("developer")), ("a\nreadme", 1));
}

fn opencode_before(w: &World, unit: &str, tool: &str, args: &Value) -> String {
    let cwd = text(&w.cmd("legion unit show").arg(unit).json()["cwd"]);
    let event = json!({"hook_event_name": "tool.execute.before", "cwd": cwd, "input": {"tool": tool, "sessionID": unit}, "output": {"args": args}});
    w.cmd("legion hook --harness opencode").by(unit).stdin(event.to_string()).says()
}

#[test]
fn a_command_is_guarded_through_any_tool_and_from_the_folder_that_it_names() {
    let w = World::planned(
        &format!("echo $LEGION_UNIT >$HOME/id; until [ -e $HOME/go ]; do sleep 0.05; done; {WORK}"),
        PASS,
        "tasks: [{id: T1, title: First}]",
    );
    let run = w.running("").start();
    until("the ship", || !w.sh("cat ../id 2>/dev/null || true").is_empty());
    let ship = w.sh("cat ../id");
    let cwd = w.cmd("legion unit show").arg(&ship).json()["cwd"].clone();
    let before = |name: &str, tool: &str, input: Value| {
        let mut event = payload(name, &ship);
        (event["cwd"], event["tool_name"], event["tool_input"]) = (cwd.clone(), tool.into(), input);
        w.cmd("legion hook").by(&ship).stdin(event.to_string()).says()
    };
    let outside = json!({"command": format!("touch {}/x", w.repo.display())});
    assert!(before("claude/pre-tool-shell", "Monitor", outside).contains("primary checkout"));
    let elsewhere = json!({"command": "touch x", "dir_path": w.repo});
    assert!(before("gemini/pre-tool-shell", "run_shell_command", elsewhere).contains("primary checkout"));
    let bash = |workdir: &str| {
        opencode_before(&w, &ship, "bash", &json!({"command": "git commit -m x", "workdir": workdir}))
    };
    assert!(bash("../../shop").contains("primary checkout") && bash(".").is_empty());
    let patch = json!({"patchText": format!("*** Begin Patch\r\n*** Add File: {}/x\r\n+x\r\n*** End Patch", w.repo.display())});
    assert!(opencode_before(&w, &ship, "apply_patch", &patch).contains("primary checkout"));
    w.sh("touch ../go");
    assert_eq!(crate::support::Ran::of(run).code, Some(0));
}

#[test]
fn a_patch_is_a_write_in_a_posture_that_allows_none() {
    let w = World::new();
    w.register(&["ada"]);
    w.cmd("legion gov posture plan").by("ada").ok();
    let patch = json!({"patchText": "*** Begin Patch\n*** Add File: x\n+x\n*** End Patch"});
    assert!(opencode_before(&w, "ada", "apply_patch", &patch).contains("edits are denied"));
}

#[test]
fn a_greyed_suggestion_is_not_a_draft() {
    let w = World::new();
    for (handle, screen, is_typed_into) in [("ada", "suggestion", true), ("bo", "half-typed", false)] {
        let file = fixture(&format!("coloured/claude-{screen}.txt"));
        let script = format!(
            "stty -icanon -echo; touch $HOME/{handle}.keys; grep . {}; exec cat >>$HOME/{handle}.keys",
            file.display()
        );
        w.cmd(&format!("legion spawn --harness claude --handle {handle} --cwd . --command")).arg(script).ok();
        w.await_status(handle, "idle");
        w.cmd(&format!("legion unit nudge {handle} --message hello")).run();
        assert_eq!(w.keys(handle).contains("hello"), is_typed_into, "{screen}");
    }
}

#[test]
fn the_governor_sees_cursors_output_and_its_failures() {
    let w = World::new();
    let hears = |mut event: Value, conversation: &str, n: usize| {
        (event["conversation_id"], event["workspace_roots"]) = (conversation.into(), json!([w.repo]));
        (event["tool_name"], event["tool_input"]) = ("Shell".into(), json!({"command": "curl localhost"}));
        event["tool_use_id"] = n.to_string().into();
        w.cmd("legion hook --harness cursor").by(conversation).stdin(event.to_string()).ok();
    };
    let output = |n| json!({"hook_event_name": "postToolUse", "tool_output": json!({"exitCode": 0, "stdout": "abcdefgh".repeat(n)}).to_string()});
    let failure = |_| json!({"hook_event_name": "postToolUseFailure", "failure_type": "error", "error_message": "refused"});
    w.register(&["moving", "failing"]);
    for n in 1..=6 {
        hears(output(n), "moving", n);
        hears(failure(n), "failing", n);
    }
    let status = |unit: &str| w.cmd("legion governor status").arg(unit).json();
    let (moving, failing) = (status("moving"), status("failing"));
    assert_eq!((&moving["steps"], &failing["steps"]), (&json!(6), &json!(6)));
    assert!(moving["stall"] == 0 && failing["stall"] != 0, "{moving} {failing}");
}

#[test]
fn a_description_may_have_colons() {
    let w = World::new();
    let front = "name: critic\r\ndescription: Use it when: asked. Example: \"no\"\r\n  user: and more\r\nskills: [a, b]\r\nmodel: big";
    write(&w.repo.join(".agents/agents/critic.md"), format!("---\r\n{front}\r\n---\r\nBe blunt.\r\n"));
    let critic = w.cmd("legion agent resolve critic").json();
    assert_eq!(critic["description"], "Use it when: asked. Example: \"no\" user: and more");
    assert_eq!((&critic["model"], &critic["skills"]), (&json!("big"), &json!(["a", "b"])));
}

#[test]
fn a_command_with_no_harness_is_a_shell_whoever_spawns_it() {
    let w = World::with_boss();
    let spawned =
        w.cmd("legion spawn --command true --mux headless").by("boss").env("CLAUDECODE", "1").json();
    assert_eq!(spawned["agent"]["harness"], "shell");
}
