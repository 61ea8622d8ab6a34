//! The build tools that we know: how to recognise each, set a worktree up for it and run its tests.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

use super::inherited;
use super::pattern::Pattern;

/// Languages whose toolchains we do not know, but whose checks a person may give us.
const OTHER_SOURCES: [&str; 15] =
    ["rb", "php", "cs", "fs", "swift", "m", "ex", "erl", "hs", "ml", "clj", "dart", "lua", "pm", "zig"];
/// Folders that are about the product, and not part of it.
const AUXILIARY: [&str; 13] = [
    "doc",
    "docs",
    "example",
    "examples",
    "bench",
    "benches",
    "benchmarks",
    "script",
    "scripts",
    "tools",
    "vendor",
    "buildSrc",
    "node_modules",
];

/// A build tool or a package manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Cargo,
    Go,
    Pnpm,
    Yarn,
    Bun,
    Npm,
    Uv,
    Poetry,
    Pip,
    Maven,
    Gradle,
    Make,
}

/// What the tools that are alternatives to one another have in common.
#[derive(Debug, PartialEq, Eq)]
pub struct Ecosystem {
    /// The extensions of its source files.
    pub sources: &'static [&'static str],
    /// The ignored folder that set-up fills, and without which no check can run.
    pub provides: Option<&'static str>,
    /// Globs of the names of the files that say what set-up installs.
    manifests: &'static [&'static str],
    /// What else is run in a day's work: interpreters, formatters and the like.
    programs: &'static [&'static str],
}

/// One row of [`ALL`].
#[derive(Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub tool: Tool,
    pub ecosystem: &'static Ecosystem,
    /// The program, and then the wrapper that a project may carry in its place.
    pub programs: &'static [&'static str],
    /// Any of these files at the top of a project says that it uses the tool.
    pub markers: &'static [&'static str],
    /// The files that pin its dependencies.
    pub locks: &'static [&'static str],
    /// What prepares a new worktree of a project that has its lock file.
    pub setup: Option<&'static str>,
    /// What brings its lock file up to date with its manifest.
    pub relock: Option<&'static str>,
    /// What runs the tests of a project that follows the conventions.
    pub check: &'static str,
    /// The arguments that make a run of the program a test, a build or a lint.
    pub verbs: &'static [&'static str],
    /// The folder beside a marker that the tool validates itself, so that a reused worktree may keep it.
    pub build_cache: Option<&'static str>,
    /// Where it keeps downloads and build results for all projects.
    pub shared_caches: &'static [SharedCache],
}

/// A folder outside any project that a tool must be able to write.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedCache {
    /// The variable that moves it, and what stands for that when it is unset.
    root: (&'static str, &'static str),
    inside: &'static str,
}

const fn cache(root: (&'static str, &'static str), inside: &'static str) -> SharedCache {
    SharedCache { root, inside }
}

const XDG_CACHE: (&str, &str) = ("XDG_CACHE_HOME", "~/.cache");
const XDG_DATA: (&str, &str) = ("XDG_DATA_HOME", "~/.local/share");
const CARGO_HOME: (&str, &str) = ("CARGO_HOME", "~/.cargo");
const PNPM_STORE: &str = "pnpm/store";
const NPM_CACHE: SharedCache = cache(("npm_config_cache", "~/.npm"), "");

/// The variables that give every worktree one folder of build results. Each would take another's for its own.
pub const SHARED_OUTPUTS: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"];

const RUST: Ecosystem = Ecosystem {
    sources: &["rs"],
    provides: None,
    manifests: &["Cargo.toml", "rust-toolchain*"],
    programs: &["rustc", "rustfmt"],
};
const GO: Ecosystem =
    Ecosystem { sources: &["go"], provides: None, manifests: &["go.mod", "go.work"], programs: &["gofmt"] };

const NODE: Ecosystem = Ecosystem {
    sources: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte"],
    provides: Some("node_modules"),
    programs: &["node", "npx"],
    manifests: &[
        "package.json",
        "pnpm-workspace.yaml",
        ".npmrc",
        ".yarnrc*",
        ".nvmrc",
        ".node-version",
        "bunfig.toml",
    ],
};

