# SPDX-License-Identifier: GPL-2.0
"""The policy and the walk in a closed loop, on hosts that no guest can be."""

from dataclasses import replace
from statistics import mean

import pytest

from ..bench.model import HOSTS, WITHOUT_ORACLE, Host, Pool, Tenant, idle, service, stream, used

pytestmark = pytest.mark.xdist_group("model")
TERABYTE_MB = 2**20
# Below this share of its touches, a tenant's misses only show that it needs its pages.
NOISE = 0.002


def gap_closed(host):
    stock, oracle, heat = map(host.requests_per_s, ("stock", "oracle", "heat"))
    assert oracle > 1.1 * stock
    return (heat - stock) / (oracle - stock)


@pytest.mark.parametrize("name", [n for n in HOSTS if n not in [*WITHOUT_ORACLE, "roles"]])
def test_heat_closes_the_gap_to_the_oracle(name):
    assert gap_closed(HOSTS[name]) > 0.97


@pytest.mark.parametrize("name", [n for n in HOSTS if n != "roles"])
@pytest.mark.parametrize("scale", [Host.larger, Host.slower], ids=["larger", "slower"])
def test_a_thousandfold_scale_changes_no_tenants_miss_rate(name, scale):
    small, large = HOSTS[name].run("heat"), scale(HOSTS[name], 1000).run("heat")
    # Which of several equal tenants is sampled first is chance, so they are taken together.
    for kind in set(HOSTS[name].tenants):
        equals = [i for i, tenant in enumerate(HOSTS[name].tenants) if tenant == kind]
        before, after = (mean(run[i].miss_share for i in equals) for run in (small, large))
        assert after == pytest.approx(before, rel=0.05, abs=NOISE)


def test_a_change_of_roles_costs_no_more_on_a_slower_host_whatever_its_size():
    """The sampler's beat in each second gives a slow host more samples in a turnover."""
    roles = HOSTS["roles"]
    small, slower, larger = (
        [mean(outcome.miss_share for outcome in run[i : i + 3]) for i in (0, 3)]
        for run in (host.run("heat") for host in (roles, roles.slower(1000), roles.larger(1000)))
    )
    assert larger == pytest.approx(slower, rel=0.05, abs=NOISE)
    assert all(after <= before + NOISE for before, after in zip(small, slower, strict=True))


def terabyte():
    databases = [Tenant(Pool(60_000, 60_000 * 256 / (3 * 3600)), hot=True)] * 10
    tenants = [*databases, *[idle(30)] * 9990, stream(100, mb=50 * TERABYTE_MB)]
    return Host(tenants, TERABYTE_MB, 1e-3, 6 * 3600, 3 * 3600)


def test_a_terabyte_of_ten_thousand_cgroups_with_reuse_over_hours():
    assert gap_closed(terabyte()) > 0.97


def test_the_module_takes_under_32_mb_of_that_terabyte():
    assert terabyte().run("heat")[0].module_bytes < 32e6


def test_a_crowd_of_idle_cgroups_pays_for_a_service_that_grows():
    late = replace(stream(31.25, 300), start_s=1)
    *crowd, grown = Host([*[idle(1)] * 400, late], settle_s=40).run("heat")
    assert grown.mb > 299
    assert sum(outcome.mb for outcome in crowd) > 120


@pytest.mark.parametrize("pause_ms", [4, 16, 400])
def test_nobody_is_singled_out_among_the_alike(pause_ms):
    tenants = [service(60, pause_ms * factor) for factor in (1, 1, 1.2, 1.5, 1.5, 1.8, 2, 2)]
    host = Host(tenants, settle_s=pause_ms, measure_s=pause_ms)
    for stock, heat in zip(host.run("stock"), host.run("heat"), strict=True):
        assert heat.mb == pytest.approx(stock.mb, rel=0.05)


def test_a_tiny_busy_cgroup_does_not_upset_the_alike():
    host = Host([service(250, 16), service(250, 16), service(1, 1)], settle_s=60)
    first, second, _ = host.run("heat")
    assert first.mb == pytest.approx(second.mb, rel=0.05)


def test_the_warm_share_a_loss_as_on_stock_and_not_by_ending_up_equal():
    warm = [service(300, 40), service(100, 40 * 3)]
    # A size is that of one moment, and they wander by a few MB.
    runs = [Host([service(150, 1), *warm], settle_s=s).run("heat") for s in range(480, 640, 20)]
    large, small = Host(warm, 430 - 150, settle_s=400, measure_s=100).run("stock")
    assert min(run[0].mb for run in runs) > 148
    sizes = [mean(run[i].mb for run in runs) for i in (1, 2)]
    assert sizes == pytest.approx([large.mb, small.mb], rel=0.04)


