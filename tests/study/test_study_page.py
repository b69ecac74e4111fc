import csv
import json
import re
import shutil

import av
import numpy as np
import pytest
from browsers import Browser, Host

from shellsplat import ShellsplatError, simplify
from shellsplat.cli import main
from shellsplat.study import stimuli
from shellsplat.study.analysis import analyze
from shellsplat.study.build import build_study
from shellsplat.study.responses import read_responses


@pytest.fixture(scope="module")
def study(avatar_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    assert main(["study", "build", "--avatar", str(avatar_file), "-o", str(folder), "--seconds", "0.1"]) == 0
    return folder


@pytest.fixture(scope="module")
def key(study):
    return {row["clip"]: row for row in csv.DictReader((study / "key.csv").read_text().splitlines())}


def _listing(site):
    return json.loads((site / "clips.js").read_text().removeprefix("const STUDY = ").removesuffix(";\n"))


def test_there_are_sixty_clips_and_the_site_gives_nothing_away(study, key, avatar):
    trials = [row for row in key.values() if row["block"] == "main"]
    assert len({tuple(row.values())[2:] for row in trials}) == len(trials) == len(key) - 2 == 60
    assert {path.stem for path in study.glob("site/clips/*")} == set(key)
    assert len({path.stat().st_mtime for path in study.glob("site/clips/*")}) == 1
    assert not re.search(r"left|right|cyclical|complex", (study / "site" / "clips.js").read_text())
    assert not list(study.glob("site/**/key*"))
    listed = _listing(study / "site")
    assert listed["main"] == [row["clip"] for row in trials]
    assert {*listed["practice"], *listed["main"]} == set(key)
    with pytest.raises(ShellsplatError, match="already holds a study"):
        next(build_study(study, avatar))


def test_practice_shows_no_trial_beforehand(study, key):
    assert len({path.read_bytes() for path in study.glob("site/clips/*")}) == len(key)
    motions = {
        block: {row["motion"] for row in key.values() if row["block"] == block} for block in ("main", "practice")
    }
    assert motions == {"main": {"cyclical", "complex"}, "practice": {"walk"}}


@pytest.mark.parametrize("pixels", [100, 40])
def test_the_figure_has_its_height_and_compression_hides_nothing(study, key, avatar, pixels):
    wanted = ("main", "cyclical", "50000", str(pixels), "right")
    (clip,) = (name for name, row in key.items() if tuple(row.values())[1:] == wanted)
    frames = av.open(str(study / "site" / "clips" / f"{clip}.mp4")).decode(video=0)
    luma = np.array([0.2126, 0.7152, 0.0722])
    left, right = np.hsplit(list(frames)[2].to_ndarray(format="rgb24", src_colorspace="ITU709") @ luma, 2)
    camera = stimuli.camera_for(avatar, pixels)
    full, merged = (stimuli.cycle(each, "jog", camera, 3)[2] @ luma for each in (avatar, simplify(avatar, 50_000)))
    figure = np.abs(full - full[0, 0]) > 10
    assert np.ptp(np.flatnonzero(figure.any(axis=1))) == pytest.approx(4.06 * pixels, rel=0.07)
    shown, true = (right - left)[figure], (full - merged)[figure]
    assert shown @ true / (true @ true) > 0.9
    assert (shown - true).std() < 0.5 * true.std()


@pytest.fixture(scope="module")
def site(study, key, tmp_path_factory):
    """The study's site, cut down to one practice clip and both sides of one condition."""
    folder = shutil.copytree(study / "site", tmp_path_factory.mktemp("short") / "site")
    trials = [name for name, row in key.items() if tuple(row.values())[1:5] == ("main", "cyclical", "3000", "100")]
    listing = {"id": "short", "practice": _listing(folder)["practice"][:1], "main": trials}
    (folder / "clips.js").write_text(f"const STUDY = {json.dumps(listing)};\n")
    return folder


@pytest.fixture(scope="module")
def host(site):
    with Host(site) as server:
        yield server


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, host, tmp_path_factory):
    with Browser(request.param, tmp_path_factory.mktemp(request.param), host.blocked_origin) as started:
        yield started


