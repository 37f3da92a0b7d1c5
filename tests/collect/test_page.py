"""The page in Chromium, with a synthetic face as its camera."""

import os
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
            arguments += ["--rest", "0"]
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
    if folder := os.environ.get("PADMA_SCREENSHOTS"):
        name = re.sub(r"\W+", "-", f"{page.viewport_size['width']} {text}")
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def answer(page, choice):
    page.get_by_role("radio", name=choice).check()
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
        process, again = command(subject)  # with any port, it finds its own again
        assert again == address
        press(page, "Try again")
        track = camera_track(page)
        watch(page, "happiness")
        watch(page, "boredom")
        see(page, "That was the last clip")
        assert not is_live(track)
        press(page, "Finish")
        see(page, "Your answers are saved, and the camera is off")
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
        see(page, "Nothing was recorded")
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


def test_a_page_left_open_saves_for_its_own_person_when_the_port_is_taken(
    browser, command, serve, out
):
    process, address = command("ana")
    with browser.new_context(**ALLOWED) as context:  # `visit` would forbid the second port
        (page := context.new_page()).goto(address)
        press(page, "I agree")
        press(page, "Play the clip")
        see(page, "How did you feel?")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        other = serve("ben", port=urlsplit(address).port)
        answer(page, "fear")
        see(page, "opened for another person")
        page.fill("#address", other.address)
        press(page, "Use this address")
        assert page.evaluate("address.validationMessage") and not recordings(out)
        # Her own sitting comes back, but cannot have its port.
        page.fill("#address", f"Open {command('ana')[1]} in a browser")
        press(page, "Use this address")
        see(page, "Welcome back")
    assert [(row["subject"], row["affect"]) for row in rows(out)] == [("ana", "fear")]


FAULTY_CAMERA = """() => {
    const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
    devices.getUserMedia = async (wish) => {
        const source = Object.assign(document.createElement("video"), { muted: true });
        source.srcObject = await open(wish);
        await source.play();
        const size = { width: source.videoWidth, height: source.videoHeight };
        const canvas = Object.assign(document.createElement("canvas"), size);
        const pen = canvas.getContext("2d");
        setInterval(() => {
            if (window.fault === "silent") return;
            if (window.fault === "repeating") return pen.drawImage(canvas, 0, 0);
            const wall = 100 + 50 * Math.random();
            pen.fillStyle = window.fault === "covered" ? "#050505" : `rgb(${wall} ${wall} ${wall})`;
            if (window.fault) pen.fillRect(0, 0, size.width, size.height);
            else pen.drawImage(source, 0, 0);
        }, 50);
        return canvas.captureStream();
    };
}"""


def fault(page, kind):
    page.evaluate("kind => window.fault = kind", kind)


def test_the_preview_holds_the_first_clip_back_until_the_picture_is_good(browser, serve, out):
    with visit(browser, serve().address, **ALLOWED) as page:
        page.evaluate(FAULTY_CAMERA)
        fault(page, "covered")
        press(page, "I agree")
        for kind, advice in [
            ("covered", "It is too dark"),
            ("absent", "Your face is not in the picture"),
            ("", "Good: your face is in view"),
            ("repeating", "picture is frozen"),
        ]:
            fault(page, kind)
            see(page, advice)
            assert page.is_disabled("#play") == bool(kind)
        fault(page, "covered")
        press(page, "Go on anyway")
        answer(page, "fear")
        see(page, "the camera was covered")
        press(page, "Go on without")
        see(page, "Clip 2 of 3")
    assert rows(out)[0]["recording_problem"].startswith("dark")


def test_a_fault_during_a_clip_is_told_and_the_clip_is_offered_again(
    browser, serve, stimuli, out, caplog
):
    client = serve(source=film(stimuli / "a.webm", frames=75))
    with visit(browser, client.address, NARROW, **ALLOWED) as page:
        page.evaluate(FAULTY_CAMERA)
        press(page, "I agree")
        for kind, told in [("absent", "out of the picture"), ("silent", "froze")]:
            press(page, "Play the clip")
            page.locator("#recording.on").wait_for()
            page.wait_for_timeout(300)
            fault(page, kind)
            answer(page, "fear")
            see(page, told)
            fault(page, "")
            press(page, "Watch it again")
        watch(page, "anger")
        see(page, "That was the last clip")
    (row,) = rows(out)
    assert (row["affect"], row["recording_problem"], row["viewing_number"]) == ("anger", "", "3")
    assert "ana-01.webm: no face" in caplog.text and "ana-02.webm: stalled" in caplog.text


def test_rest_ratings_a_correction_and_withdrawal(browser, serve, out):
    client = serve(rest=1, scale=["valence", "<b>fun:0..100:none:a lot:How much <i>fun</i>?"])
    with visit(browser, client.address, NARROW, **ALLOWED) as page:
        see(page, "rest for 1 s at the start")
        press(page, "I agree")
        see(page, "First we record your face at rest")
        press(page, "Start")
        press(page, "Play the clip")
        page.get_by_label("fear").check()
        page.get_by_label("7", exact=True).check()
        assert page.is_disabled("#save")  # the slider has not been touched
        page.get_by_role("slider").fill("80")
        see(page, "How much <i>fun</i>?")
        press(page, "Save and continue")
        see(page, "fear, valence 7, <b>fun 80")
        press(page, "Change")
        page.get_by_label("2", exact=True).check()
        answer(page, "anger")
        see(page, "anger, valence 2")
        assert [
            (row["path"][-9:], row["baseline"], row["affect"], row["valence"], row["<b>fun"])
            for row in rows(out)
        ] == [("rest.webm", "yes", "", "", ""), ("a-01.webm", "", "anger", "2", "80")]
        assert [
            (row["column"], row["before"], row["after"]) for row in rows(out, "changes.csv")
        ] == [
            ("affect", "fear", "anger"),
            ("valence", "7", "2"),
        ]
        assert len(rows(out, "consents.csv")) == 1
        described = pg.describe(out / "study.csv", out.parent / "described").summary
        assert described["smile_relative"].notna().all()

        track = camera_track(page)
        press(page, "Withdraw")
        see(page, "Withdraw from the study?")
        press(page, "No, go back")
        assert len(recordings(out)) == 2
        press(page, "Withdraw")
        press(page, "Yes, delete them")
        see(page, "Your recordings and answers have been deleted")
        assert not is_live(track)
    assert client.running.result(60).withdrawn and not recordings(out) and not rows(out)
    assert pg.forget("ana", out.parent, yes=True).removed  # what was made from them before
    assert not [path for path in out.parent.rglob("*") if "ana" in path.name]
