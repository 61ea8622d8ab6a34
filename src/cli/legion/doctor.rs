//! `legion doctor`.

use crate::admin::doctor::{self, Check, Health};
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, environment};
use crate::harness::hooks::HookFile;

#[derive(clap::Args)]
pub struct Doctor {
    /// Rebuild the indexes and clear what crashes left. Damaged files are kept
    #[arg(long)]
    repair: bool,
}

impl Doctor {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        if self.repair {
            doctor::repair(roster)?;
        }
        let mut checks = doctor::examine(roster, &cx.env.cwd)?;
        let files = |hooks: HookFile| {
            [cx.project().join(hooks.project)]
                .into_iter()
                .chain(environment::user_settings(&hooks).ok())
                .collect()
        };
        checks.extend(doctor::hooks::examine(roster, |harness| {
            harness.dialect().hook_file().map(files).unwrap_or_default()
        })?);
        let row = |check: &Check| {
            let tone = match check.health {
                Health::Ok => Tone::Good,
                Health::Warn => Tone::Notice,
                Health::Fail => Tone::Bad,
            };
            vec![
                Cell::of(&check.name),
                Cell::of(check.health).tone(tone),
                Cell::of(&check.detail),
                Cell::of(&check.fix),
            ]
        };
        let failed = checks.iter().filter(|check| check.health == Health::Fail).count();
        cx.show(View::list(List {
            name: "checks",
            columns: vec![
                Column::new("check"),
                Column::new("status"),
                Column::new("detail").elastic(),
                Column::new("fix").elastic().expendable(1),
            ],
            rows: checks.iter().map(row).collect(),
            summary: format!("{} ({failed} failed)", count(checks.len(), "check")),
        }))?;
        // A table may have cut these short.
        for check in &checks {
            if let Some(fix) = &check.fix {
                cx.out.hint(format!("{}: {fix}", check.detail));
            }
        }
        if failed == 0 { Ok(()) } else { Err(Problem::quiet(1)) }
    }
}
