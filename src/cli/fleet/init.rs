//! `fleet init`.

use serde_json::Value;

use crate::base::text::{clip, commas, count, some};
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, args, dispatching, environment};
use crate::dispatch::preflight::{self, Prerequisite, Venue};
use crate::git::Checkout;
use crate::harness::Harness;
use crate::init::{self, Draft, Findings, InitRequest, Omission, Remark, Stage, Step, Tree, Unconfined};
use crate::mux::Mux;
use crate::ship::run_spec::RunSpec;
use crate::team::Role;

const ABOUT: &str = "\
It writes .legion.yaml, and never overwrites a key that you set. Then, in a scratch worktree, the
set-up and the checks must pass and leave no change, and the checks must fail once the source is broken.
Each role must be able to start with nobody at its dialogs.

The test, lint and type steps of the project's CI become checks too, if they pass there. It names those
that it leaves out, and each folder of source that no check reads.

It exits 3 if not. The file is still written, so that you can correct it.";

#[derive(clap::Args)]
#[command(after_help = ABOUT)]
pub struct Init {
    /// A command that must pass for every task, in place of those that it would find
    #[arg(long, value_name = "CMD", value_parser = args::filled)]
    check: Vec<String>,
    /// A command that prepares each worktree, in place of those that it would find
    #[arg(long, value_name = "CMD", value_parser = args::filled)]
    setup: Vec<String>,
    #[command(flatten)]
    staffing: super::staffing::StaffingOptions,
    /// Where the ships will run, which decides what dialogs they would stop at [default: the multiplexer that you are in, else tmux]
    #[arg(long, ignore_case = true, value_parser = args::word::<Mux>())]
    mux: Option<Mux>,
    /// Show what it finds, and write and run nothing
    #[arg(long)]
    dry_run: bool,
}

impl Init {
    pub fn run(self, cx: &Context) -> Outcome {
        let here = Checkout::require(&cx.env.cwd)?;
        let tree = Tree::head(&here)?;
        let installed =
            Harness::agents().filter(|each| which::which(each.traits().program).is_ok()).collect();
        let request =
            InitRequest { setup: self.setup, checks: self.check, staffing: self.staffing.into(), installed };
        let mut draft = Draft::new(&cx.hub, &tree, &cx.env.cwd, request)?;
        tell_remarks(cx, &mut draft);
        let role_configs = cx.hub.ok_or_warn(draft.role_configs(&here.root)).unwrap_or_default();
        for stated in role_configs.iter().filter_map(restraint) {
            cx.out.hint(stated);
        }
        if self.dry_run {
            return cx.show(view(cx, &draft, None, None));
        }
        let (roster, interrupt) = (cx.open()?, cx.catch_interrupt()?);
        draft.write()?;
        let progress = cx.out.progress();
        let proof = init::prove(roster, &tree, &mut draft, &interrupt, &|stage| match stage {
            Stage::Running(command) => progress.doing(&format!("running `{command}`")),
            Stage::Passed(command) => progress.line(Tone::Good, &format!("`{command}` passes")),
            Stage::FailsConfined(command) => {
                progress.line(Tone::Plain, &format!("`{command}` fails in a sandbox; trying without one"))
            }
            Stage::Adopted(command) => {
                progress.line(Tone::Good, &format!("`{}` passes, so it is a check too", clip(command, 200)))
            }
            Stage::Broken(files) => progress
                .line(Tone::Plain, &format!("broke {} in the scratch worktree", count(files, "source file"))),
            Stage::Noticed(command) => progress.line(Tone::Good, &format!("`{command}` fails, as it should")),
            Stage::Caught(file) => {
                progress.line(Tone::Good, &format!("a test fails on a small fault in {}", file.display()))
            }
        })?;
        drop(progress);
        tell_remarks(cx, &mut draft);
        let mux = self.mux.unwrap_or(cx.env.usual_mux());
        let venue = Venue { mux, repository: here.repository(), environment: &environment::all() };
        let found = preflight::examine(
            &role_configs.iter().map(|(role, spec)| (*role, spec)).collect::<Vec<_>>(),
            venue,
        );
        cx.show(view(cx, &draft, Some(proof.as_ref().ok()), Some(&found.needs)))?;
        if let Err(flaw) = proof {
            for need in &found.needs {
                cx.out.warn(need.to_string());
            }
            return Err(flaw.into());
        }
        dispatching::require_ready(cx, &found)?;
        cx.out.hint("list the work as `- [ ]` items, then: fleet run TODO.md");
        Ok(())
    }
}

fn tell_remarks(cx: &Context, draft: &mut Draft) {
    for remark in draft.remarks.drain(..) {
        cx.out.warn(sentence(&remark));
    }
}

fn sentence(remark: &Remark) -> String {
    match remark {
        Remark::Unconfined(Unconfined::NoLandlock) => {
            "set-up and checks will run agents' code with no sandbox, since this system has no Landlock"
                .to_owned()
        }
        Remark::Unconfined(Unconfined::Fails { command, log }) => format!(
            "set-up and checks will run agents' code with no sandbox, since `{command}` fails in one:\n{}\n\
             To have one, list what it writes under `writable`, remove `sandbox: false`, and run this again",
            crate::base::text::tail(log, 8)
        ),
        Remark::Kept { key: "roles", file } => format!(
            "--model and --seats were not saved, since the roles in {} are not written one key to a line; edit them there",
            file.display()
        ),
        Remark::Kept { key, file } => {
            format!(
                "the {key} that you gave went unused, since {} has its own; change it there",
                file.display()
            )
        }
        Remark::NoHarness => format!(
            "no `roles` were written, since none of {} is installed; install one and run this again",
            commas(Harness::agents().map(|harness| harness.traits().program))
        ),
    }
}

