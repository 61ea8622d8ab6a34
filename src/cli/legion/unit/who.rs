//! `legion unit who`.

use crate::cli::{Context, Outcome, views};
use crate::ship::prune::prune;
use crate::unit::status::Status;

#[derive(clap::Args)]
pub struct Who {
    /// Include units that have exited
    #[arg(long)]
    all: bool,
    /// Only units of this repository
    #[arg(long)]
    repo: bool,
    /// First mark units whose process has ended as exited, as `unit prune` does
    #[arg(long)]
    reconcile: bool,
}

impl Who {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let repository = self.repo.then(|| cx.repository()).transpose()?;
        if self.reconcile {
            prune(roster)?;
        }
        let mut units = if self.all { roster.all()? } else { roster.current()? };
        units.retain(|unit| repository.is_none() || unit.repository() == repository.as_deref());
        let mut units = views::unit::with_status(roster, units);
        units.retain(|(_, status)| self.all || *status != Status::Exited);
        cx.show(views::unit::list(roster, &units))
    }
}
