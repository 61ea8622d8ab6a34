//! Bringing the caller to a pane.

use std::process::{Command, Stdio};

use super::output::View;
use super::{Context, Outcome, Problem};
use crate::base::process::exec::Exec;
use crate::base::text::command_line;
use crate::mux::{Focus, Pane};

/// A pane that has been selected, and the command that attaches to it if the caller is not there yet.
#[must_use]
pub struct Selected(Option<Vec<String>>);

/// Moves the focus to `pane`, as far as that can be done from where the caller is.
pub fn request(cx: &Context, pane: &Pane) -> Result<Selected, Problem> {
    Ok(Selected(match pane.backend().focus(pane, cx.env.pane.as_ref())? {
        Focus::Moved => None,
        Focus::Selected => pane.backend().attach_command(pane),
    }))
}

impl Selected {
    /// Shows `view`, and says how to attach where that is still to be done.
    pub fn report(self, cx: &Context, view: View) -> Outcome {
        cx.show(view)?;
        if let Some(words) = &self.0 {
            cx.out.hint(command_line(words));
        }
        Ok(())
    }

    /// The command that attaches this terminal, unless it is a pane already.
    pub fn attachment(self, cx: &Context) -> Option<Command> {
        let words = self.0.filter(|_| cx.env.pane.is_none())?;
        let (program, args) = words.split_first()?;
        let mut attach = Exec::new(program).args(args).into_command();
        attach.stdin(Stdio::inherit());
        Some(attach)
    }
}
