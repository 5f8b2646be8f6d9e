"""SSH signatures (OpenSSH's PROTOCOL.sshsig), compatible with `ssh-keygen -Y sign` and `-Y verify`."""

import base64
import hashlib
import textwrap
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode

SIGNATURE_NAMESPACE = "wmtpub"

INVALID_SIGNING_KEY = ProblemCode(
    "signature.key", "Specify an OpenSSH private key. `ssh-keygen -t ed25519` generates one."
)
INVALID_SIGNATURE = ProblemCode("signature.invalid", "Download the edition again from its publisher.", "13.4")

SigningKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

_MAGIC = b"SSHSIG"
_BLOB_HEADER = _MAGIC + (1).to_bytes(4)  # version 1
_ARMOR_HEADER = b"-----BEGIN SSH SIGNATURE-----"
_ARMOR_FOOTER = b"-----END SSH SIGNATURE-----"
_ARMOR_LINE_LENGTH = 70
_LENGTH_PREFIX_BYTES = 4
_MAX_QUOTED_LENGTH = 40  # of a field in an error message
_SECURITY_KEY_TRAILER_BYTES = 5  # a flags byte and a 32-bit counter
_HASHES_BY_SIGNATURE_TYPE: dict[bytes, hashes.HashAlgorithm] = {
    b"rsa-sha2-256": hashes.SHA256(),
    b"rsa-sha2-512": hashes.SHA512(),
    b"ecdsa-sha2-nistp256": hashes.SHA256(),
    b"sk-ecdsa-sha2-nistp256@openssh.com": hashes.SHA256(),
    b"ecdsa-sha2-nistp384": hashes.SHA384(),
    b"ecdsa-sha2-nistp521": hashes.SHA512(),
}

type _PassphraseCallback = Callable[[], str]


def _pack_strings(*strings: bytes) -> bytes:
    """Encode `strings` in SSH wire format: each after its length as a 32-bit integer."""
    return b"".join(len(string).to_bytes(_LENGTH_PREFIX_BYTES) + string for string in strings)


