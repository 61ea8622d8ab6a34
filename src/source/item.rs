//! What every format is read into.

use std::ops::Range;
use std::path::PathBuf;

use unicode_normalization::UnicodeNormalization;

use crate::base::name::{digest, is_plain};
use crate::base::text::{clip, count, some};

/// The most characters of an id that is made from a title, before its digest.
const SLUG: usize = 24;
const TITLE: usize = 120;

/// The items of one source, in the order in which they should start.
#[derive(Default)]
pub struct List {
    pub title: Option<String>,
    /// What the file says before its first item, which holds for all of them.
    pub opening: Option<String>,
    pub items: Vec<Item>,
    pub notes: Vec<Note>,
    /// Which of a file's lists this is, if it may hold several.
    pub tag: Option<String>,
}

/// One agent's share of a list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: String,
    pub title: String,
    pub text: String,
    /// What each section that it is in says before its first item, the outermost first.
    pub instructions: Vec<String>,
    /// Why it is no task, if it is not.
    pub aside: Option<Aside>,
    /// The ids that it waits for.
    pub after: Vec<String>,
    pub parent: Option<String>,
    pub criteria: Vec<String>,
    pub touches: Vec<String>,
    pub issue: Option<u64>,
    /// The file that it stands in, and those to be read with it.
    pub file: Option<PathBuf>,
    pub specs: Vec<PathBuf>,
    pub is_optional: bool,
    /// Each place in its file that says whether it, or a part of it, is done.
    pub marks: Vec<Mark>,
}

/// Some bytes of a file, and what they become once the work has landed.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub span: Range<usize>,
    /// `None` if they are to stay.
    pub done: Option<String>,
}

/// Why an item is no task.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Aside {
    #[error("it is finished")]
    Finished,
    #[error("it is archived")]
    Archived,
    #[error("it is cancelled")]
    Cancelled,
    #[error("it only groups others")]
    Group,
    #[error("it is deferred")]
    Deferred,
    #[error("it is out of scope")]
    OutOfScope,
    #[error("it is a criterion, and no task")]
    Criterion,
    #[error("it is under no task's heading; `--by item` would plan each box")]
    UnderNoTask,
    #[error("it has no checkbox")]
    NoBox,
    #[error("its section has no checkboxes; `--by heading` would plan it")]
    BareStage,
    #[error("its box holds \"{0}\", which is not known to mean open or done")]
    UnknownMark(String),
    #[error("it is to be done only if {0} fails")]
    Conditional(String),
    #[error("it is a {0}, and no work")]
    NoWork(String),
    #[error("it is marked as blocked, and no task of this plan unblocks it")]
    Blocked,
    #[error("it waits for {0}, which is open and not in this plan")]
    WaitsFor(String),
    #[error("it has more blockers than were listed")]
    UnlistedBlockers,
    #[error("it has no checkboxes in a tasks.md yet")]
    NoTasks,
    #[error("it has no text")]
    Blank,
    #[error(
        "it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it"
    )]
    NoListItem,
    #[error("{0}")]
    Unreadable(String),
}

/// What the person should know of how a source was read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Note {
    #[error("{item} depends on {on}, which is not there, and is taken as finished")]
    Absent { item: String, on: String },
    #[error("{item} depends on {on}, which is cancelled, and goes ahead without it")]
    Cancelled { item: String, on: String },
    #[error("marked optional, in whole or in part, but included anyway: {}", some(.0, 20))]
    Optional(Vec<String>),
    #[error(
        "{0} is given to more than one item; the later ones are renamed, and dependencies mean the first"
    )]
    Repeated(String),
    #[error("{0} is marked done, so its open subtasks are left out")]
    OpenSubtasks(String),
    #[error("a subtask of {item} depends on one of {on}, which waits for {item}; so that is not kept to")]
    Circular { item: String, on: String },
    #[error("these statuses are not known, and are taken as open: {}", some(.0, 20))]
    TakenAsOpen(Vec<String>),
    #[error("the tag {tag} has {}, which --tag would plan", count(*.open, "open task"))]
    OtherTag { tag: String, open: usize },
    #[error("meant to have a person in the loop, but included anyway: {}", some(.0, 20))]
    Attended(Vec<String>),
    #[error(
        "this gh cannot list an issue's blockers, so only those that its text names are known; a newer one can"
    )]
    NoBlockers,
    #[error("GitHub gives at most {0} issues for a label or a milestone, so there may be more")]
    Capped(usize),
    #[error("not committed, so no worktree will have them to read: {}", some(.0, 10))]
    Uncommitted(Vec<String>),
}

