//! Validated names. Each kind has its own type, so that a handle cannot stand in for an id, and a
//! value that becomes a file name was checked when it was made.

use std::hash::{BuildHasher, RandomState};

use sha2::{Digest, Sha256};

use super::text;

/// Text that is not a name of the kind asked for.
#[derive(Debug, thiserror::Error)]
#[error("\"{}\" is not a valid {kind}: {rule}", text::clip(.given, 80))]
pub struct BadName {
    pub kind: &'static str,
    pub given: String,
    pub rule: &'static str,
}

/// Declares a string type that holds only text which passed `$valid`, also when read from a file.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $rule:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// The name as it is spelled.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::base::name::BadName;

            fn try_from(given: String) -> Result<Self, Self::Error> {
                let valid: fn(&str) -> bool = $valid;
                if valid(&given) {
                    Ok(Self(given))
                } else {
                    Err($crate::base::name::BadName { kind: $kind, given, rule: $rule })
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::base::name::BadName;

            fn from_str(given: &str) -> Result<Self, Self::Err> {
                given.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}
pub(crate) use name;

/// Declares an enum whose variants are single words on the command line and in files.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$each])* #[serde(rename = $word)] $variant),+
        }

        impl $crate::base::name::Word for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($crate::base::name::Word::word(*self))
            }
        }
    };
}
pub(crate) use words;

/// Declares [`words`] for the implementations of one trait, each in a module of its own, and a method
/// that gives a word's implementation. So adding one takes its file, its `mod` and its line.
macro_rules! implementations {
    (
        $(#[$doc:meta])* $name:ident, $(#[$about:meta])* fn $method:ident() -> dyn $interface:ident {
            $($(#[$each:meta])* $variant:ident = $word:literal in $module:ident),+ $(,)?
        }
    ) => {
        $crate::base::name::words! { $(#[$doc])* $name { $($(#[$each])* $variant = $word),+ } }

        impl $name {
            $(#[$about])*
            pub fn $method(self) -> &'static dyn $interface {
                match self {
                    $(Self::$variant => &$module::$variant),+
                }
            }
        }
    };
}
pub(crate) use implementations;

/// One of a fixed set of words.
pub trait Word: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    /// The variant spelled `text`, in any letter case.
    fn from_word(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|each| each.word().eq_ignore_ascii_case(text))
    }
}

/// Whether `text` is safe as a file name, a branch segment and a command-line argument.
pub fn is_plain(text: &str, max_chars: usize) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text.chars().count() <= max_chars
        && text.len() <= 200
        && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && !text.contains("..")
        && !text.ends_with('.')
        && !text.ends_with(".lock")
}

/// A fixed-length file name that stands for any bytes.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let hash = Sha256::digest(bytes);
    format!("{:032x}", hash.first_chunk().map_or(0, |half| u128::from_be_bytes(*half)))
}

/// 64 bits seeded by the operating system.
pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// Up to three of `known` that `given` may be a slip for, the nearest first.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let given = given.to_lowercase();
    let mut scored: Vec<(f64, &str)> = known
        .into_iter()
        .map(|name| (strsim::jaro(&given, &name.to_lowercase()), name))
        .filter(|(score, _)| *score > 0.7)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|(_, name)| name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_cannot_leave_a_directory_or_pass_for_a_flag() {
        for bad in ["", "..", "a/b", "-x", ".x", "a b", "a..b", "x.lock", "#{pid}", "a;"] {
            assert!(!is_plain(bad, 64), "{bad}");
        }
        assert!(is_plain("Zoë_2.x-y", 64));
        assert!(!is_plain(&"a".repeat(65), 64));
    }

    #[test]
    fn slips_find_their_name_and_strangers_do_not() {
        assert_eq!(nearest("Enginer", ["bob", "engineer"]), ["engineer"]);
        assert!(nearest("zzz", ["bob", "engineer"]).is_empty());
    }
}
