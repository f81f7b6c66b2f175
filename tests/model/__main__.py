"""python3 -m model COUNT [FIRST_SEED]: so many scenarios, by default fresh ones. The first that fails is shrunk."""
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor

from .run import run_all, shrink
from .scenario import generate

EACH_BOOT = 32


def main(count, first):
    scenarios = [generate(seed) for seed in range(first, first + count)]
    boots = [scenarios[at:at + EACH_BOOT] for at in range(0, count, EACH_BOOT)]
    failed, exact = [], 0
    print(f"seeds {first} to {first + count - 1}", flush=True)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for batch, outcomes in zip(boots, pool.map(run_all, boots)):
            for scenario, outcome in zip(batch, outcomes):
                if isinstance(outcome, str):
                    failed.append((scenario, outcome))
                    print(f"seed {scenario.seed} ({scenario.source}, {scenario.scope}, {scenario.mode}, "
                          f"namespace {scenario.namespace}): {outcome}", flush=True)
                else:
                    exact += outcome
    print(f"{count - len(failed)} passed, {len(failed)} failed; {exact} counts were checked to the last call",
          flush=True)
    if failed:
        print(shrink(*failed[0]))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else random.randrange(10**9)))
