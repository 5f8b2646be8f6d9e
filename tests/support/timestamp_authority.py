"""A time stamp authority on the loopback interface, implemented with `openssl ts`."""

import subprocess
import threading
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

POLL_INTERVAL_SECONDS = 0.01
OPENSSL_CONFIG = """\
[tsa]
default_tsa = local
[local]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
"""


def create_timestamp_authority(directory):
    """Generate an authority's keys and certificates in `directory`, and return the root's PEM file."""
    directory.mkdir(exist_ok=True)
    (directory / "tsa.cnf").write_text(OPENSSL_CONFIG)
    (directory / "serial").write_text("01\n")
    request_command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for command in (
        f"{request_command} -subj /CN=root -keyout root.key -out root.pem",
        f"{request_command} -subj /CN=tsa -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key"
        " -addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=CA:false",
    ):
        subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return directory / "root.pem"


def create_timestamp_response(directory, query):
    """Return the response of the authority in `directory` to the DER-encoded `query`."""
    (directory / "query").write_bytes(query)
    command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True).stdout


@contextmanager
def serve_post_requests(create_response):
    """Yield the URL of a server that responds to each POST with `create_response(request_body)`."""

    class PostHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = create_response(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), PostHandler) as server:
        threading.Thread(target=server.serve_forever, args=[POLL_INTERVAL_SECONDS], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
