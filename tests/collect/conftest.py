import http.client
import json
import queue
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

import numpy as np
import pytest

import padma_gpu as pg
from padma_gpu.files.sheets import read_sheet
from tests.support.videos import encode

ODD_SUBJECTS = ["<script>alert(1)</script>", "=SUM(1)", "../x"]


def film(path, frames=24, codec="libvpx", **more):
    """A small synthetic clip with no face."""
    pictures = [np.full((90, 160, 3), (40, 90 + n % 100, 160), np.uint8) for n in range(frames)]
    path.parent.mkdir(parents=True, exist_ok=True)
    return encode(path, pictures, codec, options={}, **more)


def rows(out):
    return [cells for _, cells in read_sheet(out / "study.csv", ["path"]).rows]


def recordings(out):
    return sorted(path for path in (out / "recordings").rglob("*") if path.is_file())


@pytest.fixture(scope="session")
def webm(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "film.webm")


@pytest.fixture
def stimuli(tmp_path, webm):
    (folder := tmp_path / "clips").mkdir()
    for n in (10, 2, 1):
        shutil.copy(webm, folder / f"clip{n}.webm")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


class Client:
    """Asks a server for what its page would."""

    def __init__(self, address, running, recording):
        self.address, self.running, self.recording = address, running, recording
        self.port, self.finished = urlsplit(address).port, False

    def request(self, method, path, body=None, **headers):
        headers = {"Origin": self.address.rstrip("/")} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, {k: v for k, v in headers.items() if v})
            reply = connection.getresponse()
            reply.body = reply.read()
            if reply.headers.get_content_type() == "application/json":
                self.finished = not json.loads(reply.body)["left"]
            return reply
        finally:
            connection.close()

    def state(self):
        return json.loads(self.request("GET", "/state").body)

    def answer(self, choice="happiness", body=None, clip=None, **headers):
        path = f"/clips/{clip or self.state()['clip']}/answer?choice={quote(choice)}"
        return self.request("POST", path, self.recording if body is None else body, **headers)

    def close(self):
        """Skip the clips that are left, which ends the server, and return its result."""
        while not self.finished and (clip := self.state()["clip"]):
            self.request("POST", f"/clips/{clip}/skip")
        return self.running.result(60)


@pytest.fixture
def serve(stimuli, out, webm):
    """Starts `collect_study` in a thread, and returns its client."""
    clients = []

    def start(subject="ana", source=stimuli, port=0, **options):
        started = queue.Queue()
        running = threads.submit(
            pg.collect_study, source, out, subject, port=port, ready=started.put, **options
        )
        running.add_done_callback(lambda _: started.put(None))
        address = started.get(timeout=60)
        assert address, running.result()
        clients.append(Client(address, running, webm.read_bytes()))
        return clients[-1]

    with ThreadPoolExecutor(8) as threads:
        yield start
        (out / "study.csv").unlink(missing_ok=True)  # a test may have broken it
        for client in clients:
            client.close()
