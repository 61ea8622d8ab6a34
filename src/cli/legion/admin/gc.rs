//! `legion admin gc`.

use std::time::Duration;

use crate::admin::gc;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome};
use crate::hub::settings::Settings;
use crate::unit::authority;

#[derive(clap::Args)]
pub struct Gc {
    /// How old is old, such as 12h or 30d [default: the `retention` setting]
    #[arg(long, value_name = "AGE", value_parser = crate::base::time::retention)]
    older_than: Option<Duration>,
    /// Only count what would go
    #[arg(long)]
    dry_run: bool,
}

impl Gc {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        authority::require_unspawned(&roster.accountable_caller(&cx.env)?, "discard others' mail")?;
        let age = match self.older_than {
            Some(age) => age,
            None => Settings::load(&cx.hub, None)?.retention.0,
        };
        let collected = gc::collect(roster, age, self.dry_run)?;
        cx.show(View::record(vec![
            ("messages", Cell::of(collected.messages)),
            ("units", Cell::of(collected.units)),
            ("teams", Cell::of(collected.teams)),
            ("receipts", Cell::of(collected.receipts)),
            ("decisions", Cell::of(collected.decisions)),
            ("refs", Cell::of(collected.refs)),
            ("dryRun", Cell::of(self.dry_run)),
        ]))
    }
}
