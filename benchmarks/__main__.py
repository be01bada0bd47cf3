"""`python -m benchmarks [WORK ...]` prints dcopula's speed beside its peers', the worst ratios first."""

import argparse
import sys
from fnmatch import fnmatch

from threadpoolctl import threadpool_limits

from benchmarks import avx2, cells, commands, families, fields, files, surrogates, table_reading, tables
from benchmarks.timing import run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=[""], help="only the work that starts with one of these")
    parser.add_argument("--input", default="*", help="only the inputs that match this pattern")
    parser.add_argument("--interface", default="*", help="only NumPy, Dask or command")
    parser.add_argument("--rounds", type=int, default=2, help="each side's best of so many counts")
    parser.add_argument("--all", action="store_true", help="print every row, not a summary of each work")
    parser.add_argument("--avx2", action="store_true", help="switch AVX-512 off for NumPy and Numba")
    options = parser.parse_args()
    if options.avx2:
        avx2.restart_without_avx512()

    def wanted(work, interface, label):
        chosen = fnmatch(interface, options.interface) and fnmatch(label, options.input)
        return chosen and work.startswith(tuple(options.work))

    outcomes, disagreements = [], []
    with threadpool_limits(1):
        for module in (cells, families, fields, surrogates, files, table_reading, commands):
            for race in module.races(wanted):
                try:
                    outcomes.append(run(race, options.rounds))
                except AssertionError as error:
                    disagreements.append(f"{race.work}, {race.interface}, {race.input}: {error}")
                    print(disagreements[-1], file=sys.stderr, flush=True)
                    continue
                print(tables.row(outcomes[-1]), file=sys.stderr, flush=True)
    (tables.every_row if options.all else tables.summary)(outcomes)
    if disagreements:
        sys.exit("These answers differ from their peers':\n" + "\n".join(disagreements))


main()
