//! The owner's side of a call tree: it finds the node for each call, and makes the nodes that are new.

#![allow(unsafe_code)]

use super::arena::{Arena, ArenaRef};
use super::buffer::Buffer;
use super::key::{Key, Scope};
use super::node::Node;
use super::timings::Timings;
use super::untimed::UntimedCalls;
use crate::record::names::Catalog;
use crate::record::site::Site;
use crate::record::sync::{AtomicU32, Lock, Word};
use hpc_timer_data::aggregate::{Incident, Nesting, PathId, RegionId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

const NAMES_PER_CACHE_LINE: usize = 8;

/// A region or a path that is open inside another call of the same name.
#[derive(PartialEq, Eq, Hash)]
enum Open {
    Region(RegionId),
    Path(PathId),
}

impl Open {
    /// Lists what a call of this node is the first to open. For example, `solve[2]` inside `solve[1]`
    /// opens a new region and a new path, while a recursive call opens neither. The outermost call of
    /// a name is kept in `Node::outermost_of_name` instead.
    #[inline]
    fn opened_by(node: &Node) -> impl Iterator<Item = Open> {
        let opened: usize = match node.nesting {
            Nesting::InOtherTag => 2,
            Nesting::InOtherPath => 1,
            Nesting::Outermost | Nesting::Recursive => 0,
        };
        [Open::Path(node.path), Open::Region(node.region)].into_iter().take(opened)
    }
}

pub(in crate::record) struct TreeBuilder {
    nodes: FxHashMap<Key, &'static Node>,
    nested: FxHashSet<Open>,
    /// The places that `Node::outermost_of_name` refers to, in groups by the number of the name.
    outermost_by_name: FxHashMap<usize, &'static [ArenaRef<Node>; NAMES_PER_CACHE_LINE]>,
    catalog: &'static Lock<Catalog>,
    path_limit: usize,
    /// Once this is set, a call with no node is refused without taking the catalog's lock.
    is_out_of_paths: bool,
    arena: Arena<'static>,
    buffer: Arc<Buffer>,
}

impl TreeBuilder {
    /// Starts an empty tree for the thread with this number.
    ///
    /// # Safety
    ///
    /// The references that the builder and its arena give out say `'static`, because a recorder cannot
    /// name the lifetime of one of its own fields. They are valid only as long as the builder's
    /// [`Buffer`]. The caller must not use one after the builder is dropped, unless it reaches it
    /// through that buffer, and must not store one in the nodes of another tree.
    pub(in crate::record) unsafe fn new(
        thread: u64,
        catalog: &'static Lock<Catalog>,
        path_limit: usize,
    ) -> Self {
        let buffer = Arc::new(Buffer::new(thread));
        Self {
            nodes: FxHashMap::default(),
            nested: FxHashSet::default(),
            outermost_by_name: FxHashMap::default(),
            catalog,
            path_limit,
            is_out_of_paths: false,
            // SAFETY: the buffer holds the memory, and the caller uses no reference once it is gone.
            arena: unsafe { Arena::new(&buffer.memory).assume_static() },
            buffer,
        }
    }

    #[inline(always)]
    pub(in crate::record) fn buffer(&self) -> &Arc<Buffer> {
        &self.buffer
    }

    #[inline(always)]
    pub(in crate::record) fn arena(&mut self) -> &mut Arena<'static> {
        &mut self.arena
    }

    #[cold]
    pub(in crate::record) fn count_incident(&mut self, node: &Node, incident: Incident) {
        node.details(&mut self.arena).incidents[incident as usize].add(1);
    }

    pub(in crate::record) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Finds or makes the node for a call that begins now, whose nesting depends on which calls are
    /// open. Gives `None` past the limit on paths.
    #[inline(always)]
    pub(in crate::record) fn node_to_open(
        &mut self,
        site: &'static Site,
        key: Key,
    ) -> Option<&'static Node> {
        let node: &'static Node = self.node(site, key, Nesting::Outermost)?;
        let Some(outermost) = node.outermost_of_name.get() else { return Some(node) };
        let is_open = |what: Open| self.nested.contains(&what);
        let nesting: Nesting = if outermost.path == node.path || is_open(Open::Path(node.path)) {
            Nesting::Recursive
        } else if outermost.region == node.region || is_open(Open::Region(node.region)) {
            Nesting::InOtherPath
        } else {
            Nesting::InOtherTag
        };
        self.node(site, key, nesting)
    }

    #[inline(always)]
    pub(in crate::record) fn mark_open(&mut self, node: &'static Node, is_untimed: bool) {
        if is_untimed && node.nesting != Nesting::Outermost {
            node.open_nested_untimed.add(1);
        }
        match node.nesting {
            Nesting::Outermost => node.outermost_of_name.set(Some(node)),
            Nesting::Recursive => {}
            _ => self.nested.extend(Open::opened_by(node)),
        }
    }

    #[inline(always)]
    pub(in crate::record) fn mark_closed(&mut self, node: &Node, is_untimed: bool) {
        if is_untimed && node.nesting != Nesting::Outermost {
            node.open_nested_untimed.add(1_u64.wrapping_neg());
        }
        match node.nesting {
            Nesting::Outermost => node.outermost_of_name.set(None),
            _ => Open::opened_by(node).for_each(|open| _ = self.nested.remove(&open)),
        }
    }

    /// Finds or makes the node with this key and nesting. Gives `None` past the limit on paths.
    #[inline(always)]
    pub(in crate::record) fn node(
        &mut self,
        site: &'static Site,
        key: Key,
        nesting: Nesting,
    ) -> Option<&'static Node> {
        let key: Key = key.nested(nesting);
        self.nodes.get(&key).copied().or_else(|| self.create_node(site, key, nesting))
    }

    #[cold]
    fn create_node(
        &mut self,
        site: &'static Site,
        key: Key,
        nesting: Nesting,
    ) -> Option<&'static Node> {
        let caller: PathId = key.scope.caller();
        self.is_out_of_paths |= self.nodes.len() >= self.path_limit;
        if self.is_out_of_paths && caller != PathId::OVER_LIMIT {
            return None;
        }
        let mut catalog = self.catalog.lock()?;
        if !site.has_run() {
            site.mark_run();
            site.ask_for_witness();
        }
        let region: RegionId = key.tag().unwrap_or_else(|| catalog.region(site, None));
        let name: usize = catalog.listing.region(region).name;
        let placement = catalog.place(caller, region, site);
        self.is_out_of_paths |= placement.is_none() && catalog.is_full();
        drop(catalog);

        let placement = placement?;
        let group = self.outermost_by_name.entry(name / NAMES_PER_CACHE_LINE);
        let group: &'static [ArenaRef<Node>; NAMES_PER_CACHE_LINE] =
            group.or_insert_with(|| self.arena.keep(Default::default()));
        let node: &'static Node = self.arena.keep(Node {
            key,
            outermost_of_name: &group[name % NAMES_PER_CACHE_LINE],
            inner_scope: Scope::inside(placement.path),
            checked_parent: Word::default(),
            path: placement.path,
            region,
            untimed: UntimedCalls::default(),
            timings: Timings::new(),
            site,
            nesting,
            folded: placement.folded,
            window: AtomicU32::new(0),
            parent_state: ArenaRef::default(),
            open_nested_untimed: Word::default(),
            details: ArenaRef::default(),
            older: self.buffer.newest.get(),
            number: self.nodes.len() as u32 + 1,
        });
        self.buffer.newest.set(Some(node));
        self.nodes.insert(key, node);
        Some(node)
    }
}
