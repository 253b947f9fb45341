//! Finds the node of a tagged call without writing its tag as text.

use super::key::{Key, Scope};
use super::lookup::SPREAD;
use super::node::Node;
use crate::record::site::Site;

const ENTRIES: usize = 512;

/// A tag in two words, which are equal only for equal tags. Long tags have no key.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(crate) struct TagKey(u64, u64);

impl TagKey {
    /// The top byte of the second word holds a text's length, or one of these two values.
    const POSITIVE: u64 = 0x80 << 56;
    const NEGATIVE: u64 = 0x81 << 56;

    #[inline(always)]
    pub(crate) fn of_integer(is_negative: bool, magnitude: u128) -> Option<Self> {
        let sign: u64 = if is_negative { Self::NEGATIVE } else { Self::POSITIVE };
        Some(Self(magnitude.try_into().ok()?, sign))
    }

    #[inline]
    pub(crate) fn of_text(text: &str) -> Option<Self> {
        let (bytes, length): (&[u8], u64) = (text.as_bytes(), (text.len() as u64) << 56);
        match bytes.first_chunk().zip(bytes.last_chunk()) {
            // The first eight bytes and the last seven cover a text of up to fifteen.
            Some((first, last)) => (bytes.len() < 16)
                .then(|| Self(u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 | length)),
            None => Some(Self(bytes.iter().fold(0, |word, &it| word << 8 | u64::from(it)), length)),
        }
    }
}

/// The nodes of recent tagged calls. A call that is not here takes the slow path, which adds it.
#[derive(Default)]
pub(super) struct TagCache(Option<Box<[Entry; ENTRIES]>>);

type Entry = Option<(TagKey, &'static Node)>;

impl TagCache {
    #[inline(always)]
    pub(super) fn find(&self, site: &Site, scope: Scope, tag: TagKey) -> Option<&'static Node> {
        let key = Key::new(site, scope, None);
        let (known, node): (TagKey, &Node) = self.0.as_ref()?[index(key, tag)]?;
        (known == tag && node.key.has_site_and_scope_of(key)).then_some(node)
    }

    pub(super) fn insert(&mut self, tag: TagKey, node: &'static Node) {
        let key = Key::new(node.site, node.key.scope.ordinary(), None);
        self.0.get_or_insert_with(|| Box::new([None; ENTRIES]))[index(key, tag)] =
            Some((tag, node));
    }
}

#[inline(always)]
fn index(key: Key, tag: TagKey) -> usize {
    let digest: u64 = key.digest().rotate_left(20).wrapping_add(tag.0).wrapping_add(tag.1);
    (digest.wrapping_mul(SPREAD) >> (64 - ENTRIES.ilog2())) as usize
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn tags_that_differ_in_one_byte_their_length_or_their_sign_have_different_keys() {
        let mut keys = vec![TagKey::of_integer(false, 0), TagKey::of_integer(false, 1)];
        keys.push(TagKey::of_integer(true, 1));
        for length in 0..16 {
            let texts =
                (0..=length).map(|odd| (0..length).map(move |at| (at == odd) as u8 as char));
            keys.extend(texts.map(|text| TagKey::of_text(&String::from_iter(text))));
        }
        assert!(keys.iter().all(|key| keys.iter().filter(|it| *it == key).count() == 1));
        assert!(keys.iter().all(Option::is_some));
        assert!(
            TagKey::of_text("sixteen letters.").or(TagKey::of_integer(false, 1 << 64)).is_none()
        );
    }
}
