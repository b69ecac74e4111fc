"""All responses here are simulated."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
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
        lambda text: "Pilot, lod study, choice of sides\nlod,pixels\n" + text,
        lambda text: "Run 1, 2, 3, lod, 2026\n" + text.replace(",", ";").replace(";60;", ";60,000;"),
        lambda text: text.replace("pixels", "Pixels (%)").replace("\nsimulated2,", f"\n{LINES[0]}\nsimulated2,", 1),
        lambda text: text.replace(",3000,", ",3000.000,").replace("under 15 in", '"under\n15 in"', 1),
        lambda text: text.replace(",", "\t").replace("left", "Left ").replace("reference_side", "Reference Side"),
        lambda text: text.replace(",50000,", ',"50,000",').replace(",3000,", ", 3k,").replace(",40,", ",40.0,"),
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_result(analysis, saved, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(SIMULATED.read_text()).encode())
    assert analyze(read_responses([tmp_path / "a.csv"])) == analysis


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis"])
def test_a_title_in_a_code_page_gives_the_same_result(analysis, encoding, tmp_path):
    title = "予備実験" if encoding == "shift_jis" else "Étude pilote"
    (tmp_path / "a.csv").write_text("\n".join([title, *LINES]), encoding)
    assert analyze(read_responses([tmp_path / "a.csv"])) == analysis


@pytest.mark.parametrize(
    ("column", "changed", "cause"),
    [
        ("pixels", lambda pixels: pixels / 100, r"pixels on line 2 is '1.0'.*not a fraction"),
        ("pixels", lambda pixels: pixels * 4.06, r"pixels on line 2 is '405.9.*not a fraction or a height"),
        ("lod", lambda lods: lods // 1000, r"lod on line 2 is '3'.*Gaussians"),
        ("participant", lambda names: names.replace("simulated2", "simulated1"), "'simulated1' has at least twice"),
    ],
)
def test_a_column_that_means_something_else_is_refused(column, changed, cause, tmp_path):
    table = pd.read_csv(SIMULATED)
    table.assign(**{column: changed(table[column])}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ShellsplatError, match=cause):
        analyze(read_responses([tmp_path / "a.csv"]))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf_16_is_refused_by_name(encoding, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(LINES), encoding)
    with pytest.raises(ShellsplatError, match="UTF-16 text as CSV UTF-8"):
        read_responses([tmp_path / "a.csv"])


def test_files_that_reuse_an_id_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(LINES[:121]))
    (tmp_path / "b.csv").write_text("\n".join(LINES[:1] + LINES[121:241]).replace("simulated3", "simulated1"))
    with pytest.raises(ShellsplatError, match=r"'simulated1' has different answers.*a\.csv and .*b\.csv"):
        read_responses(sorted(tmp_path.iterdir()))


@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_rows_spread_over_files_or_sent_twice_give_the_same_result(analysis, tmp_path, random):
    files = {name: [] for name in "abc"}
    for line in random.sample(LINES[1:], len(LINES) - 1):
        files[random.choice("abc")].append(line)
    files["copy"] = files["a"][::-1]
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join([LINES[0], *lines]))
    assert analyze(read_responses(sorted(tmp_path.iterdir()))) == analysis


def test_files_of_the_0_2_page_are_read_and_interrupted_trials_are_named_and_not_scored(tmp_path, capsys):
    (tmp_path / "key.csv").write_text(
        "clip,block,motion,lod,pixels,reference_side\n"
        "clip0,practice,cyclical,3000,100,left\nclip1,main,cyclical,3000,100,left\nclip2,main,cyclical,3000,100,right\n"
    )
    marks = {"p1": ["no", "no", "no"], "p2": ["yes", "no", "yes"], "p3": ["no", "yes", "yes"]}
    for name, interrupted in marks.items():
        rows = [f"{name},over 21 in,,,{at + 1},clip{at},left,900,{mark}" for at, mark in enumerate(interrupted)]
        header = "participant,screen,age,gender,trial,clip,choice,response_ms,interrupted"
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *rows]))
    files = sorted(tmp_path.iterdir())
    found = analyze(read_responses(files))
    assert found["interrupted"] == [{"participant": "p2", "trials": 1}, {"participant": "p3", "trials": 2}]
    assert found["incomplete"] == [{"participant": "p3", "missing_trials": 2}]
    assert found["cells"][0]["accuracy"] == (0.5 + 1) / 2
    assert main(["study", "analyze", *map(str, files)]) == 0
    assert re.search(r"Interrupted trials, which are left out.*\n.*\n +p2 +1\n", capsys.readouterr().out)

    (tmp_path / "p1.csv").write_text((tmp_path / "p1.csv").read_text() + "\np1,,,,4,clip2,right,900,no")
    with pytest.raises(ShellsplatError, match="'p1' has two answers to one clip"):
        read_responses(files)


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
