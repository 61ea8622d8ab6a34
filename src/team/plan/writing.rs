//! Writing plans and task lists in the plan file's form.

use serde::Serialize;
use serde_json::{Value, json};

use super::Plan;
use crate::base::host::Host;
use crate::base::name::Word;
use crate::base::yaml;
use crate::team::budget::Budget;
use crate::team::governance::Terms;
use crate::team::{Assignee, Mark, Role, RoleConfig, Status, Task, TaskSpec, Team};

impl Plan {
    /// With the keys of its file. A task always has its dependencies, paths and criteria, if only empty.
    pub fn document(&self) -> Value {
        let role = |(role, count): &(Role, usize)| {
            let mut about = self
                .role_configs
                .iter()
                .find(|role_config| role_config.role == *role)
                .map_or(json!({}), written);
            about["count"] = (*count).into();
            (role.word(), about)
        };
        let task = |(spec, assignee): &(TaskSpec, Option<String>)| {
            let mut task = filled(json!({
                "id": spec.id,
                "title": spec.title,
                "issue": spec.issue,
                "item": spec.item,
                "description": spec.description,
                "instructions": spec.instructions,
                "assigned_to": assignee.as_ref().filter(|name| *name != Role::Developer.word()),
                "checks": spec.checks,
                "hidden_checks": spec.hidden_checks,
                "phase": spec.phase,
                "budget": spec.budget.as_ref().map(Budget::written),
            }));
            (task["depends_on"], task["touches"], task["criteria"]) =
                (json!(spec.depends_on), json!(spec.touches), json!(spec.criteria));
            task
        };
        let limits = self.governed.as_ref().map(|wanted| {
            filled(json!({"reworks": wanted.reworks, "fix_cycles": wanted.fix_cycles, "dispatches": wanted.dispatches, "tokens": wanted.tokens}))
        });
        let mut plan = filled(json!({
            "mission": self.mission,
            "instructions": self.instructions,
            "setup": self.setup,
            "checks": self.checks,
            "hidden_checks": self.hidden_checks,
            "sandbox": self.sandbox.map(|is_on| if is_on { json!(true) } else { json!("off") }),
            "writable": self.writable,
            "contracts": self.contracts,
            "hosts": Host::written(&self.hosts),
            "roles": self.roles.iter().map(role).collect::<Value>(),
            "deadline": self.deadline.map(|span| humantime::format_duration(span).to_string()),
            "budget": self.budget.as_ref().map(Budget::written),
            "governed": self.governed.is_some(),
            "profile": self.governed.as_ref().and_then(|wanted| wanted.profile),
            "limits": limits,
        }));
        plan["tasks"] = self.tasks.iter().map(task).collect();
        plan
    }

    /// As a file for a person to edit.
    pub fn yaml(&self) -> String {
        let mut plan = self.document();
        for task in plan["tasks"].as_array_mut().into_iter().flatten() {
            *task = filled(task.take());
        }
        serde_yaml::to_string(&plan).unwrap_or_default()
    }
}

/// `object` without the keys that say nothing.
fn filled(mut object: Value) -> Value {
    let blanks = [Value::Null, json!(false), json!([]), json!({})];
    if let Some(keys) = object.as_object_mut() {
        keys.retain(|_, value| !blanks.contains(value));
    }
    object
}

/// `role_config` as a plan writes it.
fn written(role_config: &RoleConfig) -> serde_json::Value {
    let mut about = serde_json::to_value(role_config).unwrap_or_default();
    about["fallback"] = (!role_config.fallback.is_empty())
        .then(|| role_config.fallback.iter().map(written).collect::<Vec<_>>())
        .into();
    if let Some(keys) = about.as_object_mut() {
        keys.retain(|key, value| key != "role" && !value.is_null());
    }
    about
}

/// The whole list with its state, for `tasks.yaml`.
pub fn task_list(team: &Team) -> String {
    let mut out = list_heading(team);
    for task in team.tasks.iter() {
        listed(&mut out, team, task);
    }
    out
}

