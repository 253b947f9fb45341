//! The list of all sites in the program. Recording never depends on it.

use crate::record::Site;
use hpc_timer_data::profile::data::Data;

/// A site, as each probe submits it to `inventory`. A probe that was compiled out has none, since nobody
/// can tell whether it ran.
pub struct Declared(Option<&'static Site>);

impl Declared {
    /// Leaves no reference to the site unless it is kept, so that the linker drops it.
    pub const fn new(site: &'static Site, is_kept: bool) -> Self {
        Self(if is_kept { Some(site) } else { None })
    }
}

inventory::collect!(Declared);

pub(super) fn list_never_ran(data: &mut Data) {
    let sites = inventory::iter::<Declared>.into_iter().filter_map(|declared| declared.0);
    let idle = sites.filter(|site| !site.has_run());
    data.never_ran = idle.map(|site| crate::snapshot::region(site, None)).collect();
    data.tidy_never_ran();
}
