//! The Council's decisions, and the guard that asks for them.

use serde_json::json;

use crate::runs::PASS;
use crate::support::{Cmd, World, column, payload, race, text, until};

const MERGE: &str = "--action merge --target main";

fn record(w: &World, scope: &str, quote: &str) -> Cmd {
    w.cmd(&format!("legion decision record {scope} --where chat --quote")).arg(quote)
}

/// What the hook says when `unit` is about to run `command`.
fn before(w: &World, unit: &str, command: &str, call: &str) -> String {
    before_in(w, unit, &w.worktree(unit), command, call)
}

fn before_in(w: &World, unit: &str, cwd: &std::path::Path, command: &str, call: &str) -> String {
    let mut event = payload("claude/pre-tool-shell", unit);
    (event["cwd"], event["tool_use_id"]) = (cwd.to_str().into(), call.into());
    event["tool_input"]["command"] = command.into();
    w.cmd("legion hook").by(unit).stdin(event.to_string()).says()
}

#[test]
fn a_decision_covers_one_use_of_one_thing_by_its_holder() {
    let w = World::with_boss();
    w.register(&["ada"]);
    record(&w, &format!("{MERGE} --revision HEAD --for boss"), "Ship it").ok();
    let check = |who, scope: &str| w.cmd(&format!("legion decision check {scope}")).by(who);
    check("boss", &format!("{MERGE} --revision main")).ok();
    check("ada", &format!("{MERGE} --revision main")).fails(3, "needs-decision");
    check("boss", "--action publish --target main --revision main").fails(3, "needs-decision");
    let pinned = w.sh("git rev-parse HEAD; git commit -q --allow-empty -m moved");
    check("boss", &format!("{MERGE} --revision main")).fails(3, "needs-decision");

    let id = text(&w.cmd("legion decision list").json()[0]["id"]);
    w.cmd(&format!("legion decision relay {id} --to ada")).by("ada").fails(3, "not-holder");
    w.cmd(&format!("legion decision relay {id} --to ada {MERGE}")).by("boss").fails(3, "wider-than-held");
    assert_eq!(
        w.cmd(&format!("legion decision relay {id} --to ada")).by("boss").json()["relayedBy"],
        json!(["boss"])
    );
    let uses =
        race(8, |_| w.cmd(&format!("legion decision use {MERGE} --revision {pinned}")).by("ada").run().code);
    assert_eq!(uses.iter().filter(|code| **code == Some(0)).count(), 1);
}

#[test]
fn an_agent_records_only_what_a_person_said_to_it() {
    let w = World::with_boss();
    let say = |prompt: &str| {
        let mut event = payload("claude/user-prompt-submit", "talk");
        (event["cwd"], event["prompt"]) = (w.repo.to_str().into(), prompt.into());
        w.cmd("legion hook").stdin(event.to_string()).ok();
    };
    let agent = |quote| record(&w, MERGE, quote).env("CLAUDE_CODE_SESSION_ID", "talk");
    say("<task-notification> go ahead and merge");
    agent("go ahead and merge").fails(3, "quote-not-seen");
    say("Fine, go ahead and merge it.");
    agent("merge everything").fails(3, "quote-not-seen");
    assert_eq!(agent("go ahead and merge").json()["prompt"], "Fine, go ahead and merge it.");
    agent("go ahead and merge").fails(3, "quote-spent");
    w.spawn("ada", "sleep 600");
    record(&w, MERGE, "yes").by("ada").fails(3, "spawned-unit");
}

#[test]
fn the_guard_sees_through_the_shell_and_not_into_text() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    let guarded = [
        "git push --force",
        "cd .. && git -C ada push origin HEAD:main",
        "echo y | FOO=1 cargo publish",
        "sh -c 'gh pr merge 3'",
        "env -u LEGION_UNIT legion who",
        "echo $(git push origin main)",
        "cd ~/shop && git merge legion/ada",
        "cd $HOME/shop && git checkout . && git push origin @",
        "git -C ~/shop pull origin topic",
        "git checkout -B main",
        "git branch -M main",
        "git rebase legion/ada main",
        "git push --follow-tags",
    ];
    for command in guarded {
        assert!(before(&w, "ada", command, "1").contains("was not run"), "{command}");
    }
    for command in [
        "git commit -m 'never git push --force'",
        "git push origin legion/ada",
        "cat <<'E'\ncargo publish\nE",
        "git merge main",
        "git rebase --exec 'make test' main",
        "cd ~/shop && git checkout only-on-origin && git push",
        "git checkout main && git pull && git checkout - && git rebase main",
        "cd $(mktemp -d) && git init && git branch -M main",
        "git pull origin main && git -C ~/shop pull origin main",
        "cd ~/shop && git checkout -b topic && git push -u origin HEAD",
    ] {
        assert_eq!(before(&w, "ada", command, "1"), "", "{command}");
    }
    w.cmd("legion config set guard.patterns 'make deploy*'").ok();
    w.sh("echo 'chekcs: [a typo]' >.legion.yaml");
    assert!(before(&w, "ada", "gh pr merge -s 12", "1").contains("gh pr merge 12"));
    assert!(before(&w, "ada", "make -j2 deploy-prod", "1").contains("was not run"));
}

