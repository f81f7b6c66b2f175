#!/usr/bin/python3
"""The flight recorder beside Debian's atop, while two compilers run without pause; and a folder of 14 days.

All record at once, every 5 s, for RECORDER_SECONDS (300). atop is unpacked, and not installed. As root it turns process
accounting on while it runs, to see the processes that exit; one more runs without that. Exits 1 if a target is missed.
"""
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in (".", "bench")]
from harness.paths import GROUPTOP, ROOT  # noqa: E402
from harness.recordings import lengthen, repeat_file  # noqa: E402
from recording import open_screen, report  # noqa: E402

SECONDS, INTERVAL = int(os.environ.get("RECORDER_SECONDS", 300)), 5
START, HOUR = 1798761600, 3600
COMPILER = 'while :; do for file in "$@"; do gcc -O2 -g -D_GNU_SOURCE -Isrc -I. -c $file -o /dev/null; done; done'


def unpack_atop(folder):
    subprocess.run(["apt-get", "download", "atop"], cwd=folder, check=True, capture_output=True)
    subprocess.run(["dpkg-deb", "--extract", next(folder.glob("atop_*.deb")), folder / "atop"], check=True)
    return folder / "atop/usr/bin/atop"


def memory_of(process, field):
    """In KiB; 0 once it has exited."""
    rest = Path(f"/proc/{process.pid}/status").read_text().partition(f"{field}:")[2]
    return int(rest.split()[0]) if rest else 0


def size_of(path):
    return sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))


def record_all(folder):
    """By name: bytes, and seconds of CPU time. Then the peak memory with a profile, after each interval."""
    atop, intervals = unpack_atop(folder), SECONDS // INTERVAL
    recorder = [GROUPTOP, "-b", "-o", "/dev/null", "-n", str(intervals), "--record"]
    commands = {"plain": [*recorder, "plain/"], "profile": [*recorder, "profile/", "--profile"],
                "atop.raw": [atop, "-w", "atop.raw", str(INTERVAL), str(intervals + 1)],
                "blind.raw": ["env", "ATOPACCT=", atop, "-w", "blind.raw", str(INTERVAL), str(intervals + 1)]}
    compilers = [subprocess.Popen(["sh", "-c", COMPILER, "sh", *sorted(ROOT.glob(f"src/{name}/*.c"))], cwd=ROOT)
                 for name in ("frame", "table")]
    try:
        running = {name: subprocess.Popen(argv, cwd=folder, stderr=subprocess.DEVNULL)
                   for name, argv in commands.items()}
        peaks = []
        while peak := memory_of(running["profile"], "VmHWM"):
            peaks.append(peak)
            time.sleep(INTERVAL)
        ends = {name: os.wait4(process.pid, 0) for name, process in running.items()}
    finally:
        for compiler in compilers:
            compiler.kill()
            compiler.wait()
    if any(status for _, status, _ in ends.values()):
        sys.exit("a recorder failed")
    return {name: (size_of(folder / name), end[2].ru_utime + end[2].ru_stime) for name, end in ends.items()}, peaks


def measure_recording(folder):
    results, peaks = record_all(folder)
    for name, (size, cpu) in results.items():
        print(f"{name:10} {size / SECONDS * 24 * HOUR / 1e6:6.0f} MB a day  {100 * cpu / SECONDS:.3f}% of a CPU")
    (plain, plain_cpu), (profile, profile_cpu), (atop, atop_cpu), _ = results.values()
    return all([report("size / atop's", plain / atop, 1), report("CPU / atop's", plain_cpu / atop_cpu, 0.7),
                report("with a profile, size / atop's", profile / atop, 2),
                report("with a profile, percent of a CPU", 100 * profile_cpu / SECONDS, 1),
                report("with a profile, peak MB", peaks[-1] / 1024, 64),
                report("that / the peak of the first third", peaks[-1] / peaks[len(peaks) // 3], 1.1)])


def measure_replay(folder):
    hour = lengthen(folder / "hour", START, (folder / "profile", HOUR - INTERVAL))
    [first] = hour.iterdir()
    for name, hours in ("day", 24), ("fortnight", 14 * 24):
        repeat_file(shutil.copytree(hour, folder / name) / first.name, hours - 1)
    fortnight = folder / "fortnight"
    print(f"14 days with a profile are {size_of(fortnight) / 1e9:.1f} GB, which are in the page cache")
    first_table, _ = open_screen(fortnight, b"cc1", "--from", str(9 * 24 * HOUR + 1000))
    (_, day_peak), (timeline, peak) = (open_screen(path, b"highest") for path in (folder / "day", fortnight))
    return all([report("seconds to the table at a given time", first_table, 1),
                report("seconds to the whole timeline", timeline, 2),
                report("memory with the timeline, 14 days / one", peak / day_peak, 1.05)])


def main():
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([measure_recording(Path(folder)), measure_replay(Path(folder))]) else 1


if __name__ == "__main__":
    sys.exit(main())
