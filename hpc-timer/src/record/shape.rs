//! What is known of a node apart from its calls' times: plain data, which a trace carries too.

use super::catalog::PathId;
use super::key::Nesting;
use super::node::{Incident, Node};
use super::sync::Word;
use super::{Buffer, Recording, Work};
use serde::{Deserialize, Serialize};

/// Where a node's calls belong. It never changes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) path: PathId,
    /// The path of the call around these on their own thread.
    pub(crate) enclosing: PathId,
    /// The path that they were attached to, and whether it adopted them or they named it.
    pub(crate) parent: Option<PathId>,
    pub(crate) is_adopted: bool,
    pub(crate) nesting: Nesting,
    /// Whether `path` is the caller's own or an ancestor of it.
    pub(crate) folded: bool,
    pub(crate) is_tagged: bool,
}

/// What a node has seen of other threads and of misuse, since the last reset.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) crossed: bool,
    pub(crate) joined: u64,
    pub(crate) width: u64,
    pub(crate) coverage: u64,
    pub(crate) outlived_ticks: u64,
    pub(crate) incidents: [u64; Incident::ALL.len()],
    pub(crate) untimed: u64,
    pub(crate) open_work: Work,
    /// Whether the open call has outlived its parent.
    pub(crate) is_orphan: bool,
    pub(crate) dropped_at_once: bool,
}

impl Shape {
    /// The parent's path, or else the enclosing one.
    pub(crate) fn caller(&self) -> PathId {
        self.parent.unwrap_or(self.enclosing)
    }

    pub(crate) fn is_directly_recursive(&self) -> bool {
        self.nesting == Nesting::Recursive && self.path == self.enclosing
    }
}

impl Node {
    pub(crate) fn shape(&self) -> Shape {
        let scope = self.key.scope;
        Shape {
            path: self.path,
            enclosing: scope.enclosing(),
            parent: scope.parent(),
            is_adopted: scope.is_adopted(),
            nesting: self.nesting,
            folded: self.folded,
            is_tagged: self.key.tag().is_some(),
        }
    }

    /// They are read word by word, and so may be a call apart on a running thread.
    pub(crate) fn facts(&self, buffer: &Buffer, recording: &Recording) -> Facts {
        let (copy, _) = self.row.try_copy();
        let open_work: Work = if copy.start == 0 { Work::default() } else { copy.open_work };
        let usual = Facts {
            untimed: self.untimed.get(),
            open_work: Work { amounts: open_work.amounts.map(|it| it.min(f64::MAX)), ..open_work },
            is_orphan: copy.start != 0
                && self.parent_ticket(buffer).is_some_and(|it| !recording.launches.is_open(it)),
            dropped_at_once: self.site.is_dropped_at_once(),
            ..Facts::default()
        };
        let Some(rare) = self.rare.get() else { return usual };
        Facts {
            crossed: rare.crossed.get() != 0,
            joined: rare.joined.get(),
            width: rare.width.get(),
            coverage: rare.coverage.get(),
            outlived_ticks: rare.outlived_ticks.get(),
            incidents: rare.incidents.each_ref().map(Word::get),
            ..usual
        }
    }
}
