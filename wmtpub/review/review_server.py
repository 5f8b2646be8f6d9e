"""The loopback server of the review page. Each reviewer has a secret URL, and other origins are rejected."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from wmtpub import limits
from wmtpub.bundle.schemas import ANSWERS_SCHEMA
from wmtpub.errors import InputError, Location, ProblemCode, WmtpubError
from wmtpub.review.page import render_review_page
from wmtpub.review.review_queue import ReviewQueue, ReviewQueueItem
from wmtpub.util.loopback_server import LOOPBACK_HOST, serve_application
from wmtpub.util.schema_validation import parse_strict_json, validate_document

PORT_UNAVAILABLE = ProblemCode("review.port", "Choose another port with `--port`, or 0 for any free port.")

type ErrorCallback = Callable[[WmtpubError | OSError], object]

_SECURITY_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def _is_allowed_origin(request: web.Request) -> bool:
    headers = request.headers
    host = headers.get("host", "")
    host_name, _, _port = host.partition(":")
    # The host name check prevents DNS rebinding. Any port is allowed, because an SSH tunnel can change it.
    if host_name not in (LOOPBACK_HOST, "localhost"):
        return False
    expected_origin = f"http://{host}"
    if headers.get("origin", expected_origin) != expected_origin:
        return False
    is_navigation = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return is_navigation or headers.get("sec-fetch-site", "none") in ("same-origin", "none")


class _ReviewHandlers:
    def __init__(self, queue: ReviewQueue, on_error: ErrorCallback) -> None:
        self._queue = queue
        self._on_error = on_error
        self._page_html = render_review_page()

    @web.middleware
    async def apply_security_policy(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the origin of `request`, call `handler`, hide internal errors and add security headers."""
        response: web.StreamResponse
        try:
            if not _is_allowed_origin(request):
                raise web.HTTPForbidden(text="Cross-origin requests are not allowed.")
            response = await handler(request)
        except web.HTTPException as error:
            response = web.Response(status=error.status, text=error.text)
        except (WmtpubError, OSError) as error:
            self._on_error(error)  # the message can contain a candidate's name, so the response omits it
            response = web.Response(
                status=HTTPStatus.SERVICE_UNAVAILABLE,
                text="The study cannot be read or written. See the server's output for the error.",
            )
        response.headers.update(_SECURITY_HEADERS)
        return response

    def _authenticate_reviewer(self, request: web.Request) -> str:
        self._queue.refresh()
        reviewer = self._queue.find_token_owner(request.match_info["token"])
        if reviewer is None:
            raise web.HTTPNotFound(text="The token in this URL belongs to no reviewer.")
        return reviewer

    def _resolve_item(self, request: web.Request) -> ReviewQueueItem:
        reviewer = self._authenticate_reviewer(request)
        item = self._queue.get_items(reviewer).get(request.match_info["item"])
        if item is None:
            raise web.HTTPGone(text="This item is closed, or is no longer needed.")
        return item

    async def get_page(self, request: web.Request) -> web.Response:
        self._authenticate_reviewer(request)
        return web.Response(text=self._page_html, content_type="text/html")

    async def get_queue(self, request: web.Request) -> web.Response:
        return web.json_response(self._queue.build_queue_document(self._authenticate_reviewer(request)))

    async def get_item(self, request: web.Request) -> web.Response:
        return web.json_response(self._queue.build_item_document(self._resolve_item(request)))

    async def put_entry(self, request: web.Request) -> web.Response:
        body = await request.read()
        item = self._resolve_item(request)
        location = Location("answer")
        try:
            # An entry has no schema of its own, so it is validated as the only item of an answers file.
            document = {"packet": "", "items": {item.id: parse_strict_json(body)}}
            entry = validate_document(ANSWERS_SCHEMA, document, location)["items"][item.id]
            self._queue.validate_entry(item, entry, location)
        except ValueError as error:
            raise web.HTTPBadRequest(text=f"The request body is not JSON: {error}") from error
        except InputError as error:
            error_message = "; ".join(problem.cause for problem in error.problems)
            raise web.HTTPUnprocessableEntity(text=error_message) from error
        self._queue.save_entry(item, entry)
        return web.Response(status=HTTPStatus.NO_CONTENT)


@contextmanager
def serve_review_page(queue: ReviewQueue, port: int, on_error: ErrorCallback) -> Iterator[dict[str, str]]:
    """Serve `queue` on the loopback `port`, and yield the URL of each reviewer.

    `on_error` receives any error that reading or writing the study raises during a request.
    """
    handlers = _ReviewHandlers(queue, on_error)
    tokens_by_reviewer = {reviewer: queue.derive_token(reviewer) for reviewer in queue.settings.reviewers}
    application = web.Application(
        middlewares=[handlers.apply_security_policy], client_max_size=limits.MAX_YAML_FILE_BYTES
    )
    application.router.add_get("/{token}", handlers.get_page)
    application.router.add_get("/{token}/queue", handlers.get_queue)
    application.router.add_get("/{token}/items/{item}", handlers.get_item)
    application.router.add_put("/{token}/items/{item}", handlers.put_entry)
    with ExitStack() as exit_stack:
        try:
            _, bound_port = exit_stack.enter_context(serve_application(application, port))
        except OSError as error:
            cause = f"cannot listen on port {port}: {error.strerror or error}"
            raise InputError(
                PORT_UNAVAILABLE.create_problem(Location(f"{LOOPBACK_HOST}:{port}"), cause)
            ) from error
        yield {
            reviewer: f"http://{LOOPBACK_HOST}:{bound_port}/{token}"
            for reviewer, token in tokens_by_reviewer.items()
        }
