//! Jacobi sweeps for Laplace's equation, in strips of rows: one for each rank, with rayon inside it.
//!
//! `mpirun -n 4 mpi_jacobi [--size N] [--sweeps N] [--threads N] [--slow-rank R]`

use hpc_timer::{mark, region, timed};
use lexopt::prelude::*;
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use rayon::prelude::*;
use std::error::Error;
use std::ops::Range;
use std::time::Duration;

const SWEEPS_PER_CHECK: usize = 10;
const ROWS_PER_TASK: usize = 32;

struct Options {
    /// The grid has so many inner points each way, and a border.
    size: usize,
    sweeps: usize,
    threads: usize,
    slow_rank: Option<i32>,
}

fn options() -> Result<Options, lexopt::Error> {
    let mut options = Options { size: 1024, sweeps: 200, threads: 2, slow_rank: None };
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("size") => options.size = parser.value()?.parse()?,
            Long("sweeps") => options.sweeps = parser.value()?.parse()?,
            Long("threads") => options.threads = parser.value()?.parse()?,
            Long("slow-rank") => options.slow_rank = Some(parser.value()?.parse()?),
            _ => return Err(argument.unexpected()),
        }
    }
    Ok(options)
}

/// Some inner rows, with one more above and below. The grid's left border is hot.
fn strip(rows: Range<usize>, width: usize) -> Vec<f64> {
    let point =
        |row: usize, column: usize| if column == 0 { (row as f64).sin() + 2.0 } else { 0.0 };
    (rows.start..rows.end + 2)
        .flat_map(|row| (0..width).map(move |column| point(row, column)))
        .collect()
}

/// `around` has a row more than `rows` at each end. Gives the largest change.
fn relax(around: &[f64], rows: &mut [f64], width: usize) -> f64 {
    let mut change: f64 = 0.0;
    for (three, row) in around.windows(3 * width).step_by(width).zip(rows.chunks_mut(width)) {
        for (at, point) in (width..).zip(&mut row[..width - 1]).skip(1) {
            *point = 0.25 * (three[at - width] + three[at - 1] + three[at + 1] + three[at + width]);
            change = change.max((*point - three[at]).abs());
        }
    }
    change
}

#[timed(parallel, flops = 6 * (old.len() - 2 * width), bytes = 16 * (old.len() - 2 * width))]
fn sweep(old: &[f64], new: &mut [f64], width: usize) -> f64 {
    let tasks = new[width..old.len() - width].par_chunks_mut(ROWS_PER_TASK * width).enumerate();
    let task = |(task, rows): (usize, &mut [f64])| {
        region!("rows", { relax(&old[task * ROWS_PER_TASK * width..], rows, width) })
    };
    tasks.map(task).reduce(|| 0.0, f64::max)
}

#[timed]
fn exchange_halos(world: &SimpleCommunicator, strip: &mut [f64], width: usize) {
    let (above, rest) = strip.split_at_mut(width);
    let (own, below) = rest.split_at_mut(rest.len() - width);
    let sides = [
        (world.rank() - 1, above, &own[..width]),
        (world.rank() + 1, below, &own[own.len() - width..]),
    ];
    mpi::request::scope(|scope| {
        let mut requests = Vec::new();
        for (rank, halo, edge) in
            sides.into_iter().filter(|side| (0..world.size()).contains(&side.0))
        {
            requests.push(world.process_at_rank(rank).immediate_receive_into(scope, halo));
            requests.push(world.process_at_rank(rank).immediate_send(scope, edge));
        }
        requests.into_iter().for_each(|request| request.wait_without_status());
    });
}

#[timed]
fn solve(world: &SimpleCommunicator, rows: Range<usize>, options: &Options) -> Vec<f64> {
    let width: usize = options.size + 2;
    let (mut old, mut new) = (strip(rows.clone(), width), strip(rows, width));
    for done in 1..=options.sweeps {
        exchange_halos(world, &mut old, width);
        let change: f64 = sweep(&old, &mut new, width);
        std::mem::swap(&mut old, &mut new);
        if options.slow_rank == Some(world.rank()) {
            region!("planted delay", { std::thread::sleep(Duration::from_millis(2)) });
        }
        if done % SWEEPS_PER_CHECK == 0 {
            let mut residual: f64 = 0.0;
            world.all_reduce_into(&change, &mut residual, SystemOperation::max());
            mark!("residual", residual);
        }
    }
    old[width..old.len() - width].to_vec()
}

/// Gives the whole grid on rank 0.
#[timed]
fn gather(world: &SimpleCommunicator, own: &[f64], counts: Vec<i32>) -> Option<Vec<f64>> {
    if world.rank() > 0 {
        world.process_at_rank(0).gather_varcount_into(own);
        return None;
    }
    let places: Vec<i32> = (0..counts.len()).map(|rank| counts[..rank].iter().sum()).collect();
    let mut grid: Vec<f64> = vec![0.0; counts.iter().sum::<i32>() as usize];
    world
        .process_at_rank(0)
        .gather_varcount_into_root(own, &mut PartitionMut::new(&mut grid, counts, places));
    Some(grid)
}

fn serial(Options { size, sweeps, .. }: Options) -> Vec<f64> {
    let (width, inner) = (size + 2, size + 2..(size + 1) * (size + 2));
    let (mut old, mut new) = (strip(0..size, width), strip(0..size, width));
    for _ in 0..sweeps {
        relax(&old, &mut new[inner.clone()], width);
        std::mem::swap(&mut old, &mut new);
    }
    old[inner].to_vec()
}

fn main() -> Result<(), Box<dyn Error>> {
    let options: Options = options()?;
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or("MPI did not start")?;
    let (world, ranks) = (universe.world(), universe.world().size() as usize);
    if options.size < ranks {
        return Err("each rank needs a row: give a larger --size".into());
    }
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    hpc_timer::metadata("size", options.size);

    let rows = |rank: usize| rank * options.size / ranks..(rank + 1) * options.size / ranks;
    let own: Vec<f64> = solve(&world, rows(world.rank() as usize), &options);
    let counts: Vec<i32> =
        (0..ranks).map(|rank| (rows(rank).len() * (options.size + 2)) as i32).collect();
    let grid: Option<Vec<f64>> = gather(&world, &own, counts);
    drop(universe);
    match grid.map(|grid| grid == serial(options)) {
        Some(false) => return Err("the answer differs from the serial one".into()),
        Some(true) => println!("the answer equals the serial one"),
        None => {}
    }
    Ok(())
}
