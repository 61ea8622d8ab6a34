//! What the structure of a Markdown list says: whether its boxes or its headings are the tasks, and what its sections are for.

use std::collections::HashSet;

use super::markdown::{self, Checkbox, Outline};
use super::{Grouping, SourceError};

/// Headings that are called these, with a number, are each one task.
const TASKS: [&str; 12] =
    ["task", "t", "story", "us", "ticket", "issue", "item", "todo", "feature", "bug", "fix", "iteration"];
/// Sections that are called these, with a number, are meant to be done in order.
const STAGES: [&str; 15] = [
    "phase",
    "step",
    "stage",
    "milestone",
    "sprint",
    "week",
    "wave",
    "fase",
    "etapa",
    "étape",
    "paso",
    "schritt",
    "этап",
    "фаза",
    "阶段",
];
/// So are these, but a changelog has them too, so they are never tasks.
const VERSIONS: [&str; 4] = ["v", "m", "version", "release"];

/// Boxes under these say how to tell that work is done.
const CRITERIA: [&str; 11] = [
    "criteria",
    "definition of done",
    "done when",
    "acceptance",
    "done means",
    "criterios",
    "critérios",
    "critères",
    "akzeptanzkriterien",
    "критерии",
    "验收标准",
];
/// So do boxes under these, if the work is listed elsewhere.
const CHECKS: [&str; 6] = ["verification", "verify", "validation", "checklist", "testing", "test plan"];
const UNWANTED: [&str; 17] = [
    "out of scope",
    "not in scope",
    "non goal",
    "non goals",
    "wont do",
    "wont fix",
    "will not do",
    "not doing",
    "not planned",
    "deferred",
    "postponed",
    "on hold",
    "someday",
    "icebox",
    "post mvp",
    "fuera de alcance",
    "不在范围内",
];
/// Sections that are called these tell of the work, and are none.
const BACKGROUND: [&str; 10] = [
    "overview",
    "context",
    "background",
    "summary",
    "goal",
    "goals",
    "introduction",
    "motivation",
    "notes",
    "references",
];

/// Headings that are each one task.
pub struct Series {
    pub headings: Vec<usize>,
    pub is_ordered: bool,
}

/// What one task of `outline` is.
pub fn decide(outline: &Outline) -> Result<Grouping, SourceError> {
    let top = || outline.boxes.iter().filter(|each| !each.is_nested && !is_unwanted(outline, each));
    if let Some(series) = series(outline) {
        let is_loose = |each: &&Checkbox| {
            each.is_open()
                && series.holder(outline, each).is_none()
                && !may_be_a_criterion(outline, each)
                && label(&each.title).is_none()
        };
        let loose = top().filter(is_loose).count();
        return if loose < series.headings.len() {
            Ok(Grouping::Heading)
        } else {
            Err(SourceError::Unclear { boxes: top().count(), headings: series.headings.len() })
        };
    }
    // The work that is next, or all of it, is not in boxes.
    let last_open = top().rfind(|each| each.is_open()).map_or(Some(usize::MAX), |last| last.heading);
    let listing: HashSet<usize> =
        outline.bullets.iter().flat_map(|each| outline.above(each.heading)).collect();
    if !outline.boxes.is_empty()
        && bare_stages(outline).iter().any(|each| listing.contains(each) && Some(*each) < last_open)
    {
        return Err(SourceError::Unclear { boxes: top().count(), headings: stages(outline).len() });
    }
    let steps = top().filter(|each| words(&each.title).first().is_some_and(|word| word == "step")).count();
    let has_sections = top().next().map(|first| first.heading) != top().next_back().map(|last| last.heading);
    let only_criteria = top().all(|each| is_a_criterion(outline, each));
    match plain_sections(outline).len() {
        _ if 2 * steps > top().count() && has_sections => Ok(Grouping::Heading),
        _ if outline.boxes.is_empty() => Err(SourceError::NoBoxes),
        headings if only_criteria && top().next().is_some() => {
            Err(SourceError::Unclear { boxes: top().count(), headings })
        }
        _ => Ok(Grouping::Item),
    }
}

