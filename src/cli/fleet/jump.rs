//! `fleet jump`.

use serde_json::json;

use crate::base::process::Liveness;
use crate::cli::output::View;
use crate::cli::{Context, Outcome, views};
use crate::ship::ShipError;

#[derive(clap::Args)]
pub struct Jump {
    /// The ship's id, handle or branch
    #[arg(value_name = "REF")]
    name: String,
}

impl Jump {
    pub fn run(self, cx: &Context) -> Outcome {
        let unit = cx.open()?.resolve(&self.name)?;
        if let Some(pane) = unit.screen_pane()
            && unit.liveness() != Liveness::Dead
        {
            return views::unit::focus(cx, &unit, pane);
        }
        let root = unit.worktree.as_ref().map_or(&unit.cwd, |worktree| &worktree.root);
        if !root.is_dir() {
            return Err(ShipError::NoDirectory(root.clone()).into());
        }
        let root = root.to_string_lossy().into_owned();
        cx.show(View::text(json!({"handle": unit.handle, "worktreeRoot": root}), root))
    }
}
