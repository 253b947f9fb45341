//! The things that a table counts: calls, marks or messages.

/// Which of a trace's items a table is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Calls,
    Marks,
    Sent,
    Received,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Calls => "call",
            Self::Marks => "mark",
            Self::Sent | Self::Received => "message",
        }
    }
}

/// One call, mark or message.
#[derive(Clone, Copy, Default)]
pub struct Item<'a> {
    /// Its thread, as a place among all the job's tracks.
    pub track: usize,
    /// For a message, this is the region in which it was sent or received.
    pub region: usize,
    /// A call's place among its thread's nodes. A mark has none, and nor has a call that was measured.
    pub node: Option<usize>,
    /// How many calls were open around it on its thread.
    pub depth: usize,
    /// Its start and its end on the job's axis.
    pub span: [u64; 2],
    /// A call's time, less that of the calls of its group inside it. So a sum counts each instant once.
    pub time_ns: f64,
    /// The share of `time_ns` in each slice of time. It is empty if all lies in the slice of its start.
    pub shares: &'a [(usize, f64)],
    /// A message has the figures of its MPI call. A call that is cut has none.
    pub call: Option<Call<'a>>,
    pub value: Option<f64>,
    pub message: Option<Message>,
}

/// The figures of a call that lies wholly in the trace and in the window.
#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    pub duration_ns: f64,
    pub self_ns: f64,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    /// The part of `bytes` that MPI calls inside it moved, which is no part of its own bandwidth.
    pub message_bytes: f64,
    /// In the order of the job's counters. It is empty where they were not read.
    pub counts: &'a [Option<f64>],
}

#[derive(Clone, Copy)]
pub struct Message {
    pub bytes: u64,
    /// The rank at the other end.
    pub partner: u32,
}

/// The window, cut into equal slices of time.
#[derive(Clone, Copy)]
pub struct Slices {
    first_ns: u64,
    width_ns: u64,
    pub count: usize,
}

impl Slices {
    /// There are fewer than `count` only where a slice would be under a nanosecond, or empty.
    pub fn new([first_ns, last_ns]: [u64; 2], count: usize) -> Self {
        let length_ns: u64 = last_ns.saturating_sub(first_ns).max(1);
        let width_ns: u64 = length_ns.div_ceil(count as u64);
        Self { first_ns, width_ns, count: length_ns.div_ceil(width_ns) as usize }
    }

    pub fn of(&self, nanosecond: u64) -> usize {
        ((nanosecond.saturating_sub(self.first_ns) / self.width_ns) as usize).min(self.count - 1)
    }

    pub fn start_ns(&self, slice: usize) -> u64 {
        self.first_ns + self.width_ns * slice as u64
    }

    /// The slices that a span reaches, each with the nanoseconds of the span that lie in it.
    pub fn overlaps(self, [start, end]: [u64; 2]) -> impl Iterator<Item = (usize, f64)> {
        (self.of(start)..=self.of(end)).map(move |slice| {
            let [from, to] = [start.max(self.start_ns(slice)), end.min(self.start_ns(slice + 1))];
            (slice, to.saturating_sub(from) as f64)
        })
    }
}
