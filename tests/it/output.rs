//! What the formats look like.

use crate::support::World;

fn with_mail() -> (World, String) {
    let w = World::new();
    w.register(&["ada", "bo"]);
    let id = w.send("ada", "bo", "Login rejects an empty password now, and the form says why.\nPlease look.");
    (w, id)
}

#[test]
fn a_session_in_each_format() {
    let (w, id) = with_mail();
    let mut session = String::new();
    for format in ["toon", "table", "json"] {
        for line in
            ["", "who", "inbox", "inbox --from bo", &format!("mail read {id}"), "send --to adda --body x"]
        {
            let ran = w.cmd(&format!("legion {line} --format {format}")).by("bo").run();
            session += &format!(
                "$ legion {line} --format {format}\n{}{}[exit {}]\n\n",
                ran.stdout,
                ran.stderr,
                ran.code.unwrap()
            );
        }
    }
    let filters = vec![
        (r"\d{13}-\w{12}", "[message id, 26 wide.....]"),
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
        (r"\d{13}", "[ms]"),
        (r"(?m)  (now|\d+s ago) *", "  [ago]  "),
        (r#""host": ".*""#, r#""host": "[host]""#),
        (r#"/[^"]*/shop"#, "[repo]"),
        (r"(?m) +$", ""),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(session) });
}

#[test]
fn a_terminal_gets_a_table_that_fits_and_colour_unless_it_is_declined() {
    let (w, id) = with_mail();
    assert!(w.at_terminal(100, "legion who").contains("2mactive"));
    let narrow = w.at_terminal(60, "NO_COLOR=1 LEGION_UNIT=bo legion inbox 2>/dev/null");
    let lines: Vec<&str> = narrow.lines().collect();
    assert_eq!(lines.len(), 3, "{narrow}");
    assert!(!narrow.contains('\x1b') && lines[1].starts_with(&id) && lines[1].ends_with('…'), "{narrow}");
}

#[test]
fn usage_errors_exit_2_and_are_inert() {
    let w = World::new();
    w.cmd("legion mail send --to").fails(2, "usage");
    w.cmd("fleet nonsense").fails(2, "usage");
    assert!(!w.cmd("legion unit rename").arg("\x1b[2J\x07").run().stderr.contains(['\x1b', '\x07']));
    assert!(w.cmd("legion mail send --help").ok().stdout.contains("<<'EOF'"));
}

#[test]
fn completions_and_manual_pages_cover_nested_commands() {
    let w = World::new();
    assert!(w.cmd("legion completions bash").ok().stdout.contains("--reply-to"));
    assert!(w.cmd("legion man mail send").ok().stdout.contains("reply\\-to"));
    assert!(w.cmd("fleet man").ok().stdout.contains("missions"));
    assert_eq!(w.cmd("legion completions zsh").unread().code, Some(0));
}
