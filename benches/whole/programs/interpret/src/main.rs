//! Recursion: parses, compiles and evaluates nested formulas with `fasteval`.

use fasteval::{Compiler, Evaler, Instruction, Parser, Slab};
use input::Random;

fn formula(depth: usize, random: &mut Random) -> String {
    if depth == 0 {
        return ["x", "y", "0.5", "3"][random.below(4)].to_owned();
    }
    let [left, right] = [depth - 1, random.below(depth)].map(|depth| formula(depth, random));
    match random.below(5) {
        0 => format!("({left} + {right})"),
        1 => format!("({left} - {right})"),
        2 => format!("({left} * {right})"),
        3 => format!("min({left}, {right})"),
        _ => format!("({left} / (1 + abs({right})))"),
    }
}

/// Sums the formula over a line of points, once as it was parsed and once compiled.
fn tabulate(text: &str, slab: &mut Slab) -> Result<f64, fasteval::Error> {
    slab.clear();
    let parser: Parser = Parser { expr_len_limit: usize::MAX, expr_depth_limit: usize::MAX };
    let parsed = parser.parse(text, &mut slab.ps)?.from(&slab.ps);
    let compiled: Instruction = parsed.compile(&slab.ps, &mut slab.cs);
    let mut sum: f64 = 0.0;
    for step in 0..10 {
        let x: f64 = f64::from(step) / 10.0;
        let mut variables = |name: &str, _: Vec<f64>| Some(if name == "x" { x } else { 1.0 - x });
        sum += (parsed.eval(slab, &mut variables)? + compiled.eval(slab, &mut variables)?).tanh();
    }
    Ok(sum)
}

fn main() {
    let mut random: Random = Random::default();
    let mut slab: Slab = Slab::with_capacity(4096);
    let mut checksum: f64 = 0.0;
    for _ in 0..input::size() * 10 {
        checksum += tabulate(&formula(8, &mut random), &mut slab).expect("the formula is valid");
    }
    println!("{checksum:e}");
}
