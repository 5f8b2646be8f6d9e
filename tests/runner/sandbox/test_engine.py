"""Every Docker API response is closed by the call that opened it. A mock engine listens on a Unix socket."""

import io
import json
import posixpath
import struct
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from unittest import mock
from urllib.parse import urlsplit

import docker
import pytest

from wmtpub.errors import InputError
from wmtpub.runner.sandbox.container import ContainerSpec, MissingReportError, Sandbox
from wmtpub.runner.sandbox.engine import DockerEngine
from wmtpub.runner.sandbox.guest import frames

ENGINE_INFO = {"NCPU": 1, "Architecture": "x86_64", "MemoryLimit": 1, "PidsLimit": 1, "CpuCfsQuota": 1}
STREAM_HEADER_FORMAT = ">BxxxL"  # the stream id, padding and the payload size
STDOUT_STREAM_ID = 1
CONTAINER_LIMITS = {"cpus": 1, "memory_mb": 64, "processes": 8, "seconds": 10}
CONTAINER_SPEC = ContainerSpec("image", {"limits": CONTAINER_LIMITS, "uid": 0, "network": False})


class MockEngineHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send_json(self, document, status=200):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send_json({"ApiVersion": "1.41"} | self.server.engine_info)

    def do_DELETE(self):
        self.send_json({})

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endpoint = posixpath.basename(urlsplit(self.path).path)
        if endpoint == "attach":
            self.send_response(101)
            self.end_headers()
            self.close_connection = True
            has_received_input = bool(self.rfile.read(1))
            output = self.server.container_output
            if has_received_input and output:
                self.wfile.write(struct.pack(STREAM_HEADER_FORMAT, STDOUT_STREAM_ID, len(output)) + output)
        elif endpoint in ("build", "load"):
            event = json.dumps({"error": "mock failure"}).encode()
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(event), event))
        elif endpoint == "start":
            self.send_json({"message": "mock status"}, self.server.start_status)
        else:
            self.send_json({"Id": "container"})

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client closed a response that it had not read to the end
            return


@pytest.fixture
def server(monkeypatch):
    # `tmp_path` can exceed the length limit of a Unix socket path.
    with (
        tempfile.TemporaryDirectory() as directory,
        ThreadingUnixStreamServer(f"{directory}/socket", MockEngineHandler) as server,
    ):
        server.daemon_threads = True
        server.engine_info = ENGINE_INFO
        server.start_status = 200
        server.container_output = frames.frame(frames.RESULT, b'{"exit": 0}')
        monkeypatch.setenv("DOCKER_HOST", f"unix://{directory}/socket")
        for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def responses():
    """Return a list that references every response, so that garbage collection cannot close them."""
    return []


@pytest.fixture
def sandbox(server, responses, monkeypatch):
    engine = DockerEngine("tests")
    engine.api.hooks["response"].append(lambda response, **_: responses.append(response))
    monkeypatch.setattr(Sandbox, "prepare_mounts", lambda self, agent_image: [])
    with closing(engine.api):
        yield Sandbox(engine)


def assert_all_closed(responses):
    assert responses
    assert [response.url for response in responses if not response.raw.closed] == []


def test_run_container_closes_attach_response(sandbox, responses):
    assert sandbox.run_container(CONTAINER_SPEC).result == {"exit": 0}
    assert_all_closed(responses)


def test_run_container_closes_attach_response_if_no_report_arrives(server, sandbox, responses):
    server.container_output = b""
    with pytest.raises(MissingReportError):
        sandbox.run_container(CONTAINER_SPEC)
    assert_all_closed(responses)


def test_run_container_closes_attach_response_if_start_fails(server, sandbox, responses):
    server.start_status = 500
    with pytest.raises(InputError, match="mock status"):
        sandbox.run_container(CONTAINER_SPEC)
    assert_all_closed(responses)


def test_build_image_closes_response_on_failure(sandbox, responses):
    with pytest.raises(InputError, match="mock failure"):
        sandbox.engine.build_image("name", io.BytesIO(b"context"), "Dockerfile")
    assert_all_closed(responses)


def test_load_images_closes_response_if_reading_fails(sandbox, responses):
    with (
        mock.patch("docker.api.client.json_stream", side_effect=ValueError("undecodable event")),
        pytest.raises(ValueError, match="undecodable event"),
    ):
        sandbox.engine.load_images(b"archive")
    assert_all_closed(responses)


def test_engine_closes_client_if_resource_limit_is_unsupported(server):
    server.engine_info = ENGINE_INFO | {"PidsLimit": 0}
    close_client = docker.APIClient.close
    with (
        mock.patch.object(docker.APIClient, "close", autospec=True, side_effect=close_client) as close_spy,
        pytest.raises(InputError, match="PidsLimit"),
    ):
        DockerEngine("tests")
    close_spy.assert_called_once()
