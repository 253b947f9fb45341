//! Whatever is damaged in a trace, the reader gives all that is intact, and says what it lost.

use super::traces::Traced;
use super::*;
use hpc_timer_data::trace::block::{HEAD_BYTES, Head, kind};
use hpc_timer_data::trace::events::other_head;
use hpc_timer_data::trace::read::{Event, Span, Trace, WHOLE, What};
use hpc_timer_data::trace::status;
use std::ops::Range;

/// A finished trace, taken apart.
struct File {
    traced: Traced,
    bytes: Vec<u8>,
    /// Each block's head, and where the whole block lies.
    blocks: Vec<(Head, Range<usize>)>,
}

impl File {
    fn of(traced: Traced) -> Self {
        traced.finish();
        let bytes = std::fs::read(traced.open().path).unwrap();
        let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
        let (mut blocks, mut start) = (Vec::new(), status::BYTES);
        while start < bytes.len() {
            let [kind, thread, sequence, sizes] = [8, 16, 24, 32].map(|it| word(start + it));
            let end = start + HEAD_BYTES + sizes as u32 as usize;
            blocks
                .push((Head { kind, thread, sequence, events: (sizes >> 32) as u32 }, start..end));
            start = end;
        }
        Self { traced, bytes, blocks }
    }

    fn of_random_program(seed: u64) -> Self {
        let traced = Traced::new(seed.is_multiple_of(2), u64::MAX);
        traced.run_random_program(seed, 2000, false);
        Self::of(traced)
    }

    /// 20,000 calls of `step`, of 10 ticks each, inside one of `outer`.
    fn of_steps() -> Self {
        let traced = Traced::new(false, u64::MAX);
        let (mut main, step) = (traced.rig.thread("main"), site("step"));
        let outer = enter(&mut main, site("outer"), plain());
        (0..20_000).for_each(|_| traced.rig.call(&mut main, step, plain(), 10));
        exit(&mut main, outer);
        Self::of(traced)
    }

    fn open(&self, bytes: &[u8]) -> Result<Trace, String> {
        std::fs::write(self.traced.path(), bytes).unwrap();
        Trace::open(self.traced.path()).map_err(|it| it.to_string())
    }

    fn profile(&self, bytes: &[u8]) -> Result<Profile, String> {
        self.open(bytes)?.profile(&WHOLE, &|_| {}).map_err(|it| it.to_string())
    }

    /// The same file with each block replaced, under checksums that fit.
    fn rewritten(&self, mut change: impl FnMut(Head, Vec<u8>) -> Vec<(Head, Vec<u8>)>) -> Vec<u8> {
        let mut bytes = self.bytes[..status::BYTES].to_vec();
        for (head, place) in &self.blocks {
            for (head, payload) in change(*head, self.bytes[place.clone()][HEAD_BYTES..].to_vec()) {
                bytes.extend(head.to_bytes(&payload).iter().chain(&payload));
            }
        }
        bytes
    }
}

/// Each thread's events, apart from flushes and the cuts that the reader adds at a gap.
fn recorded_events(trace: &Trace) -> Vec<(u64, Event)> {
    let is_recorded = |event: &Event| match event.what {
        What::Enter { span, is_cut } | What::Exit { span, is_cut } => {
            !is_cut && span != Span::Flush
        }
        _ => true,
    };
    let of_thread = |thread| {
        let mut cursor = trace.events(thread, &WHOLE);
        let events = std::iter::from_fn(move || cursor.next_event().unwrap());
        events.filter(is_recorded).map(|event| (thread.number, event))
    };
    trace.threads.iter().flat_map(of_thread).collect()
}

#[test]
fn damage_at_any_offset_costs_only_the_blocks_that_it_touches() {
    for seed in 0..6 {
        let (file, mut random) = (File::of_random_program(seed), fastrand::Rng::with_seed(seed));
        let whole = recorded_events(&file.open(&file.bytes).unwrap());
        for round in 0..60 {
            let (mut bytes, start) = (file.bytes.clone(), random.usize(16..file.bytes.len()));
            let start = if round < 3 { random.usize(16..status::BYTES) } else { start };
            let hit = start..bytes.len().min(start + [1, 40, 4096][round % 3]);
            bytes[hit.clone()].iter_mut().for_each(|it| *it = [!*it, random.u8(..), 0][round % 3]);
            let context = format!("seed {seed}, bytes {hit:?}");

            let is_hit = |(_, place): &&(Head, Range<usize>)| {
                bytes[place.clone()] != file.bytes[place.clone()]
            };
            let lost: u32 = file.blocks.iter().filter(is_hit).map(|(head, _)| head.events).sum();
            let trace = file.open(&bytes).expect(&context);
            let (kept, notes) = (recorded_events(&trace), trace.notes().join("\n"));
            let mut rest = whole.iter();
            assert!(kept.iter().all(|event| rest.any(|it| it == event)), "{context}");
            assert_eq!(whole.len() - kept.len(), lost as usize, "{context}: {notes}");
            let count = hpc_timer_data::view::style::grouped(lost.into());
            let loss = if lost > 0 { format!("{count} event") } else { "is damaged".to_owned() };
            assert!(notes.contains(&loss) || bytes == file.bytes, "{context}: {notes}");
            trace.profile(&WHOLE, &|_| {}).expect(&context);
        }
    }
}

