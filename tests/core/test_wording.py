import random
import re

import pytest

from rankwise.core.wording import natural_key


@pytest.mark.parametrize(
    "names",
    [
        ["L1", "L2", "L10", "M1"],
        ["2024-2/part9.csv", "2024-2/part10.csv", "2024-10/part1.csv"],
        ["data.csv", "data2.csv", "data_old.csv"],
        ["a0", "a00", "a01", "a1", "a02"],
        ["9" * 25, "1" + "0" * 25, "1" + "0" * 5000],
    ],
)
def test_numbers_in_names_are_sorted_by_value(names):
    backwards = names[::-1]
    assert sorted(backwards, key=natural_key) == names


def test_the_order_is_that_of_numbers_padded_with_zeros():
    rng = random.Random(0)
    names = ["".join(rng.choices("0019aB _-.é", k=rng.randrange(7))) for _ in range(2000)]

    def padded(name):
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name

    assert sorted(names, key=natural_key) == sorted(names, key=padded)
