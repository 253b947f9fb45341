//! Runs `saxpy` on the first OpenCL device, and records each launch with the device's own timestamps.

use hpc_timer::{measured, region};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use std::time::Duration;

const SOURCE: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";
const LENGTH: usize = 1 << 22;
const LAUNCHES: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new(
        *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no OpenCL device")?,
    );
    hpc_timer::metadata("device", device.name()?);
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
    let program =
        region!("compile", { Program::create_and_build_from_source(&context, SOURCE, "") })?;
    let kernel = Kernel::create(&program, "saxpy")?;

    let mut values: Vec<f32> = vec![1.0; LENGTH];
    // SAFETY: the pointer is that of so many numbers, which the call copies.
    let mut buffer = || unsafe {
        Buffer::<f32>::create(&context, CL_MEM_COPY_HOST_PTR, LENGTH, values.as_mut_ptr().cast())
    };
    let (x, y) = (buffer()?, buffer()?);

    region!("solve", {
        // SAFETY: the arguments are of the kernel's types, and each buffer has a number for each work item.
        let launch = |_| unsafe {
            ExecuteKernel::new(&kernel)
                .set_arg(&2_f32)
                .set_arg(&x)
                .set_arg(&y)
                .set_global_work_size(LENGTH)
                .enqueue_nd_range(&queue)
        };
        let events: Vec<Event> = (0..LAUNCHES).map(launch).collect::<Result<_, _>>()?;
        region!("wait", { queue.finish() })?;
        // A launch returns at once, so only the device knows how long its kernel ran.
        for event in events {
            let nanoseconds: u64 =
                event.profiling_command_end()? - event.profiling_command_start()?;
            measured!(
                "saxpy",
                Duration::from_nanos(nanoseconds),
                flops = 2 * LENGTH,
                bytes = 12 * LENGTH
            );
        }
    });

    // SAFETY: the buffer and the vector have the same length, and the call waits until it has been read.
    unsafe { queue.enqueue_read_buffer(&y, CL_BLOCKING, 0, &mut values, &[])? };
    println!("y = {}", values[LENGTH - 1]);
    Ok(())
}
