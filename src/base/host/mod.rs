//! Other machines, as a plan or the settings describe them.

mod error;

pub use error::HostError;
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::name::{BadName, is_plain, name};
use super::text::{command_line, quoted};
use super::yaml::{self, Fields};

/// The most copies of one host, which is as many as a team has seats.
const MAX_COUNT: usize = 512;

name!(
    /// What a plan or the settings call a host.
    HostName, "host name", "use up to 40 letters, digits, dots, dashes and underscores",
    |text| is_plain(text, 44)
);

/// Somewhere to run ships.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: HostName,
    #[serde(flatten)]
    pub reach: Reach,
    /// How many ships may work on it at once.
    pub seats: usize,
    /// How many of it are opened.
    pub count: usize,
    /// Where it keeps its hubs, clones and worktrees, if not in its user's state directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
}

/// How a command is run on a host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    /// A destination for `ssh`.
    Ssh(String),
    /// The start of a command line, for `sh -c`.
    Via(String),
}

impl HostName {
    /// In any letter case.
    pub fn typed(text: &str) -> Result<Self, BadName> {
        text.trim().to_lowercase().parse()
    }

    /// Whether it is the name that stands for this machine.
    pub fn is_local(&self) -> bool {
        self.0 == "local"
    }
}

impl Host {
    /// Reads `hosts`, of a plan or of the settings.
    pub fn parse_all(value: Value) -> Result<Vec<Self>, String> {
        let entries = match value {
            Value::Null => return Ok(Vec::new()),
            Value::Mapping(entries) => entries,
            _ => return Err("expected lines like `big: {ssh: me@build-1, seats: 6}`".into()),
        };
        let mut hosts: Vec<Self> = Vec::new();
        for (name, about) in entries {
            let name =
                HostName::typed(&yaml::scalar(&name).unwrap_or_default()).map_err(|bad| bad.to_string())?;
            let host = Self::parse(name.clone(), about).map_err(|cause| format!("{name}: {cause}"))?;
            let clashes =
                |other: &Self| other.name == name || other.copies().any(|copy| host.has_copy(&copy.name));
            if hosts.iter().any(clashes) {
                return Err(format!("{name} is given twice, or is also the name of a copy of another host"));
            }
            hosts.push(host);
        }
        Ok(hosts)
    }

    fn parse(name: HostName, about: Value) -> Result<Self, String> {
        if name.is_local() {
            return Err("that is this machine, which needs no entry".into());
        }
        let mut about = Fields::of(about, &["ssh", "via", "seats", "count", "root"])?;
        let reach = match (about.text("ssh")?, about.text("via")?) {
            (Some(to), None) if to.starts_with('-') || to.contains(char::is_whitespace) => {
                return Err(
                    "\"ssh\" is one destination, such as me@build-1; its options go in ~/.ssh/config".into(),
                );
            }
            (Some(destination), None) => Reach::Ssh(destination),
            (None, Some(prefix)) => Reach::Via(prefix),
            _ => return Err("give either \"ssh\" or \"via\"".into()),
        };
        let mut number = |key| match about.number(key)? {
            Some(0) => Err(format!("\"{key}\" must be at least 1")),
            Some(number) if number > MAX_COUNT => Err(format!("\"{key}\" must be at most {MAX_COUNT}")),
            number => Ok(number.unwrap_or(1)),
        };
        let (seats, count) = (number("seats")?, number("count")?);
        let host = Self { name, reach, seats, count, root: about.text("root")? };
        if host.copies().count() < count {
            Err("its name is too long to be numbered".into())
        } else {
            Ok(host)
        }
    }

    /// Each that is opened: itself, or with a `count` its name and a number.
    pub fn copies(&self) -> impl Iterator<Item = Self> {
        (1..=self.count).filter_map(|number| {
            let name = if self.count == 1 {
                self.name.clone()
            } else {
                format!("{}-{number}", self.name).parse().ok()?
            };
            Some(Self { name, count: 1, ..self.clone() })
        })
    }

    fn has_copy(&self, name: &HostName) -> bool {
        self.copies().any(|copy| copy.name == *name)
    }

    /// `hosts` as a plan writes them.
    pub fn written(hosts: &[Self]) -> serde_json::Value {
        let entry = |host: &Self| {
            let mut about = serde_json::to_value(host).unwrap_or_default();
            about.as_object_mut().map(|keys| keys.shift_remove("name"));
            (host.name.to_string(), about)
        };
        serde_json::Value::Object(hosts.iter().map(entry).collect())
    }
}

/// The words that run `words` at `destination`, for a person at a terminal.
pub fn on_a_terminal(destination: &str, words: &[String]) -> Vec<String> {
    ["ssh", "-t", "-o", "RemoteCommand=none", "--", destination, &as_logged_in(&command_line(words))]
        .map(str::to_owned)
        .into()
}

/// A command of `ssh`'s has a bare `PATH`, and none of the keys that the person's profile gives to harnesses.
pub fn as_logged_in(line: &str) -> String {
    // The C shells take `-l` only by itself. Whichever shell `sshd` runs, it can start `sh`.
    let choose = r#"case $SHELL in *csh) exec sh -l -c "$0" ;; *) exec "$SHELL" -l -c "$0" ;; esac"#;
    format!("exec sh -c {} {}", quoted(choose), quoted(&format!("exec {line}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<Host>, String> {
        Host::parse_all(yaml::parse(text)?)
    }

    #[test]
    fn a_count_numbers_its_copies_and_what_is_written_reads_back() {
        let hosts =
            parse("Big: {SSH: me@build-1, seats: 6}\r\nbatch: {via: srun -c 4, count: 2, root: /scratch}")
                .unwrap();
        let names: Vec<_> = hosts.iter().flat_map(Host::copies).map(|host| host.name.to_string()).collect();
        assert_eq!(names, ["big", "batch-1", "batch-2"]);
        assert_eq!(parse(&Host::written(&hosts).to_string()).unwrap(), hosts);
    }

    #[test]
    fn what_could_not_work_is_named() {
        for (text, cause) in [
            ("[big]", "expected lines like"),
            ("big: {seats: 2}", "either \"ssh\" or \"via\""),
            ("big: {ssh: -oProxyCommand=x}", "one destination"),
            ("big: {ssh: a, seats: 0}", "at least 1"),
            ("big: {ssh: a, seat: 1}", "seats"),
            ("local: {via: env}", "this machine"),
            ("../up: {via: env}", "not a valid host name"),
            ("a: {via: env, count: 2}\na-2: {via: env}", "a copy of another host"),
        ] {
            assert!(parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
