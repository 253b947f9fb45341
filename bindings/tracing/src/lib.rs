//! Turns the spans of `tracing`, and so the scopes of `profiling`, into regions of hpc-timer.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(hpc_timer_tracing::layer()).init();
//! ```
//!
//! A span is one call of the region that has its name. Its time is that for which it was entered, summed over
//! its entries on all threads. It stands under the region that was open on the thread where it was entered.

#![deny(missing_docs)]

use hpc_timer::{Guard, NamedRegion};
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Spans that are entered on one thread and left on another would otherwise pile up without bound.
const MOST_ENTERED: usize = 1 << 16;

thread_local! {
    /// The spans that are entered on this thread, outermost first.
    static ENTERED: RefCell<Vec<(Id, Guard)>> = const { RefCell::new(Vec::new()) };
}

/// Gives the layer. With timing off, it does nothing.
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    Regions
}

struct Regions;

/// What is kept with each span.
struct Call {
    region: NamedRegion,
    has_begun: AtomicBool,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Regions {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if hpc_timer::ENABLED
            && let Some(span) = context.span(id)
        {
            let about = attributes.metadata();
            let region = NamedRegion::new(
                about.name(),
                about.file().unwrap_or(""),
                about.line().unwrap_or(0),
            );
            span.extensions_mut().replace(Call { region, has_begun: AtomicBool::new(false) });
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = hpc_timer::ENABLED.then(|| context.span(id)).flatten() else { return };
        let begin = |call: &Call| (call.region, call.has_begun.swap(true, Relaxed));
        let Some((region, has_begun)) = span.extensions().get().map(begin) else { return };
        with_entered(|entered| {
            if entered.len() < MOST_ENTERED {
                entered
                    .push((id.clone(), if has_begun { region.resume() } else { region.enter() }));
            }
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        with_entered(|entered| match entered.iter().rposition(|(open, _)| open == id) {
            Some(depth) => _ = entered.remove(depth),
            None => hpc_timer::note(
                "a span was left on a thread that had not entered it, as when its guard is held across an `.await`. \
                 Its time is wrong: use `Instrument::instrument`",
            ),
        });
    }
}

/// Does nothing while the thread ends, or if the timer's own work has led back here.
fn with_entered(action: impl FnOnce(&mut Vec<(Id, Guard)>)) {
    if hpc_timer::ENABLED {
        _ = ENTERED
            .try_with(|entered| entered.try_borrow_mut().map(|mut entered| action(&mut entered)));
    }
}
