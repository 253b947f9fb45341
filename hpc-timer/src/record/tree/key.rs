//! The key that tells one node from another: its site, its scope, its tag and its nesting.

use crate::record::site::Site;
use hpc_timer_data::aggregate::{Nesting, PathId, RegionId};

/// Says where a call is made from. The high half is the path that encloses it on its own thread.
/// The low half is the path of its parent, if it is attached to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Scope(u64);

impl Scope {
    /// Marks a frame whose children may belong to a parent on another thread. No key has this bit,
    /// so they are never linked, and the slow path looks for the parent.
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

    pub(crate) fn redirected(self) -> Self {
        Self(self.0 | Self::REDIRECTED)
    }

    #[inline(always)]
    pub(crate) fn is_redirected(self) -> bool {
        self.0 & Self::REDIRECTED != 0
    }

    #[inline(always)]
    pub(crate) fn enclosing(self) -> PathId {
        PathId(((self.0 & !(Self::REDIRECTED | Self::ADOPTED)) >> 32) as u32)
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
        Self { variant: self.variant | bits, ..self }
    }

    pub(crate) fn tag(self) -> Option<RegionId> {
        (self.variant as u32).checked_sub(1).map(RegionId)
    }
}
