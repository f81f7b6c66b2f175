#!/usr/bin/python3
"""soak.py SECONDS [SOURCE]...: the screen at -d 0.05 under churn, while groups are edited and views switched.

The sources run side by side, for a minute and then SECONDS more.
It fails on a crash, a hang, or descriptors or memory that do not stay level.
"""
import itertools
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import GROUPTOP, Terminal, workload
from harness.process import Processes

CHURN = workload("turnover")
VIEWS = ("1", "2", "3", "4", "2", "1")
# Options, and the views that keep to that source.
SOURCES = {
    "bpf": (("--attribution", "bpf"), VIEWS),
    "thread": (("--attribution", "thread"), ("2", "1")),
    "cpu": (("--attribution", "thread", "--view", "cpu"), ("o", "mm", "3")),
    "launch": (("--attribution", "thread", "--", CHURN), ("1",)),
    "switching": (("--attribution", "thread"), VIEWS),
}
ADDED = "{minor-faults,major-faults}"
WARM_UP_SECONDS = 60  # until the history for rewinding is full: 1,000 intervals at most
# What is allowed between the first quarter of the rest and the last.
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
    samples, warm = [], time.monotonic() + WARM_UP_SECONDS
    shown.wait("total")
    for view, toggle in zip(itertools.cycle(views), itertools.cycle("tfuwrd>")):
        edit_groups(shown)
        shown.press(view, toggle, "Down")
        dwell(shown, 0.3)
        shown.press("[", "[", "Space")
        dwell(shown, 0.2)
        if time.monotonic() > warm:
            samples.append(usage(shown.process.pid))
        if time.monotonic() > warm + seconds and len(samples) >= 8:
            return samples


def stays_level(what, values, allowed):
    """By the peak of each quarter, since the view and the number of live threads move both from moment to moment."""
    quarters = [max(values[len(values) * i // 4:len(values) * (i + 1) // 4]) for i in range(4)]
    level = quarters[3] <= quarters[0] * allowed
    print(f"  {what}, peak by quarter: {quarters}{'' if level else '  GROWS'}")
    return level


def soak(source, seconds, folder):
    options, views = SOURCES[source]
    processes = Processes({"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}, folder)
    try:
        shown = Terminal(processes, [GROUPTOP, "-d", "0.05", "-P", "software", *options], size=(200, 30))
        descriptors, memory = zip(*exercise(shown, views, seconds))
        shown.press("q")
        status = shown.wait_exit()
        shown.hang_up()
    finally:
        processes.end()
    print(f"{source}: {len(memory)} rounds, exit status {status}")
    # Quitting ends a command with SIGTERM, and its status is passed on.
    passed = all([status in ((0, 143) if CHURN in options else (0,)),
                  stays_level("descriptors", descriptors, MORE_DESCRIPTORS), stays_level("KiB", memory, MORE_MEMORY)])
    sys.stdout.flush()
    return passed


def main():
    sources, churn = sys.argv[2:] or SOURCES, Processes({}, None)
    sys.stdout.reconfigure(line_buffering=False)  # so that each source's report comes in one piece
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(len(sources)) as pool:
        try:
            churn.start(CHURN)
            runs = [pool.submit(soak, source, float(sys.argv[1]), folder) for source in sources]
            return 0 if all([run.result() for run in runs]) else 1
        finally:
            churn.end()


if __name__ == "__main__":
    sys.exit(main())
