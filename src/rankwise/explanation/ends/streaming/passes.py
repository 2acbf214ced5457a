"""The passes over a large table, in order. Only the last one reads every column."""

from dataclasses import replace

from rankwise.core.errors import InputError
from rankwise.core.progress import Progress
from rankwise.explanation.ends.band import plan_cuts
from rankwise.explanation.ends.rows import Cut, Ends, Streamed
from rankwise.explanation.ends.streaming.bounds import find_bounds
from rankwise.explanation.ends.streaming.kept_rows import Draw, keep_rows, replaced, rows_of_ends
from rankwise.explanation.ends.streaming.keys import GROUP, SCORE, Keys
from rankwise.explanation.ends.streaming.lookup import Finder
from rankwise.explanation.ends.streaming.outcome import judge_all
from rankwise.explanation.ends.streaming.row_counts import count_rows
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.roles import Roles
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.inputs.table import RankedTable
from rankwise.reading.stream.batches import NUMBER, distinct_notes
from rankwise.reading.stream.column_types import Settled
from rankwise.reading.stream.source import Source

MAX_REST_CELLS = 250_000_000


def stream(source: Source, roles: Roles, settings: Settings, progress: Progress) -> Cut:
    """Count the rows, find the cuts, judge the ranking, and keep the ends and a sample."""
    keys = Keys(roles.kind, roles.ranked_by, roles.group, settled=source.typed.settled)
    counts, keys = count_rows(source, keys, progress)
    cuts = plan_cuts(counts, settings.top, settings.bottom)
    if settings.band and settings.band.is_rest:
        _check_rest_fits(int(counts.ranked.sum()), len(roles.attributes))
    bounds = find_bounds(source, keys, cuts, progress)
    judged = None if roles.target is None else judge_all(source, keys, bounds, roles, progress)

    n_rows, sizes = int(counts.ranked.sum()) + counts.n_unranked, bounds.placed.sizes
    n_middle, n_in_ends = int(counts.between(sizes).sum()), int(sizes.sum())
    draw = Draw(limits.MAX_MIDDLE, n_middle, n_rows - n_in_ends, settings.random_state)
    columns = [*roles.attributes, *filter(None, [roles.target])]
    kept = keep_rows(source, keys, bounds, draw, columns, roles.id, progress)

    frame = kept.frame
    top, bottom = rows_of_ends(frame, bounds)
    if keys.groups is not None:
        frame = replaced(frame, keys.groups.values.gather(frame[GROUP]))
    target = judged.target_on(frame) if judged else None
    roles.check_types(frame)
    notes = distinct_notes([*source.notes, *keys.notes, *kept.notes])
    notes += target.notes if target else ()
    ranking = Ranking(frame[SCORE], roles.kind, roles.ranked_by)
    # A single row that is looked up later must not decide how its own text is read.
    typing = replace(source.typed, settled=source.typed.settled or Settled())
    finder = Finder(replace(source, typed=typing), keys, bounds, roles.attributes)
    return Cut(
        RankedTable(
            frame,
            ranking,
            roles,
            settings,
            target,
            notes,
            readings=source.readings,
            originals=kept.originals,
        ),
        Ends.of(top, bottom, counts, bounds.placed),
        Streamed(frame[NUMBER], n_rows, judged.outcome if judged else None, finder),
    )


def _check_rest_fits(n_rows: int, n_columns: int) -> None:
    """Every count of a rule is exact, so no end is sampled, and the rest is held whole."""
    if n_rows * n_columns > MAX_REST_CELLS:
        raise InputError(
            f"`bottom='rest'` holds every row in memory, but {n_rows:,} rows of {n_columns:,} "
            f"columns are more than its limit of {MAX_REST_CELLS:,} cells. Name fewer `columns`, "
            "give a band of positions, or leave `bottom` out: the summary then still tells the top "
            "from all other rows, using a sample of them."
        )
