//! The promises to users of the release c5ace76: their programs, settings and command lines keep
//! working, and their files keep opening.
//!
//! These tests use the public API and the `hpc-timer` command alone, and they pass on that release.
//! They compare figures and effects, since the wording and the layout of reports may change.

#![cfg(all(feature = "timing", target_os = "linux"))]

#[path = "../support/mod.rs"]
mod support;

mod command_line;
mod files;
mod folder;
mod program;
mod settings;
