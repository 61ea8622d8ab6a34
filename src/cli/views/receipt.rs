//! Receipts.

use serde_json::{Value, json};

use crate::base::text::count;
use crate::checks::{Receipt, Receipts};
use crate::cli::output::{Cell, Column, List, Tone, View};

pub fn json(store: Receipts, receipt: &Receipt) -> Value {
    json!({
        "id": receipt.id,
        "command": receipt.command,
        "exit": receipt.ending.code(),
        "passed": receipt.passed(),
        "outcome": receipt.outcome(),
        "durationMs": receipt.duration_ms,
        "unit": receipt.unit.as_ref().map(|unit| &unit.id),
        "worktree": receipt.worktree.to_string_lossy(),
        "commit": receipt.commit,
        "content": receipt.content,
        "changed": receipt.changed,
        "log": store.log_file(&receipt.id).to_string_lossy(),
        "logHash": receipt.log_hash,
        "at": receipt.at,
        "tests": receipt.tests.as_ref().map(|tests| json!({
            "passed": tests.passed,
            "failed": tests.failed,
            "skipped": tests.skipped,
            "failures": tests.failures.iter().map(|failure| json!({
                "test": failure.test.to_string(),
                "message": failure.message,
                "excuse": failure.excuse,
            })).collect::<Value>(),
            "problem": tests.gap.as_ref().map(ToString::to_string),
        })),
    })
}

/// Such as `579 passed, 4 failed, 2 skipped`.
pub fn tally(receipt: &Receipt) -> Option<String> {
    let tests = receipt.tests.as_ref()?;
    Some(format!("{} passed, {} failed, {} skipped", tests.passed, tests.failed, tests.skipped))
}

/// `fresh` says whether the worktree still has a receipt's content, where that is known.
pub fn list(store: Receipts, receipts: &[Receipt], fresh: impl Fn(&Receipt) -> Option<bool>) -> View {
    let row = |receipt: &Receipt| {
        vec![
            Cell::of(&receipt.id),
            Cell::of(receipt.unit.as_ref().map(|unit| &unit.handle)),
            Cell::time(receipt.at),
            Cell::of(fresh(receipt)),
            Cell::of(receipt.outcome()).tone(if receipt.passed() { Tone::Good } else { Tone::Bad }),
            Cell::of(&receipt.command),
        ]
    };
    let columns = vec![
        Column::new("id"),
        Column::new("unit").expendable(3),
        Column::new("at").expendable(2),
        Column::new("fresh").expendable(1),
        Column::new("outcome").elastic(),
        Column::new("command").elastic(),
    ];
    let list = List {
        name: "receipts",
        columns,
        rows: receipts.iter().map(row).collect(),
        summary: count(receipts.len(), "receipt"),
    };
    View::rows(
        list,
        receipts
            .iter()
            .map(|receipt| super::message::with(json(store, receipt), "fresh", fresh(receipt)))
            .collect(),
    )
}
