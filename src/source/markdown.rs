//! The headings and checkboxes of a Markdown file, with their places in it.
//!
//! The parser says what is a list item and what is code. Its own task lists are not used, since they know
//! neither Kiro's `[ ]*` nor a started `[-]`.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::item::{Aside, Item, Mark};
use crate::base::text::{clip, front_matter};

/// The most bytes of a list's own prose that go into a brief.
const LONGEST_PROSE: usize = 16 << 10;

/// What people put in a box to say that it is done, and that it is started.
const TICKS: [&str; 8] = ["x", "✓", "✔", "✔️", "✅", "☑", "☑️", "done"];
const STARTS: [&str; 16] =
    ["", "-", "~", "/", ">", ".", "!", "?", "wip", "todo", "doing", "in progress", "🚧", "🔄", "⏳", "⬜"];
/// The most characters of anything else in brackets that could be meant as a box's mark, and of a caption.
const LONGEST_MARK: usize = 12;
const LONGEST_CAPTION: usize = 80;
const BLANKS: [char; 3] = [' ', '\t', '\u{a0}'];

pub struct Outline<'t> {
    text: &'t str,
    pub headings: Vec<Heading>,
    pub boxes: Vec<Checkbox>,
    /// Where each list item begins whose box has a mark that is not known, that mark, and its first line.
    unknown: Vec<(usize, &'t str, &'t str)>,
    pub bullets: Vec<Bullet<'t>>,
}

/// An item of an outermost list that is no box, and holds none.
pub struct Bullet<'t> {
    /// Its first line.
    pub title: &'t str,
    pub heading: Option<usize>,
    /// Whether its list has boxes.
    pub is_among_boxes: bool,
    start: usize,
}

pub struct Heading {
    pub title: String,
    pub level: usize,
    pub parent: Option<usize>,
    /// The box with which it begins.
    pub mark: Option<Mark>,
    span: Range<usize>,
}

pub struct Checkbox {
    /// Its first paragraph, as it is written.
    pub lines: String,
    /// The line above its list that serves as a heading, such as `**Phase 1**` or `Done when:`, and where that is.
    pub caption: Option<(usize, String)>,
    /// Its first paragraph, on one line.
    pub title: String,
    pub is_done: bool,
    pub is_optional: bool,
    /// Whether another box holds it.
    pub is_nested: bool,
    pub heading: Option<usize>,
    /// The whole list item, and what is between its brackets.
    pub span: Range<usize>,
    inside: Range<usize>,
}

impl<'t> Outline<'t> {
    pub fn of(text: &'t str) -> Self {
        let (headings, boxes, unknown, bullets) = Default::default();
        let mut outline = Self { text, headings, boxes, unknown, bullets };
        let mut caption = None;
        // For each open list item, whether it or one around it is a box; and the box whose title is being read.
        let (mut open, mut titled) = (Vec::<bool>::new(), None::<usize>);
        // Text that was pasted from a page has spaces that the parser does not count. Each keeps its length.
        let spaced = text.replace('\u{a0}', "  ");
        for (event, span) in Parser::new_ext(&spaced, Options::empty()).into_offset_iter() {
            let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
            if let Some(start) = titled.take_if(|start| ends_a_title(&event, &span, *start))
                && let Some(last) = outline.boxes.last_mut()
            {
                let end = if matches!(event, Event::End(_)) { span.end } else { span.start };
                last.lines = text.get(start..end).unwrap_or_default().to_owned();
                last.title = one_line(&last.lines);
            }
            match event {
                Event::Start(Tag::Heading { level, .. }) if open.is_empty() => {
                    caption = None;
                    outline.add_heading(level as usize, span)
                }
                Event::Start(Tag::Paragraph) if open.is_empty() => {
                    caption = caption_in(&text[span.clone()]).map(|line| (span.start, line));
                }
                Event::Start(Tag::Item) => {
                    let is_nested = open.last() == Some(&true);
                    titled = outline.add_box(span, is_nested, &caption);
                    open.push(is_nested || titled.is_some());
                }
                Event::End(TagEnd::Item) => {
                    open.pop();
                    if open.is_empty() && !outline.has_boxes_from(span.start) {
                        outline.add_bullet(span);
                    }
                }
                Event::End(TagEnd::List(_)) if open.is_empty() && outline.has_boxes_from(span.start) => {
                    for bullet in outline.bullets.iter_mut().rev().take_while(|each| each.start >= span.start)
                    {
                        bullet.is_among_boxes = true;
                    }
                }
                _ => {}
            }
        }
        outline
    }

