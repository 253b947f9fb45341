//! Definitions whose checksums are right, and whose numbers are not.

use super::Trace;
use crate::aggregate::Costs;
use crate::aggregate::NodeState;
use crate::trace::format::{DEFINITIONS, Definitions, ThreadDefinitions, block_head};

/// Why the fixture does not open with this block added, if it does not.
fn refusal(more: Definitions) -> Option<String> {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/trace-v1/rank0.trace");
    let (start, payload) = (std::fs::read(fixture).unwrap(), serde_json::to_vec(&more).unwrap());
    let (file, head) =
        (tempfile::NamedTempFile::new().unwrap(), block_head(DEFINITIONS, 0, &payload));
    std::fs::write(&file, [&start[..], &head, &payload].concat()).unwrap();
    Some(Trace::open(file.path()).err()?.to_string().rsplit(": ").next()?.to_owned())
}

#[test]
fn an_absurd_cost_is_refused() {
    let with = |counted: f64| {
        let costs = Some(Costs { counted, ..Costs::default() });
        refusal(Definitions { costs, ..Definitions::default() })
    };
    let absurd = || Some("a probe's cost is absurd".to_owned());
    assert_eq!([5.0, -1.0, 1e300].map(with), [None, absurd(), absurd()]);
}

#[test]
fn negative_work_is_refused() {
    let with = |flops: f64| {
        let mut facts = NodeState::default();
        facts.open_work.amounts[0] = flops;
        let (name, nodes, facts) = (String::new(), Vec::new(), vec![(1, facts)]);
        let thread = Some(ThreadDefinitions { number: 0, name, nodes, facts, resets: 0 });
        refusal(Definitions { thread, ..Definitions::default() })
    };
    assert_eq!([5.0, -1.0].map(with), [None, Some("a node's facts are out of range".to_owned())]);
}
