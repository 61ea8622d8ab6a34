//! The plan file: reading it as people and models write it, and writing tasks back in that form.

use serde::Serialize;
use serde_yaml::Value;

use super::budget::Budget;
use super::gov::Terms;
use super::gov::Wanted;
use super::{Assignee, Crew, Refusal, Role, Task, TaskId, TaskSpec, Team};
use crate::base::name::Word;
use crate::base::text::{clip, commas};
use crate::base::yaml::{self, Fields};
use crate::driver::ToolKind;
use crate::harness::{Harness, HarnessName};
use crate::ship::latitude::Latitude;

/// The limit on a plan or a findings file, in bytes.
pub const MAX_FILE: usize = 8 << 20;

/// `tasks.yaml` has these too. They are read, so that it can be imported, and never obeyed.
const STATE_KEYS: [&str; 5] = ["status", "owner", "score", "loops", "unverified"];
const TASK_KEYS: [&str; 11] = [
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
];

/// A plan, as its file has it.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Plan {
    /// Set in a copy of a team's own `tasks.yaml`.
    pub team: Option<String>,
    pub mission: Option<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub hidden_checks: Vec<String>,
    pub sandbox: bool,
    pub writable: Vec<std::path::PathBuf>,
    pub contracts: Vec<String>,
    /// How many seats each role has.
    pub roles: Vec<(Role, usize)>,
    pub crews: Vec<Crew>,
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
                "deadline",
                "budget",
                "contracts",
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
            sandbox: fields.flag("sandbox")?.unwrap_or_default(),
            writable: fields.list("writable")?.into_iter().map(Into::into).collect(),
            contracts: fields.list("contracts")?,
            roles: roles.iter().map(|(crew, count)| (crew.role, *count)).collect(),
            crews: roles.into_iter().map(|(crew, _)| crew).filter(says_anything).collect(),
            deadline,
            budget,
            governed,
            tasks: tasks(fields.take("tasks"), team.is_some())?,
            team,
        })
    }

    /// Takes each role for which it names nobody from `settings`, the `roles` setting.
    pub fn inherit(&mut self, settings: &serde_json::Map<String, serde_json::Value>) -> Result<(), String> {
        for (crew, count) in roles(serde_yaml::to_value(settings).unwrap_or_default())? {
            if self.roles.iter().all(|(role, _)| *role != crew.role) {
                self.roles.push((crew.role, count));
            }
            if says_anything(&crew) && self.crews.iter().all(|own| own.role != crew.role) {
                self.crews.push(crew);
            }
        }
        self.roles.sort();
        Ok(())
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

    /// The same for a team that was formed from another plan. This one's checks still hold for them.
    pub fn imported(&self, team: &Team) -> Result<Vec<TaskSpec>, Refusal> {
        let mut specs = self.specs(team)?;
        for check in self.checks.iter().filter(|check| !team.charter.checks.contains(check)) {
            let lacking = specs.iter_mut().filter(|spec| !spec.checks.contains(check));
            lacking.for_each(|spec| spec.checks.push(check.clone()));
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

fn roles(value: Value) -> Result<Vec<(Crew, usize)>, String> {
    if value.is_null() {
        return Ok(Vec::new());
    }
    let mut fields = Fields::of(value, &Role::ALL.iter().map(|role| role.word()).collect::<Vec<_>>())?;
    let given =
        Role::ALL.iter().map(|role| (*role, fields.take(role.word()))).filter(|(_, value)| !value.is_null());
    given.map(|(role, value)| crew(role, value).map_err(|cause| format!("{role}: {cause}"))).collect()
}

fn says_anything(crew: &Crew) -> bool {
    crew.harness.is_some()
        || [&crew.agent, &crew.model, &crew.effort].iter().any(|given| given.is_some())
        || crew.latitude != Latitude::default()
        || !crew.args.is_empty()
        || crew.allow.is_some()
        || !crew.fallback.is_empty()
}

fn crew(role: Role, value: Value) -> Result<(Crew, usize), String> {
    let keys =
        ["harness", "count", "model", "args", "agent", "command", "effort", "acp", "allow", "fallback"];
    let mut about = Fields::of(value, &[&keys[..], &Latitude::KEYS].concat())?;
    let agent = about.text("agent")?;
    let (harness, command) =
        match (HarnessName::among(&mut about)?, about.text("command")?, about.text("acp")?) {
            (None, None, Some(line)) => (Some(Harness::Acp.into()), Some(line)),
            (.., Some(_)) => return Err("\"acp\" takes the place of \"harness\" and \"command\"".into()),
            (None, Some(line), None) if agent.is_none() => (Some(Harness::Shell.into()), Some(line)),
            (harness, command, None) => (harness, command),
        };
    let mut crew = Crew {
        role,
        harness,
        agent,
        command,
        model: about.text("model")?,
        effort: about.text("effort")?,
        latitude: Latitude::among(&mut about)?,
        args: about.list("args")?,
        allow: allowed(about.take("allow"))?,
        fallback: fallback(role, about.take("fallback")).map_err(|cause| format!("fallback: {cause}"))?,
    };
    // What takes over must neither wait at a dialog nor escape a sandbox for want of saying so again.
    for next in crew.fallback.iter_mut().filter(|next| next.latitude == Latitude::default()) {
        next.latitude.clone_from(&crew.latitude);
    }
    Ok((crew, about.number("count")?.unwrap_or(1)))
}

fn fallback(role: Role, value: Value) -> Result<Vec<Crew>, String> {
    let one = |value| match crew(role, value)? {
        (crew, 1) if crew.fallback.is_empty() && says_anything(&crew) => Ok(crew),
        _ => Err("each says what to run, and has no \"count\" or \"fallback\" of its own".to_owned()),
    };
    yaml::items(value).into_iter().map(one).collect()
}

/// `crew` as a plan writes it.
fn written(crew: &Crew) -> serde_json::Value {
    let mut about = serde_json::to_value(crew).unwrap_or_default();
    about["fallback"] =
        (!crew.fallback.is_empty()).then(|| Vec::from_iter(crew.fallback.iter().map(written))).into();
    about
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, value| key != "role" && !value.is_null()));
    about
}

/// An empty list allows nothing, which is not the same as giving none.
fn allowed(value: Value) -> Result<Option<Vec<ToolKind>>, String> {
    if value.is_null() {
        return Ok(None);
    }
    let lines = Vec::from_iter(yaml::items(value).iter().map(|item| yaml::scalar(item).unwrap_or_default()));
    let kind = |word: &str| {
        let unknown =
            || format!("\"allow\" has \"{}\", and the kinds are {}", clip(word, 40), commas(ToolKind::ALL));
        ToolKind::from_word(word).ok_or_else(unknown)
    };
    lines.iter().flat_map(|line| line.split(',')).map(str::trim).map(kind).collect::<Result<_, _>>().map(Some)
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
    };
    Ok((spec, fields.text("assigned_to")?))
}

