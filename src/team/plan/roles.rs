//! The `roles` of a plan or of the settings.

use serde_yaml::Value;

use crate::base::host::HostName;
use crate::base::name::Word;
use crate::base::text::{clip, commas};
use crate::base::yaml::{self, Fields};
use crate::driver::ToolKind;
use crate::harness::{Harness, HarnessName};
use crate::ship::permissions::Permissions;
use crate::team::{Role, RoleConfig};

/// It writes plans, and so has no seat in a team.
const PLANNER: &str = "planner";

pub(super) fn roles(value: Value) -> Result<Vec<(RoleConfig, usize)>, String> {
    if value.is_null() {
        return Ok(Vec::new());
    }
    let mut fields = fields(value)?;
    let given =
        Role::ALL.iter().map(|role| (*role, fields.take(role.word()))).filter(|(_, value)| !value.is_null());
    given.map(|(role, value)| role_config(role, value).map_err(|cause| format!("{role}: {cause}"))).collect()
}

/// Whether it says what is to run, and not only where.
pub(super) fn says_anything(role_config: &RoleConfig) -> bool {
    role_config.harness.is_some()
        || [&role_config.agent, &role_config.model, &role_config.effort].iter().any(|given| given.is_some())
        || role_config.permissions != Permissions::default()
        || !role_config.args.is_empty()
        || role_config.allow.is_some()
        || !role_config.fallback.is_empty()
}

fn role_config(role: Role, value: Value) -> Result<(RoleConfig, usize), String> {
    let keys = [
        "harness", "count", "model", "args", "agent", "command", "effort", "acp", "allow", "fallback",
        "hosts",
    ];
    let mut about = Fields::of(value, &[&keys[..], &Permissions::KEYS].concat())?;
    let agent = about.text("agent")?;
    let (harness, command) =
        match (HarnessName::among(&mut about)?, about.text("command")?, about.text("acp")?) {
            (None, None, Some(line)) => (Some(Harness::Acp.into()), Some(line)),
            (.., Some(_)) => return Err("\"acp\" takes the place of \"harness\" and \"command\"".into()),
            (None, Some(line), None) if agent.is_none() => (Some(Harness::Shell.into()), Some(line)),
            (harness, command, None) => (harness, command),
        };
    let mut role_config = RoleConfig {
        role,
        harness,
        agent,
        command,
        model: about.text("model")?,
        effort: about.text("effort")?,
        permissions: Permissions::among(&mut about)?,
        args: about.list("args")?,
        allow: allowed(about.take("allow"))?,
        fallback: fallback(role, about.take("fallback")).map_err(|cause| format!("fallback: {cause}"))?,
        hosts: hosts(about.list("hosts")?)?,
    };
    // What takes over must neither wait at a dialog nor escape a sandbox for want of saying so again.
    for next in role_config.fallback.iter_mut().filter(|next| next.permissions == Permissions::default()) {
        next.permissions.clone_from(&role_config.permissions);
    }
    Ok((role_config, about.number("count")?.unwrap_or(1)))
}

fn fallback(role: Role, value: Value) -> Result<Vec<RoleConfig>, String> {
    let one =
        |value| match role_config(role, value)? {
            (role_config, 1)
                if role_config.fallback.is_empty()
                    && role_config.hosts.is_empty()
                    && says_anything(&role_config) =>
            {
                Ok(role_config)
            }
            _ => Err("each says what to run, and has no \"count\", \"hosts\" or \"fallback\" of its own"
                .to_owned()),
        };
    yaml::items(value).into_iter().map(one).collect()
}

fn hosts(lines: Vec<String>) -> Result<Vec<HostName>, String> {
    let mut names = Vec::new();
    for name in lines.iter().flat_map(|line| line.split(',')).map(HostName::typed) {
        let name = name.map_err(|bad| bad.to_string())?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// An empty list allows nothing, which is not the same as giving none.
fn allowed(value: Value) -> Result<Option<Vec<ToolKind>>, String> {
    if value.is_null() {
        return Ok(None);
    }
    let lines: Vec<_> =
        yaml::items(value).iter().map(|item| yaml::scalar(item).unwrap_or_default()).collect();
    let kind = |word: &str| {
        let unknown =
            || format!("\"allow\" has \"{}\", and the kinds are {}", clip(word, 40), commas(ToolKind::ALL));
        ToolKind::from_word(word).ok_or_else(unknown)
    };
    lines.iter().flat_map(|line| line.split(',')).map(str::trim).map(kind).collect::<Result<_, _>>().map(Some)
}

/// The planner of the `roles` setting, if that names one.
pub fn planner(settings: &serde_json::Map<String, serde_json::Value>) -> Result<Option<RoleConfig>, String> {
    let given = fields(serde_yaml::to_value(settings).unwrap_or_default())?.take(PLANNER);
    let read = (!given.is_null())
        .then(|| role_config(Role::Developer, given).map_err(|cause| format!("{PLANNER}: {cause}")));
    Ok(read.transpose()?.map(|(role_config, _)| role_config))
}

fn fields(value: Value) -> Result<Fields, String> {
    Fields::of(value, &Role::ALL.iter().map(|role| role.word()).chain([PLANNER]).collect::<Vec<_>>())
}
