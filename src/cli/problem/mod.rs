//! The one error path. The layers below return small typed errors; the files beside this one give
//! each its stable code, its hint and its exit status.

mod checks;
mod crew;
mod decision;
mod hub;
mod init;
mod mail;
mod run;
mod ship;
mod team;
mod unit;
mod workflow;

use std::fmt::Display;
use std::io::ErrorKind;

/// Why a command is ending early.
#[derive(Debug)]
pub struct Problem {
    pub exit: u8,
    /// Absent if all there is to say has been said.
    pub report: Option<Box<Report>>,
}

#[derive(Debug)]
pub struct Report {
    pub code: &'static str,
    /// What the message is introduced by, if it is no error: the command only waits, or was asked to stop.
    pub label: Option<&'static str>,
    pub message: String,
    pub hint: Option<String>,
    /// The commands that are open to the caller.
    pub next: Vec<String>,
}

impl Problem {
    /// Exit 1: it could not be done.
    pub fn failed(code: &'static str, message: impl Display) -> Self {
        Self {
            exit: 1,
            report: Some(Box::new(Report {
                code,
                label: None,
                message: message.to_string(),
                hint: None,
                next: Vec::new(),
            })),
        }
    }

    /// Exit 2: the command line is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self { exit: 2, ..Self::failed("usage", message) }
    }

    /// Exit 3: a rule forbids it.
    pub fn refused(rule: &'static str, message: impl Display) -> Self {
        Self { exit: 3, ..Self::failed(rule, message) }
    }

    /// Ends with `exit` and not a word more.
    pub fn quiet(exit: u8) -> Self {
        Self { exit, report: None }
    }

    /// A reader that has seen enough is no error, but the command still stops there: what it did
    /// not print, it must not consume.
    pub fn output(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::BrokenPipe => Self::quiet(0),
            _ => Self::failed("output", format!("cannot print the result: {error}")),
        }
    }

    fn next(mut self, next: Vec<String>) -> Self {
        if let Some(report) = &mut self.report {
            report.next = next;
        }
        self
    }

    /// Has it printed under `label`, and not as an error.
    pub fn labelled(mut self, label: &'static str) -> Self {
        if let Some(report) = &mut self.report {
            report.label = Some(label);
        }
        self
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        if let Some(report) = &mut self.report {
            report.hint = Some(hint.to_string());
        }
        self
    }
}
