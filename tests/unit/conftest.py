"""Runs each cmocka program once, and reports its cases as pytest's own."""
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT

CASE = re.compile(r"^\[ RUN +\] ([^\n]+)\n(.*?)^\[ +(OK|FAILED|SKIPPED|ERROR) +\] \1$", re.M | re.S)


def pytest_collect_file(parent, file_path):
    if file_path.match("test_*.c"):
        return Program.from_parent(parent, path=file_path)
    return None


class Program(pytest.File):
    def collect(self):
        run = subprocess.run([BUILD / "unit" / self.path.stem], cwd=ROOT, env={**os.environ, "LANG": "C.UTF-8"},
                             stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             text=True, errors="replace", timeout=300)
        cases = CASE.findall(run.stdout)
        for name, output, outcome in cases:
            yield Case.from_parent(self, name=name, outcome=outcome, output=output)
        # A crash, or a leak found at exit.
        if not cases or (run.returncode and all(outcome in ("OK", "SKIPPED") for _, _, outcome in cases)):
            yield Case.from_parent(self, name="exit", outcome="FAILED", output=run.stdout[-8000:])


class Case(pytest.Item):
    def __init__(self, *, outcome, output, **rest):
        super().__init__(**rest)
        self.outcome = outcome
        self.output = output

    def runtest(self):
        if self.outcome == "SKIPPED":
            pytest.skip(self.output)
        if self.outcome != "OK":
            pytest.fail(self.output, pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name
