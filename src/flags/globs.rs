//! Globs as people write them.

use globset::{GlobBuilder, GlobSet};

/// Some globs, each of which also covers whatever is inside a folder that it names.
pub(super) struct Globs(GlobSet);

impl Globs {
    /// Each is read both from the top of the repository and from the project's `folder`.
    pub fn new(globs: &[String], folder: &str) -> Self {
        let mut set = GlobSet::builder();
        for written in globs {
            let written = written.trim().replace('\\', "/");
            let written = written.trim_start_matches("./").trim_matches('/');
            let written = if written == "." { "*" } else { written };
            // A name such as `[id].tsx` is more likely meant as it stands.
            for glob in [written.to_owned(), globset::escape(written)] {
                for glob in [super::join(&globset::escape(folder), &glob), glob] {
                    let forms = [format!("{glob}/**"), glob];
                    let build = |form: &String| {
                        GlobBuilder::new(form).literal_separator(true).case_insensitive(true).build()
                    };
                    for glob in forms.iter().flat_map(build) {
                        set.add(glob);
                    }
                }
            }
        }
        Self(set.build().unwrap_or_default())
    }

    /// Whether any of them matches `path`.
    pub fn cover(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_glob_covers_what_people_mean_by_it() {
        let covers = |glob: &str, path| super::Globs::new(&[glob.to_owned()], "api").cover(path);
        for glob in ["src", "./src/", "SRC/**", "src\\*\\*.rs", "{lib,src}/a/*.{md,rs}", "**/*.rs", "."] {
            assert!(covers(glob, "src/a/b.rs") && covers(glob, "api/src/a/b.rs"), "{glob}");
        }
        assert!(covers("pages/[id].tsx", "pages/[id].tsx"));
        assert!(!covers("src/*.rs", "src/a/b.rs") && !covers("src", "srcs/b.rs") && !covers("[", "a"));
    }
}
