//! Linux. Each `unsafe` block is one C call, with pointers to locals that outlive it.

#![allow(unsafe_code)]

use super::{START, Usage};
use std::ffi::c_void;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

/// What threads without a name of their own are called.
static PROGRAM_NAME: LazyLock<[u8; 16]> = LazyLock::new(kernel_thread_name);

/// Notes the time and the process id before `main`, so that the run's wall time is whole and a
/// child is known for one whenever it was forked.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_START: extern "C" fn() = {
    extern "C" fn note_start() {
        LazyLock::force(&START);
        LazyLock::force(&PROGRAM_NAME);
    }
    note_start
};

pub(crate) fn usage() -> Option<Usage> {
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage: libc::rusage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &raw mut usage) == 0).then_some(usage)?
    };
    Some(Usage { user: duration(usage.ru_utime), system: duration(usage.ru_stime) })
}

#[inline(always)]
pub(crate) fn thread_cpu_time() -> Option<u64> {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::uninit();
    // SAFETY: the call fills in `time` when it succeeds.
    let time: libc::timespec = unsafe {
        let status = libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, time.as_mut_ptr());
        (status == 0).then(|| time.assume_init())?
    };
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// User and system time, faults, major faults and switches. The times are up to date only just after
/// `thread_cpu_time`.
#[inline(always)]
pub(crate) fn thread_usage() -> Option<[u64; 5]> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage: &libc::rusage = unsafe {
        let status = libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        (status == 0).then(|| usage.assume_init_ref())?
    };
    let nanoseconds =
        |it: libc::timeval| it.tv_sec as u64 * 1_000_000_000 + it.tv_usec as u64 * 1000;
    Some([
        nanoseconds(usage.ru_utime),
        nanoseconds(usage.ru_stime),
        usage.ru_minflt as u64 + usage.ru_majflt as u64,
        usage.ru_majflt as u64,
        usage.ru_nvcsw as u64 + usage.ru_nivcsw as u64,
    ])
}

/// The device and the inode.
pub(crate) fn file_identity(file: &std::fs::File) -> Option<[u64; 2]> {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().map(|it| [it.dev(), it.ino()])
}

/// Those that the kernel finds steady.
pub(crate) fn clock_sources() -> Option<String> {
    std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource")
        .ok()
}

/// Not `ru_maxrss`, which starts from the size of the process that launched this one.
pub(crate) fn peak_memory_bytes() -> Option<u64> {
    let kibibytes: u64 = field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes * 1024)
}

pub(crate) fn host() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned())
}

/// The processor's model or, failing that, its architecture.
pub(crate) fn cpu() -> Option<String> {
    field("/proc/cpuinfo", "model name").or_else(|| Some(std::env::consts::ARCH.to_owned()))
}

/// The first `name: value` line. The rest is not read: `/proc/cpuinfo` is slow on a large node.
fn field(file: &str, name: &str) -> Option<String> {
    use std::io::BufRead;
    let lines = std::io::BufReader::new(std::fs::File::open(file).ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// The kernel's name of the calling thread: at most 15 bytes, and inherited from its creator.
fn kernel_thread_name() -> [u8; 16] {
    let mut name: [u8; 16] = [0; 16];
    // SAFETY: the call writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Asks the standard library only for a name that the kernel has cut short, because it panics when
/// asked in a C library's thread destructor.
pub(crate) fn thread_name() -> Option<String> {
    let name: [u8; 16] = Some(kernel_thread_name()).filter(|name| *name != *PROGRAM_NAME)?;
    match std::ffi::CStr::from_bytes_until_nul(&name).ok()? {
        cut if cut.count_bytes() == 15 => std::thread::current().name().map(str::to_owned),
        whole => Some(whole.to_string_lossy().into_owned()),
    }
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: `gettid` takes no argument and cannot fail.
    let thread: libc::c_long = unsafe { libc::syscall(libc::SYS_gettid) };
    u32::try_from(thread) == Ok(std::process::id())
}

/// In a shared library, keeps `dlclose` from unmapping the code that our hooks point to.
pub(crate) fn stay_loaded() {
    #[cfg(not(target_feature = "crt-static"))]
    // SAFETY: `dladdr` fills in `found`, whose file name is a C string if the call succeeds.
    // With `RTLD_NOLOAD`, `dlopen` runs no code; `dlerror` clears what it may have left.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let mut program: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const c_void, &raw mut program);
        if libc::dladdr(stay_loaded as *const c_void, &raw mut found) != 0
            && found.dli_fbase != program.dli_fbase
        {
            libc::dlopen(
                found.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
            libc::dlerror();
        }
    }
}

/// Goes past the standard library's lock on stderr, which another thread may hold for ever.
pub(crate) fn write_to_stderr(mut text: &[u8]) {
    use std::io::ErrorKind::{Interrupted, WouldBlock};
    while !text.is_empty() {
        // SAFETY: the pointer and the length are those of a slice.
        let written = unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
        match (usize::try_from(written), std::io::Error::last_os_error().kind()) {
            (Ok(written @ 1..), _) => text = &text[written..],
            (Err(_), Interrupted | WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => return,
        }
    }
}

/// Calls `callback`, which must always be the same, when the calling thread ends: after Rust's
/// thread-local destructors, which may hold probes, and never because the process exits.
pub(crate) fn at_thread_end(callback: fn()) {
    /// POSIX promises four rounds of destructors, and the standard library uses the first two.
    const OUR_ROUND: usize = 3;
    type Hook = (libc::pthread_key_t, fn());
    static HOOK: OnceLock<Option<Hook>> = OnceLock::new();

    fn arm(key: libc::pthread_key_t, round: usize) {
        // SAFETY: the key is valid, and its value is only a number.
        unsafe { libc::pthread_setspecific(key, std::ptr::without_provenance(round)) };
    }
    extern "C" fn destructor(round: *mut c_void) {
        match HOOK.get() {
            Some(&Some((key, _))) if round.addr() < OUR_ROUND => arm(key, round.addr() + 1),
            Some(Some((_, callback))) => callback(),
            _ => {}
        }
    }

    let hook = HOOK.get_or_init(|| {
        let mut key: libc::pthread_key_t = 0;
        // SAFETY: the call fills in `key`.
        let status = unsafe { libc::pthread_key_create(&raw mut key, Some(destructor)) };
        (status == 0).then_some((key, callback))
    });
    if let Some((key, _)) = hook {
        arm(*key, 1);
    }
}
