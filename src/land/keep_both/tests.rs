use super::*;

/// Each side puts its lines between `top` and `end`.
fn merged(path: &str, ours: &str, theirs: &str) -> Option<String> {
    let file = |lines: &str| format!("top\n{lines}end\n");
    keep_both(path, &crate::git::pieces(&file(""), &file(ours), &file(theirs))?)
}

#[test]
fn both_are_kept_unless_they_define_one_name() {
    for (path, ours, theirs) in [
        ("CHANGELOG.md", "- fix: one\r\n", "- fix: two\r\n"),
        ("CHANGES.rst", "One\n=======\n", "Two\n=======\n"),
        ("a.py", "def one():\n    x = 1\n", "def two():\n    x = 2\n"),
        ("a.rs", "#[test]\npub(crate) fn one() {\n}\n", "#[test]\npub(crate) fn two() {\n}\n"),
        ("a.go", "func (c Cart) One() {}\n", "func (c Cart) Two() {}\n"),
        ("package.json", "  \"a\": \"1\",\n", "  \"b\": \"1\",\n"),
        ("ci.yml", "- name: one\n  run: a\n", "- name: two\n  run: b\n"),
        ("a.toml", "[one]\nx = 1\n", "[two]\nx = 1\n"),
        ("a.rb", "def one\n  1\nend\n", "def two\n  1\nend\n"),
        ("a.py", "from json import load\n", "from json import dump\n"),
        ("a.toml", "[[bin]]\nname = 1\n", "[[bin]]\nname = 2\n"),
        ("a.ts", "/**\n * A.\n */\nfunction a() {}\n", "/**\n * B.\n */\nfunction b() {}\n"),
        ("a.rs", "    C::A => a(),\n", "    C::B => b(),\n"),
        ("a.rs", "pub const fn a() {}\n", "pub const fn b() {}\n"),
        ("a.go", "\t{\n\t\tname: 1,\n\t},\n", "\t{\n\t\tname: 2,\n\t},\n"),
        ("a.go", "func (a A) Error() {}\n", "func (b *B) Error() {}\n"),
        ("A.java", "  static final int A = 1;\n", "  static final int B = 1;\n"),
        ("A.java", "  public static int a() {}\n", "  public static int b() {}\n"),
        ("a.test.js", "it(\"doesn't add\", f)\n", "it(\"doesn't fail\", f)\n"),
        ("Makefile", ".PHONY: a\na:\n\tone\n", ".PHONY: b\nb:\n\ttwo\n"),
        ("README.md", "## One\n### Use\n```sh\na\n```\n", "## Two\n### Use\n```sh\nb\n```\n"),
    ] {
        assert_eq!(merged(path, ours, theirs), Some(format!("top\n{ours}{theirs}end\n")), "{ours}");
    }
    for (path, ours, theirs) in [
        ("README.md", "## Use\nThus.\n", "## Use\nOr so.\n"),
        ("a.py", "@app.get('/a')\ndef one(): pass\n", "@app.get('/a')\ndef two(): pass\n"),
        ("a.css", ".a {\n  top: 1;\n}\n", ".a {\n  top: 2;\n}\n"),
        ("a.sql", "CREATE TABLE a (\n  b INT\n);\n", "create table a (\n  c INT\n);\n"),
        ("a.py", "elif a == 1:\n    one()\n", "elif a == 1:\n    two()\n"),
        ("a.py", "from a import (\n    parse,\n)\n", "from b import (\n    parse,\n)\n"),
        ("a.rs", "    C::A => a(),\n", "    C::A => b(),\n"),
        ("a.go", "func (a A) Error() {}\n", "func (b *A) Error() { b() }\n"),
        ("a.py", "    async def one(self):\n        pass\n", "    def one(self, x):\n        pass\n"),
        ("a.py", "LIMIT = 1\n", "LIMIT: int = 2\n"),
        ("a.ts", "export const a = 1\n", "export function a() {}\n"),
        ("a.test.js", "it('adds', f)\n", "it('adds', g)\n"),
        ("a.sh", "one() { a; }\n", "one() { b; }\n"),
        ("A.java", "  public int one(int a) {}\n", "  private void one(int a) {}\n"),
        ("package.json", "  \"@a/b\": \"1\",\n", "  \"@a/b\": \"2\",\n"),
        ("requirements.txt", "six==1\n", "six>=2\n"),
        ("a.toml", "[one]\nx = 1\n", "[one]\ny = 2\n"),
        ("requirements.txt", "six\n", "six==1\n"),
        ("a.json", "  \"Sign in\": 1,\n", "  \"Sign in\": 2,\n"),
        ("a.js", "  size(x) { return 1 }\n", "  size(y) { return 2 }\n"),
        ("a.js", "import { read, parse } from 'csv'\n", "import { parse } from 'yaml'\n"),
        ("a.py", "from json import loads\n", "from pickle import load as loads\n"),
        ("a.py", "    def size(self): pass\nX = 1\n", "    def size(self, x): pass\n"),
        ("a.py", "    charge(order)\n    log(order)\n", "    charge(order)\n    mail(order)\n"),
    ] {
        assert_eq!(merged(path, ours, theirs), None, "{ours}");
    }
}

