"""Shared by the tests of counting."""
import json
import signal
import subprocess
import time

from harness import counts, workload
from harness.process import PATIENCE

TASKS = workload("tasks")
CALLS = "<syscalls:sys_enter_getppid,page-faults>"


def value(of_row, member=0, group=0, pmu="all"):
    return counts(of_row, group, pmu)["value"][member]


def summed(frames, member=0, **fields):
    """A member's sum over intervals, on the rows with these fields. A row with no value is an error, and not 0."""
    return sum(value(each, member) for frame in frames for each in frame["rows"]
               if all(each.get(key) == wanted for key, wanted in fields.items()))


class Obedient:
    """`tasks obey`: ask() gives it an order, and returns its answer."""

    def __init__(self, spawn, *before):
        self.process = spawn(*before, TASKS, "obey", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        self.ask("calls 0")

    def ask(self, order):
        print(order, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


class Watching:
    """grouptop in the background, writing JSON. It is counting once this returns."""

    def __init__(self, grouptop, *args, **options):
        self.process = grouptop.start("--format", "json", "-I", "50", *args, **options)
        self.frames = []
        self.next()

    def next(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.frames.append(json.loads(line))
        return self.frames[-1]

    def until(self, condition):
        """Reads on to a frame for which the condition holds."""
        for _ in range(PATIENCE * 20):
            if condition(self.next()):
                return self.frames[-1]
        raise AssertionError(f"no such frame; the last was {self.frames[-1]}")

    def settle(self):
        """Reads on to a frame whose whole interval lies after this call."""
        now = time.time_ns()
        return self.until(lambda frame: frame["unix_ns"] - frame["interval_ns"] > now)

    def stop(self):
        """All the frames."""
        self.process.send_signal(signal.SIGINT)
        return self.finish()

    def finish(self):
        self.frames += map(json.loads, self.process.stdout.read().splitlines())
        assert self.process.wait(PATIENCE) == 0, self.process.stderr.read()
        return self.frames
