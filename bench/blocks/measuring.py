"""How well faces are measured, told apart and checked for flaws."""

from blocks.cells import share, table

_TRAINED_ON = {"acted clips": "acted", "portraits": "portraits"}


def landmarks(r):
    own = r["landmarks"]
    return (
        f"On {own['clips']} real clips ({own['frames']:,} frames), points 17–67 lie "
        f"{own['error']:.2%} of the outer eye-corner distance from MediaPipe's own. We find no "
        f"face in {own['missed'][0]} frames and it in {own['missed'][1]}, and our jitter (the mean "
        f"second difference) is {own['jitter']:.2f} times its. `python bench/run.py landmarks` "
        "measures this."
    )


def expressions(r):
    header = ["Column", "r", "Mean error", "Teacher's sd", "r of left − right", "r, worsened"]
    keys = ["r", "error", "sd", "sides", "worsened", "teacher_with_itself"]
    rows = [
        [f"`{name}`", *(f"{scored[key]:.2f}" if key in scored else "" for key in keys)]
        for name, scored in r["expressions"]["measures"].items()
    ]
    return table([*header, "Teacher with itself"], rows)


def readout_validation(r):
    folds = r["readout_validation"]
    rows = [
        [f"`{name}`", *(f"{fold[name]:.2f}" for fold in folds.values())] for name in r["typical"]
    ]
    header = ["Column", "All the actors", "The portraits", "The gesture clips", "Two actors"]
    return table(header, rows)


def typical(r):
    header = ["Column", "Neutral portraits: median, 95%", "Smiling portraits: median, 95%"]
    rows = [
        [f"`{name}`", *("{:.2f}, {:.2f}".format(*pair) for pair in levels.values())]
        for name, levels in r["typical"].items()
    ]
    return table([*header, "Acted clips: median, 99%"], rows)


def gaze(r):
    found, names = r["gaze"], ("gaze_yaw", "gaze_pitch")

    def row(title, form, key):
        return [title, *(form.format(found[name][key]) for name in names)]

    def with_teacher(title, key):
        return [title, *(f"{found[key][name]:.2f}" for name in names)]

    degrees = "{0[0]:.1f}°, {0[1]:.1f}°"
    rows = [
        row("160 portraits that look into the camera: mean, sd", degrees, "portraits"),
        with_teacher(
            "r of the eyes' turn in the head with the teacher's: the three clips", "unseen"
        ),
        with_teacher("The same, on a fifth of the acted clips", "acted"),
        row(f"r with OpenFace, on {found['frames']} frames of one person", "{:.2f}", "r"),
        row("Mean there: ours, OpenFace's", degrees, "mean"),
        row("Sd there: ours, OpenFace's", degrees, "sd"),
    ]
    return (
        f"{table(['', 'Sideways', 'Up and down'], rows)}\n\nIn that clip, OpenFace's own two eyes "
        f"agree sideways at r = {found['their_two_eyes']:.2f}. The clip has one blink, and "
        f"`eye_closure` agrees with OpenFace's `AU45_r` at r = {found['blink']:.2f}."
    )


def frame_rates(r):
    rows = [
        [
            *(f"`{event}`", runs["original"]["count"]),
            *("{count} ({clips_alike})".format(**runs[rate]) for rate in ("15", "30", "60")),
        ]
        for event, runs in r["frame_rates"].items()
    ]
    return table(["Event", "The original clips", "At 15", "At 30", "At 60"], rows) + (
        "\n\nIn brackets is the number of clips whose count is that of the original. The originals "
        "have about 30 frames a second, so at 60 each frame is shown twice."
    )


def identity(r):
    kinds, rows = ("right", "another", "split_in_doubt", "split", "picture"), []
    for name, own in r["identity"].items():
        counts = [own.get(kind, 0) for kind in kinds]
        shares = (
            f"{count / own['frames']:.1%}" for count in (*counts, own["frames"] - sum(counts))
        )
        rows.append([name.replace("_", ", ", 1).replace("_", " "), f"{own['frames']:,}", *shares])
    header = ["Calls", "Faces", "Right", "In another's track", "Split, with a warning"]
    posters = r["photographs"]
    return table([*header, "Split, without", "Taken for a picture", "Not found"], rows) + (
        f"\n\nBeside a filmed portrait for two seconds, the living person was followed in "
        f"{posters['followed']} of {posters['scenes']} scenes, and was the only one counted in "
        f"{posters['alone']}."
    )


def dissolves(r):
    own = r["dissolves"]
    return (
        f"When one face faded into another, within two seconds, the track ended in {own['parted']} "
        f"of {own['dissolves']} synthetic scenes. When only the light changed, it went on in "
        f"{own['kept']} of {own['lights']}."
    )


def flaw_limits(r):
    rows = [
        [title, *(f"{c['amount']}: **{c['error']:.2f}**, {c['left_out']:.0%}" for c in cases)]
        for title, cases in r["flaw_limits"]["cases"].items()
    ]
    header = [f"Amount: **error**, left out ({r['flaw_limits']['pictures']} stills)"]
    return table(header + [""] * (len(rows[0]) - 1), rows)


def flaw_freezes(r):
    rows = [[k, share(v["frozen"]), share(v["live"])] for k, v in r["flaw_freezes"].items()]
    return table(["Encoding", "Frozen frames flagged", "Live frames flagged"], rows)


def flaw_covers(r):
    found = r["flaw_covers"]

    def cell(tally):
        flaws = ", ".join(f"{count} {name}" for name, count in tally["flaws"].items())
        return f"{flaws or 'none'} of {tally['faces']:,}" if tally["faces"] else "–"

    real = [[f"`{k}`", cell(v["hand"]), cell(v["clear"])] for k, v in found["unseen"].items()]
    real += [[f"The {name}, in training", "–", cell(found[k])] for name, k in _TRAINED_ON.items()]
    lost = sum(case["lost"] for cases in found["synthetic"].values() for case in cases.values())
    covers = [
        [name.capitalize(), *(f"{share(c['covered'])} of {c['frames']}" for c in cases.values())]
        for name, cases in found["synthetic"].items()
    ]
    return "\n\n".join(
        [
            table(["Recording", "Flaws with a real hand on the lips", "In other frames"], real),
            "Synthetic covers were drawn on the four recordings after `bird.mkv`. The face was "
            f"lost in {lost} frames. Of the others with over half their lips hidden, this share is "
            "called covered:",
            table(["Cover", "For a while", "Throughout"], covers),
        ]
    )


def covering_validation(r):
    sources, groups = (r["covering_validation"][key] for key in ("sources", "portraits"))

    def cell(case):
        return f"{share(case['covered'])} of {case['pictures']:,}" if case else "–"

    kinds = [
        [kind.capitalize(), *(cell(source[kind]) for source in sources.values())]
        for kind in sources["portraits"]
    ]
    people = [
        [name.capitalize(), cell(cases["as recorded"]), cell(cases.get("varied"))]
        for name, cases in groups.items()
    ]
    header = ["False alarms on the portraits, left out", "As recorded", "Varied"]
    return f"{table(['Pictures', *sources], kinds)}\n\n{table(header, people)}"
