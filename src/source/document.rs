//! One file of a source, and what its name and place suggest.

use std::path::{Path, PathBuf};

use super::SourceError;
use super::json::Json;
use super::markdown::Outline;
use crate::base::text::without_bom;

/// One file of a source.
pub struct Document {
    /// Absolute, unless it is no file.
    pub path: PathBuf,
    /// With no byte-order mark.
    pub text: String,
}

impl Document {
    pub(super) fn load(path: &Path) -> Result<Self, SourceError> {
        let text = std::fs::read_to_string(path)
            .map_err(|source| SourceError::Io { path: path.to_owned(), source })?;
        Ok(Self { path: path.to_owned(), text: without_bom(&text).to_owned() })
    }

    pub(super) fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The names of the folders that it is in, the nearest first.
    pub(super) fn folders(&self) -> impl Iterator<Item = &str> {
        self.path.ancestors().skip(1).filter_map(|folder| folder.file_name()?.to_str())
    }

    pub(super) fn has_ending(&self, endings: &[&str]) -> bool {
        self.path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
    }

    pub(super) fn is_markdown(&self) -> bool {
        self.has_ending(&["md", "markdown"])
    }

    /// Whether it is a `tasks.md` in a tool's own folder, or in `TOOL/KIND/NAME`, as far down as an archive.
    pub(super) fn is_task_file_of(&self, tools: &[&str]) -> bool {
        let depths = if self.name() == "tasks.md" { 2..4 } else { 0..1 };
        self.name().ends_with("tasks.md")
            && self.folders().take(depths.end).skip(depths.start).any(|name| tools.contains(&name))
    }

    /// The files of `names` that are in its folder.
    pub(super) fn beside(&self, names: &[&str]) -> Vec<PathBuf> {
        names
            .iter()
            .map(|name| self.path.with_file_name(name))
            .filter(|file| file.is_absolute() && file.exists())
            .collect()
    }

    /// `None` if its name says that it is not Markdown.
    pub(super) fn outline(&self) -> Option<Outline<'_>> {
        (!self.has_ending(&["json", "jsonl", "yaml", "yml"])).then(|| Outline::of(&self.text))
    }

    pub(super) fn require_boxes(&self) -> Result<Outline<'_>, SourceError> {
        let outline = Outline::of(&self.text);
        if outline.boxes.is_empty() { Err(SourceError::NoBoxes) } else { Ok(outline) }
    }

    /// The line of the code fence that holds all its tasks, as when an agent's answer was pasted whole.
    pub(super) fn fence_around_tasks(&self) -> Option<usize> {
        let is_a_fence = |line: &&str| line.starts_with("```") || line.starts_with("~~~");
        let fence = self.text.lines().position(|line| is_a_fence(&line))?;
        let mut inside =
            self.text.lines().skip(fence + 1).take_while(|line| !is_a_fence(line)).map(str::trim);
        let starts = ["- [ ]", "* [ ]", "tasks:", "\"tasks\":", "\"userStories\":", "## Task ", "### Task "];
        let outline = Outline::of(&self.text);
        (inside.any(|line| starts.iter().any(|start| line.starts_with(start)))
            && outline.boxes.is_empty()
            && super::shape::series(&outline).is_none())
        .then_some(fence + 1)
    }

    pub(super) fn json(&self) -> Option<Json<'_>> {
        Json::parse(&self.text).ok()
    }

    pub(super) fn first_line(&self) -> Option<Json<'_>> {
        Some(Json::lines(&self.text).next()?.ok()?.1)
    }
}
