"""The HTML page. This makes the pages, and the tests in `page/` use them in Chromium."""

import json
import shutil

from support import FIXTURE, HERE, Case

HOSTILE = "</script><img src=x onerror=alert(1)><!--"


class Page(Case):
    def edited(self, name, edit, source="kernels.json"):
        profile = json.loads((self.folder / source).read_text())
        edit(profile)
        (self.folder / name).write_text(json.dumps(profile))

    def test_in_chromium(self):
        shutil.copy(FIXTURE.with_name("machine-v1.json"), self.folder / "machine.json")
        shutil.copy(FIXTURE.with_name("profile-v1-sampled.json"), self.folder / "sampled.json")
        shutil.copytree(FIXTURE.with_name("trace-v2"), self.folder / "ring", ignore=shutil.ignore_patterns("*.json"))
        self.shell("kernels matmul cg multigrid transpose --size 40 --threads 2", out="kernels.json", counters="os")
        self.mpi("openmpi", "-n 4 jacobi. --size 200 --sweeps 40 --slow-rank 2", trace="ranks")
        self.shell("kernels transpose cg --size 20 --threads 2", trace="counted", counters="os")
        self.shell("kernels matmul --size 80 --threads 2", out="unresolved.json", sample="2kHz")
        # So many threads leave each room for only a few thousand blocks.
        self.mpi("openmpi", "-n 1 scenario timeline : -n 1 scenario 'short threads'", trace="dense")
        self.shell("scenario timeline", out="limit.json", trace="limit", trace_limit="100kB")

        def faster_baseline(profile):
            for path in profile["paths"]:
                if profile["regions"][path["region"]]["name"] == "matmul":
                    path["outermost"]["inclusive_ns"] //= 2
            next(it for it in profile["regions"] if it["name"] == "multigrid")["name"] = "gone"

        def new_caller(profile):
            name = lambda path: profile["regions"][path["region"]]["name"]
            dot = max((it for it in profile["paths"] if name(it).endswith("dot")), key=lambda it: it["exclusive_ns"])
            check = next(at for at, it in enumerate(profile["paths"]) if name(it) == "check")
            profile["paths"].append(dot | {"parent": check})

        def repeat(number, slowdown):
            def edit(profile):
                profile["run"]["start_unix_s"] += number
                for path in profile["paths"]:
                    factor = 1 + number % 3 / 100 + slowdown * (profile["regions"][path["region"]]["name"] == "exchange")
                    path["outermost"]["inclusive_ns"] = int(path["outermost"]["inclusive_ns"] * factor)
                    path["over_ranks"] |= {key: int(time * factor) for key, time in path["over_ranks"].items() if key.endswith("_ns")}

            return edit

        def hostile(profile):
            for number, named in enumerate(profile["regions"] + profile["threads"]):
                named.update(name=f"{HOSTILE}{number}", file=HOSTILE, function=False)
            profile["run"].update(program=HOSTILE, cpu=HOSTILE, metadata={HOSTILE: HOSTILE})

        def many(profile):
            region = profile["regions"][0]
            profile.update(regions=[region | {"name": f"r{it}"} for it in range(12_100)], notes=[])
            path = next(it for it in profile["paths"] if it.get("parent") is None)
            calls = lambda time: {"count": 1, "open": 0, "untimed": 0, "inclusive_ns": time}
            lasting = lambda time: path | {"outermost": calls(time), "exclusive_ns": time, "threads": []}
            profile["paths"] = [lasting(100_000 + it) | {"region": it} for it in range(12_100)]

        def deep(profile):
            many(profile)
            profile["paths"] = [it | {"parent": at - 1 if at else None} for at, it in enumerate(profile["paths"][29::-1])]

        def drifting(profile):
            path = next(it for it in profile["paths"] if it.get("parent") is None)
            slices = [[100 + it, 2, 2_000_000 + 100_000 * it] for it in range(41) if it != 20]
            first = {"start_ns": 0, "calls": 1, "sum_ns": 1_000_000}
            path["outermost"].update(count=81, history={"first": first, "width_ns": 1e7, "slices": slices})
            profile.update(paths=[path], notes=[])
            profile["run"]["queued_ns"] = 0

        self.shell("scenario return", out="small.json")
        self.edited("drift.json", drifting, "small.json")
        self.edited("deep.json", deep, "small.json")
        self.edited("many.json", many, "small.json")
        for number in range(6):
            side = ["before", "after"][number // 3]
            (self.folder / side).mkdir(exist_ok=True)
            self.edited(f"{side}/{number}.json", repeat(number, number // 3), FIXTURE.with_name("trace-v2") / "profile.json")
        self.edited("old.json", faster_baseline)
        self.edited("caller.json", new_caller)
        self.edited("hostile.json", hostile)
        self.edited("empty.json", lambda profile: profile.update(paths=[], regions=[], notes=[]))
        for name, inputs in {
            "kernels": "kernels.json --machine machine.json",
            "changes": "kernels.json --baseline old.json",
            "hostile": "hostile.json --machine machine.json --baseline old.json",
            "caller": "caller.json --baseline kernels.json",
            "empty": "empty.json",
            "ranks": "ranks",
            "ring": "ring",
            "sampled": "sampled.json",
            "unresolved": "unresolved.json",
            "counted": "counted",
            "dense": "dense",
            "limit": "limit.json limit",
            "repeats": "after --baseline before",
            "deep": "deep.json",
            "many": "many.json",
            "drift": "drift.json",
        }.items():
            self.shell(f"hpc-timer html {inputs} -o {name}.html")
        for inputs, cause in {"kernels.json ranks": "is not of the run", "ranks --to 1ms -b ranks": "whole runs"}.items():
            self.assertSays(self.shell(f"hpc-timer html {inputs}", check=False).stderr, cause)
        self.shell("hpc-timer html ring --from 3ms --to 5ms -o window.html")
        self.assertIn("In the whole run, (start-up) on rank 1 caused", (self.folder / "window.html").read_text())
        self.shell(f"node {HERE}/page/all.js", deadline=900)
