//! Runs whose ships are on other machines.

mod controls;
mod losses;
mod ssh;
mod sshd;

use std::path::PathBuf;
use std::process::Child;

use serde_json::Value;

use super::{PASS, WORK};
use crate::support::{World, text, write};

/// Waits for the file `$SHARED/NAME`, or until the test has gone.
fn wait_for(name: &str) -> String {
    format!("until [ -e \"$SHARED/{name}\" ]; do [ -d \"$SHARED/bin\" ] || exit; sleep 0.05; done")
}

impl World {
    /// A world whose plan has these `hosts`, and whose roles run on those `named`. Its scripts know `$SHARED`, a folder
    /// that all can reach, and `$HERE`, the host that they are on. Each turn is noted in `$SHARED/turns`.
    fn hosted(developer: &str, hosts: &str, named: (&str, &str), tasks: &str) -> Self {
        let w = Self::new();
        w.script("developer", developer);
        w.script("reviewer", PASS);
        let roles = format!(
            "roles: {{developer: {{command: developer, {}}}, reviewer: {{command: reviewer, {}}}}}",
            named.0, named.1
        );
        let hosts = hosts.replace("VIA", &format!("env -u LEGION_ROOT {}/bin/enter", w.home.display()));
        // It stands for a machine that can be taken away: `enter NAME COMMAND…`.
        w.stand_in(
            "enter",
            r#"[ ! -e "$HOME/down.$1" ] || { echo "no route to $1" >&2; exit 255; }
               echo $$ >"$HOME/relay.$1"; mkdir -p "$HOME/$1"; export HOME="$HOME/$1" HERE="$1"; shift; cd; exec "$@""#,
        );
        write(
            &w.home.join("plan.yaml"),
            format!("checks: [test ! -e broken]\nhosts: {hosts}\n{roles}\n{tasks}\n"),
        );
        w
    }

    fn script(&self, role: &str, script: &str) {
        let head = format!("SHARED={}; HERE=${{HERE:-local}}", self.home.display());
        self.stand_in(
            role,
            &format!("{head}\necho \"$LEGION_ROLE $LEGION_TASK $HERE\" >>$SHARED/turns\n{script}"),
        );
    }

