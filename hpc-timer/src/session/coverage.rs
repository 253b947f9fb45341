//! The list of all sites in the program. Recording never depends on it.

use crate::record::Site;
use hpc_timer_data::profile::data::Data;

/// A site, as each probe submits it to `inventory`.
pub struct Declared(pub &'static Site);

inventory::collect!(Declared);

pub(super) fn list_never_ran(data: &mut Data) {
    let sites = inventory::iter::<Declared>.into_iter().map(|declared| declared.0);
    let idle = sites.filter(|site| !site.has_run());
    data.never_ran = idle.map(|site| crate::snapshot::region(site, None)).collect();
    data.tidy_never_ran();
}
