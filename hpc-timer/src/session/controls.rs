//! What the public functions do to the run.

use super::state::{REGISTRY, Session, with_session};
use super::{conclusion, facts, local, output, setup, switch, tracing};
use crate::record::Site;
use crate::settings::{self, Assignments, Settings};
use hpc_timer_data::profile::data::{Data, Note};
use hpc_timer_data::{Error, Profile};
use std::time::SystemTime;

/// `metadata` takes this many keys.
const MOST_KEYS: usize = 1000;
const MOST_NOTES: usize = 100;

pub(crate) fn snapshot() -> Profile {
    with_session(|session, thread| Profile::from(session.snapshot(thread).0)).unwrap_or_else(|| {
        let notes: Vec<Note> = vec![Note::plain("a forked child is not recorded")];
        Profile::from(Data { notes, run: facts::gather(), ..Data::default() })
    })
}

pub(crate) fn configure(assignments: &Assignments) -> Result<(), Error> {
    // A relative path starts in the folder of this moment, since the program may change it later.
    let folder = settings::folder_as_pattern(&std::env::current_dir().unwrap_or_default());
    let assign = |settings: Settings| settings.with(assignments, &folder).map_err(Error::new);
    let apply = |session: &mut Session, _| -> Result<(), Error> {
        let from_code: Settings = assign(session.from_code.clone())?;
        let (old, new) = (session.settings(), session.under_environment(from_code.clone()));
        if conclusion::has_finished() && new != old {
            return Err(Error::new("settings come too late: the run has finished".to_owned()));
        }
        if let Some(name) = new.fixed_difference(&old).filter(|_| REGISTRY.get().is_some()) {
            return Err(Error::new(format!(
                "`{name}` comes too late: set it before the first probe"
            )));
        }
        let begins: bool = new.records() && !old.records();
        if let Some(pattern) =
            new.out.as_ref().filter(|_| new.records() && (begins || new.out != old.out))
        {
            output::prepare(&settings::own_file(pattern, &session.run))?;
        }
        if let Some(settings::Destination::File(pattern)) = &new.report_to
            && new.records()
            && (begins || new.report_to != old.report_to)
            && session.prints()
        {
            output::prepare(&settings::expand_placeholders(pattern, &session.run))?;
        }
        session.from_code = from_code;
        if begins {
            session.stopwatch.reset();
            session.run.start_unix_s = facts::unix_seconds(SystemTime::now());
        }
        switch::decide(&new, &session.run);
        if REGISTRY.get().is_none() && switch::is_on() {
            Site::reopen_all();
        }
        Ok(())
    };
    with_session(apply).unwrap_or_else(|| assign(Settings::default()).map(drop))
}

pub(crate) fn metadata(key: &str, value: &dyn std::fmt::Display) {
    // The user's `Display` runs outside our lock, and its error is no cause to panic.
    let mut text = String::new();
    let _ = local::unobserved(|_| std::fmt::write(&mut text, format_args!("{value}")));
    with_session(|session, _| {
        if session.run.metadata.len() < MOST_KEYS || session.run.metadata.contains_key(key) {
            session.run.metadata.insert(key.to_owned(), text);
        } else {
            session.note(format!("metadata past the limit of {MOST_KEYS} keys was dropped"));
        }
    });
}

pub(crate) fn note(text: &str) {
    with_session(|session, _| match session.notes.len() < MOST_NOTES {
        true => session.note(text.to_owned()),
        false => session.note(format!("notes past the limit of {MOST_NOTES} were dropped")),
    });
}

// Each of these orders its steps so that the run's stopwatch starts before the regions' time does, and
// stops after it. Otherwise a region could show as more than 100% of the run.

pub(crate) fn reset() {
    with_session(|session, _| {
        session.stopwatch.reset();
        session.run.resets += 1;
        setup::reset();
        tracing::reset();
        #[cfg(feature = "mpi")]
        session.rank.reset();
        REGISTRY.get().inspect(|registry| registry.reset());
    });
}

pub(crate) fn pause() {
    with_session(|session, _| {
        REGISTRY.get().inspect(|registry| registry.pause());
        session.stopwatch.pause();
        setup::set_paused(true);
    });
}

pub(crate) fn resume() {
    with_session(|session, _| {
        session.stopwatch.resume();
        setup::set_paused(false);
        let registry = REGISTRY.get()?;
        let pause: [u64; 2] = registry.resume()?;
        tracing::writer().map(|writer| writer.paused(registry.shared, pause))
    });
}
