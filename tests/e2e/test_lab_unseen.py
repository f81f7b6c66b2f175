"""Tasks that the per-thread source never finds, on a machine so slow that much runs during one reading."""
from harness import counts, lab

# Task 1 spins throughout. While grouptop is stopped, task 2 starts a thread, which makes calls and ends the process.
BRIEF_THREAD = """
cat >script <<END
spawn 0 0 /dev/null
watch 0 none grouptop --attribution thread -e syscalls:sys_enter_getppid:u -d 0.1 --format json -o $OUT/live -p @0
fork 0 1 -1 0
fork 0 2 -1 0
meanwhile 1 1 0 1500
sleep 600
signal 19
thread 2 3 -1
work 3 2 10 0
exit 3
reap 0 2
signal 18
gather 1
finish
END
scenario script
"""


@lab(["hybrid", "arrowlake-newest"], BRIEF_THREAD)
def test_what_runs_during_a_reading_hides_no_thread_of_a_process_that_ended(guest):
    rows = [(frame, each) for frame in guest.check().json("live") for each in frame["rows"] if each["name"] == "task-2"]
    frame, last = rows[-1]
    assert counts(last)["state"] == counts(frame["total"])["state"] == "partial"
