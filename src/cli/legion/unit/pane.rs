//! `legion unit read`, `focus`, `nudge` and `clear`: the commands that reach a unit's pane.

use serde_json::json;

use super::Target;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, args, views};
use crate::ship::ShipError;
use crate::ship::doorbell::{self, Ring, keyboard};

#[derive(clap::Args)]
pub struct Read {
    #[command(flatten)]
    target: Target,
    /// How many lines; 0 is all
    #[arg(long, value_name = "N", default_value_t = 50)]
    lines: usize,
}

#[derive(clap::Args)]
pub struct Nudge {
    #[command(flatten)]
    target: Target,
    /// Type this, after your name, in place of the ring
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Read {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = roster.resolve(&self.target.name)?;
        let text = crate::ops::control::remote::read(roster, &unit, args::limit(self.lines))?;
        cx.show(View::text(json!({"id": unit.id, "handle": unit.handle, "text": text}), text))
    }
}

impl Nudge {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = roster.resolve(&self.target.name)?;
        roster.require_live(&unit)?;
        if let Some(message) = &self.message {
            let (caller, _) = cx.controlled(roster, unit.id.as_str(), "type into")?;
            keyboard::say(roster, &unit, &caller.require_party()?.handle, message)?;
        } else {
            let sender = roster.caller(&cx.around)?.require_party()?;
            match doorbell::nudge(roster, &unit, &sender) {
                Ring::Rung => {}
                Ring::Unneeded => {
                    return Err(ShipError::NotTyped {
                        handle: unit.handle,
                        why: "it is in the middle of a turn".into(),
                    }
                    .into());
                }
                Ring::Unconfirmed => return Err(ShipError::Unconfirmed(unit.handle).into()),
                Ring::NoBell => return Err(ShipError::NoPane(unit.handle).into()),
                Ring::Deferred(why) => return Err(ShipError::NotTyped { handle: unit.handle, why }.into()),
            }
        }
        cx.show(View::record(vec![("nudged", Cell::of(&unit.handle)), ("rung", Cell::of(true))]))
    }
}

pub fn focus(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let unit = roster.resolve(&target.name)?;
    roster.require_live(&unit)?;
    let pane = unit.screen_pane().ok_or_else(|| ShipError::NoPane(unit.handle.clone()))?;
    views::unit::focus(cx, &unit, pane)
}

pub fn clear(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let (_, unit) = cx.controlled(roster, &target.name, "clear")?;
    roster.require_live(&unit)?;
    keyboard::clear(roster, &unit)?;
    cx.show(View::record(vec![("cleared", Cell::of(&unit.handle))]))
}
