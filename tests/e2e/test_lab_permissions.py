"""Who may count what, and what they are told otherwise."""
from harness import counts, lab, row

SUMMARY = "grouptop --format json --summary"
# /lab/bin stays as it is, for the other cases.
WITH_CAPABILITIES = "cp /lab/bin/grouptop . && setcap cap_perfmon,cap_bpf=p grouptop && PATH=$PWD:$PATH\n"


def capability_sets(text):
    return {line.split(":")[0]: int(line.split()[1], 16) for line in text.splitlines() if line.startswith("Cap")}


@lab("hybrid", """
    grouptop --explain --format json
    grouptop -b -e cycles -- touch $OUT/ran
""", user=True)
def test_paranoid_3_names_the_setting_and_the_remedy(guest):
    remedy = "perf_event_paranoid is 3, which forbids all counting. Run as root, or: sudo sysctl " \
             "kernel.perf_event_paranoid=2"
    assert guest.check(1).stderr.count(remedy) == 1 and "ran" not in guest.files
    assert guest.frames[0]["obstacles"] == [remedy]
    assert [bool(instance["runs"]) for instance in guest.frames[0]["groups"][0]["instances"]] == [False, False]


@lab("hybrid", f"""
    {SUMMARY} -e '{{cycles,faults,cs,migrations}},sched:sched_switch' -- fixed arithmetic 1
    {SUMMARY} -P frequency -- true
""", user=True, paranoid=2)
def test_paranoid_2_counts_user_mode_and_says_so(guest):
    frame, frequency = guest.check().frames
    assert frame["groups"][0]["modes"][:2] == ["u", "u"]
    assert counts(frame["total"])["states"] == ["counted", "counted", "denied", "denied"]
    assert counts(frame["total"])["value"][0] > 0 and counts(frame["total"])["value"][2:] == [None, None]
    assert counts(frame["total"], 1)["states"] == ["denied"]
    assert "user mode only" in guest.stderr and "tracefs is closed to this user" in guest.stderr
    assert "ghz" not in counts(frequency["total"])["metrics"] and "'ghz' is left out" in guest.stderr


@lab("hybrid", WITH_CAPABILITIES + f"""
    fixed arithmetic 100000 & echo $! >$OUT/pid
    as-user grouptop --format json -n 1 -d 0.1 -e '{{cycles,cs}}' >$OUT/machine
    kill $!
    echo 'cat /proc/self/status >$OUT/command; cat /proc/$PPID/status >$OUT/grouptop; echo $TMPDIR >$OUT/tmp' >show
    as-user env TMPDIR=/tmp/mine {SUMMARY} -e cycles -- sh show >$OUT/launch
    as-user grouptop --explain --sysroot /tmp 2>$OUT/sysroot
    as-user env LIBPFM_ENCODE_INACTIVE=1 grouptop --explain -e skx::INST_RETIRED:ANY_P 2>$OUT/libpfm
    echo 3 >/proc/sys/kernel/perf_event_paranoid
    as-user grouptop -b -n 1 2>$OUT/level3
""", paranoid=2, needs=["setcap"])
class TestFileCapabilities:
    def test_the_whole_machine_is_shown(self, guest):
        frame, = guest.json("machine")
        assert frame["attribution"] == "bpf" and frame["groups"][0]["modes"] == ["uk", "uk"]
        assert counts(row(frame, pid=int(guest.text("pid"))))["value"][0] > 0

    def test_a_launched_command_is_counted_and_holds_no_capability(self, guest):
        held = capability_sets(guest.text("command"))
        assert held["CapPrm"] == held["CapEff"] == held["CapInh"] == held["CapAmb"] == 0
        assert counts(guest.json("launch")[0]["total"])["value"][0] > 0

    def test_they_are_not_in_effect_between_calls(self, guest):
        held = capability_sets(guest.text("grouptop"))
        assert (held["CapPrm"], held["CapEff"]) == (1 << 38 | 1 << 39, 0)

    def test_the_command_gets_the_variables_that_the_loader_took_away(self, guest):
        assert guest.text("tmp") == "/tmp/mine\n"

    def test_the_user_cannot_steer_them(self, guest):
        assert "--sysroot is refused" in guest.text("sysroot")
        assert "an event of another CPU" in guest.text("libpfm")

    def test_paranoid_3_needs_more(self, guest):
        assert "perf_event_paranoid is 3, which CAP_PERFMON does not get past" in guest.text("level3")


