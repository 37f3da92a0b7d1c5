"""Each event's rule as a sentence, for a methods section."""

from padma_gpu.description.signals.events import LONGEST_BLINK, RULES

_HELD = (
    "rises {high:g} above the person's rest, and stays {low:g} above it for at least "
    "{shortest:g} s. Breaks under {pause:g} s are joined."
)
_SENTENCES = {
    "blink": "Eye closure rises {high:g} above its level just before and after, and falls back "
    f"within about {LONGEST_BLINK:g} s.",
    "smile": f"The smile {_HELD}",
    "brow_raise": f"The brows' raising {_HELD}",
    "frown": f"The brows' lowering {_HELD} Brows that rest high count as lowered "
    "when they lose their outer raise.",
    "nod": "The head goes quickly down and up by at least {high:g}°. Nods in a row count once.",
    "head_shake": "The head turns quickly from side to side, three times or more, by at least "
    "{high:g}°.",
    "look_away": "Gaze goes {high:g}° from the person's usual direction, and stays {low:g}° from "
    "it for at least {shortest:g} s.",
}


def rule_in_words(event: str) -> str:
    return _SENTENCES[event].format(**RULES[event]._asdict())
