#!/usr/bin/python3
"""What the vendors' tables cost to read, and the top-down tree to count, beside perf. Exits 1 if a target is missed."""
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from counting import BUILD, GROUPTOP, judge, missed

TESTS = Path(__file__).resolve().parents[1]
LAB = TESTS / "lab/lab"
sys.path.append(str(TESTS / "e2e"))

import own_tables  # noqa: E402

ROUNDS = 21
INTERVALS = 3
# Not --explain, which always reads the tables, to say what they have.
BRIEF_RUN = ("-n", "1", "-d", "0.01", "-o", "/dev/null", "-C", "0", "-e", "task-clock")
TREE = f"grouptop --tables x86/.. -b -o /dev/null -n {INTERVALS} --td-level 3 -p $target"
MONITORS = {
    "BPF source": f"{TREE} --attribution bpf",
    "per-thread source": f"{TREE} --attribution thread",
    "perf stat": f"perf stat -o /dev/null -I 1000 --interval-count {INTERVALS} --per-thread -M TopdownL3 -p $target",
}


def ask_lab(what):
    return subprocess.check_output([LAB, what], text=True).strip()


def start(*args):
    """Milliseconds, and peak RSS in MB. time(1) is a small parent, whose own RSS does not show."""
    began = time.perf_counter()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", GROUPTOP, *args], capture_output=True, text=True, check=True)
    return (time.perf_counter() - began) * 1000, int(result.stderr.split()[-1]) / 1000


def reading(folder, tables):
    root = own_tables.sysroot(folder / "root", {"cpu": (4, None)}, model=0x8F)
    common = ("--sysroot", root, "--tables", tables, *BRIEF_RUN, "-e")
    runs = [[start(*common, event) for event in ("cpu/event=0xd1,umask=0x20/", "mem_load_retired.l3_miss")]
            for _ in range(ROUNDS)]
    plain, named = ([median(run[which][figure] for run in runs) for figure in (0, 1)] for which in (0, 1))
    judge("start with a vendor event, on Sapphire Rapids' tables", named[0] - plain[0], 50, " ms more")
    judge("peak RSS of the same", named[1] - plain[1], 20, " MB more")

    # Reading them would set the map's time of access.
    copy = shutil.copytree(Path(tables) / "x86/sapphirerapids", folder / "copy/x86/sapphirerapids").parent
    mapfile = shutil.copy(Path(tables) / "x86/mapfile.csv", copy)
    was_read = []
    for event in "cycles,cpu/event=0xd1,umask=0x20/", "mem_load_retired.l3_miss":
        os.utime(mapfile, (0, time.time()))
        start("--sysroot", root, "--tables", copy.parent, *BRIEF_RUN, "-P", "topdown", "-e", event)
        was_read.append(os.stat(mapfile).st_atime > 0)
    judge("tables read by a run that names no vendor event", was_read[0] or not was_read[1], 0)


def counting(folder, tables):
    shutil.copytree(Path(tables) / "x86/alderlake", folder / "x86/alderlake")
    shutil.copy(Path(tables) / "x86/mapfile.csv", folder / "x86")
    script = "ulimit -n 500000; mkfifo up; tasks pool 200 1 >up & target=$!; read -r _ <up\n" + "\n".join(
        f"time -f 'cost %U %S' {monitor} || echo failed" for monitor in MONITORS.values())
    output = subprocess.check_output([LAB, "-m", "alderlake", "-t", "1800", "-a", ask_lab("perf"), "-a", GROUPTOP, "-a",
                                      BUILD / "workloads/tasks", "-a", folder / "x86", script], text=True)
    if "failed" in output:
        sys.exit(output)
    seconds = dict(zip(MONITORS, (sum(map(float, line.split()[1:])) for line in output.splitlines()
                                  if line.startswith("cost ")), strict=True))
    for name, cost in seconds.items():
        print(f"  {name:<20} {cost:6.2f} s of the lab's CPU")
    for name in list(MONITORS)[:-1]:
        judge(f"level 3 for 200 threads, {name} / perf stat", seconds[name] / seconds["perf stat"], 1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(folder), ask_lab("tables"))
        counting(Path(folder), ask_lab("tables"))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
