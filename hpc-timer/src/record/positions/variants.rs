//! Finds the position of a call that has a tag or a parent, without writing the tag as text.

use super::row::Row;
use crate::record::site::Site;
use hpc_timer_data::aggregate::PathId;

/// This is 2⁶⁴ over the golden ratio. It spreads evenly spaced keys, such as the tags 0, 1, 2…, evenly.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
const FEWEST_ENTRIES: usize = 64;

/// A tag, or a parent's path, in two words that are equal only for equal ones. A long tag has none.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(crate) struct Variant(u64, u64);

impl Variant {
    /// The top byte of the second word holds a text's length, or one of these values.
    const POSITIVE: u64 = 0x80 << 56;
    const NEGATIVE: u64 = 0x81 << 56;
    const PARENT: u64 = 0x82 << 56;
    /// Stands for a call that has neither a tag nor a parent.
    pub(in crate::record) const NONE: Self = Self(0, 0x83 << 56);

    #[inline(always)]
    pub(in crate::record) fn of_parent(path: PathId) -> Self {
        Self(path.0.into(), Self::PARENT)
    }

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

#[derive(Clone, Copy, PartialEq)]
struct Key {
    caller: Row,
    site: usize,
    variant: Variant,
}

impl Key {
    #[inline(always)]
    fn new(caller: Row, site: &Site, variant: Variant) -> Self {
        Self { caller, site: std::ptr::from_ref(site).addr(), variant }
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let place: u64 = (self.caller.address().wrapping_add(self.site) as u64).rotate_left(20);
        let sum: u64 = place.wrapping_add(self.variant.0).wrapping_add(self.variant.1);
        // A product's high bits depend on all the bits of the sum, but its low bits on few.
        sum.wrapping_mul(SPREAD).swap_bytes() as usize
    }
}

/// An open-addressed table of callees, so sparse that the first entry tried is nearly always right.
#[derive(Default)]
pub(super) struct Variants {
    /// The length is 0 or a power of two.
    entries: Vec<Option<(Key, Row)>>,
    len: usize,
}

impl Variants {
    #[inline(always)]
    pub(super) fn find(&self, caller: Row, site: &Site, variant: Variant) -> Option<Row> {
        let key = Key::new(caller, site, variant);
        let mut at: usize = key.hash();
        loop {
            match self.entries.get(at & self.entries.len().wrapping_sub(1))?.as_ref()? {
                (known, callee) if *known == key => return Some(*callee),
                _ => at = at.wrapping_add(1),
            }
        }
    }

    pub(super) fn insert(&mut self, caller: Row, site: &Site, variant: Variant, callee: Row) {
        if self.find(caller, site, variant).is_some() {
            return;
        }
        if self.len * 4 >= self.entries.len() {
            let larger = vec![None; (2 * self.entries.len()).max(FEWEST_ENTRIES)];
            let old: Vec<Option<(Key, Row)>> = std::mem::replace(&mut self.entries, larger);
            old.into_iter().flatten().for_each(|entry| self.put(entry));
        }
        self.put((Key::new(caller, site, variant), callee));
        self.len += 1;
    }

    fn put(&mut self, entry: (Key, Row)) {
        let mask: usize = self.entries.len() - 1;
        let mut at: usize = entry.0.hash() & mask;
        while self.entries[at].is_some() {
            at = (at + 1) & mask;
        }
        self.entries[at] = Some(entry);
    }

    /// Forgets all entries. Each is made again at its next call.
    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn tags_that_differ_in_one_byte_their_length_or_their_sign_have_different_keys() {
        let mut keys = vec![Variant::of_integer(false, 0), Variant::of_integer(false, 1)];
        keys.push(Variant::of_integer(true, 1));
        for length in 0..16 {
            let texts =
                (0..=length).map(|odd| (0..length).map(move |at| (at == odd) as u8 as char));
            keys.extend(texts.map(|text| Variant::of_text(&String::from_iter(text))));
        }
        assert!(keys.iter().all(|key| keys.iter().filter(|it| *it == key).count() == 1));
        assert!(keys.iter().all(Option::is_some));
        assert!(
            Variant::of_text("sixteen letters.").or(Variant::of_integer(false, 1 << 64)).is_none()
        );
    }
}