@pytest.fixture
def page(browser, host):
    """At the consent screen, with nothing stored."""
    host.faults.clear()
    browser.reset(host.origin)
    return browser


def test_a_session_from_disk_is_saved_and_analysed(page, site, study, key, tmp_path):
    page.open((site / "index.html").as_uri())
    page.click("#agree")
    page.click("form button")
    page.expect("about")  # the screen size is not optional
    page.fill_in("15 to 21 in")
    for trial, place in enumerate(["Practice 1 of 1", "Clip 1 of 2", "Clip 2 of 2"]):
        assert page.text("#place") == place
        page.click("#play")
        page.expect("question")
        page.click("#" + key[page.stored()[0]["order"][trial]]["reference_side"])
    rows = page.download("#save")
    assert [row["trial"] for row in rows] == ["1", "2", "3"]
    recorded = {(row["interrupted"], row["window_width"], row["window_height"], row["pixel_ratio"]) for row in rows}
    assert recorded == {("no", "1100", "600", "1")}

    (saved,) = page.downloads.iterdir()
    (tmp_path / "twin.csv").write_text(re.sub(r"(?m)^p\d+", "simulated", saved.read_text()))
    found = analyze(read_responses([saved, tmp_path / "twin.csv"], study / "key.csv"))
    assert [(cell["lod"], cell["accuracy"]) for cell in found["cells"]] == [(3000, 1)]


def test_each_participant_gets_their_own_order(page):
    script = "STUDY.main = [...Array(60).keys()]; [newSession().order, newSession().order]"
    orders = page.run("return window.eval(arguments[0])", script)
    assert orders[0] != orders[1]
    assert sorted(orders[0][1:]) == list(range(60))


def test_the_next_participant_gets_an_empty_form_and_a_cancelled_save_loses_nothing(page):
    page.begin("over 21 in", "30 to 44", "woman")
    page.answer(3)
    first = page.download("#save")  # a page cannot tell whether the file was kept
    page.click("#next")
    page.click("#agree")
    assert page.run("return [...document.querySelectorAll('select')].map((each) => each.value)") == ["", "", ""]
    page.fill_in("under 15 in")
    page.answer(3)
    page.reload()
    second = page.download("#save")
    assert {(row["age"], row["gender"]) for row in first} == {("30 to 44", "woman")}
    assert {(row["screen"], row["age"], row["gender"]) for row in second} == {("under 15 in", "", "")}
    assert second[0]["participant"] != first[0]["participant"]
    page.click("#next")
    page.click("#list")
    assert "woman" not in page.text("body")
    assert page.download(f"[aria-label='Save: {first[0]['participant']}']") == first


def test_whoever_finds_a_session_can_decline_start_their_own_and_withdraw(page):
    page.begin("over 21 in", "30 to 44")
    page.answer(1)
    (first,) = page.stored()
    page.reload()
    page.click("#new")
    page.click("#decline")
    page.click("#declined .restart")
    assert len(page.stored()) == 1
    page.begin("under 15 in")
    assert page.text("#place") == "Practice 1 of 1"
    page.click("#withdraw")
    page.click("#keep")
    assert len(page.stored()) == 2
    page.click("#withdraw")
    page.click("#erase")
    assert page.stored() == [first | {"setAside": True}]
    page.click("#withdrawn .restart")
    page.click("#list")
    page.click("[aria-label^='Go on']")
    page.click("#resume")
    assert page.text("#place") == "Clip 1 of 2"


def test_clips_play_only_at_their_size(page):
    for width, height, ratio, warning in [(1000, 600, 1, "small"), (1100, 400, 1, "small"), (1100, 600, 0.8, "zoomed")]:
        page.resize(width, height, ratio)
        page.wait(lambda warning=warning: page.warnings() == [warning] and not page.find("#agree").is_enabled())
    page.resize(1040, 440, 2)
    page.begin("under 15 in")
    assert page.warnings() == []
    page.hold_clip()
    assert page.find("video").rect == {"x": 0, "y": 0, "width": 1040, "height": 440}
    page.resize(1040, 400, 2)
    page.click("#left")
    page.wait(lambda: page.text("#problem").startswith("The clip plays once"))
    assert (page.warnings(), page.find("#play").is_enabled()) == (["small"], False)
    assert page.stored()[0]["answers"][0][3:] == ["yes", 1040, 440, 2]


