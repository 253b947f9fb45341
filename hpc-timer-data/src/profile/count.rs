//! One counter's figures.

/// What one counter counted in a region or on a call path. Times are in nanoseconds.
///
/// ```
/// hpc_timer::Config::new().counters("page-faults").apply()?;
/// let grid = hpc_timer::region!("set up", { vec![1.0; 1 << 20] });
///
/// # if !cfg!(target_os = "linux") { return Ok(()); }
/// let stats = hpc_timer::snapshot().region("set up").expect("it ran");
/// let faults = stats.counter("page-faults").expect("Linux counts it");
/// println!("{} faults for {} values", faults.inclusive(), grid.len());
/// # Ok::<(), hpc_timer::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub(super) inclusive: u128,
    pub(super) exclusive: u128,
    pub(super) estimate: bool,
}

impl Count {
    /// The count from entry to exit of the outermost calls, on their own threads.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// # hpc_timer::Config::new().counters("page-faults").apply().unwrap();
    /// # region!("step", { region!("fill", { vec![1; 1 << 20] }) });
    /// # if !cfg!(target_os = "linux") { return; }
    /// let step = snapshot().region("step").expect("it ran");
    /// let faults = step.counter("page-faults").expect("Linux counts it");
    /// println!("{} faults, with those of its children", faults.inclusive());
    /// ```
    pub fn inclusive(&self) -> u128 {
        self.inclusive
    }

    /// The count while this was a thread's innermost open region.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// # hpc_timer::Config::new().counters("page-faults").apply().unwrap();
    /// # region!("step", { region!("fill", { vec![1; 1 << 20] }) });
    /// # if !cfg!(target_os = "linux") { return; }
    /// let step = snapshot().region("step").expect("it ran");
    /// let faults = step.counter("page-faults").expect("Linux counts it");
    /// assert!(faults.exclusive() <= faults.inclusive());
    /// ```
    pub fn exclusive(&self) -> u128 {
        self.exclusive
    }

    /// Whether the counts are not exact: scaled up from part of the time or of the calls, sampled by
    /// the kernel, or incomplete because a call is open or some threads did not count.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// # hpc_timer::Config::new().counters("page-faults").apply().unwrap();
    /// # region!("step", { region!("fill", { vec![1; 1 << 20] }) });
    /// # if !cfg!(target_os = "linux") { return; }
    /// let step = snapshot().region("step").expect("it ran");
    /// let faults = step.counter("page-faults").expect("Linux counts it");
    /// assert!(!faults.is_estimate());
    /// ```
    pub fn is_estimate(&self) -> bool {
        self.estimate
    }
}
