import numpy as np
import pytest

from rankwise.rules.pairing import Quantity

COLUMNS = {
    "built": [1950, 2001, np.nan],
    "sold": [2008, 2010],
    "runtime": [90, 140],
    "air [K]": [298.1, 300.2],
    "process [K]": [308.6, 310.0],
    "torque [Nm]": [42.8, 60.0],
    "speed [rpm]": [1400, 2800],
    "wear [min]": [0, 240],
    "price": [80.5, 120.0],
    "cost": [50.0, 70.25],
    "votes": [20_000, 900_000],
    "storeId": [100, 120],
    "opened": [20240131, 20230615],
}


@pytest.mark.parametrize(
    ("left", "right", "operators"),
    [
        ("sold", "built", "-"),
        ("sold", "runtime", ""),
        ("process [K]", "air [K]", "-*/"),
        ("torque [Nm]", "speed [rpm]", "*/"),
        ("wear [min]", "torque [Nm]", "*/"),
        ("price", "cost", "-*/"),
        ("price", "runtime", "*/"),
        ("votes", "price", "*/"),
        ("storeId", "price", ""),
        ("opened", "votes", ""),
    ],
)
def test_only_pairs_that_could_mean_something_are_allowed(left, right, operators):
    one, other = (Quantity.of(name, np.array(COLUMNS[name], float)) for name in (left, right))
    assert "".join(sign for sign in "-*/" if one.allows(sign, other)) == operators
