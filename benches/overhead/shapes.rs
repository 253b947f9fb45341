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

/// Sixteen siblings, in an order that no branch predictor can learn. Choosing one costs a mispredicted
/// jump, so `jumps` does the same with no regions, for that to be taken off.
#[inline(never)]
pub fn in_random_order(regions: usize, order: &[u8]) {
    macro_rules! one_of {
        ($($number:literal)*) => { [$((|| region!(concat!("r", $number), {})) as fn()),*] };
    }
    call_each(regions, order, &one_of!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15));
}

#[inline(never)]
pub fn jumps(regions: usize, order: &[u8]) {
    macro_rules! one_of {
        ($($number:literal)*) => { [$((|| _ = std::hint::black_box($number)) as fn()),*] };
    }
    call_each(regions, order, &one_of!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15));
}

fn call_each(regions: usize, order: &[u8], functions: &[fn(); 16]) {
    let functions: &[fn(); 16] = std::hint::black_box(functions);
    order[..regions].iter().for_each(|&number| functions[usize::from(number) % 16]());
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
pub fn with_text_tag(regions: usize) {
    let tags: [&str; 4] = std::hint::black_box(["red", "black", "interior", "boundary"]);
    for count in 0..regions {
        region!("text tag", tag = tags[count % 4], {});
    }
}

#[inline(never)]
pub fn with_made_name(regions: usize) {
    let names: [&str; 4] =
        std::hint::black_box(["advect", "diffuse", "pressure projection", "boundary"]);
    for count in 0..regions {
        region!(name = names[count % 4], {});
    }
}

#[inline(never)]
pub fn measured(regions: usize) {
    for count in 0..regions {
        hpc_timer::measured!("measured", std::time::Duration::from_nanos(count as u64));
    }
}

#[inline(never)]
pub fn futures(regions: usize) {
    #[hpc_timer::timed]
    async fn ready() {}
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    for _ in 0..regions {
        _ = std::pin::pin!(ready()).poll(&mut context);
    }
}

#[inline(never)]
pub fn launches(regions: usize) {
    for _ in 0..regions {
        region!("launch", parallel, {});
    }
}

#[inline(never)]
pub fn nested_launches(regions: usize) {
    for _ in 0..regions / 2 {
        region!("outer launch", parallel, { region!("inner launch", parallel, {}) });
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
