//! The kinds of MPI's calls, for a trace that does not record them. The releases that wrote such traces
//! intercepted only the functions that are named here, and some that need no kind.

use crate::trace::mpi::{MpiCall, MpiKind, operation};

pub(super) fn by_name(name: &str) -> MpiCall {
    match name.strip_prefix("MPI_").unwrap_or(name) {
        "Send" | "Bsend" | "Rsend" | "Ssend" => MpiCall::blocking(MpiKind::Send),
        "Isend" | "Ibsend" | "Irsend" | "Issend" => MpiCall::immediate(MpiKind::Send),
        "Recv" | "Mrecv" => MpiCall::blocking(MpiKind::Receive),
        "Irecv" | "Imrecv" => MpiCall::immediate(MpiKind::Receive),
        "Sendrecv" | "Sendrecv_replace" => MpiCall::blocking(MpiKind::SendReceive),
        "Probe" | "Mprobe" => MpiCall::blocking(MpiKind::Probe),
        "Iprobe" | "Improbe" => MpiCall::immediate(MpiKind::Probe),
        "Wait" | "Waitall" | "Waitany" | "Waitsome" => MpiCall::blocking(MpiKind::Completion),
        "Test" | "Testall" | "Testany" | "Testsome" => MpiCall::immediate(MpiKind::Completion),
        other => collective(&other.to_lowercase()).unwrap_or(MpiCall::blocking(MpiKind::Other)),
    }
}

fn collective(name: &str) -> Option<MpiCall> {
    let (name, is_blocking) = name.strip_prefix('i').map_or((name, true), |it| (it, false));
    let (name, kind) = match name.strip_prefix("neighbor_") {
        Some(name) => (name, MpiKind::Neighbourhood),
        None => (name, MpiKind::Collective),
    };
    let operation: usize = operation::NAMES.iter().position(|it| *it == name)?;
    Some(MpiCall { kind, is_blocking, operation: Some(operation as u8) })
}