#[test]
fn no_line_ends_up_in_what_the_other_side_has_begun() {
    for (path, begins, plain) in [
        ("a.py", "    def one(self): pass\n\ndef helper():\n    return\n", "    def two(self): pass\n"),
        ("a.toml", "one = 1\n[table]\nx = 1\n", "two = 2\n"),
        ("CHANGELOG.md", "## 1.2\n", "- two\n"),
        ("CHANGES.rst", "1.2\n---\n", "- two\n"),
        ("a.yml", "allow:\n- x\n", "- two\n"),
        ("a.yml", "---\nkind: B\n", "replicas: 3\n"),
        ("a.go", "\treturn\n", "\taudit()\n"),
        ("a.py", "if __name__ == '__main__':\n    main()\n", "def two(): pass\n"),
        ("Dockerfile", "FROM nginx\n", "USER app\n"),
        ("a.c", "  case 1:\n", "  case 2:\n    two();\n    break;\n"),
        ("a.rs", "    #[serde(skip)]\n", "    email: String,\n"),
        ("a.rs", "/// Of the next.\n", "fn new() {}\n\n"),
        ("a.py", "@allow(\n    'admin',\n)\n", "def health():\n    return 1\n\n"),
    ] {
        let expected = Some(format!("top\n{plain}{begins}end\n"));
        assert_eq!((merged(path, begins, plain), merged(path, plain, begins)), (expected.clone(), expected));
    }
    assert_eq!(merged("a.py", "    a = 1\nclass One: pass\n", "    b = 1\nclass Two: pass\n"), None);
}

/// Each side puts its lines at the `@@` of `file`.
fn merged_in(path: &str, file: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base, ours, theirs] = ["", ours, theirs].map(|lines| file.replace("@@", lines));
    keep_both(path, &git::pieces(&base, &ours, &theirs)?)
}

#[test]
fn an_attribute_may_be_shared_or_handed_on() {
    let file = "#[test]\n@@fn old() {}\n";
    for (ours, theirs) in [("fn a() {}\n#[test]\n", "fn b() {}\n#[test]\n"), ("#[a]\n", "#[b]\n")] {
        assert_eq!(merged_in("a.rs", file, ours, theirs), Some(file.replace("@@", &[ours, theirs].concat())));
    }
    assert_eq!(merged_in("a.rs", file, "fn a() {}\n#[a]\n", "fn b() {}\n#[b]\n"), None);
}

#[test]
fn two_lists_share_their_new_heading() {
    let [one, two, both] =
        ["- one\n", "- two\n", "- one\n- two\n"].map(|list| format!("\n### Added\n\n{list}\n"));
    assert_eq!(merged("CHANGELOG.md", &one, &two), Some(format!("top\n{both}end\n")));
}

#[test]
fn the_result_must_parse() {
    let [base, ours, theirs] =
        ["\"m\": 1", "\"a\": 1,\n\"m\": 1", "\"m\": 1,\n\"a\": 2"].map(|keys| format!("{{\n{keys}\n}}\n"));
    assert_eq!(keep_both("a.json", &git::pieces(&base, &ours, &theirs).unwrap()), None);
    assert_eq!(merged_in("a.toml", "[all]\n@@", "b = 1\n", "[all.b]\nc = 2\n"), None);
    assert_eq!(merged_in("a.yml", "a: 1\n@@", "b c: 1\n", "b c: 2\n"), None);
    assert_eq!(merged_in("a.js", "f([\n@@])\n", "  a\n", "  b\n"), None);
}

#[test]
fn json_gets_the_commas_that_it_needs() {
    let file = "{\r\n  \"a\": {\r\n    \"m\": 1@@\r\n  }\r\n}\r\n";
    let (y, z) = (",\r\n    \"y\": 1", ",\r\n    \"z\": {\r\n      \"a\": 1\r\n    }");
    assert_eq!(merged_in("a.json", file, y, z), Some(file.replace("@@", &[y, z].concat())));
    assert_eq!(merged_in("a.json", file, y, &y.replace('1', "2")), None);
    assert_eq!(merged_in("a.json", file, y, "0"), None);
    assert_eq!(merged_in("a.json", "[\n@@]\n", "  1\n", "  2\n").unwrap(), "[\n  1,\n  2\n]\n");
}

#[test]
fn a_line_that_either_side_has_changed_needs_judgement() {
    let pieces = crate::git::pieces("a\nb\n", "a\nnew\nb\n", "a\nchanged\n").unwrap();
    assert_eq!(keep_both("notes.md", &pieces), None);
}
