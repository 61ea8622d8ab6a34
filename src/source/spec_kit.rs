//! spec-kit's `specs/NNN-name/tasks.md`: boxes such as `T012 [P] [US1]`, under one heading for each phase.

use std::collections::HashMap;

use super::item::{self, Item, List};
use super::markdown::{self, Checkbox, Outline};
use super::{Document, Reader, Selection, Sign, SourceError};

const SPECS: [&str; 6] = ["spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts"];
/// The level of a phase's heading.
const PHASE: usize = 2;

pub struct SpecKit;

impl Reader for SpecKit {
    fn recognises(&self, document: &Document) -> Option<Sign> {
        let outline = document.outline()?;
        let top = || outline.boxes.iter().filter(|each| !each.is_nested);
        let has_phases = outline.headings.iter().any(|each| each.title.to_lowercase().starts_with("phase "));
        (has_phases && 2 * top().filter_map(number).count() > top().count()).then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let (outline, specs) = (document.require_boxes()?, document.beside(&SPECS));
        let heading =
            |each: &Checkbox| outline.above(each.heading).find(|up| outline.headings[*up].level <= PHASE);
        let phases: Vec<_> = outline.boxes.chunk_by(|a, b| heading(a) == heading(b)).collect();
        let phase =
            |boxes: &&[Checkbox]| Item { specs: specs.clone(), ..phase(&outline, heading(&boxes[0]), boxes) };
        let mut items: Vec<_> = phases.iter().map(phase).collect();
        super::give_unique_ids(&mut items);
        let stories: Vec<_> = items.iter().map(|item| story(&item.title)).collect();
        item::in_order(&mut items, |index| stories[index].is_some());

        // Only what points back is taken from prose, so that it can make no cycle.
        let mut earlier: HashMap<String, String> = HashMap::new();
        let about_stories = story_dependencies(&document.text);
        for ((item, boxes), story) in items.iter_mut().zip(&phases).zip(stories) {
            let named = boxes.iter().filter(|each| each.is_open()).flat_map(|each| depended_on(&each.title));
            let of_story = story.iter().filter_map(|story| about_stories.get(story)).flatten().cloned();
            item.after.extend(named.chain(of_story).filter_map(|name| earlier.get(&name).cloned()));
            earlier.extend(boxes.iter().filter_map(number).chain(story).map(|name| (name, item.id.clone())));
        }
        items.extend(outline.strays(&[]));
        let title = outline.title().map(|title| title.trim_start_matches("Tasks: ").to_owned());
        Ok(List { title, opening: outline.opening(), items, ..List::default() })
    }
}

/// Its id is its story or its name, since adding a story renumbers the phases.
fn phase(outline: &Outline, heading: Option<usize>, boxes: &[Checkbox]) -> Item {
    let title = heading.map_or("Tasks", |each| &outline.headings[each].title);
    let name = title.split_once(": ").map_or(title, |(_, name)| name).split(" (").next().unwrap_or(title);
    let text = outline.section(heading, PHASE).trim_end().trim_end_matches('-');
    let test = text.lines().find_map(|line| line.strip_prefix("**Independent Test")?.split_once(' '));
    Item {
        criteria: markdown::criteria(boxes)
            .into_iter()
            .chain(test.map(|(_, test)| test.trim().to_owned()))
            .collect(),
        touches: markdown::paths(boxes),
        is_optional: outline.is_optional(heading),
        ..markdown::gather(Item::new(story(title).unwrap_or_else(|| item::slug(name)), title), boxes, text)
    }
}

/// Such as `T012`.
fn number(checkbox: &Checkbox) -> Option<String> {
    let word = names(checkbox.title.split(' ').next()?).next()?;
    (word.starts_with('T') && word.len() > 3).then_some(word)
}

/// Such as `US1`, for a text that is about that user story.
fn story(title: &str) -> Option<String> {
    let start = title.to_ascii_lowercase().find("user story ")?;
    names(&title[start..]).next()
}

/// The tasks and stories that `text` names.
fn names(text: &str) -> impl Iterator<Item = String> + use<> {
    let text = text.to_uppercase().replace("USER STORY ", "US");
    let is_name = |word: &&str| {
        word.strip_prefix("US")
            .or(word.strip_prefix('T'))
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    text.split(|c: char| !c.is_alphanumeric())
        .filter(is_name)
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .into_iter()
}

/// What follows "depends on" in `line`, as far as the end of that clause.
fn depended_on(line: &str) -> Vec<String> {
    let lower = line.to_lowercase();
    let Some((_, rest)) = lower.split_once("depends on ") else { return Vec::new() };
    names(rest.split([';', '(', ')', ']']).flat_map(|part| part.split(" - ")).next().unwrap_or(rest))
        .collect()
}

/// From the closing section's lines, such as `- **User Story 2 (P2)**: Depends on US1`.
fn story_dependencies(text: &str) -> HashMap<String, Vec<String>> {
    let stated = |line: &str| {
        let (subject, rest) = line.trim_start().strip_prefix("- **")?.split_once(':')?;
        Some((names(subject).next()?, depended_on(rest)))
    };
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for (story, on) in text.lines().filter_map(stated) {
        found.entry(story).or_default().extend(on);
    }
    found
}
