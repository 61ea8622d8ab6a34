//! `legion unit register` and `rename`.

use crate::cli::{Context, Outcome, args, views};
use crate::decision::{Privilege, Scope};
use crate::harness::Harness;
use crate::mail::Inbox;
use crate::unit::Handle;
use crate::unit::register::Registration;

#[derive(clap::Args)]
pub struct Register {
    /// What to be called [default: from the repository and the harness]
    #[arg(long)]
    handle: Option<Handle>,
    /// The program that hosts you [default: detected, else shell]
    #[arg(long, ignore_case = true, value_parser = args::word::<Harness>())]
    harness: Option<Harness>,
    /// Create a shared inbox, named by --handle, that outlives its readers; with no --handle, list them
    #[arg(long, conflicts_with = "harness")]
    standing: bool,
    /// Take over an exited unit's id and mail
    #[arg(long, value_name = "REF", conflicts_with_all = ["handle", "harness", "standing"])]
    adopt: Option<String>,
}

impl Register {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let unit = match (self.adopt, self.standing, self.handle) {
            (Some(name), ..) => roster.adopt(&cx.env, &name)?,
            (None, true, Some(handle)) => match roster.minted(&handle)? {
                Some(unit) => unit,
                None => {
                    cx.authorize(Scope::new(Privilege::Mint, &handle))?;
                    roster.mint(&handle, &cx.env.cwd)?
                }
            },
            (None, true, None) => {
                return cx
                    .show(views::unit::list(roster, &views::unit::with_status(roster, roster.standing()?)));
            }
            (None, false, handle) => {
                roster.register(&cx.env, Registration { handle, harness: self.harness })?
            }
        };
        Inbox::of(&cx.hub, &unit.id).create()?;
        cx.show(views::unit::record(roster, &unit))?;
        if unit.is_standing() {
            cx.out.hint(format!("to have its mail announced to you: legion unit claim {}", unit.handle));
        } else if roster.caller(&cx.env)?.unit().is_none_or(|caller| caller.id != unit.id) {
            cx.out.hint(format!("to act as this unit: export LEGION_UNIT={}", unit.id));
        }
        Ok(())
    }
}

pub fn rename(cx: &Context, handle: &Handle) -> Outcome {
    let roster = cx.open()?;
    let unit = roster.rename(&roster.caller(&cx.env)?, handle)?;
    cx.show(views::unit::record(roster, &unit))?;
    if cx.env.named.as_ref().is_some_and(|named| named != unit.id.as_str() && !handle.matches(named)) {
        cx.out.hint(format!("$LEGION_UNIT holds the old handle: export LEGION_UNIT={}", unit.id));
    }
    Ok(())
}
