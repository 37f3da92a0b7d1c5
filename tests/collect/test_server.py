import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from padma_gpu.collect import hosting, routes
from padma_gpu.errors import SetupError
from padma_gpu.face.cpu import engine
from padma_gpu.files.study import read_study
from tests.collect.conftest import ODD_SUBJECTS, film, recordings, rows


def test_each_answer_is_saved_at_once_and_finishing_ends_the_server(serve, out, padma, stimuli):
    client = serve("01")
    for count, choice in enumerate(["fear", "none of these", "neutral"], 1):
        assert client.answer(choice).status == 200
        assert len(rows(out)) == len(recordings(out)) == count
    result = client.close()
    assert (result.answered, result.clips, result.errors) == (3, 3, [])
    study = read_study(result.study).value
    assert [(r.path, r.subject, r.affects, r.extra["stimulus"]) for r in study.rows] == [
        ("recordings/01/01-01.webm", "01", ("fear",), "clip1.webm"),
        ("recordings/01/01-02.webm", "01", (), "clip2.webm"),
        ("recordings/01/01-03.webm", "01", ("neutral",), "clip10.webm"),
    ]
    assert study.rows[0].source.path.read_bytes() == client.recording
    assert "3 of 3\nNext: padma run" in padma("collect", stimuli, "-o", out, "--subject", "01")


@pytest.mark.parametrize("subject", [*ODD_SUBJECTS, "'=x", "..", 'a,"b"', "Jose\u0301", "x" * 300])
def test_an_odd_subject_stays_text_and_resumes(serve, out, subject):
    first = serve(subject)
    first.answer()
    shown = first.state()["subject"]
    first.close()
    assert serve(subject).state()["answered"] == 1
    (row,) = read_study(out / "study.csv").value.rows
    assert row.subject == shown == subject.replace("e\u0301", "é").lstrip("'")
    assert row.source.path.resolve().parents[1] == out / "recordings"
    assert ",=" not in (out / "study.csv").read_text()


def test_a_clip_listed_twice_is_asked_twice_with_its_own_cells(serve, stimuli, out):
    (table := stimuli / "list.csv").write_text("path,block\nclip1.webm,=a\nclip1.webm,b\n")
    for _ in range(2):
        client = serve(source=table)
        client.answer()
        client.close()
    assert [(row["stimulus"], row["block"]) for row in rows(out)] == [
        ("clip1.webm", "=a"),
        ("clip1.webm", "b"),
    ]


def test_servers_share_a_table_and_a_repeated_answer_counts_once(serve, out, stimuli):
    film(stimuli / "last.webm")  # never answered, so the servers stay
    clients = [serve("ana"), serve("ben"), serve("ben"), serve("cy", shuffle=True)]
    with ThreadPoolExecutor(4) as threads:
        for _ in range(3):
            clips = [client.state()["clip"] for client in clients]
            replies = threads.map(lambda client, clip: client.answer(clip=clip), clients, clips)
            assert {reply.status for reply in replies} == {200}
    assert len({(row["subject"], row["stimulus"]) for row in rows(out)}) == len(rows(out)) == 9
    assert sorted(out / row["path"] for row in rows(out)) == recordings(out)


def test_a_deleted_row_is_asked_again_and_its_recording_is_kept(serve, out):
    client = serve()
    client.answer("fear")
    client.answer("anger")
    header, _, second = (out / "study.csv").read_text().splitlines()
    (out / "study.csv").write_text(f"{header},notes\n{second},sneezed\n")
    (old := out / "recordings/ana/ana-01.webm").write_bytes(b"the first take")
    client.answer("disgust", film(out.parent / "safari.mp4", codec="libx264").read_bytes())
    assert [(row["path"][-7:], row["stimulus"], row["notes"]) for row in rows(out)] == [
        ("02.webm", "clip2.webm", "sneezed"),
        ("-03.mp4", "clip1.webm", ""),
    ]
    assert old.read_bytes() == b"the first take"
    assert serve().close().warnings == [f"{old}: study.csv has no row for it"]


def test_an_answer_that_cannot_be_added_leaves_nothing_and_can_be_sent_again(serve, out, caplog):
    client = serve()
    (out / "study.csv").write_text('path,subject,affect\na,b,"open\n')
    assert client.answer().status == 500 and "never closed" in caplog.text
    assert not recordings(out)
    (out / "study.csv").write_text("path,subject,affect\na,b,open\n")
    assert client.answer().status == 200 and len(recordings(out)) == 1


