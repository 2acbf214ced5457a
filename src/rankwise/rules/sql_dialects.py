"""Translate a condition's standard SQL for one database, so that it selects the same rows.

sqlglot quotes the names and the text, and spells the types. It does not know that we need exact
comparisons of text, how a database holds dates, or that it may hold a whole file as text. The steps
here add that.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime

import sqlglot
from sqlglot import exp

from rankwise.rules.conditions import Condition, Contains, OneOf, Pair
from rankwise.rules.stored_columns import INEXACT, Stored, StoredColumn, StoredColumns
from rankwise.rules.values import to_json

# In these templates, x stands for an expression. Each is in its own database's SQL.
_WEEKDAY = {  # From 1 for Monday to 7 for Sunday, whatever the server's settings.
    "sqlite": "((CAST(STRFTIME('%w', SUBSTR(x, 1, 10)) AS INTEGER) + 6) % 7 + 1)",
    "mysql": "(WEEKDAY(x) + 1)",
    "tsql": "(DATEDIFF(DAY, CAST('0001-01-01' AS DATE), x) % 7 + 1)",
    "bigquery": "(MOD(EXTRACT(DAYOFWEEK FROM x) + 5, 7) + 1)",
    "spark": "EXTRACT(DAYOFWEEK_ISO FROM x)",
}
# SQLite holds a time as text. Cutting off its zone keeps the local clock time.
_SQLITE_PARTS = {
    "MONTH": "CAST(STRFTIME('%m', SUBSTR(x, 1, 19)) AS INTEGER)",
    "HOUR": "CAST(STRFTIME('%H', SUBSTR(x, 1, 19)) AS INTEGER)",
}
# By default, these two ignore case and trailing spaces, and MySQL also ignores accents.
_BYTES = {"mysql": "HEX(x)", "tsql": "CAST(x AS VARBINARY(MAX))"}
_TEXT = {"mysql": "CAST(x AS CHAR)", "tsql": "CAST(x AS NVARCHAR(MAX))"}
# These two load a CSV file as text unless they are told otherwise. Each template reads a number
# that is stored as either, and gives NULL for a gap. SQLite alone would take `inf` and '' for 0.
_NUMBER = {
    "sqlite": "CASE WHEN x GLOB '*[0-9]*' THEN x + 0 "
    "WHEN x LIKE '%-inf%' THEN -9e999 WHEN x LIKE '%inf%' THEN 9e999 END",
    "spark": "NANVL(TRY_CAST(x AS DOUBLE), NULL)",
}


def translate(condition: Condition, stored: Stored, dialect: str) -> str:
    target = "tsql" if dialect == "sqlserver" else dialect
    holds = _held(condition)
    columns = {name: _for_target(stored[name], holds, target) for name in condition.columns}
    standard = condition.subject_sql if isinstance(condition, Contains) else condition.sql
    # The brackets are there so that the root can be replaced.
    tree = exp.paren(sqlglot.parse_one(standard(StoredColumns(columns))))
    if target in _NUMBER:
        _read_text_cells(tree, condition, list(columns.values()), target)
    times = {to_json(value): value for value in condition.operands() if isinstance(value, date)}
    for subject, literals in list(_comparisons_with_text(tree)):
        if isinstance(subject.parent, exp.Case) or literals[0].name not in times:
            _compare_text(subject, literals, target)
        else:
            _compare_times(subject, literals, [times[one.name] for one in literals], target)
    for part in list(tree.find_all(exp.Extract)):
        _take_part(part, target)
    if target == "tsql":
        has_dates = holds == "date" or any(column.layouts for column in columns.values())
        _for_sql_server(tree, has_dates)
    elif target == "mysql":
        _for_mysql(tree)
    elif target == "spark":
        _for_spark(tree)
    text = str(tree.this.sql(target, comments=False))
    if isinstance(condition, Contains):
        text = condition.sql_for(target, text, lambda value: _quoted(value, target))
    if target == "spark":  # It fills in `${name}` before it parses a query, even inside quotes.
        text = text.replace("${", r"$\{")
    return f"{text} {INEXACT}" if any(one.is_inexact for one in columns.values()) else text


def _quoted(text: str, target: str) -> str:
    return (exp.National(this=text) if target == "tsql" else exp.Literal.string(text)).sql(target)


def _held(condition: Condition) -> str | None:
    """What the condition takes its columns to hold, or None if it only looks for gaps."""
    if isinstance(condition, Pair):
        return "number"
    if isinstance(condition, Contains):
        return "text"
    if condition.subject != condition.column:
        return "date"
    match condition.operands():
        case [bool(), *_]:
            return "boolean"
        case [str(), *_]:
            return "text"
        case [date(), *_]:
            return "date"
        case [_, *_]:
            return "number"
    return None


def _for_target(column: StoredColumn, holds: str | None, target: str) -> StoredColumn:
    if target == "sqlite" and holds == "boolean" and column.kind == "plain":
        return replace(column, kind="boolean")
    if target in _NUMBER and holds == "number" and not column.is_float32:
        return replace(column, has_nan=False)  # The template sees to NaN.
    return column


def _read_text_cells(
    tree: exp.Expr, condition: Condition, columns: list[StoredColumn], target: str
) -> None:
    """Make the test hold whether the table has its types, or is all text."""
    holds = _held(condition)
    plain = {one.name for one in columns if one.kind == "plain" and not one.is_float32}
    number = _NUMBER[target]
    if target == "spark" and any(type(v) is int and abs(v) >= 2**53 for v in condition.operands()):
        number = "TRY_CAST(x AS DECIMAL(38, 0))"  # A float would lose the last digits.
    for cast in list(tree.find_all(exp.Cast)):
        if cast.this.is_string and "inf" in cast.this.name:
            _wrap(cast.this, number, target)
    for cell in list(tree.find_all(exp.Column)):
        is_cast = isinstance(cell.parent, exp.Cast) and cell.parent.to.is_type("double", "bigint")
        if is_cast or (holds == "number" and cell.name in plain):
            _wrap(cell, number, target)
        elif target == "spark":  # It loads an empty cell as NULL.
            continue
        elif holds != "text" or cell.name not in plain:
            _wrap(cell, "NULLIF(x, '')", target)
        elif isinstance(condition, OneOf) and condition.negated:
            # Only a bare column converts the text beside it, as a code that became a number needs.
            tree.set("this", exp.and_(tree.this, cell.neq(""), copy=False))


def _comparisons_with_text(tree: exp.Expr) -> Iterator[tuple[exp.Expr, list[exp.Expr]]]:
    """Each expression that is compared with quoted values, and those values. Inner ones first."""
    for node in reversed(list(tree.find_all(exp.EQ, exp.NEQ, exp.GTE, exp.LT, exp.In, exp.Case))):
        if isinstance(node, exp.Case):
            others = [branch.this for branch in node.args["ifs"]]
        else:
            others = node.expressions if isinstance(node, exp.In) else [node.expression]
        if node.this is not None and all(other.is_string for other in others):
            yield node.this, list(others)


def _compare_text(subject: exp.Expr, literals: list[exp.Expr], target: str) -> None:
    if target in _BYTES:
        for side in (_wrap(subject, _TEXT[target], target), *literals):
            _wrap(side, _BYTES[target], target)


def _compare_times(
    subject: exp.Expr, literals: list[exp.Expr], times: list[date], target: str
) -> None:
    """The other databases read a quoted time as the type of the column beside it."""
    if target == "tsql":  # For its DATETIME type, the order of day and month is a setting.
        for literal in literals:
            _wrap(literal, "CAST(x AS DATETIME2)", target)
    elif target == "spark" and isinstance(times[0], datetime):
        _wrap(subject, "CAST(x AS TIMESTAMP_NTZ)", target)
    elif target == "sqlite" and any(isinstance(t, datetime) and t.microsecond for t in times):
        # Its time functions stop at milliseconds. Without final zeros, the text sorts as time.
        for side in (subject, *literals):
            _wrap(side, "RTRIM(REPLACE(x, 'T', ' '), '0.:')", target)
    elif target == "sqlite":
        function = "DATETIME" if isinstance(times[0], datetime) else "DATE"
        _wrap(subject, f"{function}(SUBSTR(x, 1, 19))", target)


def _take_part(part: exp.Extract, target: str) -> None:
    field, time = part.name.upper(), part.expression
    template = _WEEKDAY.get(target) if field == "ISODOW" else None
    if target == "sqlite":  # It has no type to cast to.
        template, time = template or _SQLITE_PARTS[field], time.this
    elif target == "spark":  # Its TIMESTAMP lacks the hour that the session's clocks skip.
        time.set("to", exp.DataType.build("TIMESTAMP_NTZ", dialect=target))
    if template:
        _wrap(part.replace(time), template, target)


def _for_spark(tree: exp.Expr) -> None:
    for test in list(tree.find_all(exp.In)):
        # Without ANSI mode, a code that was loaded as 7 is equal to '007', but is not in ('007').
        if any(one.is_string and one.name.isdigit() for one in test.expressions):
            test.replace(exp.paren(exp.or_(*(test.this.eq(one) for one in test.expressions))))
    for column in list(tree.find_all(exp.Column)):
        if "${" in column.name:  # Only text can be escaped, so the name is given as text.
            name = exp.Literal.string(column.sql("spark", comments=False))
            column.replace(exp.Anonymous(this="IDENTIFIER", expressions=[name]))


def _for_mysql(tree: exp.Expr) -> None:
    """Its TRIM removes a whole word, where the others remove any of the characters."""
    for trim in reversed(list(tree.find_all(exp.Trim))):
        if trim.expression:
            run = f"[{trim.expression.name}]+"
            pattern = f"^{run}" if trim.args.get("position") else f"^{run}|{run}$"
            _wrap(trim.replace(trim.this), f"REGEXP_REPLACE(x, '{pattern}', '')", "mysql")


def _for_sql_server(tree: exp.Expr, has_dates: bool) -> None:
    # A plain cast keeps 30 characters, and 6 digits of a FLOAT. Style 3 keeps all the digits, and
    # style 121 writes a date in ISO order. Neither changes text.
    as_text = f"CONVERT(NVARCHAR(MAX), x, {121 if has_dates else 3})"
    for cast in reversed(list(tree.find_all(exp.Cast))):
        if cast.to.is_type("varchar"):
            _wrap(cast.replace(cast.this), as_text, "tsql")
    for test in list(tree.find_all(exp.In)):
        if test.parent is not tree and isinstance(test.parent, exp.Paren):  # A test is no value.
            test.replace(exp.case().when(test.copy(), "1").when(exp.not_(test.copy()), "0"))
    for literal in list(tree.find_all(exp.Literal)):
        if literal.is_string:  # N'...' keeps every character, but for a backslash that ends a line.
            first, *rest = re.split(r"(?<=\\)(?=[\r\n])", literal.name)
            text: exp.Expr = exp.National(this=first)
            for piece in rest:
                text = exp.Add(this=text, expression=exp.National(this=piece))
            literal.replace(text)


def _wrap(node: exp.Expr, template: str, target: str) -> exp.Expr:
    """Put the template in the place of `node`, with `node` as its x."""
    outer = sqlglot.parse_one(template, dialect=target)
    first, *others = outer.find_all(exp.Column)
    node.replace(outer)
    first.replace(node)
    for slot in others:
        slot.replace(node.copy())
    return outer
