//! `fleet crew new` and `tune`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::output::View;
use crate::cli::problem::Problem;
use crate::cli::{Outcome, args, views};
use crate::crew::bundle::Bundle;
use crate::crew::{CrewError, Name, tune};
use crate::decision::{Privilege, Scope};
use crate::harness::HarnessName;
use crate::harness::agent::{Agent, DIRECTORY, Leash};

const EFFORTS: [&str; 6] = ["minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Args)]
#[group(id = "traits")]
struct Traits {
    /// When it should be called on
    #[arg(long, value_name = "TEXT", value_parser = args::filled)]
    description: Option<String>,
    /// The program that hosts it
    #[arg(long, value_name = "NAME", value_parser = HarnessName::typed)]
    harness: Option<HarnessName>,
    /// The model, by the harness's own name for it; `inherit` for the harness's default
    #[arg(long, value_parser = args::filled)]
    model: Option<String>,
    /// How hard the model should think, such as low or high
    #[arg(long, value_parser = args::filled)]
    effort: Option<String>,
    /// A skill for it to load, besides those that it has
    #[arg(long, visible_alias = "skills", value_name = "NAME", value_delimiter = ',', value_parser = args::filled)]
    skill: Vec<String>,
    /// A skill to take away
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    drop_skill: Vec<String>,
    /// Which gates it may pass by itself. Allowing more needs the Council's approval
    #[arg(long, ignore_case = true, value_parser = args::word::<Leash>())]
    leash: Option<Leash>,
}

#[derive(Args)]
pub struct New {
    /// What to call it
    name: Name,
    /// Start from a copy of this definition, such as reviewer
    #[arg(long, value_name = "AGENT")]
    from: Option<String>,
    /// A file with its instructions, or - for standard input
    #[arg(long, value_name = "FILE")]
    instructions_file: Option<PathBuf>,
    #[command(flatten)]
    traits: Traits,
}

#[derive(Args)]
#[command(mut_group("traits", |group| group.required(true)))]
pub struct Tune {
    /// The persona or agent. A built-in one, such as pod or reviewer, is first copied into the project
    name: String,
    #[command(flatten)]
    traits: Traits,
}

impl New {
    pub fn run(self, cx: &Context) -> Outcome {
        let (crew, name) = (super::crew(cx)?, &self.name);
        let base = self
            .from
            .map(|from| Agent::find(&cx.project().join(DIRECTORY), &from))
            .transpose()?
            .unwrap_or_default();
        let given = self
            .instructions_file
            .map(|file| args::read_text(&file, "instructions", crate::base::MAX_BODY))
            .transpose()?;
        let description = self
            .traits
            .description
            .clone()
            .or(base.description.clone())
            .unwrap_or_else(|| format!("Use when asked for {name} by name."));
        let instructions = given
            .or(Some(base.instructions.clone()).filter(|text| !text.is_empty()))
            .unwrap_or_else(|| format!("You are {name}. {description}"));
        let mut keys = vec![
            ("name", json!(name)),
            ("description", json!(description)),
            ("harness", json!(base.harness)),
            ("model", json!(base.model)),
            ("effort", json!(base.effort)),
            ("skills", list(&base.skills)),
            ("leash", json!(base.leash)),
        ];
        keys.extend(self.traits.changes(cx, name.as_str(), &base)?);
        let text = tune::rewrite(&format!("---\n---\n\n{}\n", instructions.trim()), &keys);
        let text = text.ok_or_else(|| CrewError::BadPersona {
            name: name.clone(),
            cause: "those values make no definition".into(),
        })?;
        super::show_installed(cx, name, &crew.install(Bundle::of_text(name, text)?, None)?)
    }
}

impl Tune {
    pub fn run(self, cx: &Context) -> Outcome {
        let (crew, dir) = (super::crew(cx)?, cx.project().join(DIRECTORY));
        let mut before = Agent::find(&dir, &self.name)?;
        let changes = self.traits.changes(cx, &before.name, &before)?;
        if let (None, Some(text)) = (&before.path, Agent::built_in_text(&before.name)) {
            crew.install(Bundle::of_text(&before.name.parse()?, text.to_owned())?, None)?;
            before = Agent::find(&dir, &before.name)?;
            cx.out.hint(format!(
                "{} is built in, so this project now has its own copy; commit it",
                before.name
            ));
        }
        let file = views::agent::require_file(&before)?;
        tune::apply(file, &changes)?;
        let after = Agent::load(file)?;
        let mut fields = views::agent::fields(&after, "");
        fields.retain(|(name, _)| *name != "instructions");
        cx.show(View::record(fields).without_empty().with_json(views::agent::json(&after)))?;
        cx.out.hint("ships that are running keep what they were spawned with");
        Ok(())
    }
}

impl Traits {
    /// The keys that are to differ from those of `before`.
    fn changes(
        self,
        cx: &Context,
        name: &str,
        before: &Agent,
    ) -> Result<Vec<(&'static str, Value)>, Problem> {
        if let Some(longer) = self.leash.filter(|leash| *leash > before.leash.unwrap_or_default()) {
            cx.authorize(Scope {
                revision: Some(longer.to_string()),
                ..Scope::new(Privilege::Delegate, format!("the leash of {name}"))
            })?;
        }
        for skill in self.drop_skill.iter().filter(|skill| !before.skills.contains(skill)) {
            cx.hub.warn(format!("{name} has no skill called {skill}"));
        }
        if let Some(harness) = &self.harness {
            harness.resolve(&cx.settings()?).map_err(crate::ship::ShipError::from)?;
        }
        if let Some(effort) = self
            .effort
            .as_ref()
            .filter(|effort| !EFFORTS.iter().any(|usual| usual.eq_ignore_ascii_case(effort)))
        {
            cx.hub.warn(format!(
                "a harness may not know the effort \"{effort}\"; the usual ones are {}",
                EFFORTS.join(", ")
            ));
        }
        let mut skills = before.skills.clone();
        skills.extend(self.skill.into_iter().filter(|skill| !before.skills.contains(skill)));
        skills.retain(|skill| !self.drop_skill.contains(skill));
        let given = [
            ("description", json!(self.description)),
            ("harness", json!(self.harness)),
            ("model", json!(self.model)),
            ("effort", json!(self.effort)),
            ("leash", json!(self.leash)),
        ];
        Ok(given
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .chain((skills != before.skills).then(|| ("skills", list(&skills))))
            .collect())
    }
}

fn list(items: &[String]) -> Value {
    if items.is_empty() { Value::Null } else { json!(items) }
}
