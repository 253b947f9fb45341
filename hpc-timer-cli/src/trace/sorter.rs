//! Sorts more records than fit in memory. Sorted chunks wait in a nameless temporary file, and are
//! merged at each reading.

use anyhow::{Context, Result};
use bytemuck::Pod;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// The memory for sorting one chunk, and later for the read buffers of all chunks together.
const MEMORY_BYTES: usize = 8 << 20;

pub struct Sorter<T> {
    /// The records that have not been written to a chunk yet.
    held: Vec<T>,
    chunk_length: usize,
    file: Option<File>,
    written: usize,
}

/// The sorted records, which can be read more than once.
pub struct Sorted<T>(Sorter<T>);

/// The records, least first.
pub struct Reader<'a, T> {
    chunks: Vec<Chunk<T>>,
    file: Option<&'a File>,
    /// How many records of a chunk are read at a time.
    batch: usize,
    /// Each chunk's least record.
    heads: BinaryHeap<Reverse<(T, usize)>>,
}

struct Chunk<T> {
    read: std::vec::IntoIter<T>,
    unread: Range<usize>,
}

fn failure() -> String {
    let folder = std::env::temp_dir();
    format!("cannot sort messages in {}; TMPDIR chooses another folder", folder.display())
}

impl<T: Pod + Ord> Sorter<T> {
    pub fn new() -> Self {
        Self::with_chunks_of(MEMORY_BYTES / size_of::<T>())
    }

    fn with_chunks_of(chunk_length: usize) -> Self {
        Self { held: Vec::new(), chunk_length, file: None, written: 0 }
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        if self.held.len() == self.chunk_length {
            self.write_chunk().with_context(failure)?;
        }
        self.held.push(record);
        Ok(())
    }

    fn write_chunk(&mut self) -> std::io::Result<()> {
        let file: File = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.held.sort_unstable();
        self.file.insert(file).write_all(bytemuck::cast_slice(&self.held))?;
        self.written += self.held.len();
        self.held.clear();
        Ok(())
    }

    /// Records that fit in one chunk never touch the disk.
    pub fn sort(mut self) -> Result<Sorted<T>> {
        if self.file.is_some() {
            self.write_chunk().with_context(failure)?;
            self.held = Vec::new();
        }
        self.held.sort_unstable();
        Ok(Sorted(self))
    }
}

impl<T: Pod + Ord> Sorted<T> {
    pub fn len(&self) -> usize {
        self.0.written + self.0.held.len()
    }

    pub fn read(&self) -> Result<Reader<'_, T>> {
        let Sorter { held, chunk_length, file, written } = &self.0;
        let in_file = (0..*written).step_by(*chunk_length).map(|start| Chunk {
            read: Default::default(),
            unread: start..(start + chunk_length).min(*written),
        });
        let chunks: Vec<Chunk<T>> =
            in_file.chain([Chunk { read: held.clone().into_iter(), unread: 0..0 }]).collect();
        let batch: usize = chunk_length.div_ceil(chunks.len());
        let mut reader = Reader { chunks, file: file.as_ref(), batch, heads: BinaryHeap::new() };
        (0..reader.chunks.len()).try_for_each(|chunk| reader.advance(chunk))?;
        Ok(reader)
    }
}

impl<T: Pod + Ord> Reader<'_, T> {
    fn peek(&self) -> Option<&T> {
        self.heads.peek().map(|Reverse((record, _))| record)
    }

    pub fn next_record(&mut self) -> Result<Option<T>> {
        let Some(Reverse((record, chunk))) = self.heads.pop() else { return Ok(None) };
        self.advance(chunk)?;
        Ok(Some(record))
    }

    pub fn next_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        if self.peek().is_some_and(is_wanted) { self.next_record() } else { Ok(None) }
    }

    fn advance(&mut self, at: usize) -> Result<()> {
        let Chunk { read, unread } = &mut self.chunks[at];
        if let Some(mut file) = self.file.filter(|_| read.len() == 0 && unread.start < unread.end) {
            let mut records: Vec<T> = vec![T::zeroed(); self.batch.min(unread.len())];
            file.seek(SeekFrom::Start((unread.start * size_of::<T>()) as u64))
                .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut records)))
                .with_context(failure)?;
            unread.start += records.len();
            *read = records.into_iter();
        }
        self.heads.extend(read.next().map(|record| Reverse((record, at))));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_chunks_reads_as_one_sorted_list_each_time() {
        let mut random = fastrand::Rng::with_seed(8);
        for count in [0, 1, 15, 16, 17, 32, 100, 1000] {
            let mut records: Vec<[u64; 2]> =
                (0..count).map(|_| [random.u64(..20), random.u64(..20)]).collect();
            let mut sorter = Sorter::with_chunks_of(16);
            records.iter().for_each(|&it| sorter.push(it).unwrap());
            assert!(sorter.held.len() <= 16);
            let sorted = sorter.sort().unwrap();
            records.sort();
            assert_eq!((sorted.len(), sorted.0.file.is_some()), (count, count > 16));
            for _ in 0..2 {
                let mut reader = sorted.read().unwrap();
                let read = std::iter::from_fn(|| reader.next_record().unwrap());
                assert_eq!(Vec::from_iter(read), records);
            }
        }
    }
}
