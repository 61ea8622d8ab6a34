use std::collections::BTreeSet;

use proptest::prelude::*;

use super::{Source, Tier};

fn parsed(path: &str, text: &str) -> Source {
    Source::parse(path, text.into()).unwrap()
}

/// Each fault of `tier`, as the line that it leaves. The lines that end in `~` are the changed ones.
fn broken(path: &str, marked: &str, tier: Tier) -> Vec<String> {
    let changed = (1..).zip(marked.lines()).filter(|(_, line)| line.ends_with('~')).map(|(at, _)| at);
    let text = marked.replace('~', "");
    let faults =
        parsed(path, &text).faults(&changed.collect()).into_iter().filter(|fault| fault.tier == tier);
    let line = |fault: super::Fault| {
        let broken = fault.applied_to(&text);
        assert!(!parsed(path, &broken).root().has_error(), "{broken}");
        let line = broken.lines().nth(fault.line - 1).unwrap().trim();
        line.replace(super::faults::SPOIL_PYTHON, "SPOIL").replace(super::faults::SPOIL_JAVASCRIPT, "SPOIL")
    };
    faults.map(line).collect()
}

#[test]
fn faults_in_python() {
    let text = "def f(a):\n    '''Doc.'''~\n    log.debug('x')~\n    b = a + 1~\n    if a:~\n        a.c = 2~\n        return None~\n    return b\n\ndef g():\n    return 1\n";
    assert_eq!(broken("a.py", text, Tier::Changed), ["if not (a):", "pass"]);
    assert_eq!(broken("a.py", text, Tier::Detail), ["b = a - 1", "b = a + 2", "a.c = 3"]);
    assert_eq!(broken("a.py", text, Tier::Nearby), ["return SPOIL((b))"]);
    let text = "N = 2~\ndef f(a):\n    login(a)~\n    raise NotImplementedError~\n";
    assert_eq!(broken("a.py", text, Tier::Changed), ["N = 3", "pass"]);
    assert_eq!(broken("a.py", "import a~\nA = 'b'~\nB = 2\n", Tier::Detail), ["A = 'XXb'"]);
}

#[test]
fn faults_in_javascript_and_typescript() {
    let text = "function f(a) {\n  if (a) a.push(1);~\n  return false;~\n}\nconst g = (a) => a.b;~\n";
    assert_eq!(
        broken("a.js", text, Tier::Changed),
        [
            "if (!(a)) a.push(1);",
            "if (a) void 0;",
            "return !false;",
            "const g = (a) => ((v) => SPOIL)((a.b));"
        ]
    );
    let text = "type A = 'a';~\nfunction f(a: 'b'): string {~\n  return a;~\n}\n";
    assert_eq!(broken("a.ts", text, Tier::Changed), ["return ((v: any): any => SPOIL)((a)) as never;"]);
    assert_eq!(broken("a.ts", text, Tier::Detail), [""; 0]);
}

#[test]
fn faults_in_go() {
    let text = "package a\nfunc F(a int) (b, c int, err error) {\n\tif a++; a > 1 {~\n\t\treturn 0, 0, nil~\n\t}\n\tb = a~\n\treturn a, b, nil~\n}\n";
    assert_eq!(
        broken("a.go", text, Tier::Changed),
        [
            "if a++; !(a > 1) {",
            "if false { b = a }",
            "if true { return *new(int), *new(int), *new(error) }; return a, b, nil"
        ]
    );
}

#[test]
fn faults_in_rust() {
    let text = "fn f(a: &mut Vec<u8>) -> io::Result<usize> {\n    a.push(1);~\n    Ok(a.len())~\n}\nfn g() -> bool {\n    h()~\n}\n#[cfg(test)]\nmod tests {\n    fn t() { h(); }~\n}\n";
    assert_eq!(
        broken("a.rs", text, Tier::Changed),
        ["if false { a.push(1); }", "if true { Ok(Default::default()) } else { Ok(a.len()) }", "!(h())"]
    );
}

#[test]
fn a_value_that_is_blank_already_is_not_blanked() {
    for value in ["Ok(())", "Ok(0)", "Ok(false)", "Ok(vec![])", "Vec::new()", "Ok(\"\".into())", "0.0"] {
        let text = format!("fn f() -> Result<T> {{\n    {value}~\n}}\n");
        assert_eq!(broken("a.rs", &text, Tier::Changed), [""; 0], "{value}");
    }
    let text = "package a\nfunc F() (Cart, error) {\n\treturn Cart{}, nil~\n}\n";
    assert_eq!(broken("a.go", text, Tier::Changed), [""; 0]);
}

#[test]
fn comments_and_layout_are_not_code_but_indentation_and_directives_are() {
    for (path, old, new, is_same) in [
        ("a.py", "def f():\n    return 1\n", "# A\ndef f():\n    '''B'''\n    return  1  # c\n", true),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", false),
        ("a.js", "f('// a');", "f('// b');", false),
        ("a.rs", "fn f() {}\n", "/// A\nfn f() {}\n#[test]\nfn t() {}\n", true),
        ("a.go", "package a\n", "//go:build ignore\n\npackage a\n", false),
    ] {
        assert_eq!(parsed(path, new).has_the_code_of(&parsed(path, old)), is_same, "{new}");
    }
}

#[test]
fn a_test_asserts_in_itself_or_through_a_helper() {
    for (path, text, asserts) in [
        ("a.py", "def test_check():\n    expected = f()\n", false),
        ("a.py", "def test_a():\n    expected.replace(checksum())\n", false),
        ("a.py", "def test_a():\n    with pytest.raises(E):\n        f()\n", true),
        ("a.py", "def same(a):\n    assert a\ndef test_a():\n    same(f())\n", true),
        ("a.py", "def check(a):\n    pass\ndef test_a():\n    check(f())\n", false),
        ("a.js", "it('should work', () => { f(require('a')); });", false),
        ("a.js", "test.each([1])('a', (a) => { expect(f(a)).toBe(1); });", true),
        ("a.go", "package a\nfunc TestA(t *testing.T) { t.Run(\"a\", func(t *testing.T) { F() }) }", false),
        ("a.go", "package a\nfunc TestA(t *testing.T) { if !F() { t.Errorf(\"a\") } }", true),
        ("a.go", "package a\nfunc Example() {\n\tF()\n\t// Output: 1\n}", true),
        ("a.rs", "#[test]\nfn a() { f().expect(\"a\").g().unwrap(); }", false),
        ("a.rs", "#[test]\n#[should_panic]\nfn a() { f(); }", true),
    ] {
        let source = parsed(path, text);
        assert_eq!((source.tests().len(), source.any_asserts(&source.tests())), (1, asserts), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read(
        text in r##"([\n \t"'`#@\[\]{}()/*\\é:=1]|def test_a|#\[test\]|fn a|it\(|#\[cfg\(test\)\]|import |return |if |func ){0,40}"##,
    ) {
        let lines: BTreeSet<usize> = (1..50).collect();
        for path in ["a.py", "a.js", "a.ts", "a.rs", "a.go"] {
            let source = parsed(path, &text);
            prop_assert!(source.only_adds_to(&source) && source.has_the_code_of(&source));
            prop_assert_eq!(source.masked().len(), text.len());
            prop_assert!(source.faults(&lines).iter().all(|fault| fault.applied_to(&text) != text));
            source.any_asserts(&source.tests());
            source.split();
            source.stubs(&lines);
            source.special_cases(&lines);
        }
    }
}