#[test]
fn a_block_of_zeros_loses_its_own_calls_and_the_call_around_it_keeps_its_length() {
    let file = File::of_steps();
    let (head, place) = file.blocks.iter().filter(|it| it.0.kind == kind::EVENTS).nth(9).unwrap();
    let mut bytes = file.bytes.clone();
    bytes[place.clone()].fill(0);
    let profile = file.profile(&bytes).unwrap();
    let (outer, step) = (profile.region("outer").unwrap(), profile.region("step").unwrap());
    assert!(step.calls().abs_diff(20_000 - u64::from(head.events) / 2) <= 1);
    assert_eq!((outer.calls(), step.max()), (1, Some(ns(10))));
    assert!(outer.inclusive() >= ns(200_000));
    let place = format!("at byte {} for", place.start);
    assert!(has_note(&profile, &["is damaged", &place, &format!("lost {} events", head.events)]));
}

#[test]
fn a_cut_file_reads_up_to_its_last_whole_block() {
    let (file, mut random) = (File::of_random_program(1), fastrand::Rng::with_seed(2));
    let whole = recorded_events(&file.open(&file.bytes).unwrap()).len();
    for _ in 0..40 {
        let length = random.usize(file.bytes.len() / 4..file.bytes.len());
        let lost = file.blocks.iter().filter(|(_, place)| place.end > length);
        let lost: usize = lost.map(|(head, _)| head.events as usize).sum();
        let trace = file.open(&file.bytes[..length]).unwrap();
        assert_eq!(recorded_events(&trace).len(), whole - lost);
        assert!(has_note(&trace.profile(&WHOLE, &|_| {}).unwrap(), &["is cut short", "at byte"]));
    }
}

#[test]
fn what_a_later_release_may_add_is_passed_over() {
    let file = File::of_random_program(4);
    let unknown_event = [other_head(200, 3), 0, 7, 7].map(|it| (it as u16).to_le_bytes()).concat();
    let later = file.rewritten(|head, mut payload| {
        match head.kind {
            kind::EVENTS => payload.extend(&unknown_event),
            kind::DEFINITIONS => _ = payload.splice(1..1, *br#""stacks":[{"line":7}],"#),
            _ => {}
        }
        vec![(Head { kind: 77, ..head }, b"samples".to_vec()), (head, payload)]
    });
    let [now, later] = [&file.bytes, &later].map(|it| file.profile(it).unwrap());
    assert_eq!(now.indexed().data, later.indexed().data);
}

#[test]
fn absurd_definitions_are_refused_by_name() {
    let file = File::of_steps();
    let refusal = |json: &str| {
        let last = file.blocks.iter().filter(|it| it.0.kind == kind::DEFINITIONS);
        let sequence = last.map(|(head, _)| head.sequence + 1).max().unwrap();
        let head = Head { kind: kind::DEFINITIONS, sequence, ..Head::default() };
        let bytes = [&file.bytes[..], &head.to_bytes(json.as_bytes()), json.as_bytes()].concat();
        Some(file.open(&bytes).err()?.rsplit(": ").next()?.to_owned())
    };
    let cost = |ticks: &str| refusal(&format!(r#"{{"costs":{{"counted":{ticks}}}}}"#));
    let absurd = || Some("a probe's cost is absurd".to_owned());
    assert_eq!(["5", "-1", "1e300"].map(cost), [None, absurd(), absurd()]);
    let work = |flops: i32| {
        let work = format!(r#"{{"amounts":[{flops},0],"origins":["declared","nothing"]}}"#);
        refusal(&format!(r#"{{"thread":{{"states":[[1,{{"open_work":{work}}}]]}}}}"#))
    };
    assert_eq!([5, -1].map(work), [None, Some("a node's state is out of range".to_owned())]);
}

#[test]
fn nonsense_under_a_checksum_that_fits_ends_in_a_message_or_a_profile() {
    let (file, mut random) = (File::of_random_program(2), fastrand::Rng::with_seed(2));
    let outcomes = (0..150).map(|_| {
        let (victim, _) = file.blocks[random.usize(..file.blocks.len())];
        let forged = file.rewritten(|head, mut payload| {
            let is_json = head.kind == kind::DEFINITIONS;
            let places = (0..payload.len()).filter(|&it| !is_json || payload[it].is_ascii_digit());
            if head == victim {
                let place = random.choice(places.collect::<Vec<_>>()).unwrap();
                payload[place] = if is_json { random.u8(b'0'..=b'9') } else { random.u8(..) };
            }
            vec![(head, payload)]
        });
        file.profile(&forged).is_ok()
    });
    assert!((10..145).contains(&outcomes.filter(|is_ok| *is_ok).count()));
}
