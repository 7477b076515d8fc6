//! A sketch that is allocated only for its second item, since a mapper emits one for each record.

use super::merge::Merge;

/// What [`LazySketch`] needs of a sketch of 64-bit items.
pub(super) trait Sketch: Sized {
    fn create() -> Self;

    fn insert_item(&mut self, item: u64);

    fn merge_sketch(&mut self, other: &Self);

    fn encode(&self) -> Vec<u8>;

    fn decode(bytes: &[u8]) -> Option<Self>;
}

#[derive(Clone, Debug, Default)]
pub(super) enum LazySketch<S> {
    #[default]
    Empty,
    One(u64),
    Many(Box<S>),
}

/// The first byte of an encoded [`LazySketch::One`], and of a [`LazySketch::Many`].
const ONE_TAG: u8 = 1;
const MANY_TAG: u8 = 2;

impl<S: Sketch> LazySketch<S> {
    pub(super) fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R {
        match self {
            Self::Empty => use_state(&[]),
            Self::One(item) => {
                let mut state = [ONE_TAG; 9];
                state[1..].copy_from_slice(&item.to_le_bytes());
                use_state(&state)
            }
            Self::Many(sketch) => use_state(&[&[MANY_TAG], &*sketch.encode()].concat()),
        }
    }

    pub(super) fn from_state(state: &[u8]) -> Option<Self> {
        Some(match state {
            [] => Self::Empty,
            [ONE_TAG, item @ ..] => Self::One(u64::from_le_bytes(item.try_into().ok()?)),
            [MANY_TAG, sketch @ ..] => Self::Many(Box::new(S::decode(sketch)?)),
            _ => return None,
        })
    }
}

impl<S: Sketch> Merge for LazySketch<S> {
    #[inline]
    fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Many(sketch), Self::One(item)) => sketch.insert_item(item),
            (Self::Many(sketch), Self::Many(other)) => sketch.merge_sketch(&other),
            (_, Self::Empty) => {}
            (Self::Empty, other) => *self = other,
            (&mut Self::One(item), other) => {
                *self = Self::Many(Box::new(S::create()));
                self.merge(other);
                self.merge(Self::One(item));
            }
        }
    }
}
