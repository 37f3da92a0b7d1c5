"""The page in Chromium, with a synthetic face as its camera."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import av
import pytest

import padma_gpu as pg
from padma_gpu.files.model import load_model
from tests.collect.conftest import ODD_SUBJECTS, film, recordings, rows
from tests.support.browser import NARROW, chromium, overflows, visit
from tests.support.videos import encode, pictures_of

ALLOWED = {"permissions": ["camera"]}


@pytest.fixture(scope="module")
def browser(clip, tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "face.y4m"
    with av.open(clip) as video, camera.open("wb") as file:
        stream = video.streams.video[0]
        file.write(f"YUV4MPEG2 W{stream.width} H{stream.height} F30:1 Ip A1:1 C420\n".encode())
        for frame in video.decode(stream):
            file.write(b"FRAME\n" + frame.to_ndarray(format="yuv420p").tobytes())
    fake = "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"
    with chromium(*fake, "--deny-permission-prompts") as browser:
        yield browser


@pytest.fixture
def command(stimuli, out):
    """Starts `padma collect` as a process, and returns it with its address."""
    with ExitStack() as stack:

        def start(subject, port=0):
            arguments = ["collect", stimuli, "-o", out, "--subject", subject, "--port", str(port)]
            process = subprocess.Popen(
                [sys.executable, "-m", "padma_gpu", *arguments], stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, re.search(r"http\S+", process.stdout.readline())[0]

        yield start


def press(page, label):
    page.get_by_role("button", name=label).click()


def see(page, text):
    page.get_by_text(text).filter(visible=True).wait_for()
    assert not overflows(page)


def answer(page, choice):
    page.get_by_label(choice).check()
    press(page, "Save and continue")


def watch(page, choice):
    press(page, "Play the clip")
    answer(page, choice)


def camera_track(page):
    see(page, "Ready when you are")
    return page.evaluate_handle("document.getElementById('preview').srcObject.getTracks()[0]")


def is_live(track):
    return track.evaluate("track => track.readyState") == "live"


def test_from_the_camera_through_a_reload_and_a_crash_to_models(
    browser, command, serve, stimuli, out, padma
):
    film(stimuli / "clip3.mp4", codec="libx264")
    process, address = command(subject := ODD_SUBJECTS[0])
    with visit(browser, address, **ALLOWED) as page:
        see(page, "You will watch 4 clips")
        assert page.inner_text("#subject") == subject
        press(page, "I agree")
        watch(page, "happiness")
        press(page, "Play the clip")
        see(page, "How did you feel?")
        page.reload()
        see(page, "you have 3 clips left")
        press(page, "I agree")
        press(page, "Play the clip")
        see(page, "How did you feel?")
        process.kill()
        process.wait()
        answer(page, "boredom")
        see(page, "is not answering")
        assert len(rows(out)) == 1
        process, _ = command(subject, urlsplit(address).port)
        press(page, "Try again")
        track = camera_track(page)
        watch(page, "happiness")
        watch(page, "boredom")
        see(page, "Your answers are saved, and the camera is off")
        assert not is_live(track)
    assert process.wait(60) == 0 and "4 of 4" in process.stdout.read()
    assert [(row["stimulus"], row["affect"]) for row in rows(out)] == [
        ("clip1.webm", "happiness"),
        ("clip2.webm", "boredom"),
        ("clip3.mp4", "happiness"),
        ("clip10.webm", "boredom"),
    ]
    filmed = recordings(out)
    for path in filmed:
        with av.open(path) as video:
            assert [stream.type for stream in video.streams] == ["video"]
    assert pg.extract(filmed[0]).found.all()

    for n, other in enumerate(ODD_SUBJECTS[1:], 1):  # a copy of a file would be the same person
        client = serve(other)
        for path, row in zip(filmed, rows(out), strict=False):
            own = encode(out.parent / "own.webm", pictures_of(path)[n:], "libvpx", options={})
            client.answer(row["affect"], own.read_bytes())
    padma("run", out / "study.csv", "-o", out / "results", "--method", "amil")
    models = [load_model(path) for path in (out / "results").glob("*.padma")]
    assert sorted(model.about["subject"] for model in models) == sorted(ODD_SUBJECTS)
    assert all(list(model.affects) == ["boredom", "happiness"] for model in models)


def test_the_camera_waits_for_agreement_and_a_denial_is_explained(browser, serve, tmp_path):
    (consent := tmp_path / "consent.txt").write_text("Kept for <b>a year</b>.\n\nAsk us anything.")
    with visit(browser, serve("x" * 200, consent=consent).address, NARROW) as page:
        page.evaluate(
            """() => {
                const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
                window.asked = [];
                devices.getUserMedia = (wish) => (asked.push(wish.audio), open(wish));
            }"""
        )
        see(page, "Kept for <b>a year</b>.")
        press(page, "I do not agree")
        see(page, "Nothing was saved")
        assert page.evaluate("asked") == []
        press(page, "Go back")
        press(page, "I agree")
        see(page, "The camera is blocked")
        assert page.evaluate("asked") == [False]
        page.context.grant_permissions(["camera"])
        press(page, "Try again")
        assert is_live(camera_track(page))


def test_an_unplayable_clip_is_explained_and_can_be_skipped(browser, serve, stimuli, out):
    film(stimuli / "a.avi", codec="mpeg4")
    client = serve(affects="<i>awe</i>,calm")
    with visit(browser, client.address, NARROW, **ALLOWED) as page:
        press(page, "I agree")
        press(page, "Play the clip")
        see(page, "This clip cannot be played")
        press(page, "Skip this clip")
        see(page, "Clip 2 of 4")
        press(page, "Play the clip")
        see(page, "<i>awe</i>")
        assert page.is_disabled("#save")
        answer(page, "none of these")
        see(page, "Clip 3 of 4")
    assert [(row["stimulus"], row["affect"]) for row in rows(out)] == [("clip1.webm", "")]
    assert "a.avi: the browser could not play it" in client.close().errors[0]
    assert serve().state()["left"] == 3  # it is offered again, once converted or not


def test_a_broken_viewing_is_never_saved(browser, serve, stimuli, out):
    film(stimuli / "a.webm", frames=900)

    def play():
        track = camera_track(page)
        press(page, "Play the clip")
        page.locator("#recording.on").wait_for()
        return track

    with visit(browser, serve().address, **ALLOWED) as page:
        press(page, "I agree")
        play()
        page.evaluate("document.getElementById('clip').pause()")  # as a media key does
        see(page, "The clip was interrupted")
        press(page, "Try again")
        play().evaluate("track => track.stop()")
        see(page, "The camera stopped")
        press(page, "Try again")
        track = play()
        press(page, "Stop")
        see(page, "You have stopped")
        assert not is_live(track)
    assert not recordings(out)


def test_a_page_left_open_never_answers_for_the_next_person(browser, command, serve, out):
    process, address = command("ana")
    with visit(browser, address, **ALLOWED) as page:
        press(page, "I agree")
        press(page, "Play the clip")
        see(page, "How did you feel?")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        serve("ben", port=urlsplit(address).port)
        answer(page, "fear")
        see(page, "opened for another person")
        press(page, "Watch the clip again")
        see(page, "Before you begin")
        assert page.inner_text("#subject") == "ben"
    assert not recordings(out)
