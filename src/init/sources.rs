//! Telling a project's own code from its tests and from what runs them.
//!
//! The proof breaks only the first. Were it to break a test or a runner's configuration, the checks would
//! go red even if they imported the code from somewhere else.

use std::collections::BTreeMap;
use std::path::Path;

use super::project::Project;
use crate::base::toolchain::{self, is_code};

const TEST_WORDS: [&str; 9] =
    ["test", "tests", "testing", "testdata", "spec", "specs", "e2e", "fixtures", "conftest"];
/// Folders whose own folders are separate parts of the product.
const CONTAINERS: [&str; 10] =
    ["src", "lib", "libs", "packages", "apps", "services", "crates", "pkg", "cmd", "internal"];
/// The stems of files that a build or a test runner reads before any test.
const RUNNER_FILES: [&str; 7] = ["build", "manage", "noxfile", "gulpfile", "Gruntfile", "Rakefile", "mix"];

/// Whether a word of its path says that `file` is a test, or is there for one.
pub fn is_test(file: &Path) -> bool {
    let path = file.to_string_lossy();
    let is_test_word = |word: &str| TEST_WORDS.iter().any(|each| each.eq_ignore_ascii_case(word));
    path.split(['/', '.', '_', '-'])
        .any(|word| is_test_word(word) || word.ends_with("Test") || word.ends_with("Tests"))
}

/// Whether a folder of this name may hold a part of the product.
pub fn may_hold_product(folder: &str) -> bool {
    !folder.starts_with('.') && !toolchain::is_auxiliary(Path::new(folder)) && !is_test(Path::new(folder))
}

/// Which of `files` are the product's code. One that `checks` name is a check's own script. Where there
/// is no code, the product is the other files, such as pages or data.
pub fn product<'a>(files: impl Iterator<Item = &'a Path>, checks: &[String]) -> Vec<&'a Path> {
    let words: Vec<String> = checks.iter().filter_map(|check| shlex::split(check)).flatten().collect();
    let is_named = |file: &Path| words.iter().any(|word| Path::new(word.trim_start_matches("./")) == file);
    let others: Vec<&Path> = files.filter(|file| !is_test(file) && !is_machinery(file)).collect();
    let is_main_code = |file: &Path| {
        let top = file.iter().next().unwrap_or_default().to_string_lossy();
        is_code(file) && may_hold_product(&top) && !is_named(file)
    };
    let code: Vec<&Path> = others.iter().copied().filter(|file| is_main_code(file)).collect();
    if code.is_empty() { others } else { code }
}

/// The product's code in each folder, where it has several. A package is one folder, and so is each in a folder such as `src`.
pub fn by_folder<'a>(project: &Project<'a>, checks: &[String]) -> BTreeMap<String, Vec<&'a Path>> {
    let mut folders: BTreeMap<String, Vec<&Path>> = BTreeMap::new();
    for file in product(project.files(), checks).into_iter().filter(|file| is_code(file)) {
        let outwards: Vec<&Path> =
            file.ancestors().skip(1).filter(|folder| *folder != Path::new("")).collect();
        let is_a_package =
            |folder: &&&Path| !project.tree.project(&project.folder.join(folder)).toolchains().is_empty();
        let is_a_container = |folder: &Path| CONTAINERS.iter().any(|name| folder.ends_with(name));
        let top = outwards.iter().rev().find(|folder| !is_a_container(folder)).or(outwards.first());
        let folder = outwards.iter().find(is_a_package).or(top);
        folders
            .entry(folder.map_or(".".into(), |folder| folder.display().to_string()))
            .or_default()
            .push(file);
    }
    if folders.len() < 2 {
        folders.clear();
    }
    // The top has scripts of all kinds, and is no folder of source.
    folders.remove(".");
    folders
}

/// Hidden files, manifests, and the likes of `jest.config.js`.
fn is_machinery(file: &Path) -> bool {
    let path = file.to_string_lossy();
    let name = path.rsplit('/').next().unwrap_or_default();
    let stem = name.split('.').next().unwrap_or_default();
    path.split('/').any(|part| part.starts_with('.'))
        || toolchain::is_manifest(&path)
        || RUNNER_FILES.contains(&stem)
        || [".config.", ".conf.", ".setup."].iter().any(|mark| name.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn product_of(files: &'static str, check: &str) -> Vec<&'static str> {
        let found = product(files.split(' ').map(Path::new), &[check.into()]);
        found.iter().filter_map(|file| file.to_str()).collect()
    }

    #[test]
    fn tests_and_what_runs_them_are_not_the_product() {
        let files = "src/a/latest.py tests/helper.py conftest.py setup.py docs/conf.py jest.config.js lib/b.js \
                     lib/b.test.js lib/__tests__/c.js c_test.go src/main/Cart.java CartTest.java .x/y.js ci.sh readme";
        assert_eq!(product_of(files, "./ci.sh fast"), ["src/a/latest.py", "lib/b.js", "src/main/Cart.java"]);
    }

    #[test]
    fn with_no_code_the_product_is_the_rest() {
        assert_eq!(product_of("index.html .gitignore test.sh", "sh test.sh"), ["index.html"]);
    }
}
