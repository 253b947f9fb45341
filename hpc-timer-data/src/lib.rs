//! Read, merge and print the profiles that [hpc-timer](https://docs.rs/hpc-timer) saves.
//!
//! This loads two runs, adds them up, and prints where the time went. It needs the `serde` feature.
//!
//! ```
//! use hpc_timer_data::Profile;
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
//! # hpc_timer::snapshot().save("monday.json").unwrap();
//! # hpc_timer::snapshot().save("tuesday.json").unwrap();
//!
//! let mut profile = Profile::load("monday.json")?;
//! profile.merge(&Profile::load("tuesday.json")?)?;
//! println!("{}", profile.flat().threshold(1.0));
//!
//! // Ask for one region's figures…
//! let dot = profile.region("dot").expect("it ran");
//! assert_eq!(dot.calls(), 2);
//!
//! // …or walk the data as the file holds it.
//! let data = &profile.indexed().data;
//! let names: Vec<&str> = data.paths.iter().map(|path| &*data.regions[path.region].name).collect();
//! assert_eq!(names, ["solve", "dot"]);
//! # Ok::<(), hpc_timer_data::Error>(())
//! ```
//!
//! A program that only times itself does not need this crate, because `hpc-timer` re-exports the types
//! at its root. The modules are for tools that work on saved files, as the `hpc-timer` command does.
//! The crate has no `unsafe`, reads no clock and starts no thread.
//!
//! | to | use |
//! |---|---|
//! | query or merge profiles | [`Profile`] |
//! | read every field of a profile | [`profile::data`] |
//! | print a report, or a table of your own | [`View`], [`view::table`] |
//! | read a trace's events | `trace::read` |
//! | make a profile from a recorder's figures | `aggregate` |
//!
//! | feature | adds |
//! |---|---|
//! | `serde` | reading and writing profiles, making them from readings, and writing traces |
//! | `trace-reader` | reading traces |
//!
//! The structs in the modules mirror the files, and gain fields as the files do. Read their fields by
//! name, and build them with `..Default::default()` where they have a default.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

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
pub use profile::{Count, Profile, Row, Slice, Stats};
pub use view::{Order, View};
