# SPDX-License-Identifier: GPL-2.0
"""Properties of the policies' arithmetic, over seeded random histories."""

import random
import subprocess

import pytest

from ..bench import model

POLICIES = ["adaptive", "rfc"]
SEEDS = range(40)
DEFAULTS = ("p", 4, 8, 12, 1000, 1)
FROZEN = ("p", 4, 8, 12, 2**32 - 1, 1)
RANDOM, SEQUENTIAL = 256, 64
COMPETITION, PROBE, OWN_LIMIT = range(3)
HEAT, STREAM = range(2)
TURNOVER = 256
# So large a tree that one memcg's losses leave the price at its lowest
VAST = 2**34
pytestmark = pytest.mark.xdist_group("policies")


def play(policy, events, column=HEAT):
    text = "".join(" ".join(map(str, event)) + "\n" for event in events)
    output = subprocess.check_output([model.build("driver"), policy], input=text, text=True)
    return [int(line.split()[column]) for line in output.splitlines()]


def visit(now, reclaimed, scanned=None, activations=0, cause=COMPETITION, root=0):
    return (
        "v",
        now,
        reclaimed if scanned is None else scanned,
        reclaimed,
        activations,
        cause,
        root,
    )


def survey(now, ticks, cache=20000, tree_pages=VAST, online=1):
    return ("s", now, ticks, cache, tree_pages, online)


def magnitude(rng, bits):
    return rng.getrandbits(rng.randint(1, bits))


def random_history(rng, root=0):
    now = activations = 0
    for _ in range(300):
        now += magnitude(rng, rng.choice([10, 12, 40]))
        scanned = magnitude(rng, rng.choice([4, 32]))
        activations += rng.choice([0, magnitude(rng, 8)])
        cause = OWN_LIMIT if rng.random() < 0.1 else COMPETITION
        yield rng.choice(
            [
                ("l", now),
                visit(now, rng.randint(0, scanned), scanned, activations, cause, root),
                ("w", now, magnitude(rng, 10)),
                ("b", now, magnitude(rng, 10), rng.randint(0, RANDOM), magnitude(rng, 16)),
                ("b", now, magnitude(rng, 10), RANDOM, 0),
                survey(now, magnitude(rng, 5), magnitude(rng, 34), magnitude(rng, 34)),
            ]
        )


def random_tunables(rng):
    top = rng.choice([2, 12, 2**32 - 1, 2 + magnitude(rng, 31)])
    return ("p", 1, top, top, 1 + magnitude(rng, 31), 1 + magnitude(rng, 31))


def steady(away, pages=4, cost=RANDOM, ticks=4 * TURNOVER, tree_pages=VAST):
    """Each tick some pages are lost and watched, and each is back after `away` ticks."""
    for tick in range(ticks):
        yield from [visit(0, pages), ("w", 0, pages), survey(0, 1, tree_pages=tree_pages)]
        if tick >= away - 1:
            yield ("b", 0, pages, cost, away)


def hot_at_once():
    return [("w", 0, 64), ("b", 0, 64, RANDOM, 0)]


def unmissed_probe():
    return [visit(0, 256, cause=PROBE), ("w", 0, 256), *[survey(0, 32)] * 16] * 16


@pytest.mark.parametrize("policy", POLICIES)
def test_heat_stays_on_the_scale_whatever_happens(policy):
    topped = 0
    for rng in map(random.Random, SEEDS):
        tunables = random_tunables(rng)
        heats = play(policy, [tunables, *random_history(rng)])
        assert max(heats) <= tunables[3]
        topped += max(heats) == tunables[3]
    assert topped > len(SEEDS) / 2


def published_rule(events):
    """The RFC's table, written out independently of the C."""
    _, _, _, top, interval, step = events[0]
    heat = decayed = seen = 0
    yield 0
    for kind, now, *rest in events[1:]:
        if now - decayed > interval:
            heat, decayed = max(heat - step, 0), now
        if kind == "v" and rest[3] == COMPETITION:
            scanned, reclaimed, activations, _, root = rest
            share = reclaimed / scanned if scanned else None
            first = top if share is None else -2 if share >= 0.5 else -1 if share >= 0.25 else 1
            growth, seen = activations - seen, activations
            second = 1 if growth > reclaimed else -1 if growth == 0 and first > 0 else 0
            heat = 0 if root else min(max(heat + first + second, 0), top)
        yield heat


