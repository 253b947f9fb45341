//! `region!`, `measured!` and `mark!`. What they expand to is in `expansion`.

/// Times a region of code. Its name is a string constant, or else any `AsRef<str>` after `name =`.
///
/// With a block as the last argument, it gives the block's value, and `?`, `return` and `break`
/// work inside. Without one, it gives a [`Guard`](crate::Guard), and the region ends when that is
/// dropped.
///
/// The block drops the temporaries of its last expression before the region ends, as a block of
/// edition 2024 does. In earlier editions a plain block keeps them for longer; where that matters,
/// use a guard inside a plain block.
///
/// The options are those of `#[timed]`, in any order: `flops =`, `bytes =`, `tag =`, `parent =`,
/// `parallel` and `skip`. Their values are evaluated on entry, and only when timing is on.
///
/// ```
/// use hpc_timer::region;
///
/// let x = vec![0.5_f64; 1000];
/// let sum = region!("sum", flops = x.len(), { x.iter().sum::<f64>() });
///
/// for level in 0..3 {
///     let _guard = region!("smooth", tag = level);
///     // …
/// }
///
/// for field in ["density", "energy"] {
///     region!(name = format!("advect {field}"), { /* … */ });
/// }
/// # assert_eq!(sum, 500.0);
/// ```
#[macro_export]
macro_rules! region {
    (name = $name:literal $(, $($rest:tt)*)?) => {
        $crate::__region!([$name] [] [] $($($rest)*)?)
    };
    (name = $name:expr $(, $($rest:tt)*)?) => {
        $crate::__region!({$name} [] [] $($($rest)*)?)
    };
    ($name:literal $(, $($rest:tt)*)?) => {
        $crate::__region!([$name] [] [] $($($rest)*)?)
    };
    ($name:expr $(, $($rest:tt)*)?) => {
        $crate::__region!([$crate::__hinted_name!($name)] [] [] $($($rest)*)?)
    };
}

/// Adds one call whose [`Duration`](core::time::Duration) was measured elsewhere, such as by a GPU's events.
///
/// The call goes under the region that is open. Like workers' time, it is not taken from that region's self
/// time, and is no share of the run. The name is a string constant, and the options are `flops =`, `bytes =`,
/// `tag =` and `parent =`. Nothing is evaluated with timing off.
///
/// ```
/// use std::time::Duration;
///
/// let (start_ns, end_ns) = (1_000, 251_000); // From the device.
/// hpc_timer::measured!("saxpy", Duration::from_nanos(end_ns - start_ns), flops = 2 << 20);
/// ```
#[macro_export]
macro_rules! measured {
    ($name:expr, $duration:expr $(, $key:ident = $value:expr)* $(,)?) => {{
        $crate::__probe!(measured [$name] [$duration] $($key = $value),*);
    }};
}

/// Puts an instant into the trace or, with a primitive number, a value over time.
///
/// The name is a string constant. The value is evaluated only when timing is on, and the mark is
/// recorded only when `HPC_TIMER_TRACE` is set too.
///
/// ```
/// use hpc_timer::mark;
///
/// mark!("converging");
/// for step in 1..10 {
///     mark!("residual", 0.1_f64.powi(step));
/// }
/// ```
#[macro_export]
macro_rules! mark {
    ($name:expr $(,)?) => {{
        $crate::__probe!(mark [$name]);
    }};
    ($name:expr, $value:literal $(,)?) => {{
        $crate::__probe!(mark [$name] flops = $value);
    }};
    ($name:expr, $value:expr $(,)?) => {{
        $crate::__probe!(mark [$name] flops = $value);
    }};
}
