"""The passes over a source, in order. Only the last reads every column."""

from rankwise.core.progress import Progress
from rankwise.explanation.ends import sample
from rankwise.explanation.ends.lookup import Excerpt
from rankwise.explanation.ends.rows import Ends
from rankwise.explanation.ends.streaming.bounds import find_bounds
from rankwise.explanation.ends.streaming.kept_rows import Draw, keep_rows, replaced, rows_of_ends
from rankwise.explanation.ends.streaming.keys import GROUP, SCORE, Keys
from rankwise.explanation.ends.streaming.lookup import Finder
from rankwise.explanation.ends.streaming.outcome import judge_all
from rankwise.explanation.ends.streaming.row_counts import take_census
from rankwise.explanation.inputs.options import Plan
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.table import Study
from rankwise.reading.batches.folding import NUMBER
from rankwise.reading.batches.notes import distinct_notes
from rankwise.reading.batches.source import Source


def stream(source: Source, plan: Plan, progress: Progress) -> Study:
    """The study of the rows kept."""
    roles, settings = plan.roles, plan.settings
    census, keys = take_census(source, Keys(plan.kind, plan.ranked_by, roles.group), progress)
    bounds = find_bounds(
        source, keys, census, census.wanted(settings.top, settings.bottom), progress
    )
    verdict = None if plan.target is None else judge_all(source, keys, bounds, plan, progress)

    n_rows = int(census.counts.sum()) + census.n_unranked
    n_middle = int(census.between(bounds.sizes).sum())
    draw = Draw(
        sample.MAX_MIDDLE, n_middle, n_rows - int(bounds.sizes.sum()), settings.random_state
    )
    columns = [*roles.attributes, *filter(None, [plan.target])]
    kept = keep_rows(source, keys, bounds, draw, columns, roles.id, progress)

    frame = kept.frame
    top, bottom = rows_of_ends(frame, bounds)
    ends = Ends.of(top, bottom, census, bounds.sizes, bounds.notes)
    if keys.groups is not None:
        frame = replaced(frame, keys.groups.values.gather(frame[GROUP]))
    finder = Finder(source, keys, bounds, roles.id, roles.attributes)
    return Study(
        frame,
        Ranking(frame[SCORE], plan.kind, plan.ranked_by),
        roles,
        settings,
        verdict.target_on(frame) if verdict else None,
        distinct_notes([*source.notes, *keys.notes, *kept.notes]),
        Excerpt(ends, frame[NUMBER], n_rows, verdict.judged if verdict else None, finder),
    )