@lab("hybrid", WITH_CAPABILITIES + r"""
    mkdir -p own/m .terminfo/m
    cp /lib/terminfo/x/xterm own/m/mine && cp own/m/mine .terminfo/m/
    for place in TERMINFO=$PWD/own TERMINFO_DIRS=$PWD/own HOME=$PWD; do
        set -- as-user env HOME=/ TERM=mine $place
        drive 80x24 -- "$@" /lab/bin/grouptop -e cycles -n 9 -- true; echo $? >>$OUT/plain
        drive 80x24 -- "$@" grouptop -e cycles -n 9 -- true; echo $? >>$OUT/capable
    done
    drive 132x24 -- as-user env TERMINFO=$PWD/own grouptop -e cycles -n 9 -- sh -c 'echo $TERMINFO $HOME >$OUT/places'
""", paranoid=2, needs=["setcap"])
def test_the_users_terminfo_is_not_read_with_file_capabilities(guest):
    assert guest.text("plain").split() == ["0"] * 3 and guest.text("capable").split() == ["1"] * 3
    assert guest.text("places") == "/tmp/work/own /tmp/work\n"
    assert any(b"~/.terminfo are ignored" in log for log in guest.files.values())


@lab("hybrid", WITH_CAPABILITIES + """
    echo 'ulimit -s $1; $2 -e cycles -o /dev/null -- sh -c "ulimit -s"; exit' >limited
    for limit in unlimited 20000 8192 4000; do as-user sh limited $limit grouptop; done
    as-user setarch -R grouptop -e cycles -o /dev/null -- cat /proc/self/personality >$OUT/outside 2>$OUT/notice
    as-user grouptop -e cycles -o /dev/null -- setarch -R cat /proc/self/personality >$OUT/inside
    as-user setarch -R /lab/bin/grouptop -e cycles -o /dev/null -- cat /proc/self/personality >$OUT/plain 2>&1
""", paranoid=2, needs=["setcap", "setarch"])
def test_the_stack_limit_is_handed_on_and_the_lost_personality_is_named(guest):
    assert guest.stdout.split() == ["unlimited", "20000", "8192", "4000"]
    assert guest.text("outside") == "00000000\n" and "put setarch or prlimit after '--'" in guest.text("notice")
    assert guest.text("inside") == "00040000\n"
    assert "00040000" in guest.text("plain") and "setarch" not in guest.text("plain")


@lab("hybrid", WITH_CAPABILITIES + f"""
    profile() {{
        wait-for program profile_steps $2; as-user {SUMMARY} --profile -e cycles:u -n 1 -d 0.3 -p $2 >$OUT/$1; kill $2
    }}
    profile_steps spin:100 again & echo $! >$OUT/pid; profile roots $!
    as-user profile_steps spin:100 again & profile own $!
    mkdir -m 700 closed && cp /lab/workloads/profile_steps closed/
    (sleep 0.6; exec closed/profile_steps spin:100 again) &
    as-user {SUMMARY} --profile -e cycles:u -n 1 -d 1.5 -p $! >$OUT/closed
""", paranoid=2, needs=["setcap"])
def test_a_profile_of_another_users_process_says_why_it_has_no_names(guest):
    reason = "this user may not read its memory map or its files"
    [roots], [own], [closed] = map(guest.json, ["roots", "own", "closed"])
    assert roots["symbols"][0]["name"] == closed["symbols"][0]["name"] == "[unknown]"
    assert any(f"process {int(guest.text('pid'))}," in notice and reason in notice for notice in roots["notices"])
    assert any(reason in notice for notice in closed["notices"])
    assert own["symbols"][0]["name"] == "only_spins" and not any(reason in notice for notice in own["notices"])


@lab("hybrid", "cp /lab/bin/grouptop . && chmod u+s grouptop && as-user ./grouptop -b -- touch $OUT/ran")
def test_it_refuses_to_run_setuid(guest):
    assert "refusing to run setuid" in guest.check(1).stderr and "ran" not in guest.files


@lab("hybrid", "refuse 1 grouptop -b -n 1")
def test_seccomp_is_named_even_to_root(guest):
    assert "a seccomp filter refuses perf_event_open" in guest.check(1).stderr and "paranoid" not in guest.stderr


@lab("hybrid", f"""
    mount -o remount,gid=1000,mode=750 /sys/kernel/tracing
    as-user {SUMMARY} -e syscalls:sys_enter_exit_group,sched:sched_switch -- true
    mount -o remount,gid=0,mode=700 /sys/kernel/tracing
""", paranoid=2)
def test_the_remedy_for_tracefs_works(guest):
    frame, = guest.check().frames
    assert counts(frame["total"], 0)["value"] == [1]
    assert counts(frame["total"], 1)["states"] == ["denied"]
