"""`p` in the top-down tree: how precisely it samples. The stand-in driver takes precise events, and the model none."""
import pytest

from harness import lab
from own_tables import event, for_this_machine, metric

# Each node is its own tree's only one. With its hint, and the modifiers that it must get.
NODES = {"suffix": ("PLAIN.ONE_PS", "plain.one/ppp"), "field": ("MARKED.ONE", "marked.one/ppp"),
         "neither": ("PLAIN.ONE", "plain.one/P")}


def trees(machine, folder):
    for name, (hint, _) in NODES.items():
        node = metric("tma_only", "PLAIN.ONE / PLAIN.ONE", "TopdownL1", ScaleUnit="100%",
                      PublicDescription=f"All slots. Sample with: {hint}")
        for_this_machine(folder / "trees" / name, metrics=[node],
                         events=[event("PLAIN.ONE", "0x11"), event("MARKED.ONE", "0x12", PEBS="1")])
    return folder / "trees"


@lab(["hybrid", "alderlake"], f"""
    taskset -c 0 work 100 plain &
    for name in {" ".join(NODES)}; do
        drive 160x30 wait:COMMAND keys:D wait:'profile on' snap:tree-$name keys:p wait:total snap:profile-$name \\
            keys:n sleep:0.1 snap:notices-$name keys:qqqq -- \\
            taskset -c 1 grouptop --tables /lab/bin/trees/$name -d 0.1 -p $! || exit
    done
""", needs=[trees])
@pytest.mark.parametrize("name", NODES)
def test_a_node_is_sampled_precisely_where_the_table_says_so_or_a_notice_tells(guest, name):
    tree, profile, notices = (guest.check().screens[f"{screen}-{name}"] for screen in ("tree", "profile", "notices"))
    sampled = "cpu_core/" + NODES[name][1]
    assert f"profile on {sampled} " in tree and sampled in profile
    is_refused = guest.machine == "alderlake" and sampled.endswith("ppp")
    assert ("precision" in notices, "samples with precision 0" in notices) == (is_refused, is_refused)
