"""`segments`: read the input, search it, and describe what was found."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.kernels import count_threads, thread_map
from rankwise.core.names import column_names, possible_names
from rankwise.core.notes import Note
from rankwise.core.options import check_aligned
from rankwise.core.progress import show_progress
from rankwise.core.wording import counted
from rankwise.features.conversion import array_names
from rankwise.reading.layout.names import find_column
from rankwise.report.origin import records_origin
from rankwise.rules.conditions import in_reading_order, meets_all
from rankwise.rules.conditions.base import readings_for_rules
from rankwise.rules.sql import stored_columns
from rankwise.subgroups import inputs
from rankwise.subgroups.content import Content, Searched, Segment
from rankwise.subgroups.covering import Covering
from rankwise.subgroups.figures import Side, sensitivity
from rankwise.subgroups.result import Segments
from rankwise.subgroups.space import Space, condition_of, read_columns


@records_origin("X")
def segments(
    X: Any,
    Y: Any,
    *,
    max_length: int = 2,
    alpha: float = 0.05,
    sample_weight: Any = None,
    weight_kind: Literal["counts", "survey"] | None = None,
    groups: Any = None,
    columns: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    min_rows: int = 10,
    max_segments: int = 10,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Segments:
    """Find plain rules for the kinds of row that rank the labels differently from the others.

    Args:
        X: What is known of each row: a frame, an array, or anything that `read_table` takes. It
            may hold text, dates and gaps. The columns of an array are called x0, x1 and so on.
        Y: The rank matrix, with a column for each label. A tied or unknown pair casts no vote. The
            labels of an array are called L1, L2 and so on.
        max_length: The most conditions in a rule, from 1 to 4.
        alpha: If no kind of row differs, the chance of finding any segment is at most this.
        sample_weight: How much each row counts.
        weight_kind: "counts" if a row stands for that many rankings, or "survey" if it is one
            answer. Unequal whole numbers need it, unless they are a series named like a count.
        groups: A value for each row. Rows with the same value, such as one person's answers, need
            not be independent.
        columns: The only columns that rules may use. By default, all.
        exclude: Columns that rules may not use. As with `columns` and `categorical`, give a list or
            text such as "a,b".
        categorical: Columns whose numbers are codes.
        min_rows: The fewest rankings in a segment, and outside it.
        max_segments: The most segments to find.
        n_jobs: The number of threads, by default one for each core. It does not change the result.
        progress: Draw a bar on a terminal.

    Examples:
        >>> import polars as pl, rankwise
        >>> X = pl.DataFrame({"region": ["north", "south", "east", "west"] * 50})
        >>> Y = pl.DataFrame({"tea": [2, 1, 1, 1] * 50, "coffee": [1, 2, 2, 2] * 50})
        >>> found = rankwise.segments(X, Y)
        >>> found.summary.select("rule", "n_rows", "order", "other_order").rows()
        [('region = north', 50, 'coffee>tea', 'tea>coffee')]
    """
    check_polars_works()
    settings = inputs.Settings(max_length, alpha, min_rows, max_segments)
    n_threads = count_threads(n_jobs)
    check_aligned(X, Y=Y, sample_weight=sample_weight, groups=groups)
    table, codes = inputs.read_features_table(X, possible_names(categorical))
    frame, names = table.frame, table.frame.columns
    if not names:
        raise InputError(
            "There is no column to describe the rows with, besides the rankings. For one order "
            "that sums them up, use consensus."
        )
    codes |= _named(categorical, names, "categorical")
    left_out = _named(exclude, names, "exclude")
    if columns is not None:
        left_out |= set(names) - _named(columns, names, "columns")
    votes, on_votes = inputs.read_weighted_rankings(
        Y, sample_weight, weight_kind, groups, frame.height
    )
    labels = inputs.read_labels(Y, votes.Y.shape[1])

    used = votes.are_informative
    fewest = settings.min_rows / votes.copies.max()
    usable, on_columns = read_columns(frame.drop(left_out), used, codes, fewest)
    space = Space.of(usable, votes.take(used))
    with show_progress(progress) as bar, thread_map(n_threads) as each:
        covering = Covering(space, settings, each, bar)
        found, complete = covering.run() if len(space.ranges) else ([], True)

    rules = [
        tuple(in_reading_order([condition_of(usable[t.column], t) for t in one.terms], names))
        for one in found
    ]
    masks = [space.meets(one.terms) for one in found]
    in_frame = [meets_all(rule, frame) for rule in rules]
    others = Side(space.votes, ~np.any([*masks, np.zeros(used.sum(), bool)], axis=0))
    described = []
    for one, rule, mask, rows in zip(found, rules, masks, in_frame, strict=True):
        side = Side(space.votes, mask)
        share = math.fsum(votes.weights[rows]) / math.fsum(votes.weights)
        figures = side.order(labels), side.changes(others, labels), math.exp(one.log_p)
        described.append(Segment(rule, int(rows.sum()), share, *figures))

    in_rules = [name for name in names if any(c.column == name for rule in rules for c in rule)]
    stored, on_sql = stored_columns(in_rules, table._originals, table.notes, table.frame)
    # An identifier is skipped here, so the reader's warning that it is a feature would be wrong.
    skipped = set(names) - {column.name for column in usable}
    on_table = [
        note
        for note in table.notes
        if note.code != "feature-numbers-rows" or not skipped.issuperset(note.columns)
    ]
    notes = [*on_table, *on_votes, *on_columns, *on_sql]
    if not complete:
        text = (
            f"The search stopped at {counted(settings.max_segments, 'segment')}, and the other "
            "rows still differ among themselves. To see more, raise `max_segments`."
        )
        notes.append(Note(text, "more-segments"))
    searched = Searched(
        columns=[column.name for column in usable],
        n_conditions=len(space.ranges),
        max_length=settings.max_length,
        alpha=settings.alpha,
        sensitivity=sensitivity(space, settings),
    )
    content = Content(
        n_rows=frame.height,
        labels=list(labels),
        segments=described,
        n_other_rows=frame.height - int(np.any(in_frame, axis=0).sum()),
        other_order=others.order(labels),
        searched=searched,
        notes=notes,
        stored=stored,
        readings=readings_for_rules(frame, [c for rule in rules for c in rule], table._readings),
        array_width=frame.width if names == array_names(frame.width) else None,
    )
    return Segments(content)


def _named(given: Any, names: list[str], option: str) -> set[str]:
    return {find_column(name, names, option=option) for name in column_names(given, names)}
