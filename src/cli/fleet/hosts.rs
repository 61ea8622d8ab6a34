//! `fleet hosts`.

use std::path::PathBuf;

use serde_json::json;

use crate::base::host::{Host, HostName};
use crate::base::name::nearest;
use crate::base::text::{count, suggestion};
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, args, environment};
use crate::dispatch::machine::MachineError;
use crate::dispatch::role_spec;
use crate::git::Checkout;
use crate::mux::Mux;
use crate::remote::client::fitness::{self, Checked, Demands};
use crate::remote::transport::install;
use crate::team::plan::{MAX_FILE, Plan};
use crate::team::store::Teams;
use crate::team::{Role, RoleConfig, Team};
use crate::unit::authority;
use crate::workflow::WorkflowError;

const EXAMPLE: &str = "\
Hosts stand in a plan, or in the hub's settings:
  hosts:
    big: {ssh: me@build-1, seats: 6}
    batch: {via: srun -c 4 --unbuffered, seats: 2, count: 10}
  roles:
    developer: {harness: claude, count: 12, hosts: [big, batch]}

It exits 3 if any is not ready.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Hosts {
    /// Also those of this plan [default: those of this repository's current runs]
    #[arg(long, value_name = "FILE", global = true)]
    plan: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Copy these programs to ~/.local/bin on a host of the same platform
    Install {
        /// The host
        #[arg(value_parser = HostName::typed)]
        name: HostName,
    },
}

impl Hosts {
    pub fn run(self, cx: &Context) -> Outcome {
        let (roster, settings) = (cx.open()?, cx.settings()?);
        authority::require_unspawned(&roster.accountable_caller(&cx.env)?, "reach other machines")?;
        let (here, running) = (Checkout::find(&cx.env.cwd), Teams::of(roster).unfinished(&[])?);
        let mut plan = match &self.plan {
            Some(file) => Plan::parse(&args::read_text(file, "plan", MAX_FILE)?).map_err(|cause| {
                Problem::failed("bad-plan", format!("{}: {cause}", file.display()))
                    .hint("`fleet hosts --help` shows the form")
            })?,
            None => current(&running, here.as_ref()),
        };
        plan.inherit(&settings.roles.0).map_err(WorkflowError::BadRoles)?;
        let all = plan
            .hosts_in_use(&settings.hosts.0)
            .and_then(|_| plan.known_hosts(&settings.hosts.0))
            .map_err(WorkflowError::BadHosts)?;
        let mut specs = Vec::new();
        let developers = plan.role_configs.iter().find(|crew| crew.role == Role::Developer);
        for crew in plan.role_configs.iter().filter(|crew| !crew.hosts.is_empty()) {
            for each in [crew].into_iter().chain(&crew.fallback) {
                specs.push((crew, role_spec(each, crew.role, developers, &cx.project(), &settings)?));
            }
        }
        let specs = |host: &Host| {
            let there = specs.iter().filter(|(crew, _): &&(&RoleConfig, _)| crew.hosts.contains(&host.name));
            there.map(|(crew, spec)| (crew.role, spec.clone())).collect()
        };
        let demands = Demands {
            repository: here.as_ref(),
            mux: Mux::Tmux,
            confines_checks: plan.sandbox.or(settings.sandbox) == Some(true),
            specs: &specs,
        };
        let chosen = match &self.command {
            None => all,
            Some(Command::Install { name }) => vec![put_programs_on(cx, &all, name)?],
        };
        show(cx, &fitness::check(&chosen, &demands)?, &running)
    }
}

/// The hosts and roles of the runs of this repository.
fn current(running: &[Team], here: Option<&Checkout>) -> Plan {
    let mut plan = Plan::default();
    for team in running
        .iter()
        .filter(|team| here.is_none_or(|here| team.charter.repository.as_deref() == Some(here.repository())))
    {
        let new: Vec<_> = team
            .charter
            .hosts
            .iter()
            .filter(|host| plan.hosts.iter().all(|known| known.name != host.name))
            .cloned()
            .collect();
        plan.hosts.extend(new);
        plan.role_configs.extend(team.charter.role_configs.iter().cloned());
    }
    plan
}

fn put_programs_on(cx: &Context, all: &[Host], name: &HostName) -> Result<Host, Problem> {
    let host = all.iter().find(|host| host.name == *name).ok_or_else(|| {
        let near = nearest(name.as_str(), all.iter().map(|host| host.name.as_str()));
        Problem::failed("unknown-host", format!("there is no host {name}{}", suggestion(&near)))
            .hint("name the plan that has it with --plan")
    })?;
    let (legion, fleet) = (environment::sibling("legion")?, environment::sibling("fleet")?);
    let folder = install::install(host, &[&legion, &fleet])
        .map_err(|error| MachineError::Host(name.clone(), error))?;
    cx.out.hint(format!("legion and fleet are in {folder} on {name}"));
    Ok(host.clone())
}

fn show(cx: &Context, checked: &[Checked], running: &[Team]) -> Outcome {
    let describe = |each: &Checked| {
        let (host, found, obstacles) = (&each.host, each.found.as_ref().ok(), each.obstacles());
        let copies: Vec<_> = host.copies().map(|copy| copy.name).collect();
        let is_there = |team: &&Team| {
            team.charter.hosts.iter().any(|own| own.name == host.name && own.reach == host.reach)
        };
        let assignments = running.iter().filter(is_there).flat_map(Team::seated_assignments);
        let held = assignments
            .filter(|assignment| assignment.host().is_some_and(|name| copies.contains(name)))
            .count();
        let status = match (found, obstacles.is_empty()) {
            (Some(_), true) => "ready",
            (None, true) => "queued",
            (_, false)
                if matches!(
                    each.found,
                    Err(crate::base::host::HostError::Unreachable { .. }
                        | crate::base::host::HostError::Silent { .. })
                ) =>
            {
                "unreachable"
            }
            (_, false) => "not-ready",
        };
        json!({
            "name": host.name,
            "status": status,
            "version": found.map(|(greeting, _)| &greeting.version),
            "git": found.and_then(|(_, findings)| findings.git.as_ref()),
            "harnesses": found.map(|(_, findings)| &findings.harnesses),
            "seats": host.seats * host.count,
            "free": (host.seats * host.count).saturating_sub(held),
            "problems": obstacles,
        })
    };
    let described: Vec<_> = checked.iter().map(describe).collect();
    let row = |host: &serde_json::Value| {
        let tone = if host["status"] == "ready" { Tone::Good } else { Tone::Bad };
        let others = ["version", "git", "harnesses", "seats", "free"].map(|key| Cell::of(&host[key]));
        [Cell::of(&host["name"]).tone(Tone::Strong), Cell::of(&host["status"]).tone(tone)]
            .into_iter()
            .chain(others)
            .collect()
    };
    let columns = ["name", "status", "version", "git", "harnesses", "seats", "free"].map(Column::new).into();
    let list = List {
        name: "hosts",
        columns,
        rows: described.iter().map(row).collect(),
        summary: count(checked.len(), "host"),
    };
    cx.show(View::rows(list, described.into()))?;
    if checked.is_empty() {
        cx.out.hint("`fleet hosts --help` shows how to add one");
    }
    crate::cli::dispatching::require_fit(cx, checked, "see to each, and check again")
}
