"""The passes over a source, in order. Only the last reads every column."""

from dataclasses import replace
from typing import Any

from rankwise.explanation import sample
from rankwise.explanation.ends import Ends
from rankwise.explanation.excerpt import Excerpt
from rankwise.explanation.outcome import Target
from rankwise.explanation.ranking import Ranking
from rankwise.explanation.roles import Roles
from rankwise.explanation.settings import Settings
from rankwise.explanation.streaming.asking import Finder, judge_all
from rankwise.explanation.streaming.bounds import find_bounds
from rankwise.explanation.streaming.keeping import Draw, keep_rows, rows_of_ends
from rankwise.explanation.streaming.keys import GROUP, SCORE, Keys, take_census
from rankwise.explanation.study import Study
from rankwise.report.progress import Progress
from rankwise.scanning.batches import distinct_notes
from rankwise.scanning.folding import NUMBER
from rankwise.scanning.source import Source


def stream(
    source: Source,
    ranking: Ranking,
    roles: Roles,
    settings: Settings,
    target: str | None,
    positive: Any,
    progress: Progress,
) -> tuple[Study, Target | None, list[str]]:
    """The study of the rows kept, their outcomes, and the reader's notes. `ranking` is empty."""
    census, keys = take_census(source, Keys(ranking.kind, ranking.column, roles.group), progress)
    wanted = census.wanted(settings.top, settings.bottom)
    bounds = find_bounds(source, keys, census, wanted, progress)
    outcome = judged = None
    if target is not None:
        outcome, judged = judge_all(source, keys, bounds, target, positive, progress)

    n_middle = int((census.counts - bounds.sizes.sum(axis=0))[bounds.sizes[0] > 0].sum())
    n_outside = int(census.counts[bounds.sizes[0] == 0].sum()) + census.n_unranked
    draw = Draw(sample.MAX_MIDDLE, n_middle, n_outside, settings.random_state)
    columns = [*roles.attributes, *filter(None, [target])]
    kept = keep_rows(source, keys, bounds, draw, columns, roles.id, progress)

    frame = kept.frame
    top, bottom = rows_of_ends(frame, bounds)
    ends = Ends.of(top, bottom, census, bounds.sizes, bounds.notes)
    if keys.groups is not None:
        frame = frame.with_columns(keys.groups.values.gather(frame[GROUP]))
    finder = Finder(source, keys, bounds, roles.id, roles.attributes)
    excerpt = Excerpt(ends, frame[NUMBER], ends.n_rows + census.n_unranked, judged, finder)
    study = Study(frame, replace(ranking, values=frame[SCORE]), roles, settings, excerpt)
    if outcome is not None:
        outcome = outcome.on(frame[outcome.name])
    return study, outcome, list(distinct_notes([*source.notes, *kept.notes]))
