//! MPI calls as regions, through the profiling interface: each `MPI_X` here calls `PMPI_X`.
//!
//! Invariant: arguments and results pass through untouched. Sizes and communicators are asked about
//! only after a call has succeeded, and only where that call used them: MPI ends the job over a
//! question about an argument that it would have ignored.

#![allow(unsafe_code, non_snake_case)]

#[macro_use]
mod call;
mod agreement;
mod blocks;
mod clocks;
mod collectives;
mod communicators;
mod completion;
mod constructors;
mod lifecycle;
mod link;
mod messages;
mod pending;
mod persistent;
mod point_to_point;