    fn shared(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    fn touch(&self, name: &str) {
        write(&self.shared(name), "");
    }

    /// Ends the relay of a host that is reached by `enter`, and lets no other start.
    fn take_away(&self, host: &str) {
        self.touch(&format!("down.{host}"));
        self.sh(&format!("kill -KILL $(cat $HOME/relay.{host})"));
    }

    fn bring_back(&self, host: &str) {
        std::fs::remove_file(self.shared(&format!("down.{host}"))).unwrap();
    }

    /// Starts a run whose narration goes to a file, so that no pipe fills up.
    fn start_run(&self, flags: &str) -> Child {
        let line = format!("exec fleet run ../plan.yaml --format json {flags} 2>>$HOME/narration");
        self.cmd("sh -c").arg(line).start()
    }

    fn narration(&self) -> String {
        std::fs::read_to_string(self.shared("narration")).unwrap_or_default()
    }

    #[track_caller]
    fn await_end(&self, run: Child) -> Value {
        let ran = crate::support::Ran::of(run);
        assert_eq!(ran.code, Some(0), "{}\n{}", ran.stdout, self.narration());
        self.assert_clean(&ran.json());
        ran.json()
    }

    fn ship_of(&self, task: &str) -> Option<Value> {
        let ships = self.cmd("fleet missions").json();
        let is_its_developer =
            |ship: &&Value| ship["task"]["id"] == task && !text(&ship["handle"]).ends_with("review");
        ships.as_array().unwrap().iter().find(is_its_developer).cloned()
    }

    /// Asserts that each of `count` tasks is on the target, as the work of one turn.
    #[track_caller]
    fn assert_landed_once(&self, count: usize) {
        let log = self.team_log();
        for n in 1..=count {
            assert_eq!(
                log.lines().filter(|line| *line == format!("T{n} landed on main")).count(),
                1,
                "T{n}\n{log}"
            );
            assert_eq!(self.sh(&format!("git log --no-merges --format=%s -- T{n}")), "work", "T{n}");
        }
        self.assert_uncharged();
    }
}

#[test]
fn work_that_is_sent_back_stays_on_its_host_and_is_judged_on_another_with_its_receipts() {
    let hosts = "{a: {via: VIA a}, b: {via: VIA b, root: ~/scratch}, unused: {ssh: nobody}}";
    let w = World::hosted(WORK, hosts, ("hosts: [a]", "hosts: B"), super::ONE);
    w.stand_in("ssh", "touch $HOME/dialled");
    w.script(
        "reviewer",
        &format!(
            "[ -e $SHARED/blocked ] && exec {PASS}; touch $SHARED/blocked; echo seen >../../shot.txt
             receipt=$(grep -o 'R-[0-9a-f]*-[0-9a-f]*' $LEGION_BRIEF | head -1)
             legion task review T1 --verdict block --findings - <<EOF
- {{finding: Not so, severity: error, origin: code, evidence: {{file: ../../shot.txt}}}}
- {{finding: Nor this, severity: error, origin: code, evidence: {{receipt: $receipt}}}}
EOF
             echo $receipt >$SHARED/receipt"
        ),
    );
    w.await_end(w.start_run("--mux headless"));
    assert_eq!(w.sh("cat $HOME/turns"), "developer T1 a\nreviewer T1 b\ndeveloper T1 a\nreviewer T1 b");
    assert_eq!(w.sh("wc -l <T1; cat $LEGION_ROOT/teams/*/evidence/*"), "2\nseen");
    assert_eq!(
        w.cmd("legion receipt show").arg(w.sh("cat $HOME/receipt")).json()["command"],
        "test ! -e broken"
    );
    assert!(w.cmd("fleet report --format table").ok().stdout.contains("developer@a / reviewer@b"));
    assert!(!w.shared("dialled").exists());
    // Only the clones are left, for the next run.
    let left = "cd $HOME; ls -A b/scratch/*/b/.hubs; for c in b/scratch/*/b/shop a/.local/state/legion-hosts/*/a/shop; do
        git -C $c worktree list | wc -l; git -C $c for-each-ref --format='%(refname)'; done";
    assert_eq!(w.sh(left), "1\nrefs/heads/main\n1\nrefs/heads/main");
}

#[test]
fn a_host_that_is_not_fit_is_refused_before_anything_is_spent() {
    let hosts = r#"{a: {via: VIA a}, gone: {via: VIA gone}, bare: {via: env PATH=/nowhere}, old: {via: old}, full: {via: env, root: plan.yaml/x}}"#;
    let w = World::hosted(WORK, hosts, ("hosts: [a, gone, bare, old, full]", "hosts: [a]"), super::ONE);
    w.cast("reviewer", "acp: no-such-agent");
    w.touch("down.gone");
    w.stand_in("old", r#"echo Welcome; echo '{"legionRelay": 0, "version": "0.0.1"}'; cat >/dev/null"#);
    let said = w.running("").fails(3, "host-not-ready");
    for words in [
        "a: the reviewer: no-such-agent",
        "gone: it cannot be reached: no route to gone",
        "To fix that: fleet hosts install bare",
        "old: it has legion 0.0.1 (relay 0)",
        "plan.yaml is no folder that can be written",
    ] {
        assert!(said.contains(words), "{words}\n{said}");
    }
    assert_eq!(w.cmd("legion team list").json(), serde_json::json!([]));
    let listed = w.cmd("fleet hosts --plan ../plan.yaml --format json").run();
    assert_eq!(listed.code, Some(3));
    assert_eq!(
        crate::support::column(&listed.json(), "status"),
        ["not-ready", "unreachable", "not-ready", "not-ready", "not-ready"]
    );

    write(
        &w.shared("plan.yaml"),
        "roles: {developer: {command: x, hosts: [bigg]}}\ntasks: [{id: T1, title: t}]",
    );
    write(&w.hub.join("config.yaml"), "hosts:\r\n  Big: {via: env}\r\n");
    assert!(w.running("").fails(1, "bad-plan").contains("\"bigg\", which is not among them"));
    assert_eq!(w.cmd("fleet hosts").json()[0]["status"], "ready");
}

#[test]
fn a_shallow_clone_of_sha_256_travels_whole() {
    let w = World::hosted(WORK, "{a: {via: VIA a}}", ("hosts: a", "hosts: a"), super::ONE);
    w.sh("cd ..; rm -rf shop; git init -q -b main --object-format=sha256 deep; cd deep
        for n in 1 2; do head -c 400000 /dev/urandom >big; git add .; git commit -qm $n; done
        git clone -q --depth 1 file://$PWD ../shop");
    w.await_end(w.start_run("--mux headless"));
    w.assert_landed_once(1);
}
