import csv
import os
import re
import shutil

import av
import numpy as np
import pytest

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


def test_there_are_sixty_clips_and_the_site_gives_nothing_away(study, key, avatar):
    trials = [row for row in key.values() if row["block"] == "main"]
    assert len({tuple(row.values())[2:] for row in trials}) == len(trials) == len(key) - 2 == 60
    assert {path.stem for path in study.glob("site/clips/*")} == set(key)
    assert len({path.stat().st_mtime for path in study.glob("site/clips/*")}) == 1
    assert not re.search(r"left|right|cyclical|complex", (study / "site" / "clips.js").read_text())
    assert not list(study.glob("site/**/key*"))
    with pytest.raises(ShellsplatError, match="already holds a study"):
        next(build_study(study, avatar))


@pytest.mark.parametrize("pixels", [100, 40])
def test_the_figure_has_its_height_and_compression_hides_nothing(study, key, avatar, pixels):
    wanted = ("main", "cyclical", "50000", str(pixels), "right")
    (clip,) = (name for name, row in key.items() if tuple(row.values())[1:] == wanted)
    frames = av.open(str(study / "site" / "clips" / f"{clip}.mp4")).decode(video=0)
    luma = np.array([0.2126, 0.7152, 0.0722])
    left, right = np.hsplit(list(frames)[2].to_ndarray(format="rgb24", src_colorspace="ITU709") @ luma, 2)
    camera = stimuli.camera_for(avatar, pixels)
    full, merged = (stimuli.cycle(each, "cyclical", camera, 3)[2] @ luma for each in (avatar, simplify(avatar, 50_000)))
    figure = np.abs(full - full[0, 0]) > 10
    assert np.ptp(np.flatnonzero(figure.any(axis=1))) == pytest.approx(4.06 * pixels, rel=0.07)
    shown, true = (right - left)[figure], (full - merged)[figure]
    assert shown @ true / (true @ true) > 0.9
    assert (shown - true).std() < 0.5 * true.std()


@pytest.fixture
def browser(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("no browser: chromium and chromedriver are not on the PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "headless window-size=1300,800 disable-gpu disable-quic disable-background-networking disable-component-update"
    )
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_a_session_in_a_real_browser(study, key, browser, tmp_path):
    from selenium.webdriver.support.ui import Select, WebDriverWait

    def find(selector):
        return browser.find_element("css selector", selector)

    def wait(condition):
        return WebDriverWait(browser, 30, 0.01).until(lambda _: condition())

    def press(selector):
        wait(lambda: find(selector).is_displayed() and find(selector).is_enabled())
        browser.execute_script("arguments[0].click()", find(selector))

    browser.get((study / "site" / "index.html").as_uri())
    press("#agree")
    press("form button")
    assert find("#about").is_displayed()  # the screen size is not optional
    Select(find("[name=screen]")).select_by_index(2)
    press("form button")
    order = []
    for trial in range(62):
        if trial == 5:
            browser.refresh()
        assert find("#place").text == (f"Practice {trial + 1} of 2" if trial < 2 else f"Clip {trial - 1} of 60")
        order.append(find("video").get_attribute("src").rpartition("/")[2].removesuffix(".mp4"))
        if trial == 9:  # a reload during the clip leads to the question, not to a second viewing
            browser.execute_script("video.playbackRate = 0.0625; video.loop = true")
            press("#play")
            wait(find("video").is_displayed)
            assert not find("#left").is_displayed()
            browser.refresh()
        else:
            press("#play")
        wait(find("#left").is_displayed)
        assert not find("video").is_displayed()
        press("#" + (key[order[-1]]["reference_side"] if key[order[-1]]["lod"] == "3000" else "left"))
    assert sorted(order) == sorted(key)
    assert order[2:] != sorted(order[2:])
    browser.refresh()
    press("#save")
    (saved,) = wait(lambda: list(tmp_path.glob("responses-*.csv")))
    assert [row["interrupted"] for row in csv.DictReader(saved.read_text().splitlines())].count("yes") == 1

    (tmp_path / "twin.csv").write_text(re.sub(r"(?m)^p\d+", "simulated", saved.read_text()))
    responses = [str(saved), str(tmp_path / "twin.csv")]
    assert main(["study", "analyze", *responses, "--key", str(study / "key.csv"), "-o", str(tmp_path / "results")]) == 0
    found = analyze(read_responses(responses, study / "key.csv"))
    assert {(cell["lod"], cell["accuracy"]) for cell in found["cells"]} == {(3000, 1), (12_000, 0.5), (50_000, 0.5)}
