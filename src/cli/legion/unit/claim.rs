//! `legion unit claim`.

use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome};

#[derive(clap::Args)]
pub struct Claim {
    /// The shared inbox
    handle: String,
    /// Only print who has claimed it
    #[arg(long, conflicts_with = "clear")]
    show: bool,
    /// Remove the claim
    #[arg(long)]
    clear: bool,
}

impl Claim {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let mut owner = roster.require_standing(&self.handle)?;
        if !self.show {
            let caller = roster.accountable_caller(&cx.env)?;
            owner =
                if self.clear { roster.release(&caller, &owner)? } else { roster.claim(&caller, &owner)? };
        }
        let presence = roster.presence(&owner)?;
        cx.show(View::record(vec![
            ("owner", Cell::of(&owner.handle)),
            ("presence", Cell::of(presence.as_ref().map(|unit| &unit.id))),
            ("presenceHandle", Cell::of(presence.as_ref().map(|unit| &unit.handle))),
        ]))
    }
}