def test_a_crowd_with_nothing_but_fresh_pages_brings_about_no_further_surveys():
    host = Host([service(200, 1), *[service(100, 8)] * 3, *[stream(1)] * 20]).larger(10)
    assert host.run("heat")[0].surveys_per_turnover < 300


def test_those_who_are_drained_for_one_that_goes_last_share_the_loss():
    """Their sizes swing, so what each holds at one moment is chance."""
    host = Host([replace(service(400, 1), last=True), *[service(100)] * 4], measure_s=180)
    hits = [1 - outcome.miss_share for outcome in host.larger(10).run("heat")[1:]]
    assert min(hits) > 0.5 * max(hits)


def test_the_slowest_of_three_classes_pays():
    host = Host([service(150, 1), service(150, 6), service(200, 60)], settle_s=120, measure_s=60)
    fast, middle, slow = host.run("heat")
    assert min(fast.mb, middle.mb) > 148 and slow.mb < 135


@pytest.mark.parametrize("loop_mb", [220, 240, 400])
def test_a_loop_that_cannot_fit_earns_nothing_by_growing(loop_mb):
    reader, _ = Host([service(100, 10), stream(50, loop_mb)], 200, settle_s=60).run("heat")
    assert reader.mb > 98


@pytest.mark.parametrize("loop_mb", [80, 120])
def test_a_quick_loop_that_fits_and_waits_for_its_misses_stays_in_memory(loop_mb):
    tenants = [service(200, 8), stream(loop_mb, loop_mb, waits=1 / 4)]
    _, loop = Host(tenants, 200, settle_s=30).run("heat")
    assert loop.mb > loop_mb - 2


@pytest.mark.parametrize("factor", [1, 1000])
def test_a_paced_loop_wins_no_memory_from_a_reader_that_waits(factor):
    """The loop wants each of its pages six times as often."""
    host = Host([service(150, 8), stream(80, 120)], 200, settle_s=30).larger(factor)
    assert host.run("heat")[0].mb > 148 * factor


def test_a_cgroup_that_has_gone_idle_gives_way():
    gone = replace(service(150, 1), stop_s=20)
    assert Host([gone, service(400, 16)], settle_s=200).run("heat")[0].mb < 50


def test_the_newly_busy_take_over_from_the_newly_idle():
    roles = replace(HOSTS["roles"], settle_s=10, measure_s=15)
    assert all(outcome.mb > 99 for outcome in roles.run("heat")[:3])
    assert all(outcome.mb < 95 for outcome in roles.run("stock")[:3])


def test_a_stream_pays_before_an_idle_cgroup_that_may_wake():
    asleep, _ = Host([idle(300), replace(stream(100), start_s=15)], settle_s=60).run("heat")
    assert asleep.mb > 297


def test_a_service_that_is_doing_well_reads_as_hot():
    *services, backup = replace(HOSTS["backup"], settle_s=300).run("heat")
    assert min(outcome.heat for outcome in services) >= 8 and backup.heat == 0


@pytest.mark.parametrize("factor", [1, 1000])
def test_a_service_that_never_lost_a_page_reads_as_hot(factor):
    tenants = [service(90), Tenant(heap=used(90)), idle(100)]
    *services, unused = Host(tenants, settle_s=60).larger(factor).run("heat")
    assert [outcome.mb for outcome in services] == pytest.approx([90 * factor] * 2)
    assert min(outcome.heat for outcome in services) >= 8 > unused.heat


@pytest.mark.parametrize("factor", [1, 1000])
@pytest.mark.parametrize("quick_swap", [False, True])
def test_a_service_with_a_heap_that_starts_beside_idle_cache_gets_its_cache(quick_swap, factor):
    swap_s = 10e-6 if quick_swap else 1e-3
    host = replace(HOSTS["newcomer"], quick_swap=quick_swap, swap_s=swap_s, settle_s=45)
    _, newcomer = host.larger(factor).run("heat")
    assert min(newcomer.cache.mb, newcomer.heap.mb) > 148 * factor


@pytest.mark.parametrize("factor", [1, 1000])
def test_a_service_that_restarts_is_not_swapped_beside_idle_cache(factor):
    pools = used(60, resident=False), used(100, 1, resident=False)
    restarting = Tenant(*pools, start_s=5, period_s=10, work_s=9, exits=True)
    host = Host([idle(300), restarting, stream(20)], settle_s=40, measure_s=3).larger(factor)
    outcome = host.run("heat")[1]
    assert not outcome.swapped and outcome.miss_share < NOISE


@pytest.mark.parametrize("factor", [1, 1000])
def test_a_collectors_heap_is_not_swapped_for_a_job_that_does_not_fit(factor):
    collector = Tenant(heap=Pool(70, 70 * 256 / 0.1, in_order=True), period_s=5, work_s=0.1)
    job = Tenant(used(220, resident=False), start_s=10)
    host = Host([collector, job], 256, settle_s=60, swap_s=1e-3).larger(factor)
    assert not host.run("heat")[0].swapped


