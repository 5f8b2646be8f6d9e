"""Temporary SSH keys, and OpenSSH as the reference implementation of signatures."""

import subprocess


def run_ssh_keygen(*arguments, message=b""):
    """Run `ssh-keygen` with `arguments` and with `message` on standard input."""
    return subprocess.run(["ssh-keygen", *map(str, arguments)], input=message, capture_output=True)


def create_ssh_key(directory, key_type="ed25519", *options, passphrase=""):
    """Generate a key of `key_type` in `directory`, with the `ssh-keygen` `options` and `passphrase`.

    Returns the paths of the private key and of an allowed-signers file that lists it as `ada@example.org`.
    """
    directory.mkdir(exist_ok=True)
    key_path = directory / "key"
    signers_path = directory / "allowed_signers"
    run_ssh_keygen(
        "-q", "-t", key_type, *options, "-N", passphrase, "-C", "", "-f", key_path
    ).check_returncode()
    signers_path.write_text("ada@example.org " + key_path.with_suffix(".pub").read_text())
    return key_path, signers_path


def verify_with_openssh(message, signature_path, signers_path):
    """Return whether OpenSSH accepts `signature_path` for `message` from the signer in `signers_path`."""
    arguments = [
        "-Y",
        "verify",
        "-f",
        signers_path,
        "-I",
        "ada@example.org",
        "-n",
        "wmtpub",
        "-s",
        signature_path,
    ]
    return run_ssh_keygen(*arguments, message=message).returncode == 0
