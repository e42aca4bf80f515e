// SPDX-License-Identifier: GPL-2.0
/*
 * The order of victims, for the classic LRU and MGLRU alike.
 *
 * A stage is a series of passes through the tree, each scanning four times as deep as the
 * one before, until the stage's memcgs or its budget are used up. A walk that misses its
 * goal has made the stock pass over everyone, so the kernel's own escalation, up to the
 * OOM killer, never rests on a memcg that heat hid from it. The exception is an optional
 * request, from which nothing escalates: its stock pass leaves out the warm and the hot.
 */
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/swap.h>

#include "livepatch/reclaim.h"
#include "guard.h"
#include "heat.h"
#include "inject.h"
#include "slab.h"
#include "stats.h"
#include "table.h"
#include "tree.h"
#include "tunables.h"
#include "walk.h"

#define PRIORITY_STEP		2
/* At 0 the kernel takes itself to be near OOM, and ignores swappiness. */
#define DEEPEST_PRIORITY	1
/* A pass this deep shows that the level's easy page cache is running out. */
#define DIG_PRIORITY		4
/* About as many dentries, with their names, fill a page. */
#define OBJECTS_PER_PAGE	12
/* A whole batch for less than this would drain the small. */
#define MIN_VISIT		8
/* The largest folio of page cache or of a heap, on x86 */
#define MAX_OVERDRAFT		512UL
#define MIN_STAGE_BUDGET	4096UL
#define MAX_FRUITLESS_NS	NSEC_PER_SEC

/* The classes from which a stage takes its victims */
static const struct {
	enum heat_class from, to;
} stage_classes[HEAT_NR_STAGES] = {
	[HEAT_STAGE_FIRST]		= { HEAT_CLASS_FIRST, HEAT_CLASS_FIRST },
	[HEAT_STAGE_COLD]		= { HEAT_CLASS_COLD, HEAT_CLASS_COLD },
	[HEAT_STAGE_COLD_PRESSED]	= { HEAT_CLASS_COLD, HEAT_CLASS_COLD },
	[HEAT_STAGE_WARM]		= { HEAT_CLASS_WARM, HEAT_CLASS_WARM },
	[HEAT_STAGE_WARM_PRESSED]	= { HEAT_CLASS_WARM, HEAT_CLASS_WARM },
	[HEAT_STAGE_ALL_BUT_LAST]	= { HEAT_CLASS_FIRST, HEAT_CLASS_HOT },
	[HEAT_STAGE_HOT]		= { HEAT_CLASS_FIRST, HEAT_CLASS_LAST },
};

static bool stage_presses(enum heat_stage stage)
{
	return stage == HEAT_STAGE_COLD_PRESSED || stage == HEAT_STAGE_WARM_PRESSED;
}

