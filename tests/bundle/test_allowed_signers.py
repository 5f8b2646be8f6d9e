import pytest

from tests.support.ssh import create_ssh_key, verify_with_openssh
from wmtpub.bundle.allowed_signers import read_signers
from wmtpub.bundle.signatures import read_private_key, sign_message
from wmtpub.errors import InputError


@pytest.fixture(scope="module")
def key_path(tmp_path_factory):
    key_path, _ = create_ssh_key(tmp_path_factory.mktemp("key"))
    key_path.with_suffix(".sig").write_bytes(sign_message(b"sums", read_private_key(key_path)))
    return key_path


@pytest.mark.parametrize(
    ("options", "is_allowed"),
    [
        ("", True),
        ('namespaces="git,wmtpub"', True),
        ('NAMESPACES="wmt*"', True),
        ('namespaces="git"', False),
        ('namespaces="*,!wmtpub"', False),
        ('namespaces="[w]mtpub"', False),
        ("cert-authority", False),
        ('valid-after="20000101",valid-before="29990101Z"', True),
        ('valid-before="200001011200"', False),
        ('valid-after="29990101120000Z",namespaces="wmtpub"', False),
    ],
)
def test_read_signers_interprets_options_like_openssh(key_path, tmp_path, options, is_allowed):
    path = tmp_path / "signers"
    path.write_text(
        f"# keys\n\nada@example.org {options} {key_path.with_suffix('.pub').read_text().strip()} Ada's\n"
    )
    (signer,) = read_signers(path)
    assert signer.principals == "ada@example.org"
    assert (signer.rejection_reason is None) == is_allowed
    assert verify_with_openssh(b"sums", key_path.with_suffix(".sig"), path) == is_allowed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_signers_accepts_windows_encodings(key_path, tmp_path, encoding):
    original_path = key_path.with_name("allowed_signers")
    (tmp_path / "signers").write_text(original_path.read_text(), encoding, newline="\r\n")
    assert read_signers(tmp_path / "signers") == read_signers(original_path)


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("{key}", "signers:1: the line has no principal"),
        ("ada", "signers:1: the line has no public key"),
        ("ada namespaces=wmtpub {key}", "invalid options"),
        ('ada expires="2000" {key}', "unknown option.*got 'expires'"),
        ('ada valid-before="2000-01-01" {key}', "YYYYMMDD"),
        ("# none", "lists no signer"),
    ],
)
def test_read_signers_reports_malformed_line(key_path, tmp_path, line, expected_message):
    (tmp_path / "signers").write_text(line.format(key=key_path.with_suffix(".pub").read_text()))
    with pytest.raises(InputError, match=expected_message):
        read_signers(tmp_path / "signers")
