"""The memory, limits and pressure of cgroups."""
import re

import pytest

from harness import lab, row
from scenes import row_line

USAGE = lab(["alderlake", "zen2-5.10"], r"""
    cd /sys/fs/cgroup; mkdir busy idle; echo +cpu +memory >cgroup.subtree_control
    echo '150000 100000' >busy/cpu.max; echo 64M >idle/memory.max; cd - >/dev/null
    mkdir /tmp/held; mount -t tmpfs none /tmp/held
    sh -c 'echo $$ >/sys/fs/cgroup/idle/cgroup.procs; dd if=/dev/zero of=/tmp/held/data bs=1M count=20 2>/dev/null'
    for each in 1 2; do sh -c 'echo $$ >/sys/fs/cgroup/busy/cgroup.procs; exec taskset -c 2 work 100 plain' & done
    until [ $(pidof work | wc -w) = 2 ]; do sleep 0.05; done
    grouptop -e task-clock --view cgroup --format json -d 0.5 -n 2 --record $OUT/recording >$OUT/run
    drive 160x24 wait:total keys:4 wait:PSI.CPU snap:wide size:80x24 wait:MEM snap:narrow keys:q -- grouptop --view cpu
""")


@USAGE
def test_a_cgroup_s_row_has_its_limits_and_its_pressure(guest, grouptop, tmp_path):
    frames = guest.check().json("run")
    for frame in frames:
        busy = row(frame, cgroup="/busy")
        assert busy["cpu_limit"] == 1.5 and "memory_limit_bytes" not in busy and busy["io_pressure_ns"] == 0
        assert busy["cpu_pressure_ns"] == pytest.approx(frame["interval_ns"], rel=0.1)
    (tmp_path / "run.rec").write_bytes(guest.files["recording"])
    assert grouptop.json("--replay", "run.rec") == frames
    [whole] = grouptop.json("--replay", "run.rec", "--summary")
    assert row(whole, cgroup="/busy")["cpu_pressure_ns"] == sum(row(each, cgroup="/busy")["cpu_pressure_ns"]
                                                                for each in frames)


@USAGE
def test_the_screen_has_the_memory_of_one_in_which_nothing_runs(guest):
    for screen in guest.screens["wide"], guest.screens["narrow"]:
        assert re.search(r" 2[01]M +64M ", row_line(screen, "idle ")) and " 1.50 " in row_line(screen, "busy ")
