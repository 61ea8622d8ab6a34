//! `legion admin`.

mod gc;
mod migrate;

use crate::cli::{Context, Outcome};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Merge a legion or cyberlegion hub into another. Safe to repeat
    Migrate(migrate::Migrate),
    /// Discard old acked mail, exited units, and all that ended teams have left
    Gc(gc::Gc),
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        match self {
            Self::Migrate(command) => command.run(cx),
            Self::Gc(command) => command.run(cx),
        }
    }
}
