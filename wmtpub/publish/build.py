"""Building a site, once or on every change of its sources."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from wmtpub.errors import WmtpubError
from wmtpub.publish import leaks, preview_server, site_config
from wmtpub.publish.output_directory import (
    check_output_outside_bundles,
    check_output_replaceable,
    replace_output_directory,
)
from wmtpub.publish.publication import Publication
from wmtpub.publish.site import write_site
from wmtpub.util.memory import disable_gc


@disable_gc()
def build_static_site(sources: Sequence[Path], output_directory: Path) -> Publication:
    """Verify `sources`, render them as a site in `output_directory`, and return their publication.

    `output_directory` is replaced only after the new site is complete and has passed the leak scan.
    """
    check_output_replaceable(output_directory)
    publication = site_config.load_publication(sources)
    check_output_outside_bundles(output_directory, publication.bundle_directories)
    with replace_output_directory(output_directory) as staging_directory:
        write_site(publication, staging_directory)
        leaks.check_for_leaks(publication, staging_directory)
    return publication


def serve_preview(
    sources: Sequence[Path],
    port: int,
    on_message: Callable[[str], None],
    on_error: Callable[[WmtpubError | OSError], object],
) -> None:
    """Serve a temporary build of `sources` on `port` until interrupted, and rebuild it on every change.

    `on_message` receives status messages. `on_error` receives the error of a failed rebuild, after which the
    last successful build is still served.
    """
    with tempfile.TemporaryDirectory(prefix="wmtpub-") as temporary_directory:
        output_directory = Path(temporary_directory) / "site"
        publication = build_static_site(sources, output_directory)
        watched_paths = publication.bundle_directories
        if publication.source_directory:
            watched_paths = [*watched_paths, publication.source_directory]

        def rebuild_site() -> None:
            try:
                build_static_site(sources, output_directory)
            except (WmtpubError, OSError) as error:
                on_error(error)
            else:
                on_message("Rebuilt the site.")

        def report_url(url: str) -> None:
            on_message(f"Serving {url} until Ctrl+C.")

        preview_server.serve_with_live_reload(output_directory, port, watched_paths, rebuild_site, report_url)
