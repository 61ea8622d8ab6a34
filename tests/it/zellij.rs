//! Units in the real zellij.

use std::ops::Deref;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use crate::support::{World, fixture, race, say_missing, text, tool, until, write};

const ECHO: &str = "echo ready; while read -r line; do echo \"got $line\"; done";

/// A world with zellij on its `PATH`. Its sessions end with it.
struct Zellij(World);

impl Zellij {
    fn new() -> Option<Self> {
        let Some(program) = tool("zellij/bin/zellij").or_else(|| which::which("zellij").ok()) else {
            say_missing("zellij");
            return None;
        };
        let w = World::new();
        w.register(&["boss"]);
        w.sh(&format!("mkdir ../bin; ln -s '{}' ../bin/zellij", program.display()));
        Some(Self(w))
    }

    /// Spawns `script`, and returns the name of its session.
    fn ship(&self, handle: &str, script: &str) -> String {
        let pane = text(&self.spawning(handle, script).args("--mux zellij").json()["pane"]);
        pane.strip_suffix(":0").unwrap().to_owned()
    }

    /// A busy session may be taken for a missing one, so this tries until it is found.
    fn act(&self, session: &str, action: &str) -> String {
        let mut said = String::new();
        until(action, || {
            let ran = self.cmd(&format!("zellij --session {session} action {action}")).run();
            said = ran.stdout;
            ran.stderr.is_empty()
        });
        said
    }

    fn sessions(&self) -> String {
        self.cmd("zellij list-sessions --short").run().stdout
    }

    /// The processes that have `words` in their command line.
    fn pids_with(&self, words: &str) -> Vec<String> {
        let processes = self.sh("ps -eww -o pid= -o args=");
        let found = processes.lines().filter(|line| line.contains(words));
        found.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect()
    }

    /// Spawns a ship that exits at its first line of input, and leaves zellij no cause to draw after that:
    /// its terminal is held open, and what a look at its screen has drawn is over before the look returns.
    fn ship_that_ends_undrawn(&self, handle: &str) -> OwnedFd {
        self.sh("mv ../bin/zellij ../real");
        self.stand_in(
            "zellij",
            r#"case "$*" in *dump-screen*) ~/real "$@" && sleep 0.3 ;; *) exec ~/real "$@" ;; esac"#,
        );
        self.ship(handle, "tty; read -r _");
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        rustix::fs::open(self.await_output(handle, "/dev/").trim(), flags, Mode::empty()).unwrap()
    }

    /// Opens a person's own session, called `mine`, in a terminal that tmux provides.
    fn sit_down(&self) {
        write(&self.home.join("own.kdl"), "show_release_notes false\nshow_startup_tips false\n");
        self.tmux("-L desk new-session -d -x 120 -y 40 'TMUX= PS1=prompt: zellij --config ../own.kdl --session mine'");
        self.sees("prompt:");
    }

    fn sees(&self, words: &str) {
        until(words, || self.tmux("-L desk capture-pane -p").contains(words));
    }

    /// Has the person type a command, and returns its JSON.
    fn typed(&self, line: &str) -> Value {
        let line = format!("{line} --format json >../said.tmp 2>../aside; mv ../said.tmp ../said");
        self.cmd("tmux -L desk send-keys").arg(line).arg("Enter").ok();
        until("its answer", || self.home.join("said").exists());
        serde_json::from_str(&self.sh("cat ../said; rm ../said"))
            .unwrap_or_else(|_| panic!("{}", self.sh("cat ../aside")))
    }
}

