//! Small programs that end in different ways. The first argument names one.

#![allow(unsafe_code)]

mod embedded;
mod hardships;

use hpc_timer::{Config, mark, region, timed};
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

#[timed(flops = 100)]
fn step() {}

/// Runs `then` inside an open region, after three finished calls.
fn inside<T>(then: impl FnOnce() -> T) -> T {
    let _guard = region!("solve");
    (0..3).for_each(|_| step());
    then()
}

/// Tells the test that a signal may come, and waits until it closes our input.
fn wait() {
    println!("ready");
    let _ = std::io::stdin().read(&mut [0]);
}

static CAUGHT: AtomicBool = AtomicBool::new(false);

fn set_action(signal: libc::c_int, action: libc::sighandler_t) {
    // SAFETY: the action is a constant, or a handler that only stores to an atomic.
    unsafe { libc::signal(signal, action) };
}

fn catch_sigterm() {
    extern "C" fn handler(_: libc::c_int) {
        CAUGHT.store(true, SeqCst);
    }
    set_action(libc::SIGTERM, handler as *const () as libc::sighandler_t);
}

fn exit_once_caught(caught: &AtomicBool) {
    println!("ready");
    while !caught.load(SeqCst) {
        std::thread::sleep(Duration::from_millis(1));
    }
    // Long enough for a handler of ours to do harm, if it would.
    std::thread::sleep(Duration::from_millis(200));
    step();
    std::process::exit(7);
}

/// Gives the child's wait status.
fn fork(child: impl FnOnce()) -> libc::c_int {
    // SAFETY: the child runs probes, which are made for this, and exits.
    let pid: libc::pid_t = unsafe { libc::fork() };
    if pid == 0 {
        child();
        std::process::exit(0);
    }
    let mut status: libc::c_int = -1;
    // SAFETY: it fills in `status`.
    unsafe { libc::waitpid(pid, &raw mut status, 0) };
    status
}

/// Forks while another thread holds our locks most of the time.
fn forks() {
    std::thread::spawn(|| {
        loop {
            drop(hpc_timer::snapshot());
            std::thread::sleep(Duration::from_micros(10));
        }
    });
    let use_everything = || {
        region!("in the child", parallel, tag = 1, { step() });
        hpc_timer::metadata("child", true);
        hpc_timer::reset();
        assert!(hpc_timer::snapshot().region("step").is_none());
        hpc_timer::finish();
    };
    (0..50).for_each(|_| assert_eq!(fork(use_everything), 0));
    // SAFETY: `raise` has no preconditions.
    assert_eq!(fork(|| _ = unsafe { libc::raise(libc::SIGTERM) }), libc::SIGTERM);
    assert!(
        std::env::var_os("HPC_TIMER_OUT").is_some_and(|file| !std::path::Path::new(&file).exists())
    );
}

/// By then the standard library has forgotten the thread.
fn probe_in_a_c_destructor() {
    extern "C" fn destructor(_: *mut libc::c_void) {
        region!("destructor", {});
    }
    // SAFETY: the key is made before it is used, and its value is only a number.
    let set_key = || unsafe {
        let mut key: libc::pthread_key_t = 0;
        libc::pthread_key_create(&raw mut key, Some(destructor));
        libc::pthread_setspecific(key, std::ptr::without_provenance(1));
    };
    for thread in
        [std::thread::Builder::new(), std::thread::Builder::new().name("named".to_owned())]
    {
        thread.spawn(set_key).expect("it starts").join().expect("it ends");
    }
    assert_eq!(hpc_timer::snapshot().region("destructor").map(|stats| stats.calls()), Some(2));
}

fn configure() {
    let attempt =
        |config: Config| println!("{:?}", config.apply().map_err(|error| error.to_string()));
    attempt(Config::new().report("callers").clock("sundial"));
    attempt(Config::new().report("callers").out("/dev/null/profile.json"));
    attempt(Config::new().report("flat").clock("OS").out("code.json"));
    step();
    attempt(Config::new().clock("os"));
    attempt(Config::new().clock("fast"));
    hpc_timer::finish();
    attempt(Config::new().out("late.json"));
}

#[expect(unconditional_recursion)]
fn overflow(depth: u64) -> u64 {
    std::hint::black_box([depth; 64])[0] + overflow(depth + 1)
}