@pytest.mark.parametrize("factor", [1, 1000])
def test_a_few_of_many_alike_workers_on_slow_swap_starve_for_a_gain(factor):
    host = HOSTS["workers"].larger(factor)
    assert host.requests_per_s("heat") > 1.2 * host.requests_per_s("stock")
    starved = [outcome for outcome in host.run("heat") if outcome.miss_share > 0.05]
    assert 0 < len(starved) <= len(host.tenants) / 4


def test_crumbs_of_cheap_cache_do_not_hide_alike_workers_from_the_walk():
    workers = HOSTS["workers"]
    crumbs = Tenant(replace(used(4, 100), waits=0.05))
    host = replace(workers, tenants=[*workers.tenants, crumbs])
    assert host.requests_per_s("heat") > 1.2 * host.requests_per_s("stock")


def test_silence_orders_pools_by_age():
    ended = [replace(service(100, 1), stop_s=stop_s) for stop_s in (10, 460, 595)]
    late = Tenant(used(250, 1, resident=False), start_s=600)
    oldest, older, old, _ = Host([*ended, late], disk_s=20e-6, settle_s=610).run("heat")
    assert oldest.mb < 10 and older.mb < 90 and old.mb > 99


def test_swappiness_decides_between_a_heap_and_cache_that_are_alike():
    def heap_mb(swappiness):
        tenants = [Tenant(heap=used(250), swappiness=swappiness), service(250)]
        return Host(tenants, settle_s=60).run("heat")[0].mb

    assert heap_mb(0) == 250 and heap_mb(60) > 248 and heap_mb(199) < 185


def test_each_tree_has_its_own_price():
    inside = [replace(service(mb, ms), in_parent=True) for mb, ms in [(60, 1), (150, 10)]]
    outside = [service(100, 60), service(250, 3000)]
    host = Host([*inside, *outside], parent_mb=160, settle_s=200, measure_s=60)
    fast, squeezed, spared, slow = host.run("heat")
    assert fast.mb > 59 and squeezed.mb < 101 and spared.mb > 98 and slow.mb < 175
    assert squeezed.price > spared.price + 3 * 16
    assert squeezed.cache.value > spared.cache.value
    assert squeezed.heat < 8 <= spared.heat


def beside_an_idle_heap(in_parent, **host):
    """Returns what becomes of that heap, and of the reader that needs its room."""
    tenants = [Tenant(heap=Pool(150)), Tenant(used(200, 1, resident=False), start_s=300)]
    tenants = [replace(tenant, in_parent=in_parent) for tenant in tenants]
    return Host(tenants, settle_s=330, **host).run("heat")


def test_a_task_at_a_parents_limit_leaves_slow_swap_to_the_worker():
    heap, reader = beside_an_idle_heap(True, parent_mb=300)
    assert heap.swapped_by_worker and not heap.swapped_by_tasks and reader.mb > 198


def test_a_task_in_direct_reclaim_leaves_slow_swap_to_kswapd():
    heap, reader = beside_an_idle_heap(False, mb=300, awaited=0.5)
    assert heap.swapped_by_kswapd and not heap.swapped_by_tasks and reader.mb > 198


def test_a_waiting_task_swaps_where_that_is_quick():
    heap, reader = beside_an_idle_heap(True, parent_mb=300, quick_swap=True, swap_s=10e-6)
    assert heap.swapped_by_tasks and not heap.swapped_by_worker and reader.mb > 198


@pytest.mark.parametrize("name", HOSTS)
def test_the_guard_leaves_a_sound_order_alone(name):
    assert not any(outcome.harmed_at for outcome in HOSTS[name].run("heat"))


@pytest.mark.parametrize("factor", [1, 1000])
@pytest.mark.parametrize("name", ["backup", "rescan", "idle", "equal", "skewed", "capped"])
def test_no_busy_tenant_is_much_slower_than_on_stock(name, factor):
    host = replace(HOSTS[name], settle_s=30).larger(factor)
    for before, after in zip(host.run("stock"), host.run("heat"), strict=True):
        assert after.touches_per_s >= 0.95 * before.touches_per_s


def test_idle_memory_is_not_spared_for_lack_of_evidence():
    unused, *_ = Host([idle(150), service(170), service(170)], settle_s=90).run("heat")
    assert unused.mb < 130


def test_the_guard_steps_back_from_scanning_in_vain():
    host = Host([service(90)] * 4 + [replace(stream(100), stubborn=0.98)])
    assert [bool(outcome.harmed_at) for outcome in host.run("heat")] == [False] * 4 + [True]
