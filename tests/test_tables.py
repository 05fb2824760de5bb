"""Reading tables as people save them."""

import numpy as np
import pytest

from srm_core.tables import read_table
from srm_core.tables.values import category_names, typed_columns

CLEAN = "region,price,y\nNA,1.5,1\nZürich,,0\nNA,1200.25,1\n"
SAME_TABLE = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decimal commas": "region;price;y\nNA;1,5;1\nZürich;n/a;0\nNA;1.200,25;1\n".encode(),
    "units": 'region,price,y\nNA,$1.5,1\nZürich,NA,0\nNA,"$1,200.25",1\n'.encode(),
    "title and total": f"Sales, by region\n,,\n\n{CLEAN}Total,1201.75,2\n".encode(),
    "wide digits and errors": CLEAN.replace("1.5", "１．５").replace(",,", ",#DIV/0!,").encode(),
    "padding": CLEAN.replace(",", " , ").encode(),
    "pandas index": ",region,price,y\n0,NA,1.5,1\n1,Zürich,,0\n2,NA,1200.25,1\n".encode(),
}


def read(tmp_path, content, decimal=None):
    (tmp_path / "t.csv").write_bytes(content)
    return typed_columns(read_table(tmp_path / "t.csv", "Y"), decimal)


@pytest.mark.parametrize("form", SAME_TABLE)
def test_saved_forms_give_the_same_table(tmp_path, form):
    frame, _ = read(tmp_path, SAME_TABLE[form])
    assert list(frame) == ["region", "price", "y"]
    assert frame["region"].tolist() == ["NA", "Zürich", "NA"]
    np.testing.assert_array_equal(frame[["price", "y"]], [[1.5, 1], [np.nan, 0], [1200.25, 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"a,y\n", "no rows"),
        (b"PK\3\4\0\0", "not a text table"),
        (b"a,b,y\n1,2,0\n1,2,3,0\n1,2,0\n", "Line 3 .* 4 cells"),
        (b'y,a\n0,b\n1,"big\n0,c\n1,d\n', "Line 3 .* opens a quote"),
        pytest.param(
            b'y,a\n0,b\n1,"big\n' + b"0,c\n" * 50_000, "Line 3 .* opens a quote", id="long"
        ),
        (b"a,a,y\n1,2,0\n", "more than one column called a"),
        (b"a;y\n950;0\n1,234;1\n", "'1,234' in column 'a', line 3.*--decimal"),
    ],
)
def test_bad_tables_are_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_doubtful_mark_is_settled_by_the_option_or_by_another_column(tmp_path):
    assert read(tmp_path, b"a;y\n950;0\n1,234;1\n", ".")[0]["a"].tolist() == [950, 1234]
    assert read(tmp_path, b"a;b;y\n950;0,5;0\n1,234;2;1\n")[0]["a"].tolist() == [950, 1.234]


def test_stray_text_among_numbers_is_pointed_out(tmp_path):
    rows = "".join(f"{number},0\n" for number in range(30))
    _, [note] = read(tmp_path, f"a,y\n{rows}about 7,1\n".encode())
    assert "line 32" in note
    assert "'about 7'" in note


def test_a_row_of_units_does_not_turn_numbers_into_text(tmp_path):
    frame, _ = read(tmp_path, b"a,b,y\nkg,cm,\n1.5,2,yes\n2.5,3,no\n")
    np.testing.assert_array_equal(frame["a"], [np.nan, 1.5, 2.5])


def test_names_keep_their_spelling_and_missing_targets_are_not_classes(tmp_path):
    (tmp_path / "t.csv").write_text("month,y\n1.1,yes\n1.10,no\n04,Yes\n7.0,yes\n7,NA\n")
    table = read_table(tmp_path / "t.csv", "y")
    typed, _ = typed_columns(table)
    months, labels = (category_names(table.cells[each], typed[each]).tolist() for each in typed)
    assert months == ["1.1", "1.10", "04", "7", ""]
    assert labels == ["yes", "no", "yes", "yes", ""]
    assert "Read 'NA' in 'y' as missing" in table.notes[0]
