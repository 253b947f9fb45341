//! Empty regions in the arrangements that are measured. Each function runs `regions` of them.

use hpc_timer::region;

#[inline(never)]
pub fn leaf(regions: usize) {
    for _ in 0..regions {
        region!("leaf", {});
    }
}

macro_rules! nest {
    () => {};
    ($name:literal $($inner:literal)*) => { region!($name, { nest!($($inner)*); }) };
}

#[inline(never)]
pub fn nest(regions: usize) {
    for _ in 0..regions / 8 {
        nest!("n1" "n2" "n3" "n4" "n5" "n6" "n7" "n8");
    }
}

macro_rules! siblings {
    ($($row:literal)*) => { $(siblings!($row: 0 1 2 3 4 5 6 7);)* };
    ($row:literal: $($column:literal)*) => { $(region!(concat!("s", $row, $column), {});)* };
}

#[inline(never)]
pub fn siblings(regions: usize) {
    for _ in 0..regions / 64 {
        siblings!(0 1 2 3 4 5 6 7);
    }
}

#[inline(never)]
pub fn with_parent(regions: usize, parent: hpc_timer::Context) {
    for _ in 0..regions {
        region!("child", parent = parent, {});
    }
}

#[inline(never)]
pub fn with_work(regions: usize) {
    for count in 0..regions {
        region!("work", flops = count, bytes = 8, {});
    }
}

#[inline(never)]
pub fn with_tag(regions: usize) {
    for count in 0..regions {
        region!("tag", tag = count % 8, {});
    }
}

#[inline(never)]
pub fn recursive(regions: usize) {
    fn descend(depth: usize) {
        let _guard = region!("recursive");
        if depth > 1 {
            descend(depth - 1);
        }
    }
    for _ in 0..regions / 8 {
        descend(std::hint::black_box(8));
    }
}
