#!/usr/bin/python3
"""soak.py SECONDS [SOURCE]...: the screen at -d 0.05 under churn, while groups are edited and views switched.

Each source runs for SECONDS. It fails on a crash, a hang, or descriptors or memory that do not stay level.
"""
import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import GROUPTOP, Terminal, workload
from harness.process import Processes

CHURN = workload("turnover")
VIEWS = ("1", "2", "3", "4", "2", "1")
# Options, and the views that keep to that source.
SOURCES = {
    "bpf": (("--attribution", "bpf"), VIEWS),
    "thread": (("--attribution", "thread"), ("2", "1")),
    "cpu": (("--attribution", "thread", "--view", "cpu"), ("o", "m", "3")),
    "launch": (("--attribution", "thread", "--", CHURN), ("1",)),
    "switching": (("--attribution", "thread"), VIEWS),
}
ADDED = "{minor-faults,major-faults}"
# What is allowed between the second quarter of the run and the last. The first is for filling the history.
MORE_DESCRIPTORS = 1.10
MORE_MEMORY = 1.10


def edit_groups(shown):
    shown.press("a", ADDED, "Enter")
    shown.wait(lambda screen: any("│" in line and "major-faults" in line for line in screen.lines[:8]))
    dwell(shown, 0.3)
    shown.press("X", "End", "Enter")
    shown.wait(lambda screen: "major-faults" not in screen)


def dwell(shown, seconds):
    end = time.monotonic() + seconds
    shown.wait(lambda _: time.monotonic() > end)
    shown.output = b""


def usage(pid):
    """Open descriptors, and resident KiB."""
    status = Path(f"/proc/{pid}/status").read_text()
    return len(os.listdir(f"/proc/{pid}/fd")), int(status.split("VmRSS:")[1].split()[0])


def exercise(shown, views, seconds):
    samples, end = [], time.monotonic() + seconds
    shown.wait("total")
    for view, toggle in zip(itertools.cycle(views), itertools.cycle("tfuwrd>")):
        edit_groups(shown)
        shown.press(view, toggle, "Down")
        dwell(shown, 0.3)
        shown.press("[", "[", "Space")
        dwell(shown, 0.2)
        samples.append(usage(shown.process.pid))
        if time.monotonic() > end and len(samples) >= 8:
            return samples


def stays_level(what, values, allowed):
    """By the mean of each quarter, since the number of live threads and the view move both from moment to moment."""
    quarters = [statistics.mean(values[len(values) * i // 4:len(values) * (i + 1) // 4]) for i in range(4)]
    level = quarters[3] <= quarters[1] * allowed
    print(f"  {what} by quarter: {[round(each) for each in quarters]}{'' if level else '  GROWS'}", flush=True)
    return level


def soak(source, seconds, folder):
    options, views = SOURCES[source]
    processes = Processes({"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}, folder)
    try:
        if CHURN not in options:
            processes.start(CHURN)
        shown = Terminal(processes, [GROUPTOP, "-d", "0.05", "-P", "software", *options], size=(200, 30))
        descriptors, memory = zip(*exercise(shown, views, seconds))
        shown.press("q")
        status = shown.wait_exit()
        shown.hang_up()
    finally:
        processes.end()
    print(f"{source}: {len(memory)} rounds, exit status {status}")
    # Quitting ends a command with SIGTERM, and its status is passed on.
    return all([status in ((0, 143) if CHURN in options else (0,)),
                stays_level("descriptors", descriptors, MORE_DESCRIPTORS), stays_level("KiB", memory, MORE_MEMORY)])


def main():
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([soak(source, float(sys.argv[1]), folder) for source in sys.argv[2:] or SOURCES]) else 1


if __name__ == "__main__":
    sys.exit(main())