def test_rfc_is_the_published_scoring():
    for seed in SEEDS:
        rng = random.Random(seed)
        events = [rng.choice([DEFAULTS, random_tunables(rng)])]
        events += random_history(rng, root=int(seed % 10 == 0))
        assert play("rfc", events) == list(published_rule(events)), seed


def test_adaptive_gives_no_heat_without_a_refault():
    for rng in map(random.Random, SEEDS):
        events = [event for event in random_history(rng) if event[0] != "b"]
        assert max(play("adaptive", [random_tunables(rng), *events])) == 0


@pytest.mark.parametrize("pages", [1, 4])
def test_adaptive_gives_a_step_of_heat_for_each_halving_of_the_time_away(pages):
    heats = [play("adaptive", [DEFAULTS, *steady(away, pages)])[-1] for away in (320, 160, 80)]
    assert heats == [8, 10, 11]


def test_adaptive_counts_a_page_that_is_read_in_order_as_a_quarter():
    heats = [play("adaptive", [DEFAULTS, *steady(80, cost=c)])[-1] for c in (RANDOM, SEQUENTIAL)]
    assert heats == [11, 9]


@pytest.mark.parametrize("away", [4, 40, 400])
def test_adaptive_rates_whoever_sets_the_price_as_warm(away):
    assert play("adaptive", [DEFAULTS, *steady(away, tree_pages=8 * TURNOVER)])[-1] == 6


def test_adaptive_takes_no_price_from_what_a_removed_memcg_lost():
    """Its own heat shows the price: 6 while it sets it, and 12 at the lowest."""
    history = [DEFAULTS, *steady(4, tree_pages=8 * TURNOVER)]
    ends = [survey(0, 0, 0, 8 * TURNOVER, online) for online in (1, 0)]
    assert [play("adaptive", [*history, end])[-1] for end in ends] == [6, 12]


@pytest.mark.parametrize("taken,freed", [(64, 0), (64, 64), (4096, 4096)])
def test_adaptive_sees_no_stream_in_a_visit_that_was_under_way_during_a_survey(taken, freed):
    events = [DEFAULTS, *[survey(0, 32)] * 8, survey(0, 1, 20000 - taken), visit(0, freed)]
    ends = [survey(0, 1, 20000 - freed + grown) for grown in (0, 64)]
    assert [play("adaptive", [*events, end], STREAM)[-1] for end in ends] == [0, 1]


def test_adaptive_keeps_a_memcg_hot_that_is_spared():
    year_ms = 365 * 86_400_000
    events = [DEFAULTS, *hot_at_once(), *[survey(year_ms, 32)] * 1000, ("l", 2 * year_ms)]
    assert play("adaptive", events)[-1] == 12


def test_adaptive_decay_depends_on_time_and_not_on_looks():
    for rng in map(random.Random, SEEDS):
        interval, step = rng.randint(1, 3000), rng.randint(1, 9)
        looks = sorted(rng.randrange(20 * interval) for _ in range(rng.randint(1, 50)))
        events = [("p", 4, 8, 100, interval, step), *hot_at_once(), *unmissed_probe() * 8]
        expected = [max(100 - now // interval * step, 0) for now in looks]
        assert play("adaptive", [*events, *(("l", t) for t in looks)])[len(events) :] == expected


def test_adaptive_cools_a_memcg_that_turns_stream_as_soon_if_it_fills_the_tree():
    def ticks_until_cold(tree_pages):
        tick = [visit(0, 80), ("w", 0, 4), survey(0, 1, 20000, tree_pages)]
        heats = play("adaptive", [FROZEN, *hot_at_once(), *tick * 40 * TURNOVER])[3:]
        return sum(heat >= 4 for heat in heats) / len(tick)

    assert ticks_until_cold(80 * TURNOVER) < 1.2 * ticks_until_cold(VAST)


def test_adaptive_needs_no_decay_to_cool_a_memcg_whose_real_losses_go_unmissed():
    events = [FROZEN, *hot_at_once(), *steady(10**6)]
    assert play("adaptive", events)[-1] < 4
    assert play("adaptive", [FROZEN, *hot_at_once(), *unmissed_probe()])[-1] == 12


@pytest.mark.parametrize("turnovers", [256, 1024])
def test_a_page_that_was_away_for_ages_does_not_pass_for_a_recent_one(turnovers):
    def heat(away):
        return play("adaptive", [DEFAULTS, ("w", 0, 64), ("b", 0, 64, RANDOM, away)])[-1]

    assert heat(1) == 12
    assert heat(turnovers * TURNOVER + 1) == 0
