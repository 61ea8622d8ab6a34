//! The person's own secrets: the values in our environment, and in the files that are copied into worktrees.
//!
//! They are kept for the whole process, since any layer may come to store one, and they are never stored.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, PoisonError, RwLock};

use memchr::memmem;

use crate::base::{inherited, toolchain};

/// Lists, for the commands that a ship runs, the files whose values are secrets.
pub const FILES: &str = "LEGION_SECRET_FILES";

/// A shorter value would turn up by chance.
const SHORTEST: usize = 8;
/// A larger file is data, and not settings.
const LARGEST_FILE: u64 = 64 << 10;
/// A name is a secret's if it ends with one of these, or has one as a word.
const SECRET_WORDS: [&str; 10] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
    "KEY",
    "AUTHORIZATION",
];
const SECRET_ENDINGS: [&str; 4] = ["_PASS", "_PWD", "_AUTH", "_PAT"];
const PUBLIC_WORDS: [&str; 4] = ["PUBLIC", "PUBLISHABLE", "CACHE_KEY", "GIT_CONFIG"];
/// A name with one of these as its last word only tells of a secret.
const PUBLIC_ENDINGS: [&str; 20] = [
    "FILE",
    "FILES",
    "PATH",
    "DIR",
    "URL",
    "NAME",
    "TYPE",
    "REGION",
    "MODEL",
    "HELPER",
    "HASHER",
    "CACHE",
    "HOST",
    "ENDPOINT",
    "BACKEND",
    "PROVIDER",
    "PREFIX",
    "HEADER",
    "ALGORITHM",
    "VERSION",
];

static VALUES: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let mut values = Vec::new();
    for (name, value) in inherited::all() {
        add_setting(&mut values, &name.to_string_lossy(), &value.to_string_lossy());
    }
    for file in std::env::split_paths(&inherited::variable(FILES).unwrap_or_default()) {
        add_file(&mut values, &file);
    }
    RwLock::new(values)
});

/// Whether a copied `file` may hold the person's secrets, and is not something that a tool has installed.
pub fn is_secret_file(file: &Path) -> bool {
    !file.iter().any(toolchain::is_generated_folder)
}

/// Takes the values in `files` for secrets from now on.
pub fn learn_files(files: impl IntoIterator<Item = PathBuf>) {
    let mut values = VALUES.write().unwrap_or_else(PoisonError::into_inner);
    for file in files {
        add_file(&mut values, &file);
    }
}

pub(super) fn find(text: &[u8]) -> Vec<Range<usize>> {
    let spans =
        |value: &String| memmem::find_iter(text, value).map(|at| at..at + value.len()).collect::<Vec<_>>();
    with_values(|values| values.iter().flat_map(spans).collect())
}

pub(super) fn with_values<T>(read: impl FnOnce(&[String]) -> T) -> T {
    read(&VALUES.read().unwrap_or_else(PoisonError::into_inner))
}

fn add_file(values: &mut Vec<String>, file: &Path) {
    if file.metadata().is_ok_and(|about| about.is_file() && about.len() <= LARGEST_FILE) {
        add_settings(values, &String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()));
    }
}

/// Reads `NAME=value`, `name: value` and `"name": "value",` alike, and a line that is only a key.
fn add_settings(values: &mut Vec<String>, text: &str) {
    let words: Vec<&str> = text.split_whitespace().collect();
    // `.netrc` has words, and `.pgpass` five fields.
    for pair in words.windows(2).filter(|pair| pair[0] == "password" && words.contains(&"machine")) {
        add(values, pair[1]);
    }
    for line in text.lines().filter(|line| !line.contains([' ', '=', '/', '"'])) {
        if let Some(password) = line.splitn(5, ':').nth(4) {
            add(values, password);
        }
    }
    let inline = text.lines().filter(|line| line.contains('{')).flat_map(|line| line.split(['{', '}', ',']));
    for line in text.lines().chain(inline).map(str::trim) {
        let setting = line.trim_end_matches('=').find(['=', ':']).map(|at| (&line[..at], &line[at + 1..]));
        // In `.npmrc`, a name has a colon in it.
        let (name, value) =
            line.split_once("=").filter(|_| line.starts_with("//")).or(setting).unwrap_or(("", line));
        let value = value.trim();
        let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
        let value = quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim());
        add_setting(values, name.trim().trim_matches(['"', '\'']), value);
        if looks_random(value) && !is_public(&name.trim().to_uppercase()) {
            add(values, value);
        }
    }
}