/// The headings of `outline` that are plainly its tasks, if any are.
pub fn series(outline: &Outline) -> Option<Series> {
    let title = |each: usize| outline.headings[each].title.as_str();
    let named = Series {
        headings: outermost(outline, &|each| {
            outline.headings[each].mark.is_some()
                || label(title(each)).is_some_and(|(word, _)| TASKS.contains(&&*word))
        }),
        is_ordered: !outermost(outline, &|each| label(title(each)).is_some()).is_empty(),
    };
    let holds_every_box = || outline.boxes.iter().all(|each| named.holder(outline, each).is_some());
    if named.headings.len() > 1 || (named.headings.len() == 1 && holds_every_box()) {
        return Some(named);
    }

    let wanted = || outline.boxes.iter().filter(|each| !each.is_nested && !is_unwanted(outline, each));
    let is_numbered = |each: usize| is_a_stage(title(each)) || markdown::numbered(title(each)).is_some();
    let owner = |each: &Checkbox| match criteria_section(outline, each.heading) {
        Some(section) => outline.headings[section].parent,
        None => each.heading,
    };
    let mut owners: Vec<usize> = wanted().filter_map(owner).collect();
    owners.dedup();
    owners.retain(|each| Some(*each) != outline.title_heading());
    if owners.len() > 1 && wanted().all(|each| is_a_criterion(outline, each)) {
        return Some(Series { is_ordered: owners.iter().all(|each| is_numbered(*each)), headings: owners });
    }

    let stages = stages(outline);
    if stages.len() > 1 && stages.iter().all(|each| outline.boxes_under(*each).is_empty()) {
        return Some(Series { headings: stages, is_ordered: true });
    }
    // Any document may number its sections. With closing criteria, it is a plan.
    let has_boxes = wanted().next().is_some();
    let numbered = || outermost(outline, &|each| is_work(outline, each) && is_numbered(each) && has_boxes);
    let headings = if stages.len() > 1 { stages } else { numbered() };
    (headings.len() > 1 && wanted().all(|each| may_be_a_criterion(outline, each)))
        .then_some(Series { headings, is_ordered: true })
}

/// The sections that are done one after another.
pub fn stages(outline: &Outline) -> Vec<usize> {
    let title = |each: usize| outline.headings[each].title.as_str();
    let is_listed = |each: usize| {
        let parent = outline.headings[each].parent.filter(|parent| Some(*parent) != outline.title_heading());
        parent.is_some_and(|parent| says(title(parent), &["tasks", "steps"]))
    };
    outermost(outline, &|each| is_work(outline, each) && (is_a_stage(title(each)) || is_listed(each)))
}

/// The unfinished stages that describe their work without boxes.
pub fn bare_stages(outline: &Outline) -> Vec<usize> {
    // A plan may describe each stage first, and list its boxes further down.
    let (all, name) = (stages(outline), |each: &usize| label(&outline.headings[*each].title));
    let with_boxes: HashSet<_> =
        all.iter().filter(|each| !outline.boxes_under(**each).is_empty()).map(name).collect();
    let is_bare = |each: &usize| {
        let heading = &outline.headings[*each];
        is_a_stage(&heading.title)
            && !with_boxes.contains(&name(each))
            && outline.section(Some(*each), heading.level).contains(char::is_alphanumeric)
            && !heading.says_done()
            && !is_out_of_scope(&heading.title)
    };
    all.iter().copied().filter(is_bare).collect()
}

/// The headings, other than the file's title, that are chosen and under none that is.
fn outermost(outline: &Outline, is_chosen: &dyn Fn(usize) -> bool) -> Vec<usize> {
    let is_one = |each: usize| Some(each) != outline.title_heading() && is_chosen(each);
    (0..outline.headings.len())
        .filter(|each| is_one(*each) && !outline.above(Some(*each)).skip(1).any(is_one))
        .collect()
}

fn is_work(outline: &Outline, heading: usize) -> bool {
    criteria_section(outline, Some(heading)).is_none() && !is_background(&outline.headings[heading].title)
}

/// The section such as "Success criteria" that `heading` is, or is in.
fn criteria_section(outline: &Outline, heading: Option<usize>) -> Option<usize> {
    let sections = outline.above(heading).filter(|each| Some(*each) != outline.title_heading());
    sections.filter(|each| names_criteria(&outline.headings[*each].title)).last()
}

fn names_criteria(caption: &str) -> bool {
    says(caption, &CRITERIA) && words(caption).len() <= 5
}

/// The topmost sections that are not about the work as a whole.
pub fn plain_sections(outline: &Outline) -> Vec<usize> {
    let is_one = |each: &usize| {
        let heading = &outline.headings[*each];
        heading.parent == outline.title_heading()
            && Some(*each) != outline.title_heading()
            && !says(&heading.title, &CRITERIA)
            && !is_background(&heading.title)
    };
    (0..outline.headings.len()).filter(is_one).collect()
}

