//! The one output path. A command describes its result as a [`View`], and [`Out`] prints it as
//! TOON, JSON or for a terminal. Text passes through here with its control characters spelled out.

mod cell;
mod human;
mod json;
mod progress;
mod table;
mod toon;
mod view;

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
pub use cell::{Cell, Tone};
pub use human::{fit, fold_words};
pub use progress::Progress;
use serde_json::json;
pub use view::{Column, Fields, Line, List, View, object};

use super::{Outcome, Problem, environment};
use crate::base::name::words;
use crate::base::{secrets, text};
use crate::checks::Stream;

words! {
    /// How results are printed.
    Format { Toon = "toon", Json = "json", Table = "table" }
}

#[derive(Clone, Copy)]
pub struct Out {
    pub format: Format,
}

/// What the stream that is being written to can show.
#[derive(Clone, Copy)]
struct Screen {
    colour: bool,
    width: Option<u16>,
}

impl Out {
    pub fn new(asked: Option<Format>) -> Self {
        let natural = || if std::io::stdout().is_terminal() { Format::Table } else { Format::Toon };
        Self { format: asked.unwrap_or_else(natural) }
    }

    /// The JSON of a long listing, which is not worth making unless it will be printed.
    pub fn if_json(&self, make: impl FnOnce() -> serde_json::Value) -> serde_json::Value {
        if self.format == Format::Json { make() } else { serde_json::Value::Null }
    }

    /// How many columns a table has room for, if that is limited.
    pub fn width(&self) -> Option<usize> {
        Screen::of(&std::io::stdout()).width.filter(|_| self.format == Format::Table).map(usize::from)
    }

    pub fn show(&self, view: &View) -> Outcome {
        let text = self.render(view)?;
        if view.is_verbatim {
            return self.write(text.as_bytes());
        }
        match (self.format == Format::Json).then(|| secrets::mask_json(text.as_bytes())) {
            Some(Some(masked)) => self.write(json::render(&masked, view.one_line).as_bytes()),
            Some(None) => self.write(text.as_bytes()),
            None => self.write(&secrets::mask(text.as_bytes())),
        }
    }

    fn render(&self, view: &View) -> Result<String, Problem> {
        Ok(match self.format {
            Format::Json => json::render(&view.json, view.one_line),
            Format::Toon => toon::render(view)?,
            Format::Table => human::render(view, Screen::of(&std::io::stdout())),
        })
    }

    /// Writes to standard output as it is, for text that is wholly ours.
    pub fn write(&self, bytes: &[u8]) -> Outcome {
        let mut stdout = std::io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(Problem::output)
    }

    /// Passes on what a check printed, byte for byte. A reader that has gone must not stop the check.
    pub fn relay(&self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Out => drop(self.write(bytes)),
            Stream::Err => drop(std::io::stderr().write_all(bytes)),
        }
    }

    /// A line that introduces what follows.
    pub fn heading(&self, line: &str) -> Outcome {
        self.write(
            format!("{}\n", Screen::of(&std::io::stdout()).paint(Style::new().bold(), line)).as_bytes(),
        )
    }

    pub fn warn(&self, warning: impl Display) {
        aside(AnsiColor::Yellow, "warning:", warning);
    }

    /// Suggests the next step.
    pub fn hint(&self, hint: impl Display) {
        aside(AnsiColor::Cyan, "→", hint);
    }

    pub fn fail(&self, problem: &Problem) -> ExitCode {
        match &problem.report {
            None => {}
            Some(report) if self.format == Format::Json => {
                let mut object = json!({"error": secrets::mask_text(&report.message), "code": report.code, "hint": report.hint});
                if !report.next.is_empty() {
                    object["next"] = report.next.clone().into();
                }
                let _ = std::io::stderr().write_all(json::render(&object, true).as_bytes());
            }
            Some(report) => {
                match report.label {
                    Some(label) => aside(AnsiColor::Yellow, label, &report.message),
                    None => aside(AnsiColor::Red, "error:", &report.message),
                }
                for hint in report.hint.iter().chain(&report.next) {
                    self.hint(hint);
                }
            }
        }
        ExitCode::from(problem.exit)
    }
}

fn aside(colour: AnsiColor, label: &str, message: impl Display) {
    let label = Screen::of(&std::io::stderr()).paint(colour.on_default().bold(), label);
    // With standard error gone, there is nowhere left to say so.
    let _ = std::io::stderr().write_all(
        format!("{label} {}\n", text::inert(&secrets::mask_text(&message.to_string()))).as_bytes(),
    );
}

impl Screen {
    fn of(stream: &(impl IsTerminal + std::os::fd::AsFd)) -> Self {
        let measured = rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col);
        let declared = environment::variable("COLUMNS").and_then(|columns| columns.parse().ok());
        Self {
            colour: stream.is_terminal() && environment::allows_colour(),
            width: declared.or(measured).filter(|width| *width > 0),
        }
    }

    fn paint(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}
