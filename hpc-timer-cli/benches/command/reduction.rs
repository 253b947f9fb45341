//! A simulated reduction over the binomial tree. Every rank's writing, reading and merging is done
//! and timed; the network's share is left out.

use crate::merge::{PATHS, template, varied};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Data;
use hpc_timer_data::profile::file::parse;
use std::time::Instant;

struct Simulation {
    /// Ranks take these in turn.
    leaves: Vec<Data>,
    size: u32,
    largest_message: usize,
}

impl Simulation {
    /// The sum of the rank's subtree, and the seconds after which it has that.
    fn reduce(&mut self, rank: u32) -> (Profile, f64) {
        let mut data: Data = self.leaves[rank as usize % self.leaves.len()].clone();
        (data.run.rank, data.run.job_size, data.threads[0].rank) =
            (Some(rank), Some(self.size), Some(rank));
        let (mut sum, mut clock): (Profile, f64) = (hpc_timer_data::Profile::from(data), 0.0);
        let size: u32 = self.size;
        for child in
            (0..rank.trailing_zeros().min(31)).map(|bit| rank + (1 << bit)).filter(|&it| it < size)
        {
            let (theirs, ready) = self.reduce(child);
            let (start, mut message) = (Instant::now(), Vec::new());
            hpc_timer_data::profile::file::write(&theirs.indexed().data, &mut message)
                .expect("it is written");
            let sent: f64 = ready + start.elapsed().as_secs_f64();
            let start = Instant::now();
            sum.merge(&parse(&message).expect("it is read").into()).expect("it merges");
            clock = clock.max(sent) + start.elapsed().as_secs_f64();
            self.largest_message = self.largest_message.max(message.len());
        }
        (sum, clock)
    }
}

pub fn run() {
    let (template, mut random) = (template().rank("job", 0, 1), fastrand::Rng::with_seed(2));
    let leaf =
        |_| parse(varied(&template, &mut random).0.to_string().as_bytes()).map(Profile::from);
    let leaves: Vec<Data> = (0..31).flat_map(leaf).map(|it| it.indexed().data.clone()).collect();
    println!("Reducing profiles of {PATHS} paths");
    for size in [1000, 10_000, 100_000] {
        let mut simulation = Simulation { leaves: leaves.clone(), size, largest_message: 0 };
        let (sum, seconds) = simulation.reduce(0);
        assert_eq!(sum.region("step 1").map(|it| it.threads()), Some(size as usize));
        let megabytes: f64 = simulation.largest_message as f64 / 1e6;
        println!(
            "  {size:>7} ranks: {seconds:.2} s along the critical path; the largest message is {megabytes:.2} MB"
        );
    }
}
