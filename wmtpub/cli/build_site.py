"""The `wmtpub build-site` command."""

from contextlib import suppress
from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE, SITE_SOURCES_ARGUMENT, check_exclusive_options
from wmtpub.cli.terminal import print_stderr, print_stdout, report_failure


def _print_placeholders(sources: tuple[Path, ...]) -> None:
    from wmtpub.publish import markdown_pages, site_config

    # The pages are not loaded, so that the list is available even if a page has an unknown placeholder.
    publication = site_config.load_publication(sources, include_pages=False)
    for placeholder, preview in markdown_pages.iter_placeholders(publication.bundles):
        print_stdout(f"{placeholder}  {preview}")


@click.command("build-site")
@SITE_SOURCES_ARGUMENT
@click.option(
    "--out",
    "output_directory",
    type=PATH_TYPE,
    metavar="DIR",
    help="The output directory.  [default: public]",
)
@click.option(
    "--serve", "should_serve", is_flag=True, help="Preview on loopback, and rebuild on each change."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port for --serve."
)
@click.option(
    "--names",
    "should_list_names",
    is_flag=True,
    help="List the placeholders that a page can use, and build nothing.",
)
def run_command(
    sources: tuple[Path, ...],
    output_directory: Path | None,
    should_serve: bool,
    port: int,
    should_list_names: bool,
) -> None:
    """Build a site from verified bundles.

    Pass either a directory that contains site.yaml (site/ by default), or bundles.
    """
    check_exclusive_options(
        {"--out": output_directory, "--serve": should_serve, "--names": should_list_names}
    )
    if should_list_names:
        _print_placeholders(sources)
    elif should_serve:
        from wmtpub.publish.build import serve_preview

        with suppress(KeyboardInterrupt):
            serve_preview(sources, port, print_stderr, report_failure)
    else:
        print_stdout(str(api.build_site(*sources, out=output_directory or "public")))
