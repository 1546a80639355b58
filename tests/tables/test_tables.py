import openpyxl
import pytest
from builders import read_rows

from scanworthy.errors import InputError
from scanworthy.tables.reading import read_table
from scanworthy.tables.writing import write_table

EXPECTED = [{"image": "é, a.nii", "patient": "001"}, {"image": "b.nii", "patient": "2"}]


def cells(path):
    return [{name: row.cells[name] for name in EXPECTED[0]} for row in read_table(path, ("image", "patient"))]


@pytest.mark.parametrize(
    "text",
    [
        'image,patient\n"é, a.nii",001\nb.nii,2',
        "\ufeffImage;Patient\r\né, a.nii;001\r\n;\r\nb.nii;2\r\n",
        "My scans, 2020\n\nimage \t patient\tnote\né, a.nii\t001\nb.nii\t2\tok\n\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert cells(tmp_path / "t.csv") == EXPECTED


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for line in (["Title"], ["Image", "patient"], ["é, a.nii", "001"], [], ["b.nii", 2]):
        book.active.append(line)
    book.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\n1,2", "names the columns"),
        (b"image,patient\n\xe9,1", "UTF-8"),
        (b"image,patient,Image", "Two columns"),
    ],
)
def test_a_bad_table_says_why(tmp_path, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        cells(tmp_path / "t.csv")


def test_paths_are_relative_to_the_table_and_errors_name_the_row(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "a.nii").touch()
    (tmp_path / "t.csv").write_text("image\nscans\\a.nii\n\nmissing.nii")
    found, missing = read_table(tmp_path / "t.csv", ("image",))
    assert found.file("image") == tmp_path / "scans" / "a.nii"
    with pytest.raises(InputError, match=r"Row 4.*missing\.nii"):
        missing.file("image")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "t.tsv", ["a", "b", "c", "d"], [{"a": "=1+1", "b": 'x\t"y"', "c": -1.5}])
    assert read_rows(tmp_path / "t.tsv") == [{"a": "'=1+1", "b": 'x\t"y"', "c": "-1.5", "d": "n/a"}]
