"""Runs scenarios on each machine, by default fresh ones. The first that fails is shrunk."""
import argparse
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from .run import MACHINES, run_all, shrink
from .scenario import generate

EACH_BOOT = 50


def soak(machine, count, first):
    """Gives the scenarios that failed, each with why."""
    scenarios = [generate(seed) for seed in range(first, first + count)]
    boots = [scenarios[at:at + EACH_BOOT] for at in range(0, count, EACH_BOOT)]
    failed, exact = [], 0
    print(f"{machine}: seeds {first} to {first + count - 1}", flush=True)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for batch, outcomes in zip(boots, pool.map(partial(run_all, machine), boots)):
            for scenario, outcome in zip(batch, outcomes):
                if isinstance(outcome, str):
                    failed.append((scenario, outcome))
                    print(f"seed {scenario.seed} ({scenario.source}, {scenario.scope}, {scenario.mode}, "
                          f"namespace {scenario.namespace}): {outcome}", flush=True)
                else:
                    exact += outcome
    print(f"{count - len(failed)} passed, {len(failed)} failed; {exact} counts were checked to the last call",
          flush=True)
    return failed


def main():
    parser = argparse.ArgumentParser(prog="python3 -m model", description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, help="the first")
    parser.add_argument("--machine", action="append")
    options = parser.parse_args()
    failed = []
    for machine in options.machine or MACHINES:
        first = random.randrange(10**9) if options.seed is None else options.seed
        failed += [(machine, *each) for each in soak(machine, options.count, first)]
    if failed:
        print(shrink(*failed[0]))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
