//! The hidden macros that the public ones and `#[timed]` expand to.
//!
//! The definitions of `__probe!` are the only place where a probe meets `cfg(recording)`: two
//! here, and one in `skip` for a build that compiles some probes out.
//! A `cfg` inside an expansion would read the user's features, not ours.
//!
//! An expansion is resolved in the user's crate, where `str`, `file!` and even `::core` may be the
//! user's own. So every name in an expansion is reached through `$crate`.

/// Takes the options of a `region!` one at a time. The brackets hold the name, the options so far,
/// and `skip` if that was one of them. A name that is made at run time is in braces instead.
#[doc(hidden)]
#[macro_export]
macro_rules! __region {
    ($name:tt [$($options:tt)*] []) => {
        $crate::__probe!(guard $name $($options)*)
    };
    ($name:tt [$($options:tt)*] [] $body:block $(,)?) => {{
        $crate::__probe!(block $name $($options)*);
        $body
    }};
    ($name:tt [$($options:tt)*] [skip]) => {{
        $crate::__check!($name $($options)*);
        $crate::__private::unrecorded_guard()
    }};
    ($name:tt [$($options:tt)*] [skip] $body:block $(,)?) => {{
        $crate::__check!($name $($options)*);
        $body
    }};
    ($name:tt $options:tt [] skip $(, $($rest:tt)*)?) => {
        $crate::__region!($name $options [skip] $($($rest)*)?)
    };
    // `region!` ignores `crate =`, since `$crate` already names this crate.
    ($name:tt $options:tt $skip:tt crate = $path:path $(, $($rest:tt)*)?) => {
        $crate::__region!($name $options $skip $($($rest)*)?)
    };
    ($name:tt [$($options:tt)*] $skip:tt flops = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__region!($name [$($options)* flops = $value,] $skip $($($rest)*)?)
    };
    ($name:tt [$($options:tt)*] $skip:tt bytes = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__region!($name [$($options)* bytes = $value,] $skip $($($rest)*)?)
    };
    ($name:tt [$($options:tt)*] $skip:tt tag = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__region!($name [$($options)* tag = $value,] $skip $($($rest)*)?)
    };
    ($name:tt [$($options:tt)*] $skip:tt parent = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__region!($name [$($options)* parent = $value,] $skip $($($rest)*)?)
    };
    ($name:tt [$($options:tt)*] $skip:tt parallel $(, $($rest:tt)*)?) => {
        $crate::__region!($name [$($options)* parallel,] $skip $($($rest)*)?)
    };
    // `compile_error!` would point at the whole call. This points at the word.
    ($name:tt $options:tt $skip:tt $unknown:ident $($rest:tt)*) => {{
        $crate::__private::the_options_are_flops_bytes_tag_parent_parallel_and_skip::$unknown
    }};
}

/// A probe: the expression of a `guard` or a `future`, a `mark`, a `measured` call, or the statement that
/// opens a `block` or a `function`.
#[cfg(all(recording, not(skip_list)))]
#[doc(hidden)]
#[macro_export]
macro_rules! __probe {
    (guard [$name:expr] $($options:tt)*) => {
        $crate::__enter!($crate::__private::Witness($crate::__site!(true, named $name)).0, $($options)*)
    };
    (future [$($site:tt)+] $future:tt $($options:tt)*) => {
        $crate::__future!(
            [$crate::__private::FutureProbe::new($crate::__site!(true, $($site)+), $crate::__request!($($options)*))]
            [$crate::__private::FutureProbe::time] $future
        )
    };
    (measured [$name:expr] [$duration:expr] $($options:tt)*) => {
        $crate::__measured!([true] [$name] [$duration] $($options)*);
    };
    // The borrow keeps the guard until the block ends, under no name that could clash.
    (block [$name:expr] $($options:tt)*) => {
        let _ = &$crate::__enter!($crate::__site!(true, named $name), $($options)*);
    };
    (function [$($identity:tt)+] $($options:tt)*) => {
        let _ = &$crate::__enter!($crate::__site!(true, function $($identity)+), $($options)*);
    };
    ($($other:tt)*) => {
        $crate::__unlisted_probe! { $($other)* }
    };
}

/// The probes that are the same with a list of probes to compile out and without.
#[doc(hidden)]
#[macro_export]
macro_rules! __unlisted_probe {
    (guard {$name:expr} $($options:tt)*) => {
        $crate::__enter!(
            {
                static __HPC_TIMER_SITES: $crate::__private::NamedSites = $crate::__private::NamedSites::empty();
                &__HPC_TIMER_SITES
            }
            .site($crate::__private::name(&$name), $crate::__private::file!(), $crate::__private::line!()),
            $($options)*
        )
    };
    (block {$name:expr} $($options:tt)*) => {
        let _ = &$crate::__unlisted_probe!(guard {$name} $($options)*);
    };
    (mark $($rest:tt)*) => {
        $crate::__mark!($($rest)*);
    };
}

