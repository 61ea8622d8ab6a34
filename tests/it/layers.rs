//! The shape of the source: imports point down the layers and never in a circle, and the rules are pure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use syn::visit::{self, Visit};

/// The files of these folders may not import each other in a circle.
const WITHOUT_CYCLES: [&str; 6] = ["dispatch", "land", "remote", "run", "ship", "team::rules"];
/// The layers inside `team`, the lowest first. All but the last are pure.
const TEAM: [&str; 5] = ["team::model", "team::rules", "team::plan", "team::text", "team::store"];
/// What reaches outside the process, or asks the time.
const IMPURE: [&str; 14] = [
    "std::fs",
    "std::io",
    "std::env",
    "std::net",
    "std::process",
    "std::thread",
    "std::time::Instant",
    "std::time::SystemTime",
    "base::time::Time::now",
    "base::time::SystemClock",
    "base::process",
    "base::name::random",
    "hub::Hub",
    "git::Checkout",
];
const IMPURE_METHODS: [&str; 8] =
    ["exists", "is_file", "is_dir", "canonicalize", "metadata", "read_dir", "elapsed", "project"];

/// What one file names, less its tests. Paths are written from the crate's root, as in `team::model::Task`.
#[derive(Default)]
struct Module {
    name: String,
    children: BTreeSet<String>,
    /// What each `use` brings in, by the name that it has here.
    imports: BTreeMap<String, String>,
    globs: Vec<String>,
    /// Every path in its code, and in a `use` that is not a re-export.
    paths: BTreeSet<String>,
    methods: BTreeSet<String>,
    /// The types that it has an inherent `impl` for.
    impls: BTreeSet<String>,
}

static MODULES: LazyLock<BTreeMap<String, Module>> = LazyLock::new(|| {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for file in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let Some(name) = file.path().strip_prefix(&src).unwrap().to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        if !name.split(['/', ':']).any(|part| part == "tests" || part == "night_tests")
            && !["lib", "fuzz"].contains(&name)
            && !name.starts_with("bin/")
        {
            let name = name.trim_end_matches("/mod").replace('/', "::");
            modules
                .insert(name.clone(), Module::parse(&name, &std::fs::read_to_string(file.path()).unwrap()));
        }
    }
    modules
});

impl Module {
    fn parse(name: &str, code: &str) -> Self {
        let file = syn::parse_file(code).unwrap();
        let mut module = Self { name: name.to_owned(), ..Self::default() };
        for item in &file.items {
            if let syn::Item::Mod(child) = item {
                module.children.insert(child.ident.to_string());
            }
        }
        module.visit_file(&file);
        module
    }

    fn absolute(&self, path: &str) -> String {
        let (first, rest) =
            path.split_once("::").map_or((path, String::new()), |(first, rest)| (first, format!("::{rest}")));
        match first {
            "crate" => rest.trim_start_matches("::").to_owned(),
            "self" => format!("{}{rest}", self.name),
            "super" => {
                let mut base: Vec<&str> = self.name.split("::").collect();
                let ups = path.split("::").take_while(|part| *part == "super").count();
                base.truncate(base.len() - ups);
                base.into_iter().chain(path.split("::").skip(ups)).collect::<Vec<_>>().join("::")
            }
            _ if self.children.contains(first) && !rest.is_empty() => format!("{}::{path}", self.name),
            _ => self.imports.get(first).map_or(path.to_owned(), |imported| format!("{imported}{rest}")),
        }
    }

    fn import(&mut self, prefix: &str, tree: &syn::UseTree, is_export: bool) {
        let (name, alias) = match tree {
            syn::UseTree::Path(path) => {
                return self.import(&format!("{prefix}{}::", path.ident), &path.tree, is_export);
            }
            syn::UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(prefix, tree, is_export);
                }
                return;
            }
            syn::UseTree::Glob(_) => {
                return self.globs.push(self.absolute(prefix).trim_end_matches("::").to_owned());
            }
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let path = self.absolute(format!("{prefix}{name}").trim_end_matches("::self"));
        self.imports
            .insert(alias.unwrap_or_else(|| path.rsplit("::").next().unwrap().to_owned()), path.clone());
        if !is_export {
            self.paths.insert(path);
        }
    }

    /// The files that define what it names.
    fn dependencies(&self) -> BTreeSet<&'static str> {
        self.paths.iter().filter_map(|path| home(path)).filter(|home| *home != self.name).collect()
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import("", &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(own)) = (&item.trait_, &*item.self_ty) {
            self.impls.insert(own.path.segments.last().unwrap().ident.to_string());
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let written: Vec<String> =
                path.segments.iter().map(|segment| segment.ident.to_string()).collect();
            self.paths.insert(self.absolute(&written.join("::")));
        }
        visit::visit_path(self, path);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.methods.insert(call.method.to_string());
        visit::visit_expr_method_call(self, call);
    }

    /// The arguments of `format!`, `vec!` and their like are expressions.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let list = syn::punctuated::Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated;
        for argument in call.parse_body_with(list).iter().flatten() {
            self.visit_expr(argument);
        }
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The file that defines `path`, past any re-exports. `None` if it is another crate's.
fn home(path: &str) -> Option<&'static str> {
    let module = MODULES.values().rfind(|module| is_within(path, &module.name))?;
    let rest = path[module.name.len()..].trim_start_matches("::");
    let item = rest.split("::").next().unwrap();
    if let Some(imported) = module.imports.get(item) {
        return home(&format!("{imported}{}", &rest[item.len()..]));
    }
    let has_it = |glob: &&String| {
        MODULES.get(*glob).is_some_and(|from| from.imports.contains_key(item) || from.children.contains(item))
    };
    module.globs.iter().find(has_it).map_or(Some(&module.name), |glob| home(&format!("{glob}::{rest}")))
}