impl Aside {
    /// Whether what depends on it must wait.
    pub fn holds_up(&self) -> bool {
        !matches!(self, Self::Finished | Self::Archived | Self::Cancelled | Self::Group)
    }

    /// What a tracker means by `status`. Whatever it calls work that is started or claimed is open.
    pub fn of_status(status: &str) -> Option<Self> {
        match &*status.to_lowercase().replace([' ', '_', '-', '\''], "") {
            "done" | "complete" | "completed" | "closed" | "retired" | "resolved" | "fixed" | "released" => {
                Some(Self::Finished)
            }
            "cancelled" | "canceled" | "wontdo" | "wontfix" | "tombstone" | "duplicate" | "rejected" => {
                Some(Self::Cancelled)
            }
            "deferred" | "draft" | "onhold" => Some(Self::Deferred),
            "blocked" => Some(Self::Blocked),
            _ => None,
        }
    }
}

impl Item {
    /// An open one. A title that is too long is kept whole as its text.
    pub fn new(id: impl Into<String>, title: &str) -> Self {
        let title = &composed(title);
        let (id, short) = (composed(&id.into()), clip(title, TITLE));
        let text = if short.ends_with('…') { title.to_owned() } else { String::new() };
        Self { title: if short.is_empty() { id.clone() } else { short }, id, text, ..Self::default() }
    }

    /// Adds a paragraph to its text, unless there is none.
    pub fn say(&mut self, label: &str, text: Option<String>) {
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            let gap = if self.text.is_empty() { "" } else { "\n\n" };
            self.text.extend([gap, label, composed(&text).replace("\r\n", "\n").trim()]);
        }
    }
}

/// Begins the paragraph of a task's text that names the file of its list.
pub const FILE_LABEL: &str = "This comes from ";
/// Begins the paragraph that names the headings above it.
pub const HEADING_LABEL: &str = "It stands under: ";

/// Begins the paragraph that says what it comes after.
pub const ORDER_LABEL: &str = "Its list says that it comes after: ";

/// `text` with each accent in one character with its letter, however it was saved.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

/// The words and numbers of `text`, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let lower = composed(text).to_lowercase();
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Has each open item wait for the one before it. A run of those that are `parallel` starts together.
pub fn in_order(items: &mut [Item], parallel: impl Fn(usize) -> bool) {
    let (mut before, mut current, mut was_parallel) = (Vec::new(), Vec::new(), false);
    for (index, item) in items.iter_mut().enumerate() {
        let joins_the_last = parallel(index) && was_parallel;
        if !joins_the_last && !current.is_empty() {
            before = std::mem::take(&mut current);
        }
        was_parallel = parallel(index);
        if item.aside.is_none() {
            item.after.extend(before.iter().cloned());
            current.push(item.id.clone());
        }
    }
}

/// An id that follows from the words of `title` alone, so that no other edit changes it.
pub fn slug(title: &str) -> String {
    let whole = words(title).join("-");
    if is_id(&whole) && whole.chars().count() <= SLUG + 8 {
        return whole;
    }
    let start: String = whole.chars().take(SLUG).collect();
    let start = start.rsplit_once('-').map_or(&*start, |(start, _)| start);
    let source = if whole.is_empty() { title } else { &whole };
    format!("{}-{:.4}", if start.is_empty() { "task" } else { start }, digest(source))
}

/// Whether a task may be called `text`.
pub fn is_id(text: &str) -> bool {
    is_plain(text, 56) && !text.eq_ignore_ascii_case("final")
}
