//! Results for a person at a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthChar;

use super::view::{Fields, Part, View};
use super::{Line, Screen, Tone, table};
use crate::base::text;
use crate::mail::fence;

pub fn render(view: &View, screen: Screen) -> String {
    let each = view.parts.iter().map(|part| match part {
        Part::Fields(named) => fields(named, screen),
        Part::Text(text) if text.is_empty() => String::new(),
        Part::Text(text) | Part::Note(_, text) => format!("{}\n", text::inert(text)),
        Part::Drawing(_, lines) => lines.iter().map(|line| draw(line, screen)).collect(),
        Part::List(list) => {
            let summary = fold_words(&list.summary, screen.width.map_or(usize::MAX, usize::from)).join("\n");
            let summary = screen.paint(style(Tone::Quiet), &summary);
            format!("{}{summary}\n", table::render(list, screen))
        }
        Part::Letters(_, letters) => {
            let each =
                letters.iter().map(|(head, body)| fields(head, screen) + &fence::fenced(&fold(body, screen)));
            each.collect::<Vec<_>>().join("\n")
        }
    });
    each.collect()
}

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Notice => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

fn fields(fields: &Fields, screen: Screen) -> String {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, cell): &(&str, super::Cell)| {
        let name = screen.paint(style(Tone::Quiet), &format!("{name:width$}"));
        let value = cell.human();
        let beside =
            Screen { width: screen.width.map(|all| all.saturating_sub(width as u16).max(20)), ..screen };
        let value = if cell.prose {
            fold(&value, beside).replace(" \n", "\n").replace('\n', &format!("\n{:width$}  ", ""))
        } else {
            value
        };
        format!("{name}  {}\n", screen.paint(style(cell.tone), &value))
    };
    fields.iter().map(line).collect()
}

fn draw(line: &Line, screen: Screen) -> String {
    let pieces = fit(line, screen.width.map_or(usize::MAX, usize::from)).into_iter();
    format!(
        "{}\n",
        pieces.map(|(tone, piece)| screen.paint(style(tone), &piece)).collect::<String>().trim_end()
    )
}

/// `line` made inert, and cut to `room` columns.
pub fn fit(line: &Line, mut room: usize) -> Line {
    let cut = |(tone, text): &(Tone, String)| {
        let whole = text::inert(text).replace(['\n', '\t'], " ");
        let mut piece: String = whole
            .chars()
            .map_while(|c| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).and(Some(c)))
            .collect();
        if piece.trim_end().len() < whole.trim_end().len() && piece.pop().is_some() {
            piece.push('…');
        }
        (*tone, piece)
    };
    line.iter().map(cut).collect()
}

/// `text` in lines of at most `room` columns, broken only at spaces, so that a flag or a path stays whole.
pub fn fold_words(text: &str, room: usize) -> Vec<String> {
    let options = textwrap::Options::new(room.max(20))
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(String::from).collect()
}

/// Breaks long lines before the terminal does, which would put their ends outside the fence.
fn fold(body: &str, screen: Screen) -> String {
    let Some(room) = screen.width.map(|width| usize::from(width).saturating_sub(2).max(2)) else {
        return body.to_owned();
    };
    textwrap::fill(&text::inert(body).replace('\t', "    "), room)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_fold_at_words_and_within_words_that_are_too_long() {
        let screen = Screen { colour: false, width: Some(10) };
        assert_eq!(fold("one two three\n日本語日本語", screen), "one two\nthree\n日本語日\n本語");
    }
}