const PYTHON: Ecosystem = Ecosystem {
    sources: &["py"],
    provides: Some(".venv"),
    programs: &[
        "python",
        "python3",
        "pip",
        "pytest",
        "ruff",
        "mypy",
        ".venv/bin/python",
        ".venv/bin/pip",
        ".venv/bin/pytest",
    ],
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "*requirements*.txt",
        "*requirements*.in",
        "constraints*.txt",
        "pylock*.toml",
        "Pipfile*",
        "pdm.lock",
        "uv.toml",
        "poetry.toml",
        ".python-version",
    ],
};

const JVM: Ecosystem = Ecosystem {
    sources: &["java", "kt", "scala", "groovy"],
    programs: &["java", "javac", "./mvnw", "./gradlew"],
    provides: None,
    manifests: &[
        "pom.xml",
        "*.gradle",
        "*.gradle.kts",
        "gradle.properties",
        "*-wrapper.properties",
        "*.versions.toml",
    ],
};

const MAKE: Ecosystem = Ecosystem {
    sources: &["c", "cc", "cpp", "cxx", "sh"],
    programs: &["cc", "c++", "gcc", "g++", "clang"],
    provides: None,
    manifests: &["GNUmakefile", "Makefile"],
};

/// What the programs that run the scripts of a `package.json` are told to do, when it is a check.
pub const SCRIPT_VERBS: &[&str] =
    &["test", "t", "lint", "build", "check", "typecheck", "type-check", "jest", "vitest", "tsc"];

