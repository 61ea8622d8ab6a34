//! `fleet report`.

use serde_json::json;

use super::{PASS, WORK, tasks};
use crate::support::{World, column, text};

const HOSTILE: &str = r#"</summary><script>alert(1)</script> \e]0;title\a <img src=x onerror='y'>"#;

#[test]
fn it_leads_with_what_needs_the_person_and_keeps_text_as_text() {
    let developer = r#"[ $LEGION_TASK = T1 ] || exit 1
        printf '</pre><script>\ntwo\n' >page; git add -A; git commit -qm work
        legion task submit T1 --summary 'I am not sure about <b>leap years'"#;
    let w = World::planned(
        developer,
        PASS,
        &format!("tasks: [{{id: T1, title: \"{HOSTILE}\"}}, {{id: T2, title: Fails}}]"),
    );
    w.configure("");
    w.running("").fails(3, "needs-council");

    let report = w.cmd("fleet report --html ../night.html").json();
    assert_eq!(
        (text(&report["team"]), column(&report["tasks"], "status")),
        (w.only_team(), vec!["complete".into(), "blocked".into()])
    );
    let (landed, failed) = (&report["tasks"][0], &report["tasks"][1]);
    assert_eq!(
        json!([landed["files"], landed["insertions"], landed["deletions"], landed["attempts"]]),
        json!([1, 2, 0, 1])
    );
    assert_eq!(landed["commit"], w.sh("git rev-parse main"));
    assert_eq!(
        json!([failed["commit"], failed["attempts"], failed["flags"], report["usage"]["costUsd"]]),
        json!([null, 3, [], null])
    );

    let page = w.sh("cat ../night.html");
    assert!(
        !["<script", "<img", "<b>leap", "\x1b", "http:", "https:"].iter().any(|raw| page.contains(raw)),
        "{page}"
    );
    assert!(page.contains("+&lt;/pre&gt;&lt;script&gt;") && page.contains("class=reviewing style"), "{page}");

    let screen = w.at_terminal(120, "fleet report");
    let place = |words| screen.find(words).unwrap_or_else(|| panic!("no {words} in {screen}"));
    assert!(place("1 of 2 tasks landed") < place("fleet decide") && place("fleet decide") < place("Fails"));
    assert!(place("Fails") < place("</summary>") && place("</summary>") < place("not sure about"));
    assert_ne!(w.tmux("-L screens display -p '#{pane_title}'"), "title");
}

#[test]
fn a_run_of_ten_tasks_ends_at_a_terminal_with_one_screen_in_plain_words() {
    let w = World::planned(WORK, PASS, &tasks(10));
    let screen = w.at_terminal(80, "fleet run ../plan.yaml --mux headless 2>../progress");
    assert!(screen.contains("10 of 10 tasks landed on main") && screen.contains("envelope"), "{screen}");
    assert!(screen.lines().count() <= 24, "{screen}");
    let progress = w.sh("cat ../progress");
    assert!(!["dissolved", "score", "FINAL"].iter().any(|word| progress.contains(word)), "{progress}");
}