/// Times a future, given a probe and the function that puts it round one. The future is either the body of
/// an `async fn`, after the statements that must come first in it, or an expression.
#[doc(hidden)]
#[macro_export]
macro_rules! __future {
    ([$probe:expr] [$time:expr] [body [$($first:tt)*] $body:tt]) => {{
        // The options' temporaries must be gone before the future waits.
        let __hpc_timer_probe = $probe;
        $time(__hpc_timer_probe, async move { $($first)* $body }).await
    }};
    ([$probe:expr] [$time:expr] [expression $($future:tt)*]) => {{
        let __hpc_timer_probe = $probe;
        $time(__hpc_timer_probe, $($future)*)
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __measured {
    ([$kept:tt] [$name:expr] [$duration:expr] $($options:tt)*) => {
        $crate::__private::measured(
            {
                $crate::__define_site!(measured($name));
                $crate::__declare!($kept);
                &__HPC_TIMER_SITE
            },
            $duration,
            $crate::__request!($($options)*),
        )
    };
}

/// A probe: the expression of a `guard` or a `future`, a `mark`, a `measured` call, or the statement that
/// opens a `block` or a `function`.
#[cfg(not(recording))]
#[doc(hidden)]
#[macro_export]
macro_rules! __probe {
    (guard $($rest:tt)*) => {{
        $crate::__check!($($rest)*);
        $crate::__private::unrecorded_guard()
    }};
    (function $identity:tt $($options:tt)*) => {
        $crate::__check!([] $($options)*);
    };
    (future [named $name:expr] $($rest:tt)*) => {{
        $crate::__check!([$name]);
        $crate::__probe!(future [] $($rest)*)
    }};
    (future $site:tt [body $first:tt $body:tt] $($options:tt)*) => {{
        $crate::__check!([] $($options)*);
        $body
    }};
    (future $site:tt [expression $($future:tt)*] $($options:tt)*) => {{
        $crate::__check!([] $($options)*);
        $($future)*
    }};
    (measured $name:tt [$duration:expr] $($options:tt)*) => {
        $crate::__check!($name $($options)*);
        if false {
            let _: $crate::__private::Duration = $duration;
        }
    };
    ($form:ident $($rest:tt)*) => {
        $crate::__check!($($rest)*);
    };
}

/// A mark's value may have the same types as flops, so it is passed as that option.
#[doc(hidden)]
#[macro_export]
macro_rules! __mark {
    ([$name:expr] $($value:tt)*) => {
        $crate::__private::mark(
            // The block keeps the static out of the scope of the user's value.
            {
                $crate::__define_site!(named($name));
                &__HPC_TIMER_SITE
            },
            $crate::__request!($($value)*).flops,
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __enter {
    ($site:expr,) => {
        $crate::__private::enter($site)
    };
    ($site:expr, $($key:ident $(= $value:expr)?),+ $(,)?) => {
        $crate::__private::enter_with($site, $crate::__request!($($key $(= $value)?),+))
    };
}

/// The `name` of `#[timed]`. A `const` item makes the compiler refuse the same expressions, in the
/// same words, with timing on and off.
#[doc(hidden)]
#[macro_export]
macro_rules! __constant_name {
    ($name:expr) => {{
        const __HPC_TIMER_NAME: $crate::__private::Name = $name;
        __HPC_TIMER_NAME
    }};
}

/// The constant name of a `region!`, with a warning if it seems to be a variable.
#[doc(hidden)]
#[macro_export]
macro_rules! __hinted_name {
    ($name:expr) => {{
        const _: () = $crate::__private::NameHint::<
            { $crate::__private::seems_variable($crate::__private::stringify!($name)) },
        >::check();
        $name
    }};
}

/// Type-checks a probe's name and options, and evaluates nothing.
#[doc(hidden)]
#[macro_export]
macro_rules! __check {
    ({$name:expr} $($options:tt)*) => {
        $crate::__check!([] $($options)*);
        if false {
            let _ = $crate::__private::name(&$name);
        }
    };
    ([$($name:expr)?] $($key:ident $(= $value:expr)?),* $(,)?) => {
        if false {
            $(let _: $crate::__private::Name = const { $name };)?
            let _ = $crate::__request!($($key $(= $value)?),*);
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __request {
    ($($key:ident $(= $value:expr)?),*) => {
        $crate::__private::Request {
            $($key: $crate::__option!($key $(= $value)?),)*
            ..$crate::__private::Request::NONE
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __option {
    (parallel) => {
        true
    };
    (parent = $value:expr) => {
        $crate::__private::options::parent(&$value)
    };
    ($key:ident = $value:literal) => {
        $crate::__private::options::$key(&{
            use $crate::__private::AsWritten as _;
            $crate::__private::Literal($value).__hpc_timer_widened()
        })
    };
    ($key:ident = $value:expr) => {
        $crate::__private::options::$key(&$value)
    };
}

/// The `&'static Site` of a probe: one with this name, or that of the function around it. `$kept` is
/// a constant, which is false if the probe is compiled out.
#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($kept:tt, named $name:expr) => {{
        $crate::__define_site!(named($name));
        $crate::__declare!($kept);
        &__HPC_TIMER_SITE
    }};
    ($kept:tt, function $own_name:literal $fingerprint:literal) => {{
        fn __hpc_timer_item() -> $crate::__private::Name {
            $crate::__private::Site::path_of(&__hpc_timer_item)
        }
        $crate::__define_site!(function(
            __hpc_timer_item,
            $crate::__private::module_path!(),
            $own_name,
            $fingerprint
        ));
        $crate::__declare!($kept);
        &__HPC_TIMER_SITE
    }};
}

/// Defines the static `__HPC_TIMER_SITE` with one of the constructors of `Site`.
#[doc(hidden)]
#[macro_export]
macro_rules! __define_site {
    ($constructor:ident($($argument:expr),+)) => {
        static __HPC_TIMER_SITE: $crate::__private::Site = $crate::__private::Site::$constructor(
            $($argument,)+
            $crate::__private::file!(),
            $crate::__private::line!(),
        );
    };
}

/// Lists a site, whether or not it ever runs.
#[cfg(feature = "coverage")]
#[doc(hidden)]
#[macro_export]
macro_rules! __declare {
    ($kept:tt) => {
        $crate::__private::inventory::submit!($crate::__private::Declared::new(
            &__HPC_TIMER_SITE,
            $kept
        ));
    };
}

/// Lists a site, whether or not it ever runs.
#[cfg(not(feature = "coverage"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __declare {
    ($kept:tt) => {};
}