/// Two threads with 20,000 calls each, marks, a pause, awkward names, and regions that stay open.
fn timeline() {
    let work = || (0..20_000).for_each(|number| region!("work", tag = number % 2, { step() }));
    let _guard = region!("main", parallel);
    let (done, wait) = std::sync::mpsc::channel::<()>();
    let worker = move || {
        let _guard = region!("worker");
        work();
        drop(done);
        loop {
            std::thread::park();
        }
    };
    std::thread::Builder::new().name("a \"worker\"".into()).spawn(worker).expect("it starts");
    work();
    let _ = wait.recv();
    for round in 0..3 {
        mark!("round");
        mark!("residual", 0.5_f64.powi(round));
        region!("a;b: \"<c>\"\n\u{1b}", { std::thread::sleep(Duration::from_millis(10)) });
    }
    mark!("residual", f64::NAN);
    hpc_timer::pause();
    region!("paused", { mark!("round") });
    hpc_timer::resume();
    std::process::exit(0);
}

/// As a daemon does. Its own files then get the numbers that were ours.
fn close_descriptors() {
    step();
    // SAFETY: the program has no files of its own yet.
    (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let open = |number: u32| {
        std::fs::write(format!("own{number}"), [b'A'; 200]).unwrap();
        std::fs::File::options().read(true).write(true).open(format!("own{number}")).unwrap()
    };
    let files: Vec<std::fs::File> = (0..8).map(open).collect();
    (0..10).for_each(|_| step());
    hpc_timer::finish();
    for file in files {
        assert_eq!(std::io::read_to_string(file).unwrap(), "A".repeat(200));
    }
}

fn main() {
    match std::env::args().nth(1).expect("a scenario").as_str() {
        "return" => inside(|| {}),
        "exit" => inside(|| std::process::exit(3)),
        "exit on a thread" => inside(|| _ = std::thread::spawn(|| std::process::exit(3)).join()),
        "panic" => inside(|| panic!("planted")),
        "caught panic" => inside(|| {
            let _ = std::panic::catch_unwind(|| panic!("planted"));
            step();
        }),
        "overflow" => inside(|| _ = overflow(0)),
        "finish" => inside(|| (0..2).for_each(|_| hpc_timer::finish())),
        "wait" => inside(wait),
        "busy" => inside(|| {
            println!("ready");
            (0..u64::MAX).for_each(|tag| {
                region!("busy", tag = tag % 100, { drop(std::hint::black_box(vec![tag; 999])) })
            });
        }),
        "signal then return" => inside(|| {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(libc::SIGTERM) };
        }),
        "signal then abort" => inside(|| {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(libc::SIGTERM) };
            std::process::abort();
        }),
        "C destructor" => inside(probe_in_a_c_destructor),
        "handler before" => {
            catch_sigterm();
            inside(|| exit_once_caught(&CAUGHT));
        }
        "handler after" => inside(|| {
            catch_sigterm();
            exit_once_caught(&CAUGHT);
        }),
        "chained handler" => inside(|| {
            let caught: Arc<AtomicBool> = Arc::default();
            signal_hook::flag::register(libc::SIGTERM, caught.clone()).expect("it registers");
            exit_once_caught(&caught);
        }),
        "ignored" => {
            set_action(libc::SIGTERM, libc::SIG_IGN);
            inside(wait);
        }
        "sigpipe kills" => {
            set_action(libc::SIGPIPE, libc::SIG_DFL);
            inside(wait);
        }
        "stderr locked" => inside(|| {
            std::thread::spawn(|| std::mem::forget(std::io::stderr().lock()))
                .join()
                .expect("it ends");
        }),
        "fork" => inside(forks),
        "change folder" => inside(|| std::env::set_current_dir("/").expect("there is a root")),
        "no probe" => {
            hpc_timer::metadata("key", "value");
            hpc_timer::reset();
            drop(hpc_timer::snapshot());
        }
        "configure" => configure(),
        "short threads" => inside(|| (0..50).for_each(|_| _ = std::thread::spawn(step).join())),
        "timeline" => timeline(),
        "close descriptors" => close_descriptors(),
        other => {
            assert!(hardships::run(other) || embedded::run(other), "there is no scenario {other:?}")
        }
    }
}