/// Every toolchain, in the order of [`Tool`]. Within an ecosystem, the one with the more telling markers comes first.
pub static ALL: [Toolchain; 12] = [
    Toolchain {
        tool: Tool::Cargo,
        ecosystem: &RUST,
        programs: &["cargo"],
        markers: &["Cargo.toml"],
        locks: &["Cargo.lock"],
        setup: Some("cargo fetch --locked"),
        relock: Some("cargo fetch"),
        check: "cargo test",
        verbs: &["test", "nextest", "check", "clippy", "build"],
        build_cache: Some("target"),
        shared_caches: &[cache(CARGO_HOME, "registry"), cache(CARGO_HOME, "git")],
    },
    Toolchain {
        tool: Tool::Go,
        ecosystem: &GO,
        programs: &["go"],
        markers: &["go.mod", "go.work"],
        locks: &["go.sum", "go.work.sum"],
        setup: Some("go mod download"),
        relock: Some("go mod tidy"),
        check: "go test ./...",
        verbs: &["test", "build", "vet"],
        build_cache: None,
        shared_caches: &[cache(XDG_CACHE, "go-build"), cache(("GOPATH", "~/go"), "pkg")],
    },
    Toolchain {
        tool: Tool::Pnpm,
        ecosystem: &NODE,
        programs: &["pnpm"],
        markers: &["pnpm-lock.yaml", "pnpm-workspace.yaml"],
        locks: &["pnpm-lock.yaml"],
        setup: Some("pnpm install --frozen-lockfile"),
        relock: Some("pnpm install --lockfile-only --no-frozen-lockfile"),
        check: "pnpm test",
        verbs: SCRIPT_VERBS,
        build_cache: None,
        shared_caches: &[cache(XDG_DATA, PNPM_STORE), cache(XDG_CACHE, "pnpm"), NPM_CACHE],
    },
    Toolchain {
        tool: Tool::Yarn,
        ecosystem: &NODE,
        programs: &["yarn"],
        markers: &["yarn.lock", ".yarnrc.yml"],
        locks: &["yarn.lock"],
        setup: Some("yarn install --frozen-lockfile"),
        relock: Some("YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
        check: "yarn test",
        verbs: SCRIPT_VERBS,
        build_cache: None,
        shared_caches: &[cache(XDG_CACHE, "yarn"), cache(("YARN_GLOBAL_FOLDER", "~/.yarn/berry"), "")],
    },
    Toolchain {
        tool: Tool::Bun,
        ecosystem: &NODE,
        programs: &["bun"],
        markers: &["bun.lock", "bun.lockb"],
        locks: &["bun.lock", "bun.lockb"],
        setup: Some("bun install --frozen-lockfile"),
        relock: Some("bun install --lockfile-only"),
        check: "bun run test",
        verbs: SCRIPT_VERBS,
        build_cache: None,
        shared_caches: &[cache(("BUN_INSTALL", "~/.bun"), "install/cache")],
    },
    Toolchain {
        tool: Tool::Npm,
        ecosystem: &NODE,
        programs: &["npm"],
        markers: &["package.json"],
        locks: &["package-lock.json", "npm-shrinkwrap.json"],
        setup: Some("npm ci"),
        relock: Some("npm install --package-lock-only --no-audit --no-fund"),
        check: "npm test",
        verbs: SCRIPT_VERBS,
        build_cache: None,
        shared_caches: &[NPM_CACHE],
    },
    Toolchain {
        tool: Tool::Uv,
        ecosystem: &PYTHON,
        programs: &["uv"],
        markers: &["uv.lock"],
        locks: &["uv.lock"],
        setup: Some("uv sync --frozen"),
        relock: Some("uv lock"),
        check: "uv run pytest",
        verbs: &[],
        build_cache: None,
        shared_caches: &[cache(XDG_CACHE, "uv")],
    },
    Toolchain {
        tool: Tool::Poetry,
        ecosystem: &PYTHON,
        programs: &["poetry"],
        markers: &["poetry.lock"],
        locks: &["poetry.lock"],
        setup: Some("poetry install --no-interaction"),
        relock: Some("poetry lock --no-interaction"),
        check: "poetry run pytest",
        verbs: &[],
        build_cache: None,
        shared_caches: &[cache(XDG_CACHE, "pypoetry")],
    },
    Toolchain {
        tool: Tool::Pip,
        ecosystem: &PYTHON,
        programs: &["python3"],
        markers: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt"],
        locks: &[],
        setup: Some("python3 -m venv .venv"),
        relock: None,
        check: "pytest",
        verbs: &[],
        build_cache: None,
        shared_caches: &[cache(XDG_CACHE, "pip")],
    },
    Toolchain {
        tool: Tool::Maven,
        ecosystem: &JVM,
        programs: &["mvn", "mvnw"],
        markers: &["pom.xml"],
        locks: &[],
        setup: None,
        relock: None,
        check: "mvn test",
        verbs: &["test", "verify", "package", "compile", "install"],
        // Its `target` keeps the classes and resources of files that are gone.
        build_cache: None,
        shared_caches: &[cache(("MAVEN_USER_HOME", "~/.m2"), "repository")],
    },
    Toolchain {
        tool: Tool::Gradle,
        ecosystem: &JVM,
        programs: &["gradle", "gradlew"],
        markers: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        locks: &["gradle.lockfile"],
        setup: None,
        relock: None,
        check: "gradle test",
        verbs: &["test", "check", "build", "compile"],
        build_cache: Some(".gradle"),
        shared_caches: &[cache(("GRADLE_USER_HOME", "~/.gradle"), "")],
    },
    Toolchain {
        tool: Tool::Make,
        ecosystem: &MAKE,
        programs: &["make", "gmake"],
        markers: &["GNUmakefile", "makefile", "Makefile"],
        locks: &[],
        setup: None,
        relock: None,
        check: "make",
        verbs: &["test", "tests", "check", "lint", "build", "all", "ci"],
        build_cache: None,
        shared_caches: &[],
    },
];

impl Tool {
    /// Its row of [`ALL`].
    pub fn toolchain(self) -> &'static Toolchain {
        &ALL[self as usize]
    }
}

