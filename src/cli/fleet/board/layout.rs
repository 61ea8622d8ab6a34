//! Sharing the terminal among the panels, and drawing them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{self, Span};
use ratatui::widgets::{Block, Borders, Paragraph};

use super::panels::{self, Panel};
use super::state::{Mode, State};
use crate::cli::output::{self, Line, Tone};

/// From this width on, the screen and the threads stand beside the rest.
const WIDE: u16 = 120;

pub fn draw(frame: &mut Frame, state: &State, colour: bool) {
    let mut canvas = Canvas { frame, colour };
    let (whole, fleet) = (canvas.frame.area(), &state.fleet);
    let [top, middle, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(whole);
    canvas.lines(top, &[panels::header(fleet)]);
    canvas.lines(bottom, &[panels::footer(state, whole.width.into())]);

    let work = |width: u16| {
        let first = [
            panels::questions(fleet),
            panels::ships(state, width.into()),
            panels::tasks(fleet),
            panels::landing(fleet),
        ];
        first.into_iter().chain(panels::runs(fleet))
    };
    let talk = [panels::threads(fleet), panels::screen(state)];
    match &state.mode {
        Mode::Reading { title, text, line } => canvas.column(middle, [panels::reading(title, text, *line)]),
        Mode::Help => canvas.column(middle, [panels::help()]),
        Mode::Zoomed => canvas.column(middle, [panels::screen(state)]),
        _ if whole.width >= WIDE => {
            let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(2).areas(middle);
            canvas.column(left, work(left.width));
            canvas.column(right, talk);
        }
        _ => canvas.column(middle, work(middle.width).chain(talk)),
    }
}

struct Canvas<'c, 'f> {
    frame: &'c mut Frame<'f>,
    colour: bool,
}

impl Canvas<'_, '_> {
    fn column(&mut self, area: Rect, panels: impl IntoIterator<Item = Panel>) {
        let panels: Vec<Panel> = panels.into_iter().filter(|panel| !panel.lines.is_empty()).collect();
        let heights = share(area.height, &panels.iter().map(|panel| panel.lines.len()).collect::<Vec<_>>());
        let areas = Layout::vertical(heights.into_iter().map(Constraint::Length)).split(area);
        for (panel, area) in panels.iter().zip(areas.iter()) {
            let title = self.styled(&vec![(Tone::Strong, format!("{} ", panel.title))], area.width);
            let block = Block::new()
                .borders(Borders::TOP)
                .border_style(self.style(Tone::Quiet))
                .title(title.style(Style::new().not_dim()));
            let inner = block.inner(*area);
            let room = usize::from(inner.height);
            let first = panel.focus.saturating_sub(room / 2).min(panel.lines.len().saturating_sub(room));
            self.frame.render_widget(block, *area);
            self.lines(inner, &panel.lines[first..]);
        }
    }

    fn lines(&mut self, area: Rect, lines: &[Line]) {
        let shown: Vec<_> =
            lines.iter().take(area.height.into()).map(|line| self.styled(line, area.width)).collect();
        self.frame.render_widget(Paragraph::new(shown), area);
    }

    fn styled(&self, line: &Line, width: u16) -> text::Line<'static> {
        output::fit(line, width.into())
            .into_iter()
            .map(|(tone, piece)| Span::styled(piece, self.style(tone)))
            .collect()
    }

    fn style(&self, tone: Tone) -> Style {
        match tone {
            Tone::Strong => Style::new().bold(),
            Tone::Quiet => Style::new().dim(),
            Tone::Good if self.colour => Style::new().green(),
            Tone::Notice if self.colour => Style::new().yellow(),
            Tone::Bad if self.colour => Style::new().red(),
            _ => Style::new(),
        }
    }
}

/// Deals out rows a round at a time, so that short panels are whole and long ones share the rest.
/// Each gets its title with its first line, or nothing.
fn share(rows: u16, wanted: &[usize]) -> Vec<u16> {
    let (mut heights, mut room) = (vec![0; wanted.len()], rows);
    for _ in 0..rows {
        for (height, lines) in heights.iter_mut().zip(wanted) {
            let more = if *height == 0 { 2 } else { u16::from(usize::from(*height) <= *lines) };
            if more <= room {
                (*height, room) = (*height + more, room - more);
            }
        }
    }
    heights
}
