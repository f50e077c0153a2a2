"""CSV as people save it gives the clean file's table, or a message that names the flag."""

import gzip
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pytest

CLEAN = 'name,price,day\nZoë,1234.5,2024-01-02\n"Lee, A",-0.25,2024-03-25\nBob,,2023-12-31\n'
SEMICOLONS = "name;price;day\nZoë;1.234,5;02.01.2024\nLee, A;-0,25;25.03.2024\nBob;;31.12.2023\n"
TABLE = {
    "name": ["Zoë", "Lee, A", "Bob"],
    "price": [1234.5, -0.25, None],
    "day": [date(2024, 1, 2), date(2024, 3, 25), date(2023, 12, 31)],
}

SAME = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "German Excel": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "sep line": "\ufeffsep=;\n" + SEMICOLONS,
    "empty lines": "\n\n" + CLEAN.replace("Bob", "\n\nBob") + "\n\n",
    "line of spaces": CLEAN.replace("Bob", "   \nBob"),
    "title": "Prices\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "title with commas": "Prices, net, 2024\n\n" + SEMICOLONS,
    "details": "Exported,2024-05-01,\nBy,Ann,\n\n" + CLEAN,
    "comments": "# from the shop\n# 2024\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": CLEAN.replace("\n", ",\n").replace("day,", "day"),
    "spaces": 'name, price, day\nZoë, 1234.5, 2024-01-02\n "Lee, A", -0.25, 2024-03-25\n'
    "Bob, , 2023-12-31\n",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "−0.25"),
    "N/A": CLEAN.replace("Bob,", "Bob,N/A"),
}

# Cells of one column, the flags, and its values.
COLUMNS = [
    (["1", "-2", "+3"], [], [1, -2, 3]),
    (["1", "2.5", "1e3", "inf"], [], [1.0, 2.5, 1000.0, float("inf")]),
    (["1", "12345678901234567890123"], [], [Decimal(1), Decimal(12345678901234567890123)]),
    (["1\xa0234,5", "7"], [], [1234.5, 7.0]),
    (["1'234.5"], [], [1234.5]),
    (["1.234"], ["--decimal", ","], [1234]),
    (["1.234"], ["--decimal", "."], [1.234]),
    (["01234", "99501"], [], ["01234", "99501"]),
    (["+4915112345678"], [], ["+4915112345678"]),
    (["NA", "DE"], [], ["NA", "DE"]),
    (["NA", "DE"], ["--null", "NA"], [None, "DE"]),
    (["", ""], [], [None, None]),
    (["TRUE", "false"], [], [True, False]),
    (["yes", "N"], ["--type", "x=boolean"], [True, False]),
    (["1", "2"], ["--type", "X=text"], ["1", "2"]),
    (["$1,200.50", "(3)", "4-"], ["--type", "x=float"], [1200.5, -3.0, -4.0]),
    (["1,10 €"], ["--type", "x=decimal(5,2)"], [Decimal("1.10")]),
    (["12.0", "007"], ["--type", "x=integer"], [12, 7]),
    (["1/2/2024", "1/31/2024"], [], [date(2024, 1, 2), date(2024, 1, 31)]),
    (["1/2/2024", "31/1/2024"], [], [date(2024, 2, 1), date(2024, 1, 31)]),
    (["01/02/2024"], ["--date-order", "mdy"], [date(2024, 1, 2)]),
    (["2024/1/2"], [], [date(2024, 1, 2)]),
    (["2 Jan 2024", "3-MARCH-2024", ""], [], [date(2024, 1, 2), date(2024, 3, 3), None]),
    (["Sept 2, 2024"], [], [date(2024, 9, 2)]),
    (["31.12.99", "1.1.24"], ["--type", "x=date"], [date(1999, 12, 31), date(2024, 1, 1)]),
    (["20240102"], ["--type", "x=date"], [date(2024, 1, 2)]),
    (["45293.4375"], ["--type", "x=timestamp"], [datetime(2024, 1, 2, 10, 30)]),
    (["2024-02-30"], [], ["2024-02-30"]),
    (["2024-01-02", "2024-01-02T03:04"], [], [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]),
    (["1/31/2024 12:05:06.5 AM"], [], [datetime(2024, 1, 31, 0, 5, 6, 500_000)]),
    (
        ["2024-01-02 03:00+01:00", "2024-01-02 02:00 UTC"],
        [],
        [datetime(2024, 1, 2, 2, tzinfo=UTC)] * 2,
    ),
    (["9:05", "1:00:01 pm"], [], [time(9, 5), time(13, 0, 1)]),
    ([" e\u0308\xa0a "], [], [" e\u0308\xa0a "]),
    ([" e\u0308\xa0a "], ["--clean-text"], ["ë a"]),
]

