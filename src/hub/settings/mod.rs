//! Settings: the defaults, overridden by `<hub>/config.yaml`, overridden by each `.legion.yaml` from the
//! root of a checkout down to the folder in use.
//!
//! [`Layers`] is the files as they were read, and [`Settings`] is what they come to, with a typed field
//! for each key.

pub mod choices;
mod edit;
pub mod keys;
mod kinds;
mod tables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use edit::set;
pub use keys::Settings;
use keys::{Key, Reach};
use serde_json::{Map, Value};
pub use tables::{Address, Price};

use super::{Hub, HubError, files};
use crate::base::{name, yaml};

/// The name of a repository's own settings, at its root or in a package's folder.
pub const REPOSITORY_FILE: &str = ".legion.yaml";

/// Why the settings could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{}: {fault}", .file.display())]
    InFile { file: PathBuf, fault: Fault },
    #[error(transparent)]
    Given(#[from] Fault),
    #[error(transparent)]
    Hub(#[from] HubError),
}

/// What is wrong with a key or its value.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Syntax(String),
    #[error("expected lines of `key: value`")]
    NotAMapping,
    #[error("unknown setting \"{key}\"{}", .near.first().map(|near| format!("; the nearest is \"{near}\"")).unwrap_or_default())]
    Unknown { key: String, near: Vec<String> },
    #[error("\"{key}\" must be {expected}")]
    Shape { key: &'static str, expected: String },
    #[error("\"{0}\" is set twice")]
    Twice(&'static str),
    #[error("\"{0}\" can be set only in the hub's config.yaml")]
    HubOnly(&'static str),
    #[error("\"{0}\" cannot be changed without reformatting the rest of the file, so edit the file by hand")]
    Uneditable(&'static str),
}

type Values = BTreeMap<&'static str, Value>;

/// How many values a key holds.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Single,
    List,
    Table,
}

impl Settings {
    /// The settings in force in `dir`, a folder of a checkout, or else the hub's alone.
    pub fn load(hub: &Hub, dir: Option<&Path>) -> Result<Self, SettingsError> {
        Ok(Self::from(&Layers::load(hub, dir)?))
    }

    /// All that can be read of them, for a hook, where one misspelt key must not turn the guard off.
    pub fn salvage(hub: &Hub, dir: Option<&Path>) -> Self {
        let read = |file: PathBuf| {
            let (values, _) =
                read_leniently(&files::read_text(&file).ok()??, file.ends_with(REPOSITORY_FILE));
            Some((file, values))
        };
        Self::from(&Layers(sources(hub, dir).filter_map(read).collect()))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::from(&Layers::default())
    }
}

/// The files that were read, the weakest first.
#[derive(Debug, Default)]
pub struct Layers(Vec<(PathBuf, Values)>);

impl Layers {
    /// The files that apply in `dir`, a folder of a checkout, or else the hub's alone.
    pub fn load(hub: &Hub, dir: Option<&Path>) -> Result<Self, SettingsError> {
        let mut layers = Self::default();
        for file in sources(hub, dir) {
            if let Some(text) = files::read_text(&file)? {
                layers.overlay(file, &text)?;
            }
        }
        Ok(layers)
    }

    /// Lays `text`, the content of `file`, over what is there.
    pub fn overlay(&mut self, file: PathBuf, text: &str) -> Result<(), SettingsError> {
        match parse(text, file.ends_with(REPOSITORY_FILE)) {
            Ok(values) => self.0.push((file, values)),
            Err(fault) => return Err(SettingsError::InFile { file, fault }),
        }
        Ok(())
    }

    /// The value in force, and the file that set it.
    pub fn lookup(&self, key: &Key) -> (Value, Option<&Path>) {
        if let Some((value, file)) = self.given(key.name) {
            return (value, Some(file));
        }
        let default = match (key.default, key.shape) {
            (Some(text), _) => (key.normalise)(&text.into()).unwrap_or_default(),
            (None, Shape::List) => Value::Array(Vec::new()),
            (None, _) => Value::Null,
        };
        (default, None)
    }

    /// What they all say, as the text of one file, for a hub on another machine.
    pub fn for_another_machine(&self) -> String {
        const OURS: [&str; 4] = ["hosts", "notify", "roles", "run.checks"];
        let shared = keys::ALL.iter().filter(|key| !OURS.contains(&key.name));
        let given = shared.filter_map(|key| Some((key.name.to_owned(), self.given(key.name)?.0)));
        serde_yaml::to_string(&given.collect::<Map<_, _>>()).unwrap_or_default()
    }

    /// What the files say of the key called `name`, and the strongest that does.
    fn given(&self, name: &str) -> Option<(Value, &Path)> {
        let set = || self.0.iter().filter_map(|(file, values)| Some((values.get(name)?, file.as_path())));
        let (strongest, file) = set().next_back()?;
        if !strongest.is_object() {
            return Some((strongest.clone(), file));
        }
        let entries: Map<_, _> =
            set().filter_map(|(table, _)| table.as_object().cloned()).flatten().collect();
        Some((entries.into(), file))
    }
}

/// The setting called `name`, in any letter case.
pub fn require_key(name: &str) -> Result<&'static Key, Fault> {
    keys::ALL.iter().find(|key| key.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        let near = name::nearest(name, keys::ALL.iter().map(|key| key.name));
        Fault::Unknown { key: name.to_owned(), near }
    })
}

/// Where the settings of `hub` are.
pub fn hub_file(hub: &Hub) -> PathBuf {
    hub.path("config.yaml")
}

fn sources(hub: &Hub, dir: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let mut folders: Vec<_> = dir.into_iter().flat_map(Path::ancestors).collect();
    let root = folders.iter().position(|folder| folder.join(".git").exists());
    folders.truncate(root.unwrap_or(0) + 1);
    [hub_file(hub)].into_iter().chain(folders.into_iter().rev().map(|folder| folder.join(REPOSITORY_FILE)))
}

fn parse(text: &str, in_repository: bool) -> Result<Values, Fault> {
    let (values, faults) = read_leniently(text, in_repository);
    faults.into_iter().next().map_or(Ok(values), Err)
}

/// What is right in `text`, and what is wrong.
fn read_leniently(text: &str, in_repository: bool) -> (Values, Vec<Fault>) {
    let (mut values, mut faults) = (Values::new(), Vec::new());
    // YAML's own value type refuses a repeated key, which JSON's would silently overwrite.
    match yaml::parse(text).map(serde_json::to_value) {
        Err(cause) => faults.push(Fault::Syntax(cause)),
        Ok(Ok(Value::Null)) => {}
        Ok(Ok(mapping @ Value::Object(_))) => faults = collect("", &mapping, &mut values),
        Ok(_) => faults.push(Fault::NotAMapping),
    }
    for key in keys::ALL.iter().filter(|key| in_repository && key.reach == Reach::HubOnly) {
        faults.extend(values.remove(key.name).map(|_| Fault::HubOnly(key.name)));
    }
    (values, faults)
}

/// Flattens sections, so that `governor: {mode: x}` and `governor.mode: x` are the same.
fn collect(path: &str, value: &Value, values: &mut Values) -> Vec<Fault> {
    let section = if path.is_empty() { String::new() } else { format!("{}.", path.trim().to_lowercase()) };
    let is_section = keys::ALL.iter().any(|key| key.name.to_lowercase().starts_with(&section));
    match value {
        Value::Object(entries) if is_section => entries
            .iter()
            .flat_map(|(name, value)| collect(&format!("{section}{name}"), value, values))
            .collect(),
        Value::Null if is_section => Vec::new(),
        _ => enter(path, value, values).err().into_iter().collect::<Vec<_>>(),
    }
}

fn enter(name: &str, value: &Value, values: &mut Values) -> Result<(), Fault> {
    let address = Address::require(name)?;
    let key = address.key;
    if value.is_null() {
        return Ok(());
    }
    let before = values.get(key.name);
    if before.is_some_and(|whole| !address.pick(whole.clone()).is_null()) {
        return Err(Fault::Twice(key.name));
    }
    values.insert(key.name, normalise(key, &address.put(before, value.clone()))?);
    Ok(())
}

fn normalise(key: &Key, value: &Value) -> Result<Value, Fault> {
    (key.normalise)(value).map_err(|expected| Fault::Shape { key: key.name, expected })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        parse(text, true).unwrap_err().to_string()
    }

    #[test]
    fn spellings_that_mean_the_same_read_the_same() {
        let clean = parse("setup: [make]\ngovernor:\n  mode: steer\n", true).unwrap();
        for text in [
            "\r\nSetup: make\r\n\r\nGOVERNOR.Mode: Steer\r\n",
            "setup:\n- make\n-\nchecks:\nguard:\ngovernor: {mode: steer}",
        ] {
            assert_eq!(parse(text, true).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn faults_name_their_cause() {
        assert_eq!(fault("chekcs: [x]"), "unknown setting \"chekcs\"; the nearest is \"checks\"");
        assert_eq!(
            fault("governor: {mode: loud}"),
            "\"governor.mode\" must be one of observe, steer, enforce, off"
        );
        assert_eq!(fault("setup: a\nSETUP: b"), "\"setup\" is set twice");
        assert!(fault("setup: a\nsetup: b").contains("duplicate"));
        assert!(fault("retention: 1d").contains("only in the hub"));
    }

    #[test]
    fn a_table_can_be_written_with_dots_though_its_names_have_them_too() {
        let nested = parse("prices: {GPT-5.2: {input: 2.50, output: 10}}", true).unwrap();
        assert_eq!(parse("prices.gpt-5.2.input: 2.5\nprices.gpt-5.2.output: 10", true).unwrap(), nested);
        assert_eq!(parse("prices.gpt-5.2: {input: 2.5, output: 10}", true).unwrap(), nested);
        assert!(fault("prices: {m: {input: -1}}").contains("not an amount"));
        assert!(fault("harnesses.mine.apc: x").contains("unknown field `apc`"));
    }

    #[test]
    fn months_are_not_minutes() {
        let retention =
            |text| Settings::from(&Layers(vec![(PathBuf::new(), parse(text, false).unwrap())])).retention.0;
        assert!(retention("retention: 3M") > retention("retention: 90 Days"));
    }

    #[test]
    fn alias_expansion_is_bounded() {
        let levels = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}, *k{0}]\n", n - 1));
        assert!(fault(&format!("k0: &k0 x\n{}", levels.collect::<String>())).contains("limit"));
    }

    #[test]
    fn every_default_has_the_shape_of_its_key() {
        for key in keys::ALL {
            let default = key.default.map(|text| normalise(key, &text.into()));
            assert!(default.is_none_or(|default| default.is_ok()), "{}", key.name);
        }
    }
}
