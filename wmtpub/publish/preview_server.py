"""The loopback server that previews a site, with the live reload of MkDocs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode

PORT_UNAVAILABLE = ProblemCode("site.port", "Choose another port with --port.")


def serve_with_live_reload(
    site_directory: Path,
    port: int,
    watched_paths: Iterable[Path],
    on_change: Callable[[], None],
    on_ready: Callable[[str], None],
) -> None:
    """Serve `site_directory` on the loopback `port` until interrupted.

    `on_ready` receives the URL once the server listens. When a file in `watched_paths` changes, `on_change`
    is called and open pages reload. Raises `InputError` if the port is unavailable.
    """
    from mkdocs.livereload import LiveReloadServer

    class PreviewServer(LiveReloadServer):
        def server_bind(self) -> None:
            try:
                super().server_bind()
            except OSError as error:
                raise InputError(
                    PORT_UNAVAILABLE.create_problem(Location(f"port {port}"), error.strerror or "")
                ) from error

        def server_activate(self) -> None:
            super().server_activate()
            on_ready(f"http://127.0.0.1:{self.server_port}/")

    server = PreviewServer(on_change, "127.0.0.1", port, str(site_directory))
    for path in watched_paths:
        server.watch(str(path))
    try:
        server.serve()  # type: ignore[no-untyped-call]
    finally:
        server.shutdown()
