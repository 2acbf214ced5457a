"""Add a predicted ranking, and how sure it is, to each row of a table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.formats import add_format_flags, asked_format, to_json
from rankwise.cli.output import check_outputs, deliver, say_notes
from rankwise.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from rankwise.rankers.base import Ranker
    from rankwise.reading.table import Table


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL FILE [--out CSV] [options]"
    parser.add_argument("model", type=Path, metavar="MODEL", help="what rankwise fit saved")
    parser.add_argument("file", type=Path, metavar="FILE", help=flags.FILE_HELP)
    parser.add_argument(
        "--confidence",
        default="0.8",
        metavar="P",
        help="the tiers tie labels whose order is less probable than this; default 0.8",
    )
    parser.add_argument("--n-jobs", metavar="N", help="cores; default all")
    add_format_flags(parser, about="default csv", formats=("csv", "json"))
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.core.progress import show_progress
    from rankwise.rankers.forecast import check_confidence
    from rankwise.report.safety import check_flat, to_csv

    check_outputs([args.model, args.file], out=args.out)
    confidence = flags.number("confidence", args.confidence)
    check_confidence(confidence)
    ranker = _load_ranker(args)
    table, spelled = _read_rows(args, ranker)
    if table.frame.is_empty():
        raise InputError(f"{args.file} has no rows. Give at least one to predict.")
    as_json = asked_format(args) == "json"
    if not as_json:
        check_flat(spelled, 'Drop those columns, or give `format="json"`.')
    notes = list(table.notes)
    if not ranker.encoder_.named:
        notes.append("The model knows no column names, so the columns are taken in their order.")
    if signed := [name for name in ranker.label_names_ if {">", "="} & set(str(name))]:
        notes.append(
            f"The label {signed[0]!r} holds > or =, so the order and the tiers are ambiguous as "
            "text. Use the column of positions that each label has."
        )
    with show_progress(True):
        answers = ranker.map_forecast(
            lambda one: (one.positions, one.tiers(confidence), one.reliability()), table.frame
        )
    added = _prefixed(_columns(ranker.label_names_, *answers), table.frame.columns, notes)

    rows = spelled.hstack(added)
    deliver(_as_json(rows) if as_json else to_csv(rows), args.out)
    say_notes(notes)


def _load_ranker(args: Namespace) -> "Ranker":
    from rankwise.rankers.base import Ranker

    model = rankwise.load(args.model)
    ranker = model.ranker_ if isinstance(model, rankwise.ConformalRanker) else model
    if not isinstance(ranker, Ranker):
        raise InputError(f"{args.model} holds no ranker. Make one with rankwise fit.")
    if "n_jobs" in ranker.get_params():  # The cores of this machine, not of the one that fitted.
        ranker.set_params(n_jobs=flags.number("n_jobs", args.n_jobs))
    return ranker


def _read_rows(args: Namespace, ranker: "Ranker") -> tuple["Table", "pl.DataFrame"]:
    """The rows as the model reads them, and as the file spells them."""
    from rankwise.reading.rankings.headerless import is_bare, unheaded, with_first_row

    table = flags.read_file(args, text=ranker.encoder_.text_columns, strict=[])
    spelled = flags.read_as_spelled(args, table.frame)
    if is_bare(table.frame, ranker.encoder_.names):
        return unheaded(table), with_first_row(spelled)
    return table, spelled


def _columns(labels: list[str], positions: Any, tiers: Any, reliability: Any) -> dict[str, Any]:
    """The order, each label's position, the tiers and the reliability. A label keeps its name."""
    from rankwise.rankings.matrix import format_orders

    def free(name: str) -> str:
        return free(name + "_") if name in labels else name

    return {
        free("order"): format_orders(positions, labels),
        **dict(zip(labels, positions.T, strict=True)),
        free("tiers"): format_orders(tiers, labels),
        free("reliability"): reliability.round(3) + 0.0,  # Never -0.0.
    }


def _prefixed(columns: dict[str, Any], taken: list[str], notes: list[str]) -> "pl.DataFrame":
    """Start each name with `predicted_`, or with the next prefix that reuses no name."""
    from itertools import count

    import polars as pl

    prefixes = (f"predicted{n if n > 1 else ''}_" for n in count(1))
    used = {name.casefold() for name in taken}
    prefix = next(p for p in prefixes if used.isdisjoint((p + name).casefold() for name in columns))
    if prefix != "predicted_":
        notes.append(f"The file already has predictions, so the new columns start with {prefix!r}.")
    return pl.DataFrame({prefix + name: values for name, values in columns.items()})


def _as_json(rows: "pl.DataFrame") -> str:
    import polars.selectors as cs

    finite = rows.with_columns(
        cs.float().replace([float("inf"), -float("inf")], None).fill_nan(None)
    )
    return to_json({"format_version": 1, "rows": finite.to_dicts()})
