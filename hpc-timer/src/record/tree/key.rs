//! The key that tells one node from another: its site, its scope, its tag and its nesting.

use crate::record::site::Site;
use hpc_timer_data::aggregate::{Nesting, PathId, RegionId};

/// Says where a call is made from. The high half is the path that encloses it on its own thread.
/// The low half is the path of its parent, if it is attached to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Scope(u64);

impl Scope {
    /// Marks a key that has a tag or a nesting, so that a plain key never matches it.
    const SPECIAL: u64 = 1 << 63;
    /// Marks a frame whose children may belong to a parent on another thread. No key has this bit,
    /// so the fast path finds no node for them, and the slow path looks for the parent.
    const REDIRECTED: u64 = 1 << 62;
    /// Marks a parent that adopted the call, rather than being named by it.
    const ADOPTED: u64 = 1 << 61;

    #[inline(always)]
    pub(crate) fn inside(enclosing: PathId) -> Self {
        Self(u64::from(enclosing.0) << 32)
    }

    #[inline(always)]
    pub(crate) fn under(self, parent: PathId) -> Self {
        Self(Self::inside(self.enclosing()).0 | u64::from(parent.0))
    }

    pub(crate) fn adopted_by(self, parent: PathId) -> Self {
        Self(self.under(parent).0 | Self::ADOPTED)
    }

    #[inline(always)]
    pub(crate) fn is_adopted(self) -> bool {
        self.0 & Self::ADOPTED != 0
    }

    /// Takes off the mark that a key with a tag or a nesting has.
    #[inline(always)]
    pub(crate) fn ordinary(self) -> Self {
        Self(self.0 & !Self::SPECIAL)
    }

    pub(crate) fn redirected(self) -> Self {
        Self(self.0 | Self::REDIRECTED)
    }

    #[inline(always)]
    pub(crate) fn is_redirected(self) -> bool {
        self.0 & Self::REDIRECTED != 0
    }

    #[inline(always)]
    pub(crate) fn enclosing(self) -> PathId {
        PathId(((self.0 & !(Self::SPECIAL | Self::REDIRECTED | Self::ADOPTED)) >> 32) as u32)
    }

    #[inline(always)]
    pub(crate) fn parent(self) -> Option<PathId> {
        Some(PathId(self.0 as u32)).filter(|&parent| parent != PathId::NONE)
    }

    /// Gives the path that the call goes under in the tree.
    #[inline(always)]
    pub(crate) fn caller(self) -> PathId {
        self.parent().unwrap_or(self.enclosing())
    }
}

/// The fields are packed so that a plain call has only two words to compare.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Key {
    /// The low half is the region plus one if there is a tag, and otherwise 0. The high half is the
    /// nesting.
    variant: u64,
    site: usize,
    pub(crate) scope: Scope,
}

impl Key {
    #[inline(always)]
    pub(crate) fn new(site: &Site, scope: Scope, tag: Option<RegionId>) -> Self {
        let plain = Self { site: std::ptr::from_ref(site).addr(), scope, variant: 0 };
        tag.map_or(plain, |region| plain.varied(u64::from(region.0) + 1))
    }

    #[inline(always)]
    pub(crate) fn nested(self, nesting: Nesting) -> Self {
        if nesting == Nesting::Outermost { self } else { self.varied((nesting as u64) << 32) }
    }

    #[inline(always)]
    fn varied(self, bits: u64) -> Self {
        Self { scope: Scope(self.scope.0 | Scope::SPECIAL), variant: self.variant | bits, ..self }
    }

    #[inline(always)]
    pub(crate) fn matches(self, other: &Key) -> bool {
        self.site == other.site
            && self.scope == other.scope
            && (self.variant == 0 || self.variant == other.variant)
    }

    /// Whether this key is `plain` with a tag or a nesting.
    #[inline(always)]
    pub(super) fn has_site_and_scope_of(&self, plain: Key) -> bool {
        self.site == plain.site && self.scope.ordinary() == plain.scope
    }

    #[inline(always)]
    pub(crate) fn digest(self) -> u64 {
        (self.site as u64)
            .wrapping_add(self.scope.0)
            .wrapping_add(self.variant.wrapping_mul(0x2_0001))
    }

    pub(crate) fn tag(self) -> Option<RegionId> {
        (self.variant as u32).checked_sub(1).map(RegionId)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The table compares keys only where they collide, which no other test can bring about.
    #[test]
    fn a_key_matches_no_other_tag_nesting_or_scope() {
        static SITE: Site = Site::named("step", "", 1);
        let (root, other) = (Scope::inside(PathId::MAIN), PathId::UNATTACHED);
        let mut keys: Vec<Key> = Vec::new();
        for scope in [root, root.under(other), root.adopted_by(other), root.redirected()] {
            for tag in [None, Some(RegionId(0)), Some(RegionId(1))] {
                let nestings = [Nesting::Outermost, Nesting::InOtherTag, Nesting::Recursive];
                keys.extend(nestings.map(|nesting| Key::new(&SITE, scope, tag).nested(nesting)));
            }
        }
        for (at, key) in keys.iter().enumerate() {
            assert_eq!(Vec::from_iter((0..keys.len()).filter(|&it| key.matches(&keys[it]))), [at]);
        }
    }
}
