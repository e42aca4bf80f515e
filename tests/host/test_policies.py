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
COMPETITION, OWN_LIMIT = range(2)
ANON, FILE = range(2)
HEAT, VALUE, USE, FRESH = range(4)
READ_ONCE, SILENT, IN_USE = range(3)
TURNOVER = 256
# The steps of a value for a factor of two, and the highest value
DOUBLING, TOP = 16, 2048
DISK_US = 200
DAY_MS = 86_400_000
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


def survey(now, ticks=0, size=20000, tick_pages=4096, rest=0):
    return ("s", now, ticks, size, tick_pages, rest)


def pool(kind=FILE, price=0, quick_swap=0, swappiness=60):
    return ("c", kind, price, DISK_US, DISK_US, quick_swap, swappiness)


def value(*events):
    return play("adaptive", [DEFAULTS, *events], VALUE)[-1]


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
                ("b", now, magnitude(rng, 10), magnitude(rng, 32), magnitude(rng, 24)),
                ("b", now, magnitude(rng, 10), DISK_US, 0),
                ("d", now, magnitude(rng, 10), rng.randint(0, 1)),
                ("r", now, magnitude(rng, 10), magnitude(rng, 50), rng.randint(0, 1)),
                survey(now, *(magnitude(rng, bits) for bits in (5, 34, 26, 1))),
            ]
        )


def random_tunables(rng):
    top = rng.choice([2, 12, 2**32 - 1, 2 + magnitude(rng, 31)])
    return ("p", 1, top, top, 1 + magnitude(rng, 31), 1 + magnitude(rng, 31))


def random_pool(rng):
    costs = (1 + magnitude(rng, 31) for _ in range(2))
    kind, quick_swap = rng.choices([0, 1], k=2)
    return ("c", kind, rng.randint(1, TOP), *costs, quick_swap, rng.randint(0, 200))


def steady(away, pages=4, wait_us=DISK_US, tick_ms=10):
    """Each tick some pages are lost and watched, and each is back after `away` ticks."""
    for tick in range(4 * TURNOVER):
        now = tick * tick_ms
        if tick >= away:
            yield ("b", now, pages, wait_us, away)
        yield from [visit(now, pages), ("w", now, pages), survey(now, 1)]


def in_use(every_ms=10):
    """Resident samples find each page used once in that time."""
    return [survey(0), ("r", 0, 256, 2000 * every_ms, 1)]


@pytest.mark.parametrize("policy", POLICIES)
def test_heat_stays_on_the_scale_whatever_happens(policy):
    topped = 0
    for rng in map(random.Random, SEEDS):
        tunables = random_tunables(rng)
        heats = play(policy, [tunables, pool(price=rng.randint(1, 800)), *random_history(rng)])
        assert max(heats) <= tunables[3]
        topped += max(heats[2:]) == tunables[3]
    assert topped > len(SEEDS) / 2


def test_adaptive_survives_extreme_histories():
    """The driver has UBSan. A sum that wraps, which that allows, would leave a value at an end."""
    for rng in map(random.Random, range(200)):
        events = [random_tunables(rng), random_pool(rng), *random_history(rng)]
        values = play("adaptive", events, VALUE)
        assert min(values) > 1 and max(values) < TOP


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


def test_adaptive_finds_no_pool_in_use_without_a_hit():
    for rng in map(random.Random, SEEDS):
        events = [e for e in random_history(rng) if e[0] != "b" and (e[0] != "r" or not e[4])]
        assert IN_USE not in play("adaptive", [random_tunables(rng), *events], USE)


@pytest.mark.parametrize("pages", [1, 4])
def test_adaptive_doubles_a_value_for_each_halving_of_the_time_away(pages):
    slow, middle, fast = (value(*steady(40, pages, tick_ms=ms)) for ms in (40, 20, 10))
    assert [middle - slow, fast - middle] == pytest.approx([DOUBLING] * 2, abs=1)


