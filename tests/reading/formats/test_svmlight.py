import io

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from rankwise import InputError, read_table


def test_absent_features_are_zero_and_the_columns_are_named(read):
    table = read("# by Jo\n+2 qid:7  1:0.5\t3:1e1 # doc #1\r\n\n-1 qid:8\n")
    assert table.frame.rows() == [(2, 7, 0.5, 0, 10, "doc #1"), (-1, 8, 0, 0, 0, None)]
    assert table.frame.columns == ["label", "qid", "f1", "f2", "f3", "comment"]
    assert "'label', 'qid', 'f1' to 'f3', 'comment'" in table.notes[0]


@pytest.mark.parametrize("zero_based", [False, True])
def test_what_scikit_learn_writes_is_read(read, zero_based):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < 0.3), rng.random(200)
    X[0] = 0
    dump_svmlight_file(X, y, file := io.BytesIO(), zero_based=zero_based, comment="made")
    frame = read(file.getvalue()).frame
    assert frame.columns[1] == ("f0" if zero_based else "f1")
    np.testing.assert_allclose(frame.to_numpy(), np.column_stack([y, X]))


def test_letor_is_read_as_scikit_learn_reads_it(data):
    path = data / "tables/letor_mq2008.txt"
    X, y, qid = load_svmlight_file(path, query_id=True)
    ours = read_table(path).frame.drop("comment").to_numpy()
    assert np.array_equal(ours, np.column_stack([y, qid, X.toarray()]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 qid:1 1:0,5", "line 2 is not in the form"),
        ("1 qid:1 1:", "line 2 is not in the form"),
        ("1 1:5", "Line 2 has no qid"),
        ("1 qid:1 2:5 1:1 2:6", "Line 2 has feature 2 twice"),
        ("1 qid:1 4000000000:1", "Line 2 has feature 4,000,000,000, and the limit"),
        pytest.param("1 qid:1 90000:1\n" * 6000, "6,001 rows by 90,000 columns", id="sparse"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(read, line, cause):
    with pytest.raises(InputError, match=cause):
        read("0 qid:1 1:1\n" + line)


@pytest.mark.parametrize("sizes", [b"", b"40 5 4\n"])
def test_a_multi_label_file_gets_a_column_for_each_label(read, sizes):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(40, 5)), (rng.random((40, 4)) < 0.4).astype(int)
    Y[0], Y[1] = 0, [0, 1, 0, 0]
    dump_svmlight_file(X, Y, file := io.BytesIO(), multilabel=True)
    frame = read(sizes + file.getvalue()).frame
    assert frame.columns[:5] == ["label_0", "label_1", "label_2", "label_3", "f0"]
    np.testing.assert_allclose(frame.to_numpy(), np.column_stack([Y, X]))