    fn has_boxes_from(&self, start: usize) -> bool {
        self.boxes.last().is_some_and(|last| last.span.start >= start)
            || self.unknown.last().is_some_and(|(last, ..)| *last >= start)
    }

    fn add_bullet(&mut self, span: Range<usize>) {
        let line = self.text[span.clone()].trim_start().split(['\n', '\r']).next().unwrap_or_default();
        if let Some((_, title)) = line.split_once(BLANKS) {
            let heading = self.headings.len().checked_sub(1);
            self.bullets.push(Bullet { title, heading, is_among_boxes: false, start: span.start });
        }
    }

    fn add_heading(&mut self, level: usize, span: Range<usize>) {
        let line = self.text[span.clone()].lines().next().unwrap_or_default();
        let parent =
            self.above(self.headings.len().checked_sub(1)).find(|each| self.headings[*each].level < level);
        let title = line.trim().trim_matches('#').trim_start();
        let start = span.start + line.find('[').unwrap_or_default() + 1;
        let inside = title.strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.0));
        let mark = inside.and_then(|inside| {
            Some(Mark {
                span: start..start + inside.len(),
                done: (!is_a_tick(inside)?).then(|| "x".to_owned()),
            })
        });
        self.headings.push(Heading { title: one_line(title), level, parent, mark, span });
    }

    /// Returns where its title starts, if the list item is a box.
    fn add_box(
        &mut self,
        span: Range<usize>,
        is_nested: bool,
        caption: &Option<(usize, String)>,
    ) -> Option<usize> {
        let item = &self.text[span.clone()];
        let (_, content) = item.trim_start().split_once(BLANKS)?;
        let opened = content.trim_start_matches(BLANKS).strip_prefix('[')?;
        let (inside, rest) = opened.split_once(']')?;
        if rest.starts_with(['(', ':']) {
            return None;
        }
        let Some(is_done) = is_a_tick(inside) else {
            if !is_nested && inside.chars().count() <= LONGEST_MARK && rest.starts_with(BLANKS) {
                self.unknown.push((span.start, inside, rest.lines().next().unwrap_or_default()));
            }
            return None;
        };
        let is_optional = ["* ", "\\* "].iter().any(|star| rest.starts_with(star));
        let title = if is_optional { rest.trim_start_matches(['\\', '*']) } else { rest };
        let start = span.end - opened.len();
        let title_start = span.end - title.len();
        self.boxes.push(Checkbox {
            title: String::new(),
            lines: String::new(),
            caption: caption.clone(),
            is_done,
            is_optional,
            is_nested,
            heading: self.headings.len().checked_sub(1),
            span,
            inside: start..start + inside.len(),
        });
        Some(title_start)
    }

    /// `heading`, and those that it is under.
    pub fn above(&self, heading: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(heading, |each| self.headings[*each].parent)
    }

    /// What the file calls itself.
    pub fn title(&self) -> Option<String> {
        self.headings.first().filter(|first| first.level == 1).map(|first| first.title.clone())
    }

    /// The heading that all the others are under.
    pub fn title_heading(&self) -> Option<usize> {
        let (first, last) = (self.headings.first()?, self.headings.len() - 1);
        (first.level == 1 && self.above(Some(last)).last() == Some(0)).then_some(0)
    }

    /// What the sections that `checkbox` is in are called, the nearest first.
    pub fn captions<'o>(&'o self, checkbox: &'o Checkbox) -> impl Iterator<Item = &'o str> {
        let headings = self.above(checkbox.heading).filter(|each| Some(*each) != self.title_heading());
        let own = checkbox.caption.iter().map(|(_, caption)| caption.as_str());
        own.chain(headings.map(|each| self.headings[each].title.as_str()))
    }

    /// The number of `checkbox` in a numbered list.
    pub fn list_number(&self, checkbox: &Checkbox) -> Option<&'t str> {
        let marker = self.text[checkbox.span.clone()].split_whitespace().next()?;
        marker.strip_suffix(['.', ')'])
    }

    /// The boxes of `heading` and of its subsections.
    pub fn boxes_under(&self, heading: usize) -> &[Checkbox] {
        let Range { start, end } = self.extent(heading);
        let place = |offset: usize| self.boxes.partition_point(|each| each.span.start < offset);
        &self.boxes[place(start)..place(end)]
    }

    /// What the file says outside the sections of `headings`, less its title.
    pub fn all_but(&self, headings: &[usize]) -> Option<String> {
        let body = self.text.len() - front_matter(self.text).map_or(self.text, |(_, body)| body).len();
        let mut start = self.title_heading().map_or(body, |title| self.headings[title].span.end);
        let mut rest = String::new();
        for section in headings.iter().map(|each| self.extent(*each)) {
            rest += self.text.get(start..section.start).unwrap_or_default();
            start = start.max(section.end);
        }
        prose(&(rest + &self.text[start..]))
            .filter(|text| text.lines().any(|line| !line.is_empty() && !line.starts_with('#')))
    }

    /// Where `heading` is, with all that is under it.
    pub fn extent(&self, heading: usize) -> Range<usize> {
        let own = &self.headings[heading];
        own.span.start..own.span.end + self.section(Some(heading), own.level).len()
    }

    /// Whether `heading`, or one above it, says that its part may be skipped.
    pub fn is_optional(&self, heading: Option<usize>) -> bool {
        self.above(heading).any(|each| self.headings[each].title.to_lowercase().contains("optional"))
    }

    /// What is under `heading`, as far as the next heading of at most `level`.
    pub fn section(&self, heading: Option<usize>, level: usize) -> &'t str {
        let mut later = self.headings[heading.map_or(0, |each| each + 1)..].iter();
        let end = later.find(|next| next.level <= level).map_or(self.text.len(), |next| next.span.start);
        &self.text[heading.map_or(0, |each| self.headings[each].span.end)..end]
    }

    /// What the file says before its first box, less its title and what belongs to that box's own sections.
    pub fn opening(&self) -> Option<String> {
        let first = self.boxes.first()?;
        let end =
            self.sections(first.heading).last().map_or(first.span.start, |top| self.headings[top].span.start);
        let start = self.text.len() - front_matter(self.text).map_or(self.text, |(_, body)| body).len();
        let title = self
            .headings
            .iter()
            .find(|each| each.level == 1 && each.span.start >= start && each.span.end <= end);
        let parts =
            title.map_or([start..end, end..end], |title| [start..title.span.start, title.span.end..end]);
        prose(&parts.map(|part| self.text.get(part).unwrap_or_default()).concat())
    }

    /// What `heading`, and each that it is under, says before its first box or subsection. The outermost comes first.
    pub fn introductions(&self, heading: Option<usize>) -> Vec<String> {
        let introduction = |each: usize| {
            let (start, whole) = (self.headings[each].span.end, self.section(Some(each), usize::MAX));
            let first = self.boxes.get(self.boxes.partition_point(|checkbox| checkbox.span.start < start));
            prose(&whole[..first.map_or(whole.len(), |first| whole.len().min(first.span.start - start))])
        };
        let mut all: Vec<String> = self.sections(heading).filter_map(introduction).collect();
        all.reverse();
        all
    }

    /// As [`Outline::above`], less a title that all the file is under.
    fn sections(&self, heading: Option<usize>) -> impl Iterator<Item = usize> {
        let top = self.above(self.boxes.last().and_then(|last| last.heading)).last();
        let title = top.filter(|top| self.headings[*top].level == 1 && self.boxes[0].heading >= Some(*top));
        self.above(heading).filter(move |each| Some(*each) != title)
    }

    /// The text from the first of `boxes` to the end of the last.
    pub fn covered(&self, boxes: &[Checkbox]) -> &'t str {
        let end = boxes.iter().map(|each| each.span.end).max();
        boxes.first().zip(end).map_or("", |(first, end)| &self.text[first.span.start..end])
    }

    /// The lines that a person would take for open boxes, and that are none, outside the `skipped` parts of the file.
    pub fn strays(&self, skipped: &[Range<usize>]) -> impl Iterator<Item = Item> {
        let of_headings = self.headings.iter().filter_map(|each| Some(each.mark.as_ref()?.span.start));
        let known: HashSet<_> = self.boxes.iter().map(|each| each.inside.start).chain(of_headings).collect();
        let mut end = 0;
        self.text.split_inclusive('\n').zip(1..).filter_map(move |(line, number)| {
            end += line.len();
            if skipped
                .get(skipped.partition_point(|part| part.end < end))
                .is_some_and(|part| part.start < end)
            {
                return None;
            }
            let next =
                self.unknown.get(self.unknown.partition_point(|(start, ..)| *start < end - line.len()));
            if let Some((_, mark, title)) = next.filter(|(start, ..)| *start < end) {
                let aside = Some(Aside::UnknownMark(clip(mark, LONGEST_MARK)));
                return Some(Item { aside, ..Item::new(format!("line-{number}"), title) });
            }
            let rest = line.trim_start_matches(|c: char| {
                c.is_whitespace() || c.is_ascii_digit() || "-*+•.)>#|".contains(c)
            });
            let is_a_row =
                line.starts_with('|') && line.split('|').any(|cell| ["[ ]", "☐"].contains(&cell.trim()));
            let title = rest.strip_prefix("[ ]").or(rest.strip_prefix('☐')).or(is_a_row.then_some(line))?;
            let stray =
                || Item { aside: Some(Aside::NoListItem), ..Item::new(format!("line-{number}"), title) };
            (!known.contains(&(end - rest.len() + 1))).then(stray)
        })
    }
}

