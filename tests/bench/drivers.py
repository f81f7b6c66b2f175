#!/usr/bin/python3
"""What the BPF source adds to a context switch with hardware counters, on Linux's driver for Alder Lake.

Time in the lab is counted in instructions, so these are ratios of instructions, and say nothing of cycles.
Both ends of `perf bench sched pipe` are on one big core. Exits 1 if a target is missed.
"""
import subprocess
import sys
from pathlib import Path

from counting import GROUPTOP, judge, missed

LAB = Path(__file__).resolve().parents[1] / "lab/lab"
LOOPS = 3000  # that the targets are for. The benchmark's own fork and exit are then an eighth of its time.
LONG_LOOPS = 30000
NS_AN_INSTRUCTION = 4
MONITORS = {
    "alone": "",
    "default group": "grouptop -b -o /dev/null --attribution bpf --",
    "top-down": "grouptop -b -o /dev/null --attribution bpf -P topdown --",
    "perf stat": "perf stat -o /dev/null -e '{cycles,instructions,cache-misses,branch-misses}' --",
}
TARGETS = {"default group": 1.25, "top-down": 1.75}


def microseconds_a_loop(loops):
    script = "\n".join(f"taskset -c 1 {monitor} taskset -c 0 perf bench sched pipe -l {loops} 2>&1 | grep usecs/op"
                       for monitor in MONITORS.values())
    perf = subprocess.check_output([LAB, "perf"], text=True).strip()
    lines = subprocess.check_output([LAB, "-m", "alderlake", "-t", "600", "-a", perf, "-a", GROUPTOP, script],
                                    text=True).splitlines()
    return dict(zip(MONITORS, (float(line.split()[0]) for line in lines), strict=True))


def main():
    short, long = microseconds_a_loop(LOOPS), microseconds_a_loop(LONG_LOOPS)
    for name in list(MONITORS)[1:]:
        added = (long[name] - long["alone"]) * 1000 / NS_AN_INSTRUCTION / 2
        print(f"  {name:<14} {added:5.0f} instructions a switch; {short[name] / short['alone']:.2f} times slower over "
              f"{LOOPS} loops, {long[name] / long['alone']:.2f} over {LONG_LOOPS}")
    for name, most in TARGETS.items():
        judge(f"perf bench sched pipe slowed, {name}", short[name] / short["alone"], most)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
