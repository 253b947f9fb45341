//! The constructors that the macros call to make each probe's static [`Site`].

use crate::record::{Site, SiteName, Written};
use crate::session::threads::start_thread;
use hpc_timer_data::aggregate::CallKind;

impl Site {
    /// The site of a region that the user named.
    pub const fn named(name: &'static str, file: &'static str, line: u32) -> Self {
        Self::new(SiteName::Given(name), file, line, start_thread)
    }

    /// The site of a `measured!`.
    pub const fn measured(name: &'static str, file: &'static str, line: u32) -> Self {
        let mut site: Self = Self::named(name, file, line);
        site.kind = CallKind::Measured;
        site
    }

    /// The site of the function that was written as `name` in `module`, and whose body holds the
    /// item which `inner_item` names.
    pub const fn function(
        inner_item: fn() -> &'static str,
        module: &'static str,
        name: &'static str,
        fingerprint: u32,
        file: &'static str,
        line: u32,
    ) -> Self {
        let written = Written { module, name, fingerprint };
        Self::new(SiteName::OfFunction { inner_item, written }, file, line, start_thread)
    }

    /// Gives the type name of `item`. The macros call this and not the standard function, which clippy
    /// would hold against the user's `rust-version`.
    pub fn path_of<T>(item: &T) -> &'static str {
        std::any::type_name_of_val(item)
    }
}
