//! A simulation whose steps change as it goes on, for the `history` view and for `hpc-timer diff`.
//!
//! `time_steps [drift|jump|steady] [WORK]` runs 200 steps, after a first one that also sets up. `WORK`
//! scales the work of the 200, and is 1 by default.

use hpc_timer::timed;

const STEPS: usize = 200;
const CELLS: usize = 2000;
const SWEEPS_PER_STEP: f64 = 100.0;
const STEPS_OF_SETUP: f64 = 100.0;

#[timed]
fn step(heat: &mut [f64], sweeps: f64) {
    for _ in 0..sweeps as usize {
        for cell in 1..heat.len() - 1 {
            heat[cell] = 0.5 * (heat[cell - 1] + heat[cell + 1]);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // How much work a step has, by its place in the run from 0 to 1.
    let shape: fn(f64) -> f64 = match arguments.first().map_or("drift", String::as_str) {
        "drift" => |place| 1.0 + 2.0 * place,
        "jump" => |place| if place < 0.6 { 1.0 } else { 2.0 },
        "steady" => |_| 1.0,
        other => return Err(format!("{other} is none of drift, jump and steady").into()),
    };
    let work: f64 = arguments.get(1).map_or(Ok(1.0), |text| text.parse())?;

    let mut heat: Vec<f64> = vec![1.0; CELLS];
    heat[0] = 2.0;
    step(&mut heat, STEPS_OF_SETUP * SWEEPS_PER_STEP);
    for number in 0..STEPS {
        step(&mut heat, work * SWEEPS_PER_STEP * shape(number as f64 / STEPS as f64));
    }
    println!("heat: {:.3}", heat.iter().sum::<f64>());
    Ok(())
}
