//! The real `gh`, whose every request goes through a socket to a stand-in for GitHub.

use std::fs::File;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::{World, until, write};

pub struct GitHub<'w> {
    w: &'w World,
    server: Child,
}

impl World {
    /// Makes the repository a clone of `acme/shop`, of which `me/shop` is a fork.
    pub fn on_github(&self) -> GitHub<'_> {
        let (socket, state) = (self.home.join("github.sock"), self.home.join("forge/state.json"));
        write(
            &state,
            json!({"issues": [], "pulls": [], "requests": [], "permissions": {"owner": "admin"}}).to_string(),
        );
        write(
            &self.home.join(".config/gh/config.yml"),
            format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()),
        );
        write(&self.home.join(".config/gh/hosts.yml"), "github.com: {oauth_token: made-up, user: owner}\n");
        self.stand_in("forge-ssh", r#"for last; do :; done; cd "$HOME/forge" && eval "$last""#);
        self.sh("git config --global core.sshCommand forge-ssh; git config --global ssh.variant simple
            for owner in acme me; do git clone -q --bare . ../forge/$owner/shop.git; done
            git remote add origin git@github.com:acme/shop.git; git fetch -q; git branch -qu origin/main");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/github.py");
        let server = self.cmd("python3").arg(script).arg(&socket).arg(state).0.spawn().unwrap();
        until("the server to listen", || socket.exists());
        GitHub { w: self, server }
    }
}

impl GitHub<'_> {
    pub fn edit<T>(&self, change: impl FnOnce(&mut Value) -> T) -> T {
        let file = self.w.home.join("forge/state.json");
        let lock = File::create(self.w.home.join("forge/state.lock")).unwrap();
        lock.lock().unwrap();
        let mut state = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let result = change(&mut state);
        write(&file, state.to_string());
        result
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.edit(|state| state["pulls"].as_array().unwrap().clone())
    }

    /// The pull request of `task`.
    #[track_caller]
    pub fn pull(&self, task: &str) -> Value {
        self.edit_pull(task, |pull| pull.clone())
    }

    #[track_caller]
    pub fn edit_pull<T>(&self, task: &str, change: impl FnOnce(&mut Value) -> T) -> T {
        let is_its = |pull: &&mut Value| pull["headRefName"].as_str().unwrap().ends_with(&format!("-{task}"));
        self.edit(|state| change(state["pulls"].as_array_mut().unwrap().iter_mut().rfind(is_its).unwrap()))
    }

    /// Runs `script` in a person's fresh clone, with the branch and the base of `task` in `$BRANCH` and `$BASE`.
    pub fn by_hand(&self, task: &str, script: &str) -> String {
        let pull = self.pull(task);
        let (branch, base) = (&pull["headRefName"], &pull["baseRefName"]);
        self.w.sh(&format!("BRANCH={branch} BASE={base}; rm -rf ../person; git clone -q ../forge/acme/shop.git ../person; cd ../person\n{script}"))
    }

    /// Squashes the pull request of `task` into its base.
    pub fn merge(&self, task: &str) {
        let number = &self.pull(task)["number"];
        let result = self.by_hand(
            task,
            &format!("git switch -q $BASE; git merge -q --squash origin/$BRANCH >&2; git commit -qm \"$(git log --format=%B ..origin/$BRANCH)\"
            git push -q origin HEAD origin/$BRANCH:refs/pull/{number}/head; git rev-parse HEAD"),
        );
        self.edit_pull(task, |pull| {
            (pull["state"], pull["mergeCommit"]) = (json!("MERGED"), json!({"oid": result}))
        });
    }
}

impl Drop for GitHub<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
