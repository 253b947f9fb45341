//! Keeps the probes' overhead within a budget, by timing only some calls and estimating the others.
//!
//! Each thread has one `account` of what its probes have cost. Each of its nodes has an `estimator`,
//! which chooses the calls to time by the state of that account, and watches the `gaps` between them.

mod account;
mod estimator;
mod gaps;
mod schedule;

pub(crate) use account::Budget;
pub(super) use schedule::{BudgetSchedule, Turn};
