//! What a ship inherits, what ends with it, and what must not end it.

use std::path::Path;

use serde_json::json;

use crate::runs::{PASS, WORK};
use crate::support::{Cmd, Ran, World, column, payload, race, text, until, write};

const KEY: &str = "sk-made-up-for-this-test";

/// Starts a process in each way that there is of getting away, and adds their pids to `~/pids`.
const LITTER: &str = r#"
stay="echo \$\$ >>$HOME/pids; exec sleep 600"
detach='use POSIX; fork and exit; setsid; exec @ARGV'
sh -c "$stay" &
sh -c "trap '' TERM HUP; $stay" &
perl -e "$detach" sh -c "$stay"
if [ "$(uname)" = Linux ]; then bare='env -i'; fi
perl -e "$detach" $bare /bin/sh -c "$stay"
until [ "$(cat $HOME/pids 2>/dev/null | wc -l)" -ge 4 ]; do sleep 0.02; done
"#;

impl World {
    fn littering() -> Self {
        let w = Self::new();
        w.stand_in("litter", LITTER);
        w
    }

    /// A world whose tmux server was started with other variables than the next command has.
    fn with_stale_server() -> Self {
        let w = Self::new();
        w.cmd("tmux new-session -d -s old cat").env("API_KEY", "stale").env("ONLY_THEN", "1").ok();
        write(&w.home.join("today/.keep"), "");
        w.sh("ln -s \"$(command -v env)\" ../today/new-tool");
        w
    }

    fn today(&self, command: Cmd, key: &str) -> Cmd {
        command.env("API_KEY", key).env("PATH", format!("{}:{}/today", self.path(), self.home.display()))
    }

    fn await_lines(&self, file: &str, count: usize) -> Vec<String> {
        let read = || std::fs::read_to_string(self.home.join(file)).unwrap_or_default();
        until(&format!("{count} lines in {file}"), || read().lines().count() >= count);
        read().lines().map(str::to_owned).collect()
    }

    fn is_running(&self, pid: &str) -> bool {
        let state = self.cmd("ps -o state= -p").arg(pid).run().stdout;
        !state.trim().is_empty() && !state.trim().starts_with('Z')
    }

    #[track_caller]
    fn assert_ended(&self, pids: &[String]) {
        assert_eq!(pids.iter().find(|pid| self.is_running(pid)), None, "of {pids:?}");
    }

    fn await_ended(&self, pids: &[String]) {
        until(&format!("{pids:?} to end"), || !pids.iter().any(|pid| self.is_running(pid)));
    }

    fn holds_anywhere(&self, dir: &Path, secret: &str) -> bool {
        self.cmd("grep -rq").arg(secret).arg(dir).run().code == Some(0)
    }
}

#[test]
fn a_ship_gets_the_environment_of_whoever_spawned_or_restarted_it() {
    let w = World::with_stale_server();
    w.register(&["boss"]);
    w.stand_in("tmux", &format!("echo \"$@\" >>$HOME/argv; exec {:?} \"$@\"", which::which("tmux").unwrap()));
    let script = "new-tool >$HOME/env; echo >>$HOME/runs; exec cat";
    let spawn = w.today(w.spawning("ada", script), KEY).by("boss").env("LEGION_TASK", "T9");
    let ada = spawn.env("TERM", "the-spawners").env("LONG", "x".repeat(100_000)).json()["agent"].clone();
    w.await_lines("runs", 1);
    let got = w.await_lines("env", 1);
    let value = |name: &str| got.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    assert_eq!((value("API_KEY"), value("LONG").map(str::len)), (Some(KEY), Some(100_000)));
    assert_eq!((value("ONLY_THEN"), value("LEGION_TASK")), (None, None));
    assert_eq!((value("LEGION_UNIT"), value("TMUX_PANE")), (ada["id"].as_str(), ada["pane"]["id"].as_str()));
    assert_ne!(value("TERM"), Some("the-spawners"));
    assert!(!w.holds_anywhere(&w.hub, KEY) && !w.holds_anywhere(&w.home.join("argv"), KEY));
    assert!(!w.tmux("show-environment -t legion").contains(KEY));

    w.today(w.cmd("legion unit restart ada"), "rotated").ok();
    w.await_lines("runs", 2);
    assert!(w.await_lines("env", 1).contains(&"API_KEY=rotated".to_owned()));
}

