#!/usr/bin/python3
"""What -r adds to a run of `true`, beside perf stat -r; and how often --compare is misled by chance. 1 on a miss."""
import json
import os
import shutil
import subprocess
import sys
import time
from statistics import median

from counting import GROUPTOP, judge, missed

RUNS = 1000
ROUNDS = 9
EVENTS = "{task-clock,page-faults,context-switches,cpu-migrations}"
TRUE = shutil.which("true")


def alone(runs):
    for _ in range(runs):
        os.waitpid(os.posix_spawn(TRUE, [TRUE], os.environ), 0)


def under(*monitor):
    return lambda runs: subprocess.check_call([*monitor, "-r", str(runs), "-o", "/dev/null", "-e", EVENTS, "--", TRUE])


def microseconds(run):
    """Of one run. Starting up is part of it."""
    began = time.perf_counter()
    run(RUNS)
    return (time.perf_counter() - began) / RUNS * 1e6


def finds_a_change(*options):
    found = subprocess.run([GROUPTOP, "--format", "json", *options, "--compare", "ls /usr", "ls /usr"], check=True,
                           capture_output=True)
    results = json.loads(found.stdout)["commands"][1]["results"]
    return any(result.get("change", {}).get("significant") for result in results.values())


def main():
    ways = alone, under(GROUPTOP), under("perf", "stat")
    bare, ours, theirs = map(median, zip(*([microseconds(way) for way in ways] for _ in range(ROUNDS))))
    print(f"  true takes {bare:.0f} us; grouptop adds {ours - bare:.0f} us, and perf stat {theirs - bare:.0f} us")
    judge("time added to a run, grouptop / perf stat", (ours - bare) / (theirs - bare), 1)
    for options in ("-r", "10"), ("--max-time", "0.3"):
        changes = sum(finds_a_change(*options) for _ in range(100))
        judge(f"changes in 100 comparisons with itself, {' '.join(options)}", changes, 10)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
