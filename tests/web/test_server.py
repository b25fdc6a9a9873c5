import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest

CROSSING = {"system": "lm-map", "sentence": "the debate is closed", "channel": "rayleigh", "snr": 40, "fade": 3}
BYTES = {"Content-Type": "application/octet-stream"}


def post(address, path, body, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=200)
    body = json.dumps(CROSSING | body) if isinstance(body, dict) else body
    connection.request("POST", path, body, {"Content-Type": "application/json", **headers})
    response = connection.getresponse()
    return response.status, json.load(response)


def test_all_systems_meet_one_fade_on_loopback(address):
    systems = ["lm-exact", "lm-map", "ti-gsc", "lm-ldpc", "huffman-cc; given true CSI"]
    answers = [post(address, "/api/text", {"system": system})[1] for system in systems]
    assert address.startswith("http://127.0.0.1:") and len({answer["fade_db"] for answer in answers}) == 1
    assert all(answer["exact"] for answer in answers)
    assert all(len(answer["sent"]) == len(answer["received"]) > 20 for answer in answers)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        ("/api/text", {"sentence": "a" * 2001}, {}, 422, "at most 2000"),
        ("/api/text", {"sentence": "a" * 17_000}, {}, 413, "16,384 bytes"),
        ("/api/text", b"0\r\n\r\n", {"Transfer-Encoding": "chunked"}, 413, "state its length"),
        ("/api/text", {"sentence": "\ud800"}, {}, 422, "sentence:"),
        ("/api/text", {"sentence": "\x1c"}, {}, 422, "white space"),
        ("/api/text", {"channel": "os:system"}, {}, 422, "channel:"),
        ("/api/text", {"snr": float("nan")}, {}, 422, "snr:"),
        ("/api/text", "{", {}, 422, "JSON"),
        ("/api/text", {"system": "deepsc"}, {}, 422, "no system 'deepsc'"),
        ("/api/graph", {"term": "oter", "message": 0}, {}, 422, "otter"),
        ("/api/sound/line", {"line": "a", "bandwidth": 1}, {}, 422, "2400 or 500"),
        ("/api/sound/line", {"line": "".join(map(chr, range(0x4E00, 0x5400))), "bandwidth": 500}, {}, 422, "The line"),
        ("/api/sound/streams", {"rate": 5}, {}, 422, "6,000"),
        ("/api/sound/streams/gone", b"\0" * 8, BYTES, 422, "stopped listening"),
        ("/api/sound/streams/gone", b"\0" * 7, BYTES, 422, "32-bit floats"),
        ("/api/sound/file?name=empty.wav", b"", BYTES, 422, "empty.wav: "),
        ("/api/sound/file?name=a.wav", b"", {"Content-Length": "128000001"}, 413, "128,000,000 bytes"),
        ("/api/text", {}, {"Host": "other.example"}, 400, "answers only as"),
        ("/api/text", {}, {"Sec-Fetch-Site": "cross-site"}, 403, "its own page"),
    ],
)
def test_bad_requests_get_one_message(address, path, body, headers, status, cause):
    found, answer = post(address, path, body, **headers)
    assert found == status and cause in answer["error"]


def test_a_port_in_use_and_a_missing_extra(refused, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refused("serve", "--port", taken.getsockname()[1])
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert "`serve` extra" in refused("serve")
