//! What the short ways do beside timing. It is fixed when they are compiled, so that each costs
//! nothing where it is not asked for.

pub(crate) trait Mode {
    const BUDGETED: bool = false;
    const COUNTING: bool = false;
    const TRACED: bool = false;
}

pub(crate) struct Profiling<const BUDGETED: bool, const COUNTING: bool>;

impl<const BUDGETED: bool, const COUNTING: bool> Mode for Profiling<BUDGETED, COUNTING> {
    const BUDGETED: bool = BUDGETED;
    const COUNTING: bool = COUNTING;
}

/// Without counters: with them, a traced call takes the general way.
pub(crate) struct Tracing;

impl Mode for Tracing {
    const TRACED: bool = true;
}
