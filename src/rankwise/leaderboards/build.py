"""`leaderboard`: check the options, read the votes, and rank the labels."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any, Literal

from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.numerics import one_blas_thread
from rankwise.core.options import check_aligned, is_number
from rankwise.leaderboards.board import rank_labels
from rankwise.leaderboards.result import Leaderboard
from rankwise.rankings.connections import check_prior
from rankwise.reading.file_options import FileOptions
from rankwise.reading.rankings.options import RankingOptions, split_names
from rankwise.reading.votes.beside import Beside, adjustments
from rankwise.reading.votes.read_votes import VoteOptions, read_votes
from rankwise.report.origin import records_origin


@records_origin("data")
def leaderboard(
    data: Any,
    *,
    pairs: str | Iterable[str] | None = None,
    side: bool | Literal["auto"] = "auto",
    neutral: Any = None,
    adjust: Mapping[str, str | Sequence[str]] | Sequence[str] | None = None,
    group: Any = None,
    min_votes: float = 0,
    elo: float | Mapping[str, float] | None = None,
    confidence: float = 0.95,
    prior: float | Literal["auto"] = "auto",
    weight: Any = None,
    weight_kind: Literal["counts", "survey"] | None = None,
    outcomes: Mapping[Any, str] | str | None = None,
    winner: Literal["label", "side"] | None = None,
    labels: str | Iterable[str] | None = None,
    ranking: str | None = None,
    choices: str | Iterable[str] | None = None,
    long: str | Iterable[str] | None = None,
    labels_in: str | Iterable[str] | None = None,
    unlisted: Literal["unknown", "last"] | None = None,
    best: Literal["low", "high"] | None = None,
    zero: Literal["first", "unlisted"] | None = None,
    joined: Literal["tie", "label"] | None = None,
    status: str | None = None,
    id: str | None = None,
    exclude: str | Iterable[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Leaderboard:
    """Rank labels by votes, and give each the range of positions that the votes allow.

    The model is Bradley-Terry on pairs, and the conditional logit on rows that name only a winner.
    A longer ranking, or a row of scores, counts as all its pairs.

    Args:
        data: A file or a frame of votes or rankings, `Rankings`, or a rank matrix.
        pairs: The columns of the left label, the right label and the result, which is a label or
            a code such as 1/X/2. Or those of the winner and the loser. Or the two labels and a
            number for each, of which the higher wins unless `best` is "low". Columns with the
            usual names are found without this option.
        side: Whether to correct for an advantage of the left side, such as home ground. "auto"
            does so if a test finds one.
        neutral: The column that marks the rows in which no side is favoured, with 1, true or yes.
            Or a value for each row. By default it is a column called "neutral". False is none.
        adjust: Numbers whose effect is taken out of the strengths. For pairs, each effect's left
            and right column, as in `{"length": ("left_length", "right_length")}`, or one column
            that holds left less right. For `long`, a list of columns.
        group: One or two columns whose equal values mark votes that are not independent. Or a
            value for each row. By default they are those with a usual name for a prompt and for a
            voter. False is none.
        min_votes: A label with fewer votes or rankings is not ranked, but its votes still count.
        elo: Adds ratings on the Elo scale. It is their mean, such as 1000, or the rating of one
            label, as in `{"GPT 4": 1200}`.
        confidence: The level of the intervals, each of which is about one label.
        prior: Each label gets this many wins, and as many losses, against an imaginary average
            label. "auto" is 0 if the strengths are then finite, and else 0.5.
        weight: The column that says how much each row counts. Or a number for each row.
        weight_kind: "counts" if a row stands for that many votes, or "survey" if it is one answer.
            Unequal whole numbers need it, unless their name or the file's format says "counts".
        outcomes: What each result means: "left", "right", "tie" or "skip". It is a dict, or text
            such as "H=left,D=tie,A=right". The usual codes are read without it.
        winner: Whether the winners are labels or sides, if a label is called "a" or "left".
        labels: As for `read_rankings`. With a rank matrix, the names of its columns, which are
            "L1", "L2" and so on by default.
        ranking, choices, long, labels_in, unlisted, best, zero, joined, status, id, exclude: As
            for `read_rankings`.
        encoding, separator, decimal, date_order, sheet, header, all_rows: As for `read_table`.

    Raises:
        InputError: If the votes cannot be read, or `prior` is 0 and a strength would be infinite.

    Examples:
        >>> import polars as pl, rankwise
        >>> votes = pl.DataFrame({
        ...     "winner": ["tea", "coffee", "coffee", "juice", "tea", "juice"],
        ...     "loser": ["coffee", "tea", "juice", "coffee", "juice", "tea"],
        ...     "votes": [22, 18, 30, 10, 31, 9],
        ... })
        >>> board = rankwise.leaderboard(votes, pairs=("winner", "loser"), weight="votes")
        >>> board.table.select("label", "position_low", "position_high").rows()
        [('tea', 1, 2), ('coffee', 1, 2), ('juice', 3, 3)]
    """
    check_polars_works()
    check_prior(prior)
    if not (is_number(confidence, Real) and 0 < confidence < 1):
        raise InputError(
            f"`confidence` takes a share between 0 and 1, such as 0.95, not {confidence!r}."
        )
    if not isinstance(side, bool) and not (isinstance(side, str) and side == "auto"):
        raise InputError(f'`side` takes "auto", True or False, not {side!r}.')
    if not (is_number(min_votes, Real) and min_votes >= 0):
        raise InputError(f"`min_votes` takes a number of 0 or more, not {min_votes!r}.")
    _check_elo(elo)
    neutral = False if neutral is None and side is False else neutral
    beside = Beside(weight, weight_kind, group, neutral, adjustments(adjust))
    check_aligned(data, weight=weight, neutral=neutral)
    for one in beside.groups:
        check_aligned(data, group=one)
    rankings = RankingOptions(
        labels=split_names(labels),
        ranking=ranking,
        choices=split_names(choices),
        long=split_names(long),
        labels_in=labels_in,
        unlisted=unlisted,
        best=best,
        zero=zero,
        joined=joined,
        status=status,
        id=id,
        exclude=exclude,
    )
    file = FileOptions(encoding, separator, decimal, date_order, sheet, header, all_rows)
    options = VoteOptions(split_names(pairs), winner, outcomes, beside, rankings, file.given)
    read = read_votes(data, options)
    with one_blas_thread():
        board = rank_labels(read, float(confidence), prior, side, min_votes)
        return board if elo is None else board._with_elo(elo)


def _check_elo(elo: Any) -> None:
    ratings = list(elo.values()) if isinstance(elo, Mapping) else [elo]
    is_rating = len(ratings) == 1 and is_number(ratings[0], Real) and isfinite(ratings[0])
    if elo is not None and not is_rating:
        raise InputError(
            "`elo` takes the mean rating, such as 1000, or one label with its rating. It cannot "
            f"be {elo!r:.80}."
        )
