//! What a probe expands to in a build that has a list. The rules of `probe/expansion.rs` hold here too.

/// A probe: the expression of a `guard` or a `future`, a `mark`, a `measured` call, or the statement that
/// opens a `block` or a `function`.
#[doc(hidden)]
#[macro_export]
macro_rules! __probe {
    // A temporary of the scrutinee lives to the end of the user's statement, as a witness must.
    (guard [$name:expr] $($options:tt)*) => {
        match $crate::__private::skip::WitnessIfKept({
            const __HPC_TIMER_KEPT: $crate::__private::skip::Answer =
                $crate::__private::skip::keeps_region($name);
            if __HPC_TIMER_KEPT {
                $crate::__private::Some($crate::__site!(__HPC_TIMER_KEPT, named $name))
            } else {
                $crate::__private::None
            }
        })
        .0
        {
            $crate::__private::Some(__hpc_timer_site) => {
                $crate::__enter!(__hpc_timer_site, $($options)*)
            }
            $crate::__private::None => $crate::__private::unrecorded_guard(),
        }
    };
    (measured [$name:expr] $($rest:tt)*) => {{
        const __HPC_TIMER_KEPT: $crate::__private::skip::Answer =
            $crate::__private::skip::keeps_region($name);
        if __HPC_TIMER_KEPT {
            $crate::__measured!([__HPC_TIMER_KEPT] [$name] $($rest)*);
        }
    }};
    (future [named $name:expr] $($rest:tt)*) => {
        $crate::__probe!(@future keeps_region($name) [named $name] $($rest)*)
    };
    (future [function $own_name:literal $fingerprint:literal] $($rest:tt)*) => {
        $crate::__probe!(
            @future keeps_function($crate::__private::module_path!(), $own_name, $fingerprint)
            [function $own_name $fingerprint] $($rest)*
        )
    };
    (@future $keeps:ident $arguments:tt [$($site:tt)+] $future:tt $($options:tt)*) => {{
        const __HPC_TIMER_KEPT: $crate::__private::skip::Answer =
            $crate::__private::skip::$keeps $arguments;
        $crate::__future!(
            [if __HPC_TIMER_KEPT {
                $crate::__private::skip::Keep::<{ __HPC_TIMER_KEPT }>::hold_for_future(
                    $crate::__private::FutureProbe::new(
                        $crate::__site!(__HPC_TIMER_KEPT, $($site)+),
                        $crate::__request!($($options)*),
                    ),
                )
            } else {
                $crate::__private::skip::Keep::<{ __HPC_TIMER_KEPT }>::nothing_for_future()
            }]
            [$crate::__private::skip::Keep::<{ __HPC_TIMER_KEPT }>::time] $future
        )
    }};
    (block [$name:expr] $($options:tt)*) => {
        $crate::__probe!(@if keeps_region($name) [named $name] $($options)*);
    };
    (function [$own_name:literal $fingerprint:literal] $($options:tt)*) => {
        $crate::__probe!(
            @if keeps_function($crate::__private::module_path!(), $own_name, $fingerprint)
            [function $own_name $fingerprint] $($options)*
        );
    };
    (@if $keeps:ident $arguments:tt [$($site:tt)+] $($options:tt)*) => {
        let _ = &{
            const __HPC_TIMER_KEPT: $crate::__private::skip::Answer =
                $crate::__private::skip::$keeps $arguments;
            if __HPC_TIMER_KEPT {
                $crate::__private::skip::Keep::<{ __HPC_TIMER_KEPT }>::hold($crate::__enter!(
                    $crate::__site!(__HPC_TIMER_KEPT, $($site)+),
                    $($options)*
                ))
            } else {
                $crate::__private::skip::Keep::<{ __HPC_TIMER_KEPT }>::NOTHING
            }
        };
    };
    ($($other:tt)*) => {
        $crate::__unlisted_probe! { $($other)* }
    };
}
