# SPDX-License-Identifier: GPL-2.0
"""Properties of the policies' arithmetic, over seeded random histories."""

import random
import subprocess

import pytest

from ..harness.cache import PROJECT, host

POLICIES = ["adaptive", "rfc"]
SEEDS = range(40)
DEFAULTS = ("p", 4, 8, 12, 1000, 1)
FROZEN = ("p", 4, 8, 12, 2**32 - 1, 1)
RANDOM, SEQUENTIAL, AROUND = range(3)
pytestmark = pytest.mark.xdist_group("policies")


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    binary, folder = tmp_path_factory.mktemp("policy") / "driver", PROJECT / "tests/programs/policy"
    sources = [folder / "driver.c", *(PROJECT / f"module/policy_{n}.c" for n in POLICIES)]
    flags = ["-O1", "-Wall", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
    host("cc", *flags, f"-I{folder}", f"-I{PROJECT}", "-o", binary, *sources)

    def play(policy, events, column=0):
        text = "".join(" ".join(map(str, event)) + "\n" for event in events)
        output = subprocess.check_output([binary, policy], input=text, text=True)
        return [int(line.split()[column]) for line in output.splitlines()]

    return play


def visit(now, reclaimed, size=20000, scanned=None, activations=0, own=0, root=0, heap=0):
    scanned = reclaimed if scanned is None else scanned
    return ("v", now, scanned, reclaimed, size, activations, own, root, heap)


def refaults(now, count, kind=RANDOM, prompt=0):
    return ("r", now, 1, kind, count, prompt)


def magnitude(rng, bits):
    return rng.getrandbits(rng.randint(1, bits))


def random_history(rng, root=0):
    now = activations = 0
    for _ in range(300):
        now += magnitude(rng, rng.choice([10, 12, 40]))
        scanned = magnitude(rng, rng.choice([4, 32]))
        activations += rng.choice([0, magnitude(rng, 8)])
        own, size = int(rng.random() < 0.1), magnitude(rng, 34)
        counts = magnitude(rng, 8), magnitude(rng, 8)
        yield rng.choice(
            [
                ("l", now),
                visit(now, rng.randint(0, scanned), size, scanned, activations, own, root),
                ("r", now, 1 << rng.randint(0, 9), rng.randrange(3), *sorted(counts, reverse=True)),
            ]
        )


def random_tunables(rng):
    top = rng.choice([2, 12, 2**32 - 1, 2 + magnitude(rng, 31)])
    return ("p", 1, top, top, 1 + magnitude(rng, 31), 1 + magnitude(rng, 31))


def steady(pages, refaulting, start=0, seconds=10, size=20000, kind=RANDOM, own=0):
    """Ten times a second, pages are taken and a fraction of as many come back."""
    for now in range(start, start + seconds * 1000, 100):
        yield visit(now, pages, size, own=own)
        yield refaults(now, round(pages * refaulting), kind)


@pytest.mark.parametrize("policy", POLICIES)
def test_heat_stays_on_the_scale_whatever_happens(play, policy):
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
        if kind == "v" and not rest[4]:
            scanned, reclaimed, _, activations, _, root, _ = rest
            share = reclaimed / scanned if scanned else None
            first = top if share is None else -2 if share >= 0.5 else -1 if share >= 0.25 else 1
            growth, seen = activations - seen, activations
            second = 1 if growth > reclaimed else -1 if growth == 0 and first > 0 else 0
            heat = 0 if root else min(max(heat + first + second, 0), top)
        yield heat


def test_rfc_is_the_published_scoring(play):
    for seed in SEEDS:
        rng = random.Random(seed)
        events = [rng.choice([DEFAULTS, random_tunables(rng)])]
        events += random_history(rng, root=int(seed % 10 == 0))
        assert play("rfc", events) == list(published_rule(events)), seed


def test_adaptive_heat_rises_with_refaults_only(play):
    for rng in map(random.Random, SEEDS):
        events = [random_tunables(rng), *random_history(rng)]
        heats = play("adaptive", events)
        for event, before, after in zip(events[1:], heats, heats[1:], strict=False):
            assert after <= before or event[0] == "r"


def test_adaptive_decay_depends_on_time_and_not_on_looks(play):
    for rng in map(random.Random, SEEDS):
        interval, step = rng.randint(1, 3000), rng.randint(1, 9)
        looks = sorted(rng.randrange(20 * interval) for _ in range(rng.randint(1, 50)))
        events = [("p", 4, 8, 100, interval, step), refaults(0, 1000), *(("l", t) for t in looks)]
        expected = [max(100 - now // interval * step, 0) for now in looks]
        assert play("adaptive", events)[2:] == expected


def test_adaptive_rates_by_the_share_of_pages_that_are_missed_at_any_scale(play):
    for rng in map(random.Random, SEEDS):
        scale = rng.randint(1, 50)
        rated = [
            play("adaptive", [DEFAULTS, *steady(1000 * scale, share, size=20000 * scale)])[-1]
            for share in (0, 0.03, 0.1, 0.25, 1)
        ]
        assert rated[0] == 0 < rated[1] < 4 <= rated[2] < 8 <= rated[3] < rated[4] == 12


def test_adaptive_keeps_a_loop_over_a_large_file_cold(play):
    for rng in map(random.Random, SEEDS):
        events = [DEFAULTS, *steady(rng.randint(32, 5000), 1, kind=SEQUENTIAL)]
        assert max(play("adaptive", events)) < 4


def test_adaptive_does_not_take_the_read_around_of_random_faults_for_a_stream(play):
    for rng in map(random.Random, SEEDS):
        events = [DEFAULTS, *steady(rng.randint(200, 5000), 1, kind=AROUND)]
        assert play("adaptive", events)[-1] >= 8


def test_adaptive_gives_nothing_for_refaults_that_an_own_limit_caused(play):
    for rng in map(random.Random, SEEDS):
        assert max(play("adaptive", [DEFAULTS, *steady(rng.randint(32, 5000), 1, own=1)])) == 0


def test_adaptive_follows_a_change_of_roles_within_three_seconds(play):
    for rng in map(random.Random, SEEDS):
        pages = rng.randint(200, 5000)
        cooled = [FROZEN, *steady(pages, 1), *steady(pages, 0, start=10_000, seconds=3)]
        heated = [FROZEN, *steady(pages, 0), *steady(pages, 1, start=10_000, seconds=1)]
        assert play("adaptive", cooled)[-1] < 8 <= play("adaptive", heated)[-1]


def probes(play, size, replaced=1, heap=0):
    """Each allowance of 4 s is taken in full, and a share of it is replaced by new pages."""
    events, allowances = [DEFAULTS, visit(0, 0, size, heap=heap)], []
    for now in range(60_000, 64_000, 200):
        allowances.append(play("adaptive", [*events, ("l", now)], column=1)[-1])
        size -= round(allowances[-1] * (1 - replaced))
        events.append(visit(now, allowances[-1], size, heap=heap))
    assert play("adaptive", events, column=1)[-1] < allowances[-1] / 2
    return allowances


def test_adaptive_probes_a_stream_gently_at_first_and_ever_harder_while_nothing_is_missed(play):
    for rng in map(random.Random, SEEDS):
        size = rng.randint(10_000, 10_000_000)
        allowances = probes(play, size)
        assert 0 < allowances[0] < size / 100
        assert allowances == sorted(allowances) and allowances[-1] > 4 * allowances[0]


@pytest.mark.parametrize("kind", [{"replaced": 0}, {"heap": 1}], ids=["idle", "heap"])
def test_adaptive_does_not_drain_what_is_no_stream_by_ever_harder_probes(play, kind):
    for rng in map(random.Random, SEEDS[:5]):
        allowances = probes(play, rng.randint(10_000, 10_000_000), **kind)
        assert max(allowances) == allowances[0] > 0


def rivalry(tenants):
    """Each (promptness, size) loses 64 pages ten times a second, and misses them all."""
    events = [DEFAULTS]
    for now in range(100, 8000, 100):
        for i, (promptness, size) in enumerate(tenants):
            events += [("m", i), visit(now, 64, size)]
            events += [refaults(now, 64, prompt=round(64 * promptness))]
    return events


def rivals(play, tenants, column=0):
    return play("adaptive", rivalry(tenants), column)[-3 * len(tenants) :][2::3]


def test_adaptive_keeps_a_memcg_warm_that_wants_its_pages_back_much_later_than_its_peer(play):
    for rng in map(random.Random, SEEDS):
        fast = rng.uniform(0.25, 1)
        tenants = [(fast, 20000), (fast / rng.uniform(4, 8), 20000)]
        assert rivals(play, tenants) == [12, 7]
        leader, outranked = rivals(play, tenants, column=2)
        assert leader < 20000 / 256 < outranked, "only the slower may be pressed"


def test_adaptive_shrinks_the_outranked_by_a_ration_and_takes_back_what_it_regains(play):
    events = rivalry([(0.8, 64000), (0.1, 64000)])

    def pressed(size):
        return play("adaptive", [*events, visit(7950, 0, size)], column=2)[-1]

    assert pressed(64000) == 64000 // 64
    assert pressed(66000) == 64000 // 64 + 2000
    assert pressed(62000) < 64000 / 256


def test_adaptive_offers_no_scrap_of_a_ration_for_the_walk_to_spin_on(play):
    events = [*rivalry([(0.8, 64000), (0.1, 64000)]), visit(7950, 0, 63005, scanned=9000)]
    assert play("adaptive", events, column=2)[-1] == 0


def test_adaptive_lets_no_brief_outlier_outrank_the_alike(play):
    """The first pages that a memcg loses can all be ones that it uses at once."""
    events, answers = [DEFAULTS], []
    for now in range(100, 12_000, 100):
        events += [("m", 0), visit(now, 64), refaults(now, 64, prompt=19)]
        answers += [len(events) - 1] if now > 3000 else []
        if now > 6000:
            events += [("m", 1), visit(now, 64), refaults(now, 64, prompt=64 if now < 7500 else 19)]
    heats = play("adaptive", events)
    assert {heats[i] for i in answers} == {12}


def test_adaptive_outranks_nobody_among_the_alike_however_slow(play):
    for rng in map(random.Random, SEEDS):
        slow = rng.uniform(0.05, 0.5)
        assert min(rivals(play, [(slow * rng.uniform(1, 2), 20000) for _ in range(6)])) == 12


def test_adaptive_lets_no_tiny_busy_memcg_outrank_the_alike(play):
    assert rivals(play, [(0.1, 20000), (0.1, 20000), (1, 200)]) == [12, 12, 12]


def test_adaptive_outranks_only_the_slowest_of_three_classes(play):
    assert rivals(play, [(1, 50000), (0.2, 50000), (0.03, 50000)]) == [12, 12, 7]


def test_adaptive_stops_outranking_a_memcg_that_is_starved(play):
    assert rivals(play, [(0.5, 20000), (0.05, 1000)]) == [12, 12]


def test_adaptive_waits_longer_to_probe_again_where_it_found_the_pages_in_use(play):
    def wait_ms(reclaimed):
        events = [DEFAULTS, visit(0, reclaimed, scanned=64)]
        looks = [("l", now) for now in range(200, 5000, 200)]
        return 200 * play("adaptive", events + looks, column=1)[2:].count(0)

    assert wait_ms(64) < 500 < 2000 < wait_ms(0) < 4000
