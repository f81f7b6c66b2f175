"""Running programs, always to an end, and reading grouptop's JSON."""
import contextlib
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property

import pytest

from .paths import GROUPTOP

# Generous, since it is only ever reached by a test that fails.
PATIENCE = 30
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def parse_frames(text):
    return [json.loads(line, parse_constant=_refuse_constant) for line in text.split("\n") if line]


@dataclass
class Result:
    """How a command ended. A death by signal is a negative status on the host, and 128 + N in the lab."""
    status: int
    stdout: str
    stderr: str

    @cached_property
    def frames(self):
        """stdout as JSON, one object a line."""
        return parse_frames(self.stdout)

    def check(self, status=0):
        assert self.status == status, f"exit status {self.status}\n{self.stdout[-2000:]}\n{self.stderr[-4000:]}"
        return self


def row(frame, **fields):
    """The one row of a JSON frame that has these fields: row(frame, tid=12)."""
    found = [each for each in frame["rows"] if all(each.get(key) == value for key, value in fields.items())]
    assert len(found) == 1, f"{len(found)} rows have {fields}, among {[each.get('name') for each in frame['rows']]}"
    return found[0]


def counts(of_row, group=0, pmu="all"):
    """A row's or a total's entry for one group and PMU."""
    found = [each for each in of_row["counts"] if each["group"] == group and each["pmu"] == pmu]
    assert len(found) == 1, f"no group {group} on {pmu} in {of_row}"
    return found[0]


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """The first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def decode(data):
    """Bytes that are not UTF-8 stay distinguishable, as lone surrogates."""
    return data.decode(errors="surrogateescape") if isinstance(data, bytes) else data or ""


class Processes:
    """One test's processes: each leads a process group, which is killed when the test ends."""

    def __init__(self, env, cwd):
        self.env = env
        self.cwd = cwd
        self.started = []

    def start(self, *argv, env=None, **options):
        """A Popen. `env` adds to the test's environment, where None removes a variable."""
        merged = {key: str(value) for key, value in {**self.env, **(env or {})}.items() if value is not None}
        options = {"stdin": subprocess.DEVNULL, "cwd": self.cwd, "start_new_session": True, **options}
        process = subprocess.Popen([word if isinstance(word, bytes) else str(word) for word in argv], env=merged,
                                   **options)
        self.started.append(process)
        return process

    def run(self, *argv, input=None, timeout=PATIENCE, **options):
        """Runs to the end, and gives a Result."""
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if input is not None:
            piped["stdin"] = subprocess.PIPE
        process = self.start(*argv, **{**piped, **options})
        stdout, stderr = process.communicate(input.encode() if isinstance(input, str) else input, timeout)
        return Result(process.returncode, decode(stdout), decode(stderr))

    def end(self):
        for process in self.started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()


class Grouptop:
    """The binary under test."""

    def __init__(self, processes):
        self.processes = processes

    def __call__(self, *args, **options):
        """Runs it to the end, and gives a Result."""
        return self.processes.run(GROUPTOP, *args, **options)

    def json(self, *args, **options):
        """The frames of a run with --format json, which must succeed."""
        return self("--format", "json", *args, **options).check().frames

    def start(self, *args, **options):
        """A Popen whose stdout and stderr are pipes of bytes."""
        return self.processes.start(GROUPTOP, *args,
                                    **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})
