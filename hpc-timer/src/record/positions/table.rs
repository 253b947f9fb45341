//! Finds room for rows among those that are already there.

use super::row::{SPAN, Slot};
use crate::record::tree::Arena;

/// The first block is small, since most threads have few positions.
const FIRST_BLOCK: usize = SPAN + 128;
const BLOCK: usize = 4 * SPAN;
/// With rows this far apart, most slots stay free, so a new link seldom finds its own taken.
const SLOTS_PER_ROW: usize = 4;
/// A row with more links than this seldom fits between others for long.
const FEW_LINKS: usize = 6;

#[derive(Default)]
pub(super) struct Table {
    block: &'static [Slot],
    /// How many rows begin in the block.
    rows: usize,
    /// The size of all the blocks so far.
    pub(super) bytes: usize,
}

impl Table {
    /// Gives the slots from the header on, for a row that has links in these places.
    pub(super) fn find_room(
        &mut self,
        places: &[usize],
        arena: &mut Arena<'static>,
    ) -> &'static [Slot] {
        if let Some(room) = self.room_in_block(places) {
            return room;
        }
        // A block of its own has room for every link that the row can ever get.
        if places.len() > FEW_LINKS {
            return self.new_block(SPAN, arena);
        }
        self.block = self.new_block(if self.block.is_empty() { FIRST_BLOCK } else { BLOCK }, arena);
        self.rows = 1;
        self.block
    }

    fn room_in_block(&mut self, places: &[usize]) -> Option<&'static [Slot]> {
        let (block, starts) = (self.block, self.block.len().checked_sub(SPAN)?);
        let next: usize = Some(self.rows * SLOTS_PER_ROW).filter(|&next| next < starts)?;
        let fits = |start: &usize| [0].iter().chain(places).all(|it| block[start + it].is_free());
        let start: usize = (next..starts).chain(0..next).find(fits)?;
        self.rows += 1;
        Some(&block[start..])
    }

    fn new_block(&mut self, slots: usize, arena: &mut Arena<'static>) -> &'static [Slot] {
        self.bytes += slots * size_of::<Slot>();
        arena.keep_slice(slots, Slot::free)
    }
}