def test_leaving_a_clip_marks_it_and_never_shows_it_again(page):
    page.begin("under 15 in")
    page.hold_clip()
    page.visit_another_tab()
    page.click("#left")
    for leave in (page.reload, page.leave_and_come_back):
        page.hold_clip()
        leave()
        page.click("#resume")
        page.expect("question")
        assert page.find("#interrupted").is_displayed()
        page.click("#left")
    assert [row["interrupted"] for row in page.download("#save")] == ["yes"] * 3


def test_a_cut_or_slow_network_gives_a_message_and_a_way_on(page, host):
    host.faults.extend(["cut", "login page", "stall"])
    page.begin("under 15 in")
    page.wait(lambda: "did not load" in page.text("#problem"))
    page.click("#retry")
    page.wait(lambda: "did not load" in page.text("#problem"))
    assert not page.find("#play").is_enabled()
    page.run("const later = window.setTimeout.bind(window); window.setTimeout = (call) => later(call, 0)")
    page.click("#retry")
    page.wait(lambda: "slow" in page.text("#problem") and not host.faults)
    page.click("#retry")
    page.wait(page.find("#play").is_enabled)
    host.faults.extend(["cut"] * 10)  # a clip that has loaded needs no network
    page.answer(1)
    assert page.stored()[0]["answers"][0][3] == "no"


def test_a_session_works_with_site_data_blocked(page, host):
    page.open(host.blocked_origin)
    assert page.warnings() == ["unstored"]
    page.begin("under 15 in")
    page.answer(3)
    assert len(page.download("#save")) == 3


def test_a_double_click_counts_once(page):
    page.begin("under 15 in")
    page.click("#play")
    page.expect("question")
    page.run(
        "document.head.insertAdjacentHTML('beforeend', '<style>#left, #play { position: fixed; inset: 0 }</style>')"
    )
    page.double_click("#left")
    page.expect("ready")
    assert (len(page.stored()[0]["answers"]), page.stored()[0]["viewing"]) == (1, None)


def test_keys_alone_take_two_presses_a_trial(page):
    page.press("ENTER", "TAB", "ENTER")  # the first Enter must not consent
    page.expect("about")
    page.press("TAB", "ARROW_DOWN", "TAB", "TAB", "TAB", "ENTER")
    for start, side in [("ENTER", "ARROW_LEFT"), ("SPACE", "ARROW_RIGHT"), ("ENTER", "ARROW_RIGHT")]:
        page.wait(lambda: page.run("return document.activeElement.id") == "play")
        page.press(start)
        page.expect("question")
        page.press("ENTER", side, side)  # neither Enter nor the second arrow is an answer
    page.expect("finished")
    assert [row[1] for row in page.stored()[0]["answers"]] == ["left", "right", "right"]


def test_sessions_that_version_0_2_stored_go_on_and_are_saved(page, site):
    order = [*_listing(site)["practice"], *_listing(site)["main"]]
    answers = [[clip, "right", 900, "no"] for clip in order]
    about = {"screen": "over 21 in", "age": "", "gender": "man"}
    midway = {"answers": answers[:2], "participant": "p1", "order": order, "about": about, "viewing": "ended"}
    finished = midway | {"answers": answers, "participant": "p2", "viewing": None}
    for name, session in {"short": midway, "earlier": finished, "unopened": {"answers": []}}.items():
        page.run("localStorage.setItem(...arguments)", f"shellsplat-study-{name}", json.dumps(session))
    page.reload()
    page.click("#resume")
    page.click("#left")
    rows = page.download("#save")
    assert list(rows[0].values()) == ["p1", "over 21 in", "", "man", "1", order[0], "right", "900", "no", "", "", ""]
    assert [row["choice"] for row in rows] == ["right", "right", "left"]
    page.click("#next")
    page.click("#list")
    assert [row["clip"] for row in page.download("[aria-label='Save: p2']")] == order
