"""Add a predicted ranking, and how sure it is, to each row of a table."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.cli.output import add_format_flags, check_outputs, output_format, write_rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, collect_warnings, warn_of
from rankwise.core.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from rankwise.core.arrays import Mask
    from rankwise.rankers.base import Ranker
    from rankwise.rankers.uncertainty.forecast import Forecast
    from rankwise.reading.table import Table

HELP_ORDER = 40

_ROWS_TO_TELL_A_HEADER = 200


def add_flags(parser: Command) -> None:
    parser.usage = "%(prog)s MODEL FILE [--out CSV] [options]"
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file saved by rankwise fit")
    parser.add_argument("file", type=Path, metavar="FILE", help=flags.FILE_HELP)
    parser.add_argument(
        "--confidence",
        default="0.8",
        metavar="P",
        help="in the tiers, labels tie unless their order is this probable; default 0.8",
    )
    parser.add_argument(
        "--shortlist",
        metavar="P",
        help="add the best label, its probability, and the few labels that hold the best with "
        "probability P, such as 0.9",
    )
    parser.add_argument("--n-jobs", metavar="N", help="cores to use; default all")
    add_format_flags(parser, about="default csv", formats=("csv", "json"))
    flags.add_cost_flags(parser, "add the label to choose, for the best scores at this mean cost")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.cli.result_tables import choice_column, with_prefix
    from rankwise.core.progress import show_progress
    from rankwise.rankers.uncertainty.best_label import check_shortlist_confidence
    from rankwise.rankers.uncertainty.forecast import check_confidence
    from rankwise.report.safety import flattened

    check_outputs(args, args.model, args.file)
    confidence = flags.number("confidence", args.confidence)
    check_confidence(confidence)
    shortlist = flags.number("shortlist", args.shortlist)
    if shortlist is not None:
        check_shortlist_confidence(shortlist, "shortlist")
    ranker = _load_ranker(args)
    table, as_text = _read_rows(args, ranker)
    if table.frame.is_empty():
        raise InputError(f"{args.file} has no rows. Give at least one to predict.")
    if output_format(args) != "json":
        flattened(as_text, 'Drop those columns, or give `format="json"`.')
    with show_progress(True), collect_warnings() as warnings:
        chosen = _choose(args, ranker, table.frame)
        columns = _predict(ranker, table.frame, confidence, shortlist)
    if chosen is not None:
        columns |= choice_column(ranker.label_names_, chosen)
    added, prefix_notes = with_prefix(columns, table.frame.columns)

    write_rows(args, as_text.hstack(added))
    print_notes([*table.notes, *_notes_on(ranker), *warnings, *prefix_notes])


def _predict(
    ranker: "Ranker", rows: "pl.DataFrame", confidence: float, shortlist: float | None
) -> dict[str, Any]:
    """The columns to add."""
    from rankwise.cli.result_tables import prediction_columns, shortlist_columns

    def usual(one: "Forecast") -> tuple[Any, Any, Any]:
        return one.positions, one.tiers(confidence), one.reliability()

    labels = ranker.label_names_
    with collect_warnings():  # They would repeat those of the forecast.
        scores = ranker.predict_scores(rows) if hasattr(ranker, "predict_scores") else None
    if shortlist is None:
        return prediction_columns(labels, *ranker._map_forecast(usual, rows), scores=scores)
    best = ranker.best_calibration_
    positions, tiers, reliability, chances, listed = ranker._map_forecast(
        lambda one: (*usual(one), best.probabilities(one), best.shortlist(one, shortlist)), rows
    )
    columns = prediction_columns(labels, positions, tiers, reliability, scores=scores)
    if hasattr(ranker, "predict_scores"):
        warn_of(_notes_on_choices(positions.argmin(axis=1) != chances.argmax(axis=1)))
    return columns | shortlist_columns(labels, chances, listed)


def _choose(args: Namespace, ranker: "Ranker", rows: "pl.DataFrame") -> list[str] | None:
    """The label for each row, if costs or a budget are given."""
    costs, budget = flags.costs(args.costs), flags.number("budget", args.budget)
    if costs is None and budget is None:
        return None
    if not isinstance(ranker, rankwise.ScoreRanker):
        raise InputError(
            f"`costs` and `budget` need a model of scores, but {args.model} holds one of orders. "
            "Fit it again with --scores."
        )
    with collect_warnings():  # They would repeat those of the forecast.
        return list(ranker.choose(rows, costs=costs, budget=budget))


def _notes_on_choices(differs: "Mask") -> list[Note]:
    text = (
        f"In {counted(int(differs.sum()), 'row')}, the label most likely to be best is not the "
        "first of the order, which has the best expected score. If you can try only one label, "
        "take the first of the order: the likelier one may fail badly."
    )
    return [Note(text, "likeliest-is-not-first", severity="warning")] if differs.any() else []


def _load_ranker(args: Namespace) -> "Ranker":
    from rankwise.rankers.base import Ranker

    model = rankwise.load(args.model)
    ranker = model.ranker_ if isinstance(model, rankwise.ConformalRanker) else model
    if not isinstance(ranker, Ranker):
        raise InputError(f"{args.model} holds no ranker. Make one with rankwise fit.")
    if "n_jobs" in ranker.get_params():  # Ignore the `n_jobs` saved with the model.
        ranker.set_params(n_jobs=flags.number("n_jobs", args.n_jobs))
    return ranker


def _read_rows(args: Namespace, ranker: "Ranker") -> tuple["Table", "pl.DataFrame"]:
    """The rows twice: with the types that the model needs, and as the file's own text."""
    import polars as pl

    from rankwise.reading.cells.numbers import plain_numbers
    from rankwise.reading.new_rows import with_types
    from rankwise.reading.rankings.headerless import is_bare, unheaded

    encoder = ranker.encoder_
    as_text, readings = flags.read_untyped(args, encoder.readings), encoder.readings
    head = as_text.frame.head(_ROWS_TO_TELL_A_HEADER)
    numbers = (plain_numbers(column, None) for column in head if column.dtype == pl.String)
    head = head.with_columns(column for column in numbers if column is not None)
    if args.header is None and is_bare(head, encoder.names):
        as_text = unheaded(as_text)
    if not encoder.named:
        readings = dict(zip(as_text.frame.columns, readings.values(), strict=False))
    return with_types(as_text, readings), as_text.frame


def _notes_on(ranker: "Ranker") -> list[Note]:
    """Warnings about the names of the model's features and labels."""
    notes = []
    if not ranker.encoder_.named:
        message = "The model knows no column names, so the columns are taken in their order."
        notes.append(Note(message, "columns-matched-by-position", severity="warning"))
    if ambiguous := [name for name in ranker.label_names_ if {">", "="} & set(str(name))]:
        message = (
            f"The label {ambiguous[0]!r} holds > or =, so the order and the tiers are ambiguous as "
            "text. Use the column of positions that each label has."
        )
        notes.append(Note(message, "order-text-ambiguous", severity="warning"))
    return notes
