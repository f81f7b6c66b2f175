"""A recorder through what only the lab may do to it: a full disk, a clock that is set, hotplug and a suspend."""
from harness import lab

PRELUDE = """
    lines() { [ -e $1 ] && wc -l <$1 || echo 0; }
    three_more() { n=$(($(lines $OUT/live) + 3)); until [ $(lines $OUT/live) -ge $n ]; do sleep 0.05; done; }
    start() { grouptop --format json -o $OUT/live --top 1 -d 0.2 --record $1 & recorder=$!; three_more; }
    finish() { three_more; kill $recorder; wait $recorder; echo $? >$OUT/status; grouptop --replay $1 --format json; }
"""
KERNELS = ["skylake-5.10", "alderlake", "zen4-newest"]


def told(frames, text):
    return [at for at, frame in enumerate(frames) if any(text in notice for notice in frame["notices"])]


def stamps(frames):
    return [frame["unix_ns"] for frame in frames]


def gaps(frames):
    return [after["time_ns"] - after["interval_ns"] - before["time_ns"] for before, after in zip(frames, frames[1:])]


@lab(KERNELS, PRELUDE + """
    mkdir disk && mount -t tmpfs -o size=1m none disk && start disk/all/
    cat /dev/zero >disk/filler 2>/dev/null
    three_more; three_more; three_more; three_more; rm disk/filler
    finish disk/all; umount disk
""")
def test_a_full_disk_costs_only_the_intervals_that_had_no_room(guest):
    kept, live = guest.check().frames, guest.json("live")
    [at] = told(kept, "No space left on device")
    lost = len(live) - len(kept)
    assert stamps(kept) == stamps(live[:at] + live[at + lost:]) and at >= 3 and len(kept) >= at + 2
    assert f"not recorded: {lost}." in guest.stderr and guest.files["status"] == b"1\n"
    assert [gap > 0 for gap in gaps(kept)] == [place + 1 == at for place in range(len(kept) - 1)]


@lab(KERNELS, PRELUDE + """
    start all/
    echo 0 >/sys/devices/system/cpu/cpu2/online; three_more; echo 1 >/sys/devices/system/cpu/cpu2/online
    date -s @$(($(date +%s) - 7200)) >/dev/null; three_more; date -s @$(($(date +%s) + 7200)) >/dev/null
    finish all
""", apart="suspend")
def test_hotplug_and_a_clock_that_is_set_lose_nothing_and_keep_the_order(guest):
    kept = guest.check().frames
    assert stamps(kept) == stamps(guest.json("live")) != sorted(stamps(kept)) and not any(gaps(kept))
    assert told(kept, "CPU 2 went offline") and len(told(kept, "the clock was set back by")) == 1


@lab(KERNELS, PRELUDE + """
    start all/
    echo deep >/sys/power/mem_sleep; echo +5 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state || exit
    finish all
""", apart="suspend", timeout=30)
def test_a_suspend_is_a_gap(guest):
    kept = guest.check().frames
    [at] = told(kept, "before this interval: the machine was suspended")
    assert stamps(kept) == stamps(guest.json("live")) and sum(gaps(kept)) == gaps(kept)[at - 1] > 1e9
