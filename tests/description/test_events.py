"""Events in synthetic signals, where the truth is known."""

import numpy as np
import pytest

from padma_gpu.description.signals.clock import Clock
from padma_gpu.description.signals.events import find_events
from padma_gpu.description.signals.rest import resting_levels, usual_direction
from tests.support.behaviour import EVENTS, Act, noisy, perform, resting, script

TIMES = np.arange(600) / 30


def events_in(signals, times=TIMES, usable=None):
    """Each kind's starts and ends."""
    clock = Clock(times, np.ones(len(times), bool) if usable is None else usable)
    frames = clock.sampled(10)
    rest = resting_levels({name: values[frames] for name, values in signals.items()})
    return {event: found.spans for event, found in find_events(clock, signals, rest).items()}


def counts(events):
    return {event: len(spans.starts) for event, spans in events.items() if len(spans.starts)}


def frame_times(rate, rng, seconds):
    if rate == "variable":  # between 15 and 60 a second
        times = np.cumsum(rng.uniform(1 / 60, 1 / 15, 60 * seconds))
        return times[times < seconds]
    return (np.arange(seconds * rate) + rng.random()) / rate


@pytest.mark.parametrize("noise", [0, 1], ids=["clean", "noisy"])
@pytest.mark.parametrize("rate", [15, 30, 60, "variable"])
def test_every_planted_event_is_found_in_its_place_and_nothing_else(rate, noise):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        acts, rest = script(rng, 120), resting(rng)
        times = frame_times(rate, rng, 120)
        signals = noisy(perform(acts, times, rest), rng, 0.03 * noise, 0.5 * noise)
        events = events_in(signals, times)
        for event in EVENTS:
            planted = [(a.start, a.start + a.length) for a in acts if a.kind == event]
            found = np.column_stack(events[event])
            assert len(found) == len(planted), (seed, event)
            within = 0.12 if event == "blink" else 0.3
            np.testing.assert_allclose(found, np.reshape(planted, (-1, 2)), atol=within)


@pytest.mark.parametrize("rate", [15, 60])
def test_heavy_noise_on_a_still_face_is_no_event(rate):
    rng, times = np.random.default_rng(0), np.arange(300 * rate) / rate
    signals = noisy(perform([], times, resting(rng)), rng, 0.06, 1)
    assert counts(events_in(signals, times)) == {}


def test_a_smile_that_wavers_at_its_threshold_or_dips_in_speech_is_one():
    signals = perform([Act("smile", 2, 5, 0.6), Act("smile", 10, 2), Act("smile", 12.1, 2)], TIMES)
    signals["smile"] *= 1 + 0.25 * np.sin(5 * TIMES)
    assert counts(events_in(signals)) == {"smile": 2}


def test_blinks_are_told_from_lids_that_stay_low():
    lasting = [Act("lowered lids", 2, 4), Act("smile", 8, 3), Act("blink", 13, 3)]
    blinks = [Act("blink", 4, 0.3, 0.5), Act("blink", 9, 0.3, 0.6)]
    blinks += [Act("blink", 18, 0.25), Act("blink", 18.4, 0.25)]
    starts = events_in(perform(lasting + blinks, TIMES))["blink"].starts
    np.testing.assert_allclose(starts, [4, 9, 18, 18.4], atol=0.1)


def test_one_bad_frame_is_no_blink_in_fast_video():
    times = np.arange(600) / 60
    signals = perform([], times)
    signals["eye_closure"][300] = 0.7
    assert counts(events_in(signals, times)) == {}


def test_a_smile_that_never_ends_is_not_taken_for_rest():
    signals = perform([], TIMES, resting() | {"smile": 0.8})
    assert np.column_stack(events_in(signals)["smile"]).tolist() == [[0, pytest.approx(20)]]


def test_nods_in_a_row_are_one_and_a_circling_head_neither_nods_nor_shakes():
    signals = perform([Act("nod", 2 + 0.5 * n, 0.5) for n in range(4)], TIMES)
    assert counts(events_in(signals)) == {"nod": 1}
    signals["pitch"], signals["yaw"] = 8 * np.sin(TIMES), 8 * np.cos(TIMES)
    assert counts(events_in(signals)) == {}


def test_a_brief_loss_of_the_face_splits_no_event_and_makes_none():
    signals = perform([Act("smile", 2, 4), Act("look_away", 10, 6), Act("blink", 18, 0.3)], TIMES)
    lost = [(3, 3.8), (11, 15), (17.9, 18.4)]
    usable = ~np.any([(start <= TIMES) & (end > TIMES) for start, end in lost], 0)
    assert counts(events_in(signals, usable=usable)) == {"smile": 1, "look_away": 1}


def test_with_the_eyes_hidden_a_lowered_head_is_a_look_away_and_a_blink_ends_none():
    signals = perform([Act("look_away", 2, 4)], TIMES)
    down = (TIMES > 10) & (TIMES < 14)
    signals["pitch"] += 25 * down
    for name in ("gaze_yaw", "gaze_pitch"):
        signals[name][down | (abs(TIMES - 4) < 0.3) | (TIMES > 17)] = np.nan
    np.testing.assert_allclose(events_in(signals)["look_away"], [[2, 10], [6, 14]], atol=0.15)


def test_an_event_does_not_span_a_hole_in_the_recording():
    times = np.append(TIMES, 100 + TIMES)
    smiles = events_in(perform([Act("smile", 18, 84)], times), times)["smile"]
    np.testing.assert_allclose(smiles, [[18, 100], [20, 102]], atol=0.15)


def test_events_that_slow_video_would_miss_are_not_counted():
    times = np.arange(100) / 5
    events = events_in(perform([Act("smile", 2, 4)], times), times)
    assert set(events) == {"smile", "brow_raise", "frown", "look_away"}


def test_the_usual_gaze_is_where_it_gathers_and_of_two_places_the_nearer_the_camera():
    rng = np.random.default_rng(0)
    screen, window = rng.normal((5, 18), 2, (450, 2)), rng.normal((-35, 10), 2, (550, 2))
    np.testing.assert_allclose(usual_direction(*np.vstack([screen, window]).T), (5, 18), atol=0.5)
    seldom = np.vstack([screen[:100], window])
    np.testing.assert_allclose(usual_direction(*seldom.T), (-35, 10), atol=0.5)
