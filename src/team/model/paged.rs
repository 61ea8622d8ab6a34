//! Values that stay in a checkpoint until they are first used, so that a command pays for what it looks at.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How many items are read together.
pub(in crate::team) const PAGE: usize = 8;

/// Where the parts of a team are kept, as JSON.
pub(in crate::team) trait Source: Send + Sync {
    fn part(&self, number: usize) -> Option<Vec<u8>>;

    /// The part as the journal gives it, for when what was stored makes no sense.
    fn rebuilt_part(&self, number: usize) -> Option<Vec<u8>>;
}

/// One value that is stored apart from the rest of its team.
pub(in crate::team) trait Part {
    /// As JSON. One that has not changed is copied, and not decoded.
    fn encode(&self) -> Option<Vec<u8>>;

    /// Makes it stand for that part of `source`.
    fn attach(&mut self, source: &Arc<dyn Source>, number: usize);
}

/// What can be kept in a part.
pub trait Storable: Clone + Serialize + DeserializeOwned {}

impl<T: Clone + Serialize + DeserializeOwned> Storable for T {}

/// A value that is decoded when it is first used. Clones share it until one of them changes it.
#[derive(Clone, Default)]
pub struct Lazy<T> {
    value: OnceLock<Arc<T>>,
    /// Where it is stored, unless it has changed since.
    stored: Option<(Arc<dyn Source>, usize)>,
}

/// A list whose pages are each [`Lazy`]. It is serialized as its length, and its pages as parts.
#[derive(Clone, Debug)]
pub struct Paged<T> {
    len: usize,
    pub(in crate::team) pages: Vec<Lazy<Vec<T>>>,
}

impl<T> Lazy<T> {
    /// Whether it is as its checkpoint has it.
    pub(in crate::team) fn is_stored(&self) -> bool {
        self.stored.is_some()
    }

    /// Whether it has been decoded, or was never stored.
    pub(in crate::team) fn is_in_memory(&self) -> bool {
        self.value.get().is_some()
    }

    /// Whether it may have changed since `earlier` was cloned from it.
    pub(in crate::team) fn has_changed_since(&self, earlier: &Self) -> bool {
        let shared = self.value.get().zip(earlier.value.get()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        !self.is_stored() && !shared
    }
}

impl<T: Storable + Default> Lazy<T> {
    fn decode(&self) -> Arc<T> {
        let Some((source, number)) = &self.stored else { return Arc::default() };
        let read = |bytes: Option<Vec<u8>>| serde_json::from_slice(&bytes?).ok();
        // If the journal cannot give it either, the source knows that, and nothing is decided on this team.
        Arc::new(
            read(source.part(*number)).or_else(|| read(source.rebuilt_part(*number))).unwrap_or_default(),
        )
    }
}

impl<T: Storable + Default> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| self.decode())
    }
}

impl<T: Storable + Default> DerefMut for Lazy<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.get_or_init(|| self.decode());
        self.stored = None;
        self.value.get_mut().map_or_else(|| unreachable!("it was set above"), Arc::make_mut)
    }
}

impl<T: Storable + Default> Part for Lazy<T> {
    fn encode(&self) -> Option<Vec<u8>> {
        match &self.stored {
            Some((source, number)) => source.part(*number),
            None => serde_json::to_vec(&**self).ok(),
        }
    }

    fn attach(&mut self, source: &Arc<dyn Source>, number: usize) {
        *self = Self { value: OnceLock::new(), stored: Some((source.clone(), number)) };
    }
}

impl<T: Storable + Default + PartialEq> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self { value: Arc::new(value).into(), stored: None }
    }
}

impl<T: Storable + Default> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de, T: Storable> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::from)
    }
}

impl<T: fmt::Debug> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: Storable> Paged<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        self.pages.get(index / PAGE)?.get(index % PAGE)
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len.checked_sub(1)?)
    }

    /// Reads each page as it comes to it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.pages.iter().flat_map(|page| page.iter())
    }

    pub(in crate::team) fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.pages.get_mut(index / PAGE)?.get_mut(index % PAGE)
    }

    /// The items that are `wanted`. A page that has none of them does not count as changed.
    pub(in crate::team) fn select_mut(
        &mut self,
        wanted: impl Fn(&T) -> bool + Copy,
    ) -> impl Iterator<Item = &mut T> {
        let pages = self.pages.iter_mut().filter(move |page| page.iter().any(wanted));
        pages.flat_map(|page| page.iter_mut()).filter(move |item| wanted(item))
    }

    pub(in crate::team) fn push(&mut self, item: T) {
        if self.len.is_multiple_of(PAGE) {
            self.pages.push(Lazy::default());
        }
        if let Some(page) = self.pages.last_mut() {
            page.push(item);
        }
        self.len += 1;
    }

    pub(in crate::team) fn parts(&mut self) -> impl Iterator<Item = &mut dyn Part> {
        self.pages.iter_mut().map(|page| page as &mut dyn Part)
    }
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { len: 0, pages: Vec::new() }
    }
}

impl<T: Storable + PartialEq> PartialEq for Paged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.pages == other.pages
    }
}

impl<T> Serialize for Paged<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.len.serialize(serializer)
    }
}

impl<'de, T: Storable> Deserialize<'de> for Paged<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let len = usize::deserialize(deserializer)?;
        Ok(Self { len, pages: vec![Lazy::default(); len.div_ceil(PAGE)] })
    }
}
