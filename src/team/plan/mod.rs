//! The plan file, read as people and models write it.

mod budget;
pub mod faults;
pub mod identity;
mod narrowing;
pub mod refine;
mod roles;
mod writing;

pub use budget::dollars;
pub use roles::planner;
use roles::{roles, says_anything};
use serde::Serialize;
use serde_yaml::Value;
pub(super) use writing::line;
pub use writing::{revised_task_list, task_list, unfinished};

use super::{Assignee, Refusal, Role, RoleConfig, TaskId, TaskSpec, Team, graph};
use crate::base::host::Host;
use crate::base::name::{BadName, nearest};
use crate::base::text::{clip, inert, suggestion};
use crate::base::yaml::{self, Fields};
use crate::source::{self, Item, Listing};
use crate::team::budget::Budget;
use crate::team::governance::Wanted;

/// The limit on a plan or a findings file, in bytes.
pub const MAX_FILE: usize = 8 << 20;

/// `tasks.yaml` has these too. They are read, so that it can be imported, and never obeyed.
const STATE_KEYS: [&str; 5] = ["status", "owner", "score", "loops", "unverified"];
const TASK_KEYS: [&str; 14] = [
    "item",
    "instructions",
    "id",
    "title",
    "description",
    "assigned_to",
    "depends_on",
    "touches",
    "criteria",
    "checks",
    "hidden_checks",
    "phase",
    "budget",
    "issue",
];

/// A plan, as its file has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Plan {
    /// Set in a copy of a team's own `tasks.yaml`.
    pub team: Option<String>,
    pub mission: Option<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub hidden_checks: Vec<String>,
    pub sandbox: Option<bool>,
    pub writable: Vec<std::path::PathBuf>,
    pub contracts: Vec<String>,
    pub instructions: Vec<String>,
    /// How many seats each role has.
    pub roles: Vec<(Role, usize)>,
    #[serde(rename = "crews")]
    pub role_configs: Vec<RoleConfig>,
    pub hosts: Vec<Host>,
    pub deadline: Option<std::time::Duration>,
    pub budget: Option<Budget>,
    pub governed: Option<Wanted>,
    /// Each task, and the name of whoever it is assigned to.
    pub tasks: Vec<(TaskSpec, Option<String>)>,
}

