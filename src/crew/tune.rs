//! Changing keys of a definition's front matter, and not another byte of it.

use std::path::Path;

use serde_json::Value;

use super::CrewError;
use crate::base::{text, yaml};
use crate::harness::agent::Agent;
use crate::hub::{IoContext, outside};

/// Gives each key its value in `file`, or with null takes it out.
pub fn apply(file: &Path, changes: &[(&str, Value)]) -> Result<(), CrewError> {
    let before = std::fs::read_to_string(file).at("read", file)?;
    let after = rewrite(&before, changes).ok_or_else(|| CrewError::Uneditable(file.to_owned()))?;
    Ok(outside::write_through(file, after.as_bytes())?)
}

/// `None` if the result would not read as just those changes, as where the front matter is one `{…}`.
pub fn rewrite(whole: &str, changes: &[(&str, Value)]) -> Option<String> {
    let (document, end) = (text::without_bom(whole), if whole.contains("\r\n") { "\r\n" } else { "\n" });
    let (front, _) = text::front_matter(document)?;
    let (opening, closing) = if front.is_empty() {
        (format!("---{end}"), format!("---{end}"))
    } else {
        (front.to_owned(), String::new())
    };
    let mut lines: Vec<String> = opening.split_inclusive('\n').map(str::to_owned).collect();
    let mut expected = yaml::parse(front).ok()?.as_mapping().cloned().unwrap_or_default();
    for (key, value) in changes {
        let is_key = |name: &str| name.trim_end().eq_ignore_ascii_case(key);
        let start = lines
            .iter()
            .position(|line| line.split_once(':').is_some_and(|(name, _)| is_key(name)))
            .unwrap_or(lines.len());
        let more = lines.iter().skip(start + 1).take_while(|line| line.starts_with([' ', '\t', '-'])).count();
        let remark = lines.get(start).and_then(|line| remark(line)).unwrap_or_default().to_owned();
        let line = (!value.is_null()).then(|| format!("{key}: {}{remark}{end}", yaml::inline(value)));
        lines.splice(start..lines.len().min(start + 1 + more), line);
        expected.retain(|name, _| !name.as_str().is_some_and(is_key));
        expected.extend(
            (!value.is_null()).then(|| Some(((*key).into(), serde_yaml::to_value(value).ok()?))).flatten(),
        );
    }
    let (mark, front_now) = (&whole[..whole.len() - document.len()], lines.concat());
    let after = format!("{front_now}{closing}{}", &document[front.len()..]);
    let read = yaml::parse(&front_now).ok()?.as_mapping().cloned().unwrap_or_default();
    (read == expected && Agent::parse(&after, None).is_ok()).then(|| format!("{mark}{after}"))
}

/// The comment at the end of a line, with the spaces before it.
fn remark(line: &str) -> Option<&str> {
    let at = line
        .match_indices(" #")
        .map(|(at, _)| at)
        .find(|at| yaml::parse(&line[..*at]) == yaml::parse(line))?;
    Some(line[line[..at].trim_end().len()..].trim_end())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::rewrite;

    #[test]
    fn only_the_named_keys_change() {
        let before = "\u{feff}---\r\n# mine\r\nModel: a   # cheap\r\nskills:\r\n- x\r\n- y\r\ncolor: 'red #1'\r\n---\r\nmodel: body\r\n";
        let changes = [("model", json!("b")), ("skills", json!(null)), ("effort", json!("no: #"))];
        let after = "\u{feff}---\r\n# mine\r\nmodel: b   # cheap\r\ncolor: 'red #1'\r\neffort: \"no: #\"\r\n---\r\nmodel: body\r\n";
        assert_eq!(rewrite(before, &changes).unwrap(), after);
        assert_eq!(rewrite("Be blunt.", &changes[..1]).unwrap(), "---\nmodel: b\n---\nBe blunt.");
        assert_eq!(rewrite("---\n{model: a}\n---\n", &changes[..1]), None);
    }
}
