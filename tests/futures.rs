//! `#[timed] async fn`, on tokio's two runtimes and polled by hand. CI runs this with timing on and off.

mod support;

use hpc_timer::{ENABLED, region, snapshot, timed};
use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};
use std::time::Duration;
use support::{has_note, isolated, paths, spin};
use tokio::runtime::Builder;
use tokio::task::yield_now;

fn poll_once(future: Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

fn finish<T>(future: impl Future<Output = T>) -> T {
    Builder::new_current_thread().build().unwrap().block_on(future)
}

/// With timing off, nothing is recorded.
fn assert_paths(expected: &[&str]) {
    assert_eq!(paths(&snapshot()), if ENABLED { expected } else { &[] });
}

#[timed(flops = 10, tag = name)]
async fn fetch(name: &str) -> usize {
    for _ in 0..3 {
        region!("parse", {});
        yield_now().await;
    }
    name.len()
}

#[timed]
async fn request() -> usize {
    fetch("ab").await + fetch("ab").await
}

#[test]
fn each_future_is_one_call_on_either_runtime() {
    isolated(|| {
        for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            hpc_timer::reset();
            let runtime = builder.worker_threads(2).build().unwrap();
            let tasks: Vec<_> = (0..20).map(|_| runtime.spawn(request())).collect();
            assert!(tasks.into_iter().all(|task| runtime.block_on(task).unwrap() == 4));
            assert_paths(&["request 20", "request/fetch[ab] 40", "request/fetch[ab]/parse 120"]);
            if let Some(fetch) = snapshot().region("fetch") {
                assert_eq!((fetch.flops(), fetch.max()), (Some(400.0), None));
                assert_eq!(fetch.mean(), Some(fetch.inclusive() / 40));
            }
        }
    });
}

#[test]
fn the_time_is_that_of_the_polls_on_any_thread_and_a_dropped_future_keeps_it() {
    #[timed]
    async fn endless() {
        loop {
            spin(2000);
            yield_now().await;
        }
    }
    isolated(|| {
        let timed_poll = |future: Pin<&mut _>| {
            let start = std::time::Instant::now();
            assert!(!poll_once(future));
            start.elapsed()
        };
        drop(endless());
        let mut future = Box::pin(endless());
        let first = timed_poll(future.as_mut());
        std::thread::sleep(Duration::from_millis(50));
        let second =
            std::thread::scope(|it| it.spawn(|| timed_poll(future.as_mut())).join().unwrap());
        drop(future);
        assert_eq!(snapshot().region("endless").is_some(), ENABLED);
        if let Some(stats) = snapshot().region("endless") {
            assert_eq!((stats.calls(), stats.is_open(), stats.threads()), (1, false, 2));
            let polls = Duration::from_micros(3900)..=(first + second).mul_f64(1.05);
            assert!(polls.contains(&stats.inclusive()), "{stats:?}");
        }
    });
}

#[test]
fn groups_and_async_trait_time_their_methods() {
    #[async_trait::async_trait]
    trait Service {
        async fn serve(&self, size: usize) -> Box<dyn Debug + Send>;
    }
    #[timed]
    #[async_trait::async_trait]
    impl Service for u8 {
        async fn serve(&self, size: usize) -> Box<dyn Debug + Send> {
            yield_now().await;
            Box::new(size)
        }
    }
    #[async_trait::async_trait]
    impl Service for u16 {
        #[timed(name = "wide", bytes = size)]
        async fn serve(&self, size: usize) -> Box<dyn Debug + Send> {
            Box::new(size)
        }
    }
    struct Solver;
    #[timed]
    impl Solver {
        async fn step(&mut self) {}
    }
    #[timed]
    fn by_hand() -> impl Future<Output = u8> {
        async { 7 }
    }
    isolated(|| {
        let results = finish(async {
            (1u8.serve(2).await, 1u16.serve(3).await, Solver.step().await, by_hand().await)
        });
        assert_eq!(format!("{results:?}"), "(2, 3, (), 7)");
        assert_paths(&["Solver::step 1", "by_hand 1", "u8::serve 1", "wide 1"]);
    });
}

#[test]
fn a_probe_changes_no_type_and_no_order_of_drops() {
    struct Loud<'a>(&'a RefCell<String>, char);
    impl Drop for Loud<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    macro_rules! define {
        ($name:ident $(#[$timed:meta])?) => {
            $(#[$timed])?
            async fn $name(a: Loud<'_>, _b: Loud<'_>, mut c: Loud<'_>) -> Result<Box<dyn Debug>, String> {
                #![allow(unused_assignments)]
                c.1 = 'c';
                let _local = Loud(a.0, 'l');
                yield_now().await;
                Ok(Box::new("1".parse::<u8>().map_err(|it| it.to_string())?))
            }
        };
    }
    define!(plain);
    define!(probed #[timed]);
    // A `Cell` is not `Sync`, so this future is `Send` only if nothing borrows it across the wait.
    #[timed(flops = cell.get())]
    async fn sendable(cell: Cell<u8>) -> impl Debug {
        yield_now().await;
        cell.get()
    }
    fn assert_send(_: impl Send) {}
    isolated(|| {
        assert_send(sendable(Cell::new(1)));
        let log = RefCell::new(String::new());
        let loud = |letter| Loud(&log, letter);
        finish(plain(loud('a'), loud('b'), loud('?'))).unwrap();
        finish(probed(loud('a'), loud('b'), loud('?'))).unwrap();
        assert!(!poll_once(pin!(plain(loud('a'), loud('b'), loud('?')))));
        assert!(!poll_once(pin!(probed(loud('a'), loud('b'), loud('?')))));
        assert_eq!(*log.borrow(), "lcba".repeat(4));
    });
}

#[test]
fn a_guard_that_is_held_across_an_await_gets_a_note_that_names_it() {
    #[timed]
    async fn holder() {
        region!("held", { yield_now().await });
    }
    isolated(|| {
        finish(holder());
        assert_eq!(has_note(&snapshot(), &["held", "`.await`"]), ENABLED);
    });
}
