import bz2
import csv
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from mecsim.errors import InputError, MecsimWarning
from mecsim.inputs.tables import delimited, formats, parse_number, read_table

CLEAN = "dose,user,income\n1.5,007,12500\n-0.25,NA,1300\n10,Ana Li,250000\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return write_and_read


FRAME = pd.DataFrame(
    {"dose": [1.5, -0.25, 10], "user": ["007", "NA", "Ana Li"], "income": [12500, 1300, 250000]}
)


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, rows in sheets.items():
            pd.DataFrame(map(dict, map(enumerate, rows))).to_excel(
                book, sheet_name=name, index=False, header=False
            )
    return file.getvalue()


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, CLEAN)
    return file.getvalue()


SHEET = [["Clinic"], [], list(FRAME), *FRAME.to_numpy().tolist()]
SAME_TABLE = {
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "Parquet": FRAME.to_parquet(),
    "workbook": workbook(empty=[], data=SHEET),
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace("dose,user,income", " DOSE ,User,Income"),
    "title": "Clinic report\n\n" + CLEAN,
    "padded title": "Clinic report,,\n,,\n" + CLEAN,
    "metadata": "Exported by,me\nDate,today\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NUL padding": CLEAN.replace("NA", "NA\0\0"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in CLEAN.replace("income\n", "income\n---,:---,---:\n").splitlines()
    ),
    "thousands commas": CLEAN.replace("12500", '"12,500"').replace("250000", '"250,000"'),
    "thousands points": "dose;user;income\n1,5;007;12.500\n-0,25;NA;1.300\n10;Ana Li;250.000\n",
    "thousands spaces": CLEAN.replace("12500", "12\u00a0500").replace("1300", "1 300"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    table = read(content)
    assert len(table.columns) == 3
    assert table.numbers("dose").tolist() == [1.5, -0.25, 10]
    assert table.text("user").tolist() == ["007", "NA", "Ana Li"]
    assert table.numbers("income").tolist() == [12500, 1300, 250000]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("seed", range(5))
def test_what_the_csv_module_writes_is_read_back(read, separator, seed):
    rng = np.random.default_rng(seed)
    words = ["a,b", "c;d", 'say "hi"', "two\nlines", "视频", "=1+1", "x y", "-", "007"]
    columns = {"number": rng.normal(size=20) * 1e3, "text": rng.choice(words, 20)}
    order = rng.permutation(list(columns))
    text = io.StringIO()
    rows = [order, *zip(*(columns[name].tolist() for name in order), strict=True)]
    csv.writer(text, delimiter=separator).writerows(rows)
    table = read(text.getvalue(), encoding="utf-8")
    assert {name: len(table.text(name)) for name in order} == {"number": 20, "text": 20}
    assert table.numbers("number").tolist() == columns["number"].tolist()
    assert table.text("text").tolist() == columns["text"].tolist()


@pytest.mark.parametrize(
    "title", ["Clinic data, March\n", "Clinic, north\nMonday, 3 May\nBy Li, Ana\n"]
)
@pytest.mark.parametrize("rows", ["age;flu\n31,5;yes\n45,5;no\n", "age,flu\n31.5,yes\n45.5,no\n"])
def test_expected_names_tell_a_two_column_header_from_titles(read, title, rows):
    table = read(title + rows, expect=["Flu"])
    assert table.columns == ("age", "flu")
    assert table.numbers("age").tolist() == [31.5, 45.5]


def test_a_row_of_single_dashes_is_data(read):
    assert read("hiv,hbv\n+,-\n-,-\n").text("hbv").tolist() == ["-", "-"]


def test_a_single_column_is_not_cut_at_spaces(read):
    assert read("name\nAna Li\nBo Wu\n").text("name").tolist() == ["Ana Li", "Bo Wu"]


@pytest.mark.parametrize("header", ["user,101,102", "0,1,2", ",a,b"])
def test_unusual_headers_are_headers(read, header):
    assert read(f"{header}\n7,8,9\n4,5,6\n").columns == tuple(header.split(","))


@pytest.mark.parametrize("top", ["", "|junk\n", "Age,FLU\n", "Title\nage,flu\n"])
def test_given_names_pass_over_a_title_or_the_same_header(read, top):
    table = read(top + "31, yes\n45, no\n", names=["age", "flu"])
    assert table.numbers("age").tolist() == [31, 45]


def test_given_names_do_not_turn_another_header_into_a_row(read):
    with pytest.raises(InputError, match="line 1: the file has its own header"):
        read("cough,influenza\nyes,no\n", names=["cough", "flu"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("3.5,7\n4,8\n", "line 1: expected column names"),
        ("39,m,yes\n40,f,yes\n41,m,no\n", "line 1: expected column names"),
        ("a,b\nx,y\na,b\nz,w\n", "line 3: the header is repeated"),
        ("a,b,A\n1,2,3\n", "2 columns are named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: 3 cells"),
        ("a,b\n1,2\n3,4\nSource: us\n", "line 4: 1 cells"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4: this is a row of totals"),
        ('a,b\n1,2\n3,4\n"5,6\n', "quotation mark"),
        (bytes(range(256)) * 8, "not text in a known encoding"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("cell", ["inf", "#DIV/0!", "about 3", "1_0", "(5)", "n/a", ""])
def test_a_cell_that_is_no_number_is_named(read, cell):
    with pytest.raises(InputError, match="line 4, column 'b'"):
        read(f"a,b\n\nx,1\ny,{cell}\nz,3\n").numbers("b")


def test_missing_numbers_can_be_allowed(read):
    table = read("a,b\nx,?\ny,2\nz,\nw,NA\n")
    assert table.is_numeric("b")
    assert not table.is_numeric("a")
    np.testing.assert_equal(table.numbers("b", allow_missing=True), [np.nan, 2, np.nan, np.nan])


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("mark", ".,")
def test_three_digits_after_a_mark_need_evidence_or_the_option(read, separator, mark):
    content = f"a;b\n1{mark}234;x\n950;y\n".replace(";", separator)
    with pytest.raises(InputError, match=r"line 2.*ambiguous"):
        read(content).numbers("a")
    assert read(content, decimal=mark).numbers("a")[0] == 1.234
    assert read(content, decimal=".,".replace(mark, "")).numbers("a")[0] == 1234
    assert read(content.replace("950", f"9{mark}5")).numbers("a")[0] == 1.234
    assert read(content.replace("950", f"9{mark}500{mark}000")).numbers("a")[0] == 1234


def test_a_column_of_codes_does_not_set_the_other_columns_decimal_mark(read):
    table = read('codes,x,y\n"1,5",1.234,0.5\n"2,7",2.345,1.5\n')
    assert table.numbers("x").tolist() == [1.234, 2.345]
    assert table.numbers("y").tolist() == [0.5, 1.5]


def test_one_column_cannot_mix_decimal_marks(read):
    with pytest.raises(InputError, match=r"line 3.*decimal mark"):
        read("a;b\n1,5;x\n2.5;y\n").numbers("a")


@pytest.mark.parametrize(
    ("typed", "number"), [("38,2", 38.2), (" ３８ ", 38), ("1.234", 1.234), ("1,234.5", 1234.5)]
)
def test_a_typed_number_is_read(typed, number):
    assert parse_number(typed) == number


def test_a_typed_number_is_not_guessed():
    with pytest.raises(InputError, match="ambiguous"):
        parse_number("1,234")


def test_a_misspelt_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r"no column 'incom'\. Did you mean 'income'"):
        read(CLEAN).text("incom")


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_MEGABYTES", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read("a,b\n" + "1,2\n" * 250_001)


def test_a_compressed_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_MEGABYTES", 1)
    with pytest.raises(InputError, match=r"unpacked.*limit of 1 MB"):
        read(gzip.compress(b"a,b\n" + b"1,2\n" * 250_001))


OTHER_FORMATS = {
    "this is JSON": FRAME.to_json(orient="records", indent=1),
    "is JSON": FRAME.to_json(orient="records", lines=True).encode("utf-16"),
    "ARFF": "% A comment\n\n@RELATION flu\n@ATTRIBUTE age NUMERIC\n@DATA\n3\n",
    "zip archive": zipped("table.csv"),
    "HTML": FRAME.to_html(),
    "pickle": pickle.dumps(CLEAN),
    "old .xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "compressed file is damaged": SAME_TABLE["gzip"][:-9],
    "Parquet file is damaged": SAME_TABLE["Parquet"][:-9],
    "workbook is damaged": zipped("xl/workbook.xml"),
}


@pytest.mark.parametrize("message", OTHER_FORMATS)
def test_another_format_or_a_damaged_file_is_named(read, message):
    with pytest.raises(InputError, match=message):
        read(OTHER_FORMATS[message])


def test_a_workbook_says_which_sheet_and_row(read):
    with pytest.warns(MecsimWarning, match="only the fullest sheet, 'may'"):
        table = read(workbook(cover=[["Exported today"]], may=SHEET, june=SHEET))
    with pytest.raises(InputError, match="row 5, column 'user'"):
        table.numbers("user")


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_owe_nothing_to_a_decimal_mark(read, decimal):
    frame = pd.DataFrame({"stored": [1.234, 2.345], "typed": ["1,5", "2,5"]})
    sheet = workbook(data=[list(frame), *frame.to_numpy().tolist()])
    for table in (read_table(frame, decimal=decimal), read(sheet, decimal=decimal)):
        assert table.numbers("stored").tolist() == [1.234, 2.345]
        assert table.numbers("typed").tolist() == [1.5, 2.5]


def test_a_frame_keeps_every_float_and_shows_its_gaps():
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-100, 100)
    mixed = np.resize(np.array([None, " e\u0308 ", 2, pd.NA, True], dtype=object), 200)
    table = read_table(pd.DataFrame({0: values, "mixed": mixed}))
    assert table.numbers("0").tolist() == values.tolist()
    assert table.text("mixed")[:5].tolist() == ["", "ë", "2", "", "True"]


@pytest.mark.parametrize("name", ["u", '"u"', '"u,v"'])
def test_lines_are_counted_across_blocks(read, monkeypatch, name):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(delimited, "_BLOCK_BATCHES", 2)
    lines = np.sort(np.random.default_rng(0).choice(np.arange(2, 4000), 2500, replace=False))
    rows = dict.fromkeys(range(2, 4000), "") | {n: f"{name},{n}" for n in lines}
    table = read("\n".join(["user,line", *rows.values()]))
    assert table.numbers("line").tolist() == table.lines.tolist() == lines.tolist()


def test_a_category_that_sounds_like_a_total_stays(read):
    rows = "type,sleep,age\nALL,average,4\nAML,poor,60\nALL,good,7\nAML,average,55\nAML,poor,9\n"
    assert len(read(rows)) == 5