impl Heading {
    /// Where it begins in the file.
    pub fn start(&self) -> usize {
        self.span.start
    }

    /// Its title, less its box.
    pub fn name(&self) -> &str {
        self.title.split_once("] ").filter(|_| self.mark.is_some()).map_or(&self.title, |(_, name)| name)
    }

    /// Whether it is ticked, struck out, or ends as in `Task 1: Cart (done)`.
    pub fn says_done(&self) -> bool {
        let end = self
            .title
            .trim_end_matches([')', ']', '*'])
            .rsplit(['(', '[', '—', '–'])
            .next()
            .unwrap_or_default();
        let last = self.title.rsplit(' ').next().unwrap_or_default();
        self.mark.as_ref().is_some_and(|mark| mark.done.is_none())
            || self.title.contains(['✅', '✓', '✔'])
            || self.title.ends_with("~~")
            || ["DONE", "COMPLETE", "COMPLETED"].contains(&last)
            || Aside::of_status(end) == Some(Aside::Finished)
    }
}

/// Whether the mark `inside` a box says that it is done; `None` if that is not known.
fn is_a_tick(inside: &str) -> Option<bool> {
    let mark = inside.trim().to_lowercase();
    (TICKS.contains(&&*mark) || STARTS.contains(&&*mark)).then(|| TICKS.contains(&&*mark))
}

