"""The time of `build-site`, compared with two site generators that get its task pages as Markdown."""

from selectolax.lexbor import LexborHTMLParser

from benchmarks.inputs import generate_bundle
from benchmarks.timing import BASELINE_BIN_DIRECTORY, WMTPUB_EXECUTABLE, measure_fastest_run, print_comparison

# Both generators are fastest without task pages in the navigation. Search stays on, as in wmtpub.
_MKDOCS_CONFIGURATION = """
site_name: Results
theme: {name: material, font: false}
nav: [index.md]
validation: {nav: {omitted_files: ignore}}
"""
_BASELINE_EXECUTABLES = {"MkDocs Material": "mkdocs", "Zensical": "zensical"}


def _write_mkdocs_project(site_directory, project_directory):
    docs_directory = project_directory / "docs"
    (docs_directory / "tasks").mkdir(parents=True)
    (project_directory / "mkdocs.yml").write_text(_MKDOCS_CONFIGURATION)
    (docs_directory / "index.md").write_text("# Results\n")
    for page_path in (site_directory / "tasks").glob("*.html"):
        lines = [f"# {page_path.stem}"]
        for table in LexborHTMLParser(page_path.read_text()).css("table"):
            header, *rows = ([cell.text() for cell in row.css("th, td")] for row in table.css("tr"))
            lines.append("")
            lines.extend(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        (docs_directory / "tasks" / f"{page_path.stem}.md").write_text("\n".join(lines) + "\n")


def benchmark_site_build(directory):
    """Time building sites of 1,000 and 5,000 task pages in `directory`."""
    for page_count, min_speedup in ((1000, 10), (5000, 20)):
        bundle_directory = generate_bundle(directory, 10, page_count, 1, is_graded=True)
        site_directory = directory / f"site-{page_count}"
        run = measure_fastest_run(WMTPUB_EXECUTABLE, "build-site", bundle_directory, "--out", site_directory)
        project_directory = directory / f"mkdocs-{page_count}"
        _write_mkdocs_project(site_directory, project_directory)
        workload = f"`build-site`, {page_count:,} pages"
        for baseline_name, executable in _BASELINE_EXECUTABLES.items():
            baseline = measure_fastest_run(
                BASELINE_BIN_DIRECTORY / executable, "build", "--clean", cwd=project_directory
            )
            print_comparison(workload, baseline_name, run.seconds, baseline.seconds, min_speedup)
