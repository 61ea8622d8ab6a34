//! Telling greyed text from the rest, on a screen that was captured with its colours.

/// How the next character is drawn.
#[derive(Clone, Copy, Default)]
struct Pen {
    faint: bool,
    grey: bool,
    inverse: bool,
}

/// The plain text of `screen`, with spaces for its greyed words. Rules and symbols stay, whatever their colour.
pub fn blank(screen: &str) -> String {
    let (mut cells, mut pen) = (Vec::new(), Pen::default());
    let mut pieces = screen.split('\x1b');
    cells.extend(pieces.next().unwrap_or_default().chars().map(|c| (c, pen)));
    for piece in pieces {
        let text = match piece.strip_prefix('[').and_then(|rest| rest.split_once('m')) {
            Some((codes, text)) => {
                pen = pen.after(codes);
                text
            }
            // The only other sequence is a link: its address, and then `\` to end that.
            None => piece.strip_prefix('\\').unwrap_or_default(),
        };
        cells.extend(text.chars().map(|c| (c, pen)));
    }
    let is_greyed = |at: usize| cells.get(at).is_some_and(|(c, pen)| *c != '\n' && (pen.faint || pen.grey));
    let shown = cells.iter().enumerate().map(|(at, (c, pen))| {
        // A program that draws its own cursor puts it on the first letter of a suggestion.
        let hidden = is_greyed(at) || (pen.inverse && is_greyed(at + 1));
        if hidden && *c != '\n' && !('\u{2500}'..='\u{27bf}').contains(c) { ' ' } else { *c }
    });
    shown.collect()
}

impl Pen {
    fn after(mut self, codes: &str) -> Self {
        let mut codes = codes.split([';', ':']).map(|code| code.parse::<u8>().unwrap_or(0));
        while let Some(code) = codes.next() {
            match code {
                0 => self = Self::default(),
                2 | 22 => self.faint = code == 2,
                7 | 27 => self.inverse = code == 7,
                38 => self.grey = is_grey(&mut codes),
                48 | 58 => _ = is_grey(&mut codes),
                30..=39 | 90..=97 => self.grey = code == 90,
                _ => {}
            }
        }
        self
    }
}

/// Takes one colour, from the palette or as three parts. Those near black or white are what people type in.
fn is_grey(codes: &mut impl Iterator<Item = u8>) -> bool {
    if codes.next() == Some(5) {
        return matches!(codes.next(), Some(8 | 240..=249));
    }
    let [red, green, blue] = [(); 3].map(|()| codes.next());
    red == green && green == blue && matches!(red, Some(88..=178))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggestion_goes_with_its_cursor_and_a_draft_stays() {
        for grey in ["2", "90", "38;5;246", "38;2;153;153;153"] {
            assert_eq!(
                blank(&format!("\x1b[{grey}m──\n\x1b[0m❯ \x1b[7mg\x1b[0m\x1b[{grey}mo\x1b[0m")),
                "──\n❯   "
            );
        }
        let draft = "\x1b[48;5;240m\x1b[38;2;255;255;255mgo\x1b[7m!\x1b[0m\x1b[2m\n";
        assert_eq!(blank(draft), "go!\n");
    }
}
