#!/usr/bin/env python3
"""Compares the functions and lines that sampling finds in the kernels with those of `perf record`.

Both sample the same process, with timers of their own. Perf's addresses get their lines from binutils'
addr2line, so the two sides share no code. Usage: against_perf.py KERNELS HPC_TIMER
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter

KERNELS = ["matmul", "stream", "transpose", "trisolve", "lu", "jacobi", "cg", "multigrid"]
# A function's last name, and its file and line.
Place = tuple[str, str, int]


def output(*words: str, **options) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def place(function: str, file: str, line: int) -> Place:
    names = [it for it in re.sub(r"<.*?>", "", function).split("::") if not it.startswith("{")]
    return (names[-1] if names else function, os.path.basename(file), line)


def by_perf(data: str, program: str) -> Counter[Place]:
    report = output("perf", "script", "-i", data, "-F", "ip,dso", "--show-mmap-events")
    mapping = re.search(rf"\[0x(\w+)\(\w+\) @ (\w+) .*r-xp {re.escape(program)}", report)
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E", output("readelf", "-lW", program))
    bias = int(mapping[1], 16) - int(mapping[2], 16) + int(segment[1], 16) - int(segment[2], 16)
    found = re.findall(rf"^ *(\w+) \({re.escape(program)}\)$", report, re.MULTILINE)
    counts = Counter(int(address, 16) - bias for address in found)
    frames = output("addr2line", "-Cafie", program, input="\n".join(map(hex, counts)))
    places: Counter[Place] = Counter()
    for count, text in zip(counts.values(), re.split(r"^0x\w+$", frames, flags=re.MULTILINE)[1:]):
        if own := re.search(r"^(.*)\n(.*examples/kernels/.*):(\d+|\?)", text, re.MULTILINE):
            places[place(own[1], own[2], int(own[3].replace("?", "0")))] += count
    return places


def by_us(file: str) -> Counter[Place]:
    with open(file) as text:
        profile = json.load(text)
    lines = {
        (at, address): place(code["function"], *code["line"])
        for at, module in enumerate(profile["sampling"]["modules"])
        for code in module.get("code", [])
        if code["inlined"] != "(line guessed)"
        if code["line"] and "examples/kernels/" in code["line"][0]
        for address in code["addresses"]
    }
    places: Counter[Place] = Counter()
    for path in profile["paths"]:
        for address, count, _ in path["samples"]["hits"]:
            if own := lines.get(tuple(address or ())):
                places[own] += count
    return places


def largest_gap(sides: list[Counter[Place]], key: slice) -> float:
    shares: list[Counter[tuple]] = [Counter(), Counter()]
    for share, side in zip(shares, sides):
        side = Counter({it: count for it, count in side.items() if it[2] > 0})
        for it, count in side.items():
            share[it[key]] += 100 * count / side.total()
    return max(abs(shares[0][it] - shares[1][it]) for it in shares[0] | shares[1])


def main(program: str, tool: str) -> None:
    print("The largest difference from perf in any share, in points")
    for kernel in KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            data, profile = f"{folder}/perf.data", f"{folder}/run.json"
            record = ["perf", "record", "-e", "cpu-clock:u", "-F", "4001", "-o", data]
            settings = {"HPC_TIMER_SAMPLE": "4999Hz", "HPC_TIMER_OUT": profile}
            output(*record, program, kernel, env=os.environ | settings)
            output(tool, "resolve", profile)
            sides = [by_perf(data, program), by_us(profile)]
        functions, lines = largest_gap(sides, slice(0, 2)), largest_gap(sides, slice(1, 3))
        print(f"  {kernel:<10} functions {functions:.1f}  lines {lines:.1f}  of {sides[1].total()} samples")


if __name__ == "__main__":
    main(*map(os.path.realpath, sys.argv[1:3]))
