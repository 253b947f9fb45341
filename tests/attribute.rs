//! Odd but legal uses of `#[timed]` and `region!`. CI runs these with timing on and off, and under
//! clippy: the lints below make any new diagnostic a failure.

#![forbid(unused_braces, unreachable_code)]
#![deny(warnings, clippy::pedantic)]

use hpc_timer::{ENABLED, region, timed};
use std::cell::{Cell, RefCell};

#[track_caller]
fn assert_calls(name: &str, calls: u64) {
    let found = hpc_timer::snapshot().region(name).map_or(0, |stats| stats.calls());
    assert_eq!(found, if ENABLED { calls } else { 0 }, "calls of {name}");
}

#[test]
fn inner_attributes_and_leading_items_stay_in_place() {
    #[timed]
    fn with_inner() -> u8 {
        #![allow(unused_variables, dead_code)]
        const ONE: u8 = 1;
        thread_local!(static TWO: u8 = const { 2 });
        fn three() -> u8 {
            3
        }
        let idle = 0;
        ONE
    }
    assert_eq!(with_inner(), 1);
    assert_calls("with_inner", 1);
    assert_calls("three", 0);
}

#[test]
#[allow(non_upper_case_globals, clippy::used_underscore_binding, clippy::used_underscore_items)]
fn the_users_names_mean_the_users_things() {
    #[timed]
    fn parameter(_guard: u8, guard: u8) -> u8 {
        _guard + guard
    }
    #[timed(flops = __HPC_TIMER_SITE + __hpc_timer_item())]
    fn constant() -> u8 {
        const _guard: u8 = 4;
        const __HPC_TIMER_SITE: u8 = 5;
        fn __hpc_timer_item() -> u8 {
            6
        }
        region!("named like ours", { _guard + __HPC_TIMER_SITE + __hpc_timer_item() })
    }
    assert_eq!((parameter(1, 2), constant()), (3, 15));
    let flops = hpc_timer::snapshot().region("constant").and_then(|stats| stats.flops());
    assert_eq!(flops, ENABLED.then_some(11.0));
}

#[test]
fn any_return_type_compiles() {
    #[timed]
    fn never() -> ! {
        std::panic::resume_unwind(Box::new(()))
    }
    #[timed]
    fn opaque() -> impl Iterator<Item = u8> {
        0..3
    }
    #[timed]
    fn boxed(text: &str) -> Result<Box<dyn Fn() -> u8>, std::num::ParseIntError> {
        let number: u8 = text.parse()?;
        Ok(Box::new(move || number))
    }
    #[timed]
    fn borrowed<T>(values: &mut [T]) -> &mut T {
        &mut values[0]
    }
    assert!(std::panic::catch_unwind(|| never()).is_err());
    assert_eq!((opaque().count(), boxed("7").unwrap()(), boxed("x").is_err()), (3, 7, true));
    assert_eq!((*borrowed(&mut [1]), *borrowed(&mut ["generic"])), (1, "generic"));
    for (name, calls) in [("never", 1), ("opaque", 1), ("boxed", 2), ("borrowed", 2)] {
        assert_calls(name, calls);
    }
}

#[timed]
trait Shape {
    fn side(&self) -> u8;

    fn area(&self) -> u8 {
        self.side() * self.side()
    }
}

struct Square<T>(T);

#[timed]
impl Shape for Square<u8> {
    fn side(&self) -> u8 {
        self.0
    }
}

#[test]
#[allow(unsafe_code)]
fn odd_functions_are_named_readably() {
    #[timed]
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "sse2"))]
    unsafe fn with_feature(value: *const u8) -> u8 {
        // SAFETY: the caller passes a reference.
        unsafe { *value }
    }
    #[timed]
    extern "C" fn from_c() {}
    #[timed]
    fn r#match() {}

    // SAFETY: every x86-64 processor has SSE2.
    assert_eq!(unsafe { with_feature(&9) }, 9);
    from_c();
    r#match();
    assert_eq!(Square(3).area(), 9);
    let rows = hpc_timer::snapshot().flat_rows();
    for name in ["with_feature", "from_c", "match", "Shape::area", "Square::side"] {
        assert_eq!(rows.iter().any(|row| row.name() == name), ENABLED, "{name}");
    }
    assert_calls("<attribute::Square<u8> as attribute::Shape>::side", 2);
}

// `.ci/dependency-versions` runs this with a release of syn that predates all of this syntax.
#[test]
#[allow(unsafe_code)]
fn recent_syntax_is_read() {
    #[timed]
    mod recent {
        #[unsafe(no_mangle)]
        pub extern "C" fn exported_by_a_test() -> usize {
            c"text".count_bytes()
        }

        pub fn captures_nothing(values: &[u8]) -> (impl Iterator<Item = usize> + use<>, u8) {
            (0..values.len(), 0)
        }

        #[timed(flops = c"text".count_bytes(), bytes = u8::from((&raw const *value).is_null()))]
        pub fn in_options(value: &mut u8) {
            *value += 1;
        }

        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        pub extern "C" fn naked() {
            std::arch::naked_asm!("ret")
        }
    }
    assert_eq!((recent::exported_by_a_test(), recent::captures_nothing(&[1]).0.count()), (4, 1));
    recent::in_options(&mut 0);
    #[cfg(target_arch = "x86_64")]
    recent::naked();
    for name in ["exported_by_a_test", "captures_nothing", "in_options"] {
        assert_calls(name, 1);
    }
    assert_calls("naked", 0);
}

