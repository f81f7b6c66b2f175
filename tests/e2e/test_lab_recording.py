"""Recordings made on other machines, and on a disk that really fills."""
from harness import ROOT, counts, lab


@lab(["arm", "hybrid"], """
    grouptop -a -e '<cycles,instructions>' -d 0.05 --format json --record $OUT/run.rec -- \\
        sh -c 'taskset 1 fixed arithmetic 4; taskset 8 fixed arithmetic 4'""")
def test_a_guest_s_recording_replays_here_as_it_ran_there(guest, grouptop):
    assert all(any(counts(frame["total"], pmu=entry["pmu"])["raw"][0] for frame in guest.check().frames)
               for entry in guest.frames[0]["total"]["counts"])
    assert grouptop("--replay", "-", "--format", "json", input=guest.files["run.rec"]).check().stdout == guest.stdout


@lab("hybrid", """
    mkdir small && mount -t tmpfs -o size=4k small small
    grouptop -a -d 0.01 --format json --record small/run.rec
    status=$?; cp small/run.rec $OUT; exit $status""")
def test_a_full_disk_keeps_every_whole_frame(guest, grouptop):
    assert "No space left on device" in guest.check(1).stderr
    replayed = grouptop("--replay", "-", "--format", "json", input=guest.files["run.rec"])
    assert f"Intervals recorded whole: {len(replayed.frames)}." in guest.stderr
    assert replayed.frames and guest.stdout.startswith(replayed.stdout) and "cut short" in replayed.stderr


@lab("none", "grouptop --replay /lab/bin/emulated-hybrid.rec --format json -n 2", user=True,
     needs=[ROOT / "contrib/emulated-hybrid.rec"])
def test_a_replay_needs_no_privilege_and_no_pmu(guest):
    assert [counts(frame["total"], pmu="cpu_core")["state"] for frame in guest.check().frames] == ["counted"] * 2
