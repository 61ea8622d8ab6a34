//! Waking agents, against stand-ins that show recorded screens.

use crate::support::{Cmd, Ran, World, column, payload, race, until};

const LINE: &str = "[legion] You have new mail. Run: legion mail inbox --unread\n";

fn send(w: &World, to: &str) -> Ran {
    w.cmd(&format!("legion send --to {to} --body secret --format json")).by("boss").ok()
}

#[test]
fn no_byte_is_typed_at_a_dialog_a_draft_or_an_unknown_screen() {
    let w = World::with_boss();
    let cases = [
        ("claude-permission", "permission"),
        ("claude-trust", "trust"),
        ("codex-permission", "permission"),
        ("codex-hooks-review", "hooks"),
        ("gemini-trust", "trust"),
        ("gemini-permission", "permission"),
        ("opencode-permission", "permission"),
        ("claude-half-typed", "draft"),
        ("codex-half-typed", "draft"),
        ("gemini-half-typed", "draft"),
    ];
    race(cases.len(), |n| {
        let (screen, reason) = cases[n];
        w.spawn_showing(screen, screen);
        let sent = send(&w, screen);
        assert!(
            sent.json()["rung"] == false && sent.stderr.contains("doorbell") && sent.stderr.contains(reason),
            "{sent:?}"
        );
        w.cmd(&format!("legion unit nudge {screen} --message hi")).fails(1, "not-typed");
        w.cmd(&format!("legion unit clear {screen}")).fails(1, "not-typed");
        assert_eq!(w.keys(screen), "");
        assert_eq!(w.status(screen), if reason == "draft" { "idle" } else { "blocked" });
    });
    w.redraw("claude-trust", "gemini-idle");
    assert!(send(&w, "claude-trust").stderr.contains("not one that is known"));
    assert_eq!(w.keys("claude-trust"), "");
}

#[test]
fn rings_at_once_are_one_line_and_an_enter_that_did_nothing_is_reported_and_not_retyped() {
    let w = World::with_boss();
    w.spawn_showing("ada", "gemini-idle");
    let sent = race(4, |_| send(&w, "ada"));
    assert_eq!(sent.iter().filter(|sent| sent.stderr.contains("not seen to be submitted")).count(), 1);
    send(&w, "ada");
    w.cmd("legion unit retry-rings").ok();
    assert_eq!(w.keys("ada"), LINE);
}

#[test]
fn a_ring_is_confirmed_by_the_prompt_hook() {
    let w = World::with_boss();
    w.spawn_showing("ada", "claude-idle");
    let sending = w.cmd("legion send --to ada --body x --format json").by("boss").start();
    until("the line", || w.keys("ada") == LINE);
    w.hook("claude/user-prompt-submit", "c").by("ada").ok();
    assert_eq!(Ran::of(sending).json()["rung"], true);
}

#[test]
fn a_ring_that_cannot_be_made_now_is_made_by_a_later_hook() {
    let w = World::with_boss();
    w.spawn_showing("ada", "gemini-idle");
    w.stand_in("tmux", "echo 'error connecting (Operation not permitted)' >&2; exit 1");
    assert!(send(&w, "ada").stderr.contains("alerted later"));
    w.sh("rm ../bin/tmux");
    w.hook("codex/post-tool-shell-ok", "sender").by("boss").ok();
    until("the line", || w.keys("ada") == LINE);

    w.spawn_showing("bo", "codex-working");
    assert_eq!(send(&w, "bo").stderr, "");
    w.redraw("bo", "codex-idle");
    until("the line", || {
        w.hook("codex/post-tool-shell-ok", "sender").ok();
        w.keys("bo") == LINE
    });
}

#[test]
fn typed_messages_cannot_act_as_commands_and_a_setting_turns_typing_off() {
    let w = World::with_boss();
    w.spawn_showing("ada", "codex-idle");
    w.cmd("legion unit nudge ada --message '!rm -r @src'").run();
    w.cmd("legion unit clear ada").run();
    w.cmd("legion config set doorbell.typing off").ok();
    assert!(send(&w, "ada").stderr.contains("doorbell.typing"));
    assert_eq!(w.keys("ada"), "[council] !rm -r @src .\n/clear\n");
}

#[test]
fn codex_is_woken_through_its_queue_unless_it_was_interrupted() {
    let w = World::with_boss();
    w.stand_in("codex", "echo \"$@\" >>$HOME/queued");
    w.spawn_showing("ada", "codex-half-typed");
    w.hook("codex/stop", "t-1").by("ada").ok();
    assert_eq!(send(&w, "ada").json()["rung"], true);
    w.hook("codex/user-prompt-submit", "t-1").ok();
    w.hook("codex/interrupt", "t-1").ok();
    assert_eq!(send(&w, "ada").json()["rung"], false);
    assert_eq!(w.sh("cat ../queued"), format!("queue --thread t-1 --message {}", LINE.trim_end()));
    assert_eq!(w.keys("ada"), "");
}

fn waiter(w: &World) -> Cmd {
    w.cmd("legion hook wait").stdin(payload("claude/stop", "c").to_string())
}

#[test]
fn claudes_waiter_exits_2_for_a_ring_and_only_one_waits() {
    let w = World::with_boss();
    w.hook("claude/session-start", "c").ok();
    let attended = || waiter(&w).env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ATTENDED", "1").start();
    let mut waiters = vec![attended(), attended()];
    until("one to give way", || {
        waiters.retain_mut(|waiter| waiter.try_wait().unwrap().is_none());
        waiters.len() == 1
    });
    assert_eq!(send(&w, "shop-claude").json()["rung"], true);
    let woken = Ran::of(waiters.remove(0));
    assert_eq!((woken.code, woken.stderr.as_str()), (Some(2), LINE));

    w.hook("claude/user-prompt-submit-rewake", "c").ok();
    let last = attended();
    w.hook("claude/session-end", "c").ok();
    assert_eq!(Ran::of(last).code, Some(0));
}

#[test]
fn the_waiter_returns_at_once_anywhere_but_in_an_attended_claude() {
    let w = World::with_boss();
    w.hook("claude/session-start", "c").ok();
    waiter(&w).ok();
    waiter(&w).env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ATTENDED", "0").ok();
    w.cmd("legion hook wait").env("CLAUDECODE", "1").stdin(payload("codex/stop", "t").to_string()).ok();
}

#[test]
fn agents_that_answer_everything_run_out_of_rings_and_the_council_is_told_once() {
    let w = World::new();
    w.cmd("legion config set doorbell.budget 2").ok();
    let trio = ["ada", "bo", "cy"];
    for handle in trio.iter() {
        let _ = w.spawning(handle, "cat").ok();
    }
    let mut rung = 0;
    for (from, to) in trio.iter().zip(trio.iter().cycle().skip(1)).cycle().take(15) {
        let sent = w.cmd(&format!("legion send --to {to} --body thanks")).by(from).json();
        rung += usize::from(sent["rung"] == true);
        w.cmd("legion mail await").by(to).ok();
    }
    assert_eq!(rung, 6);
    assert_eq!(w.bodies("ada", "").len(), 5);
    assert_eq!(column(&w.cmd("legion inbox").json(), "kind"), ["ring_budget"]);
    assert_eq!(w.cmd("legion send --from council --to ada --body stop").json()["rung"], true);
}
