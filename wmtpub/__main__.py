"""The entry point of `python -m wmtpub`."""

from wmtpub.cli import main

if __name__ == "__main__":
    main(prog_name="wmtpub")
