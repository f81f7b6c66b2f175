#!/usr/bin/python3
"""How many stacks of real programs are whole with no option; how often a program differs from itself; and a large
perf.data against `perf report`. Exits 1 if a target is missed. Run it as root.

PostgreSQL is that in /usr/lib/postgresql, which install-deps leaves out since installing it starts a server.
"""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD", "build")
GROUPTOP = BUILD / "grouptop"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
AS_NOBODY = ["setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups"]
WHOLE_LEAST = 0.95
TRIES, QUIET_TRIES_LEAST = 20, 18
FILE_SIZE = 500e6
SHARE_OF_PERF_MAX = 1 / 3
PYTHON = """
import json, re
def nest(n): return sorted([copy(n - 1) for _ in range(3)], key=str) if n else re.sub("a", "b", "banana")
def copy(n): return json.loads(json.dumps(nest(n)))
nest(11)
"""


@contextlib.contextmanager
def server(*argv, socket):
    process = subprocess.Popen(argv, start_new_session=True, **QUIET)
    try:
        while not socket.exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def judge_stacks(name, folder, *args):
    subprocess.run([GROUPTOP, "--profile", "--summary", "--format", "json", "-o", folder / "profile", *args],
                   check=True, **QUIET)
    frame = json.loads((folder / "profile").read_text())
    no_samples = sum(each["self"][0] for each in frame["symbols"] if each["name"] in ("[unsampled]", "[lost]"))
    total = frame["total"]["self"][0]
    whole = 1 - frame["sampling"][0]["truncated"] * total / (total - no_samples)
    print(f"whole stacks, {name}: {whole:.1%} of {frame['samples']} samples, with {frame['lost']} lost "
          f"(target: {WHOLE_LEAST:.0%} at least)")
    return whole >= WHOLE_LEAST


def judge_postgresql(folder):
    if not (programs := max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)):
        print("whole stacks, PostgreSQL: not measured, since it is not installed")
        return False
    home = folder / "postgresql"
    home.mkdir()
    shutil.chown(home, "nobody")
    subprocess.run([*AS_NOBODY, programs / "initdb", "-U", "bench", home / "data"], check=True, cwd=home, **QUIET)
    pgbench = [programs / "pgbench", "-h", home, "-U", "bench", "postgres"]
    with server(*AS_NOBODY, programs / "postgres", "-D", home / "data", "-k", home, "-h", "", "-c", "fsync=off",
                socket=home / ".s.PGSQL.5432") as postgres:
        subprocess.run([*pgbench, "-i"], check=True, **QUIET)
        return judge_stacks("PostgreSQL", folder, "-p", str(postgres.pid), "--", *pgbench, "-c", "4", "-T", "3")


def judge_redis(folder):
    # The same program is the server, by its name.
    (folder / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    socket = folder / "redis.sock"
    with server(folder / "redis-server", "--port", "0", "--unixsocket", socket, "--save", "", socket=socket) as redis:
        return judge_stacks("Redis", folder, "-p", str(redis.pid), "--", "redis-benchmark", "-s", socket, "-n", "20000")


def judge_programs(folder):
    return all([
        judge_postgresql(folder), judge_redis(folder),
        judge_stacks("Python", folder, "--", "/usr/bin/python3", "-c", PYTHON),
        judge_stacks("xz", folder, "--", "xz", "-c", "-T2", "--block-size=2MiB", shutil.which("perf")),
        judge_stacks("ripgrep, in Rust", folder, "--", "/usr/bin/rg", "-uuc", r"\w+_\d+\s", "/usr/include",
                     "/usr/lib/gcc"),
    ])


def judge_chance():
    command = f"xz -c -0 {shutil.which('make')} {shutil.which('bash')}"
    quiet = 0
    for _ in range(TRIES):
        diff = json.loads(subprocess.run([GROUPTOP, "--compare", "--profile", "-r", "5", "--format", "json", command,
                                          command], check=True, capture_output=True).stdout)
        quiet += not any(cell["significant"] for row in [diff["total"], *diff["rows"]]
                         for cell in row["results"].values())
    print(f"a program against itself: no significant row in {quiet} of {TRIES} tries (target: {QUIET_TRIES_LEAST})")
    return quiet >= QUIET_TRIES_LEAST


def measure(*argv):
    """Seconds, and the most resident MB."""
    began = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *argv], check=True, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True)
    return time.monotonic() - began, int(done.stderr.split()[-1]) / 1e3


def judge_large_file(folder):
    data = folder / "perf.data"
    subprocess.run(["perf", "record", "-N", "--buildid-mmap", "-e", "cpu-clock", "-F", "9000", "-m", "16M",
                    "--call-graph", "dwarf", "--max-size", f"{FILE_SIZE:.0f}B", "-o", data, "--",
                    "/usr/bin/python3", "-c", PYTHON + "while True: nest(9)"], **QUIET)
    ours = measure(GROUPTOP, "--replay", data, "-b")
    # perf would otherwise also ask addr2line about every frame.
    theirs = measure("perf", "report", "-i", data, "--stdio", "--no-inline", "-g", "none")
    print(f"a perf.data of {data.stat().st_size / 1e6:.0f} MB: {ours[0] / theirs[0]:.2f} of perf report's time and "
          f"{ours[1] / theirs[1]:.2f} of its memory (target: {SHARE_OF_PERF_MAX:.2f} at most); "
          f"{ours[0]:.1f} s and {ours[1]:.0f} MB against {theirs[0]:.1f} s and {theirs[1]:.0f} MB")
    return data.stat().st_size >= FILE_SIZE and all(a <= SHARE_OF_PERF_MAX * b for a, b in zip(ours, theirs))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        return 0 if all([judge_programs(folder), judge_chance(), judge_large_file(folder)]) else 1


if __name__ == "__main__":
    sys.exit(main())