static struct heat_node *walk_node(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	return heat_table_find(memcg, walk->request->pgdat->node_id);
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

/* The roster's smallest size class that may get a turn at this depth */
static int least_order(const struct heat_walk *walk, int priority)
{
	if (walk->stage == HEAT_STAGE_STOCK)
		return priority;
	/* The smallest may be many. They can wait for a pressed stage, if one is to follow. */
	if (priority > DIG_PRIORITY || (walk->held_back && !stage_presses(walk->stage)))
		return priority + ilog2(MIN_VISIT);
	/* The classic LRU can round a share of one page down to none. */
	return priority + 1;
}

/* A pass that the order of levels or memory.low may hinge on does not rest on a hint. */
static bool pass_is_roll_call(const struct heat_walk *walk)
{
	if (walk->stage == HEAT_STAGE_STOCK)
		return walk->by_roster && walk->request->optional;
	return walk->by_roster && walk->stage <= HEAT_STAGE_WARM_PRESSED &&
	       !(walk->misled && walk->stage >= HEAT_STAGE_WARM);
}

/* Resumes behind the stage's latest victim, whichever task chose it. */
static void pass_begin(struct heat_walk *walk, int priority)
{
	bool stock = walk->stage == HEAT_STAGE_STOCK;

	if (pass_is_roll_call(walk)) {
		enum heat_class class = stock ? HEAT_CLASS_COLD : stage_classes[walk->stage].from;
		int order = least_order(walk, priority);

		heat_pass_by_roster(&walk->pass, walk->tree, class, order, stock);
		walk->largest = stock ? 0 : heat_roster_largest(walk->tree, class, order);
	} else {
		heat_pass_around(&walk->pass, walk->request->root,
				 walk->tree ? READ_ONCE(walk->tree->cursor[walk->stage]) : 0);
		walk->largest = 0;
	}

	walk->priority = priority;
	walk->pass_budget = walk->budget;
	walk->visit_limit = visit_limit(walk);
	walk->pass_turns = 0;
	walk->pass_prepaid = false;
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

	if (!current_is_kswapd() || request->boost || !walk->classes_seen ||
	    walk->largest_ever >= request->goal / 2)
		return request->priority;

	share = request->tree_pages / (request->goal / 4 + 1);
	return min(request->priority, max_t(int, ilog2(share | 1), DEF_PRIORITY / 2));
}

static bool stage_is_needless(const struct heat_walk *walk, enum heat_stage stage)
{
	switch (stage) {
	case HEAT_STAGE_FIRST:
		if (walk->by_roster)
			return !(walk->classes_seen & BIT(HEAT_CLASS_FIRST));
		return !heat_override_is_used(HEAT_OVERRIDE_FIRST);
	case HEAT_STAGE_COLD_PRESSED:
	case HEAT_STAGE_WARM_PRESSED:
		return !walk->held_back;
	case HEAT_STAGE_WARM:
		return walk->request->optional || !(walk->classes_seen & BIT(HEAT_CLASS_WARM));
	case HEAT_STAGE_ALL_BUT_LAST:
		return walk->request->optional || !(walk->classes_seen & BIT(HEAT_CLASS_LAST));
	case HEAT_STAGE_HOT:
		return walk->request->optional || !walk->spared_low;
	default:
		return false;
	}
}

static void stage_begin(struct heat_walk *walk, enum heat_stage stage)
{
	bool fell_short;

	for (; stage_is_needless(walk, stage); stage++)
		walk->held_back = false;

	if (stage == HEAT_STAGE_STOCK) {
		walk->stock_priority = stock_priority(walk);
		walk->covered = true;
	}
	fell_short = !walk->by_roster || (stage > HEAT_STAGE_COLD && !walk->request->optional);
	heat_roster_renew(walk->tree, walk->request->tree_pages, fell_short);

	walk->stage = stage;
	walk->held_back = false;
	walk->stage_prepaid = false;
	walk->budget = walk->stage_budget;
	if (stage < HEAT_NR_STAGES)
		pass_begin(walk, walk->request->priority);
}

/* The next level must not pay for turns that an overdraft has stood in for. */
static void stage_finished(struct heat_walk *walk)
{
	if (!walk->stage_prepaid) {
		stage_begin(walk, walk->stage + 1);
		return;
	}

	walk->ignore_overdrafts = true;
	walk->stage_prepaid = false;
	walk->budget = walk->stage_budget;
	pass_begin(walk, walk->request->priority);
}

static void pass_finished(struct heat_walk *walk)
{
	int priority = walk->priority - PRIORITY_STEP;

	/* Overdrafts run out twice as fast with each pass in which nobody else had a turn. */
	if (walk->pass_prepaid && !walk->pass_turns) {
		unsigned long limit = walk->visit_limit;

		walk->empty_passes++;
		pass_begin(walk, walk->priority);
		walk->visit_limit = limit;
		return;
	}
	walk->empty_passes = 0;

	/* The deepest pass repeats, as a first scan only finds out which pages are idle. */
	if (!walk->largest || !walk->budget ||
	    (walk->priority <= DEEPEST_PRIORITY && walk->budget == walk->pass_budget)) {
		stage_finished(walk);
		return;
	}

	/* Leave out the passes too shallow for a single visit. */
	priority = min(priority, ilog2(walk->largest / MIN_VISIT | 1));
	pass_begin(walk, max(priority, DEEPEST_PRIORITY));
}

static bool plan_stock_turn(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	const struct reclaim_request *request = walk->request;
	bool spared = request->optional &&
		      heat_class(walk_node(walk, memcg), walk->top) > HEAT_CLASS_COLD;

	if (memcg != request->root && (spared || heat_inject_skip(request->priority))) {
		walk->covered = false;
		return false;
	}

	/* The tree walk enforces memory.low itself, but the memcg LRU only defers a visit. */
	if (request->memcg_lru && !reclaim_unprotected_pages(request->root, memcg)) {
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

/* A visit cannot take less than a folio. One that took a large folio stands for the next too. */
static bool turn_is_prepaid(struct heat_walk *walk, struct heat_node *node, unsigned long pages)
{
	unsigned long overdraft = node ? READ_ONCE(node->overdraft) : 0;

	if (!overdraft || walk->ignore_overdrafts)
		return false;

	overdraft = heat_sub(overdraft, pages << walk->empty_passes);
	WRITE_ONCE(node->overdraft, overdraft);
	if (!overdraft)
		return false;

	walk->pass_prepaid = true;
	walk->stage_prepaid = true;
	heat_pass_hit(&walk->pass);
	return true;
}

static void note_overdraft(struct heat_node *node, unsigned long planned, unsigned long reclaimed)
{
	if (node && reclaimed > planned + RECLAIM_BATCH)
		WRITE_ONCE(node->overdraft, min(reclaimed - planned, MAX_OVERDRAFT));
}

static bool plan_heat_turn(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	const struct reclaim_request *request = walk->request;
	struct heat_node *node = walk_node(walk, memcg);
	enum heat_class class = heat_class(node, walk->top);
	bool dig = walk->priority <= DIG_PRIORITY;
	bool online = mem_cgroup_online(memcg);
	struct reclaim_supply supply;
	unsigned long limit, size, pages, slab = 0;
	int priority = walk->priority;

	/* The hot are not pressed for the sake of one that has nothing to lose. */
	if (class != HEAT_CLASS_LAST || (reclaim_unprotected_pages(request->root, memcg) &&
					 reclaim_takeable_pages(memcg, node->nid)))
		walk->classes_seen |= BIT(class);
	if (class < stage_classes[walk->stage].from || class > stage_classes[walk->stage].to) {
		walk->misled |= walk->by_roster && !walk->pass.last;
		/* One that has cooled since the survey was not called with its new level. */
		if (!walk->misled || class > stage_classes[walk->stage].to)
			return false;
	}

	limit = min3(reclaim_unprotected_pages(request->root, memcg), walk->budget / 2 + 1,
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
	if (walk->stage <= HEAT_STAGE_WARM_PRESSED && class != HEAT_CLASS_FIRST && online) {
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
	if (online && turn_is_prepaid(walk, node, max(pages, supply.batch)))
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

static bool plan_turn(struct heat_walk *walk, struct mem_cgroup *memcg)
{
	bool stock = walk->stage == HEAT_STAGE_STOCK;

	if (stock ? plan_stock_turn(walk, memcg) : plan_heat_turn(walk, memcg)) {
		/* Scraps get a turn in every pass, and would pin the cursor. */
		if (walk->tree && (stock || walk->turn.budget >= MIN_VISIT))
			WRITE_ONCE(walk->tree->cursor[walk->stage], memcg->css.id);
		return true;
	}

	heat_stat_add(HEAT_STAT_SKIPPED, 1);
	if (walk->misled || walk->pass.roll.stale)
		heat_roster_renew(walk->tree, walk->request->tree_pages, true);
	return false;
}

static u64 cpu_time_ns(void)
{
	return READ_ONCE(current->se.sum_exec_runtime);
}

/*
 * Bounds the CPU time that the order of heat can add to a stall, whatever uses it up. Long
 * visits are the kernel's work on an overloaded host, so only a long search is a strike.
 */
static void watch_time(struct heat_walk *walk, u64 search_began_ns)
{
	u64 now_ns = cpu_time_ns();

	if (!walk->progress_ns || walk->stage == HEAT_STAGE_STOCK ||
	    walk->stage == HEAT_NR_STAGES) {
		walk->progress_ns = now_ns;
	} else if (now_ns - walk->progress_ns > MAX_FRUITLESS_NS) {
		if (now_ns - search_began_ns > MAX_FRUITLESS_NS / 2)
			heat_guard_strike(HEAT_FALLBACK_WALK_TIME);
		stage_begin(walk, max_t(int, walk->stage + 1, HEAT_STAGE_STOCK));
	}
}

/* The walk has run out of victims, and the kernel is going to escalate. */
static void judge_failure(const struct heat_walk *walk)
{
	if (walk->covered || walk->request->optional)
		return;

	if (walk->request->last_chance)
		heat_guard_strike(HEAT_FALLBACK_PRIORITY_FLOOR);
	if (!walk->reclaimed)
		heat_guard_strike(HEAT_FALLBACK_NO_PROGRESS);
}

void heat_walk_begin(struct heat_walk *walk, const struct reclaim_request *request)
{
	unsigned long stock_pass = request->tree_pages >> request->priority;

	heat_walk_end(walk);
	walk->request = request;
	walk->tree = heat_tree_of(request->root, request->pgdat->node_id);
	walk->top = heat_override_of(walk_node(walk, request->root));
	walk->by_roster = heat_roster_applies(walk->tree);
	if (walk->by_roster)
		walk->classes_seen = BIT(HEAT_CLASS_COLD) | heat_roster_classes(walk->tree);
	/* Bounds the time that a level which gives nothing can add to a stall. */
	walk->stage_budget = max3(4 * stock_pass, 16 * request->goal, MIN_STAGE_BUDGET);

	heat_stat_add(HEAT_STAT_HEAT_WALKS, 1);
	stage_begin(walk, HEAT_STAGE_FIRST);
}

/*
 * Returns the next victim, described in walk->turn, or NULL at the end. The first call
 * always finds one, since the stock stage offers the root. May sleep.
 */
struct mem_cgroup *heat_walk_next(struct heat_walk *walk)
{
	u64 began_ns = cpu_time_ns();

	walk->turn.memcg = NULL;

	/* The kernel credits a dying task with pages that it never got, to let it go. */
	if ((walk->reclaimed || (walk->visited && fatal_signal_pending(current))) &&
	    reclaim_goal_met(walk->request))
		return NULL;

	if (heat_mode() != HEAT_MODE_ON)
		heat_walk_give_up(walk);

	watch_time(walk, began_ns);
	while (walk->stage < HEAT_NR_STAGES) {
		struct mem_cgroup *memcg = walk->budget ? heat_pass_next(&walk->pass) : NULL;

		if (!memcg)
			pass_finished(walk);
		else if (plan_turn(walk, memcg))
			return memcg;
		cond_resched();
		watch_time(walk, began_ns);
	}
	judge_failure(walk);
	return NULL;
}

static void note_progress(struct heat_walk *walk, unsigned long pages)
{
	walk->reclaimed += pages;
	if (pages) {
		heat_pass_hit(&walk->pass);
		walk->progress_ns = 0;
	}
}

void heat_walk_visited(struct heat_walk *walk, unsigned long scanned, unsigned long reclaimed)
{
	const struct heat_turn *turn = &walk->turn;
	struct heat_node *node;

	walk->visited = true;
	note_progress(walk, reclaimed);
	if (turn->stock)
		return;

	node = walk_node(walk, turn->memcg);
	/* The scraps of a dead memcg have no budget, and are scanned whole. */
	if (!reclaimed)
		heat_note_futile(node, turn->budget ?: turn->size, turn->size);
	note_overdraft(node, turn->budget, reclaimed);
	heat_slab_defer(walk->tree, scanned);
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

	note_progress(walk, pages);
	if (!current_is_kswapd()) {
		walk->untold += expected + (mem_cgroup_is_root(walk->request->root) ? 0 : pages);
		return 0;
	}

	note_progress(walk, expected);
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
	heat_pass_end(&walk->pass);
	memset(walk, 0, sizeof(*walk));
}
