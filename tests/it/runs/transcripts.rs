//! What `fleet`'s main commands and refusals print, and how they exit. Scripts depend on the keys and the codes.

use super::{BLOCK, CHAIN, ONE, PASS, WORK};
use crate::support::{World, write};

/// The commands that a test has run, each with its output.
struct Transcript {
    world: World,
    text: String,
}

impl Transcript {
    fn of(world: World) -> Self {
        world.configure("");
        Self { world, text: String::new() }
    }

    /// Of a run's narration, whose order varies, only the error that ends it is kept.
    fn run(&mut self, line: &str) {
        let ran = self.world.cmd(line).args("--format json").run();
        let is_kept = |said: &&str| !line.starts_with("fleet run") || said.starts_with("{\"error\"");
        let stderr: String = ran.stderr.lines().filter(is_kept).map(|said| format!("! {said}\n")).collect();
        self.text += &format!("$ {line}\n{}{stderr}[exit {}]\n\n", ran.stdout, ran.code.unwrap());
    }

    #[track_caller]
    fn assert(self, name: &str) {
        let filters = vec![
            (r"TM-\d{8}-\w{11}", "[team]"),
            (r"\bD-\w+", "[decision]"),
            (r"\bR-[\w-]+", "[receipt]"),
            (r"\b(T\d|FINAL)-[0-9a-f]{3}\b", "$1-[tail]"),
            (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
            (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{12}\b|\b[0-9a-f]{7}\b", "[commit]"),
            (r#""(\w*([sS]econds|Ms))": [\d.]+"#, r#""$1": [span]"#),
            (r"\b\d+(\.\d+)? ?m?s\b", "[span]"),
            (r"(?s)The tasks' time: .*?\.\n(To shorten it most.*?`\.\n)?", "The tasks' time: [spans].\n"),
            (r#"(?s)"(time|advice)": (null|\{.*?\})"#, r#""$1": [spans]"#),
        ];
        let text = self.text.replace(self.world.home.to_str().unwrap(), "~");
        insta::with_settings!({filters => filters, omit_expression => true}, { insta::assert_snapshot!(name, text) });
    }
}

/// Writes the same file and summary on every run.
fn steady_work() -> String {
    WORK.replace("$$", "it")
}

#[test]
fn a_run_that_lands() {
    let mut t = Transcript::of(World::planned(&steady_work(), PASS, CHAIN));
    for line in [
        "fleet plan ../plan.yaml",
        "fleet run ../plan.yaml --mux headless --dry-run",
        "fleet run ../plan.yaml --mux headless --max 1",
        "fleet report",
        "fleet needs",
        "fleet missions",
        "fleet diff T2",
        "fleet diff T9",
        "fleet undo T1",
        "fleet undo T3",
        "fleet undo T3",
        "fleet tell T1 again",
        "fleet stop",
        "fleet clean --dry-run",
    ] {
        t.run(line);
    }
    t.assert("lands");
}

#[test]
fn a_run_that_asks() {
    let developer = "legion task block $LEGION_TASK --reason 'Which rate?' --option 20% --option 5%";
    let mut t = Transcript::of(World::planned(developer, PASS, ONE));
    for line in [
        "fleet run ../plan.yaml --mux headless",
        "fleet needs",
        "fleet run ../plan.yaml --mux headless",
        "fleet run --resume --into other",
        "fleet decide D-000000 --approve",
        "fleet decide T1 --answer 2",
        "fleet tell T1 hurry",
        "fleet add 'One more'",
        "fleet cancel T2",
        "fleet stop",
        "fleet needs",
    ] {
        t.run(line);
    }
    t.world.role("developer", &steady_work());
    t.world.role("reviewer", BLOCK);
    for line in ["fleet run --resume", "fleet needs", "fleet decide T1 --deny", "fleet tick", "fleet report"]
    {
        t.run(line);
    }
    t.assert("asks");
}

#[test]
fn a_run_whose_target_turns_red() {
    let developer = format!("touch $HOME/red; {}", steady_work());
    let w = World::planned(&developer, PASS, ONE);
    let plan = w.home.join("plan.yaml");
    write(&plan, std::fs::read_to_string(&plan).unwrap().replace("test ! -e broken", "gate"));
    // It fails once work has begun, and only in the worktree that has no branch, which is the lander's.
    w.stand_in("gate", "test ! -e $HOME/red || test -e $HOME/green || git symbolic-ref -q HEAD");
    let mut t = Transcript::of(w);
    t.run("fleet run ../plan.yaml --mux headless");
    t.run("fleet needs");
    write(&t.world.home.join("green"), "");
    t.world.answer("--approve");
    t.run("fleet run --resume");
    t.assert("halts");
}

#[test]
fn refusals() {
    let mut t = Transcript::of(World::planned(WORK, PASS, ONE));
    let plans = [
        ("empty", "tasks: []".to_owned()),
        ("unstaffed", ONE.to_owned()),
        ("unchecked", format!("roles: {{developer: {{command: x}}}}\n{ONE}")),
        ("red", format!("checks: ['false']\nroles: {{developer: {{command: x}}}}\n{ONE}")),
        ("homeless", format!("roles: {{developer: {{command: x, hosts: [far]}}}}\n{ONE}")),
        ("ring", "tasks: [{id: A, title: a, depends_on: B}, {id: B, title: b, depends_on: A}]".to_owned()),
        ("loose", "tasks: [{id: A, title: a, depends_on: C}]".to_owned()),
    ];
    for (name, plan) in plans {
        write(&t.world.home.join(name), plan);
        t.run(&format!("fleet run ../{name} --mux headless"));
    }
    t.world.sh("git branch side");
    for line in [
        "fleet plan ../ring",
        "fleet plan ../loose",
        "fleet plan ../missing",
        "fleet run",
        "fleet run --resume",
        "fleet run ../plan.yaml --confirm --mux headless",
        "fleet run --team TM-20200101-0",
        "fleet tick",
        "fleet report",
        "fleet stop",
        "fleet diff T1",
        "fleet land side",
        "fleet land nowhere --check true",
        "fleet jump nobody",
        "fleet gate approve side spec",
        "legion gov status",
        "legion task list",
    ] {
        t.run(line);
    }
    t.assert("refusals");
}