/// What a role may do without asking, if it is unattended.
fn restraint((role, spec): &(Role, RunSpec)) -> Option<String> {
    let restraint = spec.permissions.unattended.then(|| spec.harness.dialect().restraint()).flatten()?;
    Some(format!(
        "the {role}, {}, {}; anything else is refused",
        spec.harness,
        restraint.describe(&spec.programs)
    ))
}

fn omission(step: &Step) -> String {
    step.ways.as_ref().err().unwrap_or(&Omission::NotTried).to_string()
}

/// The rows for what the checks do not cover.
fn gaps(steps: &[Step], findings: &Findings) -> Vec<(&'static str, String)> {
    let left_out = steps.iter().map(|step| {
        ("left out", format!("`{}` ({}): {}", clip(&step.written, 160), step.source, omission(step)))
    });
    let Findings { old_failures, unread, untried, unnoticed } = findings;
    let untested = format!("no test noticed any of {} in the source", count(*unnoticed, "small fault"));
    let lists = [
        ("untested", (*unnoticed > 0).then_some(untested)),
        ("old failures", (!old_failures.is_empty()).then(|| some(old_failures, 20))),
        ("unread", (!unread.is_empty()).then(|| format!("no check reads {}", commas(unread)))),
        (
            "untried",
            (!untried.is_empty())
                .then(|| format!("there was no time to see whether a check reads {}", commas(untried))),
        ),
    ];
    left_out.chain(lists.into_iter().filter_map(|(label, text)| Some((label, text?)))).collect()
}

/// `proof` and `needs` are absent if nothing was tried. A proof that has failed has no findings.
fn view(
    cx: &Context,
    draft: &Draft,
    proof: Option<Option<&Findings>>,
    needs: Option<&[Prerequisite]>,
) -> View {
    let (proved, none) = (proof.map(|findings| findings.is_some()), Findings::default());
    let findings = proof.flatten().unwrap_or(&none);
    let (settings, roles) = (&draft.settings, &draft.settings.roles.0);
    let row = |key: &str, value: &str| vec![Cell::of(key).tone(Tone::Strong), Cell::of(value)];
    let setup = settings.setup.iter().map(|command| row("setup", command));
    let checks = settings.checks.iter().map(|command| row("check", command));
    let sandbox = settings.sandbox.map(|is_on| row("sandbox", &is_on.to_string()));
    let writable = settings.writable.iter().map(|path| row("writable", path));
    let who = |crew: &Value| {
        let runs =
            ["harness", "agent", "command"].iter().find_map(|key| crew[key].as_str().map(String::from))?;
        let seats = crew["count"].as_u64().map(|seats| count(seats as usize, "seat"));
        Some(commas([runs].into_iter().chain(crew["model"].as_str().map(String::from)).chain(seats)))
    };
    let role_configs =
        roles.iter().map(|(role, crew)| row(role, &who(crew).unwrap_or_else(|| crew.to_string())));
    let file = draft.file.strip_prefix(&cx.env.cwd).unwrap_or(&draft.file).display();
    let done = match (draft.changes(), proved) {
        (true, None) => format!("would write {file}"),
        (true, Some(_)) => format!("wrote {file}"),
        (false, _) if draft.file.exists() => format!("{file} needs no change"),
        (false, _) => "nothing to write".to_owned(),
    };
    let list = List {
        name: "settings",
        columns: vec![Column::new("setting"), Column::new("value")],
        rows: setup
            .chain(checks)
            .chain(sandbox)
            .chain(writable)
            .chain(role_configs)
            .chain(gaps(&draft.steps, findings).iter().map(|(label, text)| row(label, text)))
            .collect(),
        summary: match proved {
            Some(true) if findings.unnoticed > 0 => {
                format!("{done}; proved only that the checks load the source")
            }
            Some(true) => format!("{done}; proved"),
            _ => format!("{done}; not proved"),
        },
    };
    let need = |Prerequisite { roles, harness, obstacle }: &Prerequisite| serde_json::json!({"roles": roles, "harness": harness, "need": obstacle.kind, "cure": obstacle.fix});
    let json = serde_json::json!({
        "file": draft.file.to_string_lossy(),
        "setup": settings.setup,
        "checks": settings.checks,
        "sandbox": settings.sandbox == Some(true),
        "writable": settings.writable,
        "roles": roles,
        "proved": proved == Some(true),
        "leftOut": draft.steps.iter().map(|step| serde_json::json!({"step": step.written, "source": step.source, "reason": omission(step)})).collect::<Value>(),
        "unread": findings.unread,
        "untried": findings.untried,
        "unnoticed": findings.unnoticed,
        "oldFailures": findings.old_failures.iter().map(ToString::to_string).collect::<Value>(),
        "needs": needs.map(|needs| needs.iter().map(need).collect::<Vec<_>>()),
    });
    View::rows(list, json)
}
