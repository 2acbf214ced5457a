"""Translate a condition's standard SQL for one database, so that it selects the same rows.

sqlglot quotes the names and the text, and spells the types. It does not know that we need exact
comparisons of text, or how a database holds dates. The steps here add that.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime

import sqlglot
from sqlglot import exp

from rankwise.rules.conditions import Condition
from rankwise.rules.stored import INEXACT, Stored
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


def translate(condition: Condition, stored: Stored, dialect: str) -> str:
    target = "tsql" if dialect == "sqlserver" else dialect
    tree = exp.paren(sqlglot.parse_one(condition.sql(stored)))  # So that its root can be replaced.
    times = {to_json(value): value for value in condition.operands() if isinstance(value, date)}
    for subject, literals in list(_comparisons_with_text(tree)):
        if isinstance(subject.parent, exp.Case) or literals[0].name not in times:
            _compare_text(subject, literals, target)
        else:
            _compare_times(subject, literals, [times[one.name] for one in literals], target)
    for part in list(tree.find_all(exp.Extract)):
        _take_part(part, target)
    if target == "tsql":
        _for_sql_server(tree)
    text = str(tree.this.sql(target, comments=False))
    is_inexact = any(stored[name].is_inexact for name in condition.columns)
    return f"{text} {INEXACT}" if is_inexact else text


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
    if template:
        _wrap(part.replace(time), template, target)


def _for_sql_server(tree: exp.Expr) -> None:
    for cast in list(tree.find_all(exp.Cast)):
        if cast.to.is_type("varchar"):  # Without a length, it would keep 30 characters.
            cast.set("to", exp.DataType.build("NVARCHAR(MAX)", dialect="tsql"))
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
    (slot,) = outer.find_all(exp.Column)
    node.replace(outer)
    slot.replace(node)
    return outer