fn add_setting(values: &mut Vec<String>, name: &str, value: &str) {
    let sign_in = || Some(value.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0);
    match sign_in().map(|sign_in| sign_in.split_once(':').ok_or(sign_in)) {
        Some(Ok((_, password))) => add(values, password),
        Some(Err(key)) if looks_random(key) => add(values, key),
        _ => {}
    }
    let name = name.to_uppercase();
    let is_secret = name.split(['_', '-', '.', ' ']).any(|word| SECRET_WORDS.contains(&word) && word != name)
        || SECRET_WORDS
            .iter()
            .filter(|word| **word != "KEY")
            .chain(&SECRET_ENDINGS)
            .any(|end| name.ends_with(end));
    if is_secret && !is_public(&name) {
        add(values, value.trim_start_matches("Bearer "));
    }
}

fn is_public(name: &str) -> bool {
    PUBLIC_WORDS.iter().any(|word| name.contains(word))
        || name.rsplit_once('_').is_some_and(|(_, last)| PUBLIC_ENDINGS.contains(&last))
}

fn looks_random(value: &str) -> bool {
    let is_token = value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_".contains(c));
    value.len() >= 20 && is_token && !value.starts_with('/') && has_letters_and_digits(value)
}

fn has_letters_and_digits(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit())
}

/// A plain word, such as the password `postgres`, is left out, and so is a path: masking those would spoil other text.
fn add(values: &mut Vec<String>, value: &str) {
    let is_distinct = has_letters_and_digits(value)
        || (value.len() >= 12 && value.contains(|c: char| !c.is_ascii_lowercase()))
        || value.len() >= 16;
    let is_path =
        value.starts_with(['/', '~', '.', '$']) && (!value.starts_with('/') || Path::new(value).exists());
    if value.len() < SHORTEST || !is_distinct || is_path {
        return;
    }
    let json = serde_json::Value::from(value).to_string();
    for form in [value, &json[1..json.len() - 1]] {
        if values.iter().all(|known| known != form) {
            values.push(form.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_values_that_could_be_secrets_are_taken_from_a_file() {
        let mut values = Vec::new();
        super::add_settings(
            &mut values,
            "\u{feff}export DB_PASSWORD='hunter2 two' # mine\r\nPOSTGRES_PASSWORD=postgres\nPORT=30000000\n\
             URL=postgres://me:s3cr3t-pw@db/shop\nSIGNING=Zq7Zq7Zq7Zq7Zq7Zq7Zq7==\nKEY_FILE=certs/key-2027.pem\n\
             \"apiKey\": \"abc-123-def\",\n//registry/:_authToken=1111-aaaa\n0123456789abcdef0123456789abcdef\n\
             MODEL=some-model-4-20270101\nTOKEN=${OTHER_1_TOKEN}",
        );
        let expected = [
            "hunter2 two",
            "s3cr3t-pw",
            "Zq7Zq7Zq7Zq7Zq7Zq7Zq7==",
            "abc-123-def",
            "1111-aaaa",
            "0123456789abcdef0123456789abcdef",
        ];
        assert_eq!(values, expected);
    }

    #[test]
    fn a_secret_is_found_in_other_layouts_and_under_other_names() {
        for text in [
            r#"{"user":"a","password":"Aa1bB2cC3"}"#,
            r#"db = { host = "db-1.local", password = "Aa1bB2cC3" }"#,
            "machine db login me password Aa1bB2cC3",
            "db:5432:*:me:Aa1bB2cC3",
            "MYSQL_PWD=Aa1bB2cC3\nTOKENIZER_MODEL=bert-base-uncased\nAWS_SECRETS_REGION=us-east-1",
            "AUTHORIZATION='Bearer Aa1bB2cC3'\nPASSWORD_HASHER=argon2id-v19",
        ] {
            let mut values = Vec::new();
            super::add_settings(&mut values, text);
            assert_eq!(values, ["Aa1bB2cC3"], "{text}");
        }
    }
}
