//! Numeric kernels, instrumented as a user would. Each checks its own answer.
//!
//! Declared bytes are the least traffic that a call needs: each operand read or written once.

mod cg;
mod jacobi;
mod lu;
mod matmul;
mod multigrid;
mod stream;
mod support;
mod transpose;
mod trisolve;

use lexopt::prelude::*;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use support::Checked;

struct Kernel {
    name: &'static str,
    run: fn(usize) -> Checked,
    default_size: usize,
    about: &'static str,
}

const fn kernel(
    name: &'static str,
    run: fn(usize) -> Checked,
    default_size: usize,
    about: &'static str,
) -> Kernel {
    Kernel { name, run, default_size, about }
}

const KERNELS: [Kernel; 8] = [
    kernel("matmul", matmul::run, 512, "N x N matrix product, in nine ways"),
    kernel("stream", stream::run, 4_000_000, "STREAM copy, scale, add and triad on N elements"),
    kernel("transpose", transpose::run, 2048, "N x N transposition, plain and blocked"),
    kernel("trisolve", trisolve::run, 2048, "N x N triangular solve, by rows and by columns"),
    kernel("lu", lu::run, 512, "N x N blocked LU factorisation"),
    kernel("jacobi", jacobi::run, 128, "Jacobi sweeps for Poisson's equation on N x N x N points"),
    kernel("cg", cg::run, 300, "conjugate gradients on the sparse Laplacian of N x N points"),
    kernel("multigrid", multigrid::run, 1023, "V-cycles on N x N points, N rounded up to 2^k - 1"),
];

#[derive(Default)]
struct Arguments {
    kernels: Vec<&'static Kernel>,
    size: Option<NonZeroUsize>,
    threads: Option<NonZeroUsize>,
    help: bool,
}

fn parse_arguments() -> Result<Arguments, lexopt::Error> {
    let (mut parser, mut arguments) = (lexopt::Parser::from_env(), Arguments::default());
    while let Some(argument) = parser.next()? {
        match argument {
            Long("size") | Short('n') => arguments.size = Some(parser.value()?.parse()?),
            Long("threads") | Short('t') => arguments.threads = Some(parser.value()?.parse()?),
            Long("help") | Short('h') => arguments.help = true,
            Value(name) => {
                let found: Option<&Kernel> = KERNELS.iter().find(|kernel| name == kernel.name);
                arguments.kernels.push(found.ok_or(format!("there is no kernel {name:?}"))?);
            }
            _ => return Err(argument.unexpected()),
        }
    }
    if arguments.kernels.is_empty() {
        arguments.kernels.extend(&KERNELS);
    }
    Ok(arguments)
}

fn usage() -> String {
    let line = |it: &Kernel| format!("  {:<10} {} (N = {})\n", it.name, it.about, it.default_size);
    format!(
        "usage: kernels [KERNEL...] [--size N] [--threads N]\n\n{}\n\
         With no kernel named, all run. matmul, jacobi and cg use the threads; the default is 1.",
        KERNELS.iter().map(line).collect::<String>()
    )
}

fn main() -> ExitCode {
    let arguments: Arguments = match parse_arguments() {
        Ok(arguments) => arguments,
        Err(error) => {
            eprintln!("kernels: {error}\n\n{}", usage());
            return ExitCode::from(2);
        }
    };
    if arguments.help {
        println!("{}", usage());
        return ExitCode::SUCCESS;
    }
    let threads: usize = arguments.threads.map_or(1, NonZeroUsize::get);
    if let Err(error) = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global() {
        eprintln!("kernels: cannot start {threads} threads: {error}");
        return ExitCode::from(2);
    }
    hpc_timer::metadata("threads", threads);
    arguments.size.inspect(|size| hpc_timer::metadata("size", size));

    let mut status = ExitCode::SUCCESS;
    for kernel in arguments.kernels {
        let size: usize = arguments.size.map_or(kernel.default_size, NonZeroUsize::get);
        match (kernel.run)(size) {
            Ok(error) => {
                println!("{:<10} N = {size:<8} correct, relative error {error:.1e}", kernel.name)
            }
            Err(fault) => {
                println!("{:<10} N = {size:<8} WRONG: {fault}", kernel.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