# A file, what the message holds, the flags that settle it, and the table then.
REFUSED = [
    (
        "a\n01/02/2024\n",
        "row 1 (line 2): '01/02/2024'",
        "--date-order dmy",
        {"a": [date(2024, 2, 1)]},
    ),
    (
        "a;b\n1.234;x\n",
        "'1.234' in column 'a' is ambiguous",
        "--decimal ,",
        {"a": [1234], "b": ["x"]},
    ),
    ('a,b\n"1,234",x\n', "ambiguous", "--decimal .", {"a": [1234], "b": ["x"]}),
    ("a;b,c\nd;e,f\n", "both ',' and ';'", "--delimiter ;", {"a": ["d"], "b,c": ["e,f"]}),
    (
        "x,1\ny,2\n",
        "looks like data",
        "--header-rows 0",
        {"column0": ["x", "y"], "column1": [1, 2]},
    ),
    ("a\nkg\n1\n2\n", "line 2: 'kg'", "--header-rows 2", {"a": [1, 2]}),
    ("a,b\nx,1\nTotal,1\n", "row of totals", "--skip-footer 1", {"a": ["x"], "b": [1]}),
    ("a,b\nx,1\ny\n", "line 3: 1 field, not 2", "--pad-rows", {"a": ["x", "y"], "b": [1, None]}),
    ("Staff\na,b\nx,y\n", "either could be", "--skip-lines 1", {"a": ["x"], "b": ["y"]}),
    (
        "a,\nx,\n\ny,z\n",
        "either could be",
        "--skip-lines 0",
        {"a": ["x", "y"], "column1": [None, "z"]},
    ),
    (
        "n,\n1,\nNA,z\n2,\n",
        "either could be",
        "--skip-lines 0",
        {"n": [1, None, 2], "column1": [None, "z", None]},
    ),
    ("a,b\nx,1\nTotal,1\n,\n", "row of totals", "--skip-footer 1", {"a": ["x"], "b": [1]}),
    (
        "a,n,\nx,1,\n\ny,no,z\nw,2,\n",
        "either could be",
        "--skip-lines 0",
        {"a": ["x", "y", "w"], "n": ["1", "no", "2"], "column2": [None, "z", None]},
    ),
    ("a\nLee, A\nRay, B\n", "one column", "--delimiter ;", {"a": ["Lee, A", "Ray, B"]}),
]

BROKEN = [
    ("", "is empty"),
    ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quoted field"),
    ("a,b\n1,x\n2,y\n3,y,z\n", "line 4: 3 fields, not 2"),
    (b"a\nZo\xeb\n\x81\n", "line 3: the text is not windows-1252"),
    (b"PK\x03\x04....", "Excel workbook"),
    ('[{"a": 1}]', "JSON"),
]

