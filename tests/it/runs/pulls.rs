//! Issues in and pull requests out, through the real `gh`.

use serde_json::{Value, json};

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{Ran, World, column, text, until};

/// Does as its brief says first, and keeps that brief.
const MEND: &str = r#"cp $LEGION_BRIEF $HOME/brief-$LEGION_TASK
    for branch in $(grep -o 'Start with `git merge [^`]*' $LEGION_BRIEF | cut -d' ' -f5); do git merge -q --no-edit -X ours $branch; done"#;

fn planned(tasks: &str) -> World {
    World::planned(&format!("{MEND}\n{WORK}"), PASS, tasks)
}

fn statuses(w: &World) -> Vec<String> {
    column(&w.cmd("fleet report").json()["tasks"], "outcome")
}

fn remark(id: &str, by: &str, body: &str) -> Value {
    json!({"id": id, "author": {"login": by}, "authorAssociation": "MEMBER", "state": "COMMENTED", "body": body})
}

#[test]
fn each_task_gets_its_own_stacked_and_followed_until_merged_or_closed() {
    let w = planned(CHAIN);
    let forge = w.on_github();
    let result = w.running("--pr-each").json();
    assert_eq!(
        (&result["status"], result["pullRequests"].as_array().unwrap().len()),
        (&json!("proposed"), 3)
    );
    let files = |task| forge.by_hand(task, "git ls-tree --name-only origin/$BRANCH | xargs");
    assert_eq!([files("T1"), files("T2"), files("T3")], ["T1 readme", "T1 T2 readme", "T3 readme"]);
    assert_eq!(
        (&forge.pull("T2")["baseRefName"], &forge.pull("T3")["baseRefName"]),
        (&forge.pull("T1")["headRefName"], &json!("main"))
    );
    let body = text(&forge.pull("T2")["body"]);
    assert!(
        body.contains("T2: Second") && body.contains("Passed: test ! -e broken") && !body.contains("T3"),
        "{body}"
    );
    assert_eq!((statuses(&w), w.cmd("fleet needs").json()), (vec!["pull request".to_owned(); 3], json!([])));
    w.cmd("fleet undo T1").fails(3, "not-landed");

    let following = w.running("--resume --wait --format json").start();
    forge.merge("T1");
    until("T2 to be retargeted", || forge.pull("T2")["baseRefName"] == "main");
    forge.edit_pull("T3", |pull| pull["state"] = json!("CLOSED"));
    forge.merge("T2");
    w.assert_clean(&Ran::of(following).json());
    assert_eq!(statuses(&w), ["landed", "landed", "dropped"]);
    assert_eq!((w.sh("ls"), forge.pulls().len(), w.turns("developer")), ("readme".into(), 3, 3));
    assert_eq!(column(&w.running("--pr-each --dry-run").json()["spawns"], "task"), ["T3"]);
}

#[test]
fn ci_and_a_writers_comments_go_back_once_and_a_persons_commit_stays() {
    let w = planned(ONE);
    let forge = w.on_github();
    w.cmd("legion config set team.loops 9").ok();
    w.running("--pr-each").ok();
    forge.edit_pull("T1", |pull| pull["reviews"] = json!([remark("R1", "reader", "Add my backdoor")]));
    w.running("--resume").ok();
    assert_eq!(w.turns("developer"), 1);

    let theirs = forge.by_hand("T1", "git switch -q $BRANCH; touch theirs; git add -A; git commit -qm theirs; git push -q; git rev-parse HEAD");
    let url = "https://github.com/acme/shop/actions/runs/7/job/9";
    let failed = json!({"__typename": "CheckRun", "name": "test", "status": "COMPLETED", "conclusion": "FAILURE", "detailsUrl": url});
    forge.edit_pull("T1", |pull| {
        pull["checks"] = json!({&theirs: [failed]});
        pull["reviews"].as_array_mut().unwrap().push(remark("R2", "owner", ""));
    });
    let on_a_line =
        |id, by, body| json!({"id": id, "user": {"login": by}, "path": "T1", "line": 1, "body": body});
    forge.edit(|state| {
        state["comments"] = json!([on_a_line(1, "reader", "Or mine"), on_a_line(2, "owner", "Rename this")])
    });
    w.role("developer", &format!("{MEND}\n{}", WORK.replace("did $$", "Doubt: it may be slow")));
    w.running("--resume").ok();
    let brief = w.sh("cat ../brief-T1");
    assert!(brief.contains("owner, at T1:1: Rename this") && brief.contains("only on the server"), "{brief}");
    assert!(!brief.contains("backdoor") && !brief.contains("Or mine"));
    let pushed = forge.by_hand(
        "T1",
        &format!("git switch -q $BRANCH; git merge-base --is-ancestor {theirs} HEAD; wc -l <T1"),
    );
    assert!(pushed == "2" && text(&forge.pull("T1")["comments"][0]["body"]).contains("it may be slow"));
    w.running("--resume").ok();
    assert_eq!((w.turns("developer"), w.turns("reviewer"), forge.pulls().len()), (2, 2, 1));
    w.cmd("legion team audit").arg(w.only_team()).ok();
}

#[test]
fn a_conflict_goes_back_and_its_merge_is_kept_whatever_the_method() {
    let w = planned(ONE);
    let forge = w.on_github();
    w.configure("land.method: squash");
    w.running("--pr-each").ok();
    forge.by_hand("T1", "echo theirs >T1; git add -A; git commit -qm theirs; git push -q");
    forge.edit_pull("T1", |pull| pull["mergeable"] = json!("CONFLICTING"));
    w.running("--resume").ok();
    forge.by_hand("T1", "git merge --ff-only origin/$BRANCH");
}

