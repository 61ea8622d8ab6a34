//! `legion admin migrate`.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use crate::admin::migrate;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, environment};
use crate::hub::Hub;
use crate::unit::{Roster, authority};

#[derive(clap::Args)]
pub struct Migrate {
    /// The hub to read
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// The hub to merge it into [default: the current one]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

impl Migrate {
    pub fn run(self, cx: &Context) -> Outcome {
        let caller = Roster::of(&cx.hub).accountable_caller(&cx.env)?;
        authority::require_unspawned(&caller, "bring in another hub's records")?;
        let target = Hub::at(environment::absolute(self.to.as_deref().unwrap_or(cx.hub.root()))?);
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} messages, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let merged = migrate::migrate(&environment::absolute(&self.from)?, &target, |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        });
        bar.finish_and_clear();
        for warning in target.take_warnings().iter() {
            cx.out.warn(warning);
        }
        let merged = merged?;
        cx.show(View::record(vec![
            ("agents", Cell::of(merged.agents)),
            ("messages", Cell::of(merged.messages)),
            ("briefs", Cell::of(merged.briefs)),
            ("skipped", Cell::of(merged.skipped)),
        ]))
    }
}
