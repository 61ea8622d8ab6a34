//! Work that takes a while: a line for each thing that happens, above one that says what is going on.
//! It goes to standard error, so that the result stands alone.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::human::style;
use super::{Format, Out, Screen, Tone};
use crate::base::sync::lock;
use crate::base::text::clip;

pub struct Progress {
    /// Only at a terminal.
    bar: Option<ProgressBar>,
    /// A program that reads JSON errors from standard error should find only warnings besides.
    silent: bool,
    start: Instant,
    /// What was last said to be going on.
    last: Mutex<Option<String>>,
}

impl Out {
    pub fn progress(&self) -> Progress {
        let at_terminal = std::io::stderr().is_terminal();
        let bar = at_terminal.then(|| {
            let look = ProgressStyle::with_template("{spinner} {prefix}{wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = ProgressBar::new_spinner().with_style(look);
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        Progress {
            bar,
            silent: !at_terminal && self.format == Format::Json,
            start: Instant::now(),
            last: Mutex::default(),
        }
    }
}

impl Progress {
    pub fn line(&self, tone: Tone, text: &str) {
        let (screen, seconds) = (Screen::of(&std::io::stderr()), self.start.elapsed().as_secs());
        let clock = screen.paint(style(Tone::Quiet), &format!("{:>3}:{:02}", seconds / 60, seconds % 60));
        let line = format!("{clock}  {}\n", screen.paint(style(tone), &clip(text, 600)));
        // With standard error gone, the work goes on unseen.
        let print = || drop(std::io::stderr().write_all(line.as_bytes()));
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None if self.silent => {}
            None => print(),
        }
    }

    /// A line that is printed in every format, as any command's warnings are.
    pub fn warn(&self, warning: &str) {
        if self.silent {
            Out { format: Format::Json }.warn(warning)
        } else {
            self.line(Tone::Notice, &format!("warning: {warning}"))
        }
    }

    /// How far the whole has got, which is shown only at a terminal.
    pub fn tally(&self, text: impl Fn() -> String) {
        if let Some(bar) = &self.bar {
            bar.set_prefix(format!("{}  ", text()));
        }
    }

    /// What is being waited for now. Away from a terminal that is a line like any other.
    pub fn doing(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.set_message(clip(text, 300)),
            None if lock(&self.last).replace(text.to_owned()).as_deref() == Some(text) || text.is_empty() => {
            }
            None => self.line(Tone::Quiet, text),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(each) = &self.bar {
            ProgressBar::finish_and_clear(each);
        }
    }
}
