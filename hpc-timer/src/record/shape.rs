//! Copies what is known of a node, apart from its calls' times, into plain data.

use super::node::Node;
use super::sync::Word;
use super::{Buffer, Recording};
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::aggregate::WorkDeclarations;
use hpc_timer_data::aggregate::{NodePosition, NodeState};

impl Node {
    pub(crate) fn position(&self) -> NodePosition {
        let scope = self.key.scope;
        NodePosition {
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
    pub(crate) fn state(&self, buffer: &Buffer, recording: &Recording) -> NodeState {
        let (copy, _) = self.row.try_copy();
        let open_work: CallWork =
            if copy.start == 0 { CallWork::default() } else { copy.open_work };
        let usual = NodeState {
            untimed: self.untimed.get(),
            open_work: CallWork {
                amounts: open_work.amounts.map(|it| it.min(f64::MAX)),
                ..open_work
            },
            is_orphan: copy.start != 0
                && self.parent_ticket(buffer).is_some_and(|it| !recording.launches.is_open(it)),
            dropped_at_once: self.site.is_dropped_at_once(),
            ..NodeState::default()
        };
        let Some(rare) = self.rare.get() else { return usual };
        NodeState {
            crossed: rare.crossed.get() != 0,
            joined: rare.joined.get(),
            width: rare.width.get(),
            declarations: WorkDeclarations(rare.coverage.get()),
            outlived_ticks: rare.outlived_ticks.get(),
            incidents: rare.incidents.each_ref().map(Word::get),
            ..usual
        }
    }
}
