#!/usr/bin/python3
"""Recordings of 200 busy threads at 1 s: size against CSV, time to open, memory against length, and the HTML report.

It records 32 real intervals on each source and repeats their blocks to make one hour and ten. Each 16 are packed by
themselves, so repeating them gains nothing. A recording of tasks that come and go gives the cost of a replay to
Prometheus against its length. Exits 1 if a target is missed.
"""
import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in (".", "e2e")]
from harness.recordings import splice  # noqa: E402
from scenes import Group, Scene, Task  # noqa: E402

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
GROUPTOP = BUILD / "grouptop"
THREADS, RECORDED, HOUR = 200, 32, 3600


def record(path, attribution, *options):
    load = subprocess.Popen([BUILD / "workloads/fixed", "threads", str(THREADS)])
    try:
        while len(os.listdir(f"/proc/{load.pid}/task")) <= THREADS:
            time.sleep(0.05)
        subprocess.run([GROUPTOP, "-p", str(load.pid), "--attribution", attribution, "-n", str(RECORDED), "-b",
                        "--record", path, *options], stdout=subprocess.DEVNULL, check=True)
    finally:
        load.kill()
        load.wait()


def lengthen(source, path, frames):
    splice(source, path, (number % RECORDED for number in range(frames)), 10**9)


def replay_as_csv(path, view):
    """Bytes and lines of the CSV, and the replay's peak memory in KiB."""
    replay = subprocess.Popen([GROUPTOP, "--replay", path, "--view", view, "--format", "csv"],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    size = lines = peak = 0
    while chunk := replay.stdout.read(1 << 16):
        size, lines = size + len(chunk), lines + chunk.count(b"\n")
        # Not getrusage, whose figure would start at this script's own size.
        _, found, rest = Path(f"/proc/{replay.pid}/status").read_text().partition("VmHWM:")
        peak = int(rest.split()[0]) if found else peak
    if replay.wait():
        sys.exit("the replay failed")
    return size, lines, peak


def open_screen(path, awaited, *options):
    """Seconds until the text is drawn, and the peak memory by then in KiB."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(master, (40, 132))
    start, drawn = time.monotonic(), b""
    screen = subprocess.Popen([GROUPTOP, "--replay", path, *options], stdin=slave, stdout=slave,
                              start_new_session=True, env={**os.environ, "TERM": "xterm-256color"})
    while awaited not in drawn and time.monotonic() < start + 60 and select.select([master], [], [], 10)[0]:
        drawn += os.read(master, 1 << 16)
    elapsed = time.monotonic() - start
    peak = int(Path(f"/proc/{screen.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    screen.kill()
    screen.wait()
    os.close(master)
    os.close(slave)
    return elapsed, peak


def write_report(path):
    """Seconds, and megabytes."""
    start = time.monotonic()
    subprocess.run([GROUPTOP, "--replay", path, "--view", "thread", "--format", "html", "-o", f"{path}.html"],
                   stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start, os.path.getsize(f"{path}.html") / 1e6


def report(what, figure, limit):
    print(f"  {what}: {figure:.3f} (at most {limit}){'' if figure <= limit else '  MISSED'}", flush=True)
    return figure <= limit


def measure(folder, attribution):
    real, hour, longer = folder / f"{attribution}.rec", folder / "hour.rec", folder / "longer.rec"
    record(real, attribution)
    lengthen(real, hour, HOUR)
    lengthen(real, longer, 10 * HOUR)
    csv_size, lines, _ = replay_as_csv(hour, "thread")
    # The process view reads every frame just the same, and spares writing gigabytes of CSV.
    peak, peak_longer = (replay_as_csv(path, "process")[2] for path in (hour, longer))
    print(f"recording, {attribution}: an hour is {hour.stat().st_size / 1e6:.1f} MB; as CSV {csv_size / 1e6:.1f} MB in "
          f"{lines} lines; replayed in {peak} KiB, ten hours in {peak_longer} KiB")
    # The timeline names its highest point once it is complete.
    (_, screen_peak), (timeline, screen_peak_longer) = (open_screen(path, b"highest") for path in (hour, longer))
    html_seconds, html_size = write_report(hour)
    # Where libraries land in memory moves the peak by a few percent from run to run.
    return all([report("size / CSV", hour.stat().st_size / csv_size, 0.1),
                report("seconds to the first table", open_screen(hour, b"fixed")[0], 1),
                report("memory, ten hours / one", peak_longer / peak, 1.05),
                report("seconds to the whole timeline of ten hours", timeline, 1),
                report("memory with the timeline, ten hours / one", screen_peak_longer / screen_peak, 1.05),
                report("seconds for an hour's HTML report", html_seconds, 2),
                report("its megabytes", html_size, 2)])


def measure_profile(folder):
    real, hour, longer = folder / "profile.rec", folder / "hour.rec", folder / "longer.rec"
    record(real, "auto", "--profile")
    lengthen(real, hour, HOUR)
    lengthen(real, longer, 10 * HOUR)
    print(f"recording, with a profile: an hour is {hour.stat().st_size / 1e6:.1f} MB")
    html_seconds, html_size = write_report(hour)
    return all([report("seconds to the whole timeline of ten hours", open_screen(longer, b"highest")[0], 1),
                report("seconds for an hour's HTML report", html_seconds, 2),
                report("its megabytes", html_size, 2)])


def write_turnover(path, intervals, newcomers):
    """Each interval of 1 s has so many tasks of its own, beside two that stay."""
    scene = Scene(Group(["cycles", "instructions"]), types=[("cpu", 2)])
    for first in range(100, 100 + intervals * newcomers, newcomers):
        scene.add(Task(1, "init", {0: 1}), Task(2, "make", {0: 20}),
                  *(Task(pid, "cc", {1: 1 + pid % 17}, exited=True) for pid in range(first, first + newcomers)))
    return scene.write(path.parent).rename(path)


def seconds_to_export(path):
    """The least CPU time of five replays."""
    def once():
        replay = subprocess.Popen([GROUPTOP, "--replay", path, "--format", "prometheus", "-o", f"{path}.prom"])
        _, status, usage = os.wait4(replay.pid, 0)
        if status:
            sys.exit("the replay failed")
        return usage.ru_utime + usage.ru_stime
    return min(once() for _ in range(5))


def measure_export(folder, newcomers):
    lengths = (10, 100, 1000, 10000)
    costs = [seconds_to_export(write_turnover(folder / "turnover.rec", length, newcomers)) for length in lengths]
    print(f"replay to Prometheus, {newcomers} new tasks an interval: {lengths[-1]} intervals in {costs[-1]:.3f} s")
    return all([report(f"CPU, {length} intervals / {length // 10}", cost / shorter, 12)
                for length, cost, shorter in zip(lengths[1:], costs[1:], costs)])


def main():
    with tempfile.TemporaryDirectory() as folder:
        met = [measure(Path(folder), attribution) for attribution in ("bpf", "thread")]
        met.append(measure_profile(Path(folder)))
        met += [measure_export(Path(folder), newcomers) for newcomers in (2, 40)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