/// The same as [`task_list`], copying what has not changed from `text`, which is the list of `earlier`.
pub fn revised_task_list(team: &Team, earlier: &Team, text: &str) -> String {
    // Every value is on one line, so only a task begins like this.
    let starts = memchr::memmem::find_iter(text.as_bytes(), "\n  - id: ").map(|at| at + 1);
    let starts: Vec<_> = starts.chain([text.len()]).collect();
    if team.charter != earlier.charter || starts.len() != earlier.tasks.len() + 1 {
        return task_list(team);
    }
    let start_of = |place: usize| starts.get(place).copied().unwrap_or(text.len());
    let (mut out, mut copied) = (String::with_capacity(text.len() + (4 << 10)), 0);
    for place in
        team.tasks.changed_since(&earlier.tasks, (team.seats != earlier.seats).then_some(Mark::NamesASeat))
    {
        out.push_str(&text[copied..start_of(place)]);
        if let Some(task) = team.tasks.get(place) {
            listed(&mut out, team, task);
        }
        copied = start_of(place + 1);
    }
    out + &text[copied..]
}

fn list_heading(team: &Team) -> String {
    let mut out = String::from(
        "# Rewritten from the team's journal after each change. An edit is set aside, for `legion task import`.\n",
    );
    line(&mut out, "", "team", team.id());
    heading(&mut out, team);
    out
}

fn listed(out: &mut String, team: &Team, task: &Task) {
    definition(out, &task.spec, team.assigned_label(task));
    line(out, "    ", "status", &task.status);
    line(out, "    ", "owner", &team.owner_label(task));
    line(out, "    ", "score", &task.score);
    line(out, "    ", "loops", &task.loops);
    line(out, "    ", "unverified", &team.is_unverified(task).then_some(true));
}

/// The tasks that are not complete, as a plan that another team can run. `None` if there are none.
pub fn unfinished(team: &Team) -> Option<String> {
    let is_left = |task: &&Task| task.status != Status::Complete;
    team.work().find(is_left)?;
    let mut out = format!("# What {} left unfinished.\n", team.id());
    let role = |role_config: &RoleConfig| {
        let mut about = written(role_config);
        about["count"] = team.seats.iter().filter(|seat| seat.role == role_config.role).count().into();
        (role_config.role.word(), about)
    };
    let roles = team.charter.role_configs.iter().map(role).collect::<serde_json::Value>();
    line(
        &mut out,
        "",
        "hosts",
        &(!team.charter.hosts.is_empty()).then(|| Host::written(&team.charter.hosts)),
    );
    line(&mut out, "", "roles", &(!team.charter.role_configs.is_empty()).then_some(roles));
    line(
        &mut out,
        "",
        "deadline",
        &team.charter.deadline.map(|span| humantime::format_duration(span).to_string()),
    );
    line(&mut out, "", "budget", &team.charter.budget.as_ref().map(Budget::written));
    line(&mut out, "", "governed", &team.governance.as_ref().map(|_| true));
    line(&mut out, "", "profile", &team.governance.as_ref().map(|run| run.terms.profile));
    let limits = |Terms { reworks, fix_cycles, dispatches, tokens, .. }: &Terms| serde_json::json!({"reworks": reworks, "fix_cycles": fix_cycles, "dispatches": dispatches, "tokens": tokens});
    line(&mut out, "", "limits", &team.governance.as_ref().map(|run| limits(&run.terms)));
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
    line(out, "", "instructions", &team.charter.instructions);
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
    line(out, "    ", "issue", &spec.issue);
    line(out, "    ", "item", &spec.item);
    line(out, "    ", "description", &spec.description);
    line(out, "    ", "instructions", &spec.instructions);
    line(out, "    ", "assigned_to", &assignee);
    line(out, "    ", "depends_on", &spec.depends_on);
    line(out, "    ", "touches", &spec.touches);
    line(out, "    ", "criteria", &spec.criteria);
    line(out, "    ", "checks", &spec.checks);
    line(out, "    ", "phase", &spec.phase);
    line(out, "    ", "budget", &spec.budget.as_ref().map(Budget::written));
}

/// Writes one key and its value, unless that is empty.
pub fn line(out: &mut String, indent: &str, key: &str, value: &impl Serialize) {
    let value = yaml::inline(value);
    if value != "null" && value != "[]" {
        out.extend([indent, key, ": ", &value, "\n"]);
    }
}
