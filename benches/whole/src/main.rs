//! What timing costs a whole program: published crates with every function timed, beside the same
//! programs with timing off. `USAGE` says how to run it.

mod build;
mod copies;
mod measure;

use build::Program;
use measure::{Outcome, Variant};
use std::path::PathBuf;

const USAGE: &str =
    "usage: cargo run -p whole -- [PROGRAM…] [--only VARIANT]… [--size N] [--rounds N]
  PROGRAM   triangulate, arrays or interpret; all by default
  --only    default, budget or pruned; all by default
  --size    the programs' argument; 100, the default, takes about 0.1 s with timing off
  --rounds  how many runs to take the best of, 5 by default; with 0, it only builds";

const PROGRAMS: [Program; 3] = [
    Program { name: "triangulate", library: "spade", grain: "tiny accessors" },
    Program { name: "arrays", library: "ndarray", grain: "deep generics" },
    Program { name: "interpret", library: "fasteval", grain: "recursion" },
];

const VARIANTS: [&str; 3] = ["default", "budget", "pruned"];
const TIMING: [&str; 2] = ["--features", "hpc-timer/enabled"];
/// The pruned program's input is this many times that of its pilot run.
const OVER_THE_PILOT: usize = 10;

struct Options {
    programs: Vec<String>,
    variants: Vec<String>,
    size: usize,
    rounds: usize,
}

impl Options {
    fn parse() -> Result<Self, lexopt::Error> {
        use lexopt::prelude::*;
        let mut options = Self { programs: Vec::new(), variants: Vec::new(), size: 100, rounds: 5 };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Value(name) if PROGRAMS.iter().any(|it| name == it.name) => {
                    options.programs.push(name.string()?);
                }
                Long("only") => match parser.value()?.string()? {
                    name if VARIANTS.contains(&name.as_str()) => options.variants.push(name),
                    name => return Err(format!("there is no variant `{name}`").into()),
                },
                Long("size") => options.size = parser.value()?.parse()?,
                Long("rounds") => options.rounds = parser.value()?.parse()?,
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(options)
    }
}

fn is_chosen(name: &str, chosen: &[String]) -> bool {
    chosen.is_empty() || chosen.iter().any(|it| it == name)
}

/// Measures the variants in turn with the program that has timing off, and prints their rows.
fn compare(off: Variant, timed: Vec<Variant>, size: usize, rounds: usize) {
    let variants: Vec<Variant> = std::iter::once(off).chain(timed).collect();
    let outcomes: Vec<Outcome> = measure::best_of(rounds, &variants, size);
    let Some(off) = outcomes.first() else { return };
    for (variant, outcome) in variants.iter().zip(&outcomes) {
        assert_eq!(outcome.checksum, off.checksum, "`{}` changed the result", variant.name);
        let slowdown: f64 = outcome.seconds / off.seconds;
        print!("  {:<8} {:>7.3} s {slowdown:>7.2}x", variant.name, outcome.seconds);
        if let Some(claimed) = outcome.claimed_overhead {
            let truth: f64 = 1.0 - 1.0 / slowdown;
            print!(
                "   overhead: {:.1}% claimed, {:.1}% true, {:.2} of it",
                claimed * 100.0,
                truth * 100.0,
                claimed / truth
            );
        }
        println!();
    }
}

fn run(program: &Program, options: &Options) {
    let off: PathBuf = program.build("off", &[], None);
    let on: PathBuf = program.build("on", &TIMING, None);
    println!("{}: {}, {}", program.name, program.library, program.grain);
    let mut timed: Vec<Variant> = vec![
        Variant { name: "default", binary: on.clone(), settings: &[] },
        Variant { name: "budget", binary: on.clone(), settings: &[("HPC_TIMER_BUDGET", "2%")] },
    ];
    timed.retain(|it| is_chosen(it.name, &options.variants));
    if is_chosen("pruned", &options.variants) {
        let list: PathBuf = program.prune(&on, options.size.div_ceil(OVER_THE_PILOT));
        let binary: PathBuf = program.build("pruned", &TIMING, Some(&list));
        timed.push(Variant { name: "pruned", binary, settings: &[] });
    }
    let off = Variant { name: "off", binary: off, settings: &[] };
    compare(off, timed, options.size, options.rounds);
}

fn main() {
    let options: Options = Options::parse().unwrap_or_else(|error| {
        eprintln!("{error}\n{USAGE}");
        std::process::exit(2)
    });
    copies::prepare(&PROGRAMS.map(|it| (it.name, it.library)));
    println!("Processor time, and its ratio to timing off. The budget is 2%.");
    for program in PROGRAMS.iter().filter(|it| is_chosen(it.name, &options.programs)) {
        run(program, &options);
    }
    println!("The binaries are in {}", build::binaries().display());
}
