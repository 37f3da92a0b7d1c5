"""How well the models learn, and whether they doubt when they should."""

from blocks.cells import share, table

PAPER = {"dependent": (72.0, 30.5, 53.5), "independent": (32.4, 16.4, 11.6)}  # Table 5, MSARV


def accuracy(r):
    own, rows = r["accuracy"], []
    for protocol, printed in PAPER.items():
        for (method, run), theirs in zip(own[protocol].items(), (None, *printed), strict=True):
            seeds = f"{min(run['seeds']):.1%}–{max(run['seeds']):.1%}" if "seeds" in run else ""
            interval = "{:.0%}–{:.0%}".format(*run["interval"])
            rows.append(
                [
                    f"user-{protocol}",
                    method,
                    f"{run['accuracy']:.1%} ({interval})",
                    seeds,
                    f"{theirs}%" if theirs else "",
                ]
            )
    header = [
        "Protocol",
        "Method",
        "Ours, acted (95% interval)",
        "Over 5 seeds",
        "The paper, MSARV",
    ]
    experiments = {
        "Clusters": ("clusters", "{clustering} {k} ({labels:.0f} labels)"),
        "A person's training segments": ("segments", "{size}"),
        "Other people trained on": ("subjects", "{size}"),
    }
    lines = [
        [
            title,
            "; ".join(f"{label.format(**point)}: {point['accuracy']:.0%}" for point in own[name]),
        ]
        for title, (name, label) in experiments.items()
    ]
    return f"{table(header, rows)}\n\n{table(['AMIL on the acted clips', 'Accuracy'], lines)}"


def borrowing(r):
    own, curve = r["borrowing"], r["borrowing"]["curve"]
    titles = {"personal": "Leave one clip out", "one_each": "One clip of each affect"}
    titles["stills"] = "One still of each clip, as a 160×120 JPEG"
    rows = [
        [title, share(own[key]["borrowing"]), share(own[key]["alone"])]
        for key, title in titles.items()
    ]
    steps = [[name.capitalize(), *map(share, each.values())] for name, each in curve.items()]
    strangers = [[name, share(value)] for name, value in own["strangers"].items()]
    strangers.append(["All 24, as stills", share(own["stills"]["strangers"])])
    return "\n\n".join(
        [
            table(["Personal models", "Borrowing", "Alone"], rows),
            "With its two noise constants chosen on five people, from nine pairs, and tested on "
            f"the sixth, the first figure is {share(own['nested']['accuracy'])}. The nine pairs "
            "give {} to {}.".format(*map(share, own["nested"]["range"])),
            table(["A pooled model, given a stranger's", "Accuracy"], strangers),
            table(["A new person's labelled clips", *curve["alone"]], steps),
        ]
    )


def merging(r):
    rows = [
        [f"{own['merged']['frames']:,.0f}", f"{own['merged']['labels']:.0f}"]
        + [
            f"{share(own['merged'][key])} / {share(own['unmerged'][key])}"
            for key in ("seen", "unseen")
        ]
        for own in r["merging"].values()
    ]
    header = [
        "Frames",
        "Labels of 500",
        "Merged / not: the training clips, with new noise",
        "Held-out sentences",
    ]
    return table(header, rows) + (
        "\n\nThose are the acted clips' features in one model, slowed down and with synthetic "
        "tracking noise (`python bench/run.py merging`)."
    )


def sparse(r):
    rows = [
        [name, *(f"{own['fused'][key]:.1%} / {own['amil'][key]:.1%}" for key in own["fused"])]
        for name, own in r["sparse"].items()
    ]
    (plain, changed), (before, after) = r["takes"].values()
    return (
        table(["Fused / AMIL", "Segments", "Frames, as labelled", "Frames, with rest"], rows)
        + "\n\nWhen only the test clips are made darker or brighter, tinted, shaded from one side, "
        f"turned, moved and resized, fused goes from {plain:.1%} to {changed:.1%} on the acted "
        f"emotions, and AMIL from {before:.1%} to {after:.1%}.\n\nOn synthetic video, intensity's "
        f"rank correlation with the planted strength is {r['intensity']['half']:.2f} where half "
        f"the frames show an affect, and {r['intensity']['a tenth']:.2f} where a tenth do. Most "
        "of that comes from telling rest from expression."
    )


