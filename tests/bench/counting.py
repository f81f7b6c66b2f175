#!/usr/bin/python3
"""What counting costs, beside perf stat, top and htop. Run it as root. Exits 1 if a target is missed.

The target process has THREADS threads, 4 of them busy. A cost is the monitor's user and system time from wait4,
start-up included, over 10 intervals of 1 s: the median of ROUNDS runs, taken in turn with the peers'.
"""
import argparse
import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import namedtuple
from pathlib import Path
from statistics import median

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
GROUPTOP = BUILD / "grouptop"
EVENTS = "{task-clock,page-faults,context-switches,cpu-migrations}"
INTERVALS = 10
Cost = namedtuple("Cost", "cpu rss descriptors")
missed = []


def judge(what, figure, most, unit=""):
    print(f"{what:<58} {figure:8.3f}{unit}  (at most {most:.3g}{unit})  {'ok' if figure <= most else 'MISSED'}")
    if figure > most:
        missed.append(what)


@contextlib.contextmanager
def running(*argv, **options):
    process = subprocess.Popen([str(word) for word in argv], start_new_session=True, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def pool(threads):
    with running(BUILD / "workloads/tasks", "pool", threads, 4, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            sys.exit(f"cannot start {threads} threads")
        yield process.pid


def look(pid):
    """Peak RSS in MB, and descriptors. wait4's RSS would include that of this script, from before the exec."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6, min(len(os.listdir(f"/proc/{pid}/fd")) for _ in range(3))


def reap(process):
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{process.args} failed")
    return usage.ru_utime + usage.ru_stime


def in_batch(*argv):
    with running(*argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(INTERVALS - 1.5)
        seen = look(process.pid)
        return Cost(reap(process), *seen)


@contextlib.contextmanager
def on_terminal(*argv, config=""):
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 132, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / ".config/grouptop").mkdir(parents=True)
        (Path(home) / ".config/grouptop/config").write_text(config)
        env = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        with running(*argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
            yield process, ours
    os.close(ours)
    os.close(theirs)


def drain(terminal, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def on_screen(*argv, **options):
    with on_terminal(*argv, **options) as (process, terminal):
        drain(terminal, INTERVALS + 0.3)
        seen = look(process.pid)
        os.write(terminal, b"q")
        drain(terminal, 0.5)
        return Cost(reap(process), *seen)


def medians(rounds, runs):
    results = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    costs = {name: Cost(*map(median, zip(*(result[name] for result in results)))) for name in runs}
    for name, cost in costs.items():
        print(f"  {name:<28} {cost.cpu:7.3f} s CPU {cost.rss:6.1f} MB {cost.descriptors:6.0f} descriptors")
    return costs


def ours(pid, source):
    return in_batch(GROUPTOP, "-b", "-e", EVENTS, "-p", pid, "-n", INTERVALS, "--attribution", source)


def perf(*args):
    # perf may mount tracefs and leave it, hence the namespace.
    return ["unshare", "-m", "perf", *args]


def key_delay(pid):
    """The slowest answer, in ms, to keys that move the selection, sort and change the view."""
    delays = []
    with on_terminal(GROUPTOP, "-e", EVENTS, "-p", pid, "-d", 60) as (_, terminal):
        drain(terminal, 2)
        for key in [b"\x1bOB", b"\x1bOF", b"\x1bOH", b">", b"<", b"\t", b"\x1b[Z"] * 3:
            start = time.monotonic()
            os.write(terminal, key)
            if not select.select([terminal], [], [], 2)[0]:
                sys.exit(f"no answer to {key}")
            delays.append(1000 * (time.monotonic() - start))
            drain(terminal, 0.2)
    return max(delays)


def threads(rounds):
    with pool(2000) as pid:
        print("2,000 threads")
        cost = medians(rounds, {
            "bpf": lambda: ours(pid, "bpf"),
            "thread": lambda: ours(pid, "thread"),
            "floor": lambda: in_batch(BUILD / "workloads/floor", pid, INTERVALS),
            "perf": lambda: in_batch(*perf("stat", "-I", 1000, "--interval-count", INTERVALS, "--per-thread", "-p", pid,
                                           "-e", EVENTS)),
            "top": lambda: in_batch("top", "-H", "-b", "-d", 1, "-n", INTERVALS + 1, "-p", pid),
            "screen": lambda: on_screen(GROUPTOP, "-e", EVENTS),
            "default screen": lambda: on_screen(GROUPTOP),
            "htop": lambda: on_screen("htop", "-d", 10),
        })
    with pool(20000) as pid:
        print("20,000 threads")
        large = medians(rounds, {"bpf": lambda: ours(pid, "bpf"), "thread": lambda: ours(pid, "thread"),
                                 "screen": lambda: on_screen(GROUPTOP, "-e", EVENTS)})
        delay = key_delay(pid)
    judge("BPF source, CPU / perf stat --per-thread", cost["bpf"].cpu / cost["perf"].cpu, 0.03)
    judge("BPF source, CPU / top -H", cost["bpf"].cpu / cost["top"].cpu, 1 / 10)
    judge("BPF source, peak RSS / perf stat", cost["bpf"].rss / cost["perf"].rss, 1 / 2)
    judge("BPF source, descriptors at 20,000 / at 2,000", large["bpf"].descriptors / cost["bpf"].descriptors, 1)
    floor = cost["floor"].cpu / cost["perf"].cpu
    print(f"{'the floor, CPU / perf stat --per-thread':<58} {floor:8.3f}")
    # A quarter of perf, unless the kernel's own share leaves no room for that.
    judge("per-thread source, CPU / perf stat --per-thread", cost["thread"].cpu / cost["perf"].cpu,
          max(1 / 4, 1.1 * floor))
    judge("screen, CPU / htop", cost["screen"].cpu / cost["htop"].cpu, 1 / 5)
    judge("default screen, CPU / htop", cost["default screen"].cpu / cost["htop"].cpu, 1 / 10)
    judge("default screen, peak RSS / htop", cost["default screen"].rss / cost["htop"].rss, 2)
    for name in large:
        judge(f"{name}, CPU at 20,000 / at 2,000", large[name].cpu / cost[name].cpu, 10)
    judge("slowest answer to a key at 20,000 threads", delay, 50, " ms")


def findings(rounds):
    """The four busy threads have fewer CPUs than they want, so there is a finding to work out and to draw."""
    with pool(2000):
        cost = medians(3 * rounds, {"default screen": lambda: on_screen(GROUPTOP),
                                    "with findings = no": lambda: on_screen(GROUPTOP, config="findings = no\n")})
    judge("default screen, CPU / the same without findings",
          cost["default screen"].cpu / cost["with findings = no"].cpu, 1.1)


def switches_per_second(pid):
    def switches():
        return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())))

    before, start = switches(), time.monotonic()
    time.sleep(0.5)
    return (switches() - before) / (time.monotonic() - start)


def pipe(rounds):
    """Both ends share one CPU, where a switch costs least and so a monitor's share shows most."""
    with running("taskset", "-c", max(os.sched_getaffinity(0)), *perf("bench", "sched", "pipe", "-l", 2 * 10**9),
                 stdout=subprocess.DEVNULL) as bench:
        time.sleep(1)
        both = ",".join([str(bench.pid), *Path(f"/proc/{bench.pid}/task/{bench.pid}/children").read_text().split()])
        monitors = {"grouptop": [GROUPTOP, "-b", "-e", EVENTS, "-p", both],
                    "-P waits": [GROUPTOP, "-b", "-P", "waits", "-p", both],
                    "perf": perf("stat", "-e", EVENTS, "-p", both)}
        slowed = {name: [] for name in monitors}
        for _ in range(3 * rounds):
            for name, argv in monitors.items():
                alone = switches_per_second(bench.pid)
                with running(*argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as monitor:
                    time.sleep(0.4)
                    slowed[name].append(alone / switches_per_second(bench.pid))
                    if monitor.poll() is not None:
                        sys.exit(f"{argv} ended early")
                time.sleep(0.3)
    judge("perf bench sched pipe slowed (limit: by perf stat -p)", median(slowed["grouptop"]), median(slowed["perf"]))
    judge("the same by -P waits", median(slowed["-P waits"]), median(slowed["perf"]))


def main():
    parts = {"threads": threads, "findings": findings, "pipe": pipe}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options.rounds)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
