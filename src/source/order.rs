//! The order that a checklist states in words: `after: Cart`, or `Depends on: Task 2, Task 3`.

use std::collections::BTreeMap;
use std::ops::Range;

use super::item::{self, Item};
use super::{SourceError, markdown, shape};

const PHRASES: [&str; 4] = ["depends on", "blocked by", "dependencies", "after"];
const NOTHING: [&str; 5] = ["", "none", "nothing", "n a", "no dependencies"];

/// `text` without the clauses that state its order, and what those say.
pub fn take_clauses(text: &str) -> (String, Vec<String>) {
    let (mut kept, mut clauses, mut is_code) = (Vec::new(), Vec::new(), false);
    for line in text.lines() {
        is_code ^= line.trim_start().starts_with("```");
        let Some((whole, said)) = clause(line).filter(|_| !is_code) else {
            kept.push(line.to_owned());
            continue;
        };
        clauses.push(said.to_owned());
        let before = line[..whole.start].trim_end_matches([' ', '\t', ',', ';', '-', '–', '—', '*', '_']);
        let rest = before.to_owned() + line[whole.end..].trim_end();
        kept.extend(rest.contains(char::is_alphanumeric).then_some(rest));
    }
    (if clauses.is_empty() { text.to_owned() } else { kept.join("\n") }, clauses)
}

/// What `title` says in brackets that it depends on, with no colon. That may be no item, as in "(depends on the platform)".
pub fn mention(title: &str) -> Option<String> {
    let lower = title.to_lowercase();
    let (_, rest) = PHRASES[..2].iter().find_map(|phrase| lower.split_once(&format!("({phrase} ")))?;
    Some(rest.split_once(')')?.0.to_owned())
}

/// Where the clause of `line` is, with any brackets around it, and what follows its colon.
fn clause(line: &str) -> Option<(Range<usize>, &str)> {
    let lower = line.to_ascii_lowercase();
    let found =
        PHRASES.iter().flat_map(|phrase| lower.match_indices(phrase)).filter_map(|(start, phrase)| {
            let rest = line[start + phrase.len()..].trim_start_matches(['*', '_']).strip_prefix(':')?;
            let before = line[..start].trim_end_matches(['*', '_']);
            let opens_the_line = before.chars().all(|c| " \t-*+>".contains(c));
            let is_own_word = !before.ends_with(|c: char| c.is_alphanumeric() || ":-.`".contains(c));
            // "Update dependencies: serde" is a task, and so is "Before: 3 s, after: 1 s".
            let is_order = match phrase {
                "dependencies" => opens_the_line,
                _ => {
                    is_own_word
                        && line[..start].matches('`').count().is_multiple_of(2)
                        && !lower.contains("before:")
                }
            };
            is_order.then_some((before, rest))
        });
    let (before, rest) = found.max_by_key(|(_, rest)| rest.len())?;
    let closer = [('(', ')'), ('[', ']')].into_iter().find(|(opener, _)| before.ends_with(*opener));
    let (start, said, end) = match closer.and_then(|(_, closer)| rest.rsplit_once(closer)) {
        Some((said, after)) => (before.len() - 1, said, line.len() - after.len()),
        None => (before.len(), rest, line.len()),
    };
    Some((start..end, said.trim_matches([' ', '*', '_', '.'])))
}

/// The names by which the items of one list can be called.
pub struct Names {
    /// Each as its words, with the places of the items that it stands for.
    whole: BTreeMap<String, Vec<usize>>,
    titles: BTreeMap<String, Vec<usize>>,
}

