//! `legion attach`.

use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, views};
use crate::mux::Pane;
use crate::unit::{authority, main_pane};

#[derive(clap::Args)]
pub struct Attach {
    /// Only print which pane is attached
    #[arg(long, conflicts_with = "clear")]
    show: bool,
    /// Detach it
    #[arg(long)]
    clear: bool,
}

impl Attach {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        if !self.show {
            authority::require_unspawned(&roster.accountable_caller(&cx.env)?, "change the Council's pane")?;
            match (&cx.env.pane.as_ref().and_then(Pane::pinned), self.clear) {
                (_, true) => main_pane::detach(&cx.hub)?,
                (Some(pane), false) => main_pane::attach(&cx.hub, pane)?,
                (None, false) => {
                    return Err(Problem::failed("no-pane", "this is not a multiplexer's pane")
                        .hint("run it inside tmux, herdr or zellij"));
                }
            }
        }
        cx.show(View::record(vec![("mainPane", views::unit::pane(main_pane::get(&cx.hub)?.as_ref()))]))
    }
}
