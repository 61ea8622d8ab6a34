//! Our TOON, read by the format's reference decoder.

use serde_json::{Value, json};

use crate::support::{World, column, fixture, say_missing, text, tool};

/// Decodes each document in strict mode. One that fails is given as its error.
const DECODE: &str = "
const { decode } = await import(process.argv[1]);
const { readFileSync } = await import('node:fs');
const attempt = (text) => { try { return decode(text, { strict: true }) } catch (error) { return error.message } };
console.log(JSON.stringify(JSON.parse(readFileSync(0, 'utf8')).map(attempt)));
";

/// What each command prints, decoded; `None` if there is no decoder.
fn decoded(w: &World, lines: &[String]) -> Option<Vec<Value>> {
    let Some(decoder) = tool("node_modules/@toon-format/toon/dist/index.mjs") else {
        say_missing("the TOON decoder");
        return None;
    };
    let printed: Vec<_> = lines.iter().map(|line| w.cmd(line).run().stdout).collect();
    let node = w.cmd("node --input-type=module -e").arg(DECODE).arg(decoder);
    let all: Vec<Value> = serde_json::from_value(node.stdin(json!(printed).to_string()).ok().json()).unwrap();
    for ((line, printed), value) in lines.iter().zip(&printed).zip(&all) {
        assert!(value.as_object().is_some_and(|keys| !keys.is_empty()), "{line}: {value}\n{printed}");
    }
    Some(all)
}

#[test]
fn a_list_keeps_its_summary_and_any_text_comes_back_as_it_was_sent() {
    let w = World::new();
    w.register(&["ada", "bo"]);
    let texts = [
        "a, b: c",
        "# note",
        "- item",
        "[2]: x",
        "true",
        "007",
        "1e3",
        "+1",
        "\"q\" \\ é|",
        "a\nsummary: b",
        " a ",
    ];
    for text in texts {
        w.cmd("legion send --to bo --thread t")
            .arg(format!("--subject={}", text.replace('\n', " ")))
            .arg(format!("--body={text}"))
            .by("ada")
            .ok();
    }
    let lines = ["who", "inbox --owner ada", "inbox --owner bo", "mail thread t"]
        .map(|line| format!("legion {line}"));
    let Some([who, empty, inbox, thread]) =
        decoded(&w, &lines).map(|all| <[Value; 4]>::try_from(all).unwrap())
    else {
        return;
    };
    assert_eq!(column(&who["units"], "handle"), ["ada", "bo"]);
    assert_eq!(who["summary"], "2 units");
    assert_eq!(empty, json!({"messages": [], "summary": "0 messages (0 unread)"}));
    assert_eq!(column(&inbox["messages"], "preview")[..9], texts[..9]);
    assert_eq!(column(&thread["messages"], "body"), texts);
    assert_eq!(thread["summary"], "11 messages (11 unread)");
}

#[test]
fn every_listing_and_record_of_a_used_hub_decodes() {
    let w = World::new();
    let released = fixture("released").display().to_string();
    w.sh(&format!("cp -RP {released}/b985103/hub {released}/*.yaml ..; chmod 700 ../hub"));
    w.sh(&format!("git fetch -qu {released}/b985103/shop.bundle '+refs/*:refs/*'; git reset -q --hard"));
    let first = |list: &str| text(&w.cmd(list).json()[0]["id"]);
    let legion = [
        "",
        "who --all",
        "inbox",
        "mail search a",
        "unit show ada",
        "unit history ada",
        "team list",
        "decision list",
        "receipt list",
        "gov runs",
        "doctor",
        "mux doctor",
        "agent list",
        "config list",
        "init --agent claude",
        "governor status ada",
    ];
    let mut lines = Vec::from(legion.map(|line| format!("legion {line}")));
    lines.extend(["missions", "needs", "crew list", "land"].map(|line| format!("fleet {line}")));
    lines.push(format!("legion mail read {}", first("legion inbox")));
    lines.push(format!("legion receipt show {}", first("legion receipt list")));
    lines.push(format!("legion gov status {}", first("legion gov runs")));
    for team in column(&w.cmd("legion team list").json(), "id") {
        let task = format!("task show {}", first(&format!("legion task list --team {team}")));
        let own = ["team show", "team log", "team audit", "trail list", "task list", &task];
        lines.extend(own.map(|line| format!("legion {line} --team {team}")));
        lines.push(format!("fleet report --team {team}"));
    }
    let Some(all) = decoded(&w, &lines) else { return };
    let [.., task, report] = &all[..] else { panic!("{all:?}") };
    assert!(text(&task["card"]).contains(&text(&task["id"])), "{task}");
    assert!(text(&report["headline"]).contains("landed") && report["tasks"].is_array(), "{report}");
}
