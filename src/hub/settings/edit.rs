//! Changing one setting in the hub's file, leaving the owner's other lines and comments alone.

use serde_json::Value;

use super::keys::Key;
use super::{Address, Fault, SettingsError, Shape, hub_file, normalise, parse};
use crate::base::yaml;
use crate::hub::{Hub, files, lock};

/// Sets `address` to `words`: the items of a list, or else one value. Returns what was stored.
pub fn set(hub: &Hub, address: &Address, words: &[String]) -> Result<Value, SettingsError> {
    let key = address.key;
    let given = match (words, &key.shape) {
        // `[a, b]` is a list, but `[ -f x ] && make` is a command.
        ([word], Shape::List) if word.starts_with('[') && !word.starts_with("[ ") => {
            serde_json::to_value(yaml::parse(word).map_err(Fault::Syntax)?).unwrap_or_default()
        }
        ([word], Shape::Table) if address.is_whole() || word.starts_with('{') => {
            serde_json::to_value(yaml::parse(word).map_err(Fault::Syntax)?).unwrap_or_default()
        }
        ([word], _) => Value::from(word.as_str()),
        _ => Value::from(words),
    };
    // Taking the lock creates the hub, which a value that is refused must not.
    normalise(key, &address.put(None, given.clone()))?;
    hub.create()?;
    let _lock = hub.lock("settings", lock::BRIEF)?;
    let file = hub_file(hub);
    let before = files::read_text(&file)?.unwrap_or_default();
    let in_file = |fault| SettingsError::InFile { file: file.clone(), fault };
    let value = normalise(key, &address.put(parse(&before, false).map_err(in_file)?.get(key.name), given))?;
    let after = rewrite(&before, key, &value).map_err(in_file)?;
    hub.replace_verbatim(&file.canonicalize().unwrap_or(file), after.as_bytes())?;
    Ok(address.pick(value))
}

/// Takes out the top-level blocks of `key`'s section, and writes that section anew at the end.
fn rewrite(text: &str, key: &'static Key, value: &Value) -> Result<String, Fault> {
    let mut values = parse(text, false)?;
    values.insert(key.name, value.clone());
    let section = |name: &str| name.split(['.', ':']).next().unwrap_or(name).trim().to_lowercase();
    let mut out = String::new();
    let mut inside = false;
    for line in text.lines() {
        if line.starts_with(char::is_alphabetic) {
            inside = section(line) == section(key.name);
        }
        if !inside || line.trim_start().starts_with('#') {
            out.push_str(line);
            out.push('\n');
        }
    }
    for (name, value) in values.iter().filter(|(name, _)| section(name) == section(key.name)) {
        out.push_str(&format!("{name}: {value}\n"));
    }
    match parse(&out, false) {
        Ok(reread) if reread == values => Ok(out),
        _ => Err(Fault::Uneditable(key.name)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::require_key;
    use super::*;

    #[test]
    fn comments_and_neighbours_survive() {
        let before = "# mine\nguard:\n  # why\n  scope: all\nsetup:\n- make # first\n";
        let after = rewrite(before, require_key("guard.patterns").unwrap(), &vec!["rm"].into());
        let expected =
            "# mine\n  # why\nsetup:\n- make # first\nguard.patterns: [\"rm\"]\nguard.scope: \"all\"\n";
        assert_eq!(after.unwrap(), expected);
    }
}
