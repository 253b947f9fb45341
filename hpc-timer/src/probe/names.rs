//! Makes a site for each name that is known only at run time. Its calls are then like any other's.

use crate::os::Published;
use crate::record::Site;
use crate::session::{self, local};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_NAMES: usize = 4096;
/// At most about half of the slots are taken, so a search soon finds its name or a free one.
const SLOTS: usize = 2 * MOST_NAMES;
/// The name that stands for all those past the limit.
const OTHER: &str = "[other]";

/// The site of a probe that records nothing.
static LEFT_OUT: Site = Site::left_out();

/// The sites of one probe, by name. All threads search and fill it without a lock.
pub struct NamedSites {
    slots: Published<Box<[Published<Site>]>>,
    len: AtomicUsize,
    other: Published<Site>,
}

impl NamedSites {
    /// It has no site, and takes no memory until it has one.
    pub const fn empty() -> Self {
        Self { slots: Published::empty(), len: AtomicUsize::new(0), other: Published::empty() }
    }

    /// Gives the site of this name. A new one gets this place in the source.
    #[inline]
    pub fn site(&self, name: &str, file: &str, line: u32) -> &'static Site {
        #[cfg(skip_list)]
        if !super::skip::keeps_region(name) {
            return &LEFT_OUT;
        }
        let known = self.slots.get().and_then(|slots| search(slots, name).ok());
        known.unwrap_or_else(|| self.add(name, file, line))
    }

    #[cold]
    fn add(&self, name: &str, file: &str, line: u32) -> &'static Site {
        // Making a site allocates, and the allocator may hold this very probe.
        if local::is_idle() {
            return &LEFT_OUT;
        }
        let make = |name: &str| Site::named(name.to_owned().leak(), file.to_owned().leak(), line);
        local::idly(|| {
            let slots = self.slots.get_or_leak(|| (0..SLOTS).map(|_| Published::empty()).collect());
            // Another thread may take the free slot first, and for another name.
            loop {
                match search(slots, name) {
                    Ok(site) => return site,
                    Err(Some(free)) if self.len.load(Relaxed) < MOST_NAMES => {
                        self.len.fetch_add(1, Relaxed);
                        free.get_or_leak(|| make(name));
                    }
                    Err(_) => break,
                }
            }
            self.other.get_or_leak(|| {
                session::note(&format!(
                    "`{OTHER}` stands for all names past the limit of {MOST_NAMES} for one probe"
                ));
                make(OTHER)
            })
        })
    }
}

/// Gives this name's site, or else the free slot in which it belongs.
#[inline]
fn search<'a>(
    slots: &'a [Published<Site>],
    name: &str,
) -> Result<&'static Site, Option<&'a Published<Site>>> {
    let first = rustc_hash::FxBuildHasher.hash_one(name) as usize;
    for slot in (0..SLOTS).map_while(|step| slots.get(first.wrapping_add(step) % SLOTS)) {
        let site: &'static Site = slot.get().ok_or(Some(slot))?;
        if site.is_named(name) {
            return Ok(site);
        }
    }
    Err(None)
}
