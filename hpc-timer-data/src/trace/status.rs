//! The start of a trace file, which tells how far the run has come.

/// The first bytes of every trace.
pub const MAGIC: [u8; 8] = *b"hpctrace";
/// The version that this release writes.
pub const VERSION: u64 = 2;
/// The length of a status in the file.
pub const BYTES: usize = 192;

/// The writer rewrites it in place, which works on a full disk too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    /// Whether the file holds all that had happened by `end`, on every thread, apart from `lost`.
    pub is_whole: bool,
    /// How many events were never written, since the trace had stopped.
    pub lost: u64,
    /// The recorded tick of the first probe.
    pub start: u64,
    /// The recorded tick of the end of the run, or of this write.
    pub end: u64,
    /// How many times the program has called `reset`.
    pub resets: u64,
    /// The recorded tick of the last reset.
    pub reset_at: u64,
    /// Nanoseconds per tick, with 32 binary places.
    pub rate: u64,
    /// Two readings of the clock, each with the job's time then, in nanoseconds since 1970.
    pub anchors: [[u64; 2]; 2],
    /// How many of the anchors were measured against rank 0.
    pub measured: u64,
    /// The file's length at this write.
    pub bytes: u64,
    /// How many events have been written, so that a reader can tell how many it has lost.
    pub events: u64,
    /// The recorded tick from which histories count: that of the start of the run, which may have
    /// wrapped, or of the last reset. An earlier release wrote 0.
    pub origin: u64,
    /// The job's time at the end of `MPI_Init`, and at the start of `MPI_Finalize`. 0 if unknown.
    pub mpi_span: [u64; 2],
    /// The most nanoseconds by which an anchor may be off. 0 if unknown, and otherwise at least 1.
    pub clock_error: u64,
}

impl Status {
    /// The status as it stands in the file, with its checksum.
    pub fn to_bytes(self) -> Vec<u8> {
        let Self {
            is_whole,
            lost,
            start,
            end,
            resets,
            reset_at,
            rate,
            anchors,
            measured,
            bytes,
            events,
            origin,
            mpi_span,
            clock_error,
        } = self;
        let heading = [u64::from_le_bytes(MAGIC), VERSION, is_whole.into(), lost];
        let words = (heading.into_iter().chain([start, end, resets, reset_at, rate]))
            .chain(anchors.into_iter().flatten())
            .chain([measured, bytes, events, origin])
            .chain(mpi_span)
            .chain([clock_error]);
        let mut bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        // The words that are left are for later releases.
        bytes.resize(BYTES - 8, 0);
        bytes.extend(u64::from(crc32fast::hash(&bytes)).to_le_bytes());
        bytes
    }
}
