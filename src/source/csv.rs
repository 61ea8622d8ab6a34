//! A tracker's export as CSV, such as Linear's or Jira's: one issue in each row.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ::csv::{ReaderBuilder, StringRecord, WriterBuilder};

use super::item::{self, Aside, Item, List, Mark, Note};
use super::{Document, Reader, Selection, Sign, SourceError};

// The names of each column, the likeliest first. Jira repeats a column for each of its values.
const TITLE: &[&str] = &["title", "summary", "task", "task name", "name"];
const ID: &[&str] = &["issue key", "work item key", "key", "id", "identifier", "issue id"];
const STATUS: &[&str] = &["status", "state"];
const PARENT: &[&str] =
    &["parent key", "parent issue", "parent", "parent id", "epic link", "custom field epic link"];
const BLOCKERS: &[&str] = &["blocked by", "depends on", "dependencies", "inward issue link blocks"];
const BLOCKED: &[&str] = &["blocks", "blocking", "outward issue link blocks"];
const TEXT: &[&str] = &["description", "details", "notes"];
const KIND: &[&str] = &["issue type", "work type", "type", "labels"];
const CRITERIA: &[&str] = &["acceptance criteria", "custom field acceptance criteria"];

/// Statuses that are known to mean open work. Any other is taken so too, and named.
const OPEN: [&str; 12] = [
    "open",
    "new",
    "todo",
    "to do",
    "backlog",
    "triage",
    "ready",
    "not started",
    "selected for development",
    "in progress",
    "in review",
    "reopened",
];
/// So many rows may stand above the names of the columns.
const MOST_PREAMBLE: usize = 10;

pub struct Csv;

struct Table {
    delimiter: u8,
    columns: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    cells: StringRecord,
    span: Range<usize>,
}

impl Reader for Csv {
    fn files_in(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let first = item::words(document.text.lines().next().unwrap_or_default());
        let has = |names: &[&str]| first.iter().any(|word| names.contains(&&**word));
        let has_columns =
            document.path.extension().is_none() && has(&TITLE[..2]) && has(&["status", "description"]);
        (document.has_ending(&["csv", "tsv"]) || (has_columns && Table::of(&document.text).is_ok()))
            .then_some(Sign::Place)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let table = Table::of(&document.text)?;
        let mut items: Vec<Item> = table.rows.iter().map(|row| table.item(row)).collect();
        // A link names its issue by key, by number or, in a file that is yet to be imported, by title.
        let mut places = HashMap::new();
        for (place, row) in table.rows.iter().enumerate().rev() {
            places.extend(
                table.all(row, ID).chain(table.first(row, TITLE)).map(|name| (item::slug(name), place)),
            );
        }
        let place = |name: &str| places.get(&item::slug(name)).copied();
        for (own, row) in table.rows.iter().enumerate() {
            let names = |columns| {
                table.all(row, columns).flat_map(|cell| match place(cell) {
                    Some(_) => vec![cell],
                    None => cell.split([',', ';']).map(str::trim).filter(|name| !name.is_empty()).collect(),
                })
            };
            let id = |name: &str| place(name).map_or(name.to_owned(), |place| items[place].id.clone());
            let (after, parent) =
                (names(BLOCKERS).map(id).collect::<Vec<_>>(), table.first(row, PARENT).map(id));
            items[own].after.extend(after);
            items[own].parent = parent;
            for later in names(BLOCKED).filter_map(place) {
                let first = items[own].id.clone();
                items[later].after.push(first);
            }
        }
        let open = table.rows.iter().zip(&items).filter(|(_, item)| item.aside.is_none());
        let unknown: BTreeSet<String> = open
            .filter(|(row, _)| table.first(row, &["status category"]).is_none())
            .filter_map(|(row, _)| table.first(row, STATUS))
            .filter(|status| !OPEN.contains(&&*item::words(status).join(" ")))
            .map(str::to_owned)
            .collect();
        let notes = (!unknown.is_empty()).then(|| Note::TakenAsOpen(unknown.into_iter().collect()));
        Ok(List { items, notes: notes.into_iter().collect(), ..List::default() })
    }
}

