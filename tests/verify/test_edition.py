"""Verification of an edition's files, signature, bundles and manifest."""

import json
import shutil
import zipfile

import pytest

from tests.support.editions import replace_in_file, rewrite_checksums, write_bundle
from tests.support.forgery import collect_problem_codes
from tests.support.ssh import create_ssh_key, run_ssh_keygen
from wmtpub import api

HEADLINE_PATTERN = r'<span data-value="main/headline">(.*?)</span>'
CHECKSUM_NOTE = "body text, labels, the wording around results, figures and PDFs are only checksummed"


def edit_release_manifest(edition_directory, edit_manifest):
    manifest_path = edition_directory / "release.json"
    manifest = json.loads(manifest_path.read_bytes())
    edit_manifest(manifest)
    manifest_path.write_text(json.dumps(manifest))


def test_report_separates_signed_and_checksummed_content(run_cli, released_edition, ssh_keys):
    _, signers_path = ssh_keys
    result = run_cli(
        "verify",
        released_edition.path,
        "--signers",
        signers_path,
        "--expect",
        released_edition.identity,
        "--json",
    )
    report = json.loads(result.stdout)
    assert (result.exit_code, report["kind"], report["identity"]) == (0, "edition", released_edition.identity)
    assert report["signed"] == [f"ada@example.org, with the key {released_edition.signer_fingerprint}"]
    assert CHECKSUM_NOTE in report["notes"]
    assert "unknown key" in api.verify(released_edition.path).signed[0]
    assert collect_problem_codes(released_edition.path, expect="0" * 64) == {"identity.unexpected"}


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_verify_checks_archived_edition(run_cli, edition_directory, tmp_path, ssh_keys, archive_format):
    _, signers_path = ssh_keys

    def verify_archive():
        archive_path = shutil.make_archive(tmp_path / "edition", archive_format, edition_directory.parent)
        return run_cli("verify", archive_path, "--signers", signers_path).exit_code

    assert verify_archive() == 0
    replace_in_file(edition_directory / "about.html", "About", "Aboot")
    assert verify_archive() == 1


def test_verify_accepts_standalone_bundle_zip(released_edition):
    assert api.verify(released_edition.path / "bundles" / "main.zip").valid


@pytest.mark.parametrize(
    ("file", "corrupt_file", "expected_code"),
    [
        ("paper.pdf", lambda path: path.write_bytes(b"%PDF"), "edition.changed"),
        ("supplement.pdf", lambda path: path.unlink(), "edition.missing"),
        ("SHA256SUMS", lambda path: path.unlink(), "edition.missing"),
        ("release.json", lambda path: path.unlink(), "edition.missing"),
        ("theme/more.js", lambda path: path.touch(), "edition.unlisted"),
        ("link", lambda path: path.symlink_to("index.html"), "edition.unlisted"),
        ("citation.bib", lambda path: replace_in_file(path, "\n", "\r\n"), "edition.line-ends"),
        ("SHA256SUMS", lambda path: replace_in_file(path, "^", "invalid\n"), "edition.malformed"),
        ("SHA256SUMS.sig", lambda path: replace_in_file(path, "U1NI", "U1NJ"), "signature.invalid"),
    ],
)
def test_verify_reports_corrupted_file(edition_directory, file, corrupt_file, expected_code):
    corrupt_file(edition_directory / file)
    assert collect_problem_codes(edition_directory) == {expected_code}


def test_verify_lists_file_manager_metadata_as_ignored(edition_directory):
    (edition_directory / ".DS_Store").touch()
    report = api.verify(edition_directory)
    assert report.valid
    assert ".DS_Store" in report.notes[-1]


def test_verify_rejects_checksum_of_file_outside_edition(edition_directory):
    (edition_directory.parent / "outside").write_bytes((edition_directory / "citation.bib").read_bytes())
    replace_in_file(edition_directory / "SHA256SUMS", r"(\w+  )citation.bib\n", r"\g<0>\1../outside\n")
    assert "edition.missing" in collect_problem_codes(edition_directory)