def test_only_the_page_is_answered(serve, out):
    client = serve()
    clip, port = client.state()["clip"], client.port
    for headers in [
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1"},
        {"Host": f"other.invalid:{port}", "Origin": f"http://other.invalid:{port}"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert client.answer(**headers).status == 403, headers
        assert client.request("POST", f"/clips/{clip}/skip", **headers).status == 403
    for path in ("/", "/state", f"/clips/{clip}"):
        assert client.request("GET", path, Origin=None, Host="other.invalid").status == 403
        linked = client.request("GET", path, Origin=None, **{"Sec-Fetch-Site": "cross-site"})
        assert linked.status == (200 if path == "/" else 403)
        assert "default-src 'none'" in linked.headers["Content-Security-Policy"]
    assert not recordings(out)
    assert client.answer(Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status == 200


def test_nothing_but_the_page_and_the_clips_is_served(serve, stimuli, webm):
    (stimuli / "notes.txt").write_text("private")
    client = serve()
    client.answer()
    part = client.request("GET", f"/clips/{client.state()['clip']}", Range="bytes=4-9")
    assert (part.status, part.body) == (206, webm.read_bytes()[4:10])
    for path in [
        "/clips/notes.txt",
        "/clips/clip1.webm",
        "/clips/../out/study.csv",
        "/clips/..%2Fout%2Fstudy.csv",
        "/recordings/ana/ana-01.webm",
        "/server.py",
    ]:
        assert client.request("GET", path).status == 404, path
    assert "clip2" not in str(client.state())  # a name such as sad.mp4 would prompt the answer


def test_bad_uploads_are_refused_and_leave_nothing(serve, out):
    client = serve(max_mb=1)
    large = client.recording + bytes(1 << 20)
    assert client.answer(body=large).status == 413
    assert client.answer(body=iter([large])).status == 413  # with no stated length
    for body in (b"", b"some text", client.recording[:300], b"\0\0\0\x18ftypisom" + bytes(99)):
        assert client.answer(body=body).status == 415
    assert client.answer("bliss").status == 400
    assert client.answer(clip=serve("ben").state()["clip"]).status == 404
    assert not recordings(out) and not (out / "study.csv").exists()


def test_an_upload_that_breaks_off_is_not_saved(serve, out):
    client = serve()
    head = (
        f"POST {client.prefix}/clips/{client.state()['clip']}/answer?choice=fear HTTP/1.1\r\n"
        f"Host: 127.0.0.1:{client.port}\r\nOrigin: http://127.0.0.1:{client.port}\r\n"
        f"Content-Length: {len(client.recording) + 1}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", client.port)) as connection:
        connection.sendall(head.encode() + client.recording)
        assert client.state()["answered"] == 0
    assert client.close().answered == 0 and not recordings(out)


def test_consent_text_is_unwrapped_but_keeps_its_lists(serve, tmp_path):
    (path := tmp_path / "consent.txt").write_text("One\nline.\n \nYou may:\n- stop\n2. ask\n")
    assert serve(consent=path).state()["consent"]["paragraphs"] == [
        "One line.",
        "You may:\n- stop\n2. ask",
    ]


def test_a_second_server_finds_a_port_of_its_own(serve, monkeypatch):
    monkeypatch.setattr(hosting, "PORT", serve().port)
    second = serve("ben", port=None)
    assert second.port != hosting.PORT and second.state()["subject"] == "ben"


def test_nothing_is_answered_without_the_secret(serve, out):
    client, other = serve(), serve("ben")
    clip, prefix = client.state()["clip"], client.prefix
    for client.prefix in ("", prefix[:-1], f"{prefix}0", other.prefix, "/%C3%A9"):
        for path in ("/", "/page.js", "/state", f"/clips/{clip}"):
            assert client.request("GET", path).status == 403
        assert client.answer(clip=clip).status == client.request("POST", "/withdraw").status == 403
    client.prefix = prefix
    assert client.request("GET", "").headers["Location"] == f"{prefix}/" and len(prefix) > 32
    notes = list(out.glob(".record/sittings/*"))
    assert [note.stat().st_mode & 0o777 for note in notes] == [0o600, 0o600]
    client.close()
    assert serve().prefix != prefix  # an address is of one sitting


def test_each_agreement_is_on_record_with_its_text(serve, out, tmp_path):
    for subject, text in (("ana", "Kept a year."), ("ben", "Kept a month.")):
        (sheet := tmp_path / "sheet.txt").write_text(text)
        client = serve(subject, consent=sheet)
        assert client.request("POST", "/agree?text=older").status == 409
        client.request("POST", f"/agree?text={client.state()['consent']['digest']}")
        row = rows(out, "consents.csv")[-1]
        saved = (out / row["text"]).read_bytes()
        assert (row["subject"], row["sha256"]) == (subject, hashlib.sha256(saved).hexdigest())
        assert saved.decode().endswith(f"\n\n{text}\n") and b"No sound is recorded" in saved
        assert datetime.fromisoformat(row["agreed"]).tzinfo
    assert len(rows(out, "consents.csv")) == len(list(out.glob("consents/*"))) == 2


def test_ratings_are_plain_numbers_on_their_scales(serve, stimuli, out):
    (table := stimuli / "list.csv").write_text("path,Valence\nclip1.webm,high\n")
    client = serve(source=table, scale=["valence:-4..4"])
    for wrong in ("", "5", "1.5", "=1"):
        assert client.answer(more=f"&scale:valence={wrong}").status == 400
    client.answer(more="&scale:valence=-3")
    assert (out / "study.csv").read_text().endswith(",-3,high\n")
    assert list(rows(out)[0])[-2:] == ["valence", "stimulus_valence"]


@pytest.mark.parametrize(
    "option", ["affect", "a:9..1", "a:1..9:low", "a:0..999", "a,b", ":1..9", "a:low:high"]
)
def test_a_scale_that_is_unclear_is_refused(padma, stimuli, out, option):
    assert "scale" in padma(
        "collect", stimuli, "-o", out, "--subject", "a", "--scale", option, status=2
    )


def test_a_poor_recording_is_kept_reported_and_offered_in_the_next_run(serve, out, webm, caplog):
    client = serve()
    clip = client.state()["clip"]
    client.answer("fear", webm.read_bytes())
    assert "ana-01.webm: no face (100% lost)" in caplog.text
    client.request("POST", f"/clips/{clip}/accept")
    assert client.state()["poor"] is None
    client.answer(), client.answer()
    assert "The same command offers clip1.webm again" in client.close().errors[0]
    client = serve()
    assert client.state()["poor"]["problem"] == "no face"
    for _ in range(2):  # a reply was lost, and the page sends it again
        client.answer("anger", clip=clip, more="&viewing=2")
    first = rows(out)[0]
    assert [first[name] for name in ("path", "affect", "recording_problem", "viewing_number")] == [
        *("recordings/ana/ana-04.webm", "anger", "", "2")
    ]
    change = next(row for row in rows(out, "changes.csv") if row["column"] == "affect")
    assert (out / change["path"]).read_bytes() == webm.read_bytes() and change["before"] == "fear"
    assert len(rows(out)) == len(recordings(out)) == 3 and not client.close().errors


def test_withdrawing_leaves_others_and_another_studys_namesake(serve, out, webm):
    (out / "older").mkdir(parents=True)
    (out / "older/a.mp4").write_text("another ana")
    (out / "older/study.csv").write_text("path,subject\na.mp4,ana\n")
    serve("ana-2").answer()
    before = {path: path.read_bytes() for path in out.rglob("[!.]*.*")}
    client = serve()
    client.request("POST", f"/agree?text={client.state()['consent']['digest']}")
    clip = client.state()["clip"]
    client.answer("fear", webm.read_bytes())
    client.answer(clip=clip, more="&viewing=2")
    (out / "recordings/ana/ana-07.webm").write_text("its row was lost")
    assert client.request("POST", "/withdraw").body == b'{"whole": true}'
    result = client.running.result(60)
    assert result.withdrawn and not result.errors and not result.answered
    assert [row["subject"] for row in rows(out)] == ["ana-2"]
    assert all(path.read_bytes() == data for path, data in before.items() if path != result.study)
    assert not rows(out, "consents.csv") and not rows(out, "changes.csv")
    assert not [*out.rglob("ana"), *out.rglob("ana-0*"), *out.glob("superseded")]


def test_the_server_ends_when_the_page_is_closed_after_the_last_answer(serve, monkeypatch):
    client = serve()
    client.answer(), client.answer(), client.answer()
    assert client.state()["left"] == 0 and not client.running.done()
    monkeypatch.setattr(routes, "_PATIENCE", 0)
    assert client.running.result(60).answered == 3


def test_a_person_is_recorded_even_without_the_weights(serve, monkeypatch):
    def lacking(threads):
        raise SetupError("the weights could not be fetched")

    monkeypatch.setattr(engine, "CpuEngine", lacking)
    client = serve()
    assert client.request("POST", "/look", b"no picture").status == 415
    assert client.answer().status == 200 and "but not faces" in client.close().warnings[0]
