//! `fleet jump`.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::base::exec::Exec;
use crate::base::process::Liveness;
use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, views};
use crate::mux::{Focus, Pane};
use crate::ship::ShipError;

#[derive(clap::Args)]
pub struct Jump {
    /// The ship's id, handle or branch, or its task
    #[arg(value_name = "REF")]
    name: String,
}

impl Jump {
    pub fn run(self, cx: &Context) -> Outcome {
        to(cx, &cx.open()?.resolve(&super::steer::ship_name(cx, &self.name)?)?)
    }
}

pub fn to(cx: &Context, unit: &crate::unit::Unit) -> Outcome {
    if let Some(remote) = &unit.remote {
        return super::remote_pane::open(cx, unit, remote);
    }
    if let Some(pane) = unit.screen_pane()
        && unit.liveness() != Liveness::Dead
    {
        return views::unit::focus(cx, unit, pane);
    }
    let root = unit.worktree.as_ref().map_or(&unit.cwd, |worktree| &worktree.root);
    if !root.is_dir() {
        return Err(ShipError::NoDirectory(root.clone()).into());
    }
    let root = root.to_string_lossy().into_owned();
    cx.show(View::text(json!({"handle": unit.handle, "worktreeRoot": root}), root))
}

/// Moves the focus to `pane`. From outside the multiplexer, this returns the command that attaches to it.
pub fn enter(cx: &Context, pane: &Pane) -> Result<Option<Command>, Problem> {
    if pane.backend().focus(pane, cx.around.pane.as_ref())? != Focus::Selected || cx.around.pane.is_some() {
        return Ok(None);
    }
    let words = pane.backend().attach_command(pane).unwrap_or_default();
    Ok(words.split_first().map(|(program, args)| {
        let mut attach = Exec::new(program).args(args).into_command();
        attach.stdin(Stdio::inherit());
        attach
    }))
}