/// The whole list with its state, for `tasks.yaml`.
pub fn task_list(team: &Team) -> String {
    let mut out = String::from(
        "# Rewritten from the team's journal after each change. An edit is set aside, for `legion task import`.\n",
    );
    line(&mut out, "", "team", team.id());
    heading(&mut out, team);
    for task in &team.tasks {
        definition(&mut out, &task.spec, team.assigned_label(task));
        line(&mut out, "    ", "status", &task.status);
        line(&mut out, "    ", "owner", &team.owner_label(task));
        line(&mut out, "    ", "score", &task.score);
        line(&mut out, "    ", "loops", &task.loops);
        line(&mut out, "    ", "unverified", &team.is_unverified(task).then_some(true));
    }
    out
}

/// The tasks that are not complete, as a plan that another team can run. `None` if there are none.
pub fn unfinished(team: &Team) -> Option<String> {
    let is_left = |task: &&Task| task.status != super::Status::Complete;
    team.work().find(is_left)?;
    let mut out = format!("# What {} left unfinished.\n", team.id());
    let role = |crew: &Crew| {
        let mut about = written(crew);
        about["count"] = team.seats.iter().filter(|seat| seat.role == crew.role).count().into();
        (crew.role.word(), about)
    };
    let roles = team.charter.crews.iter().map(role).collect::<serde_json::Value>();
    line(&mut out, "", "roles", &(!team.charter.crews.is_empty()).then_some(roles));
    line(
        &mut out,
        "",
        "deadline",
        &team.charter.deadline.map(|span| humantime::format_duration(span).to_string()),
    );
    line(&mut out, "", "budget", &team.charter.budget.as_ref().map(Budget::written));
    line(&mut out, "", "governed", &team.run.as_ref().map(|_| true));
    line(&mut out, "", "profile", &team.run.as_ref().map(|run| run.terms.profile));
    let limits = |Terms { reworks, fix_cycles, dispatches, tokens, .. }: &Terms| serde_json::json!({"reworks": reworks, "fix_cycles": fix_cycles, "dispatches": dispatches, "tokens": tokens});
    line(&mut out, "", "limits", &team.run.as_ref().map(|run| limits(&run.terms)));
    line(&mut out, "", "hidden_checks", &team.charter.hidden_checks);
    heading(&mut out, team);
    for task in team.work().filter(is_left) {
        let mut spec = task.spec.clone();
        spec.depends_on.retain(|id| team.task(id).filter(is_left).is_some());
        // The next team needs to know where the work so far is, and what went wrong with it.
        let earlier =
            task.submission.as_ref().map(|work| format!("Earlier work is at commit {}.", work.commit));
        let unmerged = task
            .spec
            .depends_on
            .iter()
            .filter_map(|id| team.task(id))
            .filter(|other| !is_left(other) && other.landed.is_none() && !other.is_unchanged());
        let earlier = unmerged
            .filter_map(|other| {
                Some(format!(
                    "It builds on {}, which is commit {} and may not be merged.",
                    other.id(),
                    other.submission.as_ref()?.commit
                ))
            })
            .chain(earlier);
        let lessons = team.open_trail(Some(task.id())).into_iter().map(|entry| entry.line());
        spec.description =
            Some(spec.description.into_iter().chain(earlier).chain(lessons).collect::<Vec<_>>().join("\n"))
                .filter(|text| !text.is_empty());
        let role = match &spec.assigned_to {
            Some(Assignee::Seat(name)) => team.seat(name).map(|seat| seat.role.word()),
            _ => team.assigned_label(task),
        };
        definition(&mut out, &spec, role);
        line(&mut out, "    ", "hidden_checks", &spec.hidden_checks);
    }
    Some(out)
}

