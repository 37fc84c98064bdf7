"""report.html in a real browser, and `rehear compare`."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import HOSTILE, rehear, write
from rehear.report.differences import side_by_side

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture
def page(finished):
    if not BROWSER:
        pytest.skip("needs Chromium or Chrome")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=BROWSER).new_page(offline=True), []
        for event in ("pageerror", "requestfailed", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto((finished.exp / "report.html").as_uri())
        yield page
        assert faults == []


def test_the_page_shows_the_results_and_plays_a_clip(page, finished):
    rescored = json.loads((finished.exp / "results.json").read_text())["sets"]["test"]["rescored"]
    expect(page.locator("tr.rescored").last).to_contain_text(f"{rescored['wer']:.2f}")
    expect(page.locator("#models")).to_contain_text("P99")
    assert (
        page.evaluate("[...document.images].filter(image => image.naturalWidth).length")
        == page.locator("img").count()
        > 3
    )
    page.locator(".timeline").last.click(position={"x": 1, "y": 1})
    page.wait_for_function("[...document.querySelectorAll('audio')].at(-1).currentTime > 0.2")


def test_utterances_can_be_searched_and_users_text_stays_text(page):
    expect(page.locator("article")).to_have_count(5)
    page.fill("#query", "nine ten")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text(f"speaker {HOSTILE}")
    expect(page.locator("article .wrong")).to_have_count(10)
    page.select_option("#filter", "fixed")
    expect(page.locator("article")).to_have_count(0)
    page.select_option("#filter", "all")
    page.fill("#query", "")
    page.get_by_role("button", name=HOSTILE).click()
    expect(page.locator("#count")).to_have_text("1 of 5 in test")
    page.fill("#query", "")
    page.select_option("#set", "dev")
    expect(page.locator("article")).to_have_count(6)


def test_two_passes_are_set_against_the_reference():
    columns = [("", "OH", ""), ("A", "A", "A"), ("B", "X", "B"), ("C", "C", ""), ("D", "D", "D")]
    assert side_by_side(["A B C D", ""], ["OH A X C D", ""], ["A B D", "E F"]) == [columns, [("", "", "E F")]]


def test_compare_shows_rates_significance_and_differing_settings(project):
    project.run("--set", "nlm=null", "--set", "decode.beam=7", "--tag", "other")
    table = rehear("compare", project.exp, project.work / "exp/other").stdout
    rows = {
        cells[0]: cells[1:]
        for line in table.splitlines()
        if (cells := [c.strip() for c in line.split("|")[1:-1]])
    }
    assert (rows["decode.beam"], rows["nlm"], rows["rescored"][1]) == (["50", "7"], ["on", "null"], "")
    assert "p = " in rows["against tiny"][1]
    assert "ngram.order" not in rows


def test_compare_scores_as_the_experiments_did(tmp_path):
    for name, heard in [("wrong", "CALL"), ("right", "Call")]:
        write(tmp_path / name / "data/dev/text", "u Call\n")
        write(tmp_path / name / "greedy/dev/text", f"u {heard}\n")
        write(tmp_path / name / "results.json", '{"sets": {"dev": {}}}')
        write(tmp_path / name / "score/config.json", '{"text": {"normalise": false}}')
    assert "-100.00" in rehear("compare", tmp_path / "wrong", tmp_path / "right").stdout
