//! Futures, measured calls and names made at run time, of which the list has those called `wait`.

#![deny(warnings)]

use hpc_timer::{measured, region, timed};
use std::task::{Context, Waker};
use std::time::Duration;

#[timed(name = "wait")]
async fn listed() {
    kept().await;
}

#[timed]
async fn kept() {
    measured!("wait", Duration::from_secs(1));
    measured!("device", Duration::from_secs(1));
    for name in ["wait", "made"] {
        region!(name = name, {});
    }
}

fn main() {
    assert!(std::pin::pin!(listed()).poll(&mut Context::from_waker(Waker::noop())).is_ready());
}
