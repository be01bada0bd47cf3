"""How large the tables of counts of pairs and triplets are."""

from dcopula.fields.field_graph import FieldGraph

_FEWEST_JACKKNIFE_BINS = {2: 32, 3: 16}  # by the number of points; fewer would blur a replicate's new margins


def require_tables(graph: FieldGraph, counters: int, sub_boxes: int) -> None:
    """There is a table of counts for each sub-box, and some wait to be added."""
    tables = sub_boxes ** len(graph.tiling.shape)
    nbytes = counters * (32 * tables + 8 * min(len(graph.tiling.boxes), 8))
    graph.means.require(nbytes, "Counting in so many bins", "choose fewer bins, separations or sub-boxes")


def counting_bins(bins: int, sub_boxes: int, points: int) -> int:
    return bins if sub_boxes == 1 else bins * -(-_FEWEST_JACKKNIFE_BINS[points] // bins)
