//! Reading a harness's state off its screen. Whatever is not recognised is `Unknown`, and nothing
//! is ever typed into that.

/// What a screen shows the agent to be doing.
#[derive(Clone, Debug, PartialEq)]
pub enum Screen {
    /// Waiting, with an empty input box.
    Idle,
    /// Waiting, with this in the input box.
    Draft(String),
    Working,
    /// Asking a person this.
    Dialog(&'static str),
    Unknown,
}

/// How one harness draws itself.
pub(super) struct Look {
    /// Text that shows a dialog, and what the dialog is about.
    pub dialogs: &'static [(&'static str, &'static str)],
    pub working: &'static str,
    /// Whether the rows above the input box, the nearest first, show a turn's progress. That is told by how a
    /// row begins, since a narrow pane cuts off the rest, and a status line may take the footer's place.
    pub shows_progress: fn(&[&str]) -> bool,
    /// The characters of the lines above and below the input box.
    pub rules: &'static [char],
    pub prompt: char,
    /// What an empty box shows.
    pub placeholders: &'static [&'static str],
}

/// At most this many lines of status lie below an input box. More, and the box is an old one.
const FOOTER: usize = 6;
/// A turn's progress is shown within this many lines of the box.
const NEARBY: usize = 6;

impl Look {
    /// A dialog takes the place of the input box. So where there is a box, words that only look
    /// like a dialog are something that the agent printed.
    pub fn read(&self, text: &str) -> Screen {
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let dialog_in = |lines: &[&str]| {
            let shown = |(sign, _): &&(&str, &str)| lines.iter().any(|line| line.contains(sign));
            self.dialogs.iter().find(shown).map(|(_, about)| Screen::Dialog(about))
        };
        let Some((top, bottom)) = self.input_box(&lines) else {
            return dialog_in(&lines).unwrap_or(Screen::Unknown);
        };
        if let Some(dialog) = dialog_in(&lines[bottom..]) {
            return dialog;
        }
        let mut above: Vec<_> = text.lines().filter(|row| !row.trim().is_empty()).take(top).collect();
        above.reverse();
        if lines[top.saturating_sub(NEARBY)..].iter().any(|line| line.contains(self.working))
            || (self.shows_progress)(&above)
        {
            return Screen::Working;
        }
        let typed = lines[top + 1..bottom].join(" ");
        match typed.strip_prefix(self.prompt).unwrap_or(&typed).trim() {
            typed if typed.is_empty() || self.placeholders.contains(&typed) => Screen::Idle,
            typed => Screen::Draft(typed.to_owned()),
        }
    }

    /// The last two rules, if a prompt lies between them and only a footer below.
    fn input_box(&self, lines: &[&str]) -> Option<(usize, usize)> {
        let is_rule = |line: &&str| line.chars().take(10).filter(|c| self.rules.contains(c)).count() == 10;
        let bottom = lines.iter().rposition(is_rule)?;
        let top = lines[..bottom].iter().rposition(is_rule)?;
        (lines.len() - bottom - 1 <= FOOTER && lines.get(top + 1)?.starts_with(self.prompt))
            .then_some((top, bottom))
    }
}
