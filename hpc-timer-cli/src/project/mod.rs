//! A user's cargo project, as `instrument` and `auto` need to know it.

pub mod dependency;
pub mod library;
pub mod manifest;
pub mod paths;
pub mod workspace;
