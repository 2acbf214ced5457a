import ast
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise
from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import kernel, thread_map
from rankwise.core.signatures import MisfitError


class Terms(NamedTuple):
    factor: float
    shifts: Integers


@kernel
def scale(table: TwoD[Floats], row: int, terms: Terms, negate: bool, out: Floats) -> None:
    for j in range(table.shape[1]):
        out[j] = times(table[row, j], -1 if negate else 1) * terms.factor + terms.shifts[j]
    out[0] += times(0, 2)


@kernel
def times(value: float, sign: int) -> float:
    return value * sign


@kernel
def put(out: Floats, at: int) -> None:
    out[at] = at


def read_only(array):
    array.flags.writeable = False
    return array


LAYOUTS = st.sampled_from(
    [np.copy, np.asfortranarray, read_only, lambda array: array.repeat(2, axis=-1)[..., ::2]]
)


@given(
    layouts=st.tuples(LAYOUTS, LAYOUTS),
    dtype=st.sampled_from(["f8", "f4", "i8", "u1", "?"]),
    whole=st.sampled_from([int, np.int8, np.uint32, np.int64]),
    factor=st.sampled_from([2, 2.0, np.float32(2), np.int16(2)]),
    negate=st.sampled_from([True, False, np.True_]),
    step=st.sampled_from([1, 2, -1]),
)
def test_arguments_of_any_type_and_layout_use_the_one_signature(
    layouts, dtype, whole, factor, negate, step
):
    table = layouts[0](np.arange(6).reshape(2, 3).astype(dtype))
    terms = Terms(factor, layouts[1](np.array([5, 6, 7], whole)))
    out = np.full(6, np.nan)
    expected = out.copy()
    scale(table, whole(1), terms, negate, out[::step])
    expected[::step][:3] = table[1] * (-2.0 if negate else 2.0) + terms.shifts
    np.testing.assert_array_equal(out, expected)
    assert scale.untyped.signatures == []
    assert times.compile().signatures == [times.signature]


def test_threads_that_write_to_one_converted_array_keep_each_others_values():
    out = np.full(400_000, np.nan)[::2]
    with thread_map(4) as run:
        list(run(lambda at: put(out, at), range(40)))
    np.testing.assert_array_equal(out[:41], [*range(40), np.nan])


def test_an_array_that_would_be_changed_is_compiled_for_its_own_type():
    @kernel
    def first(values: Integers, offset: int) -> Any:
        return values[0] + offset

    assert first(np.array([0.5]), 1) == 1.5
    assert len(first.untyped.signatures) == 1


@pytest.mark.parametrize("hint", [Any, np.ndarray, int | None, tuple[int, ...], list[int]])
def test_an_annotation_must_name_one_type(hint):
    @kernel
    def vague(value: hint) -> None: ...

    with pytest.raises(MisfitError, match="not one type"):
        _ = vague.signature


def test_only_kernels_call_an_inner_kernel():
    paths = Path(rankwise.__file__).parent.rglob("*.py")
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}

    def kind(node):
        return "".join(map(ast.unparse, getattr(node, "decorator_list", ())))

    inner = {
        (path.stem, node.name)
        for path, tree in trees.items()
        for node in tree.body
        if kind(node) == "inner_kernel"
    }
    used = set()
    for path, tree in trees.items():
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        homes = {one.name: node.module.split(".")[-1] for node in imports for one in node.names}
        for part in (node for node in tree.body if "kernel" not in kind(node)):
            for node in ast.walk(part):
                if isinstance(node, ast.Name):
                    used.add((homes.get(node.id, path.stem), node.id))
                elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                    used.add((node.value.id, node.attr))
    assert inner
    assert inner & used == set()