#[test]
fn a_runs_ships_and_checks_get_its_environment_also_when_it_is_detached() {
    for flags in ["", "--detach"] {
        let w = World::with_stale_server();
        w.role("developer", &format!("new-tool | grep -E '^(API_KEY|ONLY_THEN)=' >$HOME/env; {WORK}"));
        w.role("reviewer", PASS);
        let plan = "mission: Go\nchecks: [new-tool true]\ntasks: [{id: T1, title: First}]\n\
                    roles: {developer: {command: developer}, reviewer: {command: reviewer}}";
        write(&w.home.join("plan.yaml"), plan);
        w.today(w.cmd("fleet run ../plan.yaml").args(flags), KEY).ok();
        until("the task to land", || w.repo.join("T1").exists());
        until("the run to end", || w.cmd("legion team list").json()[0]["status"] == "dissolved");
        assert_eq!(w.await_lines("env", 1), [format!("API_KEY={KEY}")]);
        assert!(!w.holds_anywhere(&w.hub, KEY));
    }
}

#[test]
fn all_that_a_ship_started_ends_with_it() {
    let endings = [
        ("tmux", "legion unit close ada"),
        ("headless", "legion unit close ada"),
        ("headless", "touch ../done"),
        ("tmux", "tmux kill-server"),
    ];
    race(endings.len(), |n| {
        let (w, (mux, ending)) = (World::littering(), endings[n]);
        w.spawning("ada", "litter; until [ -e $HOME/done ]; do sleep 0.05; done").arg("--mux").arg(mux).ok();
        let pids = w.await_lines("pids", 4);
        w.sh(ending);
        w.await_status("ada", "exited");
        w.assert_ended(&pids);
    });
}

#[test]
fn closing_finds_what_a_killed_ship_left() {
    let w = World::new();
    let script =
        "perl -e 'use POSIX; setsid; exec @ARGV' sleep 600 & printf '%s\\n' $PPID $$ $! >$HOME/pids; wait";
    w.spawn("ada", script);
    let pids = w.await_lines("pids", 3);
    w.sh(&format!("kill -9 {} {}", pids[0], pids[1]));
    w.await_status("ada", "exited");
    w.cmd("legion unit close ada").ok();
    w.assert_ended(&pids);
}

#[test]
fn units_that_a_ship_spawned_outlive_it_and_so_does_their_server() {
    for before in ["true", "tmux new-session -d -s own cat"] {
        let w = World::new();
        let spawn = "legion spawn --harness shell --command 'sleep 600'";
        let script = format!(
            "{before}; {spawn} --handle bo; {spawn} --handle cy --mux headless; echo ready; sleep 600"
        );
        w.spawn("ada", &script);
        w.await_output("ada", "ready");
        // A person who opens a window there is not the ship, though the ship has adopted the server.
        w.cmd("tmux new-window -d")
            .arg(format!("LEGION_UNIT= legion --space {:?} admin gc; echo $? >$HOME/code", w.hub))
            .ok();
        assert_eq!(w.await_lines("code", 1), ["0"]);
        w.cmd("legion unit close ada --force").ok();
        assert_eq!([w.status("bo"), w.status("cy")], ["active", "active"]);
        w.cmd("legion unit read bo").ok();
    }
}

#[test]
fn all_that_a_check_started_ends_when_it_passes_or_times_out() {
    let w = World::littering();
    w.cmd("legion verify -- litter").ok();
    w.assert_ended(&w.await_lines("pids", 4));

    w.sh("rm ../pids; legion config set checkTimeout 3s");
    w.stand_in("hang", "litter; sleep 600");
    assert_ne!(w.cmd("legion verify -- hang").run().code, Some(0));
    w.assert_ended(&w.await_lines("pids", 1));
}

#[test]
fn a_check_ends_when_verify_is_killed() {
    let w = World::littering();
    w.stand_in("hang", "litter; echo $$ >>$HOME/pids; sleep 600");
    let mut verify = w.cmd("legion verify -- hang").start();
    let pids = w.await_lines("pids", 5);
    verify.kill().unwrap();
    Ran::of(verify);
    w.await_ended(&pids);
}

#[test]
fn a_check_ends_with_its_ship_however_that_ends() {
    let endings =
        ["legion unit close ada", "kill -9 $command", "kill -9 $launcher $command", "kill -9 -$launcher"];
    race(endings.len(), |n| {
        let w = World::littering();
        w.stand_in("hang", "litter; echo $$ >>$HOME/pids; sleep 600");
        w.spawn("ada", "echo launcher=$PPID command=$$ >$HOME/ship; legion verify -- hang; sleep 600");
        let pids = w.await_lines("pids", 5);
        w.sh(&format!(". ../ship; {}", endings[n]));
        w.await_ended(&pids);
    });
}

