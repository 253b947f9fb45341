//! A recorder's side of the filter: what becomes of a region that is left out.

use super::key::Scope;
use super::stack::NO_STAMP;
use super::{CallId, Options, Recorder, Selection, Site};
use hpc_timer_data::aggregate::PathId;

impl Recorder {
    /// Whether this site is kept, at least with some tags.
    #[inline(never)]
    pub(super) fn keeps_site(
        selection: &dyn Selection,
        site: &Site,
        options: &Options<'_>,
    ) -> bool {
        let by_tag: bool = options.tag.is_some() && selection.names_tags();
        let kept: bool = by_tag || site.is_kept(|| selection.keeps(site, None));
        if !kept && !options.parallel && options.parent.is_none() {
            site.set_muted(true);
        }
        kept
    }

    /// A region that is left out must still take its children where it would have gone itself. If
    /// that involves other threads, it gets a frame without a node.
    #[inline(never)]
    pub(super) fn pass_through(&mut self, options: &Options<'_>) -> Option<CallId> {
        let enclosing: PathId = self.stack.top().scope.enclosing();
        let is_full: bool =
            self.stack.depth() >= self.recording.limits.depth || enclosing == PathId::OVER_LIMIT;
        if is_full || (!options.parallel && options.parent.is_none()) {
            return None;
        }
        let parent = options.parent.or_else(|| self.adopter().parent());
        let scope = Scope::inside(enclosing);
        let call: CallId =
            self.push(None, if parent.is_some() { scope.redirected() } else { scope }, false)?;
        self.stack.top().stamp = NO_STAMP;
        self.attachments.redirections.extend(parent);
        if options.parallel {
            self.start_adopting();
        }
        Some(call)
    }
}
