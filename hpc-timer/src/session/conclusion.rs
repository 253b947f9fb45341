//! Decides what is saved and printed on each occasion, and sees to it that the last output comes once.

use super::output::{self, Output};
use super::state::{REGISTRY, Session, with_session};
use super::{local, switch, tracing};
use crate::os::{self, PerProcess};
use crate::record::sync::Lock;
use crate::settings::Settings;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::{Data, Note};
use hpc_timer_data::view::Kind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static STATE: PerProcess<State> = PerProcess::new();

#[derive(Default)]
struct State {
    /// Held while output is written: a second ending waits for the first, and no earlier snapshot can
    /// replace the final file.
    writer: Lock<Writer>,
    has_finished: AtomicBool,
    /// Set once the last file has been written, or has failed with a warning.
    is_saved: AtomicBool,
}

fn state() -> &'static State {
    STATE.get_or_init(|_| State::default())
}

#[derive(Default)]
struct Writer {
    /// Whether the last write of the file failed, and so has been warned of.
    failing: bool,
    has_saved: bool,
    /// The resets and the calls in the output of the latest `finish()`, if that was the last output.
    finished_with: Option<(u64, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// Only the file is written.
    Checkpoint,
    Interim,
    /// The program has called `finish()`.
    Finish,
    /// The process is ending. The text says why, if that was not the program's own choice.
    End(Option<&'static str>),
}

impl Occasion {
    fn is_last(self) -> bool {
        matches!(self, Self::Finish | Self::End(_))
    }
}

pub(crate) fn finish() {
    write(Occasion::Finish);
}

pub(super) fn is_saved() -> bool {
    STATE.get().is_some_and(|it| it.is_saved.load(Relaxed))
}

pub(super) fn has_finished() -> bool {
    STATE.get().is_some_and(|it| it.has_finished.load(Relaxed))
}

pub(super) fn write(occasion: Occasion) {
    if os::is_forked_child() && REGISTRY.get().is_none() {
        return;
    }
    local::unobserved(|thread| {
        let mut writer = state().writer.lock()?;
        let is_last: bool = occasion.is_last();
        let output: Output = with_session(|session, _| {
            switch::is_on().then(|| output_for(occasion, &mut writer, session, thread))?
        })??;
        let failure: Option<String> = output.save().err();
        writer.has_saved |= output.file.is_some() && failure.is_none();
        let repeated: bool = std::mem::replace(&mut writer.failing, failure.is_some());
        if occasion != Occasion::Checkpoint || !repeated {
            output::warn(failure.as_slice());
        }
        if is_last && failure.is_some() {
            output::remove_drafts();
        }
        state().is_saved.store(is_last, Relaxed);
        output.print();
        Some(())
    });
}

/// Gives what there is to save and to print.
fn output_for(
    occasion: Occasion,
    writer: &mut Writer,
    session: &mut Session,
    thread: Option<u64>,
) -> Option<Output> {
    let is_last: bool = occasion.is_last();
    let was_finished: bool = state().has_finished.fetch_or(is_last, Relaxed);
    // A signal is how pools end their workers, so it is nothing to remark on.
    if let Occasion::End(Some(cause)) = occasion
        && !os::is_forked_child()
    {
        session.notes.push(format!("the run was ended by {cause}"));
    }
    let (file, prints) = (session.own_file(), occasion != Occasion::Checkpoint && session.prints());
    let mut data: Data = match was_finished {
        true => after_finish(occasion, writer, session, thread)?,
        false if prints || file.is_some() || tracing::writer().is_some() => {
            session.conclude(thread, is_last).0
        }
        false => return None,
    };
    writer.finished_with = (occasion == Occasion::Finish).then(|| progress_of(&data));
    if os::is_forked_child() && !is_last {
        data.notes.push(Note::plain(
            "a forked worker left by `_exit` or was killed, or is still running, so its last calls may \
             be missing",
        ));
    }
    Some(Output {
        profile: Profile::from(data),
        file,
        views: if prints { views(&session.settings()) } else { Vec::new() },
        destination: session.report_destination(),
        warnings: session.take_warnings(),
    })
}

/// Gives the data for a further `finish()`, if calls have begun since the one before. If the process ends
/// instead, it warns of those calls.
fn after_finish(
    occasion: Occasion,
    writer: &mut Writer,
    session: &mut Session,
    thread: Option<u64>,
) -> Option<Data> {
    let reported: (u64, u64) = writer.finished_with.filter(|_| occasion.is_last())?;
    let (mut data, _) = session.snapshot(thread);
    if progress_of(&data) == reported || all_calls(&data) == 0 {
        return None;
    } else if occasion != Occasion::Finish {
        writer.finished_with = None;
        let warning: &str =
            "regions that began after `finish()` are in no report. Call it again after them";
        output::warn(Some(warning.to_owned()).filter(|_| session.prints()).as_slice());
        return None;
    }
    data.notes
        .extend(tracing::writer().map(|_| Note::plain("the trace ends at the first `finish()`")));
    Some(data)
}

fn progress_of(data: &Data) -> (u64, u64) {
    (data.run.resets, all_calls(data))
}

pub(super) fn all_calls(data: &Data) -> u64 {
    data.paths.iter().map(|path| path.calls()).fold(0, u64::saturating_add)
}

pub(super) fn views(settings: &Settings) -> Vec<Kind> {
    settings.report.clone().unwrap_or_else(|| Kind::USUAL.to_vec())
}

/// Ends the run with `write` in place of the usual output. It is told whether this rank has saved a
/// file of its own.
#[cfg(feature = "mpi")]
pub(super) fn finish_with(write: impl FnOnce(bool)) {
    if let Some(writer) = state().writer.lock().filter(|_| !has_finished()) {
        state().has_finished.store(true, Relaxed);
        local::idly(|| write(writer.has_saved));
    }
}
