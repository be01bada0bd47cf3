"""Prints outcomes as Markdown, the worst ratios first."""

from itertools import groupby
from statistics import median


def every_row(outcomes):
    print("| work | interface | input | peer | peer, ns a value | dcopula | ratio | target |")
    print("|---|---|---|---|--:|--:|--:|---|")
    for outcome in sorted(outcomes, key=lambda each: each.ratio):
        print(row(outcome))


def row(outcome):
    times = (f"{seconds / outcome.values * 1e9:,.1f}" for seconds in (outcome.theirs, outcome.ours))
    names = f"`{outcome.work}`", outcome.interface, outcome.input, outcome.peer
    return _line(*names, *times, _times(outcome.ratio), _target(outcome))


def summary(outcomes):
    """A row for each work and interface."""

    def key(outcome):
        return outcome.work, outcome.interface

    raced = sorted(outcomes, key=lambda each: (key(each), each.ratio))
    print("| work | interface | worst | median | best | the worst input | its peer | target | missed |")
    print("|---|---|--:|--:|--:|---|---|--:|--:|")
    for group in sorted((list(rows) for _, rows in groupby(raced, key)), key=lambda rows: rows[0].ratio):
        worst, ratios, missed = group[0], [each.ratio for each in group], sum(each.missed for each in group)
        spread = map(_times, (ratios[0], median(ratios), ratios[-1]))
        target = "floor" if worst.at_floor else f"{worst.target:g}×" if worst.target else "none"
        verdict = f"{missed} of {len(group)}" if missed else ""
        print(_line(f"`{worst.work}`", worst.interface, *spread, worst.input, worst.peer, target, verdict))


def _target(outcome):
    wanted = f"{outcome.target:g}×" if outcome.target else "none"
    floor = f"; floor {outcome.floor / outcome.values * 1e9:,.1f} ns" if outcome.floor else ""
    return wanted + ", missed" * outcome.missed + floor


def _times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def _line(*cells):
    return f"| {' | '.join(cells)} |"
