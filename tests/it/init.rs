//! `legion init`, and what `legion doctor` says of hooks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{World, column, text, write};

fn read(path: &std::path::Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn twice_on_linked_settings_leaves_one_entry_and_all_else_as_it_was() {
    let w = World::new();
    let theirs = json!({"hooks": [{"type": "command", "command": "cyberlegion mail hook"}]});
    let original =
        json!({"zeta": 1, "hooks": {"Stop": [theirs], "Other": []}, "alpha": {"b": 1.5, "a": "é"}});
    let real = w.home.join("dotfiles/claude.json");
    write(&real, format!("\u{feff}{original:#}").replace('\n', "\r\n"));
    w.sh("chmod 640 ../dotfiles/claude.json; mkdir .claude; ln -s ../../dotfiles/claude.json .claude/settings.json");

    for status in ["registered", "already present"] {
        assert!(
            column(&w.cmd("legion init --agent claude").json(), "status").iter().all(|each| each == status)
        );
    }
    let settings = read(&real);
    assert_eq!(settings.as_object().unwrap().keys().collect::<Vec<_>>(), ["zeta", "hooks", "alpha"]);
    assert_eq!(
        (&settings["hooks"]["Stop"][0], settings["hooks"]["Stop"].as_array().unwrap().len()),
        (&theirs, 2)
    );
    assert!(w.repo.join(".claude/settings.json").is_symlink() && w.hub.exists());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    w.cmd("legion init --agent claude --mail-only").ok();
    assert!(read(&real)["hooks"]["PreToolUse"].is_null());
    w.cmd("legion init --remove").ok();
    assert_eq!(read(&real).to_string(), original.to_string());
    assert!(!w.repo.join(".codex").exists());
}

#[test]
fn null_and_missing_sections_are_filled_and_malformed_settings_are_refused_untouched() {
    let w = World::new();
    let file = w.repo.join(".gemini/settings.json");
    for content in ["{\"hooks\": ", "[]", "{\"hooks\": 3}", "{\"hooks\": {\"AfterTool\": {}}}"] {
        write(&file, content);
        assert!(
            w.cmd("legion init --agent claude,gemini").fails(1, "bad-settings").contains("settings.json")
        );
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
        assert!(!w.repo.join(".claude").exists() && !w.hub.exists());
    }
    for content in ["", "null", "{}", "{\"hooks\": null}", "{\"hooks\": {\"AfterTool\": null}}"] {
        write(&file, content);
        w.cmd("legion init --agent Gemini").ok();
        assert_eq!(read(&file)["hooks"]["AfterTool"][0]["hooks"][0]["timeout"], 10_000);
    }
}

#[test]
fn each_harness_gets_its_own_file_and_codex_is_offered_the_writable_root() {
    let w = World::new();
    let ran = w.cmd("legion init --user --agent claude,codex,gemini,opencode,cursor").ok();
    assert!(ran.stderr.contains(&format!("--add-dir {}", w.hub.display())));
    let plugin = ".config/opencode/plugins/legion.js";
    for file in
        [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json", plugin]
    {
        assert!(w.home.join(file).exists(), "{file}");
    }
    w.cmd("legion init --user --remove").ok();
    assert!(!w.home.join(plugin).exists());
}

#[test]
fn every_hook_is_harmless_when_the_program_is_missing() {
    let w = World::new();
    w.cmd("legion init --agent claude").ok();
    for hook in read(&w.repo.join(".claude/settings.json"))["hooks"]["Stop"][0]["hooks"].as_array().unwrap() {
        let ran = w.cmd("/bin/sh -c").arg(text(&hook["command"])).env("PATH", "/nowhere").ok();
        assert_eq!(ran.stdout + &ran.stderr, "");
    }
}

#[test]
fn doctor_tells_installed_from_seen_firing_and_names_the_fix() {
    let w = World::new();
    w.stand_in("codex", "exec sleep 600");
    let check = || {
        let checks = w.cmd("legion doctor").json();
        let found =
            checks.as_array().unwrap().iter().rfind(|check| check["check"] == "hooks.codex").unwrap().clone();
        format!("{} {} {}", found["status"], found["detail"], found["fix"])
    };
    assert!(check().contains("legion init --agent codex"));
    w.cmd("legion init --agent codex").ok();
    assert!(check().contains("never seen firing") && check().contains("trust"));
    w.hook("codex/session-start", "c").ok();
    assert!(check().starts_with("\"ok\""));
    w.cmd("legion spawn --harness codex --handle ada --command 'sleep 600' --mux headless").ok();
    assert!(check().contains("no hook of ada has fired"));
}
