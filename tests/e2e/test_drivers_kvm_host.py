"""On a KVM host that hands its PMU to guests: Linux's own KVM, on the SVM that QEMU emulates."""
import json
import lzma
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, counts, lab

MODULES = ["irqbypass", "kvm", "kvm-amd"]
CYCLES_PER_NS = 4


def kvm_modules(machine, folder):
    kernel = subprocess.run([ROOT / "tests/lab/fetch", "kernel", "amd64", machine.partition("-")[2]],
                            stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    (folder / "kvm").mkdir(exist_ok=True)
    for name in MODULES:
        [packed] = Path(kernel).rglob(f"{name}.ko.xz")
        (folder / f"kvm/{name}.ko").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder / "kvm"


def on_host(script):
    """The NMI watchdog's event includes guests, so it must go."""
    return lab("zen4-newest", """
        sysctl -q kernel.nmi_watchdog=0
        cd /lab/bin/kvm
        [ -e /dev/kvm ] || { insmod irqbypass.ko && insmod kvm.ko && insmod kvm-amd.ko enable_mediated_pmu=1; }
        cd
        start_guest() {
            mkfifo started
            taskset -c 1 kvm_guest 100 >started &
            read -r _ <started
        }
    """ + script, needs=[kvm_modules], apart="kvm")


CROWD = "{cycles,r1,r2,r3},{instructions,r4,r5,r6}"


@on_host(f"""
    set -e
    for how in '' '--attribution bpf' '-a --view cpu' --profile '-e {CROWD}' '-r 2'; do
        grouptop --summary $how -- kvm_guest 0.01 >/dev/null
    done
    grouptop --explain --format json >$OUT/explain
    grouptop --summary -e cycles:GH -- kvm_guest 0.01 2>$OUT/included || true
""")
def test_a_guest_starts_while_grouptop_runs(guest):
    explained = json.loads(guest.check().text("explain"))
    assert explained["machine"]["mediated_pmu"] and any("count the host only" in note for note in explained["notes"])
    assert all(member["attr"]["exclude_guest"] for member in explained["groups"][0]["instances"][0]["members"])
    assert "KVM_CREATE_VCPU: Device or resource busy" in guest.text("included")
    assert "no KVM guest that has a PMU can start" in guest.text("included")


@on_host("""
    start_guest
    grouptop --format json --summary -e cycles:GH,cycles:G,cycles:H,cycles -- true
""")
def test_guests_cannot_be_included_while_one_has_the_pmu(guest):
    [frame] = guest.check().frames
    assert [counts(frame["total"], group)["state"] for group in range(4)] == ["unsupported"] * 2 + ["counted"] * 2
    assert "a KVM guest has the PMU to itself" in frame["notices"][0]


SOURCES = {"thread": "--attribution thread -p $!", "by-cpu": "--attribution thread -p $! --view cpu",
           "cpu": "-C 1 --view cpu", "bpf": "--attribution bpf -p $!"}
SPINNING = on_host(f"""
    count() {{ name=$1; shift; taskset -c 0 grouptop --format json -e $events "$@" >$OUT/$name-$size; }}
    start_guest
    for size in alone crowd; do
        [ $size = alone ] && events=cycles || events='{CROWD}'
        {"; ".join(f"count {name} -n 2 -d 0.1 {how}" for name, how in SOURCES.items())}
        count launch --summary -- kvm_guest 0.2
    done
    grouptop --profile --format json --summary -e cycles -- kvm_guest 0.2 >$OUT/profile
""")


@pytest.mark.parametrize("source", [*SOURCES, "launch"])
@SPINNING
def test_the_host_s_counts_are_not_scaled_over_a_guest_s_time(guest, source):
    """The thread spins in its guest, and is in the host for a small part of its CPU time."""
    alone, crowd = (guest.check().json(f"{source}-{size}") for size in ("alone", "crowd"))
    for frame in *alone, *crowd:
        assert frame["total"]["cpu_ns"] > 8e7
        assert 0 < counts(frame["total"])["value"][0] < 0.3 * CYCLES_PER_NS * frame["total"]["cpu_ns"]
        assert [notice for notice in frame["notices"] if "setuid" in notice or "does not fit" in notice] == []
    # Beside a guest, Linux has a group's running time fall short now and then: on a CPU, or when it is first enabled.
    if source not in ("cpu", "bpf"):
        assert counts(alone[-1]["total"])["state"] == "counted"
    assert counts(crowd[-1]["total"])["state"] == ("partial" if source == "bpf" else "scaled")


@SPINNING
def test_nor_is_a_profile(guest):
    [profile] = guest.check().json("profile")
    assert 0 < profile["total"]["self"][0] < 0.3 * CYCLES_PER_NS * profile["interval_ns"]
