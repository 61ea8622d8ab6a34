//! Running the lists that people already have.

use serde_json::json;

use super::{PASS, WORK};
use crate::support::{World, column, write};

const TODO: &str = "\u{feff}# Shop\r\n\r\n* [x] Open\r\n* [ ] Cart\r\n  * [X] Add\r\n  * [ ] Remove `$(touch owned)`\r\n* [ ] Pay";

fn world(settings: &str) -> World {
    let w = World::planned(WORK, PASS, "");
    w.configure(&format!(
        "roles: {{developer: {{command: developer, count: 2}}, reviewer: {{command: reviewer}}}}\n{settings}"
    ));
    write(&w.repo.join("TODO.md"), TODO);
    w
}

#[test]
fn a_checklist_is_ticked_in_the_commits_that_land_and_unticked_by_an_undo() {
    for method in ["merge", "squash", "rebase"] {
        let w = world(&format!("land.method: {method}"));
        let run = || w.cmd("fleet run TODO.md --mux headless --check true --write-back");
        assert!(run().fails(3, "write-back").contains("TODO.md"));
        w.sh("git add -A; git commit -qm list");
        w.git_hook("pre-commit", "true");
        w.assert_clean(&run().json());
        let list = || std::fs::read_to_string(w.repo.join("TODO.md")).unwrap();
        assert_eq!(list(), TODO.replace("[ ]", "[x]"));
        assert_eq!(
            w.sh("git log -m --first-parent --full-diff --format= --name-only -- pay | xargs"),
            "TODO.md pay"
        );
        assert_eq!(run().json()["status"], "nothing-open");
        w.cmd("fleet undo cart").ok();
        assert_eq!(list(), TODO.replace("[ ] Pay", "[x] Pay"));
        assert_eq!(column(&run().args("--dry-run").json()["spawns"], "task"), ["cart"]);
    }
}

#[test]
fn a_list_is_the_same_run_when_it_is_edited_and_its_plan_is_the_same_work() {
    let w = world("checks: ['true']");
    w.role(
        "developer",
        &format!(
            "[ $LEGION_TASK != pay ] || [ -e $HOME/go ] || exec legion task block pay --reason stuck\n{WORK}"
        ),
    );
    let run = || w.cmd("fleet run TODO.md --mux headless");
    run().fails(3, "needs-council");
    write(&w.repo.join("TODO.md"), TODO.replace("* [x] Open", "* [ ] Ship"));
    w.sh("touch ../go");
    w.answer("--approve");
    assert_eq!(run().json()["landed"], json!(["cart", "pay", "ship"]));
    assert_eq!(
        w.cmd("fleet plan TODO.md --out ../made.yaml").json()["waves"],
        json!([["ship", "cart", "pay"]])
    );
    assert_eq!(w.cmd("fleet run ../made.yaml --mux headless").json()["status"], "landed-already");
    let printed = w.cmd("fleet plan TODO.md --format json").ok().stdout;
    assert_eq!(w.cmd("fleet run - --mux headless").stdin(printed).json()["status"], "landed-already");
    assert!(!w.repo.join("owned").exists());
}

#[test]
fn what_cannot_be_read_names_its_cause() {
    let w = world("");
    for (name, text, flags, code, cause) in [
        ("notes.md", "- one\n-[ ] two\n", "", "bad-source", "has no checkboxes"),
        (
            "both.json",
            r#"{"userStories": [], "tasks": [{"id": 1, "status": "pending"}]}"#,
            "",
            "bad-source",
            "any of taskmaster, ralph",
        ),
        ("cut.json", "{\"userStories\": [\n{\"id\"", "", "bad-source", "not valid JSON"),
        ("other.json", r#"{"name": "x"}"#, "", "bad-plan", "none of the kinds"),
        ("TODO.org", "#+TITLE: a\n* TODO One: two: three\n", "", "bad-plan", "--idea-file TODO.org"),
        ("fenced.md", "Here:\n```markdown\n- [ ] One\n```\n", "", "bad-source", "code fence on line 2"),
        (
            "fenced.yaml",
            "```yaml\ntasks: [{id: a, title: A}]\n```\n",
            "",
            "bad-source",
            "code fence on line 1",
        ),
        (
            "unclear.md",
            "## Cart\n## Pay\n## Done when\n- [ ] Green\n",
            "",
            "bad-source",
            "`--by item` or `--by heading`",
        ),
        (
            "which.md",
            "- [ ] Add a\n- [ ] Add b\n- [ ] Pay (after: Add)\n",
            "",
            "bad-source",
            "any of: Add a, Add b",
        ),
        ("long.csv", "Title,Status\nA,Todo\nB, or C,Todo\n", "", "bad-source", "line 3 has more cells"),
        ("open.csv", "Title,Status\n\"A,Todo\nB,Todo\n", "", "bad-source", "line 2 is not closed"),
        ("typo.yaml", "tasks: [{id: a, title: A, depends: b}]", "", "bad-plan", "did you mean depends_on"),
        ("tags.json", r#"{"a": {"tasks": []}, "b": {"tasks": []}}"#, "", "bad-source", "its tags are a, b"),
        ("list.md", "- [ ] One", "--tag a", "bad-source", "--tag is for taskmaster"),
        (
            "prd.json",
            r#"{"userStories": [{"id": "a", "dependsOn": "b"}, {"id": "b", "dependsOn": "a"}]}"#,
            "",
            "bad-plan",
            "form a cycle",
        ),
    ] {
        write(&w.repo.join(name), text);
        let said = w.cmd(&format!("fleet plan {name} {flags}")).fails(1, code);
        assert!(said.contains(cause), "{said}");
    }
    w.cmd("fleet plan TODO.md --out ./TODO.md").fails(2, "usage");
    assert!(w.cmd("fleet plan refs/sdd/mission-graph").fails(1, "bad-source").contains("git fetch origin"));
}

#[test]
fn a_mission_graph_is_read_from_its_ref() {
    let w = world("");
    w.sh(r#"blob=$(echo '{"type":"node","id":"m1","kind":"mission","briefPointer":"plan.md"}' | git hash-object -w --stdin)
        git update-ref refs/sdd/mission-graph $(git commit-tree -m log $(printf '100644 blob %s\tevents.jsonl\n' $blob | git mktree))"#);
    let ran = w.cmd("fleet plan refs/sdd/mission-graph --format json").ok();
    assert_eq!(ran.json()["tasks"][0]["description"], "Read first: plan.md");
    assert!(ran.stderr.contains("not committed"));
    w.cmd("fleet run refs/sdd/mission-graph --check true --write-back").fails(3, "write-back");
}