impl Series {
    /// The heading that `checkbox` is under.
    pub fn holder(&self, outline: &Outline, checkbox: &Checkbox) -> Option<usize> {
        outline.above(checkbox.heading).find(|each| self.headings.binary_search(each).is_ok())
    }
}

/// Whether `checkbox` is in a section such as "Acceptance criteria".
pub fn is_a_criterion(outline: &Outline, checkbox: &Checkbox) -> bool {
    outline.captions(checkbox).take(2).any(names_criteria)
}

/// The same, or in one such as "Verification".
pub fn may_be_a_criterion(outline: &Outline, checkbox: &Checkbox) -> bool {
    is_a_criterion(outline, checkbox) || outline.captions(checkbox).any(|caption| says(caption, &CHECKS))
}

/// Whether `checkbox` is in a section such as "Out of scope".
pub fn is_unwanted(outline: &Outline, checkbox: &Checkbox) -> bool {
    outline.captions(checkbox).any(is_out_of_scope)
}

/// Whether a section that is called `title` holds what is not to be done. "Deferred loading" does not.
pub fn is_out_of_scope(title: &str) -> bool {
    let is_filler = |word: &String| {
        ["explicitly", "items", "tasks", "work", "features", "future", "later", "maybe", "and"]
            .contains(&&**word)
            || word.parse::<u32>().is_ok()
    };
    let name =
        |part: &str| words(part).into_iter().filter(|word| !is_filler(word)).collect::<Vec<_>>().join(" ");
    let whole = words(title).join(" ");
    UNWANTED[..2].iter().any(|phrase| whole.starts_with(phrase) || whole.ends_with(phrase))
        || title.split(['(', '/', ':', '—', '–', ',']).any(|part| UNWANTED.contains(&&*name(part)))
}

fn is_a_stage(title: &str) -> bool {
    label(title).is_some_and(|(word, _)| STAGES.contains(&&*word))
}

/// Where a section that is called `title` comes among others like it, if they are done in order. A letter is no number.
pub fn rank(title: &str) -> Option<(String, Vec<u32>)> {
    let (word, number) = word_and_number(title)?;
    let parts: Vec<u32> = number.split('.').map_while(|part| part.parse().ok()).collect();
    (STAGES.contains(&&*word) || (VERSIONS.contains(&&*word) && !parts.is_empty())).then_some((word, parts))
}

/// The word and the number with which `title` begins, as in `Task 3`, `US-001`, `T2` or `Phase B`.
pub fn label(title: &str) -> Option<(String, String)> {
    word_and_number(title).filter(|(word, _)| TASKS.contains(&&**word) || STAGES.contains(&&**word))
}

fn word_and_number(title: &str) -> Option<(String, String)> {
    let lower = title.to_lowercase();
    let start = lower.trim_start_matches(|c: char| !c.is_alphanumeric());
    let start = start.strip_prefix("user ").unwrap_or(start);
    let (word, rest) = start.split_at(start.find(|c: char| !c.is_alphabetic())?);
    let rest = rest.trim_start_matches([' ', '-', '#', '_']);
    let (number, after) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '.').unwrap_or(rest.len()));
    let number = number.trim_end_matches('.');
    // In "Fix 3 tests", the number is no label.
    let is_set_off =
        !after.trim_start().starts_with(char::is_alphanumeric) || rest[number.len()..].starts_with('.');
    let is_a_letter = number.len() == 1 || (!number.is_empty() && number.chars().all(|c| "ivx".contains(c)));
    let is_number = if number.starts_with(|c: char| c.is_ascii_digit()) {
        is_set_off || !["fix", "issue", "bug", "feature"].contains(&word)
    } else {
        is_a_letter && is_set_off
    };
    is_number.then(|| (word.to_owned(), number.to_owned()))
}

fn is_background(title: &str) -> bool {
    words(title).last().is_some_and(|word| BACKGROUND.contains(&&**word)) && words(title).len() <= 2
}

/// Whether `title` has one of `phrases`, as whole words.
fn says(title: &str, phrases: &[&str]) -> bool {
    let title = format!(" {} ", words(title).join(" "));
    phrases.iter().any(|phrase| title.contains(&format!(" {phrase} ")))
}

fn words(text: &str) -> Vec<String> {
    super::item::words(&text.replace(['\'', '’'], ""))
}