impl Plan {
    /// Reads a plan, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let document = yaml::parse(text)?;
        if document.is_sequence() {
            return Ok(Self { tasks: tasks(document, false)?, ..Self::default() });
        }
        let mut fields = Fields::of(
            document,
            &[
                "mission",
                "setup",
                "checks",
                "hidden_checks",
                "sandbox",
                "writable",
                "roles",
                "hosts",
                "deadline",
                "budget",
                "contracts",
                "instructions",
                "governed",
                "profile",
                "limits",
                "tasks",
                "team",
            ],
        )?;
        let (mut governed, budget) = (governed(&mut fields)?, Budget::parse(fields.take("budget"))?);
        if let Some(wanted) = &mut governed {
            let tokens = budget.and_then(|budget| budget.tokens?.try_into().ok());
            wanted.tokens = wanted.tokens.into_iter().chain(tokens).min();
        }
        let span = |text: String| crate::base::time::span(&text).ok().filter(|span| !span.is_zero());
        let deadline = fields
            .text("deadline")?
            .map(|text| span(text).ok_or("\"deadline\" must be a length of time, such as 45m"))
            .transpose()?;
        let roles = roles(fields.take("roles")).map_err(|cause| format!("roles: {cause}"))?;
        let team = fields.text("team")?;
        Ok(Self {
            mission: fields.text("mission")?,
            setup: fields.list("setup")?,
            checks: fields.list("checks")?,
            hidden_checks: fields.list("hidden_checks")?,
            sandbox: fields.flag("sandbox")?,
            writable: fields.list("writable")?.into_iter().map(Into::into).collect(),
            contracts: fields.list("contracts")?,
            instructions: fields.list("instructions")?,
            roles: roles.iter().map(|(role_config, count)| (role_config.role, *count)).collect(),
            role_configs: roles
                .into_iter()
                .map(|(role_config, _)| role_config)
                .filter(|role_config| says_anything(role_config) || !role_config.hosts.is_empty())
                .collect(),
            hosts: Host::parse_all(fields.take("hosts")).map_err(|cause| format!("hosts: {cause}"))?,
            deadline,
            budget,
            governed,
            tasks: tasks(fields.take("tasks"), team.is_some())?,
            team,
        })
    }

    /// The tasks of a source, for the developers. Nothing that a source says becomes a command.
    pub fn of(listing: &Listing) -> Result<Self, BadName> {
        let task = |item: &Item| {
            let spec = TaskSpec {
                description: Some(inert(&item.text)).filter(|text| !text.is_empty()),
                depends_on: item.after.iter().map(|id| id.parse()).collect::<Result<_, _>>()?,
                touches: item.touches.iter().map(|path| inert(path)).collect(),
                criteria: item.criteria.iter().map(|criterion| inert(criterion)).collect(),
                issue: item.issue,
                instructions: item.instructions.iter().map(|text| inert(text)).collect(),
                ..TaskSpec::new(item.id.parse()?, item.title.clone())
            };
            Ok((spec, Some(Role::Developer.to_string())))
        };
        let tasks = listing.tasks.iter().map(task).collect::<Result<_, _>>()?;
        let instructions = listing.opening.iter().map(|text| inert(text)).collect();
        Ok(Self {
            mission: listing.title.as_ref().map(|title| clip(title, 2000)),
            instructions,
            tasks,
            ..Self::default()
        })
    }

    /// A task for each of `texts`, whose first line is its title.
    pub fn of_texts(texts: &[String]) -> Result<Self, BadName> {
        let mut plan = Self::default();
        for text in texts {
            let (title, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
            let is_cut = title.chars().count() > 200;
            let description = Some(if is_cut { text } else { rest }.trim()).filter(|text| !text.is_empty());
            let spec = TaskSpec {
                description: description.map(inert),
                ..TaskSpec::new(source::slug(title).parse()?, clip(title, 200))
            };
            plan.mission.get_or_insert_with(|| spec.title.clone());
            plan.tasks.push((spec, Some(Role::Developer.to_string())));
        }
        Ok(plan)
    }

    /// Takes each role for which it names nobody from `settings`, the `roles` setting.
    pub fn inherit(&mut self, settings: &serde_json::Map<String, serde_json::Value>) -> Result<(), String> {
        for (role_config, count) in roles(serde_yaml::to_value(settings).unwrap_or_default())? {
            if self.roles.iter().all(|(role, _)| *role != role_config.role) {
                self.roles.push((role_config.role, count));
            }
            match self.role_configs.iter_mut().find(|own| own.role == role_config.role) {
                Some(own) if !says_anything(own) => {
                    *own = RoleConfig { hosts: own.hosts.clone(), ..role_config }
                }
                None if says_anything(&role_config) || !role_config.hosts.is_empty() => {
                    self.role_configs.push(role_config)
                }
                _ => {}
            }
        }
        self.roles.sort();
        Ok(())
    }

    /// Its own hosts, and then those of `settings`, the `hosts` setting, that have other names.
    pub fn known_hosts(
        &self,
        settings: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<Vec<Host>, String> {
        let shared = Host::parse_all(serde_yaml::to_value(settings).unwrap_or_default())?;
        let others = shared.into_iter().filter(|host| self.hosts.iter().all(|own| own.name != host.name));
        Ok(self.hosts.iter().cloned().chain(others).collect())
    }

    /// The hosts that its roles name.
    pub fn hosts_in_use(
        &self,
        settings: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<Vec<Host>, String> {
        let named: Vec<_> = self
            .role_configs
            .iter()
            .flat_map(|role_config| &role_config.hosts)
            .filter(|name| !name.is_local())
            .collect();
        if named.is_empty() {
            return Ok(Vec::new());
        }
        let mut known = self.known_hosts(settings)?;
        if let Some(name) = named.iter().find(|name| known.iter().all(|host| host.name != ***name)) {
            let near = nearest(name.as_str(), known.iter().map(|host| host.name.as_str()));
            return Err(format!("a role names \"{name}\", which is not among them{}", suggestion(&near)));
        }
        known.retain(|host| named.contains(&&host.name));
        Ok(known)
    }

    /// Its tasks, assigned within `team`.
    pub fn specs(&self, team: &Team) -> Result<Vec<TaskSpec>, Refusal> {
        let assign = |(spec, name): &(TaskSpec, Option<String>)| {
            let assigned_to = name
                .as_ref()
                .map(|name| require_assignee(team, name).map_err(|refusal| refusal.about(&spec.id)))
                .transpose()?;
            Ok(TaskSpec { assigned_to, ..spec.clone() })
        };
        self.tasks.iter().map(assign).collect()
    }

    /// Its tasks, for a team that was formed from another plan. This one's checks still hold for them.
    pub fn imported(&self, team: &Team) -> Result<Vec<TaskSpec>, Refusal> {
        let mut specs = self.specs(team)?;
        for check in self.checks.iter().filter(|check| !team.charter.checks.contains(check)) {
            let lacking = specs.iter_mut().filter(|spec| !spec.checks.contains(check));
            for spec in lacking {
                spec.checks.push(check.clone());
            }
        }
        for spec in &mut specs {
            // `tasks.yaml` leaves them out, so adopting it must not take them away.
            let kept = if spec.hidden_checks.is_empty() { team.task(&spec.id) } else { None };
            let shared =
                self.hidden_checks.iter().filter(|check| !team.charter.hidden_checks.contains(check));
            spec.hidden_checks
                .extend(kept.iter().flat_map(|task| &task.spec.hidden_checks).chain(shared).cloned());
        }
        Ok(specs)
    }

    /// Its tasks, each in the first wave that comes after all that it depends on.
    pub fn waves(&self) -> Result<Vec<Vec<&TaskId>>, Refusal> {
        Ok(graph::waves(&self.tasks.iter().map(|(spec, _)| spec).collect::<Vec<_>>())?)
    }

    /// Whether it has a hidden check, for all of its tasks or for one.
    pub fn hides_checks(&self) -> bool {
        !self.hidden_checks.is_empty() || self.tasks.iter().any(|(spec, _)| !spec.hidden_checks.is_empty())
    }
}

/// The role, seat or member that `name` stands for.
pub fn require_assignee(team: &Team, name: &str) -> Result<Assignee, Refusal> {
    let unknown = || Refusal::UnknownAssignee { name: name.to_owned(), team: team.id().clone() };
    team.assignee(name).ok_or_else(unknown)
}

fn governed(plan: &mut Fields) -> Result<Option<Wanted>, String> {
    let mut wanted = Wanted { profile: plan.word("profile")?, ..Wanted::default() };
    for limits in yaml::items(plan.take("limits")) {
        let mut limits = Fields::of(limits, &["reworks", "fix_cycles", "dispatches", "tokens"])
            .map_err(|cause| format!("limits: {cause}"))?;
        (wanted.reworks, wanted.fix_cycles) = (limits.number("reworks")?, limits.number("fix_cycles")?);
        (wanted.dispatches, wanted.tokens) = (limits.number("dispatches")?, limits.number("tokens")?);
    }
    match plan.flag("governed")? {
        Some(true) => Ok(Some(wanted)),
        _ if wanted == Wanted::default() => Ok(None),
        _ => Err("\"profile\" and \"limits\" need `governed: true`".into()),
    }
}

fn tasks(value: Value, has_state: bool) -> Result<Vec<(TaskSpec, Option<String>)>, String> {
    let known = [&TASK_KEYS[..], if has_state { &STATE_KEYS } else { &[] }].concat();
    let mut tasks = Vec::new();
    for (item, number) in yaml::items(value).into_iter().zip(1..) {
        let id = item.as_mapping().and_then(|entries| {
            entries.iter().find(|(key, _)| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case("id")))
        });
        let name = id
            .and_then(|(_, id)| yaml::scalar(id))
            .map_or_else(|| format!("number {number}"), |id| clip(&id, 64));
        let (spec, assignee) =
            Fields::of(item, &known).and_then(task).map_err(|cause| format!("task {name}: {cause}"))?;
        // A plan's default is the developers, but in a team's own list no name means nobody.
        if !(has_state && spec.id.is_final()) {
            tasks.push((spec, assignee.or((!has_state).then(|| Role::Developer.to_string()))));
        }
    }
    Ok(tasks)
}

fn task(mut fields: Fields) -> Result<(TaskSpec, Option<String>), String> {
    let id = |text: String| TaskId::try_from(text).map_err(|bad| bad.to_string());
    let spec = TaskSpec {
        id: id(fields.text("id")?.ok_or("\"id\" is missing")?)?,
        title: fields.text("title")?.ok_or("\"title\" is missing")?,
        description: fields.text("description")?,
        assigned_to: None,
        depends_on: fields
            .list("depends_on")?
            .iter()
            .flat_map(|ids| ids.split(','))
            .map(|each| id(each.trim().to_owned()))
            .collect::<Result<_, _>>()?,
        touches: fields.list("touches")?,
        criteria: fields.list("criteria")?,
        checks: fields.list("checks")?,
        hidden_checks: fields.list("hidden_checks")?,
        phase: fields.number("phase")?,
        budget: Budget::parse(fields.take("budget"))?,
        issue: fields.number("issue")?.map(|number| number as u64),
        instructions: fields.list("instructions")?,
        item: fields.text("item")?,
    };
    Ok((spec, fields.text("assigned_to")?))
}
