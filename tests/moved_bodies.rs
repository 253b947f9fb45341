//! `#[timed]` beside attributes that move the function's body. The region keeps the function's key.

#![deny(warnings)]

use fixture_moving::rewrite;
use hpc_timer::{ENABLED, timed};

/// Each key is given without the crate's name.
#[track_caller]
fn assert_called_once(keys: &[&str]) {
    let rows = hpc_timer::snapshot().flat_rows();
    let found: Vec<(String, u64)> = (rows.iter())
        .map(|row| (row.key().replace("moved_bodies::", ""), row.stats().calls()))
        .collect();
    for key in keys {
        assert_eq!(found.contains(&(key.to_string(), 1)), ENABLED, "{key} in {found:?}");
    }
}

#[timed(flops = x)]
#[rewrite(HEAD { fn version(x: u8) -> u8 { fn inner(x: u8) -> u8 BODY inner(x) } version(x) })]
fn above(x: u8) -> u8 {
    x + 1
}

#[rewrite(HEAD { fn inner(x: u8) -> u8 BODY inner(x) })]
#[timed]
fn below(x: u8) -> u8 {
    x + 2
}

#[timed]
#[rewrite(HEAD { let run = || BODY; run() })]
fn in_closure() {}

#[timed]
#[rewrite(HEAD { fn inner() BODY inner() })]
fn r#loop() {}

#[test]
fn a_function_keeps_its_key() {
    assert_eq!((above(1), below(1)), (2, 3));
    in_closure();
    r#loop();
    assert_called_once(&["above", "below", "in_closure"]);
    assert_eq!(hpc_timer::snapshot().region("loop").is_some(), ENABLED);
}

struct Grid(u8);

#[timed]
impl Grid {
    #[timed]
    #[rewrite(HEAD {
        trait Inner { fn inner(&self) -> u8; }
        impl Inner for Grid { fn inner(&self) -> u8 BODY }
        self.inner()
    })]
    fn in_trait(&self) -> u8 {
        self.0
    }

    #[timed]
    #[rewrite(HEAD { self.__beside_body() } fn __beside_body(&self) -> u8 BODY)]
    fn beside(&self) -> u8 {
        self.0
    }

    #[rewrite(HEAD { let run = || BODY; run() })]
    fn by_group(&self) -> u8 {
        self.0
    }
}

impl Default for Grid {
    #[timed]
    #[rewrite(HEAD { fn inner() -> Grid BODY inner() })]
    fn default() -> Self {
        Grid(1)
    }
}

#[test]
fn a_method_keeps_its_key() {
    let grid = Grid::default();
    assert_eq!(grid.in_trait() + grid.beside() + grid.by_group(), 3);
    assert_called_once(&["Grid::in_trait", "Grid::beside", "Grid::by_group"]);
    assert_called_once(&["<Grid as core::default::Default>::default"]);
}

mod dot {
    #[hpc_timer::timed]
    #[fixture_moving::rewrite(pub fn dot_f32() BODY pub fn dot_f64() BODY)]
    fn dot() {}
}

#[timed]
fn twice() {
    #[timed]
    #[inline]
    fn twice() {}
    twice();
}

#[test]
fn functions_with_names_of_their_own_stay_apart() {
    dot::dot_f32();
    dot::dot_f64();
    twice();
    assert_called_once(&["dot::dot_f32", "dot::dot_f64", "twice", "twice::twice"]);
}
