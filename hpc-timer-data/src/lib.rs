//! The plain data of hpc-timer: profiles, their views, and the file formats.
//!
//! This crate has no `unsafe`, reads no clock and starts no thread. Programs that only time themselves
//! use it through `hpc-timer`, which re-exports the types at this crate's root. The modules are for
//! tools that work on saved files, as the `hpc-timer` command does.
//!
//! ```
//! use hpc_timer_data::Profile;
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
//! # hpc_timer::snapshot().save("run.json").unwrap();
//!
//! let profile = Profile::load("run.json")?;
//! let data = &profile.indexed().data;
//! let names: Vec<&str> = data.paths.iter().map(|path| &*data.regions[path.region].name).collect();
//! assert_eq!(names, ["solve", "dot"]);
//! # Ok::<(), hpc_timer_data::Error>(())
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `serde` | reading and writing profiles, making them from readings, and writing traces |
//! | `trace-reader` | reading traces |
//!
//! The structs in the modules mirror the files, and gain fields as the files do. Read their fields by
//! name, and build them with `..Default::default()` where they have a default.

#![forbid(unsafe_code)]

#[cfg(feature = "serde")]
pub mod aggregate;
#[cfg(feature = "serde")]
pub mod atomic_file;
mod error;
#[cfg(feature = "serde")]
mod json;
pub mod profile;
#[cfg(feature = "serde")]
pub mod trace;
pub mod units;
pub mod view;

pub use error::Error;
pub use profile::{Count, Profile, Row, Stats};
pub use view::{Order, View};
