//! The files that make up one persona, and where in a project each belongs.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{CrewError, Name};
use crate::base::text;
use crate::harness::agent::{self, Agent};
use crate::hub::{IoContext, files};

pub(super) const SKILLS: &str = ".agents/skills";
pub(super) const CLAUDE_SKILLS: &str = ".claude/skills";
const SKILL: &str = "SKILL.md";
const MAX_FILES: usize = 1000;
const MAX_BYTES: usize = 16 << 20;
/// The parts of a plugin that a harness would run, and that are therefore never installed.
const ACTIVE: [&str; 5] = ["hooks", "bin", "commands", ".mcp.json", "mcp.json"];

pub enum Piece {
    File(Vec<u8>),
    Link(PathBuf),
}

/// The files of one crew member, as they would be installed.
pub struct Bundle {
    pub name: Name,
    /// By their paths in the project.
    pub(super) pieces: BTreeMap<PathBuf, Piece>,
    /// The files that may be run.
    pub(super) scripts: Vec<PathBuf>,
    /// What the user should know before trusting it.
    pub cautions: Vec<String>,
    bytes: usize,
}

impl Bundle {
    /// A persona whose one file holds `text`.
    pub fn of_text(name: &Name, text: String) -> Result<Self, CrewError> {
        let mut bundle = Self::empty(name);
        bundle.add_skill(name, [(SKILL.into(), text.into_bytes())]);
        bundle.link_definition(name, name)
    }

