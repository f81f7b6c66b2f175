"""The lab gives each case a clean machine, whatever the one before it did."""
from harness import lab

STATE = "cat /proc/sys/kernel/perf_event_paranoid /sys/module/labpmu/parameters/stolen /sys/devices/system/cpu/online"


@lab("hybrid", f"""
    echo 4 >/sys/module/labpmu/parameters/stolen
    echo 0 >/sys/devices/system/cpu/cpu3/online
    mkdir /sys/fs/cgroup/left
    sleep 1000 &
    {STATE}
    as-user id -u >$OUT/uid
    echo complaint >&2
    sleep 1000""", paranoid=1, timeout=1)
def test_a_case_has_its_own_output_and_time_limit(guest):
    assert (guest.status, guest.stdout, guest.stderr) == (137, "1\n4\n0-2\n", "complaint\n")
    assert guest.text("uid") == "1000\n"


@lab("hybrid", f"{STATE}; id -u; pidof sleep; ls -d /sys/fs/cgroup/*/", user=True)
def test_the_next_case_finds_the_machine_as_it_booted(guest):
    assert guest.stdout == "3\n0\n0-3\n1000\n"


@lab("hybrid", r"""drive 20x3 wait:ready size:30x4 keys:$'a\r' wait:30 snap:sized keys:$'\r' -- \
    sh -c 'echo ready; read a; stty size; read b; exit 7'""")
def test_a_terminal_is_driven_in_the_guest(guest):
    assert guest.check(7).screens["sized"].lines == ["ready", "a", "4 30", ""]