fn modules_in(folder: &str) -> impl Iterator<Item = &'static Module> {
    MODULES.values().filter(move |module| is_within(&module.name, folder))
}

/// Each import that goes to a higher one of `layers`, or to another folder of the same.
fn upward(layers: &[Vec<&str>]) -> Vec<String> {
    let mut found = Vec::new();
    for (height, layer) in layers.iter().enumerate() {
        for own in layer {
            for module in modules_in(own) {
                let is_up = |used: &&str| {
                    !is_within(used, own)
                        && layers[height..].concat().iter().any(|other| is_within(used, other))
                };
                found.extend(
                    module
                        .dependencies()
                        .into_iter()
                        .filter(is_up)
                        .map(|used| format!("{} -> {used}", module.name)),
                );
            }
        }
    }
    found
}

#[test]
fn the_parser_sees_through_groups_aliases_and_macros() {
    let code = "use crate::{land::Lander, base::time::{self, Time as T}}; fn f() { vec![T::now()]; super::Team::new(); }";
    let module = Module::parse("team::rules", code);
    assert!(module.paths.contains("base::time::Time::now"), "{:?}", module.paths);
    assert_eq!(module.dependencies(), BTreeSet::from(["base::time", "land::lander", "team::model::team"]));
}

#[test]
fn imports_point_down_the_layers_that_lib_rs_lists() {
    let rows = include_str!("../../src/lib.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("//! | `")?.split_once("` |"));
    let layers: Vec<Vec<&str>> = rows.map(|(names, _)| names.split("`, `").collect()).rev().collect();
    let unlisted = MODULES.keys().find(|name| !layers.concat().iter().any(|folder| is_within(name, folder)));
    assert_eq!(unlisted, None);
    assert_eq!(upward(&layers), [""; 0]);
    assert_eq!(upward(&TEAM.map(|folder| vec![folder])), [""; 0]);
    // The merge queue knows no journal and no mail.
    assert_eq!(upward(&[vec!["land"], vec!["team::store"]]), [""; 0]);
    assert_eq!(upward(&[vec!["land"], vec!["mail"]]), [""; 0]);
}

#[test]
fn no_files_of_the_run_import_each_other_in_a_circle() {
    for folder in WITHOUT_CYCLES {
        let mut left: BTreeMap<&str, _> =
            modules_in(folder).map(|module| (&*module.name, module.dependencies())).collect();
        assert!(left.len() > 5, "{folder}");
        let is_on_no_cycle = |name: &str, left: &BTreeMap<&str, BTreeSet<&str>>| {
            left[name].iter().all(|used| !left.contains_key(used))
                || left.values().all(|used| !used.contains(name))
        };
        while let Some(name) = left.keys().copied().find(|name| is_on_no_cycle(name, &left)) {
            left.remove(name);
        }
        assert!(left.is_empty(), "{:?}", left.keys());
    }
}

#[test]
fn the_model_the_rules_and_the_reconciler_have_no_files_processes_or_clock() {
    for module in TEAM[..4].iter().chain(&["dispatch::reconcile"]).flat_map(|folder| modules_in(folder)) {
        let impure = module.paths.iter().find(|path| IMPURE.iter().any(|impure| is_within(path, impure)));
        let called = module.methods.iter().find(|method| IMPURE_METHODS.contains(&method.as_str()));
        assert_eq!(impure.or(called), None, "in {}", module.name);
    }
}

#[test]
fn only_the_model_gives_a_team_methods() {
    for module in MODULES.values().filter(|module| module.impls.contains("Team")) {
        assert!(is_within(&module.name, TEAM[0]), "{}", module.name);
    }
}

#[test]
fn only_the_command_line_prints_or_reads_the_environment() {
    let outside = ["env::var", "env::args", "env::current_dir", "io::stdout", "io::stderr", "io::stdin"];
    for module in
        MODULES.values().filter(|module| !is_within(&module.name, "cli") && module.name != "base::inherited")
    {
        let found = module
            .paths
            .iter()
            .find(|path| outside.iter().any(|name| path.starts_with(&format!("std::{name}"))));
        assert_eq!(found, None, "in {}", module.name);
    }
}

#[test]
fn only_the_harness_layer_tells_one_vendor_from_another() {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let names = ["Claude", "Codex", "Gemini", "OpenCode", "Cursor"].map(|name| format!("Harness::{name}"));
    let variables = ["\"CLAUDE_", "\"CODEX_", "\"GEMINI_", "\"OPENCODE_", "\"CURSOR_"].map(String::from);
    let files = walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap);
    for file in files.filter(|file| !file.path().starts_with(src.join("harness"))) {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let code = text.split("#[cfg(test)]").next().unwrap();
        let found = names.iter().chain(&variables).find(|word| code.contains(*word));
        assert_eq!(found, None, "in {}", file.path().display());
    }
}
