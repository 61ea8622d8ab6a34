//! Our hook definitions, and merging them into a harness's settings.
//!
//! Codex trusts a hook by the hash of its definition, so a changed byte here makes every user
//! review them again. A test pins them.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Harness;
use crate::base::jsonc::Document;
use crate::base::name::words;
use crate::hub::{HubError, files, outside};

/// Waits in the background after each of Claude's turns. Its exit status of 2 is what wakes Claude.
const WAITER: &str = "command -v legion >/dev/null || exit 0; exec legion hook wait";
const WAITER_TIMEOUT: u32 = 86_400;
const PLUGIN_SIGN: &str = "// Written by `legion init`";

/// Where a harness keeps hooks, in what shape, and which of its events we ask for.
#[derive(Clone, Copy)]
pub struct HookFile {
    pub harness: Harness,
    /// Relative to a project.
    pub project: &'static str,
    /// Relative to the home directory.
    pub user: &'static str,
    pub(super) shape: Shape,
    pub(super) events: &'static [(&'static str, Need)],
    pub(super) rewakes: bool,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// `{"hooks": {EVENT: [{"hooks": [HOOK]}]}}`, with a timeout for each event.
    Nested { timeout: fn(&str) -> u32 },
    /// `{"version": 1, "hooks": {EVENT: [HOOK]}}`
    Flat,
    /// A whole file of ours.
    Plugin(&'static str),
}

/// What an event is asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Mail,
    Oversight,
}

/// Which of our hooks a file should hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everything,
    MailOnly,
    /// Everything, as the plugin defines it.
    Plugin,
    Nothing,
}

words! {
    /// What became of one event's hook.
    Change { Registered = "registered", Present = "already present", Removed = "removed" }
}

/// Why a settings file could not be given our hooks.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{} was left untouched: {cause}", .file.display())]
    Malformed { file: PathBuf, cause: String },
    #[error(transparent)]
    Io(#[from] HubError),
}

/// A change to one file that has been worked out and not yet made.
pub struct Edit {
    pub file: PathBuf,
    pub changes: Vec<(String, Change)>,
    /// `None` removes the file.
    content: Option<String>,
}

impl Scope {
    fn flag(self) -> &'static str {
        match self {
            Self::MailOnly => " --mail-only",
            Self::Plugin => " --plugin",
            Self::Everything | Self::Nothing => "",
        }
    }
}

impl HookFile {
    /// If the program is missing this must still exit 0, or Gemini would block every prompt.
    pub(super) fn command(&self, scope: Scope) -> String {
        format!("{}{} 2>/dev/null || true", self.sign(), scope.flag())
    }

    /// Words that any definition of ours for this harness holds.
    pub fn sign(&self) -> String {
        format!("legion hook --harness {}", self.harness)
    }

    /// Settings that hold our hooks and nothing else.
    pub(super) fn document(&self, scope: Scope) -> Value {
        let mut settings = Value::Null;
        // An empty document has no shape to be wrong.
        let _ = self.merge(&mut settings, scope);
        settings
    }

    /// Works out how `file` must change to hold exactly the hooks of `scope`.
    pub fn plan(&self, file: &Path, scope: Scope) -> Result<Edit, InstallError> {
        let malformed = |cause: String| InstallError::Malformed { file: file.to_owned(), cause };
        let before = files::read_text(file)?.filter(|text| !text.trim().is_empty());
        let (changes, content) = if let Shape::Plugin(plugin) = self.shape {
            let change = match (before.as_deref(), scope) {
                (Some(other), _) if !other.starts_with(PLUGIN_SIGN) => {
                    return Err(malformed("it is not our plugin".into()));
                }
                (before, Scope::Nothing) => before.map(|_| Change::Removed),
                (before, _) => {
                    Some(if before == Some(plugin) { Change::Present } else { Change::Registered })
                }
            };
            (
                change.map(|change| ("plugin".to_owned(), change)).into_iter().collect::<Vec<_>>(),
                (scope != Scope::Nothing).then(|| plugin.to_owned()),
            )
        } else {
            let document = Document::parse(before.as_deref().unwrap_or("{}\n")).map_err(malformed)?;
            let mut settings = document.value();
            (self.merge(&mut settings, scope).map_err(malformed)?, Some(document.rewritten(&settings)))
        };
        Ok(Edit { file: file.to_owned(), changes, content })
    }

