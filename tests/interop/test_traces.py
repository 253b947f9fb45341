"""Each export of a trace, in its real reader: its events, their nesting, and its messages."""

import json
import re
from collections import Counter, defaultdict

from support import HERE, LAUNCHERS, Case

RANKS, ROUNDS = 3, 3
MESSAGES = 4 * RANKS * ROUNDS
SIZES = {"one": 1, "two": 2, "three": 3, "four": 4}
# A measured offset is off by up to half a round trip, which can be more than a message takes.
AT_MOST_A_SMALL_MOVE = r"\A(.*moved by up to ([\d.]+ [nµu]s|\d\.\d+ ms), .*\n)?\Z"


class Exports(Case):
    def record(self, program):
        """Gives the calls of each region, by its name."""
        self.shell("rm -rf trace")
        if program == "timeline":
            self.shell("scenario timeline", trace="trace", out="live.json", trace_buffer="100kB", counters="page-faults")
        else:
            self.mpi("openmpi", f"-n {RANKS} scenario. messages", trace="trace", out="live.json")
        calls = Counter()
        for row in self.rows("live.json").values():
            calls[row["name"]] += int(row["calls"])
        return calls

    def export(self, format, name):
        self.assertRegex(self.shell(f"hpc-timer export trace --format {format} -o {name}").stderr, AT_MOST_A_SMALL_MOVE)

    def assertCalls(self, found, expected):
        """Formats without quoting show an awkward name with escapes."""
        plain = lambda calls: sorted((name.split(":")[0], count) for name, count in calls.items() if name != "(trace flush)")
        self.assertEqual(plain(found), plain(expected))

    def test_chrome_in_devtools_and_in_speedscope(self):
        for program in ["timeline", "messages"]:
            expected = self.record(program)
            self.export("chrome", "trace.json")
            read = json.loads(self.shell(f"node {HERE}/read_chrome_trace.js trace.json").stdout)
            self.assertCalls(read["calls"], expected)
            if program == "timeline":
                self.assertEqual(set(read["callers"]["step"]), {"work[0]", "work[1]"})
                self.assertEqual(read["threads"], ["scenario: main", 'scenario: a "worker"'])
                self.assertIn("work[1]", read["speedscope"])
            else:
                self.assertEqual((read["threads"], read["flows"]), ([f"rank {it}: main" for it in range(RANKS)], MESSAGES))
                self.assertIn("MPI_Barrier", read["speedscope"])

    def test_paraver(self):
        for program in ["timeline", "messages"]:
            expected = self.record(program)
            self.export("paraver", "t.prv")
            self.shell("ptd comprovar -e t.prv")
            header, *lines = (self.folder / "t.prv").read_text().splitlines()
            records = [[int(it) for it in line.split(":")] for line in lines if not line.startswith("c")]
            counted = self.shell("ptd comptar --all t.prv").stdout
            self.assertRegex(counted, rf"\b{sum(it[0] == 2 and 70000001 in it[6::2] for it in records)}\b")

            # `ptd` takes unsorted times and undefined threads.
            length, threads = re.search(r"\):(\d+)_ns:.*\((.*)\),1", header).groups()
            threads = [int(task.split(":")[0]) for task in threads.split(",")]
            times = [record[5] for record in records]
            self.assertTrue(times == sorted(times) and (records[0][0], times[0]) == (2, 0) and times[-1] <= int(length))
            self.assertTrue(all(1 <= it[4] <= threads[it[3] - 1] for it in records))
            self.assertIn(f"LEVEL THREAD SIZE {sum(threads)}\n", (self.folder / "t.row").read_text())

            legend = (self.folder / "t.pcf").read_text().split("VALUES\n")[1].split("\n\n")[0]
            names = dict(line.split(" ", 1) for line in legend.splitlines())
            calls, stacks = Counter(), defaultdict(list)
            for record in (it for it in records if it[0] == 2 and it[6] == 70000001):
                if record[7]:
                    stacks[record[1]].append(record[7])
                    calls[names[str(record[7])]] += 1
                else:
                    stacks[record[1]].pop()
            self.assertCalls(calls, expected)
            self.assertFalse(any(stacks.values()))
        messages = [record for record in records if record[0] == 3]
        self.assertEqual(Counter(it[13] for it in messages), {size: RANKS * ROUNDS for size in SIZES.values()})
        self.assertTrue(all(it[9] == it[3] % RANKS + 1 and it[5] <= it[11] for it in messages))

    def test_otf2(self):
        for program in ["timeline", "messages"]:
            expected = self.record(program)
            self.export("otf2", "archive")
            printed = self.shell("otf2-print --show-all -Werror archive/traces.otf2")
            self.assertNotIn("INVALID", printed.stdout)
            self.assertEqual(printed.stderr, "")
            calls, stacks = Counter(), defaultdict(list)
            for kind, location, name in re.findall(r'^(ENTER|LEAVE) +(\d+) +\d+ +Region: "(.*?)" <\d+>$', printed.stdout, re.M | re.S):
                if kind == "ENTER":
                    stacks[location].append(name)
                    calls[name] += 1
                else:
                    self.assertEqual(stacks[location].pop(), name)
            self.assertCalls(calls, expected)
            self.assertFalse(any(stacks.values()))

        kinds = Counter(re.findall(r"^(MPI_\w+|METRIC|PARAMETER_STRING) +\d+ +\d+ ", printed.stdout, re.M))
        per_round = RANKS * ROUNDS
        barriers = dict(MPI_COLLECTIVE_BEGIN=per_round + RANKS, MPI_COLLECTIVE_END=per_round + RANKS)
        self.assertEqual(kinds, dict(MPI_SEND=MESSAGES, MPI_RECV=MESSAGES, METRIC=per_round, PARAMETER_STRING=per_round) | barriers)
        sends = re.findall(r"^MPI_SEND +(\d+) +\d+ +Receiver: (\d+) ", printed.stdout, re.M)
        self.assertTrue(all(int(to) == (int(rank) + 1) % RANKS for rank, to in sends))
        drawn = self.shell("QT_QPA_PLATFORM=offscreen /usr/bin/vite -f archive/traces.otf2 -e drawn.svg")
        self.assertNotIn("INVALID", drawn.stdout + drawn.stderr)
        self.assertGreater((self.folder / "drawn.svg").read_text().count("<rect"), RANKS)

    def test_otf2_keeps_a_collective_with_a_region_inside(self):
        self.mpi("openmpi", "-n 2 scenario. operation", trace="trace")
        self.export("otf2", "archive")
        printed = self.shell("otf2-print -Werror archive/traces.otf2").stdout
        self.assertIn('Region: "operation"', printed)
        self.assertEqual(len(re.findall(r"^MPI_COLLECTIVE_END .*ALLREDUCE", printed, re.M)), 2)


