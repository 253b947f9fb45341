//! What a trace adds to a region, what it takes on disk, and how it exports.
//!
//! A process traces or does not, so two children take turns, round by round.

use crate::command::{read_trace, scratch};
use crate::floors::floor;
use crate::scale::megabytes;
use crate::{child, child_command, figure_from, median, seconds, shapes};
use hpc_timer::region;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Enough for several flushes in each round.
const REGIONS: usize = 1 << 20;
const ROUNDS: usize = 31;

type Shape = (&'static str, fn(usize));

const SHAPES: [Shape; 5] = [
    ("leaf", shapes::leaf),
    ("8 deep", shapes::nest),
    ("64 siblings", shapes::siblings),
    ("with changing flops", shapes::with_work),
    ("with fractional work", with_fractions),
];

/// Amounts that use all the bits of a float take the most room in a trace.
#[inline(never)]
fn with_fractions(regions: usize) {
    for count in 0..regions {
        region!("fractions", flops = count as f64 * 0.1, bytes = count as f64 * 0.3, {});
    }
}

/// Answers each line, a shape and a number of regions, with the seconds and the peak megabytes.
pub fn serve() {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let numbers: Vec<usize> = line.split(' ').map(|it| it.parse().expect("a number")).collect();
        println!("{} {}", seconds(|| SHAPES[numbers[0]].1(numbers[1])), megabytes("VmHWM:"));
    }
}

struct Server(Child);

impl Server {
    fn start(clock: &str, trace: Option<&Path>) -> Self {
        let folder: &str = trace.map_or("", |it| it.to_str().expect("it is text"));
        let mut command: Command =
            child_command(&["traced"], &[("CLOCK", clock), ("TRACE", folder)]);
        Self(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the child starts"),
        )
    }

    fn run(&mut self, shape: usize, regions: usize) -> (f64, f64) {
        writeln!(self.0.stdin.as_mut().expect("a pipe"), "{shape} {regions}").expect("it listens");
        let answer = BufReader::new(self.0.stdout.as_mut().expect("a pipe")).lines().next();
        let answer: String = answer.and_then(Result::ok).expect("it answers");
        let numbers: Vec<f64> = answer.split(' ').map(|it| it.parse().expect("a number")).collect();
        (numbers[0], numbers[1])
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        assert!(self.0.wait().expect("it ends").success());
    }
}

fn bytes_in(folder: &Path) -> f64 {
    let files = std::fs::read_dir(folder).expect("there is a trace").flatten();
    files.filter_map(|file| file.metadata().ok()).map(|it| it.len() as f64).sum()
}

pub fn run() {
    for clock in ["fenced", "fast"] {
        println!(
            "What a trace adds on the {clock} clock, writing included, against two fast reads"
        );
        for (shape, (name, _)) in SHAPES.iter().enumerate() {
            let folder = scratch();
            let mut servers = [None, Some(folder.path())].map(|trace| Server::start(clock, trace));
            let round = |_| {
                let [plain, traced] = servers.each_mut().map(|it| it.run(shape, REGIONS).0);
                (traced - plain, seconds(|| floor::<false>(REGIONS)))
            };
            let rounds: Vec<(f64, f64)> = (0..ROUNDS).map(round).collect();
            drop(servers);
            println!(
                "  {name:<20} {:>5.1} ns  {:.2}x  {:>4.1} bytes a region",
                median(rounds.iter().map(|it| it.0)) * 1e9 / REGIONS as f64,
                median(rounds.iter().map(|(added, floor)| added / floor)),
                bytes_in(folder.path()) / (ROUNDS * REGIONS) as f64,
            );
        }
    }
    among_paths();
    let folder = scratch();
    for (how, trace) in [("untraced", ""), ("traced", folder.path().to_str().expect("it is text"))]
    {
        child(&["short threads", how], &[("TRACE", trace)]);
    }
    exports();
}

/// Compares a traced region in a process that has made 100,000 call paths with one that has made few.
fn among_paths() {
    let run = |side: &str| -> f64 {
        let folder = scratch();
        let settings = [("TRACE", folder.path().to_str().expect("it is text"))];
        figure_from(&["among paths", side], &settings)
    };
    let rounds: Vec<[f64; 2]> = (0..5).map(|_| ["1", "316"].map(run)).collect();
    println!(
        "A traced region among 100,000 paths, over one among few: {:.2}x",
        median(rounds.iter().map(|[few, many]| many / few))
    );
}

/// Makes `side` times `side` call paths, and then prints the seconds that many calls of one more take.
pub fn after_paths(side: usize) {
    for row in 0..side {
        region!("row", tag = row, { (0..side).for_each(|at| region!("column", tag = at, {})) });
    }
    println!("{}", seconds(|| shapes::leaf(5_000_000)));
}

/// Threads that live for one region, one after another.
pub fn short_threads(how: &str) {
    const THREADS: usize = 2000;
    let live = || std::thread::spawn(|| shapes::leaf(1)).join().expect("it ends");
    live();
    let each: f64 = seconds(|| (0..THREADS).for_each(|_| live())) / THREADS as f64;
    println!("A thread with one region, {how}: {:.0} µs", each * 1e6);
}

fn exports() {
    for regions in [10_000_000, 100_000_000] {
        let folder = scratch();
        let (_, recording) =
            Server::start("fenced", Some(&folder.path().join("trace"))).run(1, regions);
        println!("{regions} regions: recording takes {recording:.0} MB");
        read_trace(folder.path(), regions, "regions");
    }
}
