//! The files that a check runs, as opposed to those that it only reads or puts to the test.

use std::collections::{BTreeSet, HashSet};

use crate::base::pattern::Pattern;
use crate::base::process::is_shell;
use crate::base::shell::{Call, Script};
use crate::flags::join;

/// Words that run the command which follows them.
const RUNNERS: [&str; 12] =
    ["npx", "bunx", "uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "bundle", "coverage", "cross-env", "go"];

static INTERPRETER: Pattern = Pattern::new(
    r"^(?:\.|source|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|bats|pwsh|Rscript)$",
);

/// The name of a script that judges, and is not itself what is being judged.
static JUDGE: Pattern =
    Pattern::new(r"(?i)test|check|lint|verif|valid|spec|assert|(?:^|[/._-])(?:ci|run|qa)(?:$|[/._-])");

/// Options whose value is a file that says how the tool is to judge.
const CONFIGURING: [&str; 5] = ["--config", "--config-file", "--rcfile", "--project", "--require"];

/// Each program that runs recipes, and the files in which it looks for them.
const RECIPES: [(&[&str], &[&str]); 3] = [
    (&["make", "gmake"], &["GNUmakefile", "makefile", "Makefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
];

const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// The files among `tracked` that `checks` run, from `folder`. `read` gives the text of one.
pub(in crate::flags) fn run_by(
    checks: &[String],
    folder: &str,
    tracked: &BTreeSet<String>,
    read: &dyn Fn(&str) -> Option<String>,
) -> BTreeSet<String> {
    let place = Place { dir: folder.to_owned(), script: None };
    let commands = checks.iter().map(|check| (check.clone(), place.clone())).collect();
    let mut search = Search { tracked, read, commands, found: BTreeSet::new() };
    let mut seen = HashSet::new();
    while let Some((text, place)) = search.commands.pop() {
        if seen.insert((text.clone(), place.script.clone())) {
            for call in &Script::read(&text).calls {
                search.follow(call, &place);
            }
        }
    }
    search.found
}

struct Search<'s> {
    tracked: &'s BTreeSet<String>,
    read: &'s dyn Fn(&str) -> Option<String>,
    /// Shell text that is still to be read.
    commands: Vec<(String, Place)>,
    found: BTreeSet<String>,
}

#[derive(Clone)]
struct Place {
    dir: String,
    /// The script that the text is, unless it is a check or a recipe.
    script: Option<String>,
}

impl Search<'_> {
    fn follow(&mut self, call: &Call, place: &Place) {
        let dir = join(&place.dir, &call.dir.to_string_lossy());
        let args: Vec<_> = call.args.iter().map(String::as_str).collect();
        for word in scripts_named(&call.path, &args) {
            // A script whose output is looked at, or that another script calls, may well be the product.
            let is_direct = place.script.is_none() && !call.captured;
            let Some(script) = self.locate(&word, &dir, place).filter(|file| is_direct || JUDGE.is_in(file))
            else {
                continue;
            };
            let text = (self.read)(&script).filter(|text| is_shell_text(&script, text));
            self.commands
                .extend(text.map(|text| (text, Place { dir: dir.clone(), script: Some(script.clone()) })));
            self.found.insert(script);
        }
        self.found.extend(value_of(&args, &CONFIGURING).and_then(|file| self.locate(file, &dir, place)));
        let program = call.program.as_str();
        if let Some((_, names)) = RECIPES.iter().find(|(programs, _)| programs.contains(&program)) {
            let dir = join(&dir, value_of(&args, &["-C", "--directory"]).unwrap_or_default());
            let given = value_of(&args, &["-f", "--file", "--justfile"]);
            let file = given.iter().chain(*names).find_map(|name| self.locate(name, &dir, place));
            if let Some(file) = file {
                self.follow_recipes(file, &dir);
            }
        } else if PACKAGE_MANAGERS.contains(&program) {
            let dir = join(&dir, value_of(&args, &["--prefix", "-C", "--dir", "--cwd"]).unwrap_or_default());
            self.follow_package(&args, &dir);
        }
    }

    /// Which recipes a run reaches is not worked out, so of their scripts only those count whose names say so.
    fn follow_recipes(&mut self, file: String, dir: &str) {
        let text = (self.read)(&file).unwrap_or_default();
        let place = Place { dir: dir.to_owned(), script: Some(file.clone()) };
        for line in text.lines() {
            let command = line.trim_start().trim_start_matches(['@', '-', '+']);
            match line.strip_prefix("include ") {
                Some(included) => self.found.extend(self.locate(included.trim(), dir, &place)),
                None if line.starts_with(char::is_whitespace) => {
                    self.commands.push((command.to_owned(), place.clone()))
                }
                None => {}
            }
        }
        self.found.insert(file);
    }

    fn follow_package(&mut self, args: &[&str], dir: &str) {
        let text = (self.read)(&join(dir, "package.json")).unwrap_or_default();
        let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let names = args.iter().map(|arg| if *arg == "t" { "test" } else { arg });
        let names = names.flat_map(|name| ["pre", "", "post"].map(|stage| format!("{stage}{name}")));
        let commands = names.filter_map(|name| Some(package["scripts"][name].as_str()?.to_owned()));
        self.commands.extend(commands.map(|command| (command, Place { dir: dir.to_owned(), script: None })));
    }

    /// The tracked file that `word` names. What a variable or a substitution stands for is guessed at:
    /// the script's own folder, or the top.
    fn locate(&self, word: &str, dir: &str, place: &Place) -> Option<String> {
        let known =
            word.rfind(['$', ')', '`']).map_or(Some(word), |at| Some(word[at..].split_once('/')?.1))?;
        let beside = place.script.iter().map(|script| join(script, ".."));
        let dirs = [dir.to_owned()].into_iter().chain(beside).chain([place.dir.clone(), String::new()]);
        dirs.map(|dir| join(&dir, known)).find(|path| self.tracked.contains(path))
    }
}

/// The paths at which the script may be that a call runs.
fn scripts_named(program: &str, args: &[&str]) -> Vec<String> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let first = args.iter().position(|arg| {
        !arg.starts_with('-') && !arg.contains('=') && !["run", "exec", "pipefail"].contains(arg)
    });
    let (options, rest) = args.split_at(first.unwrap_or(args.len()));
    let mut named = match rest {
        [inner, rest @ ..] if RUNNERS.contains(&name) => {
            [vec![(*inner).to_owned()], scripts_named(inner, rest)].concat()
        }
        // With these an interpreter only reads the file.
        _ if options.iter().any(|option| ["-n", "--check", "-c"].contains(option)) => Vec::new(),
        [module, ..] if name.starts_with("python") && options.contains(&"-m") => {
            [".py", "/__main__.py"].map(|end| module.replace('.', "/") + end).into()
        }
        [script, ..] if is_shell(name) || INTERPRETER.is_in(name) => vec![(*script).to_owned()],
        _ => Vec::new(),
    };
    if program.contains('/') {
        named.push(program.to_owned());
    }
    named
}

