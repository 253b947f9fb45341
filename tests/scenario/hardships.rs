//! Programs that run under limits, or that do unusual things with their descriptors and threads.

use super::{inside, step};
use hpc_timer::region;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Barrier};
use std::time::Duration;

/// Gives false if there is no scenario of this name here.
pub fn run(name: &str) -> bool {
    match name {
        "files take all descriptors" => files_take_descriptors(0, own_rust_file),
        "C files take all descriptors" => files_take_descriptors(0, own_c_file),
        "a file takes stderr" => files_take_descriptors(2, own_rust_file),
        "redirect stderr" => inside(redirect_stderr),
        "print with stdout closed" => print_with_stdout_closed(),
        "main thread ends alone" => inside(main_thread_ends_alone),
        "no threads and small files" => no_threads_and_small_files(),
        "many threads" => many_threads(),
        "change folder first" => change_folder_first(),
        "panic in metadata" => panic_in_metadata(),
        "ordinary user" => {
            become_an_ordinary_user();
            inside(|| {});
        }
        "large and terminated" => large_and_terminated(),
        _ => return false,
    }
    true
}

fn close(descriptors: std::ops::Range<libc::c_int>) {
    // SAFETY: no object of the program owns these descriptors.
    descriptors.for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
}

fn own_rust_file(name: &str) {
    let mut file: File = File::create(name).expect("it opens");
    file.write_all(b"DATA").expect("it writes");
    std::mem::forget(file);
}

/// Unlike Rust's, such a file stays open across `exec`, as a redirected stream does.
fn own_c_file(name: &str) {
    let name = std::ffi::CString::new(name).expect("it has no NUL");
    // SAFETY: the name is a C string, and the length is that of the text.
    unsafe {
        let descriptor = libc::open(name.as_ptr(), libc::O_WRONLY | libc::O_CREAT, 0o600);
        libc::write(descriptor, c"DATA".as_ptr().cast(), 4);
    }
}

fn files_take_descriptors(first: libc::c_int, open: fn(&str)) {
    step();
    close(first..3);
    ["own0", "own1", "own2"].into_iter().for_each(open);
}

fn redirect_stderr() {
    let log: File = File::create("log").expect("it opens");
    // SAFETY: the call takes two numbers.
    unsafe { libc::dup2(log.as_raw_fd(), libc::STDERR_FILENO) };
}

fn print_with_stdout_closed() {
    close(1..2);
    inside(|| {
        // SAFETY: the length is that of the text.
        let written = unsafe { libc::write(libc::STDOUT_FILENO, c"stray".as_ptr().cast(), 5) };
        assert_eq!(written, -1, "descriptor 1 was taken");
    });
}

/// As after `pthread_exit` in a C `main`. The worker does the last of the work.
fn main_thread_ends_alone() {
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(300));
        region!("last", {});
    });
    // SAFETY: it ends this thread at once, and nothing refers to its stack.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
}

fn become_an_ordinary_user() {
    const NOBODY: libc::uid_t = 65534;
    // SAFETY: the call takes a number. It fails, and changes nothing, for a user other than root.
    unsafe { libc::setuid(NOBODY) };
}

fn no_threads_and_small_files() {
    // Root is exempt from the limit on threads.
    become_an_ordinary_user();
    for (resource, most) in [(libc::RLIMIT_NPROC, 1), (libc::RLIMIT_FSIZE, 50_000)] {
        // SAFETY: the call reads a local.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
    assert!(std::thread::Builder::new().spawn(|| {}).is_err());
    inside(|| (0..100_000).for_each(|_| region!("tiny", {})));
}

/// They are all alive at once.
fn many_threads() {
    const THREADS: usize = 600;
    let barrier = Arc::new(Barrier::new(THREADS));
    let spawn = |_| {
        let barrier: Arc<Barrier> = barrier.clone();
        let work = move || region!("worker", { barrier.wait() });
        std::thread::Builder::new().stack_size(256 << 10).spawn(work).expect("it starts")
    };
    Vec::from_iter((0..THREADS).map(spawn)).into_iter().for_each(|it| _ = it.join());
}

fn change_folder_first() {
    std::fs::create_dir("case").and_then(|()| std::env::set_current_dir("case")).expect("it moves");
    inside(|| {});
}

fn panic_in_metadata() {
    struct Faulty;
    impl std::fmt::Display for Faulty {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("planted")
        }
    }
    region!("outer", { _ = std::panic::catch_unwind(|| hpc_timer::metadata("key", Faulty)) });
    inside(|| {});
}

/// Its profile takes well over half a second to save.
fn large_and_terminated() {
    for outer in 0..150 {
        region!("outer", tag = outer, {
            (0..150).for_each(|inner| region!("inner", tag = inner, {}))
        });
    }
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(libc::SIGTERM) };
    println!("ran on");
}
