//! Lists the sites whose gates were ever muted or given a token, so that all can be opened again.
//!
//! That is needed when recording is switched on, and in a forked child. The sites themselves hold the list,
//! so it takes no lock and no memory, and a handler of `fork` may walk it.

use super::Site;
use crate::os::Published;
use std::sync::atomic::Ordering::SeqCst;

static LATEST: Published<Site> = Published::empty();

impl Site {
    /// Makes the site's probes return at once. Gives whether they did so before.
    pub(crate) fn mute(&'static self) -> bool {
        self.list();
        self.gate.mute()
    }

    /// Does as `Gate::issue_token`.
    pub(in crate::record) fn issue_token(&'static self, version: u64) -> bool {
        self.list();
        self.gate.issue_token(version)
    }

    fn list(&'static self) {
        if self.is_listed.swap(true, SeqCst) {
            return;
        }
        loop {
            let latest: Option<&'static Self> = LATEST.get();
            latest.inspect(|next| _ = self.next_listed.replace(self.next_listed.get(), next));
            if LATEST.replace(latest, self) {
                return;
            }
        }
    }

    /// Sends the next call of every site to the dispatcher, which decides anew what to do with it.
    pub(crate) fn reopen_all() {
        let sites = std::iter::successors(LATEST.get(), |site| site.next_listed.get());
        sites.for_each(|site| site.gate.reopen());
    }
}
