//! Every dialect against payloads and screens that were recorded from the real programs.

use std::fmt::Write;
use std::path::PathBuf;

use super::hooks::Scope;
use super::*;

fn fixtures(dir: &str) -> impl Iterator<Item = (String, String)> {
    let dir = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(dir);
    let files = walkdir::WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter().map(Result::unwrap);
    files.map(|file| {
        (
            file.path().file_stem().unwrap().to_string_lossy().into(),
            std::fs::read_to_string(file.path()).unwrap(),
        )
    })
}

#[test]
fn recorded_screens_read_as_what_they_were() {
    for (name, text) in fixtures("screens") {
        let (harness, state) = name.split_once('-').unwrap();
        let read = Harness::from_word(harness).unwrap().dialect().screen(&text);
        let right = match state {
            "idle" | "idle-fresh" | "idle-256-colours" | "idle-sidebar" => read == Screen::Idle,
            "half-typed" => read == Screen::Draft("human was typi".into()),
            "working" | "working-queued" | "working-narrow" => read == Screen::Working,
            _ => matches!(read, Screen::Dialog(_)),
        };
        assert!(right, "{name} was read as {read:?}");
    }
}

#[test]
fn a_shell_or_another_harness_is_never_idle() {
    for harness in Harness::ALL {
        let foreign = fixtures("screens").filter(|(name, _)| !name.starts_with(harness.word()));
        for (name, text) in foreign.chain([("a shell".into(), "❯ \n› \n> \n$ ".into())]) {
            assert_ne!(harness.dialect().screen(&text), Screen::Idle, "{name} as {harness}");
        }
    }
}

#[test]
fn recorded_payloads_translate() {
    let mut table = String::new();
    for harness in [Harness::Claude, Harness::Codex, Harness::Gemini, Harness::OpenCode] {
        for (name, text) in fixtures(&format!("payloads/{harness}")) {
            let mut payload: Value = serde_json::from_str(&text).unwrap();
            let handlers = [
                ("chat", "chat.message"),
                ("pre-tool", "tool.execute.before"),
                ("post-tool", "tool.execute.after"),
            ];
            if harness != Harness::OpenCode {
                assert_eq!(Harness::of_payload(&payload, None), harness, "{name}");
            } else if let Some((_, handler)) = handlers.iter().find(|(start, _)| name.starts_with(start)) {
                payload["hook_event_name"] = (*handler).into();
            }
            let meaning = harness.dialect().event(&payload).map_or("-".to_owned(), |event| {
                assert!(event.conversation.is_some(), "{name}");
                let marks = [(event.heard, " heard"), (event.subagent, " subagent")];
                format!("{:?}{}", event.moment, marks.map(|(on, mark)| if on { mark } else { "" }).concat())
            });
            writeln!(table, "{harness} {name}: {meaning}").unwrap();
        }
    }
    insta::assert_snapshot!(table);
}

/// Changing this snapshot revokes the trust that users have given these hooks.
#[test]
fn hook_definitions_are_pinned() {
    let mut all = String::new();
    for harness in [Harness::Claude, Harness::Codex, Harness::Gemini, Harness::Cursor] {
        for scope in [Scope::Everything, Scope::MailOnly] {
            writeln!(all, "{}", harness.dialect().hook_file().unwrap().document(scope)).unwrap();
        }
    }
    insta::assert_snapshot!(all + &Harness::Codex.dialect().arguments(&Invocation::default()).join("\n"));
}

/// Gemini reads only its extension's `hooks/hooks.json`. Claude would read that too, so the extension has a folder of its own.
#[test]
fn the_plugin_holds_those_definitions() {
    for (harness, name) in [
        (Harness::Claude, "hooks/claude"),
        (Harness::Codex, "hooks/codex"),
        (Harness::Gemini, "gemini/hooks/hooks"),
    ] {
        let document = harness.dialect().hook_file().unwrap().document(Scope::Plugin);
        expect_test::expect_file![format!("../../{name}.json")].assert_eq(&format!("{document:#}\n"));
    }
}

