//! What a person reads in the pane or the log of an agent that itself speaks only JSON.

use std::fmt;
use std::io::Write;

use crate::base::text::{clip, count, inert};
use crate::harness::Tool;

/// How a line begins that is ours, and not the agent's.
pub const NOTE_PREFIX: &str = "[legion] ";
const WIDTH: usize = 400;
/// How much of the end of a tool's result, or the start of a prompt, is shown.
const EXCERPT: usize = 6;

/// All that passes through is made inert. A failure to write is ignored, since the work matters more.
pub struct Display<'a> {
    out: &'a mut dyn Write,
    mid_line: bool,
}

impl<'a> Display<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, mid_line: false }
    }

    /// The agent's words, which may come a piece at a time.
    pub fn words(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.mid_line = !piece.ends_with('\n');
            let _ = self.out.write_all(inert(piece).as_bytes()).and_then(|()| self.out.flush());
        }
    }

    /// A line of the program's own, such as one from its standard error.
    pub fn line(&mut self, line: &str) {
        let gap = if self.mid_line { "\n" } else { "" };
        self.words(&format!("{gap}{}\n", &line[..line.floor_char_boundary(10 * WIDTH)]));
    }

    /// Something that we have to say about it.
    pub fn note(&mut self, note: impl fmt::Display) {
        self.line(&format!("{NOTE_PREFIX}{}", clip(note.to_string().trim_start_matches(NOTE_PREFIX), WIDTH)));
    }

    pub fn prompt(&mut self, text: &str) {
        let lines = filled(text);
        for line in lines.iter().take(EXCERPT) {
            self.line(&format!("> {}", clip(line, WIDTH)));
        }
        if lines.len() > EXCERPT {
            self.line(&format!("> … and {}", count(lines.len() - EXCERPT, "more line")));
        }
    }

    pub fn call(&mut self, tool: &Tool) {
        self.line(&format!("● {}", clip(&tool.describe(), WIDTH)));
    }

    pub fn result(&mut self, text: &str) {
        let lines = filled(text);
        let hidden = lines.len().saturating_sub(EXCERPT);
        if hidden > 0 {
            self.line(&format!("  │ … {}", count(hidden, "line")));
        }
        for line in lines[hidden..].iter() {
            self.line(&format!("  │ {}", clip(line, WIDTH)));
        }
    }
}

impl Drop for Display<'_> {
    fn drop(&mut self) {
        if self.mid_line {
            self.words("\n");
        }
    }
}

fn filled(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).collect()
}
