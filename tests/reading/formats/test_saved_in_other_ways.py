"""ARFF, SVMLight and PrefLib files read alike, however an editor saved them."""

import pytest

import rankwise

FILES = {
    "arff": "@relation r\n@attribute size numeric\n@attribute c {é,b}\n@data\n1.5,é\n2,b\n",
    "letor": "2 qid:7 1:0.5 3:1\n0 qid:7 2:1e-3\n",
    "multi-label": "1,3 1:0.5 2:1\n2 3:2\n",
    "preflib": (
        "# DATA TYPE: toi\n# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 1: é\n"
        "# ALTERNATIVE NAME 2: b\n# ALTERNATIVE NAME 3: c\n5: 2,{1,3}\n2: 3,1\n"
    ),
}
WAYS = {
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "mark and old line ends": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "two spaces": lambda text: text.replace(" ", "  ").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "spaces around commas": lambda text: text.replace(",", " , ").encode(),
    "indented, with empty lines": lambda text: text.replace("\n", "\n\n  ").encode(),
    "letter case": lambda text: (
        text.replace("qid", "QID").replace("@data", "@DATA").replace("NUMBER", "Number").encode()
    ),
}


def rows_of(data, folder):
    (folder / "data.txt").write_bytes(data)
    return rankwise.read_table(folder / "data.txt").frame.to_dicts()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", FILES)
def test_the_way_of_saving_changes_nothing(name, way, tmp_path):
    clean = rows_of(FILES[name].encode(), tmp_path)
    assert len(clean) == 2
    assert rows_of(WAYS[way](FILES[name]), tmp_path) == clean


def test_joined_svmlight_files_may_each_have_a_byte_order_mark(tmp_path):
    one = FILES["letor"].encode("utf-8-sig")
    assert rows_of(one + one, tmp_path) == 2 * rows_of(one, tmp_path)


def test_a_spreadsheet_may_pad_preflib_orders_with_commas(tmp_path):
    padded = FILES["preflib"].replace("3,1\n", "3,1,,\n")
    assert rows_of(padded.encode(), tmp_path) == rows_of(FILES["preflib"].encode(), tmp_path)


def test_semicolons_may_separate_the_labels_of_an_svmlight_line(tmp_path):
    (tmp_path / "tags.txt").write_text("1;3 1:0.5 2:1\n2 1:1\n")
    assert rankwise.read_table(tmp_path / "tags.txt").frame.row(0) == (1, 0, 1, 0.5, 1)
