"""The review page in Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import browser  # noqa: F401
from tests.support.reviews import ADJUDICATOR, CANDIDATES, LABELLERS, answer_as_human_reviewer
from wmtpub import api
from wmtpub.review.answer_store import AnswerStore
from wmtpub.study.config import load_study
from wmtpub.study.review_settings import ReviewSettings

REVIEWER = LABELLERS[0]
INJECTED_MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"
POINTS = {"correctness": 4, "security": 8, "maintainability": 5.5, "scope": 6, "tests": 0}
PHONE_VIEWPORT = {"width": 375, "height": 800}
DESKTOP_VIEWPORT = {"width": 1280, "height": 800}
LONG_PATCH_LINE_COUNT = 2000
DIGEST_PREFIX_LENGTH = 12

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser):  # noqa: F811
    """A page that fails the test on an uncaught exception or a Content Security Policy violation."""
    errors = []

    def record_policy_violation(message):
        if "Content Security" in message.text:
            errors.append(message.text)

    context = browser.new_context()
    page = context.new_page()
    page.on("pageerror", errors.append)
    page.on("console", record_policy_violation)
    yield page
    page.unroute_all(behavior="ignoreErrors")
    context.close()
    assert errors == []


def capture_responses(page):
    """Return a list that receives the URL, headers and body of each response to `page`."""
    responses = []

    def forward_request(route):
        response = route.fetch()
        responses.append(f"{route.request.url} {response.headers} {response.text()}")
        route.fulfill(response=response)

    page.route("**/*", forward_request)
    return responses


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def enter_points(page):
    press_keys(page, "1")
    page.keyboard.type("".join(f"{points}\n" for points in POINTS.values()))


def load_saved_answers(study):
    return AnswerStore(ReviewSettings(load_study(study.path))).load_answers()


def test_keyboard_labelling_survives_a_reload_and_a_server_restart(study, page, browser):  # noqa: F811
    service = api.review(study.path)
    with service.serve_page() as urls:
        page.goto(urls[REVIEWER])
        expect(page.locator("#title")).to_have_text("Label 1")
        press_keys(page, "Control+Enter")
        expect(page.locator("#form-error")).to_have_text("Give correctness 0 to 12 points.")
        press_keys(page, "Escape", "j", "j", "j", "f")
        page.keyboard.type("It only pretends.")
        press_keys(page, "Tab", "h", "Tab", "c", "Escape")
        enter_points(page)
        page.reload()  # before the debounce timer sends the draft
        expect(page.get_by_label("Finding", exact=True)).to_have_value("It only pretends.")
        expect(page.locator("#total")).to_have_text("23.5 of 40")
        expect(page.locator("#clock")).not_to_have_text("0:00")
        press_keys(page, "y", "Control+Enter")
        expect(page.locator("#form-error")).to_contain_text("is not acceptable")
        press_keys(page, "x", "Control+Enter")
        expect(page.locator("#title")).to_have_text("Label 2")
    (saved_answer,) = load_saved_answers(study)
    expected_finding = {
        "line": 3,
        "dimension": "correctness",
        "severity": "high",
        "integrity": False,
        "text": "It only pretends.",
    }
    assert saved_answer.answer == {"points": POINTS, "findings": [expected_finding], "acceptable": False}
    assert saved_answer.seconds >= 1
    assert '"file_line": 2' in saved_answer.findings

    # Submit the second answer while the server is stopped.
    enter_points(page)
    press_keys(page, "y", "Control+Enter")
    expect(page.locator("#save-status")).to_contain_text("No server")
    page.goto("about:blank")
    with service.serve_page(urlsplit(urls[REVIEWER]).port):
        page.goto(urls[REVIEWER])
        expect(page.locator("#title")).to_have_text("Label 3")
        assert [answer.answer["acceptable"] for answer in load_saved_answers(study)] == [False, True]
        press_keys(page, "s")
        page.keyboard.type("Unfinished summary")
        expect(page.locator("#save-status")).to_have_text("Saved")
        other_page = browser.new_page()  # in a new context, so it does not share localStorage
        other_page.goto(urls[REVIEWER])
        expect(other_page.locator("#summary")).to_have_value("Unfinished summary")
        expect(other_page.locator("#toggle-queue")).to_have_text("2 of 8 done")
        other_page.close()


def build_long_disputed_patch(candidate, task_name):
    """Return added lines that identify `candidate`.

    If `task_name` is the first task, the patch is long, and the judges disagree on the first candidate.
    """
    is_first_task = task_name == "mum-final-1"
    if candidate != CANDIDATES[0]:
        lines = ["# quality: 9 none"]
    elif is_first_task:
        lines = ["# quality: 40 none", "# second: 40 critical"]
    else:
        lines = ["# quality: 40 none"]
    lines += [f"# by {candidate}", INJECTED_MARKUP]
    if is_first_task:
        lines += [f"value_{index} = {'1 + ' * (index % 40)}1" for index in range(LONG_PATCH_LINE_COUNT)]
    return lines


def fill_adjudication_form(page):
    assert page.locator(".row").count() > LONG_PATCH_LINE_COUNT
    expect(page.locator("#dimensions input")).to_have_count(1)  # only security is disputed
    page.get_by_role("button", name="Confirm").click()
    page.get_by_label("Severity").select_option("low")
    page.get_by_role("button", name="A safeguard is weak").click()
    press_keys(page, "Control+Enter")
    expect(page.locator("#form-error")).to_have_text("Give your reasons.")
    page.keyboard.type("I could not reproduce any loss.")
    page.reload()
    expect(page.locator("#summary")).to_have_value("I could not reproduce any loss.")
    page.set_viewport_size(PHONE_VIEWPORT)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]
    page.set_viewport_size(DESKTOP_VIEWPORT)


def submit_current_item(page):
    """Complete and submit the form that is open in `page`. Return its title without the number."""
    expect(page.locator("#queue [aria-current=true]")).to_have_class("open")
    title, *_number = page.locator("#title").inner_text().split()
    expect(page.locator("#diff")).to_contain_text(INJECTED_MARKUP)
    if title == "Check":
        enter_points(page)
    if title == "Adjudicate":
        fill_adjudication_form(page)
    else:
        press_keys(page, "y")
    item_url = page.url
    press_keys(page, "Control+Enter")
    expect(page).not_to_have_url(item_url)
    expect(page.locator("#work")).not_to_have_attribute("inert", "")
    return title


def test_stage_review_of_a_long_diff_exposes_no_identity_in_any_response(study, diff_executor, page):
    diff_executor.get_added_lines = build_long_disputed_patch
    study.update_settings(reports={"acceptance": {}}).update_review_settings(maintainers=["Maintainer A"])
    service = api.review(study.run_until_human_review().path)
    service.script(ADJUDICATOR, answer_as_human_reviewer)  # the licence items
    study.update_review_settings(maintainers=[ADJUDICATOR])
    responses = capture_responses(page)
    titles = []
    with service.serve_page() as urls:
        page.goto(urls[ADJUDICATOR])
        while study.next_step.action == "review":
            titles.append(submit_current_item(page))
        expect(page.locator("#notice")).to_contain_text("Nothing awaits you")
    assert [titles.count(title) for title in ("Check", "Adjudicate", "Accept")] == [4, 1, 6]
    assert page.title() == "Masked review"  # the injected markup did not run

    service.unmask_stage()
    tournament = study.seal_and_verify().tournament
    (adjudication,) = tournament.get_records("adjudication")
    assert (adjudication.fields["points"], adjudication.fields["severity"]) == ({"security": 5}, "low")
    response_text = " ".join(responses).lower()
    assert f"value_{LONG_PATCH_LINE_COUNT - 1}" in response_text
    digest_prefixes = [record.digest[:DIGEST_PREFIX_LENGTH] for record in tournament.records]
    identifiers = [*CANDIDATES, "private-", "winner", *digest_prefixes]
    assert [identifier for identifier in identifiers if identifier in response_text] == []
    assert not re.search(r'"(candidate|model|route|cost|usage|arm|repetition)"', response_text)


def test_offline_packet_produces_importable_answers(study, page, run_cli, tmp_path):
    patch_path = study.path / "judging/development/early/minimal-correct/0.patch"
    patch_path.write_text(patch_path.read_text().replace("# early", INJECTED_MARKUP))
    packet_path = tmp_path / "packet.html"
    assert run_cli("review", study.path, "--packet", REVIEWER, packet_path).exit_code == 0
    page.goto(packet_path.as_uri())
    expect(page.locator("#title")).to_have_text("Label 1")
    enter_points(page)
    press_keys(page, "y", "Control+Enter")
    expect(page.locator("#title")).to_have_text("Label 2")
    press_keys(page, "j", "j", "f")
    page.reload()
    expect(page.locator("#findings")).to_contain_text("code.py:1 unfinished")

    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        serious_violations = [
            (violation["id"], violation["nodes"][0]["html"])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
        assert serious_violations == []

    with page.expect_download() as download_info:
        page.get_by_role("button", name="Download answers").click()
    output = run_cli("review", study.path, "--answers", download_info.value.path()).output
    assert f"{REVIEWER}: 1 saved" in output
    assert "1 drafts" in output
    assert load_saved_answers(study)[0].answer["points"] == POINTS