@pytest.mark.parametrize("every_ms", [40, 400, 40_000_000])
def test_adaptive_rates_resident_and_evicted_samples_alike(every_ms):
    evicted = value(*steady(20, tick_ms=every_ms // 20))
    resident = value(survey(0), ("r", 2 * every_ms, 256, 2000 * every_ms, 1))
    assert evicted == pytest.approx(resident, abs=DOUBLING / 4)


def test_adaptive_values_a_miss_by_its_wait_within_a_range():
    usual, *others = (value(*steady(80, wait_us=DISK_US * n // 4)) for n in (4, 1, 16, 0, 10**5))
    doublings = [(other - usual) / DOUBLING for other in others]
    assert doublings == pytest.approx([-2, 2, -6, 6], abs=0.2)


def test_a_burst_that_readahead_brings_back_does_not_make_a_pool_cheap():
    history, now = list(steady(80)), 4 * TURNOVER * 10
    waited, hidden = (value(*history, ("b", now, 200, us, 80)) for us in (DISK_US, 0))
    assert 0 < waited - hidden < DOUBLING / 2


def test_adaptive_values_a_heap_by_its_swap():
    pools = [pool(), pool(ANON, quick_swap=1), pool(ANON)]
    cache, quick, slow = (value(which, *in_use()) for which in pools)
    assert [quick - cache, slow - cache] == [DOUBLING, 3 * DOUBLING]


@pytest.mark.parametrize("kind,doublings", [(ANON, [4.2, 2, -2, -4.2]), (FILE, [0] * 4)])
def test_swappiness_scales_the_value_of_a_heap_alone(kind, doublings):
    even, *others = (value(pool(kind, swappiness=s), *in_use()) for s in (100, 10, 40, 160, 190))
    assert [(other - even) / DOUBLING for other in others] == pytest.approx(doublings, abs=0.15)


def test_heat_is_six_at_the_price_and_a_step_more_for_each_doubling():
    worth = value(*in_use())
    prices = [pool(price=worth - n * DOUBLING) for n in (-7, -1, 0, 1, 2, 7)]
    assert play("adaptive", [DEFAULTS, *in_use(), *prices])[-6:] == [0, 5, 6, 7, 8, 12]


@pytest.mark.parametrize("samples", [0, 1, 1000])
def test_silence_halves_a_value_as_it_doubles_however_many_samples_are_silent(samples):
    def silent(ms):
        return value(survey(0), ("r", ms, samples, 1000 * ms, 0), survey(ms))

    values = [silent(1000 * 2**n) for n in range(0, 21, 5)]
    assert [values[0] - v for v in values] == pytest.approx(range(0, 321, 5 * DOUBLING), abs=1)


def test_a_silence_of_months_does_not_pass_for_a_short_one():
    days = [survey(day * DAY_MS) for day in range(200)]
    values = play("adaptive", [DEFAULTS, *days], VALUE)[1:]
    assert values == sorted(values, reverse=True)


def test_among_the_silent_cache_that_was_read_once_is_cheapest_and_a_heap_dearest():
    def silent(kind, used_twice):
        return value(pool(kind), survey(0), ("d", 0, 8, used_twice), survey(60_000))

    assert silent(FILE, 0) + 4 * DOUBLING < silent(FILE, 1) < silent(ANON, 1) - 4 * DOUBLING


def test_growth_makes_a_silent_pool_young_again():
    old, grown = (value(survey(0), survey(60_000, size=size)) for size in (20000, 80000))
    assert grown - old == pytest.approx(2 * DOUBLING, abs=1)


@pytest.mark.parametrize("taken,freed", [(64, 0), (64, 64), (4096, 4096)])
def test_adaptive_sees_no_intake_in_a_visit_that_was_under_way_during_a_survey(taken, freed):
    events = [DEFAULTS, *[survey(0, 32)] * 8, survey(0, 1, 20000 - taken), visit(0, freed)]
    ends = [survey(0, 1, 20000 - freed + grown) for grown in (0, 64)]
    assert [bool(play("adaptive", [*events, end], FRESH)[-1]) for end in ends] == [False, True]


def test_adaptive_keeps_the_value_of_a_pool_that_is_spared_and_has_no_samples():
    year_ms = 365 * DAY_MS
    assert value(*in_use(), *[survey(year_ms, 32)] * 1000, ("l", 2 * year_ms)) == value(*in_use())


def found_silent():
    return ("r", 0, 1000, 10**9, 0)


def test_adaptive_decay_depends_on_time_and_not_on_looks():
    """On a scale of 192, a step of heat is one of value."""
    for rng in map(random.Random, SEEDS):
        interval, step = rng.randint(1000, 3000), rng.randint(1, 6)
        looks = sorted(rng.randrange(20 * interval) for _ in range(rng.randint(1, 50)))
        events = [("p", 4, 8, 12 * DOUBLING, interval, step), *in_use(1), found_silent()]
        looks = [now for now in looks if now >= 1000]
        values = play("adaptive", [*events, *(("l", now) for now in looks)], VALUE)
        first, rest = values[len(events) - 1], values[len(events) :]
        assert rest == [first - now // interval * step for now in looks]


def test_adaptive_needs_no_decay_to_cool_a_pool_whose_real_losses_go_unmissed():
    hot = value(*in_use())
    assert value(FROZEN, *in_use(), *steady(10**6, pages=16)) < hot - 8 * DOUBLING
    assert value(FROZEN, *in_use(), found_silent(), ("l", 10_000)) == hot


@pytest.mark.parametrize("turnovers", [256, 1024])
def test_a_page_that_was_away_for_ages_does_not_pass_for_a_recent_one(turnovers):
    def use(away):
        events = [DEFAULTS, survey(0), ("w", 0, 64), ("b", 10, 64, DISK_US, away)]
        return play("adaptive", events, USE)[-1]

    assert use(1) == IN_USE
    assert use(turnovers * TURNOVER + 1) == READ_ONCE
