//! Numbers the regions. A handle is a number and not a pointer, so that no value of one can do harm.

use hpc_timer::NamedRegion;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

/// This is twice as many as the timer tells apart.
const SLOTS: usize = 8192;
/// A name that finds no slot among so many shares the handle `OTHER`.
const MOST_TRIES: usize = 64;

/// The first slot is never used, since 0 is what a handle holds by mistake.
static REGIONS: [OnceLock<(Box<str>, NamedRegion)>; SLOTS] = [const { OnceLock::new() }; SLOTS];

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Handle(u32);

impl Handle {
    pub const NONE: Self = Self(0);
    const OTHER: Self = Self(1);
    const FIRST_NAMED: usize = 2;

    /// Gives the same handle for the same name, on any thread.
    pub fn of(name: &str, file: &str, line: u32) -> Self {
        let takes = |slot: usize, name: &str| {
            *REGIONS[slot].get_or_init(|| (name.into(), NamedRegion::new(name, file, line))).0
                == *name
        };
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(name) as usize;
        let slot_of = |attempt: usize| {
            Self::FIRST_NAMED + hash.wrapping_add(attempt) % (SLOTS - Self::FIRST_NAMED)
        };
        match (0..MOST_TRIES).map(slot_of).find(|&slot| takes(slot, name)) {
            Some(slot) => Self(slot as u32),
            None => {
                takes(Self::OTHER.0 as usize, "[other]");
                Self::OTHER
            }
        }
    }

    #[inline]
    pub fn region(self) -> Option<NamedRegion> {
        Some(REGIONS.get(self.0 as usize)?.get()?.1)
    }

    pub fn name(self) -> Option<&'static str> {
        Some(&REGIONS.get(self.0 as usize)?.get()?.0)
    }
}
