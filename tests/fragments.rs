//! `#[timed]` inside `macro_rules!`. The compiler keeps `$x` together by invisible brackets, and a
//! procedural macro that loses them makes `$x * 2` mean something else.

#![deny(warnings, clippy::pedantic)]

use hpc_timer::{ENABLED, timed};
use std::fmt::Display;

#[track_caller]
fn assert_called_once(names: &[&str]) {
    for name in names {
        let calls = hpc_timer::snapshot().region(name).map(|stats| stats.calls());
        assert_eq!(calls, ENABLED.then_some(1), "calls of {name}");
    }
}

#[test]
fn a_fragment_in_a_body_stays_whole() {
    macro_rules! define {
        ($sum:expr, $negative:literal, $generic:path) => {
            #[timed]
            fn at_the_top() -> i32 {
                $sum * 10
            }
            #[timed]
            fn in_brackets() -> [i32; 2] {
                [$sum * 10, $negative.pow(2)]
            }
            #[timed]
            fn with_a_path() -> i32 {
                $generic(30).0
            }
            #[timed]
            fn after_an_item() -> i32 {
                const TEN: i32 = 10;
                let product: $generic = $generic($sum * TEN);
                product.0
            }
            #[timed]
            fn after_an_attribute() -> i32 {
                #![allow(unused_variables)]
                let idle = 0;
                $sum * 10 + $negative.pow(2)
            }
        };
    }
    define!(1 + 2, -3_i32, std::num::Wrapping<i32>);
    assert_eq!([at_the_top(), with_a_path(), after_an_item()], [30; 3]);
    assert_eq!((in_brackets(), after_an_attribute()), ([30, 9], 39));
    assert_called_once(&["at_the_top", "in_brackets", "with_a_path"]);
    assert_called_once(&["after_an_item", "after_an_attribute"]);
}

#[test]
fn a_borrow_stays_whole() {
    static VALUE: u8 = 7;
    macro_rules! define {
        ($reference:expr, $pointer:expr) => {
            #[timed]
            fn borrows() -> bool {
                const SEVEN: u8 = 7;
                $reference.eq(&SEVEN) && !$pointer.is_null()
            }
        };
    }
    define!(&VALUE, &raw const VALUE);
    assert!(borrows());
    assert_called_once(&["borrows"]);
}

#[test]
fn an_expression_in_an_option_stays_whole() {
    macro_rules! define {
        ($name:literal, $sum:expr) => {
            #[timed(name = $name, flops = $sum * 10, bytes = u8::max(0, $sum * 20))]
            fn declares() {}
        };
    }
    define!("declared in a macro", 1 + 2);
    declares();
    let stats = hpc_timer::snapshot().region("declared in a macro");
    let work = stats.map(|stats| (stats.flops(), stats.bytes()));
    assert_eq!(work, ENABLED.then_some((Some(30.0), Some(60.0))));
}

#[test]
fn the_members_of_a_group_stay_whole() {
    macro_rules! define {
        ($sum:expr; $($member:item)*) => {
            struct Defined;
            #[timed]
            impl Defined {
                const PRODUCT: i32 = $sum * 10;
                fn written() -> i32 {
                    $sum * 10
                }
                $(#[inline] $member)*
            }
        };
    }
    define! { 1 + 2; fn given() {} #[timed(skip)] fn given_and_skipped() {} }
    assert_eq!([Defined::PRODUCT, Defined::written()], [30; 2]);
    Defined::given();
    Defined::given_and_skipped();
    assert_called_once(&["Defined::written", "Defined::given"]);
    assert!(hpc_timer::snapshot().region("given_and_skipped").is_none());
}

#[test]
fn any_part_of_a_function_may_be_a_fragment() {
    struct Offset<const N: i8>;
    macro_rules! define {
        ($(#[$meta:meta])* $vis:vis $name:ident, $object:ty, $n:literal, $sum:expr, $body:block) => {
            #[timed]
            $(#[$meta])*
            $vis fn $name() -> &'static $object $body

            #[timed]
            fn offset() -> Offset<$n> {
                Offset
            }

            #[timed]
            fn sum() -> Offset<{ $sum * 10 }> {
                Offset
            }
        };
    }
    define!(
        #[inline]
        assembled,
        dyn Display + Sync,
        -1,
        1 + 2,
        { &7 }
    );
    assert_eq!(assembled().to_string(), "7");
    let (Offset::<-1>, Offset::<30>) = (offset(), sum());
    assert_called_once(&["assembled", "offset", "sum"]);
}

#[test]
fn fragments_that_would_not_parse_bare_still_compile() {
    struct Point {
        x: u32,
    }
    impl Point {
        const fn is_set(&self) -> bool {
            self.x > 0
        }
    }
    macro_rules! define {
        ($name:ident, $first:tt, $wide:ty, $test:expr, $($statement:stmt);*) => {
            #[timed]
            #[allow(clippy::cast_lossless)]
            fn $name(x: u8) -> bool {
                #!$first
                const LIMIT: $wide = 1_u8 as $wide << 3;
                $($statement)*
                if $test { x as $wide < LIMIT } else { false }
            }
        };
    }
    macro_rules! unopened {
        ($option:meta, $($statement:stmt);*) => {
            #[timed($option, flops = 1)]
            fn after_an_import() {
                use std::hint::black_box;
                black_box(());
                $($statement)*
            }
        };
    }
    define!(compares, [allow(unused_variables)], u32, Point { x: 1 }.is_set(), let a = 1; let b = a);
    unopened!(bytes = 3, let a = 1; assert_eq!(a, 1));
    assert!(compares(7) && !compares(8));
    after_an_import();
    let stats = hpc_timer::snapshot().region("after_an_import");
    assert_eq!(stats.and_then(|it| it.bytes()), ENABLED.then_some(3.0));
}
