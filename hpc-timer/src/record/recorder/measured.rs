//! Adds a call whose length was measured elsewhere, such as on a GPU. It is never open.

use super::{Options, Recorder};
use crate::record::site::Site;
use crate::record::tree::{Key, Node, Scope};
use hpc_timer_data::aggregate::{CallWork, Incident, Nesting, PathId, RegionId};
use hpc_timer_data::trace::definitions::WorkOrigin;
use hpc_timer_data::trace::events::{code, float_field};

impl Recorder {
    /// The site's nodes count in nanoseconds, since the length of a tick is known only at the end.
    pub(crate) fn add_measured(
        &mut self,
        site: &'static Site,
        options: &Options<'_>,
        nanoseconds: u64,
    ) {
        let now: u64 = self.now();
        let Some(node) = self.node_for_measured(site, options) else { return };
        let mut work = CallWork::default();
        if !work.declare(options.work) {
            self.tree.count_incident(node, Incident::BadWork);
        }
        let origin: u64 = self.clock.base().origin;
        node.timings.add_finished([now, nanoseconds], &work, origin, self.tree.arena());
        if self.tracer.is_some() {
            let [flops, bytes] = work.amounts.map(float_field);
            let [of_flops, of_bytes] = work.origins.map(|it| WorkOrigin::from(it) as u64);
            let fields = [node.number.into(), nanoseconds, of_bytes << 2 | of_flops, flops, bytes];
            self.trace_other(code::MEASURED, true, &fields);
            // The call has no start on this clock, so timelines show its length as a value.
            let seconds: u64 = float_field(nanoseconds as f64 / 1e9);
            self.trace_other(code::MARK, false, &[node.region.0.into(), seconds]);
        }
    }

    fn node_for_measured(
        &mut self,
        site: &'static Site,
        options: &Options<'_>,
    ) -> Option<&'static Node> {
        if self.clock.is_paused() {
            self.shared.control.mute_while_paused(site);
            return None;
        }
        if !self.regions.may_keep(site, options.tag.is_some()) {
            site.mute();
            return None;
        }
        let tag: Option<RegionId> = match options.tag {
            Some(tag) => Some(self.regions.tagged(site, tag)?),
            None => None,
        };
        let local = Scope::inside(self.stack.top().scope.enclosing());
        let parent =
            options.parent.copied().or_else(|| self.attachments.adopter(&mut self.stack).parent());
        let scope: Scope = parent.map_or(local, |parent| local.under(parent.path()));
        let node: Option<&'static Node> = (scope.caller() != PathId::OVER_LIMIT)
            .then(|| self.tree.node(site, Key::new(site, scope, tag), Nesting::Outermost))
            .flatten();
        if node.is_none() {
            self.count_past_limit(site, tag, Incident::TooManyPaths);
        }
        node
    }
}