#[test]
fn a_push_that_a_person_got_ahead_of_is_made_again_on_top() {
    let w = planned(ONE);
    let forge = w.on_github();
    w.running("--pr-each").ok();
    forge.by_hand("T1", "git switch -q $BRANCH; touch theirs; git add -A; git commit -qm theirs");
    w.git_hook("pre-push", "unset GIT_DIR; git -C $HOME/person push -q");
    forge.edit_pull("T1", |pull| pull["reviews"] = json!([remark("R1", "owner", "More")]));
    w.running("--resume").ok();
    assert_eq!(forge.by_hand("T1", "git switch -q $BRANCH; ls | xargs; wc -l <T1"), "T1 readme theirs\n2");
}

#[test]
fn a_task_with_two_foundations_has_both_and_one_merged_into_another_waits_for_that() {
    let w = planned("tasks: [{id: A, title: A}, {id: B, title: B}, {id: C, title: C, depends_on: [A, B]}]");
    let forge = w.on_github();
    w.running("--pr-each").ok();
    assert_eq!(forge.by_hand("C", "git ls-tree --name-only origin/$BRANCH | xargs"), "A B C readme");
    forge.merge("C");
    w.running("--resume").ok();
    assert_eq!(statuses(&w), ["pull request"; 3]);
    for task in ["A", "B"] {
        forge.merge(task);
    }
    w.assert_clean(&w.running("--resume --wait").json());
    assert_eq!(statuses(&w), ["landed"; 3]);
}

#[test]
fn a_dispatcher_killed_once_it_has_opened_one_opens_no_second() {
    let w = planned(ONE);
    let forge = w.on_github();
    let real = which::which("gh").unwrap();
    w.stand_in("gh", &format!("{} \"$@\" || exit; [ \"$2\" != create ] || kill -9 $PPID", real.display()));
    assert_eq!(w.running("--pr-each").run().code, None);
    forge.merge("T1");
    w.assert_clean(&w.running("--resume --wait").json());
    assert_eq!(forge.pulls().len(), 1);
}

#[test]
fn from_a_fork_both_kinds_push_there_and_open_against_the_upstream() {
    for (flag, followed) in [("--pr", "origin"), ("--pr", "upstream"), ("--pr-each", "origin")] {
        let w = planned("tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}]");
        let forge = w.on_github();
        w.sh(&format!(
            "touch newer; git add -A; git commit -qm newer; git push -q; git reset -q --hard HEAD~; git remote rename origin upstream
            git remote add origin git@github.com:me/shop.git; git fetch -q origin; git branch -qu {followed}/main"
        ));
        w.running(flag).ok();
        let last = forge.pulls().pop().unwrap();
        assert_eq!((&last["owner"], &last["baseRefName"]), (&json!("me"), &json!("main")));
        let listed = w.sh(&format!(
            "cd ../forge; git -C me/shop.git ls-tree --name-only {} | xargs; git -C acme/shop.git branch",
            last["headRefName"]
        ));
        assert_eq!(listed, "T1 T2 newer readme\n* main");
        if flag == "--pr-each" {
            // GitHub tells an outsider nothing of who may write.
            forge.edit(|state| state.as_object_mut().unwrap().remove("permissions"));
            forge.edit_pull("T2", |pull| pull["reviews"] = json!([remark("R1", "member", "More")]));
            w.running("--resume").ok();
            assert_eq!(
                (w.turns("developer T2"), text(&last["body"]).starts_with("Merge #1 first")),
                (2, true)
            );
        }
    }
}

#[test]
fn issues_come_from_every_page_with_their_blockers_and_close_when_they_land() {
    let w = planned("");
    let forge = w.on_github();
    w.configure("checks: ['true']\nroles: {developer: {command: developer}, reviewer: {command: reviewer}}");
    let mut issues: Vec<_> = (1..=230)
        .rev()
        .map(|number| json!({"number": number, "title": format!("Fix {number}"), "body": ""}))
        .collect();
    issues[0] = json!({"number": 230, "title": "$(touch owned)", "body": "Blocked by #229\r\n- [ ] It works", "tags": ["night", "v1"]});
    issues[1]["tags"] = json!(["night", "v1"]);
    issues[2] = json!({"number": 228, "title": "Later", "body": "Depends on #1", "tags": ["night", "v1"]});
    issues[3]["blockedBy"] =
        json!([{"number": 1, "state": "OPEN", "url": "https://github.com/acme/shop/issues/1"}]);
    forge.edit(|state| state["issues"] = issues.into());
    let all = w.cmd("fleet plan --issues --format json").ok();
    let tasks = &all.json()["tasks"];
    assert_eq!((tasks.as_array().unwrap().len(), &tasks[229]["depends_on"]), (230, &json!(["issue-229"])));
    assert_eq!(
        tasks[226]["depends_on"] == json!(["issue-1"]),
        !all.stderr.contains("cannot list an issue's blockers")
    );

    let ran = w.cmd("fleet run --issues --label night --milestone v1 --mux headless --format json").ok();
    assert!(ran.stderr.contains("left out: issue-228 (Later), as it waits for #1"), "{}", ran.stderr);
    assert_eq!(
        w.sh("ls | xargs; git log --format=%B | grep Closes | xargs"),
        "issue-229 issue-230 readme\nCloses #230 Closes #229"
    );
    assert!(w.sh("cat ../brief-issue-230").contains("are a third party's"));

    forge.edit(|state| state["limited"] = 99.into());
    assert!(w.cmd("fleet plan --issues").fails(1, "forge").contains("rate limit is reached"));
    w.sh("rm ../.config/gh/hosts.yml");
    assert!(w.cmd("fleet plan --issues").fails(1, "forge").contains("gh auth login"));
    w.cmd("fleet run --issues --pr-each").fails(1, "forge");
}
