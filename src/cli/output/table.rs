//! Rows for a terminal of any width: empty columns go first, then the least needed, and then long text is cut.

use comfy_table::{Attribute, Color, ColumnConstraint, ContentArrangement, Row, Table, presets};
use unicode_width::UnicodeWidthStr;

use super::{Cell, List, Screen, Tone};

const GAP: u16 = 2;
/// Text cut shorter than this says too little to be worth its column.
const LEAST: usize = 20;

pub fn render(list: &List, screen: Screen) -> String {
    if list.rows.is_empty() {
        return String::new();
    }
    let kept = columns_that_fit(list, screen.width.map_or(usize::MAX, usize::from));
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_truncation_indicator("…").force_no_tty().style_text_only();
    if screen.colour {
        table.enforce_styling();
    }
    if let Some(width) = screen.width {
        // The gap after the last column is trimmed.
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width.saturating_add(GAP));
    }
    let header = kept.iter().map(|index| Cell::of(heading(list.columns[*index].name)).tone(Tone::Quiet));
    table.add_row(row(header));
    table.add_rows(
        list.rows.iter().map(|cells| row(kept.iter().filter_map(|index| cells.get(*index).cloned()))),
    );
    for (column, index) in table.column_iter_mut().zip(&kept) {
        // No cell holds a tab, so text is cut where the room ends and not at the last space.
        column.set_padding((0, GAP)).set_delimiter('\t');
        if !list.columns[*index].elastic {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt() + "\n"
}

fn columns_that_fit(list: &List, room: usize) -> Vec<usize> {
    let needed = |index: &usize| {
        let column = list.columns[*index];
        let cells = list.rows.iter().filter_map(|row| row.get(*index)).map(|cell| cell.human().width());
        let widest = cells.chain([heading(column.name).width()]).max().unwrap_or(0);
        usize::from(GAP) + if column.elastic { widest.min(LEAST) } else { widest }
    };
    let mut kept: Vec<usize> = (0..list.columns.len()).collect();
    while kept.iter().map(needed).sum::<usize>() - usize::from(GAP) > room {
        let expendable = kept.iter().copied().filter(|index| list.columns[*index].expendable > 0);
        let Some(dropped) =
            expendable.max_by_key(|index| (list.is_empty_at(*index), list.columns[*index].expendable))
        else {
            break;
        };
        kept.retain(|index| *index != dropped);
    }
    kept
}

/// `lastSeen` becomes `LAST SEEN`.
fn heading(name: &str) -> String {
    name.chars()
        .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c.to_ascii_uppercase()]))
        .collect()
}

fn row(cells: impl Iterator<Item = Cell>) -> Row {
    let styled = cells.map(|cell| {
        let text = comfy_table::Cell::new(cell.human());
        match cell.tone {
            Tone::Plain => text,
            Tone::Strong => text.add_attribute(Attribute::Bold),
            Tone::Quiet => text.add_attribute(Attribute::Dim),
            Tone::Good => text.fg(Color::DarkGreen),
            Tone::Notice => text.fg(Color::DarkYellow),
            Tone::Bad => text.fg(Color::DarkRed),
        }
    });
    let mut row = Row::from(styled.collect::<Vec<_>>());
    row.max_height(1);
    row
}

#[cfg(test)]
mod tests {
    use super::super::Column;
    use super::*;

    fn at(width: u16) -> String {
        let columns =
            vec![Column::new("id"), Column::new("lastSeen").expendable(1), Column::new("text").elastic()];
        let rows = vec![vec![
            Cell::of("0123456789"),
            Cell::of("now"),
            Cell::of("日本語 is a long line of text that goes on"),
        ]];
        render(
            &List { name: "rows", columns, rows, summary: String::new() },
            Screen { colour: false, width: Some(width) },
        )
    }

    #[test]
    fn a_narrow_terminal_loses_columns_and_text_but_never_part_of_an_id() {
        assert!(at(100).contains("LAST SEEN") && at(100).contains("goes on"));
        assert!(!at(36).contains("LAST SEEN") && at(36).contains('…'));
        for width in 20..100 {
            assert!(at(width).contains("0123456789"));
            assert!(at(width).lines().all(|line| line.width() <= width.into()), "{width}:\n{}", at(width));
        }
    }
}
