//! Playing a harness's part, with payloads and screens recorded from the real ones.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Cmd, World, until};

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// A recorded payload, such as `claude/stop`, moved to another conversation.
pub fn payload(name: &str, conversation: &str) -> Value {
    let text = std::fs::read_to_string(fixture(&format!("payloads/{name}.json"))).unwrap();
    let mut payload: Value = serde_json::from_str(&text).unwrap();
    payload["session_id"] = conversation.into();
    payload
}

impl Cmd {
    /// Runs a hook, which must exit 0, and returns the text that it has for the model.
    #[track_caller]
    pub fn says(self) -> String {
        let ran = self.ok();
        if ran.stdout.is_empty() {
            return String::new();
        }
        assert!(ran.stdout.len() < 10_000);
        let reply = ran.json();
        super::text(reply.get("reason").unwrap_or(&reply["hookSpecificOutput"]["additionalContext"]))
    }
}

impl World {
    /// A world whose hub exists, with a script unit called `boss`.
    pub fn with_boss() -> Self {
        let world = Self::new();
        world.register(&["boss"]);
        world
    }

    /// The hook for a recorded event, in the repository.
    pub fn hook(&self, name: &str, conversation: &str) -> Cmd {
        let mut payload = payload(name, conversation);
        payload["cwd"] = self.repo.to_str().into();
        self.cmd("legion hook").stdin(payload.to_string())
    }

    /// Spawns a unit that shows a recorded screen and keeps every byte that it is typed.
    pub fn spawn_showing(&self, handle: &str, screen: &str) {
        let harness = screen.split('-').next().unwrap();
        self.sh(&format!(
            "cp {} ../{handle}.screen; touch ../{handle}.keys",
            fixture(&format!("screens/{screen}.txt")).display()
        ));
        let draw = format!("clear; grep . $HOME/{handle}.screen");
        let script = format!(
            "stty -icanon -echo -isig; {draw}; touch $HOME/{handle}.ready; exec cat >>$HOME/{handle}.keys"
        );
        self.cmd(&format!("legion spawn --harness {harness} --handle {handle} --cwd . --command"))
            .arg(script)
            .ok();
        until("the screen", || self.home.join(format!("{handle}.ready")).exists());
    }

    /// Draws another recorded screen in that unit's pane.
    pub fn redraw(&self, handle: &str, screen: &str) {
        let pane = super::text(&self.cmd(&format!("legion unit show {handle}")).json()["pane"]["id"]);
        let tty = self.tmux(&format!("display -p -t {pane} '#{{pane_tty}}'"));
        self.sh(&format!(
            "(clear; grep . {}; echo drawn {screen}) >{tty}",
            fixture(&format!("screens/{screen}.txt")).display()
        ));
        self.await_output(handle, &format!("drawn {screen}"));
    }

    /// All that was typed into that unit. A marker is sent after it, to be sure that it has arrived.
    pub fn keys(&self, handle: &str) -> String {
        let pane = super::text(&self.cmd(&format!("legion unit show {handle}")).json()["pane"]["id"]);
        let read = || std::fs::read_to_string(self.home.join(format!("{handle}.keys"))).unwrap();
        let before = read().matches('~').count();
        self.tmux(&format!("send-keys -l -t {pane} '~'"));
        until("the keys", || read().matches('~').count() > before);
        read().replace('~', "")
    }
}
