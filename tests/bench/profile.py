#!/usr/bin/python3
"""The live profile's CPU time against `perf top`, and its memory over a long run. Exits 1 if a target is missed.

Both programs watch the whole machine (so run it as root) on a terminal, at the same rate, refreshing every second.
"""
import argparse
import contextlib
import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
STEPS = BUILD / "workloads/profile_steps"
RATE = ["-F", "997"]
GROWTH_MAX = 1.10


@contextlib.contextmanager
def running(*argv, **options):
    process = subprocess.Popen(argv, start_new_session=True, **options)
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def watch(argv, seconds):
    """Runs it on a terminal. Gives (CPU seconds, resident MB) once a second."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 132, 0, 0))
    readings, output = [], b""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "TERM": "xterm", "LANG": "C.UTF-8"}
        with running(*argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
            start = time.monotonic()
            while len(readings) < seconds:
                if select.select([ours], [], [], 0.1)[0]:
                    output += os.read(ours, 65536)
                if os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    sys.exit(f"{argv} ended early:\n{output[-2000:].decode(errors='replace')}")
                if time.monotonic() >= start + len(readings) + 1:
                    stat = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
                    readings.append(((int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK"),
                                     int(stat[21]) * os.sysconf("SC_PAGESIZE") / 1e6))
    os.close(ours)
    os.close(theirs)
    if b"only_spins" not in output:
        sys.exit(f"{argv} never showed the workload")
    return readings


def grouptop(*args):
    return [BUILD / "grouptop", "--profile", "-a", *RATE, *args]


def compare_cpu(seconds):
    met = True
    with running(STEPS, "spin:150", "fault:150", "deep:150", "again"):
        for stacks, flags in [("none", []), ("fp", ["-g"]), ("dwarf", ["--call-graph", "dwarf"])]:
            ours = watch(grouptop("-e", "{cpu-clock,page-faults}", "--call-graph", stacks), seconds)[-1]
            # perf mounts tracefs and leaves it, hence the namespace. It cannot read a group with each sample.
            theirs = watch(["unshare", "-m", "perf", "top", "--stdio", "-d", "1", "-e", "cpu-clock", *RATE, *flags],
                           seconds)[-1]
            print(f"profile, call graph {stacks}: {ours[0] / theirs[0]:.2f} of perf top's CPU (target: 1 at most); "
                  f"{ours[0]:.2f} s against {theirs[0]:.2f} s in {seconds} s, {ours[1]:.0f} MB against {theirs[1]:.0f}")
            met &= ours[0] <= theirs[0]
    return met


def check_memory(seconds):
    """Processes and threads come and go all the time, which is what could make it grow."""
    with running("sh", "-c", 'while "$0" thread:3 fork:3 fault:3 deep:3; do ls -l /usr/bin >/dev/null; done', STEPS):
        sizes = [size for _, size in watch(grouptop(), seconds)]
    early, late = max(sizes[:seconds // 3]), max(sizes)
    print(f"profile, memory under churn: at most {early:.1f} MB in the first {seconds // 3} s and {late:.1f} MB in "
          f"{seconds} s, a ratio of {late / early:.2f} (target: {GROWTH_MAX} at most)")
    return late <= GROWTH_MAX * early


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="for each CPU measurement")
    parser.add_argument("--long", type=int, default=120, help="seconds for the memory run")
    options = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("profile.py watches the whole machine: run it as root")
    return 0 if all([compare_cpu(options.seconds), check_memory(options.long)]) else 1


if __name__ == "__main__":
    sys.exit(main())