impl Table {
    /// A spreadsheet saves with the separator of its language, which is the one that gives the most columns.
    fn of(text: &str) -> Result<Self, SourceError> {
        let records = |delimiter| {
            let mut reader = ReaderBuilder::new();
            reader
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes())
                .into_records()
        };
        let header = |delimiter| {
            let mut above = records(delimiter).take(MOST_PREAMBLE).flatten().enumerate();
            above.find_map(|(place, record)| {
                let columns: Vec<String> = record.iter().map(|name| item::words(name).join(" ")).collect();
                let has = |names: &[&str]| columns.iter().any(|name| names.contains(&&**name));
                // Further down, a cell that says "Task" may be an issue's type.
                let is_sure = place == 0 || has(ID) || has(STATUS) || has(TEXT) || has(&TITLE[..2]);
                (has(TITLE) && is_sure).then_some((delimiter, place, columns))
            })
        };
        let found =
            [b'\t', b';', b','].into_iter().filter_map(header).max_by_key(|(.., columns)| columns.len());
        let (delimiter, place, columns) = found.ok_or(SourceError::NoTitles)?;
        let records: Vec<StringRecord> = records(delimiter).flatten().collect();
        let start = |record: &StringRecord| record.position().map_or(0, |position| position.byte() as usize);
        let mut rows = Vec::new();
        for (index, cells) in records.iter().enumerate().skip(place + 1) {
            let whole =
                text.get(start(cells)..records.get(index + 1).map_or(text.len(), start)).unwrap_or_default();
            let first = start(cells) + whole.len() - whole.trim_start_matches(['\r', '\n']).len();
            let line = || text[..first].lines().count() + 1;
            if cells.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty()) {
                return Err(SourceError::LongRow(line()));
            }
            if whole.trim().contains('\n') && !whole.matches('"').count().is_multiple_of(2) {
                return Err(SourceError::OpenQuote(line()));
            }
            if cells.iter().any(|cell| !cell.trim().is_empty()) && *cells != records[place] {
                rows.push(Row {
                    cells: cells.clone(),
                    span: first..first + whole.trim_matches(['\r', '\n']).len(),
                });
            }
        }
        Ok(Self { delimiter, columns, rows })
    }

    fn item(&self, row: &Row) -> Item {
        let title = self.first(row, TITLE).unwrap_or_default();
        let of_status = |columns| self.first(row, columns).and_then(Aside::of_status);
        let dated =
            [("canceled", Aside::Cancelled), ("completed", Aside::Finished), ("archived", Aside::Archived)];
        let is_set = |column| {
            self.first(row, &[column]).is_some_and(|cell| crate::base::text::yes_or_no(cell) != Some(false))
        };
        let is_an_epic =
            self.all(row, KIND).flat_map(|cell| cell.split(',')).any(|kind| item::words(kind) == ["epic"]);
        let aside = (of_status(STATUS).or(of_status(&["status category"])).or(of_status(&["resolution"])))
            .or(dated.into_iter().find(|(column, _)| is_set(column)).map(|(_, aside)| aside))
            .or(is_an_epic.then_some(Aside::Group))
            .or(item::words(title).is_empty().then_some(Aside::Blank));
        let criteria =
            self.all(row, CRITERIA).flat_map(str::lines).map(|line| line.trim_start_matches([' ', '-', '*']));
        let mut item = Item {
            marks: self.mark(row, aside.is_none()).into_iter().collect(),
            aside,
            criteria: criteria.filter(|line| !line.is_empty()).map(str::to_owned).collect(),
            ..Item::new(self.first(row, ID).map_or_else(|| item::slug(title), str::to_owned), title)
        };
        item.say("", self.first(row, TEXT).map(str::to_owned));
        item
    }

    /// The mark that writes `row` again with the status `Done`.
    fn mark(&self, row: &Row, is_open: bool) -> Option<Mark> {
        let status = self.columns.iter().position(|name| STATUS.contains(&&**name))?;
        let cell = |index| if index == status { "Done" } else { row.cells.get(index).unwrap_or_default() };
        let mut writer =
            WriterBuilder::new().delimiter(self.delimiter).buffer_capacity(256).from_writer(Vec::new());
        writer.write_record((0..row.cells.len().max(status + 1)).map(cell)).ok()?;
        let line = String::from_utf8(writer.into_inner().ok()?).ok()?;
        Some(Mark { span: row.span.clone(), done: is_open.then(|| line.trim_end_matches('\n').to_owned()) })
    }

    /// The cells of `row` that are filled in, in the columns that have one of `names`.
    fn all<'r>(&'r self, row: &'r Row, names: &'r [&str]) -> impl Iterator<Item = &'r str> {
        let named =
            move |name: &'r &str| self.columns.iter().zip(&row.cells).filter(move |(own, _)| own == name);
        names.iter().flat_map(named).map(|(_, cell)| cell.trim()).filter(|cell| !cell.is_empty())
    }

    fn first<'r>(&self, row: &'r Row, names: &[&str]) -> Option<&'r str> {
        let cell =
            |name: &&str| Some(row.cells.get(self.columns.iter().position(|own| own == name)?)?.trim());
        names.iter().filter_map(cell).find(|cell| !cell.is_empty())
    }
}
