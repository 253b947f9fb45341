//! Regions that the filter leaves out.

use super::*;
use crate::record::Selection;

/// Leaves out the name `out` and, if it looks at tags, the tag `out`.
struct Out {
    names_tags: bool,
}

impl Selection for Out {
    fn names_tags(&self) -> bool {
        self.names_tags
    }

    fn keeps(&self, site: &Site, tag: Option<&str>) -> bool {
        tag.unwrap_or(site.name()) != "out"
    }
}

fn filtered(names_tags: bool, limits: Limits) -> Rig {
    let selection: &Out = Box::leak(Box::new(Out { names_tags }));
    Rig::with(limits, Policy { selection: Some(selection), ..Policy::default() }, Costs::default())
}

/// Each row, indented, with its calls.
fn tree(rig: &Rig) -> Vec<String> {
    let line = |row: &crate::Row| {
        format!("{}{} {}", " ".repeat(row.depth()), row.key(), row.stats().calls())
    };
    rig.profile().tree_rows().iter().map(line).collect()
}

#[test]
fn a_site_is_muted_only_if_no_tag_of_it_can_be_kept() {
    let with_tags = ["top 1", " in[in] 2", " out[in] 2"].as_slice();
    let without = ["top 1", " in[in] 2", " in[out] 2"].as_slice();
    for (names_tags, expected) in [(true, with_tags), (false, without)] {
        let rig = filtered(names_tags, Limits::default());
        let (mut main, sites) = (rig.thread("main"), ["in", "out"].map(site));
        enter(&mut main, site("top"), plain());
        for tag in [Some("in"), Some("out")].repeat(2) {
            sites.iter().for_each(|site| rig.call(&mut main, site, Options { tag, ..plain() }, 1));
        }
        assert_eq!(tree(&rig), expected);
        assert_eq!(sites.map(|it| it.gate.is_muted()), [false, !names_tags]);
        assert_eq!(sites.map(Site::has_run), [true; 2]);
    }
}

#[test]
fn the_workers_of_a_parallel_call_that_is_left_out_go_to_its_caller() {
    let rig = filtered(false, Limits::default());
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (out, rows) = (site("out"), site("rows"));
    enter(&mut main, site("top"), plain());
    for _ in 0..2 {
        let call = enter(&mut main, out, Options { parallel: true, ..plain() });
        rig.call(&mut worker, rows, plain(), 3);
        rig.advance(1);
        exit(&mut main, call);
    }
    assert_eq!(tree(&rig), ["top 1", " rows 2"]);
    assert_eq!(rig.profile().region("top").unwrap().efficiency(), Some(0.75));
}

#[test]
fn the_children_of_an_attached_region_that_is_left_out_go_to_its_parent() {
    let rig = filtered(false, Limits::default());
    let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
    let (out, leaf) = (site("out"), site("leaf"));
    let [first, second] = ["first", "second"].map(|name| {
        enter(&mut main, site(name), plain());
        Options { parent: Some(main.context()), ..plain() }
    });
    enter(&mut worker, site("own"), plain());
    let outer = enter(&mut worker, out, first);
    let inner = enter(&mut worker, out, second);
    rig.nest(&mut worker, &[("child", 100), ("grandchild", 1)]);
    exit(&mut worker, inner);
    rig.call(&mut worker, leaf, plain(), 1);
    exit(&mut worker, outer);
    rig.call(&mut worker, leaf, plain(), 1);
    assert_eq!(
        tree(&rig),
        ["first 1", " second 1", "  child 1", "   grandchild 1", " leaf 1", "own 1", " leaf 1"]
    );
}

#[test]
fn a_region_that_is_left_out_gets_a_frame_only_for_other_threads_and_within_the_limits() {
    let parallel = Options { parallel: true, ..plain() };
    let default = Limits::default();
    for (limits, options, has_frame) in [
        (default, parallel, true),
        (default, plain(), false),
        (Limits { depth: 2, ..default }, parallel, false),
        (Limits { path_length: 1, ..default }, parallel, false),
    ] {
        let mut main = filtered(false, limits).thread("main");
        ["outer", "inner"].into_iter().for_each(|name| _ = enter(&mut main, site(name), plain()));
        assert_eq!(enter(&mut main, site("out"), options) != CallId::NONE, has_frame);
    }
}
