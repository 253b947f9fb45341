//! What a trace has lost, and the notes that say so.

use crate::trace::status::Status;
use crate::view::style::{counted, grouped};
use std::ops::Range;

/// A note lists this many of the damaged stretches.
const MOST_STRETCHES: usize = 3;

/// What was written to the file, and cannot be read from it.
#[derive(Default)]
pub(super) struct Losses {
    /// The stretches of the file that are not intact.
    pub(super) damaged: Vec<Range<u64>>,
    /// Where the file ends, if that is before it should.
    pub(super) cut_at: Option<u64>,
    /// Whether some thread lacks a block of its events.
    pub(super) has_gaps: bool,
    /// How many events are lost. Version 1 does not tell.
    pub(super) events: Option<u64>,
    /// Whether a block of definitions is lost, and its copy too.
    pub(super) lacks_definitions: bool,
    /// Whether neither the status nor a copy of its last state is left.
    pub(super) lacks_status: bool,
}

impl Losses {
    /// Whether all that was written can be read, if only from copies.
    pub(super) fn are_none(&self) -> bool {
        !self.has_gaps
            && !self.lacks_definitions
            && self.cut_at.is_none()
            && self.events.unwrap_or(0) == 0
    }

    /// Sentences without their full stops.
    pub(super) fn notes(&self, file: impl std::fmt::Display, status: &Status) -> Vec<String> {
        let stopped = (status.lost > 0).then(|| {
            let bound: &str = if status.is_whole { "" } else { "at least " };
            format!(
                "{file} stopped early, at its limit, on a full disk or for want of memory: {bound}{} events were lost",
                status.lost
            )
        });
        let unfinished: Option<String> = match self.cut_at {
            Some(offset) => {
                let lost = self.events.filter(|&it| it > 0 && self.damaged.is_empty());
                let lost: String = lost.map_or_else(String::new, |it| {
                    format!(": it has lost {}", counted(it, "event"))
                });
                Some(format!(
                    "{file} is cut short, and was read up to its last whole block, at byte {offset}{lost}"
                ))
            }
            None if status.is_whole || self.lacks_status => None,
            None => Some(format!(
                "{file} was not finished: its process was killed, or is still running"
            )),
        };
        let is_whole: bool = status.is_whole && status.lost == 0 && self.are_none();
        let stale = (status.resets > 0 && !is_whole).then(|| {
            format!(
                "{file} may end before the run's last reset, and then has figures from before it"
            )
        });
        let is_damaged: bool = !self.damaged.is_empty() || self.has_gaps || self.lacks_definitions;
        let damage =
            is_damaged.then(|| format!("{file} is damaged{}: {}", self.places(), self.damage()));
        [stopped, damage, unfinished, stale].into_iter().flatten().collect()
    }

    fn places(&self) -> String {
        let stretch = |it: &Range<u64>| {
            format!("at byte {} for {}", it.start, counted(it.end - it.start, "byte"))
        };
        let more: usize = self.damaged.len().saturating_sub(MOST_STRETCHES);
        let rest = (more > 0).then(|| format!("in {} more places", grouped(more as u64)));
        let places = self.damaged.iter().take(MOST_STRETCHES).map(stretch).chain(rest);
        places.map(|place| format!(" {place}")).collect::<Vec<String>>().join(", and")
    }

    fn damage(&self) -> String {
        const GAPS: &str = "A call that began or ended among them counts only with its time outside \
                            the gap, and the time of lost calls may be in their callers' self time";
        let bound: &str = if self.lacks_status { "at least " } else { "" };
        let events: String = match self.events {
            Some(0) if !self.has_gaps && !self.lacks_status => "no event was lost".to_owned(),
            Some(0) => "it may have lost events".to_owned(),
            Some(events) => format!("it has lost {bound}{}. {GAPS}", counted(events, "event")),
            None if !self.has_gaps => "all its blocks were read".to_owned(),
            None => "the events there are lost, and version 1 cannot tell how many or how long they \
                     took. The times after the gap are too early, the calls around it too short, and \
                     declared work may be off"
                .to_owned(),
        };
        let others = [
            (
                self.lacks_definitions,
                "Some definitions are lost: their regions show as `(lost …)`, or are left out",
            ),
            (self.lacks_status, "Its status is lost, so how and when the run ended is unknown"),
        ];
        let others = others.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text);
        [events.as_str()].into_iter().chain(others).collect::<Vec<&str>>().join(". ")
    }
}
