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


def rows(out, name="study.csv"):
    return [cells for _, cells in read_sheet(out / name, ["subject"]).rows]


def recordings(out):
    return sorted(path for path in (out / "recordings").rglob("*") if path.is_file())


@pytest.fixture(scope="session")
def webm(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "film.webm")


@pytest.fixture(scope="session")
def face(pictures, tmp_path_factory):
    """A recording with no problem."""
    path = tmp_path_factory.mktemp("face") / "face.webm"
    return encode(path, pictures[:12], "libvpx", options={"deadline": "realtime"}).read_bytes()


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
        self.prefix = urlsplit(address).path.removesuffix("/")

    def request(self, method, path, body=None, **headers):
        headers = {"Origin": f"http://127.0.0.1:{self.port}"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            sent = {name: value for name, value in headers.items() if value}
            connection.request(method, self.prefix + path, body, sent)
            reply = connection.getresponse()
            reply.body = reply.read()
            self.finished |= path in ("/finish", "/withdraw") and reply.status == 200
            return reply
        finally:
            connection.close()

    def state(self):
        return json.loads(self.request("GET", "/state").body)

    def answer(self, choice="happiness", body=None, clip=None, more="", **headers):
        path = f"/clips/{clip or self.state()['clip']}/answer?choice={quote(choice)}{more}"
        return self.request("POST", path, self.recording if body is None else body, **headers)

    def close(self):
        """Skip the clips that are left, finish, and return the server's result."""
        while not (self.finished or self.running.done()):
            clip = self.state()["clip"]
            self.request("POST", f"/clips/{clip}/skip" if clip else "/finish")
        return self.running.result(60)


@pytest.fixture
def serve(stimuli, out, face):
    """Starts `collect_study` in a thread, and returns its client."""
    clients = []

    def start(subject="ana", source=stimuli, port=0, rest=0, **options):
        options |= {"port": port, "rest": rest}
        started = queue.Queue()
        running = threads.submit(
            pg.collect_study, source, out, subject, ready=started.put, **options
        )
        running.add_done_callback(lambda _: started.put(None))
        address = started.get(timeout=60)
        assert address, running.result()
        clients.append(Client(address, running, face))
        return clients[-1]

    with ThreadPoolExecutor(8) as threads:
        yield start
        (out / "study.csv").unlink(missing_ok=True)  # a test may have broken it
        for client in clients:
            client.close()