#[test]
fn no_launch_line_answers_a_dialog_or_drops_a_permission() {
    for harness in Harness::agents() {
        for headless in [false, true] {
            let line = harness.dialect().arguments(&Invocation {
                prompt: Some("go"),
                headless,
                ..Invocation::default()
            });
            assert!(line.contains(&"go".to_owned()));
            let loosens = |word: &&String| {
                ["trust", "danger", "yolo", "force", "permission", "allowed", "-y"]
                    .iter()
                    .any(|sign| word.starts_with('-') && word.contains(sign))
            };
            assert_eq!(line.iter().find(loosens), None);
        }
    }
}

#[test]
fn unattended_is_never_a_bypass() {
    let (programs, folder) = (["git".to_owned()], Path::new("/hub"));
    for harness in Harness::agents() {
        let to = Invocation {
            unattended: Some(&programs),
            folder: Some(folder),
            writable: vec![folder],
            ..Invocation::default()
        };
        let line = harness.dialect().arguments(&to).join(" ").to_lowercase();
        let bypasses = ["bypass", "danger", "yolo", "--force", "trust", " -y"];
        assert_eq!(bypasses.iter().find(|sign| line.contains(*sign)), None, "{line}");
    }
}

#[test]
fn a_turn_is_seen_with_its_hint_cut_off() {
    for (name, text) in fixtures("screens").filter(|(name, _)| name.contains("working")) {
        let cut =
            text.replace("esc to interrupt)", "es…").replace("esc to", "es…").replace("esc interrupt", "esc");
        let harness = Harness::from_word(name.split('-').next().unwrap()).unwrap();
        assert_eq!(harness.dialect().screen(&cut), Screen::Working, "{name}");
    }
}

/// The recordings are named for what the model server did, which a harness cannot always tell.
#[test]
fn every_recorded_limit_is_classed_from_each_place_that_reports_it() {
    let mut table = String::new();
    for (name, text) in fixtures("limits") {
        let dialect = Harness::from_word(name.split('-').next().unwrap()).unwrap().dialect();
        for section in text.split("\n## ").skip(1).filter(|section| !section.starts_with("stderr")) {
            let lines = || section.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let place = section.split([' ', ',']).next().unwrap();
            let limit = match place {
                _ if lines().next().is_none() => continue,
                "stdout" => lines().flat_map(|line| dialect.output(&line)).find_map(Output::limit),
                "hooks" | "plugin" => lines().find_map(|payload| dialect.event(&payload)?.limit),
                _ => {
                    let file = tempfile::NamedTempFile::new().unwrap();
                    std::fs::write(&file, section).unwrap();
                    dialect.recorded_limit(file.path())
                }
            };
            writeln!(table, "{name} {place}: {}", limit.map_or("-".into(), |limit| limit.to_string()))
                .unwrap();
        }
    }
    insta::assert_snapshot!(table);
}

#[test]
fn a_harnesss_error_is_a_limit_only_where_the_output_ends_in_it() {
    for (name, text) in fixtures("printed") {
        assert_eq!(
            Limit::ending(&text).map(|limit| limit.kind.word()),
            name.split_once('-').map(|(_, kind)| kind)
        );
        assert_eq!(Limit::ending(&format!("{text}\ntried again\nand it worked\nall done\n")), None, "{name}");
        let quoted: String = text.lines().map(|line| format!("expected: {line}\n")).collect();
        assert_eq!(Limit::ending(&quoted), None, "{name}");
    }
    for (name, text) in fixtures("screens") {
        let harness = Harness::from_word(name.split('-').next().unwrap()).unwrap();
        assert_eq!(Limit::on_screen(harness, &text).is_some(), name.ends_with("limit"), "{name}");
    }
}
