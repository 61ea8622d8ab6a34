//! `legion unit launch`: what a spawn makes a pane run. Nobody types it.

use crate::cli::{Context, Outcome, Problem, environment};
use crate::ship::launcher;
use crate::unit::UnitId;

#[derive(clap::Args)]
pub struct Launch {
    id: UnitId,
    ticket: String,
}

impl Launch {
    pub fn run(self, cx: &Context) -> Outcome {
        let code = launcher::run(cx.open()?, &self.id, &self.ticket, &environment::sibling("legion")?)?;
        Err(Problem::quiet(u8::try_from(code).unwrap_or(1)))
    }
}