fn value_of<'a>(args: &[&'a str], options: &[&str]) -> Option<&'a str> {
    args.iter().enumerate().find_map(|(at, arg)| match arg.split_once('=') {
        Some((option, value)) => options.contains(&option).then_some(value),
        None if options.contains(arg) => args.get(at + 1).copied(),
        None => None,
    })
}

fn is_shell_text(path: &str, text: &str) -> bool {
    match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(interpreter) => interpreter.split(['/', ' ']).any(is_shell),
        None => path
            .rsplit('/')
            .next()
            .and_then(|name| name.rsplit_once('.'))
            .is_none_or(|(_, end)| is_shell(end)),
    }
}

#[cfg(test)]
mod tests {
    const FILES: [(&str, &str); 12] = [
        (
            "ci/run",
            "#!/usr/bin/env bash\ncd \"$(dirname \"$0\")/..\"\nscripts/lint\n. \"$ROOT/calc.sh\"\nci/run",
        ),
        ("scripts/lint", "grep -q x notes"),
        ("calc.sh", ""),
        ("notes", ""),
        ("all.py", "sh('scripts/lint')"),
        ("tools/judge/__main__.py", ""),
        ("Makefile", "include rules.mk\ntest:\n\t@scripts/lint\n\tsh calc.sh"),
        ("rules.mk", ""),
        (
            "web/package.json",
            r#"{"scripts": {"test": "npm run unit", "unit": "node all.js", "start": "node app.js"}}"#,
        ),
        ("web/all.js", ""),
        ("web/app.js", ""),
        ("web/rules.json", ""),
    ];

    #[test]
    fn a_script_that_is_run_counts_and_one_that_is_read_or_tested_does_not() {
        let tracked = FILES.iter().map(|(path, _)| path.to_string()).collect();
        let read =
            |path: &str| FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| text.to_string());
        for (check, folder, scripts) in [
            ("./ci/run", "", "ci/run scripts/lint"),
            ("A=1 timeout 9 sh -e calc.sh", "", "calc.sh"),
            ("uv run python -u all.py notes", "", "all.py"),
            ("python3 -m tools.judge", "", "tools/judge/__main__.py"),
            ("make -j4 test", "", "Makefile rules.mk scripts/lint"),
            ("npm test", "web", "web/all.js"),
            ("cd web && npx eslint --config=rules.json app.js", "", "web/rules.json"),
            ("grep -q x notes && sh -n calc.sh && shellcheck calc.sh && sh new.sh", "", ""),
            (r#"test "$(sh calc.sh 2)" = 4 && sh calc.sh | grep 0"#, "", ""),
            ("scripts/lint | tee log", "", "scripts/lint"),
        ] {
            let found = super::run_by(&[check.to_owned()], folder, &tracked, &read);
            assert_eq!(Vec::from_iter(found).join(" "), scripts, "{check}");
        }
    }
}
