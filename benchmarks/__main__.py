"""`python -m benchmarks [WORK ...]` prints dcopula's speed beside its peers', one thread on each side."""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks import families, fields, series, startup
from benchmarks.timing import run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help="only the rows whose work starts with one of these")
    parser.add_argument("--rounds", type=int, default=3, help="each side's best of so many counts")
    options = parser.parse_args()

    print("| work | input | peer | peer, ns a value | dcopula | ratio | target |")
    print("|---|---|---|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for race in (race for module in (series, families, fields) for race in module.races()):
            if race.work.startswith(tuple(options.work or [""])):
                ours, peer, theirs = run(race, options.rounds)
                ratio, per_value = theirs / ours, 1e9 / race.values
                target = f"{race.target:g}×" + " MISSED" * (ratio < race.target)
                times = f"{theirs * per_value:.1f} | {ours * per_value:.1f}"
                print(
                    f"| `{race.work}` | {race.size} | {peer} | {times} | {ratio:.3g}× | {target} |",
                    flush=True,
                )
    if not options.work:
        startup.report()


main()
