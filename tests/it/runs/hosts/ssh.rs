//! Runs across real `sshd`.

use super::super::{ONE, WORK, tasks};
use super::sshd::Sshd;
use super::wait_for;
use crate::support::{World, column, text, until};

const HOSTS: &str = "{north: {ssh: north, seats: 2}, south: {ssh: south, seats: 2}}";
const EVERYWHERE: (&str, &str) =
    ("count: 5, hosts: [north, south, local]", "count: 2, hosts: [north, south, local]");

#[test]
fn twenty_tasks_land_across_two_hosts_and_this_machine() {
    let w = World::hosted(WORK, HOSTS, EVERYWHERE, &tasks(20));
    let (_north, south) = (Sshd::start(&w, "north", true), Sshd::start(&w, "south", false));
    assert!(w.running("").fails(3, "host-not-ready").contains("fleet hosts install south"));
    let installed = w.cmd("fleet hosts install south --plan ../plan.yaml").json();
    assert_eq!((text(&installed[0]["status"]), &installed[0]["free"]), ("ready".into(), &2.into()));
    assert!(south.home.join(".local/bin/fleet").exists());

    w.await_end(w.start_run("--mux headless"));
    w.assert_landed_once(20);
    assert_eq!(w.sh("grep developer $HOME/turns | cut -d' ' -f3 | sort -u"), "local\nnorth\nsouth");
    assert_eq!(w.turns("developer"), 20);
}

#[test]
fn each_task_lands_once_and_each_letter_arrives_once_whatever_is_cut_or_killed() {
    // A turn on a host waits there once `hold.HOST` exists, until `go.HOST` does.
    let developer = format!(
        r#"if [ -e $SHARED/hold.$HERE ]; then touch $SHARED/held.$HERE; echo >>$SHARED/seats.$HERE; {}; fi
           legion send --to council --body "$LEGION_TASK $HERE $$" && echo "$LEGION_TASK $HERE $$" >>$SHARED/sent
           {WORK}; touch $SHARED/done.$HERE"#,
        wait_for("go.$HERE")
    );
    let w = World::hosted(&developer, HOSTS, (EVERYWHERE.0, "count: 2"), &tasks(20));
    let (mut north, mut south) = (Sshd::start(&w, "north", true), Sshd::start(&w, "south", true));
    w.configure("run.hostTimeout: 15s");
    // The first commit that arrives from a host is pinned here before its submission is decided and answered.
    w.git_hook(
        "reference-transaction",
        r#"[ "$1" = committed ] && [ -z "$LEGION_UNIT" ] && grep -q refs/legion/teams || exit 0
           mkdir $HOME/cut 2>/dev/null && kill -KILL $(cat $HOME/ssh.north $HOME/ssh.south); touch $HOME/hold.north $HOME/hold.south"#,
    );
    let mut run = w.start_run("--mux headless");
    w.await_file("held.north");
    until("both southern seats to be held", || {
        w.sh("touch $HOME/seats.south; wc -l <$HOME/seats.south") == "2"
    });
    until("the mail from the south", || {
        let arrived = w.cmd("legion inbox --owner council --limit 0").ok().stdout;
        w.sh("cat $HOME/sent").lines().all(|sent| arrived.contains(sent))
    });

    north.kill();
    south.kill();
    w.sh("rm -f $HOME/done.north");
    w.touch("go.north");
    w.await_file("done.north");
    run.kill().and_then(|()| run.wait()).unwrap();
    north.revive();
    let result = w.await_end(w.start_run("--mux headless --resume"));

    assert_eq!(result["landed"].as_array().unwrap().len(), 20);
    w.assert_landed_once(20);
    let log = w.team_log();
    assert!(log.contains("was lost with south") && !log.contains("was lost with north"), "{log}");
    let mut arrived = column(&w.cmd("legion inbox --owner council --limit 0").json(), "body");
    arrived.retain(|body| body.starts_with('T') && body.split(' ').count() == 3);
    arrived.sort();
    assert_eq!(arrived.join("\n"), w.sh("LC_ALL=C sort $HOME/sent"));
}

#[test]
fn a_jump_opens_the_remote_pane_in_this_terminal() {
    let developer = format!("echo at work on $HERE; {}; {WORK}", wait_for("go"));
    let w = World::hosted(&developer, "{north: {ssh: north}}", ("hosts: north", "count: 1"), ONE);
    let _north = Sshd::start(&w, "north", true);
    let run = w.start_run("--mux tmux");
    until("its pane", || w.ship_of("T1").is_some_and(|ship| ship["status"] == "active"));
    assert!(text(&w.cmd("fleet jump T1").json()["command"]).starts_with("ssh -t"));
    let shown = |session: &str| w.sh(&format!("tmux -L desk capture-pane -p -t {session}"));
    w.sh("tmux -L desk new-session -d -s board -x 120 'fleet board'");
    until("the board to show its host and screen", || shown("board").matches("north").count() >= 2);
    w.sh("tmux -L desk new-session -d -s jump 'fleet jump T1'");
    until("the remote screen", || shown("jump").contains("at work on north"));
    w.touch("go");
    w.await_end(run);
}
