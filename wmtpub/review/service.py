"""The operations of `wmtpub review`, for the author of a study."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from wmtpub.errors import InputError, Location, WmtpubError
from wmtpub.model.enums import Stage
from wmtpub.model.user_files import AnswerDict
from wmtpub.review import judge_licensing, packets, steps
from wmtpub.review.page_documents import ItemDocument
from wmtpub.review.review_queue import ReviewQueue
from wmtpub.runner.dispatch import ProgressCallback
from wmtpub.runner.executor_factory import RUNNER_NOT_INSTALLED
from wmtpub.study.config import Study


class ReviewService:
    """The human review of `study`, as `api.review` returns it."""

    def __init__(self, study: Study) -> None:
        try:
            import aiohttp  # noqa: F401
        except ModuleNotFoundError as error:
            raise InputError(
                RUNNER_NOT_INSTALLED.create_problem(
                    Location("wmtpub"), "the package `aiohttp` is not installed"
                )
            ) from error
        self._queue = ReviewQueue(study.directory)

    @property
    def review_queue(self) -> ReviewQueue:
        """The queue, refreshed from the study's files."""
        self._queue.refresh()
        return self._queue

    def count_pending_items(self) -> dict[str, int]:
        """Return the number of unanswered items of each reviewer."""
        queue = self.review_queue
        pending_counts = {}
        for reviewer in queue.settings.reviewers:
            items = queue.build_queue_document(reviewer)["items"]
            pending_counts[reviewer] = sum("answer" not in item["entry"] for item in items)
        return pending_counts

    def serve_page(
        self, port: int = 0, on_error: Callable[[WmtpubError | OSError], object] = lambda _: None
    ) -> AbstractContextManager[dict[str, str]]:
        """Return a context manager that serves the review page on `port` and yields each reviewer's URL.

        `on_error` receives any error that reading or writing the study raises during a request.
        """
        from wmtpub.review.review_server import serve_review_page

        # The server runs in another thread, and a queue is not thread-safe.
        return serve_review_page(ReviewQueue(self._queue.study_directory), port, on_error)

    def write_packet(self, reviewer: str, output_path: str | os.PathLike[str]) -> int:
        """Write the unanswered items of `reviewer` to `output_path` as a page; return their count."""
        return packets.write_packet(self.review_queue, reviewer, Path(output_path))

    def import_answers(self, answers_path: str | os.PathLike[str]) -> packets.AnswerImportResult:
        """Save the answers in the file `answers_path`, which a reviewer downloaded from a packet."""
        return packets.import_answers_file(self.review_queue, Path(answers_path))

    def script(self, name: str, function: Callable[[ItemDocument], AnswerDict]) -> packets.AnswerImportResult:
        """Answer the pending items of the reviewer `name`, whom `review.scripted` must list.

        `function` receives each item's document, as the page does, and returns the answer.
        """
        packet = packets.build_packet(self.review_queue, name)
        entries = {}
        for item in packet["items"]:
            answer = function(item["shown"])
            entries[item["id"]] = {"answer": answer, "seconds": 0}
        document = {"packet": packet["packet"], "scripted": True, "items": entries}
        return packets.import_answers(self.review_queue, document, "script")

    def dry_run_judges(
        self, on_progress: ProgressCallback = lambda _: None
    ) -> list[judge_licensing.JudgeDryRunResult]:
        """Evaluate the judges on the calibration set, reporting to `on_progress`. Nothing is recorded."""
        return judge_licensing.dry_run_judges(self.review_queue.review_state, on_progress)

    def unmask_stage(self) -> Stage:
        """Record the answers of the stage under review and freeze its scores. Return the stage."""
        return steps.unmask_stage(self.review_queue.settings.study)
