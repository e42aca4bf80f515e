// SPDX-License-Identifier: GPL-2.0
/*
 * The order of victims, for the classic LRU and MGLRU alike.
 *
 * A stage is a series of passes around the tree, each scanning four times as deep as the
 * one before, until the stage's memcgs or its budget are used up. A walk that misses its
 * goal has made the stock pass over everyone, so the kernel's own escalation, up to the
 * OOM killer, never rests on a memcg that heat hid from it. The exception is an optional
 * request, from which nothing escalates: its stock pass leaves out the warm and the hot.
 */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/swap.h>

#include "livepatch/reclaim.h"
#include "heat.h"
#include "slab.h"
#include "stats.h"
#include "table.h"
#include "tunables.h"
#include "walk.h"

#define PRIORITY_STEP		2
/* At 0 the kernel takes itself to be near OOM, and ignores swappiness. */
#define DEEPEST_PRIORITY	1
/* A pass this deep shows that the level's easy page cache is running out. */
#define DIG_PRIORITY		4
/* About as many dentries, with their names, fill a page. */
#define OBJECTS_PER_PAGE	12
/* MGLRU takes a batch of 64 however few pages are asked for, which would drain the small. */
#define MIN_VISIT		8
#define MIN_STAGE_BUDGET	4096UL

static const enum heat_level stage_level[HEAT_NR_STAGES] = {
	[HEAT_STAGE_COLD] = HEAT_COLD,
	[HEAT_STAGE_COLD_PRESSED] = HEAT_COLD,
	[HEAT_STAGE_WARM] = HEAT_WARM,
	[HEAT_STAGE_WARM_PRESSED] = HEAT_WARM,
	[HEAT_STAGE_HOT] = HEAT_HOT,
};

static bool stage_presses(enum heat_stage stage)
{
	return stage == HEAT_STAGE_COLD_PRESSED || stage == HEAT_STAGE_WARM_PRESSED;
}

static struct heat_node *walk_node(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	return heat_table_find(memcg, walk->request->pgdat->node_id);
}

static void pass_end(struct heat_walk *walk)
{
	mem_cgroup_put(walk->position);
	mem_cgroup_put(walk->last);
	walk->position = NULL;
	walk->last = NULL;
}

/* By css, not by cgroup: a cgroup can have a dead memcg beside its present one. */
static bool in_tree(struct mem_cgroup *memcg, struct mem_cgroup *root)
{
	while (memcg && memcg != root)
		memcg = parent_mem_cgroup(memcg);
	return memcg;
}

/*
 * kswapd may need far less than its goal, and finds out only between visits. So a visit is
 * small at first, and then no larger than what each victim has been scanned for so far.
 */
static unsigned long visit_limit(const struct heat_walk *walk)
{
	unsigned long each = (walk->stage_budget - walk->budget) / max(walk->pass_turns, 1U);

	if (!current_is_kswapd())
		return ULONG_MAX;
	return max3(each, walk->request->goal / 8, SWAP_CLUSTER_MAX);
}

/* Resumes behind the stage's latest victim, whichever task chose it. */
static void pass_begin(struct heat_walk *walk, int priority)
{
	struct mem_cgroup *root = walk->request->root, *last = NULL;

	pass_end(walk);

	/* The ID may have gone to another cgroup. Any within the tree will do. */
	if (walk->home)
		last = heat_memcg_get(READ_ONCE(walk->home->cursor[walk->stage]));
	if (!in_tree(last, root)) {
		mem_cgroup_put(last);
		last = root;
		css_get(&last->css);
	}
	reclaim_protect_path(walk->request, last);

	css_get(&last->css);
	walk->last = last;
	walk->position = last;
	walk->wraps = 0;
	walk->priority = priority;
	walk->largest = 0;
	walk->pass_budget = walk->budget;
	walk->visit_limit = visit_limit(walk);
	walk->pass_turns = 0;
}

static struct mem_cgroup *pass_next(struct heat_walk *walk)
{
	struct cgroup_subsys_state *root = &walk->request->root->css;
	struct cgroup_subsys_state *css = &walk->position->css;

	/* A second wrap means that @last left the tree, as one that fails to go online does. */
	if (walk->wraps > 1 || (walk->wraps && walk->position == walk->last))
		return NULL;

	rcu_read_lock();
	do {
		css = css_next_descendant_pre(css, root);
		if (!css) {
			css = root;
			walk->wraps++;
		}
	} while (!css_tryget(css));
	rcu_read_unlock();