def test_verify_rejects_unlisted_signer(edition_directory, tmp_path):
    _, other_signers_path = create_ssh_key(tmp_path / "other")
    assert collect_problem_codes(edition_directory, signers=other_signers_path) == {"signature.untrusted"}


def test_verify_rejects_expired_signer(edition_directory, ssh_keys, tmp_path):
    _, signers_path = ssh_keys
    expired_signers_path = tmp_path / "expired"
    expired_signers_path.write_text(signers_path.read_text().replace(" ", ' valid-before="20010101" ', 1))
    report = api.verify(edition_directory, signers=expired_signers_path)
    assert "expired on 20010101" in report.problems[0].cause


def test_only_the_signature_protects_body_text(edition_directory, ssh_keys, tmp_path):
    _, signers_path = ssh_keys
    signature_path = edition_directory / "SHA256SUMS.sig"
    original_signature = signature_path.read_bytes()
    replace_in_file(edition_directory / "appendix.html", "More words", "Other words")
    rewrite_checksums(edition_directory)
    assert collect_problem_codes(edition_directory) == set()
    assert collect_problem_codes(edition_directory, signers=signers_path) == {"signature.untrusted"}

    signature_path.write_bytes(original_signature)
    assert collect_problem_codes(edition_directory) == {"signature.invalid"}

    signature_path.unlink()
    other_key_path, other_signers_path = create_ssh_key(tmp_path / "other")
    run_ssh_keygen("-Y", "sign", "-n", "wmtpub", "-f", other_key_path, edition_directory / "SHA256SUMS")
    assert collect_problem_codes(edition_directory, signers=other_signers_path) == set()


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "expected_code"),
    [
        ("index.html", r'(main/difference">[^<\d]*)\d', r"\g<1>9", "edition.value"),
        ("index.html", r'(main/headline">.*? by )\d', r"\g<1>9", "edition.value"),
        (
            "index.html",
            HEADLINE_PATTERN,
            '<span data-value="main/headline">The second wins.</span>',
            "edition.value",
        ),
        ("index.html", r'(main/registration">)\w+', r"\1frozen", "edition.value"),
        ("index.html", r'data-value="main/difference"', 'data-value="main/invented"', "edition.value"),
        ("index.html", r'data-value="main/difference"', "", "edition.mark"),
        ("index.html", HEADLINE_PATTERN, r"\1", "edition.mark"),
        ("index.html", HEADLINE_PATTERN, r"<!-- \g<0> -->The second wins.", "edition.mark"),
        ("index.html", HEADLINE_PATTERN, r"<template>\g<0></template>The second wins.", "edition.mark"),
        ("index.html", HEADLINE_PATTERN, r'<i data-value="main/headline">\g<0></i>', "edition.mark"),
        ("appendix.html", "More words", "<B DATA-VALUE=main&#47;difference>99</B>", "edition.value"),
        ("index.html", r"(<tbody>.*?<td[^>]*>)\d", r"\g<1>9", "edition.table"),
        ("index.html", r"(<tbody>\s*)<tr>.*?</tr>", r"\1", "edition.table"),
        ("index.html", r"(<tbody>\s*<tr>.*?</tr>).*?</tbody>", r"\1</tbody>", "edition.mark"),
        ("index.html", r"</tbody>", "</tbody><tfoot><tr><td>More</td></tr></tfoot>", "edition.table"),
        ("index.html", r'<th scope="col"><span>Failed</span></th>', "", "edition.table"),
        ("tables/main/candidates.csv", r",\d", ",9", "edition.table"),
        ("tables/main/candidates.csv", r"\n[^\n]*\n$", "\n", "edition.table"),
        ("release.json", r'("main/difference": "[^"\d]*)\d', r"\g<1>9", "edition.value"),
        ("release.json", r'"synthetic": false', '"synthetic": true', "edition.manifest"),
        ("release.json", r'("identity": ")\w{8}', r"\g<1>00000000", "edition.manifest"),
        ("release.json", r'"format": 1', '"format": 1, "format": 1', "schema.not-json"),
        ("release.json", r'"main": {', '"../main": {', "schema.mismatch"),
        ("bundles/main/data/results.json", r'"mean":\d', '"mean":9', "bag.changed"),
    ],
)
def test_verify_rejects_forgery_with_recomputed_checksums(
    edition_directory, file, pattern, replacement, expected_code
):
    replace_in_file(edition_directory / file, pattern, replacement)
    rewrite_checksums(edition_directory)
    assert expected_code in collect_problem_codes(edition_directory)


