//! Gives names, lines and source to the addresses of a sampled profile.
//!
//! `binary` finds the very build that ran, and `frames` chooses the line that an address is credited to.
//! The results go into the profile, which then needs no binary.

mod binary;
mod frames;
mod gaps;
mod source;

use binary::{Binaries, Binary};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::{Code, Data, Hit, Module};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// The nanoseconds that were sampled at each address of a module.
type Weights = BTreeMap<u64, f64>;
/// For a binary that was built from a copy of the user's source, this gives a file's original.
type Original<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// Resolves a profile's samples with the binaries where they ran, and adds a note on each thing that is
/// missing. A profile without samples comes back as it is.
pub fn noted(profile: Profile) -> Profile {
    let (mut profile, notes) = Resolver::default().resolve(profile);
    notes.iter().for_each(|note| profile.add_note(note));
    profile
}

#[derive(Default)]
pub struct Resolver<'a> {
    binaries: Binaries,
    original: Option<Original<'a>>,
}

impl<'a> Resolver<'a> {
    /// `binaries` are tried before the files that a profile names.
    pub fn with(binaries: &[PathBuf]) -> anyhow::Result<Self> {
        Ok(Self { binaries: Binaries::with(binaries)?, original: None })
    }

    pub fn of_a_copy(original: Original<'a>) -> Self {
        Self { original: Some(original), ..Self::default() }
    }

    /// The files among those given to [`Self::with`] that have been of no use so far.
    pub fn unused(&self) -> impl Iterator<Item = &Path> {
        self.binaries.unused()
    }

    /// Also gives notes on what is missing. They are no part of the profile, since a better binary may yet
    /// be found.
    pub fn resolve(&mut self, profile: Profile) -> (Profile, Vec<String>) {
        let Some(mut sampling) = profile.indexed().data.sampling.clone() else {
            return (profile, Vec::new());
        };
        let data: &Data = &profile.indexed().data;
        let mut weights: Vec<Weights> = vec![Weights::new(); sampling.modules.len()];
        for &Hit(place, _, nanoseconds) in data.all_samples().flat_map(|it| &it.hits) {
            place.inspect(|&(at, address)| {
                *weights[at].entry(address).or_default() += nanoseconds as f64
            });
        }
        let all_ns: f64 = weights.iter().flat_map(Weights::values).sum();
        let mut notes: Vec<String> = Vec::new();
        for (module, weights) in sampling.modules.iter_mut().zip(&weights) {
            let outcome: Result<Vec<String>, String> = self.fill(module, weights);
            notes.extend(gaps::note(module, weights, all_ns, outcome.as_ref().err()));
            notes.extend(outcome.into_iter().flatten());
        }
        sampling.is_resolved = true;
        (Profile::from(Data { sampling: Some(sampling), ..data.clone() }), notes)
    }

    /// Gives notes on source that is not shown. The error says why the module's binary cannot be had.
    fn fill(&mut self, module: &mut Module, weights: &Weights) -> Result<Vec<String>, String> {
        let known: HashSet<u64> =
            module.code.iter().flat_map(|it| &it.addresses).copied().collect();
        let is_done: bool = weights.keys().all(|address| known.contains(address));
        if is_done && !self.binaries.was_given(module) {
            return Ok(Vec::new());
        }
        let binary: &Binary = self.binaries.find(module)?;
        let mut pieces: BTreeMap<Code, Vec<u64>> = BTreeMap::new();
        // What an earlier binary told stays, unless this one tells as much.
        for mut code in std::mem::take(&mut module.code) {
            let addresses: Vec<u64> = std::mem::take(&mut code.addresses);
            pieces.entry(code).or_default().extend(addresses);
        }
        let mut done: HashSet<u64> = HashSet::new();
        pieces.retain(|code, addresses| {
            let stays: bool =
                code.line.is_some() || (code.function != module.unnamed() && !binary.has_lines);
            done.extend(addresses.iter().filter(|_| stays));
            stays
        });
        for &address in weights.keys().filter(|address| !done.contains(address)) {
            let unnamed = || Code { function: module.unnamed(), ..Code::default() };
            let mut code: Code = code_at(binary, address).unwrap_or_else(unnamed);
            if let Some(((file, _), original)) = code.line.as_mut().zip(self.original)
                && let Some(path) = original(Path::new(file))
            {
                *file = path.to_string_lossy().into_owned();
            }
            pieces.entry(code).or_default().push(address);
        }
        module.code =
            pieces.into_iter().map(|(code, addresses)| Code { addresses, ..code }).collect();
        Ok(source::keep(module, weights, binary.written))
    }
}

/// The optimiser gives no line to an instruction that it has merged or moved, and that can be a loop's hottest.
/// As in a debugger, it gets the line of the instruction before it.
fn code_at(binary: &Binary, address: u64) -> Option<Code> {
    const MOST_BYTES_BACK: u64 = 48;
    let code: Code = frames::credit(binary.frames_at(address))?;
    if code.line.is_some() || !binary.has_lines || code.function == Code::PROBES {
        return Some(code);
    }
    let mut before = (address.saturating_sub(MOST_BYTES_BACK)..address)
        .rev()
        .filter_map(|it| frames::credit(binary.frames_at(it)));
    Some(match before.find(|it| it.function == code.function && it.line.is_some()) {
        Some(near) => Code { inlined: Some(Code::GUESSED.to_owned()), ..near },
        None => code,
    })
}
