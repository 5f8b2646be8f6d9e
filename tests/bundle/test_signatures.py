from base64 import b64encode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from tests.support.ssh import create_ssh_key, run_ssh_keygen, verify_with_openssh
from wmtpub.bundle.signatures import compute_fingerprint, read_private_key, sign_message, verify_signature
from wmtpub.errors import EvidenceError, InputError, Location

LOCATION = Location("SHA256SUMS.sig")
MESSAGE = b"checksums"
OTHER_MESSAGE = b"other checksums"
KEY_ARGUMENTS = [
    ("ed25519",),
    ("rsa", "-b", 2048),
    *(("ecdsa", "-b", bit_count) for bit_count in (256, 384, 521)),
]


@pytest.fixture(scope="module")
def key_path(tmp_path_factory):
    key_path, _ = create_ssh_key(tmp_path_factory.mktemp("key"))
    return key_path


def sign_with_openssh(key_path, namespace):
    return run_ssh_keygen("-Y", "sign", "-f", key_path, "-n", namespace, message=MESSAGE).stdout


def pack_strings(*strings):
    return b"".join(len(string).to_bytes(4) + string for string in strings)


@pytest.mark.parametrize("key_arguments", KEY_ARGUMENTS, ids=str)
def test_signatures_interoperate_with_openssh(tmp_path, key_arguments):
    key_path, signers_path = create_ssh_key(tmp_path, *key_arguments)
    signature = sign_message(MESSAGE, read_private_key(key_path))
    assert signature == sign_message(MESSAGE, read_private_key(key_path))
    (tmp_path / "signature").write_bytes(signature)
    assert verify_with_openssh(MESSAGE, tmp_path / "signature", signers_path)

    openssh_signature = sign_with_openssh(key_path, "wmtpub")
    fingerprint = compute_fingerprint(verify_signature(MESSAGE, openssh_signature, LOCATION))
    assert fingerprint.encode() in run_ssh_keygen("-l", "-f", key_path).stdout
    with pytest.raises(EvidenceError, match="does not match the checksums"):
        verify_signature(OTHER_MESSAGE, openssh_signature, LOCATION)


def test_verify_signature_rejects_other_namespace(key_path):
    with pytest.raises(EvidenceError, match="namespace"):
        verify_signature(MESSAGE, sign_with_openssh(key_path, "git"), LOCATION)


@given(offset=st.integers(30, 240), deleted_byte_count=st.integers(1, 12))
def test_verify_signature_rejects_corrupted_signature(key_path, offset, deleted_byte_count):
    signature = sign_message(MESSAGE, read_private_key(key_path))
    corrupted_signature = signature[:offset] + signature[offset + deleted_byte_count :]
    if b"".join(corrupted_signature.split()) != b"".join(signature.split()):  # whitespace is insignificant
        with pytest.raises(EvidenceError):
            verify_signature(MESSAGE, corrupted_signature, LOCATION)


def test_read_private_key_requires_correct_passphrase(tmp_path):
    key_path, _ = create_ssh_key(tmp_path, "ed25519", "-a", 1, passphrase="correct passphrase")
    key = read_private_key(key_path, lambda: "correct passphrase")
    assert verify_signature(b"", sign_message(b"", key), LOCATION)
    with pytest.raises(InputError, match="passphrase is incorrect"):
        read_private_key(key_path, lambda: "other")
    with pytest.raises(InputError, match="encrypted"):
        read_private_key(key_path)


def test_read_private_key_accepts_crlf_line_endings(key_path, tmp_path):
    (tmp_path / "crlf").write_bytes(key_path.read_bytes().replace(b"\n", b"\r\n"))
    expected_signature = sign_message(b"", read_private_key(key_path))
    assert sign_message(b"", read_private_key(tmp_path / "crlf")) == expected_signature


def test_read_private_key_rejects_public_key(key_path):
    with pytest.raises(InputError, match="expected a private key, got a public key"):
        read_private_key(key_path.with_suffix(".pub"))


def test_read_private_key_rejects_truncated_key(key_path, tmp_path):
    (tmp_path / "truncated").write_bytes(key_path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be read"):
        read_private_key(tmp_path / "truncated")


def test_verify_signature_supports_security_keys(tmp_path):
    # A software key emulates the device, and OpenSSH confirms that the emulation is correct.
    device_key = Ed25519PrivateKey.generate()
    key_type = b"sk-ssh-ed25519@openssh.com"
    flags_and_counter = b"\1\0\0\0\7"
    public_key = pack_strings(key_type, device_key.public_key().public_bytes_raw(), b"ssh:")
    signed_data = b"SSHSIG" + pack_strings(b"wmtpub", b"", b"sha256", sha256(MESSAGE).digest())
    raw_signature = device_key.sign(
        sha256(b"ssh:").digest() + flags_and_counter + sha256(signed_data).digest()
    )
    signature_field = pack_strings(key_type, raw_signature) + flags_and_counter
    blob = b"SSHSIG\0\0\0\1" + pack_strings(public_key, b"wmtpub", b"", b"sha256", signature_field)
    signature = b"-----BEGIN SSH SIGNATURE-----\n%s\n-----END SSH SIGNATURE-----\n" % b64encode(blob)
    (tmp_path / "signature").write_bytes(signature)
    (tmp_path / "signers").write_bytes(b"ada@example.org %s %s\n" % (key_type, b64encode(public_key)))
    assert verify_with_openssh(MESSAGE, tmp_path / "signature", tmp_path / "signers")

    assert verify_signature(MESSAGE, signature, LOCATION) == public_key
    with pytest.raises(EvidenceError):
        verify_signature(OTHER_MESSAGE, signature, LOCATION)
