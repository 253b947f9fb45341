//! Keeps the probes' overhead within a budget, by timing only some calls and estimating the others.

mod estimator;
mod schedule;

pub(crate) use estimator::{Budget, FIRST_WINDOW};
pub(super) use schedule::{BudgetSchedule, Turn};
