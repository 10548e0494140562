"""The app's addresses, called as its pages call them, with no browser."""

import html
import json
import re
import time
from urllib.parse import parse_qs, urlsplit

from emad.app.clinic_folder import new_key
from emad.app.server import create_site
from emad.app.session import Session
from emad.app.uploads import MAX_REQUEST_BYTES
from emad.pipeline.choices import DEFAULTS


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


class App:
    def __init__(self, reporter, folder, choices=DEFAULTS):
        self.session = Session(reporter, choices, folder)
        self.workspace, self.client = self.session.workspace, create_site(self.session).test_client()

    def upload(self, address, kind, name, content):
        begun = self.client.post("/uploads", json={"kind": kind, "files": 1, "size": len(content)}).json
        for offset in range(0, len(content), MAX_REQUEST_BYTES):
            piece = content[offset : offset + MAX_REQUEST_BYTES]
            self.client.put(begun["url"], query_string={"name": name, "offset": offset}, data=piece)
        return self.client.post(address, json={"upload": begun["upload"]}).json

    def plan(self, table, key=None):
        """The batch's key, and the words of its plan."""
        key = key or new_key()
        return key, text_of(self.upload(f"/batch/{key}/table", "table", "clinic.csv", table.encode())["html"])

    def run(self, key):
        assert self.client.post(f"/batch/{key}/run").status_code == 200
        self.wait()
        assert self.workspace.batches.get(key).is_finished, self.workspace.batches.get(key)
        return self.workspace.batches.get(key).outcomes

    def wait(self):
        while self.workspace.is_busy:
            time.sleep(0.02)

    def change(self, folder):
        return Form(self, self.client.get("/change", query_string={"folder": folder}).location)

    def new(self, beside=None):
        return Form(self, self.client.get("/new", query_string={"beside": beside} if beside else {}).location)

    def words(self, address):
        return text_of(self.client.get(address).text)


class Form:
    """One tab."""

    def __init__(self, app, address):
        self.app, self.name, self.address = app, new_key(), urlsplit(address)
        self.page = app.client.get(address).text
        self.seen = json.loads(re.search("data-marks='(.*?)'", self.page)[1])["seen"]
        self.criteria = re.search(r'id="criteria">.*?value="([^"]*)" selected', self.page, re.DOTALL)[1]

    def url(self, action=""):
        return f"{self.address.path}{action}?{self.address.query}"

    def save(self, action="", ticks=(), **fields):
        typed = {"fields": {name: str(text) for name, text in fields.items()}, "criteria": self.criteria}
        sent = typed | dict.fromkeys(ticks, True) | self.seen | {"saved_by": self.name}
        reply = self.app.client.post(self.url(action), json=sent).json
        self.seen = reply.get("seen", self.seen)
        return reply

    def write(self, ticks=(), **fields):
        """The report's folder."""
        reply = self.save("/report", ticks, **fields)
        assert reply.get("go") or reply.get("rewritten"), reply
        query = parse_qs(urlsplit(reply["go"]).query if "go" in reply else self.address.query)
        return query["folder" if "go" in reply else "beside"][0]

    def delete(self):
        assert self.save("/delete") == {"go": "/"}

    def drop(self, name, content):
        """The words beside the scan, once it is measured or refused."""
        self.app.upload(self.url("/scan"), "scan", name, content)
        self.app.wait()
        return text_of(self.app.client.get(self.url("/scan")).json["html"])
