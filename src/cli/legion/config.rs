//! `legion config`.

use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome};
use crate::decision::{Privilege, Scope};
use crate::hub::settings::{self, Address, keys};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the value that applies in this folder
    Get {
        /// The setting's name
        key: String,
    },
    /// Change a setting in the hub's config.yaml
    Set {
        /// The setting's name
        key: String,
        /// The value; for a list, one argument for each item, or `[]`
        #[arg(required = true)]
        value: Vec<String>,
    },
    /// Print every setting, and the file that set it
    List,
}

pub fn help() -> String {
    keys::ALL
        .iter()
        .fold("Settings:".to_owned(), |help, key| format!("{help}\n  {:22} {}", key.name, key.about()))
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        cx.open()?;
        let (key, value) = match self {
            Self::List => return list(cx),
            Self::Get { key } => {
                let key = Address::require(&key)?;
                (key.to_string(), key.pick(cx.setting_files()?.lookup(key.key).0))
            }
            Self::Set { key, value } => {
                let key = Address::require(&key)?;
                // The value is the revision, so that permission to set one value does not cover another.
                cx.authorize(Scope {
                    revision: Some(value.join(" ")),
                    ..Scope::new(Privilege::Settings, &key)
                })?;
                let stored = settings::set(&cx.hub, &key, &value)?;
                let layers =
                    cx.hub.ok_or_warn(cx.setting_files().map_err(|_| "the settings here cannot be read"));
                if let Some((in_force, Some(file))) = layers.as_ref().map(|layers| layers.lookup(key.key))
                    && file != settings::hub_file(&cx.hub)
                    && key.pick(in_force) != stored
                {
                    cx.hub.warn(format!(
                        "{} overrides {key} in this project, so change it there",
                        file.display()
                    ));
                }
                (key.to_string(), stored)
            }
        };
        cx.show(View::record(vec![("key", Cell::of(key)), ("value", Cell::of(value))]).verbatim())
    }
}

fn list(cx: &Context) -> Outcome {
    let settings = cx.setting_files()?;
    let row = |key: &keys::Key| {
        let (value, file) = settings.lookup(key);
        vec![Cell::of(key.name), Cell::of(value), Cell::path(file).tone(Tone::Quiet)]
    };
    cx.show(
        View::list(List {
            name: "settings",
            columns: vec![
                Column::new("key"),
                Column::new("value").elastic(),
                Column::new("file").elastic().expendable(1),
            ],
            rows: keys::ALL.iter().map(row).collect(),
            summary: format!("{} settings", keys::ALL.len()),
        })
        .verbatim(),
    )
}
