"""All responses here are simulated."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from shellsplat import ShellsplatError, Thresholds
from shellsplat.cli import main
from shellsplat.study.analysis import analyze
from shellsplat.study.anova import significance
from shellsplat.study.responses import read_responses

SIMULATED = Path(__file__).parents[1] / "data" / "simulated_responses.csv"
LINES = SIMULATED.read_text().splitlines()


@pytest.fixture(scope="module")
def analysis():
    return analyze(read_responses([SIMULATED]))


def test_the_anova_and_comparisons_match_afex(analysis):
    afex = json.loads(SIMULATED.with_name("afex.json").read_text())
    assert len(analysis["effects"]) == 7
    for ours, plain, corrected in zip(analysis["effects"], afex["none"], afex["gg"]):
        assert ours["effect"] == plain["_row"]
        found = [ours[key] for key in ("df1", "df2", "F", "p", "partial_eta_squared", "df1_gg", "df2_gg", "p_gg")]
        wanted = [plain[key] for key in ("num Df", "den Df", "F", "Pr(>F)", "pes")]
        assert found == pytest.approx(wanted + [corrected[key] for key in ("num Df", "den Df", "Pr(>F)")], rel=1e-8)
    assert [row["p_bonferroni"] for row in analysis["comparisons"] if row["factor"] == "lod"] == pytest.approx(
        afex["lod"]
    )


@pytest.mark.parametrize(
    ("df1", "df2", "f", "eta", "p"),
    [
        (1, 32, 5.92, 0.156, -0.05),
        (2, 64, 65.60, 0.672, -0.001),
        (4, 128, 1.15, 0.035, 0.336),
        (2, 64, 0.49, 0.015, 0.616),
        (4, 128, 0.51, 0.016, 0.730),
        (5.2, 168.1, 4.22, 0.116, -0.00105),  # printed as under 0.001; the rounded figures give 0.00104
        (5.8, 187.5, 0.47, 0.014, 0.825),
    ],
)
def test_the_papers_table_1_follows_from_its_f_values(df1, df2, f, eta, p):
    """A negative p stands for "less than"."""
    found = significance(f, df1, df2)
    assert found["partial_eta_squared"] == pytest.approx(eta, abs=0.001)
    assert found["p"] < -p if p < 0 else found["p"] == pytest.approx(p, abs=0.003)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,,,,\r\n",
        lambda text: "sep=;\n" + text.replace(",", ";").replace(";12000;", ";12.000;").replace(";80;", ";80 %;"),
        lambda text: "Pilot run\n\n" + text.replace(",12000,", ",1.200E+04,").replace("21 in", "21\xa0in", 5),
        lambda text: text.replace(",", "\t").replace("left", "Left ").replace("reference_side", "Reference Side"),
        lambda text: text.replace(",50000,", ',"50,000",').replace(",3000,", ", 3k,").replace(",40,", ",40.0,"),
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_result(analysis, saved, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(SIMULATED.read_text()).encode())
    assert analyze(read_responses([tmp_path / "a.csv"])) == analysis


def test_incomplete_participants_are_named_across_files(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(LINES[:301]))
    (tmp_path / "b.csv").write_text("\n".join(LINES[:1] + LINES[302:-7]))
    found = analyze(read_responses(sorted(tmp_path.iterdir())))
    assert {row["participant"]: row["missing_trials"] for row in found["incomplete"]} == {
        "simulated12": 7,
        "simulated6": 1,
    }
    assert (found["participants"], found["effects"][0]["df2"]) == (10, 9)


@given(st.integers(0, len(LINES) - 1), st.integers(0, 6), st.sampled_from(["", "nan", "-1", "1e999", '"', "x,y", "\0"]))
def test_a_damaged_table_is_analysed_or_refused_in_one_line(tmp_path, line, column, cell):
    rows = [row.split(",") for row in LINES]
    rows[line][column] = cell
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)))
    try:
        assert analyze(read_responses([tmp_path / "a.csv"]))["participants"] >= 11
    except ShellsplatError as error:
        assert "\n" not in str(error)


def test_everyone_being_right_gives_valid_json(tmp_path, capsys):
    rows = [row.split(",") for row in LINES[1:121]]
    (tmp_path / "a.csv").write_text("\n".join([LINES[0], *(",".join([*row[:5], row[4], ""]) for row in rows)]))
    assert main(["study", "analyze", str(tmp_path / "a.csv"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out, parse_constant=lambda name: pytest.fail(name))
    assert {row["F"] for row in found["effects"]} == {None} == {found["screen_size"]}


def test_the_command_writes_plots_and_thresholds_that_crowds_load(tmp_path, capsys):
    assert main(["study", "analyze", str(SIMULATED), "-o", str(tmp_path)]) == 0
    assert "over 21 in" in capsys.readouterr().out
    assert all(np.asarray(Image.open(tmp_path / name)).std() > 10 for name in ("accuracy.png", "interaction.png"))
    assert 180 < dict(Thresholds.load(tmp_path / "thresholds.json").pixels)[12_000] < 320  # simulated as about 240
    line = f"crowd --count 2 --size 32x32 --thresholds {tmp_path / 'thresholds.json'} -o {tmp_path / 'a.png'}"
    assert main(line.split()) == 0
