import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise.reading import opening


@pytest.mark.parametrize("way", ["score", "model", "streamed"])
def test_constant_and_empty_columns_change_nothing_and_get_a_note(monkeypatch, way):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 400))
    frame = pl.DataFrame({"x": x, "z": z > 0, "y": x + z + noise})
    extra = {"text": "checked", "one": 1, "nan": float("nan"), "null": None, "blank": " "}
    wider = frame.with_columns(**{name: pl.lit(value) for name, value in extra.items()})
    if way == "streamed":
        monkeypatch.setattr(opening, "MAX_HELD_CELLS", 0)
        monkeypatch.setattr("rankwise.explanation.inputs.settings.MAX_MIDDLE", 100)
    options = {"target" if way == "model" else "score": "y"}
    without, ex = (rankwise.explain(table.lazy(), **options) for table in (frame, wider))
    assert ex.rules.height
    assert ex.rules.equals(without.rules)
    assert ex.summary.equals(without.summary)
    assert [list(n.columns) for n in ex.notes if n.code == "constant-columns-skipped"] == [[*extra]]
