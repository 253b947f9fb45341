//! A list of numbers in the arena, in which a small number takes one byte.

use super::arena::{Arena, ArenaRef};
use crate::record::sync::{AtomicU8, Relaxed};

/// With its link, a page fills one cache line.
const PAGE_BYTES: usize = 56;

/// A piece of the list. Pages are made as the list grows, and used again when it is rewritten.
pub(super) struct Page {
    bytes: [AtomicU8; PAGE_BYTES],
    next: ArenaRef<Page>,
}

impl Default for Page {
    fn default() -> Self {
        Self { bytes: std::array::from_fn(|_| AtomicU8::new(0)), next: ArenaRef::default() }
    }
}

/// A place in the list, from which to read or to write. A number takes seven bits of each byte, the
/// lowest first, and the eighth says that another byte follows.
pub(super) struct Place {
    /// The page of the byte before this place, or the first page at the start of the list.
    pub(super) page: &'static Page,
    /// How many bytes of the list lie before this place.
    pub(super) offset: u64,
}

impl Place {
    pub(super) fn write(&mut self, mut number: u64, arena: &mut Arena<'static>) {
        loop {
            if self.is_at_end_of_page() {
                self.page = self.page.next.get_or_create(arena);
            }
            let is_last: bool = number < 0x80;
            self.take_byte().store(number as u8 | u8::from(!is_last) << 7, Relaxed);
            if is_last {
                return;
            }
            number >>= 7;
        }
    }

    /// Gives `None` if the bytes make no number, as can happen while the owner rewrites them.
    pub(super) fn read(&mut self) -> Option<u64> {
        let mut number: u64 = 0;
        for shift in (0..u64::BITS).step_by(7) {
            if self.is_at_end_of_page() {
                self.page = self.page.next.get()?;
            }
            let byte: u8 = self.take_byte().load(Relaxed);
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn is_at_end_of_page(&self) -> bool {
        self.offset != 0 && self.offset.is_multiple_of(PAGE_BYTES as u64)
    }

    fn take_byte(&mut self) -> &'static AtomicU8 {
        self.offset += 1;
        &self.page.bytes[((self.offset - 1) % PAGE_BYTES as u64) as usize]
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_read_back_across_pages() {
        let mut arena = Arena::leaked();
        let page = arena.keep(Page::default());
        let numbers = (0..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits]).chain([u64::MAX]);
        let [mut writer, mut reader] = [(); 2].map(|()| Place { page, offset: 0 });
        numbers.clone().for_each(|number| writer.write(number, &mut arena));
        numbers.for_each(|number| assert_eq!(reader.read(), Some(number)));
        assert_eq!(reader.offset, writer.offset);
    }
}