NOTED = [
    ("a\tb\n1.125\tx\n", "is read as a fraction"),
    ("a\tb\n192.168.100.200\tx\n", "row 1: '192.168.100.200' is read as 192168100200"),
    ("a\n1.5\n12345678901234567.89\n", "row 2: '12345678901234567.89' is read as 1.23"),
    ("a\n0.5\nNA\n9007199254740993\n", "row 3: '9007199254740993' is read as"),
    ("a\n1e+999\n", "is read as inf"),
    ("a\n1e-999\n", "is read as 0"),
    ("a\n2E10\n", "'2E10' is read as"),
    ("a\n+49\n", "'+49' is read as 49"),
    ("a\n1\nNone\n", "'None' is read as null"),
    ("a\n1.2.2024\n", "is read as 2024-02-01"),
    ("a\n2024-01-02 03:00+01:00\n", "is read as 2024-01-02 02:00:00Z"),
    ("a,b\n1,x\n,\n", "1 blank row"),
    ("a\nПривет\n".encode("cp1251"), "as Windows-1252, which gives 'Ïðèâåò'. --encoding"),
    (CLEAN.encode("utf-16-le"), "is read as utf-16-le"),
    ("Prices\n" + CLEAN, "--skip-lines"),
    (CLEAN.encode("cp1252"), "Windows-1252"),
    ("a\n1\n2\n#DIV/0!\n", "row 3: '#DIV/0!' makes column 'a' text"),
    ("a\n$1\n$2\n", "--type 'a=TYPE'"),
    ("day\n45293\n", "--type 'day=date'"),
    ("a,b\nx ,y\n", "--clean-text"),
    ('a,b\n"1,5",y\n', "--type 'a=text'"),
]

HEADERS = [
    (",a\n0,x\n", ["column0", "a"]),
    ("a,,c\nx,y,z\nu,v,w\n", ["a", "column1", "c"]),
    ("a,A,a_1\n1,2,3\n", ["a", "A_2", "a_1"]),
    ("#,name\n1,x\n", ["#", "name"]),
    ("country,2019,2020\nx,1,2\n", ["country", "2019", "2020"]),
    ('"a\nb", c \n1,2\n', ["a\nb", "c"]),
    ("a,b", ["a", "b"]),
]


def save(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("case", SAME)
def test_gives_the_clean_table(read, case):
    assert read(save(SAME[case]))[0].to_pydict() == TABLE


def test_a_clean_file_needs_no_note_compressed_or_not(read):
    for name in save(CLEAN), save(gzip.compress(CLEAN.encode()), "in.csv.gz"):
        table, said = read(name)
        assert (table.to_pydict(), said) == (TABLE, "")


@pytest.mark.parametrize(("cells", "flags", "expected"), COLUMNS)
def test_spellings(read, cells, flags, expected):
    table, _ = read(save("k;x\n" + "".join(f"k;{cell}\n" for cell in cells)), *flags)
    values = table["x"].to_pylist()
    assert (values, [*map(type, values)]) == (expected, [*map(type, expected)])


@pytest.mark.parametrize(("content", "cause", "flags", "expected"), REFUSED)
def test_an_ambiguous_file_names_the_flag(udfkit, read, content, cause, flags, expected):
    status, out, err = udfkit("run", save(content))
    assert (status, out) == (1, "")
    assert cause in err and flags.split()[0] in err
    assert read("in.csv", *flags.split())[0].to_pydict() == expected


@pytest.mark.parametrize(("content", "cause"), BROKEN)
def test_a_broken_file_is_refused(udfkit, content, cause):
    status, out, err = udfkit("run", save(content))
    assert (status, out) == (1, "")
    assert "in.csv" in err and cause in err


@pytest.mark.parametrize(("content", "remark"), NOTED)
def test_a_guess_is_never_silent(read, content, remark):
    assert remark in read(save(content))[1]


@pytest.mark.parametrize(("content", "names"), HEADERS)
def test_headers(read, content, names):
    assert read(save(content))[0].column_names == names


def test_other_columns_settle_a_convention(read):
    table, _ = read(save("a;b;c;d\n1.200;0,5;01/02/2024;31/01/2024\n"))
    assert (table["a"][0].as_py(), table["c"][0].as_py()) == (1200, date(2024, 2, 1))


def test_a_type_that_changes_far_down(read):
    rows = 150_000
    table, said = read(save("a,b,c,d\n" + "1,1,,01/02/2024\n" * rows + "   \n2.5,x,3,01/13/2024\n"))
    assert table.take([0, rows]).to_pydict() == {
        "a": [1.0, 2.5],
        "b": ["1", "x"],
        "c": [None, 3],
        "d": [date(2024, 1, 2), date(2024, 1, 13)],
    }
    assert len(table) == rows + 1 and "row 150001: 'x' makes column 'b' text" in said


def test_of_the_digits_only_0_and_1_are_truth_values(udfkit, read):
    assert read(save("a\n1\n0\n"), "--type", "a=boolean")[0]["a"].to_pylist() == [True, False]
    status, _, err = udfkit("run", save("a\n1\n0\n2\n"), "--type", "a=boolean")
    assert status == 1 and "(line 4): '2' does not fit" in err


def test_a_cell_larger_than_a_block(read):
    assert read(save(f"a,b\n1,{'x' * 10**6}\n"))[0]["b"].to_pylist() == ["x" * 10**6]


@pytest.mark.parametrize("footer", [[], ["--skip-footer", "1"]], ids=["by Arrow", "by Python"])
@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        ("a\n1\n\n2\n", [], [1, None, 2]),
        ("a\n1\n\n2\n", ["--skip-blank-rows"], [1, 2]),
        ("a,b\n1,x\n,\n\n2,y\n", [], [1, None, 2]),
        ("a,b\n1,x\n,\n\n2,y\n", ["--keep-blank-rows"], [1, None, None, 2]),
        ("a,b\n1,x\n,\n\n2,y\n", ["--skip-blank-rows"], [1, 2]),
    ],
)
def test_blank_rows(read, content, flags, expected, footer):
    table, _ = read(save(content + ("The end\n" if footer else "")), *flags, *footer)
    assert table["a"].to_pylist() == expected