impl Deref for Zellij {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Drop for Zellij {
    fn drop(&mut self) {
        // zellij's own command would wait for ever for a session that has frozen.
        for server in self.pids_with(&format!("--server {}/", self.home.display())) {
            self.cmd("sh -c").arg(format!("kill -KILL {server}")).run();
        }
    }
}

#[test]
fn each_ship_is_read_rung_and_closed_apart_from_the_others() {
    let Some(w) = Zellij::new() else { return };
    let [_, bo] = ["ada", "bo"].map(|handle| w.ship(handle, &format!("seq 200; {ECHO}")));
    assert!(w.await_output("ada", "ready").starts_with("1\n2\n"));
    w.await_output("bo", "ready");
    assert_eq!(w.cmd("legion send --to ada --body secret").by("boss").json()["rung"], true);
    // The caller's own idea of where zellij's sockets are makes no difference.
    w.cmd("legion unit nudge ada --message")
        .arg("-é \"$HOME\";")
        .env("ZELLIJ_SOCKET_DIR", w.home.join("other"))
        .ok();
    let screen = w.await_output("ada", "got [council] -é \"$HOME\";");
    assert!(screen.contains("got [legion] You have new mail") && !screen.contains("secret"), "{screen}");
    assert!(!w.await_output("bo", "ready").contains("got"));

    w.cmd("legion unit close ada").ok();
    until("only the other's session to be left", || w.sessions().trim() == bo);
    assert_eq!(w.status("bo"), "active");
}

#[test]
fn a_ship_knows_its_pane_and_its_last_screen_and_exit_code_outlive_that() {
    let Some(w) = Zellij::new() else { return };
    let script = "env -u LEGION_UNIT legion --format json | grep self; read -r _; echo last words; exit 7";
    // The hub's path reaches zellij in a layout, where it must stay text.
    let hub = w.home.join("a \"$b\" \\ é");
    let legion = |line: &str| w.cmd(&format!("legion {line}")).env("LEGION_ROOT", &hub);
    legion("spawn --handle ada --mux zellij --command").arg(script).ok();
    until("it to know itself", || legion("unit read ada").ok().stdout.contains("\"self\": \"ada\""));
    legion("unit nudge ada").ok();
    until("it to exit", || legion("unit show ada").json()["exitCode"] == 7);
    assert!(legion("unit read ada").ok().stdout.contains("last words"));
    until("its session to end", || w.sessions().is_empty());
}

#[test]
fn a_session_that_zellij_would_keep_ends_when_its_ship_exits() {
    let Some(w) = Zellij::new() else { return };
    let _terminal = w.ship_that_ends_undrawn("ada");
    w.cmd("legion unit nudge ada").ok();
    until("its session to end", || w.sessions().is_empty());
    assert_eq!(w.cmd("legion unit show ada").json()["exitCode"], 0);
}

#[test]
fn a_session_that_zellij_would_keep_ends_when_its_ship_is_closed() {
    let Some(w) = Zellij::new() else { return };
    let _terminal = w.ship_that_ends_undrawn("ada");
    w.cmd("legion unit close ada").ok();
    until("its session to end", || w.sessions().is_empty());
}

#[test]
fn closing_a_ship_ends_its_session_though_that_has_frozen() {
    let Some(w) = Zellij::new() else { return };
    let session = w.ship("ada", "cat");
    w.sh(&format!("kill -STOP {}", w.pids_with(&format!("/{session}"))[0]));
    w.cmd("legion unit close ada").ok();
    until("its server and its viewer to end", || w.pids_with(&session).is_empty());
    assert_eq!(w.sessions(), "");
}

#[test]
fn a_pane_that_a_person_has_added_to_a_ships_session_outlives_the_ship() {
    let Some(w) = Zellij::new() else { return };
    let session = w.ship("ada", "until [ -e ~/go ]; do sleep 0.05; done");
    w.act(&session, "new-pane");
    until("the new pane", || w.act(&session, "list-clients").contains("terminal_1"));
    write(&w.home.join("go"), "");
    w.await_status("ada", "exited");
    w.cmd("legion unit close ada").ok();
    w.act(&session, "write-chars 'touch ~/alive\n'");
    until("its shell to answer", || w.home.join("alive").exists());
}

#[test]
fn a_dialog_is_recognised_and_nothing_is_typed_at_a_prompt() {
    let Some(w) = Zellij::new() else { return };
    w.stand_in("claude", &format!("cat {}; exec cat", fixture("screens/claude-trust.txt").display()));
    assert_eq!(
        w.cmd("legion spawn --harness claude --handle ada --task x --mux zellij").json()["state"],
        "blocked"
    );
    w.ship("asking", "printf 'Overwrite it'; read -r _");
    w.await_output("asking", "Overwrite");
    for handle in ["ada", "asking"] {
        assert_eq!(w.cmd(&format!("legion send --to {handle} --body x")).by("boss").json()["rung"], false);
        assert!(!w.await_output(handle, "").contains("new mail"));
    }
}

#[test]
fn commands_that_meet_in_one_session_each_get_their_answer() {
    let Some(w) = Zellij::new() else { return };
    w.ship("ada", ECHO);
    w.await_output("ada", "ready");
    race(4, |n| {
        w.cmd(&format!("legion unit nudge ada --message line{n}")).ok();
        assert!(w.cmd("legion unit read ada").ok().stdout.contains("ready"));
    });
    for n in 0..4 {
        w.await_output("ada", &format!("got [council] line{n}"));
    }
}

#[test]
fn a_ship_whose_viewer_was_ended_gets_another() {
    let Some(w) = Zellij::new() else { return };
    let session = w.ship("ada", ECHO);
    w.await_output("ada", "ready");
    w.sh(&format!("kill -KILL {}", w.pids_with(&format!("--session {session} --new"))[0]));
    until("it to be detached", || w.act(&session, "list-clients").lines().count() == 1);
    w.cmd("legion unit nudge ada --message again").ok();
    w.await_output("ada", "got [council] again");
}

#[test]
fn from_inside_zellij_it_is_the_default_and_a_jump_shows_the_ship() {
    let Some(w) = Zellij::new() else { return };
    w.sit_down();
    let spawned = w.typed("legion spawn --handle ada --command 'expr 40 + 2002; cat'");
    assert_eq!(spawned["agent"]["pane"]["mux"], "zellij");
    assert!(w.cmd("fleet jump ada").ok().stderr.contains("zellij attach legion-ada-"));
    assert_eq!(w.typed("fleet jump ada")["focused"], "ada");
    w.sees("2042");
    w.act("mine", "close-pane");
    w.sees("prompt:");
    assert_eq!(w.typed("fleet jump -"), json!({"focused": null, "pane": "mine:0"}));
    assert_eq!(w.status("ada"), "active");
}

#[test]
fn a_persons_pane_is_reached_only_while_it_has_the_focus_and_is_gone_once_closed() {
    let Some(w) = Zellij::new() else { return };
    w.sit_down();
    assert_eq!(w.typed("legion unit register --handle bo")["pane"], json!({"mux": "zellij", "id": "mine:0"}));
    assert_eq!(w.typed("legion")["self"], "bo");
    w.await_output("bo", "prompt:");
    let focus_on = |pane: &str| until(pane, || w.act("mine", "list-clients").contains(pane));

    w.act("mine", "new-pane");
    focus_on("terminal_1");
    assert_eq!(w.typed("legion")["self"], "council");
    w.cmd("legion unit read bo").fails(1, "pane-unfocused");
    assert_eq!(w.cmd("legion send --to bo --body x").by("boss").json()["rung"], false);
    w.await_status("bo", "active");

    w.act("mine", "focus-next-pane");
    focus_on("terminal_0");
    w.act("mine", "close-pane");
    w.await_status("bo", "exited");
}

#[test]
fn a_zellij_that_will_not_start_fails_the_spawn_and_leaves_no_worktree() {
    let w = World::new();
    w.stand_in("zellij", "exit 1");
    w.spawning("ada", "cat").args("--mux zellij").fails(1, "launch-failed");
    assert!(!w.worktree("ada").exists());
}