#[test]
fn a_name_is_any_constant_string() {
    const KERNEL: &str = "constant kernel";
    struct Stencil;
    impl Stencil {
        const NAMES: [&str; 2] = ["five points", "nine points"];
    }
    #[timed(name = KERNEL)]
    fn by_constant() {}
    #[timed(name = concat!("dot ", stringify!(f64)), flops = 1)]
    fn by_macro() {}
    #[timed(name = Stencil::NAMES[if KERNEL.is_empty() { 0 } else { 1 }])]
    fn by_expression() {}

    by_constant();
    by_macro();
    by_expression();
    region!(KERNEL, {});
    for (name, calls) in [(KERNEL, 2), ("dot f64", 1), ("nine points", 1), ("by_constant", 0)] {
        assert_calls(name, calls);
    }
}

#[test]
fn a_tail_may_borrow_a_local_and_drops_keep_their_order() {
    struct Logged<'a>(&'a RefCell<String>, char);
    impl Drop for Logged<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    #[timed]
    fn tail() -> usize {
        let cell = RefCell::new("x");
        cell.borrow().len()
    }
    #[timed]
    #[allow(clippy::needless_pass_by_value)]
    fn order(parameter: Logged) -> char {
        let _local = Logged(parameter.0, 'l');
        Logged(parameter.0, 't').1
    }
    let log = RefCell::new(String::new());
    assert_eq!((tail(), order(Logged(&log, 'p'))), (1, 't'));
    assert_eq!(*log.borrow(), "tlp");
}

#[test]
fn track_caller_sees_the_caller() {
    #[timed]
    #[track_caller]
    fn line() -> u32 {
        std::panic::Location::caller().line()
    }
    assert_eq!(line(), line!());
}

#[timed]
mod group {
    pub struct Solver;

    impl Solver {
        pub const fn constant() -> Self {
            Self
        }

        pub fn plain(self) -> Self {
            self
        }

        #[timed(name = "renamed member")]
        pub fn renamed(self) -> Self {
            self
        }

        #[cfg_attr(test, timed(skip))]
        pub fn skipped(self) {
            let Self = self;
        }
    }

    pub async fn later() {
        std::future::ready(()).await;
    }

    pub mod imports {
        use hpc_timer::timed;

        pub fn nested() {}

        #[timed(skip)]
        pub mod left_out {
            pub fn hidden() {}
        }
    }

    pub mod globs {
        #[allow(clippy::wildcard_imports)]
        use crate::*;

        #[timed(skip)]
        pub fn globbed() {}
    }
}

#[test]
fn a_group_times_each_member_once() {
    #[async_trait::async_trait]
    trait Service {
        async fn serve(&self);
    }
    #[async_trait::async_trait]
    #[timed]
    impl Service for u8 {
        async fn serve(&self) {}
    }

    group::Solver::constant().plain().renamed().skipped();
    drop((group::later(), 0u8.serve()));
    group::imports::nested();
    group::imports::left_out::hidden();
    group::globs::globbed();
    for name in ["Solver::plain", "renamed member", "nested"] {
        assert_calls(name, 1);
    }
    for name in ["Solver::constant", "renamed", "skipped", "later", "serve", "hidden", "globbed"] {
        assert_calls(name, 0);
    }
}

#[test]
fn a_block_gives_its_value_and_lets_control_leave() {
    fn search(texts: &[&str]) -> Result<u8, std::num::ParseIntError> {
        for text in texts {
            let number: u8 = region!("parse one", {
                match *text {
                    "skip" => continue,
                    "stop" => break,
                    "nine" => return Ok(9),
                    _ => text.parse()?,
                }
            });
            assert_eq!(number, 1);
        }
        Ok(0)
    }
    assert_eq!([search(&["1", "skip", "stop"]), search(&["nine"])], [Ok(0), Ok(9)]);
    assert!(search(&["x"]).is_err());
    assert_calls("parse one", 5);
}

#[test]
fn options_take_any_number_in_any_order_and_run_only_when_on() {
    const NAME: &str = "options";
    let evaluated = Cell::new(0);
    let count = || evaluated.replace(evaluated.get() + 1);
    let (owned, only_used_here) = (String::from("text"), 3_u128);

    region!(NAME, bytes = 0.5_f32, tag = owned, flops = 10_000_000_000, {});
    region!(name = NAME, tag = -1, parallel, flops = count(), crate = hpc_timer, {},);
    let guard = region!(NAME, flops = &only_used_here, bytes = 2u8, tag = owned.as_str(),);
    guard.add_flops(1);
    guard.add_bytes(1.5);
    drop(guard);
    assert_eq!(region!("skipped block", skip, flops = count(), { owned.len() }), 4);
    let _guard = region!("skipped guard", skip);

    assert_eq!(evaluated.get(), u8::from(ENABLED));
    let work = hpc_timer::snapshot().region("options[text]").map(|it| (it.flops(), it.bytes()));
    assert_eq!(work, ENABLED.then_some((Some(10_000_000_004.0), Some(4.0))));
    for (name, calls) in
        [("options[-1]", 1), ("options", 3), ("skipped block", 0), ("skipped guard", 0)]
    {
        assert_calls(name, calls);
    }
}

#[test]
fn with_timing_off_a_guard_is_nothing() {
    fn shareable<T: Copy + Send + Sync>(_: T) {}
    shareable(hpc_timer::context());
    assert_eq!(size_of::<hpc_timer::Guard>() > 0, ENABLED);
    assert_eq!(std::mem::needs_drop::<hpc_timer::Guard>(), ENABLED);
}

// Clippy holds what a probe takes from the standard library against the user's `rust-version`, but
// not inside a test.
#[clippy::msrv = "1.31"]
#[timed(flops = 1)]
fn for_an_old_compiler() {
    let _guard = region!("old guard", tag = 1);
    region!("old block", { hpc_timer::mark!("old mark", 1) });
}

#[test]
fn an_old_rust_version_raises_no_lint() {
    for_an_old_compiler();
    assert_calls("for_an_old_compiler", 1);
}
