"""Tests in the PMU lab (tests/lab/README.md). All selected cases of one machine share a boot."""
import base64
import io
import os
import re
import shutil
import subprocess
import tarfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pytest

from .paths import BUILD, ROOT
from .process import Result, decode, parse_frames
from .terminal import play_back

LAB = ROOT / "tests/lab"
BOOT_SECONDS = 300
SECONDS_PER_CASE = 30
# These run on Debian's own QEMU. The rest have Linux's Intel and AMD drivers, and are `make test-drivers`.
STOCK_MACHINES = {"hybrid", "three", "plain", "many", "none", "arm"}


def is_stock(machine):
    return machine.partition("-")[0] in STOCK_MACHINES


@dataclass(frozen=True)
class Case:
    machine: str
    script: str
    user: bool
    paranoid: int | None
    timeout: int
    needs: tuple

    @property
    def has_real_drivers(self):
        return not is_stock(self.machine)


def lab(machine, script, *, user=False, paranoid=None, timeout=90, needs=()):
    """A mark: the test's `guest` fixture is the outcome of this busybox shell script.

    machine   its name, or a list of names for a test on each. "zen4-6.1" picks a kernel
    user      run as `user`, not root. A root script can say `as-user COMMAND...`
    paranoid  the perf_event_paranoid level, in place of Debian's 3
    timeout   in guest seconds, after which the status is 137. It is there to end a hang
    needs     more for the guest's /lab/bin: programs by name ("setcap", "perf"), or Paths of files and folders.
              "tables" is the machine's part of Linux's event tables, as /lab/bin/tables. A function of the
              machine's name and a scratch folder gives a Path

    The script starts in an empty folder, with grouptop and the workloads on its PATH. What it leaves in $OUT comes
    back. Afterwards its processes are killed; sysctls, stolen counters, CPUs and cgroups are put back.
    Tests with equal marks share one run.
    """
    if not isinstance(machine, str):
        marks = [lab(each, script, user=user, paranoid=paranoid, timeout=timeout, needs=needs) for each in machine]
        return pytest.mark.parametrize("guest", [pytest.param(each, marks=mark, id=each)
                                                 for each, mark in zip(machine, marks)], indirect=True)
    return pytest.mark.lab(Case(machine, textwrap.dedent(script), user, paranoid, timeout, tuple(needs)))


@dataclass
class Guest(Result):
    """The outcome of a case."""
    machine: str = ""
    files: dict = field(default_factory=dict, repr=False)  # what was left in $OUT: bytes by name

    def text(self, name):
        assert name in self.files, f"no $OUT/{name}; exit status {self.status}\n{self.stdout}\n{self.stderr}"
        return decode(self.files[name])

    def json(self, name):
        """The frames in $OUT/name."""
        return parse_frames(self.text(name))

    @cached_property
    def screens(self):
        """Screens by name, from `drive 80x24 sleep:1 snap:NAME keys:q -- grouptop` (tests/workloads/drive.c)."""
        return {name: screen for file, log in self.files.items() if file.endswith(".screen")
                for name, screen in play_back(log).items()}


def missing_tool(machine):
    """The first program that this machine needs and that is not installed, or None."""
    tools = ["qemu-system-aarch64", "dtc"] if machine == "arm" else ["qemu-system-x86_64", "busybox"]
    tools += [] if is_stock(machine) else ["meson", "ninja", "dpkg-source"]
    return next((tool for tool in [*tools, "cpio", "apt-get"] if not shutil.which(tool)), None)


def _ask_lab(what):
    return Path(subprocess.run([LAB / "lab", what], stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


def linux_tables():
    """The `arch` folder of Linux 6.12's pmu-events."""
    return _ask_lab("tables")


def tables_of(machine):
    """A machine's folder among them."""
    name = machine.partition("-")[0]
    return "arm64" if name == "arm" else "x86/" + re.sub("^zen", "amdzen", name).replace("skylake", "skylakex")


def _tables_for(machine, folder):
    """Only this machine's, since all of them would slow the boot."""
    arch, own = linux_tables(), folder / "tables"
    part = tables_of(machine)
    shutil.copytree(arch / part, own / part, dirs_exist_ok=True)
    shutil.copy(arch / part.partition("/")[0] / "mapfile.csv", own / part.partition("/")[0])
    return own


def _locate(need, machine, folder):
    if isinstance(need, Path):
        return need
    if callable(need):
        return need(machine, folder)
    if need == "tables":
        return _tables_for(machine, folder)
    if need == "perf" and not is_stock(machine):
        return _ask_lab("perf")
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    if machine == "arm":
        sysroot = _ask_lab("sysroot")
        path = f"{sysroot}/usr/bin:{sysroot}/sbin"
    found = shutil.which(need, path=path)
    assert found, f"the {machine} guest needs {need}, which is not installed"
    return Path(found)


def _stage(machine, cases, folder):
    """Lays out what goes into the guest's /lab, and gives its parts."""
    build = BUILD / "arm64" if machine == "arm" else BUILD
    (folder / "bin").mkdir()
    needs = {_locate(need, machine, folder) for need in {need for case in cases for need in case.needs}}
    for path in {build / "grouptop", LAB / "as-user", *needs}:
        assert path.exists(), f"{path} is not built: see `make test-lab`"
        (folder / "bin" / path.name).symlink_to(path)
    for number, case in enumerate(cases):
        place = folder / f"cases/{number:04}"
        place.mkdir(parents=True)
        (place / "script").write_text(case.script)
        paranoid = "" if case.paranoid is None else case.paranoid
        (place / "options").write_text(f"{'user' if case.user else 'root'} {case.timeout} {paranoid}\n")
    return [folder / "bin", folder / "cases", build / "workloads", LAB / "run-cases"]


def _unpack(machine, encoded):
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded))) as archive:
        parts = {each.name.removeprefix("./"): archive.extractfile(each).read() for each in archive if each.isfile()}
    files = {name.removeprefix("files/"): data for name, data in parts.items() if name.startswith("files/")}
    return Guest(int(parts["status"]), decode(parts["stdout"]), decode(parts["stderr"]), machine, files)


def boot(machine, cases, folder):
    """Runs the cases in one guest. Gives a Guest for each that finished, and the rest of the console."""
    added = [word for path in _stage(machine, cases, folder) for word in ("-a", path)]
    limit = BOOT_SECONDS + SECONDS_PER_CASE * len(cases)
    name, _, kernel = machine.partition("-")
    console = subprocess.run([LAB / "lab", "-m", name, "-k", kernel or "6.12", "-t", str(limit), *added,
                              "exec run-cases"], umask=0o022, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT).stdout
    block = re.compile(r"case (\d+) begins\n(.*?)case ends\n", re.S)
    # The kernel may print in the middle of a line.
    quiet = re.sub(r"\[ *\d+\.\d+\] .*\n", "", decode(console))
    results = {cases[int(number)]: _unpack(machine, encoded) for number, encoded in block.findall(quiet)}
    return results, block.sub("", decode(console))


class Boots:
    """Boots every machine that the cases need, one for each CPU at a time and the fullest first."""

    def __init__(self, cases, make_folder):
        by_machine = {}
        for case in dict.fromkeys(cases):
            by_machine.setdefault(case.machine, []).append(case)
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._boots = {machine: self._pool.submit(boot, machine, own, make_folder())
                       for machine, own in sorted(by_machine.items(), key=lambda item: -len(item[1]))
                       if not missing_tool(machine)}

    def result(self, machine):
        return self._boots[machine].result()

    def close(self):
        self._pool.shutdown(cancel_futures=True)
