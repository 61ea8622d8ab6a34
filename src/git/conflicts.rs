//! The conflicts of a merge, piece by piece: of one that has stopped in a worktree, or of one that is only tried.

use std::path::Path;

use git2::{AttrCheckFlags, MergeFileInput, MergeFileOptions, Oid};

use super::{Checkout, Commit, GitError};

/// So long that no file has such a line of its own.
const MARKER: u16 = 61;
const REGULAR: [u32; 2] = [0o100644, 0o100755];

/// A file that two sides have changed in ways that git cannot combine.
#[derive(Debug)]
pub struct Conflict {
    pub path: String,
    /// `None` unless all three versions are there, and are text.
    pub pieces: Option<Vec<Piece>>,
    /// Whether the project's attributes say how it is to be merged.
    pub has_driver: bool,
}

/// Some lines of such a file.
#[derive(Debug, PartialEq)]
pub enum Piece {
    Merged(String),
    Clash { ours: String, base: String, theirs: String },
}

/// The mode and blob of a file's base, ours and theirs.
type Sides = [Option<(u32, Oid)>; 3];

impl Checkout {
    /// What would conflict if the change from `base` to `theirs` were merged into `ours`. This writes nothing, and runs no
    /// merge driver. It is only a forecast: where libgit2 cannot tell, there are none.
    pub fn foresee_conflicts(&self, base: &Commit, ours: &Commit, theirs: &Commit) -> Vec<Conflict> {
        let merge = || -> Result<Vec<Conflict>, git2::Error> {
            let library = git2::Repository::open(&self.git_dir)?;
            let objects = library.odb()?;
            let _in_memory = objects.add_new_mempack_backend(1000)?;
            let [base, ours, theirs] =
                [base, ours, theirs].map(|commit| library.revparse_single(commit.as_str())?.peel_to_tree());
            let mut found = Vec::new();
            for each in library.merge_trees(&base?, &ours?, &theirs?, None)?.conflicts()? {
                let git2::IndexConflict { ancestor, our, their } = each?;
                let sides = [ancestor, our, their];
                let path = sides
                    .iter()
                    .flatten()
                    .next()
                    .map(|side| String::from_utf8_lossy(&side.path).into_owned());
                found.push(self.conflict(
                    path.unwrap_or_default(),
                    sides.map(|side| side.map(|side| (side.mode, side.id))),
                ));
            }
            Ok(found)
        };
        merge().unwrap_or_default()
    }

    /// The conflicts at which a merge has stopped here.
    pub fn conflicts(&self) -> Result<Vec<Conflict>, GitError> {
        let mut files: Vec<(String, Sides)> = Vec::new();
        for line in self.git().args(["ls-files", "--unmerged", "-z"]).text()?.split_terminator('\0') {
            let Some((about, path)) = line.split_once('\t') else { continue };
            let [mode, blob, stage] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
            if files.last().is_none_or(|(last, _)| last != path) {
                files.push((path.to_owned(), Sides::default()));
            }
            let place = ["1", "2", "3"].iter().position(|each| *each == stage);
            if let (Some((_, sides)), Some(place)) = (files.last_mut(), place) {
                sides[place] = u32::from_str_radix(mode, 8).ok().zip(blob.parse().ok());
            }
        }
        Ok(files.into_iter().map(|(path, sides)| self.conflict(path, sides)).collect())
    }

    /// Settles the conflict in `path` with `text`.
    pub fn resolve_with(&self, path: &str, text: &str) -> Result<(), GitError> {
        self.stage(Some(&|| Some((path.into(), text.to_owned()))))
    }

    /// Makes `path` as `commit` has it.
    pub fn take_from(&self, commit: &str, path: &str) -> Result<(), GitError> {
        let checkout =
            super::hooks::unhooked(self.hooked()).args(["--literal-pathspecs", "checkout", "--quiet"]);
        Ok(checkout.args([commit, "--", path]).run()?)
    }

    /// Stages `path` as it is now, and takes back every other change that is not staged.
    pub fn keep_only(&self, path: &str) -> Result<(), GitError> {
        self.hooked().args(["--literal-pathspecs", "add", "--update", "--", path]).run()?;
        Ok(self.hooked().args(["checkout-index", "--all", "--force"]).run()?)
    }

    fn conflict(&self, path: String, sides: Sides) -> Conflict {
        let library = self.library.as_ref();
        let driver = library
            .map(|library| library.get_attr_bytes(Path::new(&path), "merge", AttrCheckFlags::default()));
        let has_driver = matches!(driver, Some(Ok(Some(value))) if git2::AttrValue::from_bytes(Some(value)) != git2::AttrValue::Unspecified);
        let text = |side: Option<(u32, Oid)>| {
            let (_, blob) = side.filter(|(mode, _)| REGULAR.contains(mode))?;
            String::from_utf8(library?.find_blob(blob).ok()?.content().to_vec())
                .ok()
                .filter(|text| !text.contains('\0'))
        };
        let [base, ours, theirs] = sides.map(text);
        Conflict { pieces: (|| pieces(&base?, &ours?, &theirs?))(), path, has_driver }
    }
}

/// The merge of three versions of a text.
pub fn pieces(base: &str, ours: &str, theirs: &str) -> Option<Vec<Piece>> {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let mut options = MergeFileOptions::new();
    let merged =
        git2::merge_file(&base, &ours, &theirs, Some(options.style_diff3(true).marker_size(MARKER))).ok()?;
    let markers = ["<", "|", "=", ">"].map(|sign| sign.repeat(MARKER.into()));
    // What is merged, and then ours, the base and theirs of the clash that follows it.
    let (mut parts, mut part, mut found) = (<[String; 4]>::default(), 0, Vec::new());
    for line in str::from_utf8(merged.content()).ok()?.split_inclusive('\n') {
        if !line.starts_with(&markers[part]) {
            parts[part] += line;
        } else if part < 3 {
            part += 1;
        } else {
            let [merged, ours, base, theirs] = std::mem::take(&mut parts);
            found.extend([Piece::Merged(merged), Piece::Clash { ours, base, theirs }]);
            part = 0;
        }
    }
    let [rest, ..] = parts;
    found.push(Piece::Merged(rest));
    (part == 0).then_some(found)
}
