//! `legion unit restart`.

use super::{Target, spawn};
use crate::cli::{Context, Outcome};
use crate::ship::launch;

pub fn run(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let (_, unit) = cx.controlled(roster, &target.name, "restart")?;
    let unit = spawn::with_dock(cx, |dock| launch::restart(roster, &unit.id, dock))?;
    spawn::report(cx, roster, &unit, false)
}
