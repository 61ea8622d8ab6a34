//! Text from people and agents, made safe to show.

/// How far past a cut [`clip`] looks for the rest of a secret.
const LONGEST_TOKEN: usize = 64;

/// Whether a terminal or a line-based reader would act on `c` rather than draw it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every active character spelled out, except line feeds and tabs.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_active(c) && c != '\n' && c != '\t' {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// The start of `text` as one inert line of at most `max` characters.
pub fn clip(text: &str, max: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let start: String = words.skip(1).take(max.saturating_add(LONGEST_TOKEN)).collect();
    // What is left of a secret that has been cut could not be recognised later.
    let line = inert(&if start.len() > max { super::secrets::mask_text(&start) } else { (&start).into() });
    if line.chars().count() <= max {
        return line;
    }
    line.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

/// The last `count` lines of `text`, not counting blank ones at its end.
pub fn tail(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// `text` without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The front matter of a Markdown file, and its body; `None` if the front matter is not closed.
/// The opening `---` is kept, so that a parser's line numbers are those of the file.
pub fn front_matter(text: &str) -> Option<(&str, &str)> {
    let mut offset = 0;
    let mut opened = false;
    for line in text.split_inclusive(['\n', '\r']) {
        match (line.trim(), opened) {
            ("---", true) => {
                return Some((&text[..offset], text[offset + line.len()..].trim_start_matches(['\n', '\r'])));
            }
            ("---", false) => opened = true,
            ("", _) | (_, true) => {}
            (_, false) => break,
        }
        offset += line.len();
    }
    (!opened).then_some(("", text))
}

/// `; did you mean a or b?`, if there is anything to suggest.
pub fn suggestion(near: &[String]) -> String {
    if near.is_empty() { String::new() } else { format!("; did you mean {}?", near.join(" or ")) }
}

/// `1 commit`, `2 commits`, `2 entries`.
pub fn count(n: usize, noun: &str) -> String {
    match noun.strip_suffix("ry") {
        _ if n == 1 => format!("1 {noun}"),
        Some(stem) => format!("{n} {stem}ries"),
        None => format!("{n} {noun}s"),
    }
}

/// The first line of `text` that has words, without the marks of a Markdown heading.
pub fn first_line(text: &str) -> Option<&str> {
    text.lines().map(|line| line.trim_start_matches(['#', ' ']).trim_end()).find(|line| !line.is_empty())
}

/// Items with commas between them.
pub fn commas<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The first `most` of `items`, and a count of the rest.
pub fn some<T: ToString>(items: &[T], most: usize) -> String {
    let shown = commas(items.iter().take(most).map(|item| clip(&item.to_string(), 200)));
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

/// The truth value that `word` spells, in any letter case.
pub fn yes_or_no(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// `clause` with a capital and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut rest = clause.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).chain(['.']).collect()
}

/// JSON that means the same and is safe to print. It may hold DEL, the C1 controls and direction
/// overrides unescaped.
pub fn inert_json(json: String) -> String {
    let raw = |c: char| c > '~' && (is_active(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}'));
    if !json.contains(raw) {
        return json;
    }
    json.chars().map(|c| if raw(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

/// `word` as a shell would have to be given it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// `words` as one line for a shell.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_overrides_are_spelled_out() {
        assert_eq!(inert("a\x1b[2J\rb\u{9b}\u{202e}\r\n"), "a\\u{1b}[2J\\rb\\u{9b}\\u{202e}\n");
    }

    #[test]
    fn clipping_counts_characters_and_joins_lines() {
        assert_eq!(clip(" 日本\n\n語 ", 4), "日本 語");
        assert_eq!(clip("日本語日本語", 4), "日本語…");
    }
}
