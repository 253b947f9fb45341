#!/usr/bin/env python3
"""How well `hpc-timer replay` predicts real runs of two ranks, each on a core of its own, under Open MPI.

Each program runs over shared memory and over TCP on the loopback interface. A trace is replayed with what is fitted to
itself, and then with what was fitted to a ping-pong on the other transport. Give `--built` to skip the build.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parents[1]
BUILT: Path = ROOT / "target" / "release"
ROUNDS: int = 5
MOST_DISTURBANCE: float = 0.04
PATIENCE_S: float = 600
PROGRAMS: dict[str, str] = {
    "ping-pong": "mpi_scenario ping-pong",
    "jacobi 64": "examples/mpi_jacobi --threads 1 --size 64 --sweeps 5000",
    "jacobi 256": "examples/mpi_jacobi --threads 1 --size 256 --sweeps 2000",
    "jacobi 1024": "examples/mpi_jacobi --threads 1 --size 1024 --sweeps 200",
}
TRANSPORTS: dict[str, str] = {"shared memory": "--mca btl self,vader", "TCP": "--mca btl self,tcp --mca btl_tcp_if_include lo"}
LAUNCHER: str = "mpirun.openmpi --allow-run-as-root -n 2 --bind-to core --mca pml ob1 --mca plm isolated --mca oob_tcp_if_include lo"


def others_share(action: Callable[[], object]) -> float:
    """The share of the first two processors that went to other programs during the action."""

    def others_seconds() -> float:
        lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
        ticks = sum(int(it[field]) for it in lines if it[0] in ["cpu0", "cpu1"] for field in [1, 2, 3, 8])
        return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])

    start, before = time.monotonic(), others_seconds()
    action()
    return (others_seconds() - before) / (2 * (time.monotonic() - start))


def record(program: str, transport: str, trace: Path) -> Path:
    """It waits for the cores to be free, and repeats a run that did not have them to itself."""
    name, *arguments = PROGRAMS[program].split()
    command: list[str] = [*f"{LAUNCHER} {TRANSPORTS[transport]}".split(), str(BUILT / name), *arguments]
    variables: dict[str, str] = os.environ | {"HPC_TIMER_TRACE": str(trace), "PMIX_MCA_ptl_tcp_if_include": "lo", "HWLOC_COMPONENTS": "-gl,-opencl"}
    run = lambda: subprocess.run(command, env=variables, check=True, capture_output=True)
    deadline: float = time.monotonic() + PATIENCE_S
    while others_share(lambda: time.sleep(0.2)) > 2 * MOST_DISTURBANCE or others_share(run) > MOST_DISTURBANCE:
        shutil.rmtree(trace, ignore_errors=True)
        if time.monotonic() > deadline:
            sys.exit("Other programs keep the first two processors busy, so nothing can be measured.")
    return trace


def replay(trace: Path, *options: str) -> dict:
    return json.loads(subprocess.check_output([BUILT / "hpc-timer", "replay", trace, "--json", *options]))


def network(fitted: dict) -> list[str]:
    latency, bandwidth = (fitted["parameters"][it]["value"] for it in ["latency", "bandwidth"])
    return [f"--latency={latency}s", f"--bandwidth={bandwidth:.0f}B/s"]


def summary(errors: list[float]) -> str:
    return f"{statistics.median(errors):+6.1%} ({min(errors):+.1%} to {max(errors):+.1%})"


def one_round(folder: Path) -> dict[tuple[str, str], tuple[float, float, float]]:
    """For each program and transport: its seconds, the error from its own trace, and the error from the other transport's."""
    traces = {(program, it): record(program, it, folder / f"{program} {it}") for program in PROGRAMS for it in TRANSPORTS}
    own = {case: replay(trace) for case, trace in traces.items()}
    figures = {}
    for (program, transport), found in own.items():
        (other,) = set(TRANSPORTS) - {transport}
        across = replay(traces[program, other], *network(own["ping-pong", transport]))
        real: float = found["recorded_s"]
        figures[program, transport] = (real, found["predicted_s"] / real - 1, across["predicted_s"] / real - 1)
    return figures


def main() -> None:
    if "--built" not in sys.argv:
        for targets in ["-p hpc-timer-cli", "--features mpi --bin mpi_scenario --example mpi_jacobi"]:
            subprocess.run(["cargo", "build", "--release", *targets.split()], cwd=ROOT, env=os.environ | {"MPICC": "mpicc.openmpi"}, check=True)
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(Path(folder)))
        print(f"{len(rounds)} of {ROUNDS} rounds", file=sys.stderr)
    print(f"The median error of {ROUNDS} rounds, and their range\n{'':28}{'run':>8}  {'from its own trace':28}from the other transport's")
    for case in rounds[0]:
        seconds, own, across = (list(it) for it in zip(*(figures[case] for figures in rounds)))
        print(f"{', '.join(case):28}{statistics.median(seconds):6.3f} s  {summary(own):28}{summary(across)}")


if __name__ == "__main__":
    main()
