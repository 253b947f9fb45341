//! What the samples say of the inside of a region.
//!
//! Probes measure a path's self time, and samples only share it out. So the parts of an [`Inside`] add up to
//! the time that the other views show. The kernel gives no samples, and its part is what remains.

mod arithmetic;

use super::IndexedProfile;
use super::data::{Address, Code, Hit, Module, Path, Samples, Sampling};
use std::collections::{BTreeMap, HashMap};

/// A region that is due fewer samples than this may have none by chance.
const FEWEST_EXPECTED: f64 = 3.0;
/// So many standard deviations hold 95% of a normal distribution.
const SURE_AT_95: f64 = 1.96;
const TOO_SHORT: &str = "(too short to sample)";
const NOT_SAMPLED: &str = "(not sampled)";
/// How many lines of source are kept, and shown, on each side of a hot line.
pub const CONTEXT_LINES: u32 = 2;

/// How finely an [`Inside`] is divided.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// A part for each function.
    Functions,
    /// A part for each line. Code that has no line tables gets one for each function.
    Lines,
}

/// The self time of some paths, divided into parts.
pub struct Inside<'a> {
    /// The time that the parts add up to.
    pub nanoseconds: f64,
    /// How many samples fell in it.
    pub samples: u64,
    /// The parts, largest first.
    pub parts: Vec<Part<'a>>,
}

/// A function, a line, or a state such as `(asleep)`.
#[derive(Clone, Default)]
pub struct Part<'a> {
    /// The function's name. What is no function has its name in brackets.
    pub name: String,
    /// The file and the number of the line, or of the function's hottest line.
    pub line: Option<(&'a str, u32)>,
    /// The inlined function that takes most of that line's time, with its share of it.
    pub inlined: Option<(&'a str, f64)>,
    /// Its time.
    pub nanoseconds: f64,
    /// Half the width of the time's 95% confidence interval. `None` for a time that was measured.
    pub error_ns: Option<f64>,
    /// How many samples it has.
    pub samples: u64,
}

impl Part<'_> {
    /// Whether it stands for time of which the samples tell nothing.
    pub fn is_undivided(&self) -> bool {
        [TOO_SHORT, NOT_SAMPLED].contains(&self.name.as_str())
    }
}

/// A sampled profile, ready for questions.
pub struct Sampled<'a> {
    paths: &'a [Path],
    children: &'a [Vec<usize>],
    sampling: &'a Sampling,
    code: HashMap<Address, &'a Code>,
    /// The time that one sample stands for, on average.
    period_ns: f64,
    /// The running time that the samples leave unexplained in all paths together. One path's shortfall of
    /// samples is often another's excess, so this sum has hardly any noise.
    whole_remainder_ns: f64,
    /// Whether enough records were lost to show in the remainders.
    has_lost_many: bool,
}

impl IndexedProfile {
    /// `None` unless the run was sampled.
    pub fn sampled(&self) -> Option<Sampled<'_>> {
        let (paths, sampling) = (&self.data.paths[..], self.data.sampling.as_ref()?);
        let mut code: HashMap<Address, &Code> = HashMap::new();
        for (at, module) in sampling.modules.iter().enumerate() {
            for piece in &module.code {
                code.extend(piece.addresses.iter().map(|&address| (Some((at, address)), piece)));
            }
        }
        let all = Weight::of(self.data.all_samples().flat_map(|it| &it.hits));
        let remainders = paths.iter().map(|path| Times::of(path).remainder());
        Some(Sampled {
            paths,
            children: &self.index().children,
            sampling,
            code,
            period_ns: match all.samples {
                0 => 1e9 / f64::from(sampling.rate_hz.max(1)),
                samples => (all.nanoseconds / samples as f64).max(1.0),
            },
            whole_remainder_ns: remainders.sum::<f64>().max(0.0),
            has_lost_many: sampling.lost > all.samples / 100,
        })
    }
}

impl<'a> Sampled<'a> {
    /// Divides the self time of these paths.
    pub fn inside(&self, chosen: &[usize], detail: Detail) -> Inside<'a> {
        let paths = || chosen.iter().map(|&at| &self.paths[at]);
        let sum = |figure: fn(Times) -> f64| paths().map(Times::of).map(figure).sum::<f64>();
        let hits = || paths().filter_map(|path| path.samples.as_deref()).flat_map(|it| &it.hits);
        let (running_ns, sampled) = (sum(|it| it.running), Weight::of(hits()));
        let chance_ns: f64 = self.chance_ns(chosen, running_ns);
        let remainder_ns: f64 = match (sampled.samples, sum(Times::remainder)) {
            (0, _) => running_ns,
            (_, own_ns) if own_ns > chance_ns => own_ns.min(self.whole_remainder_ns),
            _ => 0.0,
        };
        let mut parts: Vec<Part<'a>> = self.parts(hits(), detail);
        let scale: f64 = (running_ns - remainder_ns) / sampled.nanoseconds.max(1.0);
        parts.iter_mut().for_each(|part| part.nanoseconds *= scale);

