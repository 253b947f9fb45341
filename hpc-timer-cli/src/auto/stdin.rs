//! Gives the same standard input to each run.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub enum Input {
    /// A terminal or another device, which each run reads for itself.
    Device,
    /// A file, and the position at which each run starts.
    File(File, u64),
    /// A pipe or a socket, and a record of what has come through it. It is read only as fast as the
    /// program reads, since it may never end.
    Stream(Arc<Mutex<File>>),
}

impl Input {
    /// A stream's record is kept in `folder`.
    pub fn new(folder: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
        #[cfg(windows)]
        let handle =
            std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned()?;
        let mut file = File::from(handle);
        Ok(match file.stream_position() {
            Ok(start) if file.metadata()?.is_file() => Self::File(file, start),
            Ok(_) if cfg!(unix) => Self::Device,
            _ if io::IsTerminal::is_terminal(&file) => Self::Device,
            _ => Self::Stream(Arc::new(Mutex::new(tempfile::tempfile_in(folder)?))),
        })
    }

    /// The input for the next run. If that is a pipe, pass its other end to `feed`.
    pub fn rewound(&mut self) -> io::Result<Stdio> {
        match self {
            Self::Device => Ok(Stdio::inherit()),
            Self::File(file, start) => file.seek(SeekFrom::Start(*start)).map(|_| Stdio::inherit()),
            Self::Stream(_) => Ok(Stdio::piped()),
        }
    }

    /// The thread is never joined, because it may wait for input that never comes.
    pub fn feed(&self, pipe: Option<ChildStdin>) -> io::Result<()> {
        let (Self::Stream(record), Some(mut pipe)) = (self, pipe) else { return Ok(()) };
        let record: Arc<Mutex<File>> = Arc::clone(record);
        let feeder = std::thread::Builder::new().spawn(move || {
            if let Err(error) = pass_on(&record, &mut pipe)
                && error.kind() != io::ErrorKind::BrokenPipe
            {
                crate::output::warn(&format!("the program's input is cut short: {error}"));
            }
        });
        feeder.map(drop)
    }
}

fn pass_on(record: &Mutex<File>, pipe: &mut ChildStdin) -> io::Result<()> {
    let mut buffer: Vec<u8> = vec![0; 1 << 16];
    let mut position: u64 = 0;
    loop {
        let length: usize = read_at(record, position, &mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        pipe.write_all(&buffer[..length])?;
        position += length as u64;
    }
}

/// Reads from the record, and past its end from the stream.
fn read_at(record: &Mutex<File>, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let at = |place: SeekFrom| -> io::Result<MutexGuard<'_, File>> {
        let mut file: MutexGuard<'_, File> = record.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(place).map(|_| file)
    };
    let recorded = |buffer: &mut [u8]| at(SeekFrom::Start(position))?.read(buffer);
    if let length @ 1.. = recorded(buffer)? {
        return Ok(length);
    }
    // An earlier run's thread may hold this lock, and add to the record before it lets go.
    let mut stream = io::stdin().lock();
    if let length @ 1.. = recorded(buffer)? {
        return Ok(length);
    }
    let length: usize = stream.read(buffer)?;
    at(SeekFrom::End(0))?.write_all(&buffer[..length])?;
    Ok(length)
}
