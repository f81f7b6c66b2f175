#!/usr/bin/python3
"""The live profile's CPU time against `perf top`, its first source view against `perf annotate`, and its memory over
a long run. Exits 1 if a target is missed.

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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
STEPS = BUILD / "workloads/profile_steps"
RATE = ["-F", "997"]
GROWTH_MAX = 1.10
CPU_SHARE_MAX = 0.5
DEFAULT_SHARE_MAX = 0.3
UNITS = 12
# Each unit has its own copy of much of the standard library.
UNIT = """
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
namespace NAME {
struct Key { int value; bool operator<(const Key &other) const { return value < other.value; } };
__attribute__((noinline)) long busiest(int size) {
    std::map<Key, long> counts;
    long sum = 0;
    for (int i = 0; i < size; i++) counts[Key{i * 7919 % 4096}] += i;
    for (const auto &[key, count] : counts) sum += key.value * count;
    return sum;
}
long other(const std::string &text) {
    std::unordered_map<std::string, std::function<long()>> table{{text, [] { return 1L; }}};
    std::wostringstream out;
    out << std::async(table[text]).get();
    return std::regex_match(text, std::regex(text)) + std::regex_match(out.str(), std::wregex(out.str()));
}
}
"""
MAIN = "namespace unit0 { long busiest(int); } int main() { for (;;) unit0::busiest(1000000); }"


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
        for stacks, flags in [("none", []), ("fp", ["-g"]), ("auto", ["--call-graph", "dwarf"])]:
            most = DEFAULT_SHARE_MAX if stacks == "auto" else CPU_SHARE_MAX
            ours = watch(grouptop("--call-graph", stacks), seconds)[-1]
            # perf mounts tracefs and leaves it, hence the namespace.
            theirs = watch(["unshare", "-m", "perf", "top", "--stdio", "-d", "1", "-e", "cpu-clock", *RATE, *flags],
                           seconds)[-1]
            print(f"profile, call graph {stacks}: {ours[0] / theirs[0]:.2f} of perf top's CPU "
                  f"(target: under {most}); {ours[0]:.2f} s against {theirs[0]:.2f} s in {seconds} s, "
                  f"{ours[1]:.0f} MB against {theirs[1]:.0f}")
            met &= ours[0] < most * theirs[0]
    return met


def build_large_program():
    """It is kept from one run to the next, since it takes minutes."""
    folder = BUILD / "bench-cxx"
    if not (folder / "large").exists():
        folder.mkdir(exist_ok=True)
        (folder / "unit.cc").write_text(UNIT)
        (folder / "main.cc").write_text(MAIN)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda n: subprocess.run(["c++", "-O2", "-g", "-c", f"-DNAME=unit{n}", "unit.cc", "-o",
                                                    f"{n}.o"], cwd=folder, check=True), range(UNITS)))
        subprocess.run(["c++", "-g", "main.cc", *(f"{n}.o" for n in range(UNITS)), "-o", "large"], cwd=folder,
                       check=True)
    return folder / "large"


def await_text(terminal, text):
    drawn = b""
    while text not in drawn:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"{text} never came")
        drawn += os.read(terminal, 65536)


def open_source(pid):
    """Seconds from Enter to the source on the screen; and the bytes read before that, and for it."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "TERM": "xterm", "LANG": "C.UTF-8"}
    with running(BUILD / "grouptop", "--profile", "-e", "cpu-clock:u", "-p", str(pid), stdin=theirs, stdout=theirs,
                 env=env) as screen:
        def bytes_read():
            return int(Path(f"/proc/{screen.pid}/io").read_text().split()[1])

        await_text(ours, b"unit0::busiest")
        time.sleep(2)
        before, start = bytes_read(), time.monotonic()
        os.write(ours, b"\r")
        await_text(ours, b"inlined: ")
        seconds, after = time.monotonic() - start, bytes_read()
    os.close(ours)
    os.close(theirs)
    return seconds, before, after - before


def compare_source_view():
    program = build_large_program()
    sections = subprocess.run(["size", "-A", program], capture_output=True, text=True, check=True).stdout
    dwarf = sum(int(line.split()[1]) for line in sections.splitlines() if line.startswith(".debug_"))
    with running(program) as target, tempfile.TemporaryDirectory() as home:
        ours, unasked, asked = open_source(target.pid)
        options = {"cwd": home, "env": {**os.environ, "HOME": home}, "check": True, "capture_output": True}
        subprocess.run(["perf", "record", "-e", "cpu-clock:u", *RATE, "-o", "perf.data", "-p", str(target.pid),
                        "sleep", "2"], **options)
        start = time.monotonic()
        listing = subprocess.run(["perf", "annotate", "-i", "perf.data", "--stdio", "-s", "unit0::busiest"],
                                 **options).stdout
        theirs = time.monotonic() - start
    if b"7919" not in listing:
        sys.exit("perf annotate showed no source")
    print(f"profile, first source view with {dwarf / 1e6:.0f} MB of DWARF: {ours / theirs:.2f} of perf annotate's time "
          f"(target: 1 at most); {ours:.3f} s against {theirs:.3f} s")
    print(f"profile, read until a line is asked for: {unasked / dwarf:.2f} of that DWARF's size (target: under 0.25); "
          f"{unasked / 1e6:.1f} MB, and {asked / 1e6:.1f} MB for the source view")
    return ours <= theirs and unasked < dwarf / 4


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
    return 0 if all([compare_cpu(options.seconds), compare_source_view(), check_memory(options.long)]) else 1


if __name__ == "__main__":
    sys.exit(main())
