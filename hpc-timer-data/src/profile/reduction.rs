//! Merges the profiles of all ranks onto rank 0. They travel up a binomial tree, so that no rank
//! receives more than log₂(size) of them.

use super::data::Data;
use super::file;
use super::ranks::Relation;

/// Carries messages between the ranks of a job, in the order in which they were sent.
pub trait Transport {
    /// This process's rank.
    fn rank(&self) -> u32;
    /// How many ranks the job has.
    fn size(&self) -> u32;
    /// Sends a message. `None` if the other rank did not take it in time.
    fn send(&mut self, to: u32, message: Vec<u8>) -> Option<()>;
    /// Waits for a message. `None` if none came in time.
    fn receive(&mut self, from: u32) -> Option<Vec<u8>>;

    /// Called before the waits that last until rank 0 has written the file, so that an
    /// implementation can extend its timeout.
    fn wait_for_the_file(&mut self) {}

    /// The rank above this one in the tree: this rank with its lowest set bit cleared. `None` for
    /// rank 0.
    fn parent(&self) -> Option<u32> {
        Some(self.rank() & self.rank().checked_sub(1)?)
    }

    /// The ranks directly below this one, nearest first. Rank 4 has 5 and 6, and 6 has 7, so every
    /// subtree is a range of consecutive ranks.
    fn children(&self) -> Vec<u32> {
        let steps =
            (0..self.rank().trailing_zeros()).map(|bit| self.rank().saturating_add(1 << bit));
        steps.filter(|&child| child < self.size()).collect()
    }
}

/// Merges every rank's `own` data, and calls `write` with the sum on rank 0. All ranks must call
/// it, and all return whether `write` succeeded.
///
/// If any rank passes `None`, nothing is written, and all return false without waiting for a
/// timeout.
pub fn reduce(
    transport: &mut impl Transport,
    own: Option<Data>,
    write: impl FnOnce(Data) -> bool,
) -> bool {
    let mut sum: Option<Data> = own;
    for child in transport.children() {
        // A child sends only when asked, so that no large message is left unreceived.
        let message: Option<Vec<u8>> =
            transport.send(child, Vec::new()).and_then(|()| transport.receive(child));
        sum = sum.zip(message.and_then(|it| file::parse(&it).ok())).map(|(mut ours, theirs)| {
            ours.merge(&theirs, Relation::SameRun);
            ours
        });
    }
    let is_written: bool = match transport.parent() {
        None => {
            transport.wait_for_the_file();
            sum.is_some_and(write)
        }
        Some(parent) => hand_up(transport, parent, sum).is_some_and(|verdict| verdict == [1]),
    };
    for child in transport.children() {
        transport.send(child, vec![is_written.into()]);
    }
    is_written
}

