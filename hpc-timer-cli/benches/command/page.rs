//! Writing a large page, and opening it in Chromium. It needs what `tests/interop/install` gives.

use crate::cost;
use crate::merge::{PATHS, template, varied};
use crate::support::Folder;
use serde_json::Value;
use std::process::Command;

const COPIES: usize = 50;

pub fn run() {
    // Copies of the small profile side by side, each with regions of its own.
    let mut whole: Value = varied(&template(), &mut fastrand::Rng::with_seed(3)).0;
    for list in ["paths", "regions"] {
        let copy = |at: usize| {
            let (mut item, shift): (Value, usize) =
                (whole[list][at % PATHS].clone(), at / PATHS * PATHS);
            for (key, value) in item.as_object_mut().into_iter().flatten() {
                match (key.as_str(), value.as_u64()) {
                    ("parent" | "region", Some(number)) => {
                        *value = (number as usize + shift).into()
                    }
                    ("name", _) => {
                        *value = format!("{} of part {}", value.as_str().unwrap_or(""), at / PATHS)
                            .into()
                    }
                    _ => {}
                }
            }
            item
        };
        whole[list] = (0..COPIES * PATHS).map(copy).collect();
    }
    let folder = Folder::new();
    folder.write("large.json", whole.to_string());
    let seconds: f64 = cost(folder.command("html large.json -o large.html")).seconds;
    let megabytes: f64 = folder.read("large.html").len() as f64 / 1e6;
    println!("A page of {} call paths, each with a region of its own", COPIES * PATHS);
    println!("  written in {seconds:.2} s, {megabytes:.1} MB");
    let script: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/interop/time_page.js");
    let status = Command::new("node").arg(script).arg(folder.path("large.html")).status();
    assert!(status.expect("Node.js starts").success(), "run tests/interop/install first");
}
