"""`midge view` as a program and as a server."""

import http.client
import json
import signal
import socket
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from availability import needs_posix
from command_line import midge
from midge_host.viewer import listener
from midge_host.viewer.messages import LARGEST_MESSAGE
from midge_host.viewer.server import MOST_TABS
from viewing import PATIENCE, socket_of, tab_of, viewer


@pytest.fixture(scope="module")
def address():
    with viewer() as process:
        yield process.address


def request(address, path="/", method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def still_serves(address):
    with tab_of(address) as tab:
        return tab.frame()["sheet"]["name"] == "demo_room.txt"


def test_the_page_is_served_on_loopback_under_both_its_names(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    status, page, headers = request(address)
    assert (status, page[:15]) == (200, b"<!doctype html>")
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert request(address, Host=f"localhost:{urlsplit(address).port}")[:2] == (200, page)


@pytest.mark.parametrize("host", ["example.org", "example.org:{}", "127.0.0.1.example.org:{}", "127.0.0.1:1", ""])
def test_another_host_is_refused(address, host):
    assert request(address, Host=host.format(urlsplit(address).port))[0] in (400, 403)


@pytest.mark.parametrize("origin", ["http://example.org", "null", "http://127.0.0.1:1", "https://127.0.0.1:{}", None])
def test_another_origin_is_refused(address, origin):
    origin = origin and origin.format(urlsplit(address).port)
    with pytest.raises(InvalidStatus, match="403"), socket_of(address, origin=origin):
        pass
    assert request(address, **({"Origin": origin} if origin else {}))[0] == (403 if origin else 200)


@pytest.mark.parametrize(
    "path",
    ["/../server.py", "/%2e%2e/server.py", "/..%2fserver.py", "/page/app.js", "/server.py", "/app.js/", "/app.js%00"],
)
def test_no_file_outside_the_page_is_served(address, path):
    assert (request(address, path)[0], request(address, "/app.js")[0]) == (404, 200)


def test_uploads_and_oversized_requests_are_refused(address):
    assert request(address, method="POST", Content_Length=str(10**10))[0] == 413
    assert request(address, method="DELETE")[0] == 405
    assert request(address, "/" + "a" * 20_000)[0] == 400
    assert request(address, Cookie="a" * 20_000)[0] == 400
    assert request(address, "/socket", Origin=address.rstrip("/"))[0] == 400


@pytest.mark.parametrize(
    "data", [b"\xff\x00 nonsense\r\n\r\n", b"GET / HTTP/9\r\n\r\n", b"GET / HTTP/1.1\r\nx\r\n\r\n"]
)
def test_a_malformed_request_is_refused(address, data):
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), PATIENCE) as connection:
        connection.sendall(data)
        assert b" 400 " in connection.recv(100)


def room(command, **fields):
    return json.dumps({"view": "room", "do": command, **fields})


@pytest.mark.parametrize(
    "message",
    [
        *("", "{", "[]", "[" * 100_000, b"{}", '{"view": "attic", "do": "frame"}', '{"view": ["room"]}'),
        *(room("close"), room("_reset"), room("run", on=1), room("strategy", strategy="é" * 99)),
        *(room("speed", speed=speed) for speed in (21, 0, float("nan"), "5", True, 10**400)),
        *(room("go", place=place) for place in ([1], [1, None], [1, float("inf")], "12")),
        *(room("paint", start=[0, 0], end=[1e9, 0], brush="wall"), room("load", name="a", data="é")),
    ],
    ids=lambda message: repr(message[-30:]),
)
def test_a_malformed_message_closes_its_own_socket_only(address, message):
    with socket_of(address) as link, pytest.raises(ConnectionClosed, match="1008"):
        link.send(message)
        link.recv(PATIENCE)
    assert still_serves(address)


def test_an_oversized_message_is_refused(address):
    with socket_of(address) as link, pytest.raises(ConnectionClosed):
        link.send(room("frame", padding=" " * LARGEST_MESSAGE))
        link.recv(PATIENCE)
    assert still_serves(address)


def test_a_tab_past_the_limit_is_told_to_wait(address):
    with ExitStack() as stack, pytest.raises(ConnectionClosed, match="1013"):
        [stack.enter_context(socket_of(address)) for _ in range(MOST_TABS + 1)][-1].recv(PATIENCE)


def test_a_port_in_use_is_said_plainly(address):
    port = urlsplit(address).port
    result = midge("view", "--port", port)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith(f"port {port} is in use; ")


def test_with_no_port_named_a_taken_one_is_passed_over(address, monkeypatch):
    monkeypatch.setattr(listener, "USUAL_PORT", urlsplit(address).port)
    with listener.listen(None) as other:
        assert other.getsockname()[1] != urlsplit(address).port


@pytest.mark.parametrize(("text", "words"), [("#?#", "room.txt:1:2: unknown"), ("###\n#S#\n###", "within the vehicle")])
def test_a_bad_room_is_refused_before_there_is_an_address(tmp_path, text, words):
    (tmp_path / "room.txt").write_text(text)
    result = midge("view", tmp_path / "room.txt", "--port", 0)
    assert (result.exit_code, result.stdout, words in result.stderr) == (1, "", True)


@needs_posix
def test_ctrl_c_ends_it_quietly_even_while_it_compiles():
    with viewer(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process, socket_of(process.address):
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
