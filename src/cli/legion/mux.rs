//! `legion mux`.

use crate::base::name::Word;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what was detected: the harness, the multiplexer, the pane, the hub and the caller
    Doctor,
    /// Show which multiplexer this is running in
    Mode,
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        let pane = cx.env.pane.as_ref();
        let mux = Cell::of(pane.map_or("none", |pane| pane.mux.word()));
        cx.show(View::record(match self {
            Self::Mode => vec![("mode", mux)],
            Self::Doctor => vec![
                ("harness", Cell::of(cx.env.harness)),
                ("mux", mux),
                ("pane", Cell::of(pane.map(|pane| &pane.id))),
                ("via", Cell::of(pane.map(|_| "env"))),
                ("hubRoot", Cell::path(Some(cx.hub.root()))),
                ("selfId", Cell::of(cx.open()?.caller(&cx.env)?.unit().map(|unit| &unit.id))),
            ],
        }))
    }
}
