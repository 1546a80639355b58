import zipfile

import openpyxl
import pytest
import xlwt
from builders import read_rows

from scanworthy.errors import InputError
from scanworthy.tables.reading import read_numbers, read_table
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


def test_a_number_stays_a_number_and_a_header_is_text_too(tmp_path):
    write_table(tmp_path / "t.csv", ["=1+1", "b"], [{"=1+1": "-1.5", "b": "-1+1"}])
    assert read_rows(tmp_path / "t.csv") == [{"'=1+1": "-1.5", "b": "'-1+1"}]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("later", ["", '"again', 'about 5"', '"closed" too'])
def test_an_open_quote_costs_no_row(tmp_path, delimiter, later):
    lines = ["image,note,patient", 'a,"short,1', "b,,2", f"c,{later},3", "d,,4"]
    (tmp_path / "t.csv").write_text("\n".join(lines).replace(",", delimiter))
    assert cells(tmp_path / "t.csv") == [{"image": i, "patient": p} for i, p in zip("abcd", "1234", strict=True)]


def test_a_note_of_several_lines_is_one_cell(tmp_path):
    (tmp_path / "t.csv").write_text('image,patient,note\na,1,"dark,\nand short, too"\nb,2,')
    assert [row.cells["note"] for row in read_table(tmp_path / "t.csv", ("image",))] == ["dark,\nand short, too", ""]


def test_a_hidden_sheet_is_not_read_and_merged_cells_are_filled(tmp_path):
    book = openpyxl.Workbook()
    for sheet, patient in ((book.active, "old"), (book.create_sheet(), "new")):
        for line in (["Title"], ["image", "patient"], ["a", patient], ["b"]):
            sheet.append(line)
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert [row["patient"] for row in cells(tmp_path / "t.xlsx")] == ["new", "new"]


def test_an_open_document_spreadsheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = [list(EXPECTED[0]), *(row.values() for row in EXPECTED)]
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, line))}</table:table-row>" for line in lines)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    assert cells(tmp_path / "t.ods") == EXPECTED


@pytest.mark.parametrize("name", ["Mean Rating", "MeanRating", "mean-rating"])
def test_a_columns_name_is_matched_as_people_write_it(tmp_path, name):
    (tmp_path / "t.csv").write_text(f"{name},Z Score\n3,1")
    assert read_table(tmp_path / "t.csv", ("mean_rating",))[0].cells == {"mean_rating": "3", "z score": "1"}


def test_an_excel_97_workbook_with_merged_cells(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Grades")
    for column, name in enumerate(("Image", "Patient", "Score")):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 1, 1, "001")
    for row, (image, score) in enumerate((("a.png", 1.5), ("b.png", 2)), 1):
        sheet.write(row, 0, image)
        sheet.write(row, 2, score)
    book.save(tmp_path / "t.xls")
    rows = read_table(tmp_path / "t.xls", ("image",))
    assert [list(row.cells.values()) for row in rows] == [["a.png", "001", "1.5"], ["b.png", "001", "2"]]


def test_full_width_digits_are_a_number(tmp_path):
    (tmp_path / "t.csv").write_text("image,score\na.png,\N{FULLWIDTH DIGIT THREE}\n", encoding="utf-8")
    assert read_numbers(read_table(tmp_path / "t.csv", ("image",)), "score") == [3]
