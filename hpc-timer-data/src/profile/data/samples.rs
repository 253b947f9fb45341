//! What sampling adds to a profile: the addresses that each path was seen at, and what they stand for.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

/// The facts of a sampled run, and the samples that lie in no path.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Sampling {
    /// The samples that were asked for in each second of a thread's processor time. A merge has the lowest.
    pub rate_hz: u32,
    /// How many records a full ring had no room for. Each is a sample or a context switch.
    pub lost: u64,
    /// Whether the command has looked for the names of the addresses.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub is_resolved: bool,
    /// The programs and libraries in which samples fell.
    pub modules: Vec<Module>,
    /// The samples outside every region: those of the main thread, and those of the others.
    pub outside: [Samples; 2],
}

/// One build of a program or of a shared library.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Module {
    /// Its path during the run, or the kernel's name for code that has no file, such as `[vdso]`.
    pub file: String,
    /// Its build id in hexadecimal or, if it has none, its size and time as [`Module::stamp`] writes them.
    /// `None` if the file could not be read.
    pub identity: Option<String>,
    /// What its sampled addresses stand for. It is empty until the command has resolved them.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub code: Vec<Code>,
    /// The source around its hottest lines, as a file, a line's number and its text.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub source: Vec<(String, u32, String)>,
}

impl Module {
    /// The identity of a file that has no build id.
    pub fn stamp(file: &std::fs::Metadata) -> Option<String> {
        let written = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        Some(format!("{} bytes at {}", file.len(), written.as_nanos()))
    }

    /// What stands for the functions in it that have no known name.
    pub fn unnamed(&self) -> String {
        format!("(in {})", self.file.rsplit('/').next().unwrap_or_default())
    }
}

/// The instructions of a module that are credited to one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Code {
    /// The function that holds the line, or [`Code::PROBES`].
    pub function: String,
    /// The line's file and number, if the module has line tables.
    pub line: Option<(String, u32)>,
    /// The function that the line calls, if the instructions are an inlined copy of it; or [`Code::GUESSED`].
    pub inlined: Option<String>,
    /// The instructions' addresses, as the module's own symbols count them.
    pub addresses: Vec<u64>,
}

impl Code {
    /// What stands for all of the timer's own functions.
    pub const PROBES: &str = "(the timer's probes)";
    /// What marks instructions that have no line, and are credited to the line before them.
    pub const GUESSED: &str = "(line guessed)";
}

/// What sampling found in one path's self time.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Samples {
    /// The part of the self time that is of sampled threads.
    pub covered_ns: u128,
    /// The part of `covered_ns` that is of threads whose context switches were seen too.
    pub watched_ns: u128,
    /// The time from those threads' going to sleep until they ran again.
    pub asleep_ns: u128,
    /// The time for which they were preempted.
    pub preempted_ns: u128,
    /// The samples, in the order of their places.
    pub hits: Vec<Hit>,
}

/// The samples at one place: the place, their number, and the nanoseconds that they stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Hit(pub Address, pub u64, pub u64);

/// The index of a module in [`Sampling::modules`], and an address in it. It is `None` for code in no known
/// module, and past the limit on places.
pub type Address = Option<(usize, u64)>;
