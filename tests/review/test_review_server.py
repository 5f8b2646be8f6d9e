"""The HTTP interface of the review server."""

import http.client
import json
import signal
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from tests.support.reviews import ADJUDICATOR, LABELLERS, build_review_answer
from wmtpub import api
from wmtpub.errors import InputError
from wmtpub.study.journal import Journal

REVIEWER, OTHER_REVIEWER, _ = LABELLERS


class HttpResponse(NamedTuple):
    status: int
    body: object


def send_request(url, body=None, headers=None):
    """GET `url`, or PUT `body` to it, with `headers`. A `body` that is not a string is encoded as JSON."""
    url_parts = urlsplit(url)
    method = "GET" if body is None else "PUT"
    data = body if body is None or isinstance(body, str) else json.dumps(body)
    with closing(http.client.HTTPConnection(url_parts.hostname, url_parts.port)) as connection:
        connection.request(method, url_parts.path, data, headers or {})
        response = connection.getresponse()
        text = response.read().decode()
    is_json = "json" in response.getheader("content-type", "")
    return HttpResponse(response.status, json.loads(text) if is_json else text)


def fetch_items(reviewer_url):
    return send_request(f"{reviewer_url}/queue").body["items"]


def fetch_first_item_url(reviewer_url):
    return f"{reviewer_url}/items/{fetch_items(reviewer_url)[0]['id']}"


@pytest.fixture
def urls(study):
    with api.review(study.path).serve_page() as urls_by_reviewer:
        yield urls_by_reviewer


def test_each_reviewer_has_a_unique_loopback_url(urls):
    assert {urlsplit(url).hostname for url in urls.values()} == {"127.0.0.1"}
    assert len({urlsplit(url).path for url in urls.values()}) == 4
    assert send_request(urls[REVIEWER]).status == 200


def test_server_rejects_an_invalid_token(urls):
    truncated_url = urls[REVIEWER][:-1]
    assert send_request(f"{truncated_url}%C3%A9").status == 404
    assert send_request(f"{truncated_url}/queue").status == 404


def test_reviewer_can_read_only_their_items(urls):
    item_id = fetch_items(urls[REVIEWER])[0]["id"]
    assert send_request(f"{urls[OTHER_REVIEWER]}/items/{item_id}").status == 410
    assert fetch_items(urls[ADJUDICATOR]) == []  # the holdout has not been opened


def test_token_is_the_same_on_another_server(study, urls):
    with api.review(study.path).serve_page() as other_urls:
        assert urlsplit(other_urls[REVIEWER]).path == urlsplit(urls[REVIEWER]).path


def test_serve_page_rejects_a_port_in_use(study, urls):
    used_port = urlsplit(urls[REVIEWER]).port
    with pytest.raises(InputError, match=r"review\.port"), api.review(study.path).serve_page(used_port):
        pass


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://example.com"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"host": "example.com"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_server_rejects_other_origins(urls, headers):
    item_url = fetch_first_item_url(urls[REVIEWER])
    assert send_request(item_url, headers=headers).status == 403
    assert send_request(item_url, {"answer": build_review_answer(40), "seconds": 1}, headers).status == 403
    assert fetch_items(urls[REVIEWER])[0]["entry"] == {"seconds": 0}


@pytest.mark.parametrize(
    "invalid_body",
    [
        "{",
        "[]",
        {"seconds": -1},
        {"answer": build_review_answer(80), "seconds": 1},
        {"answer": {}, "seconds": 1},
    ],
)
def test_invalid_entry_does_not_replace_the_saved_answer(urls, invalid_body):
    item_url = fetch_first_item_url(urls[REVIEWER])
    valid_entry = {"answer": build_review_answer(30), "seconds": 9}
    assert send_request(item_url, valid_entry).status == 204
    assert send_request(item_url, invalid_body).status in (400, 422)
    assert fetch_items(urls[REVIEWER])[0]["entry"] == valid_entry


def test_time_only_entry_keeps_the_draft_and_the_longer_time(urls):
    item_url = fetch_first_item_url(urls[REVIEWER])
    draft_entry = {"draft": {"summary": "Unfinished summary"}, "seconds": 30}
    send_request(item_url, draft_entry)
    send_request(item_url, {"seconds": 10})
    assert fetch_items(urls[REVIEWER])[0]["entry"] == draft_entry


def test_answer_can_be_revised_until_unmasking(study, urls):
    study.run_until_human_review().answer_pending_reviews()
    item_url = fetch_first_item_url(urls[ADJUDICATOR])
    with Journal(study.path):  # a revision does not need the journal's lock
        assert send_request(item_url, {"answer": build_review_answer(32), "seconds": 75}).status == 204
    api.review(study.path).unmask_stage()
    assert send_request(item_url, {"answer": build_review_answer(10), "seconds": 80}).status == 410
    reviews = study.tournament.get_records("review")
    (revised_review,) = [review for review in reviews if review.fields.get("seconds") == 75]
    assert revised_review.fields["points"] == build_review_answer(32)["points"]


def test_review_command_serves_its_urls_until_sigint(study):
    command = [sys.executable, "-m", "wmtpub", "review", study.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()  # the table's header
            reviewer, url, pending_count = process.stdout.readline().strip().rsplit(maxsplit=2)
            status = send_request(f"{url}/queue").status
        finally:
            process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert (reviewer, pending_count) == (REVIEWER, "8")
    assert status == 200
    assert process.returncode == 0
    assert "Traceback" not in stderr
    assert "\\n" not in stderr


def test_study_error_is_reported_only_to_the_callback(study):
    errors = []
    with api.review(study.path).serve_page(on_error=errors.append) as urls:
        queue_url = f"{urls[REVIEWER]}/queue"
        study.update_settings(incumbent="nobody")
        response = send_request(queue_url)
        assert response.status == 503
        assert "quokka" not in response.body
        assert "quokka" in str(errors[0])

        study.update_settings(incumbent=None)
        assert send_request(queue_url).status == 200