/// Sends this subtree's sum to the parent when it asks, and returns the parent's verdict. An empty
/// message stands for no data.
fn hand_up(transport: &mut impl Transport, parent: u32, sum: Option<Data>) -> Option<Vec<u8>> {
    let mut message: Vec<u8> = Vec::new();
    sum.map_or(Ok(()), |sum| file::write(&sum, &mut message)).ok()?;
    transport.receive(parent)?;
    transport.send(parent, message)?;
    transport.wait_for_the_file();
    transport.receive(parent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;
    use std::collections::HashMap;
    use std::sync::{Mutex, mpsc};
    use std::time::Duration;

    type Channel = (mpsc::Sender<Vec<u8>>, Option<mpsc::Receiver<Vec<u8>>>);

    struct Mock<'a> {
        rank: u32,
        size: u32,
        timeout: Duration,
        channels: &'a Mutex<HashMap<[u32; 2], Channel>>,
    }

    impl Mock<'_> {
        fn with<T>(&self, ends: [u32; 2], action: impl FnOnce(&mut Channel) -> T) -> T {
            let open =
                || -> Channel { Some(mpsc::channel()).map(|(to, from)| (to, Some(from))).unwrap() };
            action(self.channels.lock().unwrap().entry(ends).or_insert_with(open))
        }
    }

    impl Transport for Mock<'_> {
        fn rank(&self) -> u32 {
            self.rank
        }

        fn size(&self) -> u32 {
            self.size
        }

        fn send(&mut self, to: u32, message: Vec<u8>) -> Option<()> {
            self.with([self.rank, to], |channel| channel.0.send(message).ok())
        }

        fn receive(&mut self, from: u32) -> Option<Vec<u8>> {
            let receiver = self.with([from, self.rank], |channel| channel.1.take())?;
            let message = receiver.recv_timeout(self.timeout).ok();
            self.with([from, self.rank], |channel| channel.1 = Some(receiver));
            message
        }
    }

    /// Ranks differ in their times, and in their trees.
    fn data_of(rank: u32, size: u32) -> Data {
        let text = std::fs::read(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../tests/fixtures/profile-v1.json"
        ));
        let mut data = file::parse(&text.unwrap()).unwrap();
        (data.run.rank, data.run.job_size) = (Some(rank), Some(size));
        data.threads.iter_mut().for_each(|thread| thread.rank = Some(rank));
        data.regions[1].name += ["", " a", " b"][rank as usize % 3];
        data.paths
            .iter_mut()
            .for_each(|path| path.outermost.inclusive_ns += u128::from(rank * 7 % 11));
        data
    }

    /// Each rank's answer, and what was written. `own` gives `None` for a rank that never comes.
    fn run(
        size: u32,
        timeout_ms: u64,
        own: impl Fn(u32) -> Option<Option<Data>> + Sync,
    ) -> (Vec<bool>, Option<Data>) {
        let (channels, written) = (Mutex::default(), Mutex::new(None));
        let answers = std::thread::scope(|scope| {
            let start = |rank| {
                let mut transport = Mock {
                    rank,
                    size,
                    timeout: Duration::from_millis(timeout_ms),
                    channels: &channels,
                };
                let (own, written) = (own(rank)?, &written);
                Some(scope.spawn(move || {
                    reduce(&mut transport, own, |sum| {
                        written.lock().unwrap().replace(sum).is_none()
                    })
                }))
            };
            let threads: Vec<_> = (0..size).filter_map(start).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        (answers, written.into_inner().unwrap())
    }

    #[test]
    fn the_tree_gives_what_merging_one_by_one_does() {
        for size in [2, 3, 7, 70] {
            let (answers, reduced) = run(size, 600_000, |rank| Some(Some(data_of(rank, size))));
            assert_eq!(answers, vec![true; size as usize]);
            let mut merged = Profile::default();
            (0..size).for_each(|rank| merged.merge(&Profile::new(data_of(rank, size))).unwrap());

            let both = [reduced.as_ref().unwrap(), &merged.recorded.as_ref().unwrap().data];
            let [reduced, merged] = both.map(|data| format!("{data:#?}"));
            // Only sums of floats depend on the order.
            let rounded = |line: &str| match line.trim_end_matches(',').split_once(": ") {
                Some((key, value)) if value.contains('.') && value.parse::<f64>().is_ok() => {
                    format!("{key}: {:.9e}", value.parse::<f64>().unwrap())
                }
                _ => line.to_owned(),
            };
            assert!(reduced.lines().map(rounded).eq(merged.lines().map(rounded)), "{size} ranks");
        }
    }

    #[test]
    fn a_rank_that_is_absent_or_has_finished_leaves_all_to_themselves() {
        let absent = run(6, 50, |rank| (rank != 3).then(|| Some(data_of(rank, 6))));
        let finished = run(6, 600_000, |rank| Some((rank != 3).then(|| data_of(rank, 6))));
        assert_eq!((absent, finished), ((vec![false; 5], None), (vec![false; 6], None)));
    }
}
