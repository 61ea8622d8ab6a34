//! `legion gov posture`.

use crate::cli::output::{Cell, Tone, View};
use crate::cli::{Context, Outcome, args, environment};
use crate::unit::Posture;
use crate::workflow::team::posture;

#[derive(clap::Args)]
pub struct Change {
    /// plan denies edits; govern also denies all commands but reads and ours; plan-govern also wants an interview first
    #[arg(ignore_case = true, value_parser = args::word::<Posture>())]
    name: Option<Posture>,
    /// Whose [default: your own]
    #[arg(long, visible_alias = "for", value_name = "REF")]
    unit: Option<String>,
}

impl Change {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let mut unit = cx.subject(roster, self.unit.as_deref(), self.name.map(|_| "set the posture of"))?;
        if let Some(to) = self.name {
            unit = posture::set(
                roster,
                &roster.accountable_caller(&cx.env)?,
                &unit,
                to,
                &environment::command_line(),
            )?;
        }
        let pending = unit.loosening.map(|waiting| {
            Cell::of(waiting.to).shown_as(format!(
                "{}, once the {} ends",
                waiting.to,
                if waiting.whole_run { "run" } else { "stage" }
            ))
        });
        let view = View::record(vec![
            ("unit", Cell::of(&unit.handle)),
            ("posture", Cell::of(unit.posture).tone(Tone::Strong)),
            ("pending", pending.unwrap_or(Cell::of(()))),
        ]);
        let next =
            if unit.posture == Posture::PlanGovern { "legion gov ask QUESTION" } else { "legion gov runs" };
        cx.show_with_next(view.without_empty(), &[next.to_owned()])
    }
}
