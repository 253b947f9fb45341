//! Runs the variants of a program, and takes their processor time.

use std::path::PathBuf;
use std::process::{Command, Output};

/// A variant that has taken this long in all sits out the remaining rounds. Noise matters little
/// to one so slow.
const PATIENCE_SECONDS: f64 = 10.0;

/// One way to run a program.
pub struct Variant {
    pub name: &'static str,
    pub binary: PathBuf,
    pub settings: &'static [(&'static str, &'static str)],
}

pub struct Outcome {
    /// The processor time of the whole process, with its start and its report.
    pub seconds: f64,
    pub checksum: String,
    /// The share of the run that the report's header gives as overhead.
    pub claimed_overhead: Option<f64>,
}

/// The processor time of all the children that have ended.
#[allow(unsafe_code)]
fn children_seconds() -> f64 {
    // SAFETY: `rusage` is plain integers, and the call fills in the one that it is given.
    let usage: libc::rusage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

fn claimed_overhead(report: &str) -> Option<f64> {
    let (figure, _) = report.split_once("timer overhead")?.1.split_once('%')?;
    let percent: f64 = figure.trim_start_matches(|it: char| !it.is_ascii_digit()).parse().ok()?;
    Some(percent / 100.0)
}

impl Variant {
    pub fn run(&self, size: usize) -> Outcome {
        let mut command = Command::new(&self.binary);
        command.arg(size.to_string()).env_clear().envs(self.settings.iter().copied());
        let before: f64 = children_seconds();
        let output: Output = command.output().expect("the program starts");
        let seconds: f64 = children_seconds() - before;
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{command:?} failed:\n{report}");
        Outcome {
            seconds,
            checksum: String::from_utf8_lossy(&output.stdout).into_owned(),
            claimed_overhead: claimed_overhead(&report),
        }
    }
}

/// Gives each variant's quickest run. They take turns, so that a busy spell falls on all of them.
pub fn best_of(rounds: usize, variants: &[Variant], size: usize) -> Vec<Outcome> {
    let mut runs: Vec<Vec<Outcome>> = variants.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for (variant, runs) in variants.iter().zip(&mut runs) {
            if runs.iter().map(|it| it.seconds).sum::<f64>() < PATIENCE_SECONDS {
                runs.push(variant.run(size));
            }
        }
    }
    let quickest =
        |runs: Vec<Outcome>| runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs.into_iter().filter_map(quickest).collect()
}
