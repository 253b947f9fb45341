//! Saves a forked worker's profile as it goes.
//!
//! Such a worker often leaves by `_exit`, which runs none of our code, and may do so just after its last
//! call. So its probes save as well: whenever a thread's outermost call ends, as far as that is affordable.

use super::conclusion::{self, Occasion};
use crate::os::PerProcess;
use crate::record::sync::Lock;
use std::time::{Duration, Instant};

/// Saving may take this long, and one part in so many of the time since the first save.
const CREDIT: Duration = Duration::from_millis(25);
const ONE_PART_IN: u32 = 100;
/// Inside a call that goes on, the profile is saved at most this often.
const BETWEEN_INNER_SAVES: Duration = Duration::from_secs(1);

static ACCOUNT: PerProcess<Lock<Account>> = PerProcess::new();

struct Account {
    opened: Instant,
    latest_save: Instant,
    spent: Duration,
}

pub(super) fn save_if_due(is_outside_all_calls: bool) {
    super::local::idly(|| {
        let now = Instant::now();
        let open = |_| Lock::new(Account { opened: now, latest_save: now, spent: Duration::ZERO });
        // If another thread is saving, this one goes on with its work.
        let mut account = ACCOUNT.get_or_init(open).try_lock()?;
        let is_wanted: bool =
            is_outside_all_calls || now - account.latest_save > BETWEEN_INNER_SAVES;
        (is_wanted && account.spent < CREDIT + (now - account.opened) / ONE_PART_IN).then(|| {
            conclusion::write(Occasion::Checkpoint);
            account.latest_save = Instant::now();
            account.spent += now.elapsed();
        })
    });
}
