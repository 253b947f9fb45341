//! Every kind of probe, in a crate that has its own meaning for each name that they might use.

#![crate_type = "rlib"]
#![cfg_attr(replaced = "std", no_std)]
#![no_implicit_prelude]
#![allow(dead_code, unused_macros, non_camel_case_types, non_upper_case_globals)]
#![forbid(unsafe_code)]

extern crate hpc_timer;

macro_rules! shadow_macros {
    ($($name:ident)*) => {
        $(macro_rules! $name {
            (nothing calls this) => {};
        })*
    };
}

shadow_macros!(file line column module_path concat stringify cfg compile_error panic submit);
shadow_macros!(region mark __region __probe __enter __check __request __option __site __declare);
shadow_macros!(__define_site __mark __constant_name __do_submit __do_submit_ctor);

pub mod shadowed {
    // A unit struct takes its name as a type, as a value and as a pattern.
    macro_rules! shadow_items {
        ($($name:ident)*) => {
            $(struct $name;)*
        };
    }

    shadow_items!(str bool f64 i128 u32 usize Option Some None Ok Err Drop drop Sized Sync);
    shadow_items!(Site Name Guard Request Literal AsWritten Witness Declared Node UnsafeCell);
    shadow_items!(site name guard _guard value flops bytes tag parent parallel options enter);
    shadow_items!(__hpc_timer_item __INVENTORY __ctor __CTOR __HPC_TIMER_KEPT Keep Nothing skip);
    mod core {}
    mod std {}
    mod hpc_timer {}
    mod inventory {}
    mod __private {}

    const __HPC_TIMER_SITE: u8 = 4;

    #[::hpc_timer::timed(name = "attribute", flops = 1, bytes = 0.5, tag = 1, parallel)]
    fn with_options() -> u8 {
        1
    }

    #[::hpc_timer::timed]
    fn idle() {}

    struct Grid;

    #[::hpc_timer::timed]
    impl Grid {
        #[inline]
        fn method(&self) -> u8 {
            2
        }
    }

    #[::hpc_timer::timed]
    mod group {
        struct str;

        pub fn member() -> u8 {
            3
        }
    }

    #[::hpc_timer::timed]
    pub fn run() -> u8 {
        let _open = ::hpc_timer::region!("guard", tag = "text", parent = ::hpc_timer::context());
        let _skipped = ::hpc_timer::region!("skipped", skip);
        ::hpc_timer::mark!("instant");
        ::hpc_timer::mark!("literal", 1.5);
        ::hpc_timer::mark!("constant", __HPC_TIMER_SITE);
        ::hpc_timer::region!("block", tag = 2, flops = __HPC_TIMER_SITE, {
            with_options() + Grid.method() + group::member() + __HPC_TIMER_SITE
        })
    }
}