	mem_cgroup_put(walk->position);
	walk->position = mem_cgroup_from_css(css);
	/* For skipped memcgs too: their children derive their protection from theirs. */
	reclaim_protect(walk->request, walk->position);
	return walk->position;
}

/*
 * Where all the memory is hot, kswapd would raise its depth round by round, from visits of a
 * few pages on. Going to a useful depth at once saves those rounds. A boost does not swap,
 * so what it finds is no sign that all is hot.
 */
static int stock_priority(const struct heat_walk *walk)
{
	const struct reclaim_request *request = walk->request;
	unsigned long share;

	if (!current_is_kswapd() || request->boost || !walk->levels_seen ||
	    walk->largest_ever >= request->goal / 2)
		return request->priority;

	share = request->tree_pages / (request->goal / 4 + 1);
	return min(request->priority, max_t(int, ilog2(share | 1), DEF_PRIORITY / 2));
}

static void stage_begin(struct heat_walk *walk, enum heat_stage stage)
{
	if (stage_presses(stage) && !walk->held_back)
		stage++;
	if (stage == HEAT_STAGE_WARM &&
	    (walk->request->optional || !(walk->levels_seen & BIT(HEAT_WARM))))
		stage = HEAT_STAGE_STOCK;
	if (stage == HEAT_STAGE_HOT && !walk->spared_low)
		stage++;

	if (stage == HEAT_STAGE_STOCK)
		walk->stock_priority = stock_priority(walk);

	walk->stage = stage;
	walk->held_back = false;
	walk->budget = walk->stage_budget;
	if (stage < HEAT_NR_STAGES)
		pass_begin(walk, walk->request->priority);
}

static void pass_finished(struct heat_walk *walk)
{
	int priority = walk->priority - PRIORITY_STEP;

	/* The deepest pass repeats, as a first scan only finds out which pages are idle. */
	if (!walk->largest || !walk->budget ||
	    (walk->priority <= DEEPEST_PRIORITY && walk->budget == walk->pass_budget)) {
		stage_begin(walk, walk->stage + 1);
		return;
	}

	/* Leave out the passes too shallow for a single visit. */
	priority = min(priority, ilog2(walk->largest / MIN_VISIT | 1));
	pass_begin(walk, max(priority, DEEPEST_PRIORITY));
}

static bool plan_stock_turn(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	const struct reclaim_request *request = walk->request;

	if (request->optional && memcg != request->root &&
	    heat_level(walk_node(walk, memcg)) != HEAT_COLD)
		return false;

	/* The tree walk enforces memory.low itself, but the memcg LRU only defers a visit. */
	if (request->memcg_lru && !reclaim_unprotected_pages(request, memcg)) {
		walk->spared_low |= page_counter_read(&memcg->memory) > 0;
		return false;
	}

	walk->turn = (struct heat_turn) {
		.memcg = memcg,
		.priority = walk->stock_priority,
		.stock = true,
	};
	return true;
}

static bool plan_heat_turn(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	const struct reclaim_request *request = walk->request;
	struct heat_node *node = walk_node(walk, memcg);
	enum heat_level level = heat_level(node);
	bool dig = walk->priority <= DIG_PRIORITY;
	bool online = mem_cgroup_online(memcg);
	struct reclaim_supply supply;
	unsigned long limit, size, pages, slab = 0;
	int priority = walk->priority;

	walk->levels_seen |= BIT(level);
	if (level != stage_level[walk->stage])
		return false;

	limit = min3(reclaim_unprotected_pages(request, memcg), walk->budget / 2 + 1,
		     walk->visit_limit);
	if (!limit)
		return false;

	reclaim_supply(request, memcg, &supply);
	if (walk->untold < request->goal)
		slab = heat_slab_supply(request, memcg, node, supply.file + supply.anon);
	size = supply.file + supply.anon + slab;
	if (!size || heat_is_barren(node, size, walk->stage_budget / 2))
		return false;

	walk->largest_ever = max(walk->largest_ever, size);
	pages = dig || !supply.anon_spared ? size : size - supply.anon;
	if (walk->stage != HEAT_STAGE_HOT && online) {
		unsigned long allowance = heat_allowance(node, size, stage_presses(walk->stage));

		walk->held_back |= allowance <= pages >> priority;
		if (!allowance)
			return false;
		limit = min(limit, allowance);
	}
	walk->largest = max(walk->largest, size);
	if (online && !dig && pages >> priority < MIN_VISIT)
		return false;

	while (priority < DEF_PRIORITY && pages >> priority > limit)
		priority++;
	pages >>= priority;
	/* The kernel scrapes a dead memcg at any priority. */
	if (!pages && online)
		return false;

	walk->budget = heat_sub(walk->budget, pages);
	walk->pass_turns++;
	walk->turn = (struct heat_turn) {
		.memcg = memcg,
		.priority = priority,
		.dig = dig,
		.anon_only = dig && supply.file < supply.anon / 16,
		.slab = slab >> priority,
		.budget = pages,
		.size = size,
	};
	return true;
}

