"""The server's security: the requests, paths and uploads that it refuses, and that it leaves no file behind.

Every request goes to the tests' own server.
"""

import http.client
import io
import json
import subprocess
import sys
import tempfile
from urllib.parse import quote, urlsplit

import pytest
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

import emad
from emad.app.clinic_folder import Store
from emad.app.uploads import MAX_REQUEST_BYTES

KEY = "0123456789ab"


def ask(address, path="", method="GET", body=None, **headers):
    """`path` follows the token, unless it begins with a slash. It is sent as it is written."""
    place = urlsplit(address)
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
    connection = http.client.HTTPConnection(place.netloc)
    connection.request(method, path if path.startswith("/") else place.path + path, body, headers)
    response = connection.getresponse()
    response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def begin(server, kind="scan", files=1, size=4):
    return ask(server.address, "uploads", "POST", {"kind": kind, "files": files, "size": size})


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.name != "lock")


@pytest.mark.parametrize("path", ["/", "/static/app.css", "/base.css", "/files/a/report.html", "/wrong/", "/%C3%A9/"])
def test_nothing_is_served_without_the_token(server, path):
    token = urlsplit(server.address).path.strip("/")
    response = ask(server.address, path, Cookie=f"token={token}", Referer=server.address)
    assert response.status == 403 and token not in response.text


def test_the_token_is_in_no_cookie_and_reaches_no_other_site(server):
    response = ask(server.address)
    assert response.status == 200 and response.getheader("Set-Cookie") is None
    assert response.getheader("Referrer-Policy") == "same-origin" and response.getheader("Cache-Control") == "no-store"
    assert ask(server.address, urlsplit(server.address).path[:-2] + "/").status == 403


def test_the_address_that_starts_the_browser_works_once(server):
    assert ask(server.launch_address).getheader("Location") == urlsplit(server.address).path
    assert ask(server.launch_address).status == 403


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "example.invalid:{port}"),
        ("Host", "127.0.0.1"),
        ("Origin", "http://example.invalid"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(server, header, value):
    headers = {header: value.format(port=urlsplit(server.address).port)}
    assert ask(server.address, **headers).status == 403
    assert ask(server.address, "quit", "POST", **headers).status == 403 and not server.session.quit.is_set()


def test_no_path_or_link_leads_out_of_the_folder(server, reports, tmp_path):
    emad.report(id="secret", values={"mmse": 20, "date": "2020-01-01"}, out=tmp_path / "outside")
    emad.report(id="secret", values={"mmse": 20, "date": "2019-01-01"}, out=reports / "inside")
    (reports / "link").symlink_to(tmp_path / "outside")
    (reports / "half").mkdir()
    for name in ("report.json", "report.html"):
        (reports / "half" / name).symlink_to(tmp_path / "outside" / name)
    (reports / "inside" / "2020-01-01").symlink_to(tmp_path / "outside")
    (reports / "notes.txt").write_text("secret")

    assert ask(server.address, "files/inside/report.html").status == 200
    for folder in (
        "../outside",
        "%2E%2E/outside",
        "..%2Foutside",
        quote(str(tmp_path / "outside"), ""),
        "link",
        "half",
    ):
        for path in ("files/{}/report.html", "visit?folder={}", "letter?folder={}", f"form/{KEY}?beside={{}}&change=1"):
            assert ask(server.address, path.format(folder)).status in (308, 404), (path, folder)
    for path in ("files/notes.txt", "files/inside%00/report.html", "static/../server.py"):
        assert ask(server.address, path).status == 404
    assert "2020-01-01" not in ask(server.address).text

    before = (tmp_path / "outside" / "report.json").read_bytes()
    typed = {"fields": {"mmse": "10"}, "criteria": "iwg-2"}
    assert ask(server.address, f"form/{KEY}/report?beside=inside&change=1", "POST", typed).status == 422
    assert ask(server.address, f"form/{KEY[::-1]}/report", "POST", typed | {"fields": {"id": "link"}}).status == 404
    assert (tmp_path / "outside" / "report.json").read_bytes() == before


@pytest.mark.parametrize("name", ["../a", "a/../../b", "{outside}", "", "a\0"])
def test_an_upload_cannot_name_a_place_outside_its_folder(server, tmp_path, name):
    key, name = json.loads(begin(server).text)["upload"], name.format(outside=tmp_path / "a")
    assert ask(server.address, f"uploads/{key}?name={quote(name)}", "PUT", b"data").status == 422
    assert files_in(tmp_path) == ["folder.txt"]


def test_uploads_are_limited(server, reports):
    for announced in ({"size": 9 * 1024**3}, {"files": 50_001}, {"kind": "table", "size": 11 * 10**6}, {"size": -1}):
        assert "over the limit" in begin(server, **announced).text
    key = json.loads(begin(server, files=1, size=4).text)["upload"]
    assert (
        ask(server.address, f"uploads/{key}?name=a", "PUT", **{"Content-Length": MAX_REQUEST_BYTES + 1}).status == 413
    )
    assert ask(server.address, f"uploads/{key}?name=a", "PUT", b"12345").status == 422
    assert ask(server.address, f"uploads/{key}?name=a", "PUT", b"12").status == 200
    assert ask(server.address, f"uploads/{key}?name=b", "PUT", b"34").status == 422
    assert "interrupted" in ask(server.address, f"batch/{KEY}/scans", "POST", {"upload": key}).text
    assert files_in(reports) == []


def test_a_large_letter_does_not_pass_through_the_systems_temporary_folder(server, reports, monkeypatch):
    emad.report(id="a", values={"mmse": 20, "date": "2020-01-01"}, out=reports / "a")
    spooled, temporary_file = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *a, **k: spooled.append(k) or temporary_file(*a, **k))
    boundary, body = encode_multipart({"file": FileStorage(io.BytesIO(bytes(2 * 10**6)), "letter.docx")})
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    assert "cannot be opened" in ask(server.address, "letter?folder=a", "POST", body, **headers).text
    assert not spooled


def test_the_command_prints_its_address_and_leaves_no_upload_however_it_ends(tmp_path):
    def start():
        command = [sys.executable, "-m", "emad", "app", "--no-browser", "--out", tmp_path]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        address = process.stdout.readline().strip()
        reply = ask(address, "uploads", "POST", {"kind": "scan", "files": 2, "size": 8})
        ask(address, f"uploads/{json.loads(reply.text)['upload']}?name={process.pid}.dcm", "PUT", b"data")
        return process, address

    killed, first_address = start()
    killed.kill()
    killed.wait()
    process, address = start()
    try:
        assert urlsplit(address).hostname == "127.0.0.1" and urlsplit(address).path != urlsplit(first_address).path
        Store(tmp_path).close()  # a second app on the folder leaves a running one's files alone
        assert files_in(tmp_path) == [f"{process.pid}.dcm"]
        assert "has quit" in ask(address, "quit", "POST").text
        assert process.wait(timeout=120) == 0 and not any((tmp_path / ".emad-app").iterdir())
    finally:
        process.kill()


def test_it_listens_on_the_loopback_address_alone(server):
    assert server._server.socket.getsockname()[0] == "127.0.0.1"
