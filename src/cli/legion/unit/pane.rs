//! `legion unit read`, `focus`, `nudge` and `clear`: the commands that reach a unit's pane.

use serde_json::{Value, json};

use super::Target;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, args, focus, views};
use crate::ship::ShipError;
use crate::ship::doorbell::{self, Ring, keyboard};
use crate::unit::Unit;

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
    /// Type this, after your name, in place of the alert
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Read {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = cx.ship(&self.target.name)?;
        let text = crate::remote::client::control::read(roster, &unit, args::limit(self.lines))?;
        let json = json!({"id": unit.id, "handle": unit.handle, "text": text, "output": text});
        cx.show(View::text(json, text).with_keys(reached(&self.target, &unit)))
    }
}

impl Nudge {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = cx.ship(&self.target.name)?;
        roster.require_live(&unit).and_then(|()| unit.require_local())?;
        if let Some(message) = &self.message {
            let (caller, _) = cx.controlled(roster, unit.id.as_str(), "type into")?;
            keyboard::say(roster, &unit, &caller.require_party()?.handle, message)?;
        } else {
            let sender = roster.caller(&cx.env)?.require_party()?;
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
        let view = View::record(vec![("nudged", Cell::of(&unit.handle)), ("rung", Cell::of(true))]);
        cx.show(view.with_keys(reached(&self.target, &unit)))
    }
}

pub fn focus(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let unit = cx.ship(&target.name)?;
    roster.require_live(&unit).and_then(|()| unit.require_local())?;
    let pane = unit.screen_pane().ok_or_else(|| ShipError::NoPane(unit.handle.clone()))?;
    let view = views::unit::focused(Some(&unit.handle), pane).with_keys(reached(target, &unit));
    focus::request(cx, pane)?.report(cx, view)
}

pub fn clear(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let (_, unit) = cx.controlled(roster, &cx.ship_name(&target.name)?, "clear")?;
    roster.require_live(&unit).and_then(|()| unit.require_local())?;
    keyboard::clear(roster, &unit)?;
    cx.show(View::record(vec![("cleared", Cell::of(&unit.handle))]).with_keys(reached(target, &unit)))
}

/// The unit as it was named, and its pane.
fn reached(target: &Target, unit: &Unit) -> Value {
    json!({"ref": target.name, "pane": unit.pane.as_ref().map(|pane| &pane.id)})
}