#[test]
fn a_refused_command_is_put_to_the_council_and_runs_once_when_approved() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    for call in ["1", "2"] {
        assert!(before(&w, "ada", "cargo publish", call).contains("the request is"));
    }
    let needs = w.cmd("fleet needs").json();
    assert_eq!(column(&needs, "evidence"), ["cargo publish"]);
    assert_eq!(w.cmd("fleet missions").json()[0]["needsCouncil"], true);
    let decide = || w.cmd("fleet decide --approve").arg(text(&needs[0]["id"]));
    decide().by("ada").fails(3, "not-council");
    decide().ok();
    decide().fails(3, "decision-closed");
    // Hooks that are installed twice ask about one call twice.
    assert_eq!([before(&w, "ada", "cargo publish", "3"), before(&w, "ada", "cargo publish", "3")], ["", ""]);
    assert!(before(&w, "ada", "cargo publish", "4").contains("was not run"));
}

#[test]
fn a_question_by_mail_is_answered_in_one_command() {
    let w = World::with_boss();
    w.cmd("legion send --to council --requires-action --body 'Which database?'").by("boss").ok();
    let id = text(&w.cmd("fleet needs").json()[0]["id"]);
    w.cmd(&format!("fleet decide {id} --answer SQLite")).ok();
    assert_eq!(w.bodies("boss", "--unread"), ["SQLite"]);
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
}

#[test]
fn the_shared_stash_is_not_used_blindly() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    for command in [
        "git stash",
        "git stash -u && make test; git stash pop",
        "git -C . stash push src",
        "git stash -- src",
        "git stash pop --index",
        "git stash apply",
        "git stash drop",
        "git stash clear",
    ] {
        assert!(before(&w, "ada", command, "1").contains("Commit your work"), "{command}");
    }
    for command in [
        "git stash list",
        "git stash show -p",
        "git stash push -m 'pop the parser'",
        "git stash apply 4f09c47a",
        "git commit -m 'no more git stash'",
    ] {
        assert_eq!(before(&w, "ada", command, "1"), "", "{command}");
    }
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
}

#[test]
fn a_ship_of_a_run_keeps_out_of_the_primary_checkout_and_off_the_target() {
    let wait = "echo $LEGION_UNIT >$HOME/new; mv $HOME/new $HOME/id; sleep 600";
    let w = World::planned(wait, PASS, "tasks: [{id: T1, title: First}]");
    let mut run = w.running("--into next").start();
    until("the developer", || w.home.join("id").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    let unit = w.cmd("legion unit show").arg(w.sh("cat ../id")).json();
    let (ship, worktree) = (text(&unit["handle"]), std::path::PathBuf::from(text(&unit["worktree"]["root"])));
    let shell = |command: &str| before_in(&w, &ship, &worktree, command, "1");
    let edit = |file: std::path::PathBuf| {
        let mut event = payload("claude/pre-tool-edit", &ship);
        (event["cwd"], event["tool_input"]["file_path"]) = (json!(worktree), json!(file));
        w.cmd("legion hook").by(&ship).stdin(event.to_string()).says()
    };

    assert!(edit(w.repo.join("new/file")).contains("primary checkout"));
    assert!(edit("../../shop/readme".into()).contains("primary checkout"));
    assert_eq!([edit(worktree.join("readme")), edit(w.home.join("notes"))], ["", ""]);
    for command in [
        "cd ~/shop && git commit -am work",
        "git -C ../../shop add .",
        "cd ~/shop && git checkout -b mine",
        "cd ~/shop && echo x >>readme",
        "cat >$HOME/shop/new <<'E'\nx\nE",
        "sed -i s/a/b/ ~/shop/readme",
        "cp readme ~/shop",
        "rm -r ~/shop/readme",
    ] {
        assert!(shell(command).contains("primary checkout"), "{command}");
    }
    for command in [
        "git checkout next && git commit -am work",
        "git switch next; git reset --soft HEAD~",
        "git branch -m next old",
        "git branch -d next",
        "git fetch origin main:next",
    ] {
        assert!(shell(command).contains("the run lands on next"), "{command}");
    }
    for command in ["git branch -f next HEAD", "git update-ref refs/heads/next HEAD", "git push . HEAD:next"]
    {
        assert!(shell(command).contains("was not run"), "{command}");
    }
    for command in [
        "git commit -am work && git rebase next",
        "git checkout next -- readme && git commit -m back",
        "cd ~/shop && git log && git stash list && grep -r x . >/tmp/found 2>&1",
        "cp ~/shop/.env . && ln -s ~/shop/node_modules",
        "cd $(mktemp -d) && git init && git commit --allow-empty -m try",
    ] {
        assert_eq!(shell(command), "", "{command}");
    }

    w.sh(&format!("git -C {worktree:?} checkout -q next"));
    assert!(shell("git commit -am work").contains("the run lands on next"));
    assert_eq!(shell("git checkout -b mine && git commit -am work"), "");
    // A unit that is in no run may be sent to change anything.
    w.spawn("ada", "sleep 600");
    assert_eq!(before(&w, "ada", "cd ~/shop && echo x >>readme", "1"), "");
}