/// The last line of `paragraph`, if it is in bold or ends in a colon.
fn caption_in(paragraph: &str) -> Option<String> {
    let line = paragraph.trim_end().rsplit(['\n', '\r']).next()?.trim();
    let is_one = line.ends_with(':') || (line.starts_with("**") && line.ends_with("**"));
    (is_one && line.chars().count() <= LONGEST_CAPTION).then(|| line.to_owned())
}

/// What a line of `text` such as `**Status:** Done` says.
pub fn status(text: &str) -> Option<String> {
    text.lines().find_map(|line| {
        let (name, value) = line.split_once(':')?;
        let value = value.split(['(', ',', '—']).next()?;
        (super::item::words(name) == ["status"]).then(|| super::item::words(value).concat())
    })
}

impl Checkbox {
    /// Whether its work is still wanted.
    pub fn is_open(&self) -> bool {
        !self.is_done && !self.is_struck_out()
    }

    fn is_struck_out(&self) -> bool {
        self.title.strip_prefix("~~").is_some_and(|rest| rest.ends_with("~~"))
    }
}

/// One item for all of `boxes`, which `text` holds. It is open while any of them is.
pub fn gather(mut item: Item, boxes: &[Checkbox], text: &str) -> Item {
    let open = || boxes.iter().filter(|each| each.is_open());
    let mark =
        |each: &Checkbox| Mark { span: each.inside.clone(), done: each.is_open().then(|| "x".to_owned()) };
    item.marks = boxes.iter().map(mark).collect();
    item.is_optional |= open().any(|each| each.is_optional);
    item.aside = match open().next() {
        Some(_) if boxes.iter().all(|each| each.title.is_empty()) => Some(Aside::Blank),
        Some(_) => None,
        None if boxes.iter().all(|each| each.is_done) => Some(Aside::Finished),
        None => Some(Aside::Cancelled),
    };
    if !text.is_empty() {
        item.text.clear();
        item.say(
            "",
            Some(text.lines().flat_map(|line| line.trim_end().split('\r')).collect::<Vec<_>>().join("\n")),
        );
        item.say(
            "",
            boxes.iter().any(|each| each.is_done).then(|| "What is ticked is done already.".to_owned()),
        );
    }
    item
}