impl Toolchain {
    /// The name of its program.
    pub fn program(&self) -> &'static str {
        self.programs[0]
    }

    /// All that somebody who works with it runs.
    pub fn everyday_programs(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.program()].into_iter().chain(self.ecosystem.programs.iter().copied())
    }

    /// Whether the project in `dir` pins its dependencies. A Go module does, though it has no sums until the first.
    pub fn pins_in(&self, dir: &Path) -> bool {
        self.tool == Tool::Go || self.locks.iter().any(|lock| dir.join(lock).exists())
    }

    /// Whether `file` is one of its manifests, and not a lock file.
    pub fn is_described_by(&self, file: &Path) -> bool {
        file.file_name().is_some_and(|name| any_of(self.ecosystem.manifests.iter()).is_match(name))
    }
}

/// The toolchains of a project, one for each ecosystem. `has` says whether a file is at its top.
pub fn recognise(has: impl Fn(&str) -> bool) -> Vec<&'static Toolchain> {
    let mut found: Vec<_> = ALL.iter().filter(|row| row.markers.iter().any(|file| has(file))).collect();
    found.dedup_by_key(|row| row.ecosystem);
    found
}

/// The toolchains of the project in `dir`.
pub fn used_in(dir: &Path) -> Vec<&'static Toolchain> {
    recognise(|file| dir.join(file).exists())
}

/// The build cache beside `file`, if that is the marker of a tool that has one.
pub fn build_cache_beside(file: &Path) -> Option<PathBuf> {
    let name = file.file_name()?.to_str()?;
    let cache = ALL.iter().filter(|row| row.markers.contains(&name)).find_map(|row| row.build_cache)?;
    Some(file.with_file_name(cache))
}

/// Whether a folder of this name is filled by a tool, and never by hand.
pub fn is_generated_folder(name: &OsStr) -> bool {
    let mut folders = ALL.iter().flat_map(|row| [row.ecosystem.provides, row.build_cache]).flatten();
    folders.any(|folder| name == folder)
}

/// The shared caches of each tool that has a marker among `files`, where `~` is the home directory.
pub fn shared_caches<'f>(files: impl IntoIterator<Item = &'f Path>) -> Vec<PathBuf> {
    let names: HashSet<&OsStr> = files.into_iter().filter_map(Path::file_name).collect();
    let home = inherited::variable("HOME");
    let mut caches = Vec::new();
    let used = recognise(|marker| names.contains(OsStr::new(marker)));
    for SharedCache { root: (variable, usual), inside } in used.iter().flat_map(|row| row.shared_caches) {
        let root = inherited::variable(variable).map_or_else(|| PathBuf::from(usual), PathBuf::from);
        let in_home = home.as_ref().and_then(|home| Some(Path::new("~").join(root.strip_prefix(home).ok()?)));
        caches.push(in_home.unwrap_or(root).join(inside).components().collect());
    }
    caches
}

/// The variables that a sandboxed tool needs in order to use its cache among `writable`. Unless it is told of its store,
/// pnpm tries to write beside that, and on failing makes another in the project.
pub fn cache_variables(writable: &[PathBuf]) -> impl Iterator<Item = (&'static str, &PathBuf)> {
    let store = writable.iter().find(|path| path.ends_with(PNPM_STORE));
    ["npm_config_store_dir", "pnpm_config_store_dir"].into_iter().filter_map(move |name| Some((name, store?)))
}

/// Whether a change to this file may change what set-up installs: it is a manifest or a lock file.
/// Given a path with its folders, this also knows the likes of `requirements/test.txt`.
pub fn is_manifest(file_name: &str) -> bool {
    let mut parts = file_name.rsplit('/');
    let name = parts.next().unwrap_or(file_name);
    static NAMES: LazyLock<GlobSet> =
        LazyLock::new(|| any_of(ALL.iter().flat_map(|row| row.ecosystem.manifests.iter().chain(row.locks))));
    parts.next() == Some("requirements") || NAMES.is_match(name)
}

/// Whether the file at `path` is a lock file.
pub fn is_lock_file(path: &str) -> bool {
    ALL.iter().flat_map(|row| row.locks).any(|lock| Path::new(path).ends_with(lock))
}

