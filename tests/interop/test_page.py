"""The HTML page. This makes the pages, and `page.test.js` uses them in Chromium."""

import json

from support import FIXTURE, HERE, Case

HOSTILE = "</script><img src=x onerror=alert(1)><!--"


class Page(Case):
    def edited(self, name, edit, source="kernels.json"):
        profile = json.loads((self.folder / source).read_text())
        edit(profile)
        (self.folder / name).write_text(json.dumps(profile))

    def test_in_chromium(self):
        machine = FIXTURE.with_name("machine-v1.json")
        self.shell("kernels matmul cg multigrid --size 40 --threads 2", out="kernels.json", counters="os")
        self.mpi("openmpi", "-n 4 jacobi. --size 200 --sweeps 40 --slow-rank 2", trace="ranks")

        def faster_baseline(profile):
            for path in profile["paths"]:
                if profile["regions"][path["region"]]["name"] == "matmul":
                    path["outermost"]["inclusive_ns"] //= 2
            next(it for it in profile["regions"] if it["name"] == "multigrid")["name"] = "gone"

        def hostile(profile):
            for number, named in enumerate(profile["regions"] + profile["threads"]):
                named.update(name=f"{HOSTILE}{number}", file=HOSTILE, function=False)
            profile["run"].update(program=HOSTILE, cpu=HOSTILE, metadata={HOSTILE: HOSTILE})

        def many_small(profile):
            region, path = profile["regions"][0], next(it for it in profile["paths"] if it.get("parent") is None)
            profile.update(regions=[region | {"name": f"r{it}"} for it in range(2000)], notes=[])
            profile["paths"] = [path | {"region": it} for it in range(2000)]

        def drifting(profile):
            path = next(it for it in profile["paths"] if it.get("parent") is None)
            slices = [[100 + it, 2, 2_000_000 + 100_000 * it] for it in range(41) if it != 20]
            first = {"start_ns": 0, "calls": 1, "sum_ns": 1_000_000}
            path["outermost"].update(count=81, history={"first": first, "width_ns": 1e7, "slices": slices})
            profile.update(paths=[path], notes=[])
            profile["run"]["queued_ns"] = 0

        self.shell("scenario return", out="small.json")
        self.edited("drift.json", drifting, "small.json")
        self.edited("small.json", many_small, "small.json")
        self.edited("old.json", faster_baseline)
        self.edited("hostile.json", hostile)
        self.edited("empty.json", lambda profile: profile.update(paths=[], regions=[], notes=[]))
        for name, inputs in {
            "kernels": f"kernels.json --machine {machine}",
            "changes": "kernels.json --baseline old.json",
            "hostile": f"hostile.json --machine {machine} --baseline old.json",
            "empty": "empty.json",
            "ranks": "ranks",
            "small": "small.json",
            "drift": "drift.json",
        }.items():
            self.shell(f"hpc-timer html {inputs} -o {name}.html")
        for inputs, cause in {"kernels.json ranks": "is not of the run", "ranks --to 1ms -b ranks": "whole runs"}.items():
            self.assertSays(self.shell(f"hpc-timer html {inputs}", check=False).stderr, cause)
        self.shell("hpc-timer report kernels.json --view summary,tree,flat,callers --threshold 0 --width 300 > kernels.txt")
        self.shell(f"node --test {HERE}/page.test.js")