def test_verify_requires_headline_on_home_page_even_if_manifest_omits_it(run_cli, edition_directory):
    replace_in_file(edition_directory / "index.html", HEADLINE_PATTERN, "The second wins.")
    edit_release_manifest(
        edition_directory, lambda manifest: manifest["pages"]["index.html"]["values"].remove("main/headline")
    )
    rewrite_checksums(edition_directory)
    result = run_cli("verify", edition_directory)
    assert result.exit_code == 1
    assert "the home page does not show main/headline" in result.stdout


def test_verify_rejects_correct_values_in_swapped_positions(edition_directory):
    replace_in_file(
        edition_directory / "index.html",
        r'(<span[^>]*main/registration">\w+</span>)(.*?)(<a[^>]*main/difference">.*?</a>)',
        r"\3\2\1",
    )
    rewrite_checksums(edition_directory)
    assert collect_problem_codes(edition_directory) == {"edition.mark"}


def test_verify_rejects_csv_file_that_manifest_omits(edition_directory):
    replace_in_file(edition_directory / "tables/main/candidates.csv", r",\d", ",9")
    edit_release_manifest(edition_directory, lambda manifest: manifest["tables"].pop("main/candidates"))
    rewrite_checksums(edition_directory)
    assert collect_problem_codes(edition_directory) == {"edition.manifest"}


def test_verify_rejects_missing_or_replaced_bundle(edition_directory, tmp_path):
    bundle_directory = edition_directory / "bundles" / "main"
    shutil.rmtree(bundle_directory)
    rewrite_checksums(edition_directory)
    assert "edition.missing" in collect_problem_codes(edition_directory)

    shutil.copytree(write_bundle(tmp_path / "other", score_difference=2), bundle_directory)
    rewrite_checksums(edition_directory)
    assert collect_problem_codes(edition_directory) == {"edition.manifest", "edition.value", "edition.table"}


def collect_problem_locations(edition_directory):
    return {str(problem.place) for problem in api.verify(edition_directory).problems}


def test_verify_rejects_modified_bundle_zip(edition_directory):
    with zipfile.ZipFile(edition_directory / "bundles" / "main.zip", "a") as bundle_zip:
        bundle_zip.writestr("main/more", b"")
    rewrite_checksums(edition_directory)
    assert collect_problem_locations(edition_directory) == {"bundles/main.zip"}


def test_verify_rejects_unlisted_bundle(edition_directory):
    shutil.copytree(edition_directory / "bundles" / "main", edition_directory / "bundles" / "extra")
    rewrite_checksums(edition_directory)
    assert collect_problem_locations(edition_directory) == {"bundles/extra"}


def test_verify_reports_later_format_as_unreadable_instead_of_invalid(run_cli, edition_directory):
    edit_release_manifest(edition_directory, lambda manifest: manifest.update(format=2))
    assert run_cli("verify", edition_directory).exit_code == 1

    rewrite_checksums(edition_directory)
    result = run_cli("verify", edition_directory)
    assert result.exit_code == 2
    assert "Upgrade wmtpub" in result.stderr