/// The titles of those of `boxes` that are open.
pub fn criteria(boxes: &[Checkbox]) -> Vec<String> {
    let open = boxes.iter().filter(|each| each.is_open() && !each.title.is_empty());
    open.map(|each| clip(&super::item::composed(&each.title), 1000)).collect()
}

/// The files and folders of the repository that the open `boxes` name.
pub fn paths(boxes: &[Checkbox]) -> Vec<String> {
    let is_path = |word: &&str| {
        let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_file = (1..=5).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase());
        word.contains('/')
            && (is_file || word.ends_with('/'))
            && !word.starts_with('/')
            && !["./", "../"].iter().any(|start| word.starts_with(start))
            && word.chars().all(|c| c.is_alphanumeric() || "/._-*".contains(c))
    };
    let open = boxes.iter().filter(|each| each.is_open());
    let words = open.flat_map(|each| each.title.split([' ', '`', '(', ')', ',', '"']));
    let mut seen = HashSet::new();
    let found = words.map(|word| word.trim_end_matches(['.', ':', ';'])).filter(is_path);
    found.filter(|path| seen.insert(*path)).map(str::to_owned).collect()
}

/// The number with which `title` begins, such as `2.1`, and the rest of it.
pub fn numbered(title: &str) -> Option<(&str, &str)> {
    let (number, rest) = title.trim_start_matches('*').split_once(' ')?;
    let number = number.trim_end_matches('.');
    let is_number = number.split('.').all(|part| part.parse::<u32>().is_ok());
    is_number.then_some((number, rest))
}

fn ends_a_title(event: &Event, span: &Range<usize>, start: usize) -> bool {
    match event {
        Event::End(TagEnd::Paragraph | TagEnd::Item) => true,
        Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. }) => false,
        Event::Start(_) | Event::Rule => span.start >= start,
        _ => false,
    }
}

/// `text` with plain line ends, if it says anything.
fn prose(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().flat_map(|line| line.trim_end().split('\r')).collect();
    let text = lines.join("\n");
    let text = text.trim();
    text.contains(char::is_alphanumeric).then(|| text[..text.floor_char_boundary(LONGEST_PROSE)].to_owned())
}

/// `text` with single spaces between its words.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
