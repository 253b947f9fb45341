//! Made-up traces, whose every time is known. Times are nanoseconds since the end of `MPI_Init`.

use super::{Folder, MS};
use hpc_timer_data::aggregate::CallWork;
use hpc_timer_data::profile::data::{MPI_FILE, Region, Run};
use hpc_timer_data::trace::definitions::{self, Communicator, Definitions, Node, Symbols};
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind, SendMode, operation};
use hpc_timer_data::trace::read::{Message, Span, What};
use hpc_timer_data::trace::write::{Times, TraceWriter};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

const EPOCH: u64 = 1_800_000_000_000_000_000;
/// The root of the main thread's call paths, that of other threads', and the first path below them.
const MAIN: u32 = 1;
const OTHER_THREADS: u32 = 2;
const FIRST_PATH: u32 = 4;

/// A call by a worker: its launcher's path, its region, and its start and end.
pub type Task = (u32, &'static str, [u64; 2]);

pub struct Rank {
    pub now: u64,
    pub run: Run,
    /// How far its clock is behind, and the error that its trace admits to.
    pub clock_lag: u64,
    pub clock_error: Option<u64>,
    pub reaches_finalize: bool,
    pub workers: Vec<Vec<Task>>,
    writer: TraceWriter<File>,
    names: Vec<&'static str>,
    /// Each path's parent and region. The main thread has a node for each.
    paths: Vec<definitions::Path>,
    open: Vec<u32>,
    posted: u64,
    collectives: u64,
    pub events: u64,
}

pub struct Job {
    pub ranks: Vec<Rank>,
}

fn kind_of(name: &str) -> Option<MpiCall> {
    let name = name.strip_prefix("MPI_")?.to_lowercase();
    let (base, is_blocking) =
        name.strip_prefix('i').map_or((&*name, name != "test"), |it| (it, false));
    let operation = operation::NAMES.iter().position(|it| *it == base).map(|it| it as u8);
    let kind = match base {
        "send" | "ssend" | "bsend" => MpiKind::Send,
        "recv" => MpiKind::Receive,
        "sendrecv" => MpiKind::SendReceive,
        "probe" => MpiKind::Probe,
        "wait" | "waitall" | "test" => MpiKind::Completion,
        _ => operation.map_or(MpiKind::Other, |_| MpiKind::Collective),
    };
    Some(MpiCall { kind, is_blocking, operation })
}

fn place_of<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> u32 {
    let found = items.iter().position(is_it);
    found.unwrap_or_else(|| {
        items.push(new);
        items.len() - 1
    }) as u32
}

impl Rank {
    fn path(&mut self, parent: u32, name: &'static str) -> u32 {
        let region = place_of(&mut self.names, |it| *it == name, name);
        let new = definitions::Path { parent, region };
        FIRST_PATH + place_of(&mut self.paths, |it| (it.parent, it.region) == (parent, region), new)
    }

    fn event(&mut self, what: What) {
        self.events += 1;
        self.writer.event(self.now, what, CallWork::default()).unwrap();
    }

    /// The innermost open call's path.
    pub fn current(&self) -> u32 {
        self.open.last().copied().unwrap_or(MAIN)
    }

    pub fn enter(&mut self, name: &'static str) -> &mut Self {
        let path = self.path(self.current(), name);
        self.open.push(path);
        self.event(What::Enter {
            span: Span::Call { region: 0, node: (path - FIRST_PATH) as usize },
            is_cut: false,
        });
        self
    }

    pub fn exit(&mut self, time: u64) -> &mut Self {
        assert!(time >= self.now, "{time} is before {}", self.now);
        self.now = time;
        self.open.pop();
        self.event(What::Exit { span: Span::Flush, is_cut: false });
        self
    }

    pub fn work(&mut self, name: &'static str, length: u64) -> &mut Self {
        let end = self.now + length;
        self.enter(name).exit(end)
    }

    /// A call from now until `end`. What it begins comes first, and what it completes comes at its end.
    pub fn call(&mut self, name: &'static str, end: u64, events: &[What]) -> &mut Self {
        self.enter(name);
        for &what in events {
            let begins = matches!(
                what,
                What::Send(_)
                    | What::ReceiveRequest { .. }
                    | What::Collective { request: Some(_), .. }
            );
            self.now = if begins { self.now } else { end.max(self.now) };
            self.event(what);
        }
        self.exit(end)
    }

    /// This rank's end of a message, as the next that it posts.
    pub fn post(&mut self, peer: usize, bytes: u64) -> Message {
        self.posted += 1;
        Message {
            peer: peer as u32,
            bytes,
            order: self.posted,
            is_timed: true,
            ..Message::default()
        }
    }

    pub fn send(&mut self, to: usize, bytes: u64, end: u64) -> &mut Self {
        self.send_as("MPI_Send", SendMode::Standard, to, bytes, end)
    }

    pub fn send_as(
        &mut self,
        name: &'static str,
        mode: SendMode,
        to: usize,
        bytes: u64,
        end: u64,
    ) -> &mut Self {
        let message = Message { mode, ..self.post(to, bytes) };
        self.call(name, end, &[What::Send(message)])
    }

    pub fn receive(&mut self, from: usize, bytes: u64, end: u64) -> &mut Self {
        let message = self.post(from, bytes);
        self.call("MPI_Recv", end, &[What::Receive(message)])
    }

    /// It takes no time, and gives the event that completes it.
    pub fn start_send(&mut self, to: usize, bytes: u64) -> What {
        let message = Message { has_request: true, ..self.post(to, bytes) };
        self.call("MPI_Isend", self.now, &[What::Send(message)]);
        What::RequestEnd { request: message.order, is_cancelled: false }
    }

    pub fn start_receive(&mut self, from: usize, bytes: u64) -> What {
        let message = Message { has_request: true, ..self.post(from, bytes) };
        self.call("MPI_Irecv", self.now, &[What::ReceiveRequest { request: message.order }]);
        What::Receive(message)
    }

    /// A part in a collective of all ranks. For a non-blocking one, it gives the event that completes it.
    pub fn collective(
        &mut self,
        name: &'static str,
        root: Option<u32>,
        sizes: [u64; 2],
        end: u64,
    ) -> What {
        let (call, sequence) = (kind_of(name).unwrap(), Some(self.collectives));
        (self.posted, self.collectives) = (self.posted + 1, self.collectives + 1);
        let request = (!call.is_blocking).then_some(self.posted);
        self.call(
            name,
            end,
            &[What::Collective {
                communicator: 0,
                root,
                bytes: sizes[0],
                sizes: Some(sizes),
                request,
                sequence,
            }],
        );
        What::CollectiveEnd {
            request: self.posted,
            operation: call.operation.unwrap(),
            communicator: 0,
            root,
            sizes,
        }
    }

    /// Its `MPI_Finalize` begins now.
    fn finish(mut self) {
        let own = |(path, it): (u32, &definitions::Path)| Node {
            path,
            enclosing: it.parent,
            ..Node::default()
        };
        let mut threads = vec![(FIRST_PATH..).zip(&self.paths).map(own).collect::<Vec<Node>>()];
        let end = self.now;
        for tasks in std::mem::take(&mut self.workers) {
            self.writer.begin_thread(threads.len() as u64).unwrap();
            let mut nodes = Vec::new();
            for (parent, name, [begin, end]) in tasks {
                let path = self.path(parent, name);
                let new = Node {
                    path,
                    enclosing: OTHER_THREADS,
                    parent: Some(parent),
                    ..Node::default()
                };
                let span = Span::Call {
                    region: 0,
                    node: place_of(&mut nodes, |it| it.path == path, new) as usize,
                };
                for (time, what) in [
                    (begin, What::Enter { span, is_cut: false }),
                    (end, What::Exit { span, is_cut: false }),
                ] {
                    self.now = time;
                    self.event(what);
                }
            }
            threads.push(nodes);
        }
        let region = |name: &&str| Region {
            name: name.to_string(),
            file: if kind_of(name).is_some() { MPI_FILE } else { "src/main.rs" }.to_owned(),
            tag: None,
            function: false,
            line: 0,
            skip_key: None,
            over_ranks: None,
        };
        let calls: BTreeMap<String, MpiCall> =
            self.names.iter().filter_map(|it| Some((it.to_string(), kind_of(it)?))).collect();
        let world = self
            .run
            .job_size
            .map(|size| Communicator { members: vec![[0, size - 1]], ordinal: Some(0) });
        let mpi_span =
            [Some(0), self.reaches_finalize.then_some(end)].map(|it| world.as_ref().and(it));
        let first = Definitions {
            run: Some(self.run),
            symbols: Some(Symbols {
                regions: self.names.iter().map(region).collect(),
                overflows: Vec::new(),
                sources: Vec::new(),
                paths: self.paths,
            }),
            communicators: world.into_iter().collect(),
            mpi_calls: calls.into_iter().collect(),
            ..Definitions::default()
        };
        self.writer.define(&first).unwrap();
        for (number, nodes) in (0..).zip(threads) {
            let name = if number == 0 { "main".to_owned() } else { format!("worker {number}") };
            let thread = Some(definitions::Thread { number, name, nodes, ..Default::default() });
            self.writer.define(&Definitions { thread, ..Definitions::default() }).unwrap();
        }
        let times = Times {
            epoch: EPOCH - self.clock_lag,
            recorded: [0, end],
            mpi_span,
            clock_error: self.clock_error,
        };
        self.writer.finish(times).unwrap();
    }
}

impl Job {
    /// Begins `rank0.trace` and so on in the folder, which is emptied.
    pub fn new(folder: &Path, size: usize) -> Self {
        let _ = std::fs::remove_dir_all(folder);
        std::fs::create_dir_all(folder).unwrap();
        let rank = |rank: usize| Rank {
            now: 0,
            run: Run {
                program: "demo".to_owned(),
                build_profile: "release".to_owned(),
                clock: "os".to_owned(),
                host: Some("host".to_owned()),
                job: Some("made up".to_owned()),
                rank: Some(rank as u32),
                job_size: Some(size as u32),
                start_unix_s: EPOCH / 1_000_000_000,
                processes: 1,
                ..Run::default()
            },
            clock_lag: 0,
            clock_error: Some(0),
            reaches_finalize: true,
            workers: Vec::new(),
            writer: TraceWriter::new(
                File::create(folder.join(format!("rank{rank}.trace"))).unwrap(),
            )
            .unwrap(),
            names: Vec::new(),
            paths: Vec::new(),
            open: Vec::new(),
            posted: 0,
            collectives: 0,
            events: 0,
        };
        Self { ranks: (0..size).map(rank).collect() }
    }

    /// One process, which is no rank.
    pub fn without_mpi(folder: &Path) -> Self {
        let mut job = Self::new(folder, 1);
        let run = &mut job.ranks[0].run;
        (run.job, run.rank, run.job_size) = (None, None, None);
        job
    }

    pub fn latest(&self) -> u64 {
        self.ranks.iter().map(|it| it.now).max().unwrap()
    }

    /// A blocking send and its receive. The transfer takes `cost`, and holds a large send up too.
    pub fn message(&mut self, [from, to]: [usize; 2], bytes: u64, cost: u64) {
        let (sent, posted) = (self.ranks[from].now, self.ranks[to].now);
        let is_large = bytes >= 32_768;
        let arrival = if is_large { sent.max(posted) + cost } else { posted.max(sent + cost) };
        self.ranks[from].send(to, bytes, if is_large { arrival } else { sent });
        self.ranks[to].receive(from, bytes, arrival);
    }

    /// Each rank swaps messages with the ranks `distance` away on a ring, and then waits for all four.
    pub fn exchange(&mut self, distance: usize, bytes: u64, cost: u64) {
        let (size, starts) =
            (self.ranks.len(), self.ranks.iter().map(|it| it.now).collect::<Vec<u64>>());
        for (at, rank) in self.ranks.iter_mut().enumerate() {
            let peers = [(at + distance) % size, (at + size - distance) % size];
            let [first, second] = peers.map(|peer| rank.start_receive(peer, bytes));
            let [third, fourth] = peers.map(|peer| rank.start_send(peer, bytes));
            let end = starts[at].max(starts[peers[0]]).max(starts[peers[1]]) + cost;
            rank.call("MPI_Waitall", end, &[first, second, third, fourth]);
        }
    }

    /// A blocking collective, which all ranks leave `cost` after the last has come.
    pub fn meet(&mut self, name: &'static str, root: Option<u32>, bytes: u64, cost: u64) {
        let end = self.latest() + cost;
        self.ranks.iter_mut().for_each(|rank| _ = rank.collective(name, root, [bytes; 2], end));
    }

    /// Gives the run's length.
    pub fn finish(self) -> u64 {
        let length = self.latest();
        self.ranks.into_iter().for_each(Rank::finish);
        length
    }
}

/// Too large to be sent before its receive is posted.
pub const LARGE: u64 = 1 << 20;

/// A folder with the program's trace in `t`. With 0 ranks it is a process without MPI.
pub fn traced(ranks: usize, program: impl FnOnce(&mut Job)) -> Folder {
    let folder = Folder::new();
    let mut job = if ranks == 0 {
        Job::without_mpi(&folder.path("t"))
    } else {
        Job::new(&folder.path("t"), ranks)
    };
    program(&mut job);
    job.finish();
    folder
}

/// A time of the command's JSON, in milliseconds.
pub fn ms(seconds: &Value) -> f64 {
    (seconds.as_f64().unwrap() * 1e9).round() / 1e6
}

/// Rank `r` works for `lengths[r]` milliseconds.
pub fn work(job: &mut Job, name: &'static str, lengths: &[u64]) {
    job.ranks.iter_mut().zip(lengths).for_each(|(rank, length)| _ = rank.work(name, length * MS));
}

/// A loop of two workers, whose tasks begin and end so many milliseconds after its start.
pub fn parallel_loop(job: &mut Job, rank: usize, tasks: [[u64; 2]; 2], length: u64) {
    let rank = &mut job.ranks[rank];
    let (start, launch) = (rank.now, rank.enter("loop").current());
    rank.workers.resize(2, Vec::new());
    for (worker, task) in rank.workers.iter_mut().zip(tasks) {
        worker.push((launch, "task", task.map(|it| start + it * MS)));
    }
    rank.exit(start + length * MS);
}

/// A run of a few ranks with every kind of call, in which nothing ends before what it needs. Its times are
/// coarse, so that many coincide. Gives its length.
pub fn random_run(folder: &Path, seed: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let size = random.usize(2..7);
    let mut job = Job::new(folder, size);
    for _ in 0..random.usize(1..400) {
        let (one, distance, cost) =
            (random.usize(..size), random.usize(1..size), 1000 * random.u64(..3));
        let bytes = [8, 1000, 100_000][random.usize(..3)];
        match random.u8(..40) {
            0 => job.meet("MPI_Barrier", None, 0, cost),
            1 => job.meet(
                ["MPI_Allreduce", "MPI_Scan", "MPI_Alltoallv"][random.usize(..3)],
                None,
                bytes,
                cost,
            ),
            2 => job.meet(
                ["MPI_Bcast", "MPI_Reduce"][random.usize(..2)],
                Some(one as u32),
                bytes,
                cost,
            ),
            3..6 => job.exchange(distance, bytes, cost),
            6..18 => job.message([one, (one + distance) % size], bytes, cost),
            18 => {
                let rank = &mut job.ranks[one];
                let (begin, launch) = (rank.now, rank.enter("loop").current());
                let ends = [0, 1].map(|_| begin + 1000 * random.u64(2..20));
                rank.workers.resize(2, Vec::new());
                for (worker, end) in rank.workers.iter_mut().zip(ends) {
                    worker.push((launch, "task", [begin + 1000 * random.u64(..2), end]));
                }
                rank.exit(ends[0].max(ends[1]) + cost);
            }
            _ => {
                _ = job.ranks[one].work(["a", "b", "c"][random.usize(..3)], 1000 * random.u64(..20))
            }
        }
    }
    job.meet("MPI_Barrier", None, 0, 0);
    job.ranks[0].work("a", 1000 * random.u64(1..3));
    job.finish()
}
