"""Calls the PyO3 extension, and reads the call tree as data."""

import extension
import hpc_timer

hpc_timer.attach(extension)


@hpc_timer.timed
def step() -> float:
    with hpc_timer.region("update", flops=10_000):
        terms: int = sum(1 for _ in range(10_000))
    return extension.harmonic(terms)


for _ in range(10):
    step()
for row in hpc_timer.rows():
    print(row["path"], row["calls"])
