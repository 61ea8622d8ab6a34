//! Whether two sets of globs could name the same file. In doubt the answer is yes: that only makes
//! one task wait for another.

const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// Whether some path could match a glob of each list.
pub fn overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.iter().any(|a| theirs.iter().any(|b| may_meet(&segments(a), &segments(b))))
}

fn segments(glob: &str) -> Vec<&str> {
    // Braces may hold slashes, so nothing can be said of a glob from its first brace on.
    let mut parts: Vec<&str> =
        glob.split(['/', '\\']).filter(|part| !part.is_empty() && *part != ".").collect();
    if let Some(first) = parts.iter().position(|part| part.contains('{') && !part.contains('}')) {
        parts.splice(first.., ["**"]);
    }
    parts
}

fn may_meet(a: &[&str], b: &[&str]) -> bool {
    for (x, y) in a.iter().zip(b) {
        if x.contains("**") || y.contains("**") {
            // Only the names at the ends can still tell them apart, and only if neither is a directory.
            let is_file = |name: &&&str| name.contains('.');
            return a
                .last()
                .filter(is_file)
                .zip(b.last().filter(is_file))
                .is_none_or(|(x, y)| names_may_meet(x, y));
        }
        if !names_may_meet(x, y) {
            return false;
        }
    }
    // The shorter one may name a directory that holds the longer.
    true
}

fn names_may_meet(x: &str, y: &str) -> bool {
    fn ends(name: &str) -> (&str, &str) {
        (name.split(SPECIAL).next().unwrap_or(name), name.rsplit(SPECIAL).next().unwrap_or(name))
    }
    let ((x_start, x_end), (y_start, y_end)) = (ends(x), ends(y));
    let covers = |glob: &str, ours: &str, theirs: &str, fits: fn(&str, &str) -> bool| {
        glob.contains(SPECIAL) && fits(theirs, ours)
    };
    let agree = |x_part, y_part, fits| {
        x_part == y_part || covers(x, x_part, y_part, fits) || covers(y, y_part, x_part, fits)
    };
    agree(x_start, y_start, |text, start| text.starts_with(start))
        && agree(x_end, y_end, |text, end| text.ends_with(end))
}

#[cfg(test)]
mod tests {
    #[test]
    fn globs_meet_unless_they_provably_cannot() {
        let meet = |a: &str, b: &str| {
            let (a, b) = ([a.to_owned()], [b.to_owned()]);
            assert_eq!(super::overlap(&a, &b), super::overlap(&b, &a));
            super::overlap(&a, &b)
        };
        let together = [
            ("src/**", "src/a/b.rs"),
            ("./src/", "src/a.rs"),
            ("src/*.rs", "src/a*"),
            ("**/*.rs", "src/**"),
            ("{a/b,c}/x", "c/x"),
            ("**/*.rs", "src"),
        ];
        let apart = [
            ("src/a/**", "src/ab/**"),
            ("src/*.rs", "src/*.md"),
            ("a.rs", "a.rs.bak"),
            ("**/*.rs", "docs/x.md"),
            ("a*", "b*"),
        ];
        for (a, b) in together.iter() {
            assert!(meet(a, b), "{a} {b}");
        }
        for (a, b) in apart.iter() {
            assert!(!meet(a, b), "{a} {b}");
        }
    }
}