fn heading(out: &mut String, team: &Team) {
    line(out, "", "mission", &team.charter.mission);
    line(out, "", "setup", &team.charter.setup);
    line(out, "", "checks", &team.charter.checks);
    line(out, "", "sandbox", &team.charter.sandbox.then_some(true));
    line(out, "", "writable", &team.charter.writable);
    line(out, "", "contracts", &team.charter.contracts);
    out.push_str("tasks:\n");
}

fn definition(out: &mut String, spec: &TaskSpec, assignee: Option<&str>) {
    line(out, "  - ", "id", &spec.id);
    line(out, "    ", "title", &spec.title);
    line(out, "    ", "description", &spec.description);
    line(out, "    ", "assigned_to", &assignee);
    line(out, "    ", "depends_on", &spec.depends_on);
    line(out, "    ", "touches", &spec.touches);
    line(out, "    ", "criteria", &spec.criteria);
    line(out, "    ", "checks", &spec.checks);
    line(out, "    ", "phase", &spec.phase);
    line(out, "    ", "budget", &spec.budget.as_ref().map(Budget::written));
}

/// Writes one key and its value, unless that is empty.
pub(super) fn line(out: &mut String, indent: &str, key: &str, value: &impl Serialize) {
    let value = yaml::inline(value);
    if value != "null" && value != "[]" {
        out.extend([indent, key, ": ", &value, "\n"]);
    }
}
