#!/usr/bin/python3
"""What the BPF source costs the tasks on Linux's driver for Alder Lake, and what sampling loses.

Time in the lab is counted in instructions, so these are ratios of instructions, and say nothing of cycles. All of a
guest's CPUs share that time, so grouptop's own process is kept from running while a slowdown is measured.
Both ends of each pipe are on one big core. Exits 1 if a target is missed.
"""
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from counting import BUILD, GROUPTOP, judge, missed

LAB = Path(__file__).resolve().parents[1] / "lab"
LOOPS = 30000
NS_AN_INSTRUCTION = 4
CALLS = "syscalls:sys_enter_getppid"
BATCH = "grouptop -b -o /dev/null --attribution bpf"
MONITORS = {
    "default group": BATCH,
    "default screen": "drive 132x40 sleep:999 -- grouptop",
    "-P waits": f"{BATCH} -P waits",
    "-P topdown": f"{BATCH} -P topdown",
    "--details": f"{BATCH} -P waits --details",
}
BOUNDED = list(MONITORS)[1:-1]
PIPE = "taskset -c 0 perf bench sched pipe -l {} 2>&1 | grep usecs/op"
PERF = "taskset -c 1 perf stat -o /dev/null -e '{cycles,instructions,cache-misses,branch-misses}' --"
# By the arguments of `storm`, whose phases differ eightfold in instructions and fourfold in calls.
STORMS = {"steady": "1 1", "four tasks": "1 2", "1 ms": "1 1 1", "4 ms": "1 1 4", "16.7 ms": "1 1 16.7"}
ROUNDS = 4


def in_lab(machine: str, script: str) -> list[str]:
    perf = subprocess.check_output([LAB / "lab", "perf"], text=True).strip()
    files = [perf, GROUPTOP, LAB / "wait-for", *(BUILD / "workloads" / name for name in ("drive", "storm", "work"))]
    options = [word for file in files for word in ("-a", str(file))]
    return subprocess.check_output([LAB / "lab", "-m", machine, "-t", "900", *options, script], text=True).splitlines()


def beside(monitor: str, bound: int) -> str:
    """The first loops use up what the bound lets a burst have."""
    return f"""taskset -c 1 {monitor} -d 999 --max-overhead {bound} 2>/dev/null &
        wait-for program grouptop; wait-for counting $(pidof grouptop); sleep 1
        {PIPE.format(LOOPS // 3)} >/dev/null; {PIPE.format(LOOPS)}
        kill $(pidof grouptop) $! 2>/dev/null; wait 2>/dev/null; while pidof grouptop >/dev/null; do sleep 0.1; done"""


def slowdowns(machine: str, runs: list[tuple[str, int]]) -> dict[tuple[str, int], float]:
    scripts = {("alone", 0): PIPE.format(LOOPS)} | {run: beside(MONITORS[run[0]], run[1]) for run in runs}
    if machine == "alderlake":
        scripts["perf stat", 0] = f"{PERF} {PIPE.format(LOOPS)}"
    lines = [line for line in in_lab(machine, "\n".join(scripts.values())) if "usecs/op" in line]
    times = dict(zip(scripts, (float(line.split()[0]) for line in lines), strict=True))
    alone = times.pop(("alone", 0))
    for (name, bound), time in times.items():
        added = (time - alone) * 1000 / NS_AN_INSTRUCTION / 2
        print(f"  {machine:<9} {name:<14} bound {bound}: {added:5.0f} instructions a switch; {time / alone:.3f} times")
    return {run: time / alone for run, time in times.items()}


def estimates(machine: str) -> dict[tuple[str, str], list[tuple[float, bool]]]:
    """By storm and member: how far off each task's estimate is, and whether the truth is within its error."""
    script = "\n".join(f"taskset -c 1 grouptop -e cycles,runqueue_time,{CALLS} --attribution bpf --max-overhead 2 "
                       f"--summary --view thread --format json -o /tmp/run -- taskset -c 0 storm {arguments} "
                       ">/tmp/truth 2>/dev/null; cat /tmp/run; xargs -0 </tmp/truth | tr '\\n' ' '; echo"
                       for arguments in list(STORMS.values()) * ROUNDS)
    lines = [line for line in in_lab(machine, script) if line.startswith("{")]
    found: dict[tuple[str, str], list[tuple[float, bool]]] = {}
    for name, run, truths in zip(list(STORMS) * ROUNDS, lines[::2], lines[1::2], strict=True):
        rows = {row["pid"]: row for row in json.loads(run)["rows"]}
        for truth in map(json.loads, truths.split()):
            row = rows[truth["pid"]]
            entries = [entry for entry in row["counts"] if entry["pmu"] == "all"]
            known = {"cycles": 4 * row["cpu_ns"], "run queue": truth["wait_ns"], "calls": truth["calls"]}
            for (member, true), entry in zip(known.items(), entries, strict=True):
                off = abs(entry["value"][0] - true)
                found.setdefault((name, member), []).append((100 * off / true, off <= (entry["error"][0] or 0)))
    for (name, member), results in found.items():
        errors = [error for error, _ in results]
        print(f"  {machine:<9} {name:<10} {member:<9} median {median(errors):4.1f}%  worst {max(errors):4.1f}%  "
              f"truth inside {sum(inside for _, inside in results)}/{len(results)}")
    return found


def main() -> int:
    bounded = [(name, 2) for name in BOUNDED]
    with ThreadPoolExecutor(2) as pool:
        plain = pool.submit(slowdowns, "alderlake", [(name, 0) for name in MONITORS] + bounded + [("--details", 2)])
        slow = {machine: pool.submit(slowdowns, machine, bounded) for machine in ("trap2", "trap35")}
        found = {machine: pool.submit(estimates, machine) for machine in ("alderlake", "trap35")}
    for run in bounded:
        judge(f"{run[0]}, bound 2 (limit: perf stat)", plain.result()[run], plain.result()["perf stat", 0])
        judge(f"{run[0]}, bound 2, reads of 35 us", slow["trap35"].result()[run], 1.15)
    slow["trap2"].result()
    for name, most in ("default group", 1.25), ("default screen", 1.35), ("-P topdown", 1.8):
        judge(f"{name}, no bound", plain.result()[name, 0], most)
    judge("--details / -P waits, no bound", plain.result()["--details", 0] / plain.result()["-P waits", 0], 1.25)
    for machine, future in found.items():
        results = [result for each in future.result().values() for result in each]
        judge(f"{machine}: worst error of a sampled task", max(error for error, _ in results), 5, "%")
        judge(f"{machine}: truth outside the error", 100 * sum(not inside for _, inside in results) / len(results),
              10, "%")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