    /// Whether `file` holds at least the hooks that mail needs.
    pub fn is_installed(&self, file: &Path) -> Result<bool, InstallError> {
        Ok(self.plan(file, Scope::Everything)?.is_idle() || self.plan(file, Scope::MailOnly)?.is_idle())
    }

    fn merge(&self, settings: &mut Value, scope: Scope) -> Result<Vec<(String, Change)>, String> {
        let settings = object(settings, "the file")?;
        if matches!(self.shape, Shape::Flat) && scope != Scope::Nothing {
            settings.entry("version").or_insert(1.into());
        }
        let hooks = object(settings.entry("hooks").or_insert(Value::Null), "\"hooks\"")?;
        let mut changes = Vec::new();
        for (event, need) in self.events {
            let wanted = scope != Scope::Nothing && (scope != Scope::MailOnly || *need == Need::Mail);
            let entry = wanted.then(|| self.entry(event, scope));
            let mut list = match hooks.get(*event) {
                None | Some(Value::Null) => Vec::new(),
                Some(Value::Array(list)) => list.clone(),
                Some(_) => return Err(format!("\"hooks.{event}\" is not a list")),
            };
            let Some(change) = put(&mut list, entry) else { continue };
            changes.push(((*event).to_owned(), change));
            if list.is_empty() {
                hooks.shift_remove(*event);
            } else {
                hooks.insert((*event).to_owned(), list.into());
            }
        }
        if hooks.is_empty() {
            settings.shift_remove("hooks");
        }
        Ok(changes)
    }

    fn entry(&self, event: &str, scope: Scope) -> Value {
        let command = self.command(scope);
        let Shape::Nested { timeout } = self.shape else { return json!({"command": command}) };
        let mut hooks = vec![json!({"type": "command", "command": command, "timeout": timeout(event)})];
        if self.rewakes && event == "Stop" {
            let waiter = if scope == Scope::Plugin {
                format!("{WAITER} --harness {} --plugin", self.harness)
            } else {
                WAITER.to_owned()
            };
            hooks.push(
                json!({"type": "command", "command": waiter, "timeout": WAITER_TIMEOUT, "asyncRewake": true}),
            );
        }
        json!({"hooks": hooks})
    }
}

impl Edit {
    /// Whether the file is right as it is.
    pub fn is_idle(&self) -> bool {
        self.changes.iter().all(|(_, change)| *change == Change::Present)
    }

    /// Makes the change.
    pub fn apply(&self) -> Result<(), InstallError> {
        if self.is_idle() {
            return Ok(());
        }
        let Some(content) = &self.content else { return Ok(files::remove(&self.file).map(drop)?) };
        Ok(outside::write_through(&self.file, content.as_bytes())?)
    }
}

/// Makes `entry` the only one of ours in `list`. Others' entries keep their order.
fn put(list: &mut Vec<Value>, entry: Option<Value>) -> Option<Change> {
    let is_ours = |hook: &Value| {
        let command = hook["command"].as_str().unwrap_or_default();
        command == WAITER || command.starts_with("legion hook") || command.starts_with("legion mail hook")
    };
    let holds_ours = |item: &Value| {
        is_ours(item) || item["hooks"].as_array().is_some_and(|hooks| hooks.iter().any(is_ours))
    };
    let ours: Vec<&Value> = list.iter().filter(|item| holds_ours(item)).collect();
    if ours == entry.iter().collect::<Vec<_>>() {
        return entry.map(|_| Change::Present);
    }
    let place = list.iter().position(holds_ours).unwrap_or(list.len());
    list.retain_mut(|item| match (holds_ours(item), item.get_mut("hooks").and_then(Value::as_array_mut)) {
        (true, Some(hooks)) => {
            hooks.retain(|hook| !is_ours(hook));
            !hooks.is_empty()
        }
        (ours, _) => !ours,
    });
    let change = if entry.is_some() { Change::Registered } else { Change::Removed };
    list.splice(place..place, entry);
    Some(change)
}

/// A section that is null or missing counts as an empty one.
fn object<'v>(value: &'v mut Value, name: &str) -> Result<&'v mut Map<String, Value>, String> {
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut().ok_or_else(|| format!("{name} is not a JSON object"))
}
