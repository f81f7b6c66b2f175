"""`make static`: the one file, in a root folder that has no library, terminfo, locale or list of users."""
import pytest

from harness import BUILD, counts, lab, row
from scenes import cells, headers

MACHINES = ["zen2-5.10", "zen2-newest"]
BARE = """
    mkdir -p root/proc root/sys root/dev
    for folder in proc sys dev; do mount -o rbind /$folder root/$folder; done
    cp /lab/bin/static-grouptop root/grouptop
    cp $(which work) root/spïn
    export LANG=C.UTF-8
"""
SPINNER = """
    as-user root/spïn 30 plain &
    until grep -q spïn /proc/$!/comm; do usleep 1000; done
"""


def static_program(machine, folder):
    (folder / "static-grouptop").symlink_to(BUILD / "static/grouptop")
    return folder / "static-grouptop"


def on_a_bare_server(machines, script):
    return lab(machines, BARE + script, needs=[static_program])


@on_a_bare_server(MACHINES, SPINNER + """
    chroot root /grouptop -e '<cycles,instructions>' -d 0.1 -n 1 --format json""")
def test_it_counts_by_bpf_and_json_keeps_a_name_whole(guest):
    [frame] = guest.check().frames
    spinner = row(frame, name="spïn")
    cycles, instructions = counts(spinner)["value"]
    assert (frame["attribution"], counts(spinner)["state"]) == ("bpf", "counted")
    assert instructions / cycles == pytest.approx(2, abs=0.01)


@on_a_bare_server(MACHINES, SPINNER + """
    drive 132x24 wait:COMMAND 'wait:sp??n' snap:bare keys:q -- \
        chroot root /grouptop -e '<cycles,instructions>' -d 0.1""")
def test_the_screen_is_drawn_in_ascii(guest):
    screen = guest.check().screens["bare"]
    assert "".join(screen.lines).isascii() and "{cycles,instructions}" in screen
    identity, values = screen.line("sp??n").split("|")[:2]
    assert "1000" in identity.split() and "2.00" in values.split()


@on_a_bare_server(MACHINES, """
    chroot root /grouptop --profile -b -e '{cycles,instructions}' --format folded -- /spïn 0.1 plain""")
def test_the_profile_names_functions(guest):
    assert any("main" in line.split()[0].split(";") for line in guest.check().stdout.splitlines())


SERVER = on_a_bare_server(MACHINES[-1], SPINNER + """
    mkdir -p root/etc root/usr/lib
    cp -r /usr/lib/locale root/usr/lib
    { echo +::::::; cat /etc/passwd; } >root/etc/passwd
    echo 'passwd: ldap' >root/etc/nsswitch.conf
    drive 132x24 wait:COMMAND wait:spïn snap:furnished keys:q -- \
        chroot root /grouptop -e '<cycles,instructions>' -d 0.1 -u user || exit
    chroot root /grouptop -e cycles -d 0.01 -n 1 -u 0 >$OUT/root || exit
    for options in '-u nobody' '--profile --debuginfod'; do chroot root /grouptop -n 1 $options; echo $?; done""")


@SERVER
def test_it_uses_the_server_s_locale_and_its_file_of_users(guest):
    screen = guest.check().screens["furnished"]
    assert headers(screen)[0][0] == "{cycles,instructions}" and "2.00" in cells(screen, "spïn")[0]
    assert "user" in screen.line("spïn").split()
    assert "processes of root" in guest.text("root")


@SERVER
def test_it_says_what_it_cannot_load(guest):
    assert guest.check().stdout.split() == ["2", "2"]
    assert "no user 'nobody' in /etc/passwd" in guest.stderr and "static grouptop cannot load" in guest.stderr