impl Names {
    /// `sections` has, for each of `items`, the titles of the sections that it is in; `numbers` its number in its list.
    pub fn of(items: &[Item], sections: &[Vec<&str>], numbers: &[Option<&str>]) -> Self {
        let mut names = Self { whole: BTreeMap::new(), titles: BTreeMap::new() };
        let labelled = |title: &str| shape::label(title).map(|(word, number)| format!("{word} {number}"));
        for (place, item) in items.iter().enumerate() {
            let number = shape::label(&item.title).map(|(_, number)| number);
            let listed = markdown::numbered(&item.title).map(|(number, _)| number).or(numbers[place]);
            let number = number.or(listed.map(str::to_owned));
            let of_sections =
                sections[place].iter().flat_map(|title| [labelled(title), Some(title.to_string())]);
            let own = [
                Some(item.id.clone()),
                labelled(&item.title),
                number.as_ref().map(|n| format!("task {n}")),
                number,
            ];
            for name in own.into_iter().chain(of_sections).flatten() {
                let places = names.whole.entry(key(&name)).or_default();
                places.extend((places.last() != Some(&place)).then_some(place));
            }
            let unlabelled = item.title.split_once(": ").filter(|_| labelled(&item.title).is_some());
            for title in [item.title.as_str()].into_iter().chain(unlabelled.map(|(_, rest)| rest)) {
                names.titles.entry(key(title)).or_default().push(place);
            }
        }
        names
    }

    /// The ids of the `items` that the one at `own` waits for, if it has `said` so. A name that is no item's stays as it is.
    pub fn resolve(&self, items: &[Item], own: usize, said: &str) -> Result<Vec<String>, SourceError> {
        let is_one = !self.find(said, own).0.is_empty();
        let plain = said.split('(').map(|part| part.split_once(')').map_or(part, |(_, rest)| rest));
        let listed = plain.collect::<String>().replace(" and ", ",").replace(['&', ';', '+'], ",");
        let mut ids = Vec::new();
        for name in if is_one { vec![said] } else { listed.split(',').map(str::trim).collect() } {
            match self.find(name, own) {
                _ if NOTHING.contains(&&*key(name)) => {}
                (places, _) if places.is_empty() => ids.push(name.to_owned()),
                (places, is_exact) if is_exact || places.len() == 1 => {
                    ids.extend(places.iter().map(|place| items[*place].id.clone()))
                }
                (places, _) => {
                    return Err(SourceError::WhichItem {
                        item: items[own].title.clone(),
                        name: name.to_owned(),
                        candidates: places.iter().map(|place| items[*place].title.clone()).collect(),
                    });
                }
            }
        }
        Ok(ids)
    }

    /// The places, other than `own`, that `name` could mean; and whether it means them all.
    fn find(&self, name: &str, own: usize) -> (Vec<usize>, bool) {
        let name = key(name);
        let others =
            |places: &[usize]| places.iter().copied().filter(|place| *place != own).collect::<Vec<_>>();
        let singular = name.strip_prefix("tasks ").map(|number| format!("task {number}"));
        let exact = self.whole.get(singular.as_ref().unwrap_or(&name)).or(self.titles.get(&name));
        if let Some(places) = exact.map(|places| others(places)).filter(|places| !places.is_empty()) {
            return (places, true);
        }
        let start = format!("{name} ");
        let begun = self.titles.range(start.clone()..).take_while(|(title, _)| title.starts_with(&start));
        let mut places: Vec<usize> = begun.flat_map(|(_, places)| others(places)).collect();
        places.sort_unstable();
        places.dedup();
        (places, false)
    }
}

fn key(name: &str) -> String {
    item::words(name).join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_clause_is_taken_out_wherever_it_stands() {
        for (text, kept, said) in [
            ("Pay (after: Cart) by card", "Pay by card", &["Cart"][..]),
            ("Pay — depends on: T1, T2.", "Pay", &["T1, T2"]),
            ("- [ ] Pay\n  - **Depends on:** Cart\n  More", "- [ ] Pay\n  More", &["Cart"]),
            ("Update dependencies: serde", "Update dependencies: serde", &[]),
            ("Style `a::after: x`", "Style `a::after: x`", &[]),
            ("Pay\n```\nafter: x\n```", "Pay\n```\nafter: x\n```", &[]),
        ] {
            let (rest, clauses) = super::take_clauses(text);
            assert_eq!((rest.as_str(), clauses), (kept, said.iter().map(|each| each.to_string()).collect()));
        }
    }
}
