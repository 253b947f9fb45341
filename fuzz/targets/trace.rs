//! Opens a trace, walks its events, and rebuilds its profile: of the whole run, and of a window.

#![no_main]

use fastrand::Rng;
use hpc_timer_data::Error;
use hpc_timer_data::trace::block::{HEAD_BYTES, Head};
use hpc_timer_data::trace::events::other_head;
use hpc_timer_data::trace::read::{Span, Thread, Trace, WHOLE, What, Window};
use hpc_timer_data::trace::status;
use hpc_timer_fuzz::{choices, mutate, views, with_file};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use std::hint::black_box;

fuzz_target!(|input: &[u8]| {
    with_file(input, |file| Trace::open(file).iter().for_each(|it| read(it, &mut choices(input))));
});

fn read(trace: &Trace, random: &mut Rng) {
    assert!(trace.pauses().all(|[start, end]| start <= end));
    let mut times = [(); 2].map(|()| random.i128(trace.start_ns()..=trace.end_ns()));
    times.sort();
    let [from, to] = times.map(|time| Some(time).filter(|_| random.u8(..4) > 0));
    let windows: [Window; 2] = [WHOLE, trace.window(from, to)];
    // The views take most of the time, and have a target of their own.
    let shown: usize = random.usize(..8);
    for (at, window) in windows.iter().enumerate() {
        trace.threads.iter().for_each(|thread| _ = walk(trace, thread, window));
        let Ok(profile) = trace.profile(window, &|_| ()) else { continue };
        if at == shown {
            views::show(&profile, random);
            views::save_and_load(&profile);
        }
    }
}

/// Checks what the exports rely on.
fn walk(trace: &Trace, thread: &Thread, window: &Window) -> Result<(), Error> {
    let mut cursor = trace.events(thread, window);
    let (mut open, mut latest): (Vec<Span>, u64) = (Vec::new(), 0);
    while let Some(event) = cursor.next_event()? {
        assert!(window.contains(&event.tick) && trace.job_ns(event.tick) >= trace.job_ns(latest));
        assert!(std::mem::replace(&mut latest, event.tick) <= event.tick);
        match event.what {
            What::Enter { span, .. } => open.push(span),
            What::Exit { span, .. } => assert_eq!(open.pop(), Some(span)),
            What::Mark { region, .. } => assert!(region < trace.regions().len()),
            What::Send(message) | What::Receive(message) | What::Probe(message) => {
                assert!(message.communicator < trace.communicators.len())
            }
            What::Collective { communicator, .. } | What::CollectiveEnd { communicator, .. } => {
                assert!(communicator < trace.communicators.len())
            }
            What::Measured { node, .. } => assert!(node < thread.nodes().len()),
            What::Reset | What::ReceiveRequest { .. } | What::RequestEnd { .. } => {}
        }
        trace.counters().for_each(|(_, slot)| _ = black_box(cursor.counts()[slot]));
    }
    assert_eq!(open, []);
    Ok(())
}

// Most changes are made inside one part of the file, which then gets its length and checksum anew.
fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let random: &mut Rng = &mut Rng::with_seed(seed.into());
    mutate::in_place(buffer, [size, max_size], |file| match Parts::of(file) {
        Some(mut parts) if random.u8(..16) > 0 => {
            parts.change(random);
            *file = parts.sealed();
        }
        _ => mutate::bytes(file),
    })
});

struct Parts {
    /// Without its checksum.
    status: Vec<u64>,
    blocks: Vec<(Head, Vec<u8>)>,
}

impl Parts {
    fn of(file: &[u8]) -> Option<Self> {
        let words = |bytes: &[u8]| -> Vec<u64> {
            bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
        };
        let (status, mut rest) = file.split_at_checked(status::BYTES)?;
        if words(status)[1] != status::VERSION {
            return None;
        }
        let mut blocks = Vec::new();
        while let Some((head, after)) = rest.split_at_checked(HEAD_BYTES) {
            let [_, kind, thread, sequence, sizes, _] = words(head)[..] else { return None };
            let (payload, next) = after.split_at(after.len().min(sizes as u32 as usize));
            blocks.push((
                Head { kind, thread, sequence, events: (sizes >> 32) as u32 },
                payload.to_vec(),
            ));
            rest = next;
        }
        (!blocks.is_empty()).then(|| Self { status: words(&status[..status::BYTES - 8]), blocks })
    }

    fn change(&mut self, random: &mut Rng) {
        let [at, other] = [(); 2].map(|()| random.usize(..self.blocks.len()));
        let payload: &mut Vec<u8> = &mut self.blocks[at].1;
        match random.u8(..32) {
            0..3 => {
                let word: usize = random.usize(2..20);
                self.status[word] = mutate::number(random) as u64;
            }
            3 => _ = self.blocks.remove(at),
            4 => self.blocks.insert(other, self.blocks[at].clone()),
            5 => self.blocks[at].0.thread = random.u64(..4),
            6..10 => mutate::bytes(payload),
            _ if payload.starts_with(b"{") => mutate::json(payload, random),
            _ => change_events(payload, random),
        }
    }

    fn sealed(mut self) -> Vec<u8> {
        let mut blocks: Vec<u8> = Vec::new();
        for (head, payload) in &self.blocks {
            blocks.extend(head.to_bytes(payload).iter().chain(payload));
        }
        // This word is the file's length.
        self.status[14] = (status::BYTES + blocks.len()) as u64;
        let status: Vec<u8> = self.status.into_iter().flat_map(u64::to_le_bytes).collect();
        [&status[..], &u64::from(crc32fast::hash(&status)).to_le_bytes(), &blocks].concat()
    }
}

/// Replaces one number, adds an event of any code, or drops the last events.
fn change_events(stream: &mut Vec<u8>, random: &mut Rng) {
    let ends = (2..=stream.len()).step_by(2).filter(|end| stream[end - 1] < 0x80);
    let bounds: Vec<usize> = [0].into_iter().chain(ends).chain([stream.len()]).collect();
    let at: usize = random.usize(1..bounds.len());
    let (start, end) = (bounds[at - 1], bounds[at]);
    match random.u8(..8) {
        0 => stream.truncate(start),
        1..4 => {
            let fields: usize = random.usize(..12);
            let mut event: Vec<u8> = encoded(other_head(random.u64(..15), fields));
            (0..fields).for_each(|_| event.extend(encoded(mutate::number(random) as u64)));
            stream.splice(start..start, event);
        }
        _ => _ = stream.splice(start..end, encoded(mutate::number(random) as u64)),
    }
}

fn encoded(number: u64) -> Vec<u8> {
    match number >> 15 {
        0 => (number as u16).to_le_bytes().to_vec(),
        rest => [&(number as u16 | 0x8000).to_le_bytes()[..], &encoded(rest)].concat(),
    }
}