#[test]
fn a_check_ends_when_its_ship_is_overdue() {
    let first = "if mkdir $HOME/once; then legion verify -- hang; fi";
    let w =
        World::planned(&format!("{first}; {WORK}"), PASS, "deadline: 10m\ntasks: [{id: T1, title: First}]");
    w.stand_in("hang", "echo $$ >>$HOME/pids; trap '' TERM; sleep 600");
    w.start_ships();
    let pids = w.await_lines("pids", 1);
    w.skip_minutes(11);
    w.running("--resume").run();
    w.assert_ended(&pids);
}

#[test]
fn a_spawn_succeeds_as_the_last_pane_closes() {
    let w = World::new();
    for n in 0..20 {
        w.spawning(&format!("ada{n}"), "cat").args("--cwd .").ok();
        race(2, |side| match side {
            0 => w.cmd(&format!("legion unit close ada{n}")).ok(),
            _ => w.spawning(&format!("bo{n}"), "true").args("--cwd .").ok(),
        });
    }
}

#[test]
fn each_thing_that_a_closing_server_says_is_tried_again() {
    let w = World::new();
    let real = which::which("tmux").unwrap();
    let failures = [
        "echo no current target >&2; exit 1",
        "echo 'error connecting to /s (No such file or directory)' >&2; exit 1",
        "echo server exited unexpectedly >&2; exit 1",
        "exit 0",
    ];
    for (n, failure) in failures.iter().enumerate() {
        let once =
            format!("case $2 in new-*) if mkdir $HOME/failed{n} 2>/dev/null; then {failure}; fi; esac");
        w.stand_in("tmux", &format!("{once}\nexec {real:?} \"$@\""));
        w.spawning(&format!("ada{n}"), "cat").ok();
        assert!(w.home.join(format!("failed{n}")).exists());
    }
}

#[test]
fn a_spawner_whose_own_pane_has_closed_still_spawns() {
    let w = World::new();
    let pane = w.open_pane("old");
    w.kill_tmux("old");
    assert_eq!(w.spawning("ada", "cat").inside(&pane).json()["state"], "active");
}

#[test]
fn tmux_settings_that_end_what_is_unattached_do_not_end_a_ship() {
    let w = World::new();
    write(
        &w.home.join(".tmux.conf"),
        "set -g destroy-unattached on\nset -g exit-unattached on\nset -g exit-empty on\n",
    );
    let places = ["tab", "pane:right", "workspace"];
    for (n, at) in places.iter().enumerate() {
        w.spawning(&format!("ada{n}"), "echo up; cat").arg("--at").arg(at).ok();
        w.await_output(&format!("ada{n}"), "up");
    }
    assert_eq!(column(&w.cmd("legion who").json(), "status"), ["active"; 3]);
    assert_eq!(w.tmux("show-options -gv destroy-unattached"), "on");
}

#[test]
fn a_log_is_capped_and_keeps_its_end() {
    let w = World::new();
    let ada = w.spawn("ada", "echo first; yes 'more of the same' | head -c 30000000; echo; echo last >&2");
    w.await_status("ada", "exited");
    let log = std::fs::read_to_string(w.hub.join("units").join(text(&ada["id"])).join("log")).unwrap();
    assert!(log.len() <= 8 << 20 && log.starts_with("[earlier output left out]\n"));
    assert_eq!(w.cmd("legion unit read ada --lines 1").ok().stdout.trim(), "last");
}

#[test]
fn an_idle_lead_is_rung_when_the_governor_escalates() {
    let w = World::new();
    w.spawn_showing("lead", "claude-idle");
    w.spawning("ada", "sleep 600").args("--mux headless").by("lead").ok();
    let mut step = payload("claude/post-tool-shell-ok", "c");
    step["cwd"] = json!(w.worktree("ada"));
    for _ in 0..7 {
        w.cmd("legion hook").by("ada").stdin(step.to_string()).ok();
    }
    until("the ring", || w.keys("lead").contains("You have new mail"));
    assert_eq!(column(&w.cmd("legion inbox").by("lead").json(), "kind"), ["governor_escalate"]);
}
