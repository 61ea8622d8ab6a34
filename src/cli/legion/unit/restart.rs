//! `legion unit restart`.

use super::spawn;
use crate::cli::{Context, Outcome, environment};
use crate::ship::launch;

pub fn run(cx: &Context, name: &str) -> Outcome {
    let roster = cx.open()?;
    let (_, unit) = cx.controlled(roster, &cx.ship_name(name)?, "restart")?;
    unit.require_local()?;
    let unit = environment::launching(&cx.env, |context| launch::restart(roster, &unit.id, context))?;
    spawn::report(cx, roster, &unit, false)
}
