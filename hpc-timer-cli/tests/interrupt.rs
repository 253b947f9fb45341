//! The command leaves no unfinished file when it is interrupted.

#![cfg(unix)]
#![allow(unsafe_code)]

mod support;

use std::os::unix::process::ExitStatusExt;
use support::{Folder, MS, run};

#[test]
fn a_signal_during_a_write_leaves_no_draft_and_still_kills() {
    let folder = Folder::new();
    // The export repeats this long name in the path of each child, and so takes a while to write.
    let root = "r".repeat(500_000);
    let mut large = run(&[(&root, 1, MS), (&format!("{root}|child"), 1, 1)]);
    for number in 0..2000 {
        let (mut region, mut path) = (large.0["regions"][0].clone(), large.0["paths"][1].clone());
        (region["name"], path["region"]) = (number.to_string().into(), (2 + number).into());
        large.0["regions"].as_array_mut().unwrap().push(region);
        large.0["paths"].as_array_mut().unwrap().push(path);
    }
    folder.save("large.json", large);
    let files = || std::fs::read_dir(folder.path("")).unwrap().flatten().collect::<Vec<_>>();
    let is_draft = |it: &std::fs::DirEntry| {
        it.path().extension().is_some_and(|it| it == "tmp")
            && it.metadata().is_ok_and(|it| it.len() > 0)
    };

    let inputs = files().len();
    let mut child = folder.command("export large.json -f csv -o large.csv").spawn().unwrap();
    while !files().iter().any(is_draft) && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    // SAFETY: the process is our own child, and the call takes two numbers.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(files().len(), inputs);
}
