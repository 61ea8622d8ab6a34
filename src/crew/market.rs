//! Reading a `marketplace.json`, in the format of Claude Code's plugin marketplaces.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tempfile::TempDir;

use super::{CrewError, Name};
use crate::base::text::clip;
use crate::git;
use crate::hub::{Hub, IoContext, files};

const PLACES: [&str; 3] =
    ["marketplace.json", ".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"];

/// A folder or repository that offers crew members.
pub struct Market {
    /// As it was given.
    pub place: String,
    pub offers: Vec<Offer>,
    folder: Folder,
    /// What a bare source is relative to, within the folder.
    base: PathBuf,
}

#[derive(Deserialize)]
pub struct Offer {
    pub name: Name,
    pub description: Option<String>,
    #[serde(alias = "path")]
    source: Source,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Source {
    Within(PathBuf),
    Described {
        url: Option<String>,
        repo: Option<String>,
        #[serde(rename = "ref")]
        reference: Option<String>,
        #[serde(default)]
        path: PathBuf,
    },
}

#[derive(Deserialize)]
struct Listing {
    #[serde(alias = "crew", alias = "personas")]
    plugins: Vec<serde_json::Value>,
    #[serde(default)]
    metadata: serde_json::Value,
}

/// Files on this machine, which go when this is dropped if they were fetched.
pub struct Folder {
    pub root: PathBuf,
    _fetched: Option<TempDir>,
}

impl Market {
    /// Opens a folder, its `marketplace.json`, or a git URL. An entry that cannot be read is a warning.
    pub fn open(hub: &Hub, place: &str, cwd: &Path) -> Result<Self, CrewError> {
        let bad = |cause: String| CrewError::BadMarket { place: clip(place, 300), cause };
        let local = cwd.join(place).canonicalize();
        let folder = match &local {
            Ok(path) if path.is_file() => {
                let is_top = |dir: &&Path| PLACES[1..].iter().any(|usual| dir.join(usual) == *path);
                Folder::at(path.ancestors().find(is_top).or(path.parent()).unwrap_or(path))
            }
            Ok(path) if path.extension().is_none_or(|end| end != "git") => Folder::at(path),
            Ok(bare) => Folder::fetch(&bare.to_string_lossy(), None)?,
            Err(_) if place.contains(':') => {
                Folder::fetch(place, None).map_err(|error| bad(error.to_string()))?
            }
            Err(error) => return Err(bad(error.to_string())),
        };
        let file =
            local.into_iter().chain(PLACES.map(|usual| folder.root.join(usual))).find(|file| file.is_file());
        let text = files::read_text(&file.ok_or_else(|| bad("it has no marketplace.json".into()))?)?;
        let listing: Listing =
            serde_json::from_str(&text.unwrap_or_default()).map_err(|cause| bad(cause.to_string()))?;
        let read = |(entry, number)| {
            hub.ok_or_warn(
                serde_json::from_value(entry)
                    .map_err(|cause| format!("{place}: entry {number} is left out: {cause}")),
            )
        };
        Ok(Self {
            place: place.to_owned(),
            offers: listing.plugins.into_iter().zip(1..).filter_map(read).collect(),
            base: listing.metadata["pluginRoot"].as_str().unwrap_or_default().into(),
            folder,
        })
    }

    /// Where the files of `offer` are. It cannot name any that are outside its own repository.
    pub fn fetch(&self, offer: &Offer) -> Result<Folder, CrewError> {
        let bad = |cause: String| CrewError::BadPersona { name: offer.name.clone(), cause };
        let (folder, path) = match &offer.source {
            Source::Within(path) if path.starts_with(".") => (Folder::at(&self.folder.root), path.clone()),
            Source::Within(path) => (Folder::at(&self.folder.root), self.base.join(path)),
            Source::Described { url, repo, reference, path } => {
                let url = url.clone().or(repo.as_ref().map(|repo| format!("https://github.com/{repo}")));
                // Or a marketplace from elsewhere could have a repository of this machine's copied.
                if url.as_ref().is_some_and(|url| is_local(url) && !is_local(&self.place)) {
                    return Err(bad("its source is a path on this machine".into()));
                }
                let fetched = url.map(|url| Folder::fetch(&url, reference.as_deref()));
                (fetched.transpose()?.unwrap_or_else(|| Folder::at(&self.folder.root)), path.clone())
            }
        };
        let root = folder
            .root
            .join(&path)
            .canonicalize()
            .map_err(|cause| bad(format!("{}: {cause}", path.display())))?;
        if !root.starts_with(&folder.root) {
            return Err(bad(format!("its source, {}, is outside the marketplace", path.display())));
        }
        Ok(Folder { root, ..folder })
    }
}

impl Folder {
    fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), _fetched: None }
    }

    fn fetch(url: &str, reference: Option<&str>) -> Result<Self, CrewError> {
        let dir = TempDir::new().at("create", Path::new("a temporary directory"))?;
        git::fetch_files(url, reference, dir.path())?;
        Ok(Self { root: dir.path().canonicalize().at("read", dir.path())?, _fetched: Some(dir) })
    }
}

fn is_local(url: &str) -> bool {
    url.starts_with(['/', '.']) || url.starts_with("file:") || !url.contains(':')
}