void heat_walk_begin(struct heat_walk *walk, const struct reclaim_request *request)
{
	unsigned long stock_pass = request->tree_pages >> request->priority;

	heat_walk_end(walk);
	walk->request = request;
	walk->home = walk_node(walk, request->root);
	/* Bounds the time that a level which gives nothing can add to a stall. */
	walk->stage_budget = max3(4 * stock_pass, 16 * request->goal, MIN_STAGE_BUDGET);

	heat_stat_add(HEAT_STAT_HEAT_WALKS, 1);
	stage_begin(walk, HEAT_STAGE_COLD);
}

/*
 * Returns the next victim, described in walk->turn, or NULL at the end. The first call
 * always finds one, since the stock stage offers the root. May sleep.
 */
struct mem_cgroup *heat_walk_next(struct heat_walk *walk)
{
	walk->turn.memcg = NULL;

	/* The kernel credits a dying task with pages that it never got, to let it go. */
	if ((walk->reclaimed || (walk->visited && fatal_signal_pending(current))) &&
	    reclaim_goal_met(walk->request))
		return NULL;

	if (heat_mode() != HEAT_MODE_ON)
		heat_walk_give_up(walk);

	while (walk->stage < HEAT_NR_STAGES) {
		struct mem_cgroup *memcg = walk->budget ? pass_next(walk) : NULL;

		if (!memcg) {
			pass_finished(walk);
		} else if (walk->stage == HEAT_STAGE_STOCK ? plan_stock_turn(walk, memcg) :
							     plan_heat_turn(walk, memcg)) {
			/* Scraps get a turn in every pass, and would pin the cursor. */
			if (walk->home && (walk->turn.stock || walk->turn.budget >= MIN_VISIT))
				WRITE_ONCE(walk->home->cursor[walk->stage], memcg->css.id);
			return memcg;
		}
		cond_resched();
	}
	return NULL;
}

void heat_walk_visited(struct heat_walk *walk, unsigned long scanned, unsigned long reclaimed)
{
	const struct heat_turn *turn = &walk->turn;

	walk->visited = true;
	walk->reclaimed += reclaimed;
	if (turn->stock)
		return;

	if (!reclaimed)
		heat_note_futile(walk_node(walk, turn->memcg), turn->budget, turn->size);
	heat_slab_defer(walk->home, scanned);
}

/*
 * Most objects are freed by RCU, and their pages come free only after a grace period. Unless
 * it is told of them, kswapd spends that time on the hot. Returns how many it was told of.
 */
unsigned long heat_walk_shrank_slab(struct heat_walk *walk, unsigned long objects,
				    unsigned long pages)
{
	struct heat_node *node = walk_node(walk, walk->turn.memcg);
	unsigned long expected = heat_sub(min(walk->turn.slab, objects / OBJECTS_PER_PAGE), pages);

	if (expected || pages)
		heat_note_fruitful(node);
	else if (!objects)
		heat_slab_note_futile(node, walk->turn.slab);

	walk->reclaimed += pages;
	if (!current_is_kswapd()) {
		walk->untold += expected + (mem_cgroup_is_root(walk->request->root) ? 0 : pages);
		return 0;
	}

	walk->reclaimed += expected;
	reclaim_expect(walk->request, expected);
	return expected;
}

/* Leaves out what remains of the stages before the stock pass. */
void heat_walk_give_up(struct heat_walk *walk)
{
	if (walk->stage < HEAT_STAGE_STOCK)
		stage_begin(walk, HEAT_STAGE_STOCK);
}

/* Safe to repeat. */
void heat_walk_end(struct heat_walk *walk)
{
	pass_end(walk);
	memset(walk, 0, sizeof(*walk));
}