class Messages(Case):
    def arrows(self):
        """Each message's size, and the time and the outermost region at each of its ends."""
        done = self.shell("hpc-timer export trace --format chrome -o -")
        events = json.loads(done.stdout)["traceEvents"]
        begins = [it for it in events if it["ph"] == "B" and it["name"] in SIZES]
        inside = lambda end: [it["name"] for it in begins if it["pid"] == end["pid"] and it["ts"] <= end["ts"]][-1]
        starts, ends = ([it for it in events if it["ph"] == phase] for phase in "sf")
        self.assertEqual(len(starts), MESSAGES)
        for start, end in zip(starts, ends):
            self.assertEqual([SIZES[inside(start)], SIZES[inside(end)]], [start["args"]["bytes"]] * 2)
            self.assertLessEqual(start["ts"], end["ts"])
        return done.stderr

    def test_messages_are_matched_and_a_planted_skew_is_measured_away(self):
        for library in LAUNCHERS:
            # One rank's clocks are a minute behind, and lose a tenth of a second in each second.
            skewed = "-n 1 faketime -f '-60s x0.9' scenario. messages"
            self.mpi(library, f"-n {RANKS - 1} scenario. messages : {skewed}", trace="trace", clock="os", mpi="align")
            self.assertRegex(self.arrows(), AT_MOST_A_SMALL_MOVE)
            self.shell("rm -r trace")

    def test_by_default_an_offset_is_measured_at_the_end(self):
        for library in LAUNCHERS:
            skewed = "-n 1 faketime -f -60s scenario. messages"
            self.mpi(library, f"-n {RANKS - 1} scenario. messages : {skewed}", trace="trace", clock="os")
            self.assertNotRegex(self.arrows(), r"wall clocks|left out|moved by up to [\d.]+ s")
            self.shell("rm -r trace")

    def test_without_a_measurement_messages_still_put_ranks_in_order(self):
        skewed = "-n 1 faketime -f -1s scenario. messages"
        self.mpi("openmpi", f"-n {RANKS - 1} scenario. messages : {skewed}", trace="trace", clock="os", mpi="files")
        self.assertRegex(self.arrows(), r"(?s)only by their wall clocks.*moved by up to (9\d\d ms|1.0\d s)")

    def test_a_jobs_trace_gives_its_reduced_profile(self):
        for library in LAUNCHERS:
            self.mpi(library, "-n 4 jacobi. --size 40 --sweeps 20", trace="trace", out="live.json")
            self.assertEqual(self.figures("trace"), self.figures("live.json"))

    def figures(self, source):
        return {path: [it[key] for key in ["calls", "inclusive_ns", "exclusive_ns", "bytes"]] for path, it in self.rows(source).items()}