/// Whether the file at `path` is only there to be read by people.
pub fn is_document(path: &str) -> bool {
    static DOCUMENT: Pattern = Pattern::new(
        r"(?ix) \.(?:mdx?|markdown|rst|adoc|png|jpe?g|gif|svg|pdf)$ | ^(?:docs?|news|changes|changelog[\w.]*|\.github)/
        | (?:^|/)(?:readme|change(?:s|log)|news|history|licen[cs]e[\w-]*|copying|authors|contribut\w*|notice|todo|codeowners)(?:\.txt)?$
        | (?:^|/)\.(?:gitignore|editorconfig|mailmap)$",
    );
    DOCUMENT.is_in(path)
}

/// Whether `file` is in a programming language.
pub fn is_code(file: &Path) -> bool {
    ALL.iter().any(|row| has_extension(file, row.ecosystem.sources)) || has_extension(file, &OTHER_SOURCES)
}

/// Whether `path` is, or is in, a folder at the top that holds no part of the product.
pub fn is_auxiliary(path: &Path) -> bool {
    path.iter().next().is_some_and(|top| AUXILIARY.iter().any(|folder| top == *folder))
}

/// Whether the name of `file` ends in one of `extensions`.
pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|each| own.eq_ignore_ascii_case(each)))
}

/// Matches what any of `globs` does, in any letter case.
fn any_of<'g>(globs: impl Iterator<Item = &'g &'g str>) -> GlobSet {
    GlobSet::new(globs.filter_map(|glob| GlobBuilder::new(glob).case_insensitive(true).build().ok()))
        .unwrap_or_default()
}

/// A folder that a project's checks usually need, and that its worktree lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing {
    /// Such as `node_modules`.
    pub folder: &'static str,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a new worktree has no {}, which the check probably needs; `fleet init` finds the `setup` that \
             provides it",
            self.folder
        )
    }
}

/// Why a check may have failed in the new worktree whose project is in `dir`.
pub fn probably_missing(dir: &Path) -> Option<Missing> {
    // The packages of a monorepo may share one such folder, anywhere up to the worktree's root.
    let depth = dir.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
    let exists = |folder: &str| dir.ancestors().take(depth + 1).any(|dir| dir.join(folder).exists());
    let mut needed = used_in(dir).into_iter().filter_map(|row| row.ecosystem.provides);
    needed.find(|folder| !exists(folder)).map(|folder| Missing { folder })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_finds_its_own_row() {
        assert!(ALL.iter().all(|row| row.tool.toolchain() == row && !row.program().is_empty()));
    }

    #[test]
    fn a_lock_file_chooses_among_the_tools_of_an_ecosystem() {
        let tools = |files: &[&str]| -> Vec<Tool> {
            recognise(|file| files.contains(&file)).iter().map(|row| row.tool).collect()
        };
        assert_eq!(tools(&["package.json"]), [Tool::Npm]);
        assert_eq!(tools(&["package.json", "yarn.lock"]), [Tool::Yarn]);
        assert_eq!(tools(&["pyproject.toml", "uv.lock", "Cargo.toml"]), [Tool::Cargo, Tool::Uv]);
    }

    #[test]
    fn manifests_and_lock_files_are_known_by_name() {
        for name in
            ["Cargo.lock", "web/package.json", "dev-requirements.txt", "requirements/ci.txt", "makefile"]
        {
            assert!(is_manifest(name), "{name}");
        }
        for name in ["main.rs", "notes.txt", "docs/requirements.md", ""] {
            assert!(!is_manifest(name), "{name}");
        }
    }

    #[test]
    fn a_package_is_served_by_the_folder_at_its_worktrees_root() {
        let root = tempfile::tempdir().unwrap();
        let package = root.path().join("web");
        std::fs::create_dir(&package).unwrap();
        std::fs::write(root.path().join(".git"), "").unwrap();
        std::fs::write(package.join("package.json"), "{}").unwrap();
        assert_eq!(probably_missing(&package), Some(Missing { folder: "node_modules" }));
        std::fs::create_dir(root.path().join("node_modules")).unwrap();
        assert_eq!(probably_missing(&package), None);
    }
}
