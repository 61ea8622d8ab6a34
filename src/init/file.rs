//! Adding to a `.legion.yaml`, and leaving every line of the person's as it is.
//!
//! A list that we write is headed by a comment with a hash of it. While the two still agree the list is
//! ours, and a flag may replace it.

use std::ops::Range;

use super::roles::RoleChoice;
use crate::base::name::digest;
use crate::base::text::without_bom;
use crate::base::yaml::inline;
use crate::team::Role;

/// The text of one file, with whichever byte-order mark and line ends it came with.
pub struct SettingsFile {
    has_bom: bool,
    line_end: &'static str,
    lines: Vec<String>,
}

impl SettingsFile {
    /// `text` is empty if there is no file yet.
    pub fn new(text: &str) -> Self {
        Self {
            has_bom: without_bom(text) != text,
            line_end: if text.contains("\r\n") { "\r\n" } else { "\n" },
            lines: without_bom(text).split_inclusive('\n').map(String::from).collect(),
        }
    }

    /// What is to be stored.
    pub fn text(&self) -> String {
        format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.lines.concat())
    }

    /// Whether the list of `key` is still exactly as we wrote it.
    pub fn is_ours(&self, key: &str) -> bool {
        self.own_lines(key).is_some()
    }

    /// Writes a list of commands, in place of our earlier one if that is there.
    pub fn set_list(&mut self, key: &str, about: &str, commands: &[String]) {
        let mut body = vec![format!("{key}:{}", if commands.is_empty() { " []" } else { "" })];
        body.extend(commands.iter().map(|command| format!("  - {}", scalar(command))));
        let block = [vec![format!("# {about} {}", seal(&body))], body].concat();
        match self.own_lines(key) {
            Some(old) => drop(self.lines.splice(old, self.ended(block))),
            None => self.append(key, block),
        }
    }

    /// Turns a setting on or off.
    pub fn set_switch(&mut self, key: &str, about: &str, is_on: bool) {
        self.append(key, vec![format!("# {about}"), format!("{key}: {is_on}")]);
    }

    /// Writes the `roles` table.
    pub fn set_roles(&mut self, about: &str, roles: &[RoleChoice]) {
        let mut block = vec![format!("# {about}"), "roles:".into()];
        for RoleChoice { role, harness, count, unattended } in roles {
            block.extend([format!("  {role}:"), format!("    harness: {harness}")]);
            if *count > 1 {
                block.push(format!("    count: {count}"));
            }
            if *unattended {
                block.push("    unattended: true".to_owned());
            }
        }
        self.append("roles", block);
    }

    /// Sets one key of a role that is written with a line for each key. Returns false if the role is not.
    pub fn set_role_field(&mut self, role: Role, key: &str, value: &str) -> bool {
        let find = || {
            let role = self.child(self.position("roles")?, &role.to_string())?;
            let keys = self.children(role);
            let first = self.lines[keys.clone()].iter().find(|line| !is_blank(line))?;
            let place = self.child(role, key).map_or(keys.start..keys.start, |own| own..own + 1);
            Some((place, " ".repeat(indent(first))))
        };
        let Some((place, indent)) = find() else { return false };
        self.lines.splice(place, self.ended(vec![format!("{indent}{key}: {value}")]));
        true
    }

    /// The lines that are indented under the line `parent`.
    fn children(&self, parent: usize) -> Range<usize> {
        let is_inside = |line: &&String| is_blank(line) || indent(line) > indent(&self.lines[parent]);
        parent + 1..parent + 1 + self.lines[parent + 1..].iter().take_while(is_inside).count()
    }

    /// The line of `key`, directly under the line `parent`.
    fn child(&self, parent: usize, key: &str) -> Option<usize> {
        let mut lines = self.children(parent).filter(|number| !is_blank(&self.lines[*number])).peekable();
        let depth = indent(&self.lines[*lines.peek()?]);
        lines.find(|number| {
            indent(&self.lines[*number]) == depth && is_key(self.lines[*number].trim_start(), key)
        })
    }

    /// The comment, the key and the items.
    fn own_lines(&self, key: &str) -> Option<Range<usize>> {
        let start = self.position(key)?;
        let is_inside =
            |line: &&String| line.starts_with([' ', '-']) || line.trim().is_empty() || line.starts_with('#');
        let following: Vec<_> = self.lines.iter().skip(start + 1).take_while(is_inside).collect();
        let last_item = following.iter().rposition(|line| !line.trim().is_empty() && !line.starts_with('#'));
        let end = start + 1 + last_item.map_or(0, |last| last + 1);
        let comment = start.checked_sub(1)?;
        self.lines[comment].trim_end().ends_with(&seal(&self.lines[start..end])).then_some(comment..end)
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.lines.iter().position(|line| is_key(line, key))
    }

    /// A key that is there with no value gives way, all but its comment.
    fn append(&mut self, key: &str, block: Vec<String>) {
        if let Some(empty) = self.position(key) {
            let line = self.lines.remove(empty);
            self.lines.splice(empty..empty, line.find('#').map(|at| line[at..].to_owned()));
        }
        if let Some(last) = self.lines.last_mut().filter(|last| !last.ends_with('\n')) {
            last.push_str(self.line_end);
        }
        let gap = self.lines.last().is_some_and(|last| !last.trim().is_empty()).then(String::new);
        self.lines.extend(self.ended(gap.into_iter().chain(block).collect()));
    }

    fn ended(&self, lines: Vec<String>) -> Vec<String> {
        lines.into_iter().map(|line| line + self.line_end).collect()
    }
}

fn is_key(line: &str, key: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn seal(lines: &[String]) -> String {
    let text: Vec<&str> = lines.iter().map(|line| line.trim_end()).collect();
    format!("[init {:.6}]", digest(text.join("\n")))
}

/// A text with no more quotes than YAML needs.
pub fn scalar(command: &str) -> String {
    let plain = serde_yaml::to_string(command).unwrap_or_default();
    if plain.trim_end() == command && !command.contains('\n') { command.to_owned() } else { inline(&command) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_checks(text: &str, check: &str) -> String {
        let mut file = SettingsFile::new(text);
        file.set_list("checks", "Why.", &[check.into()]);
        file.text()
    }

    #[test]
    fn a_file_keeps_its_mark_its_line_ends_and_its_comments() {
        let text = with_checks("\u{feff}Checks: # later\r\n\r\nsetup: make # mine", "true");
        let (before, after) = text.split_once("[init ").unwrap();
        assert_eq!(before, "\u{feff}# later\r\n\r\nsetup: make # mine\r\n\r\n# Why. ");
        assert_eq!(&after[6..], "]\r\nchecks:\r\n  - \"true\"\r\n");
    }

    #[test]
    fn a_list_is_ours_until_it_is_edited() {
        let text = with_checks("", "make a") + "\n# Mine.\nsetup: x\n";
        assert_eq!(with_checks(&with_checks(&text, "make b"), "make a"), text);
        assert!(SettingsFile::new(&text.replace('\n', "\r\n")).is_ours("checks"));
        for edited in ["make c", "make a # why", "make a\n\n# And:\n  - make c"] {
            assert!(!SettingsFile::new(&text.replace("make a", edited)).is_ours("checks"), "{edited}");
        }
    }
}
