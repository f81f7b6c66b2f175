"""Tests in the PMU lab (tests/lab/README.md). All selected cases of one machine share a boot."""
import base64
import io
import os
import random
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
DELAY_US_MAX = 100_000
# The machines that differ most, which `make test-lab` boots. Tests on any other run in `make test-matrix`.
EVERY_COMMIT = {"hybrid", "none", "arm", "alderlake", "c7i", "zen4", "zen2-5.10", "arrowlake-newest"}


@dataclass(frozen=True)
class Case:
    machine: str
    script: str
    user: bool = False
    paranoid: int | None = None
    timeout: int = 90
    needs: tuple = ()
    parameters: str = ""
    apart: str = ""

    @property
    def boot(self):
        """Cases for which this is equal share a boot."""
        return self.machine, self.parameters, self.apart


def lab(machine, script, *, needs=(), **options):
    """A mark: the test's `guest` fixture is the outcome of this busybox shell script.

    machine   its name, or a list of names for a test on each. "zen4-6.1" picks a kernel
    user      run as `user`, not root. A root script can say `as-user COMMAND...`
    paranoid  the perf_event_paranoid level, in place of Debian's 3
    timeout   in guest seconds, after which the status is 137. It is there to end a hang
    needs     more for the guest's /lab/bin: programs by name ("setcap", "perf"), or Paths of files and folders.
              "tables" is the machine's part of Linux 6.12's event tables, as /lab/bin/tables, and "tables-newest"
              that of those which `make tables` gets. A function of the machine's name and a scratch folder gives
              a Path
    parameters  for the kernel's command line
    apart     a name for a boot of its own, shared only by cases that give the same: for what cannot be put back

    The script starts in an empty folder, with grouptop and the workloads on its PATH. What it leaves in $OUT comes
    back. `wait-for` (tests/lab/wait-for) waits for a condition. Afterwards its processes are killed; sysctls,
    stolen counters, CPUs and cgroups are put back. Tests with equal marks share one run.
    """
    if not isinstance(machine, str):
        marks = [lab(each, script, needs=needs, **options) for each in machine]
        return pytest.mark.parametrize("guest", [pytest.param(each, marks=mark, id=each)
                                                 for each, mark in zip(machine, marks)], indirect=True)
    return pytest.mark.lab(Case(machine, textwrap.dedent(script), needs=tuple(needs), **options))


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
    tools = ["dtc" if machine == "arm" else "busybox", "meson", "ninja", "dpkg-source", "cpio", "apt-get"]
    return next((tool for tool in tools if not shutil.which(tool)), None)


def _ask_lab(*what):
    return Path(subprocess.run([LAB / "lab", *what], stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


def linux_tables():
    """The `arch` folder of Linux 6.12's pmu-events."""
    return _ask_lab("tables")


def newest_tables():
    """The same of those that `make tables` gets."""
    return _ask_lab("tables", "newest")


def tables_of(machine):
    """A machine's folder among them."""
    name = machine.partition("-")[0]
    name = {"skylake": "skylakex", "c7i": "sapphirerapids"}.get(name, name)
    return "arm64" if name == "arm" else "x86/" + re.sub("^zen", "amdzen", name)


def _tables_for(machine, arch, own):
    """Only this machine's, since all of them would slow the boot."""
    part = tables_of(machine)
    for name in part, "common":
        if name == part or (arch / name).exists():
            shutil.copytree(arch / name, own / name, dirs_exist_ok=True)
    shutil.copy(arch / part.partition("/")[0] / "mapfile.csv", own / part.partition("/")[0])
    return own


def _locate(need, machine, folder):
    if isinstance(need, Path):
        return need
    if callable(need):
        return need(machine, folder)
    if need == "tables":
        return _tables_for(machine, linux_tables(), folder / need)
    if need == "tables-newest":
        return _tables_for(machine, newest_tables(), folder / need)
    if need == "perf" and machine != "arm":
        return _ask_lab("perf")
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    if machine == "arm":
        sysroot = _ask_lab("sysroot")
        path = f"{sysroot}/usr/bin:{sysroot}/sbin"
    found = shutil.which(need, path=path)
    assert found, f"the {machine} guest needs {need}, which is not installed"
    return Path(found)


def _stage(machine, delays, folder):
    """Lays out what goes into the guest's /lab, for the cases in `delays`, and gives its parts."""
    build = BUILD / "arm64" if machine == "arm" else BUILD
    (folder / "bin").mkdir()
    needs = {_locate(need, machine, folder) for need in {need for case in delays for need in case.needs}}
    for path in {build / "grouptop", LAB / "as-user", LAB / "wait-for", LAB / "add-disk", *needs}:
        assert path.exists(), f"{path} is not built: see `make test-lab`"
        (folder / "bin" / path.name).symlink_to(path)
    for number, (case, delay_us) in enumerate(delays.items()):
        place = folder / f"cases/{number:04}"
        place.mkdir(parents=True)
        (place / "script").write_text(case.script)
        paranoid = "" if case.paranoid is None else case.paranoid
        (place / "options").write_text(f"{'user' if case.user else 'root'} {case.timeout} {delay_us} {paranoid}\n")
    return [folder / "bin", folder / "cases", build / "workloads", LAB / "run-cases"]


def _shuffled(cases):
    """Each case and its delay in µs. With LAB_SEED they meet the guest's ticks at other phases, in another order."""
    if "LAB_SEED" not in os.environ:
        return dict.fromkeys(cases, 0)
    draw = random.Random(os.environ["LAB_SEED"])
    return {case: draw.randrange(DELAY_US_MAX) for case in draw.sample(cases, len(cases))}


def _unpack(machine, encoded):
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded))) as archive:
        parts = {each.name.removeprefix("./"): archive.extractfile(each).read() for each in archive if each.isfile()}
    files = {name.removeprefix("files/"): data for name, data in parts.items() if name.startswith("files/")}
    return Guest(int(parts["status"]), decode(parts["stdout"]), decode(parts["stderr"]), machine, files)


def boot(cases, folder):
    """Runs cases that share a boot. Gives a Guest for each that finished, and the rest of the console."""
    machine, parameters, _ = cases[0].boot
    delays = _shuffled(cases)
    added = [word for path in _stage(machine, delays, folder) for word in ("-a", path)]
    limit = BOOT_SECONDS + SECONDS_PER_CASE * len(cases)
    name, _, kernel = machine.partition("-")
    console = subprocess.run([LAB / "lab", "-m", name, "-k", kernel or "6.12", "-b", parameters, "-t", str(limit),
                              *added, "exec run-cases"], umask=0o022, stdin=subprocess.DEVNULL,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    block = re.compile(r"case (\d+) begins\n(.*?)case ends\n", re.S)
    # The kernel may print in the middle of a line.
    quiet = re.sub(r"\[ *\d+\.\d+\] .*\n", "", decode(console))
    results = {list(delays)[int(number)]: _unpack(machine, encoded) for number, encoded in block.findall(quiet)}
    return results, block.sub("", decode(console))


class Boots:
    """Boots every machine that the cases need, one for each CPU at a time and the fullest first."""

    def __init__(self, cases, make_folder):
        by_boot = {}
        for case in dict.fromkeys(cases):
            by_boot.setdefault(case.boot, []).append(case)
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._boots = {key: self._pool.submit(boot, own, make_folder())
                       for key, own in sorted(by_boot.items(), key=lambda item: -len(item[1]))
                       if not missing_tool(own[0].machine)}

    def result(self, case):
        return self._boots[case.boot].result()

    def close(self):
        self._pool.shutdown(cancel_futures=True)
