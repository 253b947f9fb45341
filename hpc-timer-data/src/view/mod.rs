//! Text views of a profile.
//!
//! [`View`] is the whole report. Each kind of table has a module that builds its rows, and
//! [`table`] lays them out. A tool can use [`table`] and [`style`] to print tables of its own in
//! the same look, or [`figures`] to get the cells without any layout.

mod advice;
mod callers;
mod cells;
mod counter_notes;
mod counters;
pub mod figures;
mod flat;
mod header;
mod history;
mod kind;
mod naming;
mod notes;
mod options;
mod outline;
mod overhead;
mod page;
mod ranks;
mod samples;
mod selection;
mod short;
pub mod style;
mod summary;
pub mod table;
mod thread_notes;
mod threads;
mod tree;

pub use kind::Kind;
pub use options::View;
pub use selection::Order;
pub use style::Style;
pub use {advice::filter_without, ranks::stretches};
