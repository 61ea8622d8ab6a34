//! `legion unit close` and `prune`.

use serde_json::json;

use super::Target;
use crate::base::text::count;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, views};
use crate::ship;
use crate::ship::close::{self, Closed, Disposal};
use crate::ship::workplace::BranchFate;
use crate::unit::status::Status;

#[derive(clap::Args)]
pub struct Close {
    #[command(flatten)]
    target: Target,
    /// Close despite uncommitted work, which is first saved under a recovery ref
    #[arg(long)]
    force: bool,
    /// Leave the worktree and its branch as they are
    #[arg(long)]
    keep_worktree: bool,
}

impl Close {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let (_, unit) = cx.controlled(roster, &self.target.name, "close")?;
        let disposal = match (self.keep_worktree, self.force) {
            (true, _) => Disposal::Keep,
            (false, true) => Disposal::Rescue,
            (false, false) => Disposal::IfClean,
        };
        let Closed { unit, branch: fate, other_branch, recovery } = close::close(roster, &unit.id, disposal)?;
        let unmerged = if let Some(BranchFate::Unmerged(commits)) = fate { commits } else { 0 };
        let view = View::record(vec![
            ("closed", Cell::of(&unit.handle)),
            ("id", Cell::of(&unit.id)),
            ("worktreeRemoved", Cell::of(fate.is_some())),
            ("branch", Cell::of(unit.branch())),
            ("branchKept", Cell::of(unit.branch().is_some() && fate != Some(BranchFate::Deleted))),
            ("unmerged", Cell::of(unmerged)),
            ("recoveryRef", Cell::of(&recovery)),
        ]);
        cx.show(view.with_keys(json!({
            "agent": views::unit::json(roster, &unit, Status::Exited),
            "worktreeRoot": unit.worktree.as_ref().map(|own| own.root.to_string_lossy()),
            "pane": unit.pane.as_ref().map(|pane| &pane.id),
        })))?;
        if unmerged > 0
            && let Some(branch) = unit.branch()
        {
            cx.out.hint(format!("kept {branch}, which holds {}", count(unmerged, "unmerged commit")));
        }
        for branch in other_branch.iter() {
            cx.out.hint(format!("kept {branch}, to which it had switched"));
        }
        if let Some(reference) = recovery {
            cx.out.hint(format!("to get the saved work back: git switch --detach {reference}"));
        }
        Ok(())
    }
}

pub fn prune(cx: &Context) -> Outcome {
    let roster = cx.open()?;
    cx.show(views::unit::list(roster, &views::unit::with_status(roster, ship::prune::prune(roster)?)))
}