    /// The persona at `source`: a definition, a skill's folder, or a plugin with `agents` or `skills`.
    pub fn read(name: &Name, source: &Path) -> Result<Self, CrewError> {
        let mut bundle = Self::empty(name);
        let within = |dir: &str| -> Vec<PathBuf> {
            let names = files::names(&source.join(dir)).unwrap_or_default();
            names.iter().map(|each| source.join(dir).join(each)).collect()
        };
        let named = |path: &Path| path.file_name()?.to_str()?.parse::<Name>().ok();
        let skills: Vec<(Name, PathBuf)> = if source.join(SKILL).is_file() {
            vec![(name.clone(), source.to_owned())]
        } else {
            within("skills")
                .into_iter()
                .filter(|dir| dir.join(SKILL).is_file())
                .filter_map(|dir| Some((named(&dir)?, dir)))
                .collect()
        };
        for (skill, dir) in &skills {
            let files = bundle.load_all(source, dir)?;
            let scripts = files.iter().filter(|(path, _)| is_executable(&dir.join(path)));
            bundle.scripts.extend(scripts.map(|(path, _)| Path::new(SKILLS).join(skill.as_str()).join(path)));
            bundle.add_skill(skill, files);
        }
        let left_out =
            ACTIVE.iter().filter(|part| source.join(part).exists() && !source.join(SKILL).is_file());
        bundle
            .cautions
            .extend(left_out.map(|part| format!("its {part} was left out, since a harness would run it")));

        let mut definitions = if source.is_file() { vec![source.to_owned()] } else { within("agents") };
        definitions.extend(Some(source.join(format!("{name}.md"))).filter(|file| file.is_file()));
        definitions.retain(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md")));
        let own =
            |file: &&PathBuf| file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name.as_str()));
        let has_own_skill = skills.iter().any(|(skill, _)| skill == name);
        let only = if definitions.len() == 1 && !has_own_skill { definitions.first() } else { None };
        match (definitions.iter().find(own).or(only), &skills[..]) {
            (Some(file), _) if has_own_skill => {
                let bytes = bundle.load(source, file)?;
                bundle.require_definition(&bytes)?;
                bundle.pieces.insert(definition(name), Piece::File(bytes));
                Ok(bundle)
            }
            (Some(file), _) => {
                let bytes = bundle.load(source, file)?;
                bundle.add_skill(name, [(SKILL.into(), bytes)]);
                bundle.link_definition(name, name)
            }
            (None, _) if has_own_skill => bundle.link_definition(name, name),
            (None, _) if !definitions.is_empty() => {
                definitions.iter().try_fold(bundle, |mut bundle, file| {
                    let each = named(&file.with_extension("")).unwrap_or_else(|| name.clone());
                    let bytes = bundle.load(source, file)?;
                    bundle.add_skill(&each, [(SKILL.into(), bytes)]);
                    bundle.link_definition(&each, &each)
                })
            }
            (None, [(only, _)]) => bundle.link_definition(name, only),
            (None, _) => Err(bundle.bad(format!("it has no {SKILL}, skills/{name} or agents/{name}.md"))),
        }
    }

    fn empty(name: &Name) -> Self {
        Self {
            name: name.clone(),
            pieces: BTreeMap::new(),
            scripts: Vec::new(),
            cautions: Vec::new(),
            bytes: 0,
        }
    }

    fn add_skill(&mut self, skill: &Name, files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>) {
        let dir = Path::new(SKILLS).join(skill.as_str());
        for (path, bytes) in files {
            if path == Path::new(SKILL) && asks_to_run(&String::from_utf8_lossy(&bytes)) {
                self.cautions.push(format!(
                    "{} asks a harness to run commands, so read it first",
                    dir.join(SKILL).display()
                ));
            }
            self.pieces.insert(dir.join(path), Piece::File(bytes));
        }
        self.pieces
            .insert(Path::new(CLAUDE_SKILLS).join(skill.as_str()), Piece::Link(Path::new("../..").join(dir)));
    }

    fn link_definition(mut self, name: &Name, skill: &Name) -> Result<Self, CrewError> {
        let file = Path::new(SKILLS).join(skill.as_str()).join(SKILL);
        match self.pieces.get(&file) {
            Some(Piece::File(bytes)) => self.require_definition(bytes)?,
            _ => return Err(self.bad(format!("its {SKILL} is a link"))),
        }
        self.pieces.insert(definition(name), Piece::Link(Path::new("../..").join(file)));
        Ok(self)
    }

    fn require_definition(&self, bytes: &[u8]) -> Result<(), CrewError> {
        if bytes.len() as u64 > agent::MAX_BYTES {
            return Err(
                self.bad(format!("its definition is over the limit of {} KiB", agent::MAX_BYTES >> 10))
            );
        }
        let text = std::str::from_utf8(bytes)
            .map_err(|cause| self.bad(format!("its definition is not UTF-8: {cause}")))?;
        Agent::parse(text::without_bom(text), None).map(drop).map_err(|cause| self.bad(cause))
    }

    /// Links and hidden files are passed over.
    fn load_all(&mut self, source: &Path, dir: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>, CrewError> {
        let shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(dir).min_depth(1).into_iter().filter_entry(shown) {
            let entry = entry.at("read", dir)?;
            if files.len() + self.pieces.len() > MAX_FILES {
                return Err(self.bad(format!("it is over the limit of {MAX_FILES} files")));
            }
            if entry.file_type().is_file() {
                files.push((
                    entry.path().strip_prefix(dir).unwrap_or(entry.path()).to_owned(),
                    self.load(source, entry.path())?,
                ));
            }
        }
        Ok(files)
    }

    fn load(&mut self, source: &Path, file: &Path) -> Result<Vec<u8>, CrewError> {
        if !file.canonicalize().is_ok_and(|real| real.starts_with(source) && real.is_file()) {
            return Err(self.bad(format!(
                "{} leads out of its folder",
                file.strip_prefix(source).unwrap_or(file).display()
            )));
        }
        let mut bytes = Vec::new();
        self.bytes += std::fs::File::open(file)
            .and_then(|opened| opened.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .at("read", file)?;
        if self.bytes > MAX_BYTES {
            Err(self.bad(format!("it is over the limit of {} MiB", MAX_BYTES >> 20)))
        } else {
            Ok(bytes)
        }
    }

    fn bad(&self, cause: String) -> CrewError {
        CrewError::BadPersona { name: self.name.clone(), cause }
    }
}

fn is_executable(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

fn definition(name: &Name) -> PathBuf {
    Path::new(agent::DIRECTORY).join(format!("{name}.md"))
}

/// Claude Code lets a skill define hooks, allow itself tools and run commands as it is loaded.
fn asks_to_run(skill: &str) -> bool {
    skill.contains("!`")
        || skill.lines().any(|line| line.starts_with("hooks:") || line.starts_with("allowed-tools:"))
}
