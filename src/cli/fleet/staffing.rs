//! `--model` and `--seats`, which `fleet init` and `fleet run` both take.

use crate::base::name::Word;
use crate::base::text::commas;
use crate::team::{Role, Staffing};

#[derive(clap::Args)]
pub struct StaffingOptions {
    /// The model, by its harness's name for it. With no ROLE, it is for every role on the developer's harness
    #[arg(long, value_name = "[ROLE=]MODEL", value_parser = model)]
    model: Vec<(Option<Role>, String)>,
    /// How many agents work at once in a role. With no ROLE, it is how many developers
    #[arg(long, value_name = "[ROLE=]N", value_delimiter = ',', value_parser = seats)]
    seats: Vec<(Role, usize)>,
}

impl From<StaffingOptions> for Staffing {
    fn from(StaffingOptions { model, seats }: StaffingOptions) -> Self {
        Self { models: model, seats }
    }
}

fn model(text: &str) -> Result<(Option<Role>, String), String> {
    let (role, model) = for_role(text)?;
    if model.is_empty() { Err("name a model, such as opus".into()) } else { Ok((role, model.to_owned())) }
}

fn seats(text: &str) -> Result<(Role, usize), String> {
    let (role, number) = for_role(text)?;
    let count = number.parse().ok().filter(|count| *count > 0).ok_or("give a number of 1 or more")?;
    Ok((role.unwrap_or(Role::Developer), count))
}

fn for_role(text: &str) -> Result<(Option<Role>, &str), String> {
    let Some((name, value)) = text.split_once('=') else { return Ok((None, text.trim())) };
    let role = Role::from_word(name.trim()).ok_or_else(|| format!("the roles are {}", commas(Role::ALL)))?;
    Ok((Some(role), value.trim()))
}
