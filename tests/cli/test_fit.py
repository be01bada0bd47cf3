import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from dcopula.io.reading.tables import read_columns

FRAME = pd.DataFrame(
    dc.families.Clayton(4, 180).sample(60, seed=0) * [10, -2000], columns=["heat", "rain"]
).round(2)
FRAME.loc[3, "rain"] = np.nan
CLEAN = FRAME.to_csv(index=False)
FORMS = {
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": FRAME.to_csv(index=False, float_format="{:,.2f}".format),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Station report, 2020\nMiami\n\n" + CLEAN,
    "padded title and empty rows": "Station report,\n,\n" + CLEAN.replace("\n", "\n,\n", 4),
    "stray spaces": CLEAN.replace(",", " , "),
    "R's write.csv": FRAME.to_csv(na_rep="NA", quoting=2).replace('"NA"', "NA"),
    "R's write.table": FRAME.to_csv(na_rep="NA", sep=" ", index_label=False),
    "dates": FRAME.set_axis(pd.date_range("2000", periods=60, name="day")).to_csv(),
    "pasted from a page": f"```csv\n{CLEAN}```\n",
    "units": CLEAN.replace("\n", "\nK,mm\n", 1),
    "widths, as the USGS gives them": "# peaks\n" + CLEAN.replace("\n", "\n8s,8s\n", 1).replace(",", "\t"),
    "notes at the end": CLEAN + "\nSource: a survey, revised\n",
    "no header": FRAME.to_csv(index=False, header=False),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)

    def invoke(options="", text=CLEAN):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return CliRunner().invoke(main, f"fit table.csv {options}", catch_exceptions=False)

    return invoke


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_reads_as_the_clean_one(text, tmp_path):
    (tmp_path / "table.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read_columns(tmp_path / "table.csv", None, None)[1:], FRAME.T)


def test_a_workbook_and_names_as_typed(tmp_path):
    FRAME.assign(wind=1.0).to_excel(tmp_path / "table.xlsx", startrow=2)
    np.testing.assert_array_equal(
        read_columns(tmp_path / "table.xlsx", "Rain ", "HEAT")[1:], FRAME[["rain", "heat"]].T
    )


@pytest.mark.parametrize("row", ["n/a,2.5", ",2"])
def test_a_first_row_with_a_missing_value_is_neither_names_nor_units(row, tmp_path):
    (tmp_path / "table.csv").write_text(CLEAN.replace("\n", f"\n{row}\n", 1))
    np.testing.assert_array_equal(read_columns(tmp_path / "table.csv", None, None).x, [np.nan, *FRAME.heat])


def test_json_has_the_models_variables(run):
    found = json.loads(run("--json --at 2,8 --quantiles 0.1,0.9 --goodness").stdout)
    model = dc.fit(FRAME.heat, FRAME.rain, goodness=True)
    assert set(model) - {"mass"} <= set(found)
    assert (found["family"], found["rotation"], found["theta"]) == ("clayton", 90, model.theta)
    assert (found["n"], found["dropped_rows"], found["df"]) == (59, 1, None)
    criteria = [each["aic"] for each in found["ranking"]]
    assert (len(criteria), criteria) == (7, sorted(criteria))
    np.testing.assert_allclose(
        found["y_quantile"], dc.quantile_regression(FRAME.heat, FRAME.rain, at=[2, 8], quantiles=[0.1, 0.9])
    )


def test_a_further_parameter_gets_a_column(run):
    header, *rows = (line.split() for line in run("--family auto,bb1").stdout.splitlines()[3:])
    deltas = {row[0]: row[header.index("delta")] for row in rows}
    assert deltas.pop("bb1") == f"{dc.fit(FRAME.heat, FRAME.rain, family='bb1').delta:.2f}"
    assert list(deltas.values()) == ["-"] * 7
    assert "delta" not in run("").stdout


@pytest.mark.parametrize(("mark", "pairs"), [("-9999", 59), ("none", 60)])
def test_missing_says_what_a_mark_is(run, mark, pairs):
    assert (
        json.loads(run(f"--family frank --json --missing {mark}", CLEAN + "-9999,1\n").stdout)["n"] == pairs
    )


def test_the_report(run):
    lines = run("--family frank,Clayton --criterion bic --quantiles 0.5").stdout.splitlines()
    assert "59 pairs" in lines[0]
    assert lines[0].endswith("missing value: 1.")
    assert [line.split()[0] for line in lines[3:6]] == ["family", "clayton", "frank"]
    assert lines[-4].split() == ["x", "50%"]


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("--x wind", CLEAN, 'no columns named "wind". It has: heat, rain. Choose one with --x'),
        ("", CLEAN + "3.1,trace\n", "Row 62 has 'trace' under \"rain\""),
        ("--y day", FORMS["dates"].replace("heat", "x"), "Choose two columns"),
        ("--x heat --y day", FORMS["dates"], "Row 2 has '2000-01-01' under \"day\""),
        ("", FRAME.assign(wind=2).to_csv(index=False), "numbers in heat, rain, wind"),
        ("", "a;b\n1,234;2,345\n3,456;1,111\n", "may have decimals or thousands"),
        ("", "a,b\n1,5,2,5\n3,1,1,1\n", "has 4 cells under 2 names"),
        ("", FORMS["dates"] + "Mean,5,-1000\n", "table.csv sums up the rows"),
        ("", CLEAN + "{:.2f},{:.2f}\n".format(*FRAME.sum()), "table.csv sums up the rows"),
        ("", CLEAN.replace("\n", "\ntrace,3.1\n", 1), "Row 2 has 'trace' under \"heat\""),
        ("", CLEAN + "-9999,1\n", '"heat" holds -9999, far from all its other values'),
        ("", "", "no row with two numbers"),
        ("", "a,b\n1,2\n2,1\n", "2 rows have both numbers, and a fit needs 20"),
        ("--family vine", CLEAN, "'clayton', 'gumbel', 'frank', 'joe', 'bb1', not 'vine'"),
        ("--margins norm,gamma", CLEAN, "its margin does not allow"),
    ],
)
def test_bad_input(run, options, text, message):
    done = run(options, text)
    assert done.exit_code == 1
    assert message in done.stderr


def test_tables_past_the_limits_are_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    with pytest.raises(ValueError, match="is over 2 GB"):
        read_columns(tmp_path / "huge.csv", None, None)
    FRAME.to_excel(tmp_path / "table.xlsx")
    monkeypatch.setattr(
        "dcopula.io.reading.tables.table_files.MOST_UNPACKED_BYTES", (tmp_path / "table.xlsx").stat().st_size
    )
    with pytest.raises(ValueError, match="unpacks to over"):
        read_columns(tmp_path / "table.xlsx", None, None)


def test_a_workbook_with_notes_errors_and_numbers_as_text(tmp_path):
    typed = FRAME.map(lambda value: "#N/A" if np.isnan(value) else str(value).replace(".", ","))
    with pd.ExcelWriter(tmp_path / "table.xlsx") as workbook:
        pd.DataFrame({"notes": ["See the next sheet"]}).to_excel(workbook, sheet_name="About", index=False)
        typed.to_excel(workbook, sheet_name="Data", index=False)
    np.testing.assert_array_equal(read_columns(tmp_path / "table.xlsx", None, None)[1:], FRAME.T)