def _encode_mpint(value: int) -> bytes:
    """Encode the positive `value` as an SSH `mpint`: big-endian, with a leading sign bit of 0."""
    return value.to_bytes(value.bit_length() // 8 + 1)


def _unpack_strings(data: bytes) -> list[bytes]:
    strings = []
    offset = 0
    while offset < len(data):
        start = offset + _LENGTH_PREFIX_BYTES
        end = start + int.from_bytes(data[offset:start])
        if end > len(data):
            raise ValueError(f"truncated field: expected {end:,} bytes, got {len(data):,}")
        strings.append(data[start:end])
        offset = end
    return strings


def _build_signed_data(message: bytes, hash_name: bytes) -> bytes:
    digest = hashlib.new(hash_name.decode(), message).digest()
    return _MAGIC + _pack_strings(SIGNATURE_NAMESPACE.encode(), b"", hash_name, digest)


def compute_fingerprint(public_key: bytes) -> str:
    """Return the fingerprint that `ssh-keygen -l` prints for `public_key`, which is in wire format."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(public_key).digest()).decode().rstrip("=")


def _create_key_error(path: Path, cause: str) -> InputError:
    return InputError(INVALID_SIGNING_KEY.create_problem(Location(str(path)), cause))


def _decrypt_private_key(
    data: bytes, path: Path, get_passphrase: _PassphraseCallback | None
) -> serialization.SSHPrivateKeyTypes:
    passphrase = get_passphrase() if get_passphrase else ""
    if not passphrase:
        raise _create_key_error(path, "the key is encrypted, and no passphrase was given") from None
    try:
        return serialization.load_ssh_private_key(data, passphrase.encode())
    except ValueError:
        raise _create_key_error(path, "the passphrase is incorrect") from None


def read_private_key(path: Path, get_passphrase: _PassphraseCallback | None = None) -> SigningKey:
    """Read the OpenSSH private key at `path`, calling `get_passphrase` only if it is encrypted.

    Raises `InputError` if the file is not a supported private key, or cannot be decrypted.
    """
    data = path.read_bytes().replace(b"\r\n", b"\n")
    if b"PRIVATE KEY" not in data:
        actual = "a public key" if path.suffix == ".pub" else "another kind of file"
        raise _create_key_error(path, f"expected a private key, got {actual}")
    try:
        try:
            key = serialization.load_ssh_private_key(data, password=None)
        except TypeError:  # the key is encrypted
            key = _decrypt_private_key(data, path, get_passphrase)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise _create_key_error(path, f"the key cannot be read: {error}") from None
    if not isinstance(key, SigningKey):
        cause = f"unsupported key type: expected Ed25519, ECDSA or RSA, got {type(key).__name__}"
        raise _create_key_error(path, cause)
    return key


def encode_public_key(key: SigningKey) -> bytes:
    """Return the public key of `key` in wire format."""
    line = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    _, key_base64 = line.split()
    return base64.b64decode(key_base64)


def sign_message(message: bytes, key: SigningKey) -> bytes:
    """Return the ASCII-armored signature of `message` by `key`. Signing is deterministic."""
    public_key = encode_public_key(key)
    signature_type, *_ = _unpack_strings(public_key)
    signed_data = _build_signed_data(message, b"sha512")
    if isinstance(key, rsa.RSAPrivateKey):
        signature_type = b"rsa-sha2-512"
        raw_signature = key.sign(signed_data, padding.PKCS1v15(), _HASHES_BY_SIGNATURE_TYPE[signature_type])
    elif isinstance(key, ec.EllipticCurvePrivateKey):
        algorithm = ec.ECDSA(_HASHES_BY_SIGNATURE_TYPE[signature_type], deterministic_signing=True)
        signature_components = utils.decode_dss_signature(key.sign(signed_data, algorithm))
        raw_signature = _pack_strings(*(_encode_mpint(component) for component in signature_components))
    else:
        raw_signature = key.sign(signed_data)
    signature = _pack_strings(signature_type, raw_signature)
    blob = _BLOB_HEADER + _pack_strings(public_key, SIGNATURE_NAMESPACE.encode(), b"", b"sha512", signature)
    lines = textwrap.wrap(base64.b64encode(blob).decode(), _ARMOR_LINE_LENGTH)
    return b"\n".join([_ARMOR_HEADER, *(line.encode() for line in lines), _ARMOR_FOOTER, b""])


def _decode_signature_fields(armored_signature: bytes) -> list[bytes]:
    text = armored_signature.strip()
    if not (text.startswith(_ARMOR_HEADER) and text.endswith(_ARMOR_FOOTER)):
        raise ValueError("expected the BEGIN and END lines of an SSH signature")
    base64_lines = text[len(_ARMOR_HEADER) : -len(_ARMOR_FOOTER)].split()
    blob = base64.b64decode(b"".join(base64_lines), validate=True)
    if not blob.startswith(_BLOB_HEADER):
        raise ValueError(f"expected the header {_BLOB_HEADER!r}, got {blob[: len(_BLOB_HEADER)]!r}")
    return _unpack_strings(blob.removeprefix(_BLOB_HEADER))


def _verify_with_public_key(public_key: bytes, signature: bytes, signed_data: bytes) -> None:
    """Raise `InvalidSignature` unless `signature` of `signed_data` is by `public_key`."""
    key_type, *_, application = _unpack_strings(public_key)
    if b"-cert-" in key_type:
        raise ValueError("expected a plain public key, got a certificate")
    if key_type.startswith(b"sk-"):  # a security key also signs its application, flags and counter
        trailer = signature[-_SECURITY_KEY_TRAILER_BYTES:]
        signature = signature[:-_SECURITY_KEY_TRAILER_BYTES]
        signed_data = hashlib.sha256(application).digest() + trailer + hashlib.sha256(signed_data).digest()
    signature_type, raw_signature = _unpack_strings(signature)
    key = serialization.load_ssh_public_key(key_type + b" " + base64.b64encode(public_key))
    if isinstance(key, rsa.RSAPublicKey) and signature_type in (b"rsa-sha2-256", b"rsa-sha2-512"):
        key.verify(raw_signature, signed_data, padding.PKCS1v15(), _HASHES_BY_SIGNATURE_TYPE[signature_type])
    elif isinstance(key, ec.EllipticCurvePublicKey) and signature_type == key_type:
        ecdsa_r, ecdsa_s = map(int.from_bytes, _unpack_strings(raw_signature))
        algorithm = ec.ECDSA(_HASHES_BY_SIGNATURE_TYPE[signature_type])
        key.verify(utils.encode_dss_signature(ecdsa_r, ecdsa_s), signed_data, algorithm)
    elif isinstance(key, ed25519.Ed25519PublicKey) and signature_type == key_type:
        key.verify(raw_signature, signed_data)
    else:
        raise ValueError(
            "expected an Ed25519, ECDSA or RSA-SHA2 signature of the key's type, "
            f"got {signature_type[:_MAX_QUOTED_LENGTH]!r} for {key_type[:_MAX_QUOTED_LENGTH]!r}"
        )


def verify_signature(message: bytes, armored_signature: bytes, location: Location) -> bytes:
    """Verify `armored_signature` of `message`, and return the signer's public key in wire format.

    The caller decides whether to trust that key. Raises `EvidenceError` at `location` if the signature is
    malformed or invalid.
    """
    try:
        public_key, namespace, _reserved, hash_name, signature = _decode_signature_fields(armored_signature)
        if namespace != SIGNATURE_NAMESPACE.encode():
            raise ValueError(
                f"expected the namespace `{SIGNATURE_NAMESPACE}`, got {namespace[:_MAX_QUOTED_LENGTH]!r}"
            )
        if hash_name not in (b"sha256", b"sha512"):
            raise ValueError(f"expected the hash sha256 or sha512, got {hash_name[:_MAX_QUOTED_LENGTH]!r}")
        _verify_with_public_key(public_key, signature, _build_signed_data(message, hash_name))
    except InvalidSignature:
        cause = "the signature does not match the checksums"
        raise EvidenceError(INVALID_SIGNATURE.create_problem(location, cause)) from None
    except (ValueError, UnsupportedAlgorithm, NotImplementedError) as error:
        cause = f"the signature cannot be read: {error}"
        raise EvidenceError(INVALID_SIGNATURE.create_problem(location, cause)) from None
    return public_key
