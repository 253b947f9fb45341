//! Takes privileges away from a test's own process.

#![allow(unsafe_code)]

pub fn give_up_root() {
    // SAFETY: these calls take numbers alone.
    unsafe {
        assert!(libc::geteuid() != 0 || libc::setuid(65534) == 0);
        libc::prctl(libc::PR_SET_DUMPABLE, 1);
    }
}

/// Makes `perf_event_open` end as `outcome` says, as a container's filter does.
pub fn forbid_perf_events(outcome: u32) {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        step(libc::BPF_RET, outcome, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}