        let state = |name: &str, nanoseconds: f64| Part {
            name: name.into(),
            nanoseconds,
            ..Part::default()
        };
        if sampled.samples == 0 && running_ns < FEWEST_EXPECTED * self.period_ns {
            parts.push(state(TOO_SHORT, running_ns));
        } else {
            let is_watched: bool = sum(|it| it.unwatched) <= 0.01 * running_ns;
            let name: &str = match (is_watched, self.has_lost_many) {
                (true, false) => "(in the kernel)",
                (false, false) => "(in the kernel, or not running)",
                _ => "(in the kernel, not running, or lost)",
            };
            let user_ns: f64 = running_ns - remainder_ns;
            parts.push(state(name, remainder_ns));
            self.add_errors(&mut parts, running_ns);
            // What chance moves to or from the kernel's part is taken from the functions in proportion.
            let doubt: f64 = chance_ns.min(self.whole_remainder_ns) / running_ns.max(1.0);
            for part in &mut parts {
                let moved_ns: f64 =
                    doubt * if part.samples > 0 { part.nanoseconds } else { user_ns };
                part.error_ns = part.error_ns.map(|it| it.hypot(moved_ns));
            }
        }
        parts.push(state("(asleep)", sum(|it| it.asleep)));
        parts.push(state("(waiting for a processor)", sum(|it| it.preempted)));
        parts.push(state(NOT_SAMPLED, sum(|it| it.unsampled)));
        Inside::new(parts)
    }

    /// Divides the user time outside every region, of the main thread or of the others. No probe has
    /// measured that time, so it is only what the samples stand for.
    pub fn outside(&self, is_main: bool, detail: Detail) -> Inside<'a> {
        let hits: &[Hit] = &self.sampling.outside[usize::from(!is_main)].hits;
        let mut parts: Vec<Part<'a>> = self.parts(hits.iter(), detail);
        self.add_errors(&mut parts, Weight::of(hits.iter()).nanoseconds);
        Inside::new(parts)
    }

    /// Whether the command has looked for names, even if it found none.
    pub fn is_resolved(&self) -> bool {
        self.sampling.is_resolved
    }

    /// The lines around the `most` hottest of these parts, in the order of the source, for each file that
    /// has any. The hottest line's file comes first.
    pub fn source(
        &self,
        lines: &Inside<'a>,
        most: usize,
    ) -> Vec<(&'a str, BTreeMap<u32, &'a str>)> {
        let mut files: Vec<(&str, BTreeMap<u32, &str>)> = Vec::new();
        for (file, hot) in lines.parts.iter().filter_map(|part| part.line).take(most) {
            let kept = self.sampling.modules.iter().flat_map(|module| &module.source);
            let near = kept.filter(|it| it.1.abs_diff(hot) <= CONTEXT_LINES && it.0 == file);
            let near = near.map(|(_, number, text)| (*number, text.as_str()));
            match files.iter_mut().find(|it| it.0 == file) {
                Some((_, texts)) => texts.extend(near),
                None => files.push((file, near.collect())),
            }
        }
        files.retain(|(_, texts)| !texts.is_empty());
        files
    }

    fn parts(&self, hits: impl Iterator<Item = &'a Hit>, detail: Detail) -> Vec<Part<'a>> {
        type Line<'a> = Option<(&'a str, u32)>;
        let mut lines: BTreeMap<(String, Line<'a>), BTreeMap<Option<&str>, Weight>> =
            BTreeMap::new();
        for hit in hits {
            let code: Option<&Code> = self.code.get(&hit.0).copied();
            let module: Option<&Module> = hit.0.map(|(at, _)| &self.sampling.modules[at]);
            let name: String = match (code, module) {
                (Some(code), _) => code.function.clone(),
                (None, Some(module)) => module.unnamed(),
                (None, None) => "(unknown code)".to_owned(),
            };
            let line: Line<'a> = code.and_then(|it| it.line.as_ref()).map(|it| (&*it.0, it.1));
            let inlined: Option<&str> = code.and_then(|it| it.inlined.as_deref());
            lines.entry((name, line)).or_default().entry(inlined).or_default().add(hit);
        }
        let part =
            |((name, line), weights): ((String, Line<'a>), BTreeMap<Option<&'a str>, Weight>)| {
                let nanoseconds: f64 = weights.values().map(|it| it.nanoseconds).sum();
                let inlined =
                    weights.iter().filter_map(|(name, it)| Some(((*name)?, it.nanoseconds)));
                let inlined: Option<(&str, f64)> = inlined.max_by(|a, b| a.1.total_cmp(&b.1));
                Part {
                    name,
                    line,
                    inlined: inlined.map(|(name, time)| (name, time / nanoseconds.max(1.0))),
                    nanoseconds,
                    error_ns: None,
                    samples: weights.values().map(|it| it.samples).fold(0, u64::saturating_add),
                }
            };
        let parts: Vec<Part<'a>> = lines.into_iter().map(part).collect();
        if detail == Detail::Lines { parts } else { by_function(parts) }
    }

    /// How far the time that the samples stand for can be off by chance, at 95%. An unbroken stretch of self
    /// time gets its due samples to within one, so only many short stretches make the count random.
    fn chance_ns(&self, paths: &[usize], running_ns: f64) -> f64 {
        let breaks = paths.iter().flat_map(|at| self.children[*at].iter().chain([at]));
        let stretches: f64 = breaks.map(|&at| self.paths[at].calls() as f64).sum();
        let variance: f64 = (running_ns / self.period_ns).min(stretches / 4.0);
        SURE_AT_95 * variance.sqrt() * self.period_ns
    }

    /// Gives each part the interval of Agresti and Coull, which holds for few samples too.
    fn add_errors(&self, parts: &mut [Part<'_>], whole_ns: f64) {
        let trials: f64 = whole_ns / self.period_ns + 4.0;
        for part in parts {
            let share: f64 = ((part.nanoseconds / self.period_ns + 2.0) / trials).min(1.0);
            part.error_ns = Some(SURE_AT_95 * whole_ns * (share * (1.0 - share) / trials).sqrt());
        }
    }
}

/// Joins the lines of each function. Line tables alone give inlined functions bare names such as `new`, so
/// those of different files stay apart.
fn by_function(mut lines: Vec<Part<'_>>) -> Vec<Part<'_>> {
    lines.sort_by(|a, b| b.nanoseconds.total_cmp(&a.nanoseconds));
    let mut functions: BTreeMap<(String, Option<&str>), Part<'_>> = BTreeMap::new();
    for line in lines {
        let file: Option<&str> = line.line.map(|it| it.0).filter(|_| !line.name.contains("::"));
        let hottest = || Part { nanoseconds: 0.0, samples: 0, ..line.clone() };
        let function: &mut Part<'_> =
            functions.entry((line.name.clone(), file)).or_insert_with(hottest);
        function.nanoseconds += line.nanoseconds;
        function.samples = function.samples.saturating_add(line.samples);
    }
    functions.into_values().collect()
}

impl<'a> Inside<'a> {
    fn new(mut parts: Vec<Part<'a>>) -> Self {
        parts.retain(|part| part.samples > 0 || part.nanoseconds >= 0.5);
        parts.sort_by(|a, b| b.nanoseconds.total_cmp(&a.nanoseconds));
        Self {
            nanoseconds: parts.iter().map(|part| part.nanoseconds).sum(),
            samples: parts.iter().map(|part| part.samples).fold(0, u64::saturating_add),
            parts,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Weight {
    samples: u64,
    nanoseconds: f64,
}

impl Weight {
    fn of<'a>(hits: impl Iterator<Item = &'a Hit>) -> Self {
        let mut sum = Self::default();
        hits.for_each(|hit| sum.add(hit));
        sum
    }

    fn add(&mut self, &Hit(_, samples, nanoseconds): &Hit) {
        self.samples = self.samples.saturating_add(samples);
        self.nanoseconds += nanoseconds as f64;
    }
}

/// A path's self time in nanoseconds. The first four parts add up to it.
#[derive(Clone, Copy, Default)]
struct Times {
    unsampled: f64,
    asleep: f64,
    preempted: f64,
    /// The time in which its threads are not known to have been off the processors.
    running: f64,
    /// The part of that on threads whose context switches were not seen.
    unwatched: f64,
    /// What its samples stand for.
    sampled: f64,
}

impl Times {
    fn of(path: &Path) -> Self {
        let whole = path.exclusive_ns as f64;
        let Some(samples): Option<&Samples> = path.samples.as_deref() else {
            return Self { unsampled: whole, ..Self::default() };
        };
        let covered: f64 = whole.min(samples.covered_ns as f64);
        let asleep: f64 = covered.min(samples.asleep_ns as f64);
        let preempted: f64 = (covered - asleep).min(samples.preempted_ns as f64);
        Self {
            unsampled: whole - covered,
            asleep,
            preempted,
            running: covered - asleep - preempted,
            unwatched: samples.covered_ns.saturating_sub(samples.watched_ns) as f64,
            sampled: Weight::of(samples.hits.iter()).nanoseconds,
        }
    }

    /// The running time that no sample explains. Chance can make it negative.
    fn remainder(self) -> f64 {
        self.running - self.sampled
    }
}
