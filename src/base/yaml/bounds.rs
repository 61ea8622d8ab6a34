//! Refusing YAML that is small to write and huge to read, before it is built.
//!
//! The library limits how often aliases repeat, but not the size of what they stand for. And it scans all
//! of a deeply nested document, ever more slowly, before it applies its own limit on depth.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Far past the library's limit, since brackets in quoted text are counted too.
const MOST_OPEN: usize = 2000;
/// What aliases may add, in bytes.
const MOST_REPEATED: usize = 32 << 20;
/// About what one value takes in memory, besides its text.
const NODE: usize = 32;

/// Refuses a document that is nested too deeply, or whose aliases expand too far.
pub fn check(text: &str) -> Result<(), String> {
    let deeper = |open: usize, byte| match byte {
        b'[' | b'{' => (open < MOST_OPEN).then_some(open + 1),
        b']' | b'}' => Some(open.saturating_sub(1)),
        _ => Some(open),
    };
    text.bytes().try_fold(0, deeper).ok_or(format!("it is nested more than {MOST_OPEN} brackets deep"))?;
    if !(text.contains('&') && text.contains('*')) {
        return Ok(());
    }
    let left = Cell::new(Some(MOST_REPEATED + NODE * text.len() / 8));
    // Any other fault is for the real reading to report.
    let _ = Meter(&left).deserialize(serde_yaml::Deserializer::from_str(text));
    left.get().map(drop).ok_or(format!("its aliases expand past the limit of {} MiB", MOST_REPEATED >> 20))
}

/// Walks a document, keeping nothing, until the bytes that are left run out.
#[derive(Clone, Copy)]
struct Meter<'a>(&'a Cell<Option<usize>>);

impl Meter<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(bytes)));
        self.0.get().map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Meter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        self.spend(NODE).and_then(|()| source.deserialize_any(self))
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),+) => {$(
        fn $visit<E: Error>(self, _: $kind) -> Result<(), E> {
            Ok(())
        }
    )+};
}

impl<'de> Visitor<'de> for Meter<'_> {
    type Value = ();

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: serde::de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        serde::de::VariantAccess::newtype_variant_seed(tagged.variant_seed(self)?.1, self)
    }
}
