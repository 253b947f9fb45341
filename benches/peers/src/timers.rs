//! The same shapes of empty regions, under each timer.

/// Runs as many regions as there are entries, which are a random order of 0..64.
pub type Shape = fn(&[u8]);

pub const SHAPES: [&str; 5] = ["leaf", "8 deep", "64 siblings", "64 at random", "2 threads"];

pub struct Timer {
    pub name: &'static str,
    pub shapes: [Shape; 5],
    /// Switches the timer on. Dropping the result ends its run.
    pub start: fn() -> Box<dyn std::any::Any>,
    /// What a program must do now and then.
    pub after_round: fn(),
}

macro_rules! nest {
    ($probe:ident) => {};
    ($probe:ident $name:literal $($inner:literal)*) => { $probe!(concat!("n", $name), { nest!($probe $($inner)*); }) };
}

/// Calls `$each!($probe, name)` for 64 names, and gives the results as 8 rows of 8.
macro_rules! sixty_four {
    ($each:ident $probe:ident) => { sixty_four!($each $probe: 0 1 2 3 4 5 6 7) };
    ($each:ident $probe:ident: $($row:literal)*) => { [$(sixty_four!($each $probe $row; 0 1 2 3 4 5 6 7)),*] };
    ($each:ident $probe:ident $row:literal; $($column:literal)*) => { [$($each!($probe, concat!("s", $row, $column))),*] };
}

macro_rules! now {
    ($probe:ident, $name:expr) => {
        $probe!($name, {})
    };
}

macro_rules! later {
    ($probe:ident, $name:expr) => {
        (|| $probe!($name, {})) as fn()
    };
}

macro_rules! shapes {
    ($probe:ident) => {{
        let leaf: Shape = |order| (0..order.len()).for_each(|_| $probe!("leaf", {}));
        [
            leaf,
            |order| (0..order.len() / 8).for_each(|_| nest!($probe 1 2 3 4 5 6 7 8)),
            |order| (0..order.len() / 64).for_each(|_| _ = sixty_four!(now $probe)),
            |order| {
                let siblings: [[fn(); 8]; 8] = sixty_four!(later $probe);
                order.iter().for_each(|&at| siblings.as_flattened()[usize::from(at)]());
            },
            leaf,
        ]
    }};
}

macro_rules! ours {
    ($name:expr, $body:block) => {
        hpc_timer::region!($name, $body)
    };
}

macro_rules! time_graph {
    ($name:expr, $body:block) => {
        time_graph::spanned!($name, $body)
    };
}

macro_rules! hotpath {
    ($name:expr, $body:block) => {
        hotpath::measure_block!($name, $body)
    };
}

macro_rules! profi {
    ($name:expr, $body:block) => {{
        profi::prof!($name);
        $body
    }};
}

macro_rules! coarse_prof {
    ($name:expr, $body:block) => {{
        coarse_prof::profile!($name);
        $body
    }};
}

macro_rules! puffin {
    ($name:expr, $body:block) => {{
        puffin::profile_scope!($name);
        $body
    }};
}

fn ours(clock: &str) -> Box<dyn std::any::Any> {
    hpc_timer::Config::new().clock(clock).report("off").apply().expect("it is early enough");
    Box::new(())
}

const OURS: [Shape; 5] = shapes!(ours);

const fn timer(
    name: &'static str,
    shapes: [Shape; 5],
    start: fn() -> Box<dyn std::any::Any>,
) -> Timer {
    Timer { name, shapes, start, after_round: || {} }
}

pub const TIMERS: [Timer; 7] = [
    timer("hpc-timer, fast", OURS, || ours("fast")),
    timer("hpc-timer, fenced", OURS, || ours("fenced")),
    timer("time-graph", shapes!(time_graph), || {
        time_graph::enable_data_collection(true);
        Box::new(())
    }),
    timer("profi", shapes!(profi), || Box::new(())),
    timer("coarse-prof", shapes!(coarse_prof), || Box::new(())),
    Timer {
        after_round: || puffin::GlobalProfiler::lock().new_frame(),
        ..timer("puffin", shapes!(puffin), || {
            puffin::set_scopes_on(true);
            Box::new(puffin::GlobalFrameView::default())
        })
    },
    timer("hotpath", shapes!(hotpath), || {
        Box::new(hotpath::HotpathGuardBuilder::new("peers").build())
    }),
];