@pytest.mark.parametrize("content", ["a\n\n1\n\n", "a,b\n,\n1,x\n,\n"])
def test_its_own_csv_reads_back_with_its_rows_of_nulls(udfkit, content):
    assert udfkit("run", save(content)).out == content


@pytest.mark.parametrize("odd", ["bob,NA,check", "bob,unknown,check"])
def test_a_remark_in_an_unnamed_column_is_no_header(read, odd):
    table, _ = read(save(f"name,age,\nann,31,\n{odd}\ncy,40,\n"))
    assert table["name"].to_pylist() == ["ann", "bob", "cy"]


def test_values_that_keep_their_meaning_need_no_note(read):
    content = "a;b;c;d\n19.90;2,5;2024-01-02T03:04:05.50Z;TRUE\n0.30000000000000004;;;\n1e-07;;;\n"
    assert read(save(content))[1] == ""
    flags = ["--decimal", ",", "--date-order", "dmy", "--null", "NA", "--type", "c=integer"]
    assert read(save("a;b;c\n1.234;01/02/2024;+49\nNA;;\n"), *flags)[1] == ""


@pytest.mark.parametrize("word", ["€5", "£5", "Peña Øre", "Größe ½", "µg", "it’s", "Åsa"])
@pytest.mark.parametrize("above", [0, 40_000])
def test_a_lone_word_in_windows_1252(read, word, above):
    table, said = read(save(("a,b\n" + "x,y\n" * above + f"x,{word}\n").encode("cp1252")))
    assert table["b"][above].as_py() == word and "--encoding" in said


@pytest.mark.parametrize(("word", "encoding"), [("Привет", "cp1251"), ("東京", "cp932")])
def test_a_named_encoding(read, word, encoding):
    table, said = read(save(f"a\n{word}\n".encode(encoding)), "--encoding", encoding)
    assert (table.to_pydict(), said) == ({"a": [word]}, "")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("a=integer", "(line 4): '2.5'"), ("z=text", "not a column"), ("a=money", "--type takes")],
)
def test_a_declared_type_is_checked(udfkit, flag, cause):
    status, _, err = udfkit("run", save("a\n1\n\n2.5\n"), "--type", flag)
    assert status == 1 and cause in err