def suggestions(r):
    own = r["suggestions"]
    rows = [
        [name, *(f"{value:.1%}" for value in own[name][::2])] for name in ("suggested", "random")
    ]
    return table(["Clips added", *range(0, len(own["random"]), 2)], rows) + (
        "\n\nThat is accuracy on the acted emotions, from one clip of each, with twelve more to "
        "choose from. Over the curve, suggesting differs from random choice by "
        f"{100 * own['gain']:+.1f} points, with a standard error of "
        f"{100 * own['standard_error']:.1f} over the six people "
        "(`python bench/run.py suggestions`)."
    )


def ratings(r):
    rows = [
        [
            f"User-{name}",
            *(f"{own[key]:.2f}" for key in ("pearson_within", "ccc", "mae", "chance")),
            share(own["coverage"]),
        ]
        for name, own in r["ratings"].items()
    ]
    return table(
        ["Protocol", "`pearson_within`", "`ccc`", "`mae`", "By chance", "`coverage`"], rows
    ) + (
        "\n\nWe hold no real ratings. For this table each acted emotion was given a model-labelled "
        "valence from 1 to 7 (`python bench/run.py ratings`)."
    )


def doubt(r):
    own = r["doubt"]
    rest = [
        [pair.capitalize()]
        + [
            f"{share(shares['neutral' + ending])} / {share(shares['trained' + ending])}"
            for ending in ("", "_in_episodes", "_doubted")
        ]
        for pair, shares in own["rest"].items()
    ]
    bands = [
        [each, *(share(figures[key]) for key in ("accuracy", "probability", "error"))]
        for each, figures in own["calibration"].items()
    ]
    return "\n\n".join(
        [
            table(
                ["Clips of each affect", "Right", "Mean probability", "Mean gap, by band"], bands
            ),
            f"Given other people's clips, one person's model has a reason for "
            f"{share(own['others']['with_reason'])} of them. It is wrong with a probability over "
            f"0.9 on {share(own['others']['sure_and_wrong'])}.",
            table(
                [
                    "Neutral / trained clips, to a model of",
                    "Indicative frames",
                    "Frames in an episode",
                    "Clips with a `reason`",
                ],
                rest,
            ),
            "`python bench/run.py doubt` measures these, and the episodes below.",
        ]
    )


def episodes(r):
    rows = [
        [name.capitalize(), "{1:.1f} ({0} to {2})".format(*own["episodes"])]
        + [share(own[key]) for key in ("frames", "brief_smile", "brief")]
        for name, own in r["doubt"]["spliced"].items()
    ]
    header = [
        "Six clips in a row",
        "Episodes",
        "Frames right",
        "Half a second found: happiness",
        "Any affect",
    ]
    return table(header, rows)


def leaks(r):
    rows = [
        [
            name,
            share(own["accuracy"]),
            share(own["conditions"]),
            own["groups"],
            "; ".join(own["named"][:1]) or "–",
        ]
        for name, own in r["leaks"].items()
    ]
    header = ["The 144 acted clips", "Accuracy", "Conditions baseline", "Groups", "Condition named"]
    return table(header, rows) + "\n\n`python bench/run.py leaks` measures this, in eight folds."


def portraits(r):
    rows = [
        [
            name,
            *(f"{own[key]['AU12']:.2f}" for key in ("auc", "f1", "mcc")),
            f"{own['auc']['AU99']:.2f}",
        ]
        for name, own in r["portraits"].items()
    ]
    return table(["The portraits' smile", "AUC", "F1", "MCC", "AUC, codes shuffled"], rows)
