"""What every HTML report shares: one offline file, in which users' text is only ever text."""

import base64
import hashlib
import math
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rankwise.core.wording import (
    advise,
    amount,
    as_typed,
    counted,
    exact_percent,
    p_text,
    percent,
)
from rankwise.report.origin import Origin
from rankwise.report.safety import printable
from rankwise.rules.values import to_text

FRAGILE = "Fragile means that another sample of rows would probably give another rule."

_OPTION = re.compile(r"`([\w-]+(?:[= ][^`]*)?)`")
_FLAG = re.compile(r"(?<![^\s(])(--[a-z]+(?:-[a-z]+)*)(?![^\s.,:;)])")


def render(template: str, **content: object) -> str:
    """Fill a template that extends `base.html`. Its policy admits our style and script alone.

    `x.html` may have a style `x.css` and a script `x.js` beside it. They follow the shared ones.
    """
    stem = template.removesuffix(".html")
    style, script = _asset("theme.css") + _asset(f"{stem}.css"), _asset(f"{stem}.js")
    script = script and _asset("search.js") + script
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = _environment().get_template(template)
    return page.render(content, style=style, script=script, policy=Markup(policy))


def with_origin(page: str, origin: Origin) -> str:
    """The page, with a first line that names its data and its options."""
    line = _environment().get_template("origin.html").render(origin=origin)
    return page.replace("<main>", f"<main>{line}", 1)


def with_code(text: str) -> Markup:
    """Set the options that a sentence names in backticks, and its flags, as code."""
    parts = _OPTION.split(printable(text))
    parts = [x for i, part in enumerate(parts) for x in ([part] if i % 2 else _FLAG.split(part))]
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if i % 2 else part for i, part in enumerate(parts))


def cell(value: object, span: Sequence[object] | None = None) -> str:
    """A value of the user's table. A number keeps the digits that vary across its `span`."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else to_text(value)  # type: ignore[arg-type]
    match span:
        case (float(first), float(last)) if 0 < (gap := abs(first - last)) < abs(value) < math.inf:
            return as_typed(value, max(4, 3 + int(math.log10(abs(value) / gap))))
    return as_typed(value)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rankwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants costs more than it saves in one rendering.
    )
    filters = amount, cell, counted, exact_percent, p_text, percent, with_code
    environment.filters.update({one.__name__: one for one in filters}, commas="{:,}".format)
    environment.globals.update(advise=advise, on_fragile=FRAGILE)
    return environment


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(name: str) -> Markup:
    file = files("rankwise.report") / "templates" / name
    return Markup(file.read_text("utf-8") if file.is_file() else "")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
