// SPDX-License-Identifier: GPL-2.0
/* Feeds events to the policy and the counters, under each heat_node's lock. */
#include <linux/mm.h>
#include <linux/timekeeping.h>

#include "guard.h"
#include "heat.h"
#include "stats.h"
#include "table.h"
#include "trace.h"
#include "tunables.h"
#include "watch.h"

/*
 * A page in use survives two scans before it can be taken. A memcg that gave nothing in
 * three scans of all its pages is barren: only tried now and then, or when it has grown.
 */
#define BARREN_SCANS	3
#define BARREN_RETRY	(HZ / 5)
#define DORMANT_RETRY	(30 * HZ)

/* The tunables and the time, as of one locked section */
struct rating_env {
	const struct heat_policy *policy;
	struct heat_params params;
	u64 now_ms;
};

/* Refaults of neighbouring pages: where they go on, and the page fault that began them */
struct refault_run {
	unsigned long next;
	unsigned long first_fault;
};

static DEFINE_PER_CPU(struct refault_run, cpu_run);

/* Nobody waits for a node's bit: a memcg that finds it taken is ranked at its next tick. */
static DECLARE_BITMAP(peers_busy, MAX_NUMNODES);
static struct heat_peers peers[MAX_NUMNODES];

static void env_read(struct rating_env *env)
{
	env->policy = heat_policy();
	heat_params_read(&env->params);
	env->now_ms = ktime_to_ms(ktime_get_coarse());
}

static void level_update(struct heat_node *node, const struct rating_env *env)
{
	u32 heat = node->rating.heat;
	enum heat_level level = heat_level_of(heat, &env->params);

	if (heat > env->params.max_heat)
		heat_guard_trip(HEAT_FALLBACK_INVARIANT, "a heat of %u is off the scale", heat);
	if (level == node->level)
		return;

	if (trace_memcg_heat_level_enabled())
		trace_memcg_heat_level(heat_table_cgroup_id(node), node->nid, heat, level,
				       node->level);
	node->level = level;
}

static void rating_lock(struct heat_node *node, struct rating_env *env)
	__acquires(&node->lock)
{
	u64 tick_ms;

	spin_lock(&node->lock);
	env_read(env);
	tick_ms = node->rating.tick_ms;
	env->policy->age(&node->rating, &env->params, env->now_ms);

	if (env->policy->rank && node->rating.tick_ms != tick_ms &&
	    !test_and_set_bit_lock(node->nid, peers_busy)) {
		env->policy->rank(&node->rating, &env->params, &peers[node->nid]);
		clear_bit_unlock(node->nid, peers_busy);
	}
}

static void rating_unlock(struct heat_node *node, const struct rating_env *env)
	__releases(&node->lock)
{
	level_update(node, env);
	spin_unlock(&node->lock);
}

struct heat_look heat_look(struct heat_node *node)
{
	struct heat_look look = { .level = HEAT_COLD };
	struct rating_env env;

	if (!node)
		return look;

	rating_lock(node, &env);
	look.heat = node->rating.heat;
	look.level = heat_level_of(look.heat, &env.params);
	if (env.policy->to_watch)
		look.to_watch = env.policy->to_watch(&node->rating);
	rating_unlock(node, &env);
	return look;
}

enum heat_override heat_override_of(const struct heat_node *node)
{
	return node ? READ_ONCE(node->override) : HEAT_OVERRIDE_NONE;
}

/* The override of the tree's @top sets nobody in the tree apart, and leaves the order to heat. */
enum heat_class heat_class(struct heat_node *node, enum heat_override top)
{
	enum heat_override override = heat_override_of(node);

	switch (override == top ? HEAT_OVERRIDE_NONE : override) {
	case HEAT_OVERRIDE_FIRST:
		return HEAT_CLASS_FIRST;
	case HEAT_OVERRIDE_LAST:
		return HEAT_CLASS_LAST;
	default:
		return HEAT_CLASS_COLD + heat_level(node);
	}
}

unsigned long heat_allowance(struct heat_node *node, unsigned long size, bool pressed)
{
	unsigned long pages = ULONG_MAX;
	struct rating_env env;

	if (!node)
		return pages;

	rating_lock(node, &env);
	if (env.policy->allowance)
		pages = env.policy->allowance(&node->rating, size, pressed);
	rating_unlock(node, &env);
	return pages;
}

/* 0 under a policy that has no use for refaults */
unsigned long heat_lately_taken(struct heat_node *node)
{
	struct rating_env env;
	unsigned long pages;

	if (!node)
		return 0;

	rating_lock(node, &env);
	pages = node->rating.taken;
	rating_unlock(node, &env);
	return pages;
}

/* When its time has come, a barren memcg gets @retry_budget to prove itself. */
bool heat_is_barren(struct heat_node *node, unsigned long size, unsigned long retry_budget)
{
	bool barren;

	if (!node || READ_ONCE(node->futile) < BARREN_SCANS * size)
		return false;

	spin_lock(&node->lock);
	barren = time_before(jiffies, node->retry_at);
	if (!barren)
		WRITE_ONCE(node->futile, BARREN_SCANS * size - min(size, retry_budget));
	spin_unlock(&node->lock);
	return barren;
}

/* Barren lately. A roster expects little of it for much longer than a walk does. */
bool heat_is_dormant(struct heat_node *node, unsigned long size)
{
	return node && READ_ONCE(node->futile) >= BARREN_SCANS * size &&
	       time_before(jiffies, READ_ONCE(node->retry_at) + DORMANT_RETRY);
}

/* The walk spent @budget in vain on a memcg that seemed to have @size pages to give. */
void heat_note_futile(struct heat_node *node, unsigned long budget, unsigned long size)
{
	if (!node)
		return;

	spin_lock(&node->lock);
	WRITE_ONCE(node->futile, min(node->futile + budget, BARREN_SCANS * size));
	WRITE_ONCE(node->retry_at, jiffies + BARREN_RETRY);
	spin_unlock(&node->lock);
}

void heat_note_fruitful(struct heat_node *node)
{
	if (!node)
		return;

	spin_lock(&node->lock);
	WRITE_ONCE(node->futile, 0);
	spin_unlock(&node->lock);
}

void heat_note_visit(struct heat_node *node, const struct heat_visit *visit)
{
	struct rating_env env;

	if (!node)
		return;

	rating_lock(node, &env);
	env.policy->visit(&node->rating, &env.params, visit);
	if (visit->reclaimed)
		WRITE_ONCE(node->futile, 0);
	rating_unlock(node, &env);
}

void heat_note_reclaimed(struct heat_node *node, enum heat_level level, unsigned long pages)
{
	heat_stat_add(HEAT_STAT_RECLAIMED + level, pages);
	if (!node || !pages)
		return;

	spin_lock(&node->lock);
	node->reclaimed[level] += pages;
	spin_unlock(&node->lock);
}

/*
 * The memcg's record follows one reader from batch to batch. The CPU's record follows a
 * batch while other readers in the memcg interleave theirs.
 */
static enum heat_refault_kind refault_kind(struct heat_node *node, struct folio *folio,
					   unsigned long position, unsigned long fault)
{
	struct refault_run *run = this_cpu_ptr(&cpu_run);
	bool follows = position == node->next_refault || position == run->next;

	if (folio_test_swapbacked(folio))
		return HEAT_REFAULT_RANDOM;

	run->next = position + folio_nr_pages(folio);
	node->next_refault = run->next;
	if (fault && fault == run->first_fault)
		return HEAT_REFAULT_AROUND;
	if (follows)
		return HEAT_REFAULT_SEQUENTIAL;

	run->first_fault = fault;
	return HEAT_REFAULT_RANDOM;
}

/*
 * Runs under RCU, which keeps the folio's memcg and its entry from being freed. @fault names
 * the page fault that reads the folio, if there is one.
 */
void heat_note_refault(struct folio *folio, unsigned long position, unsigned long fault)
{
	struct mem_cgroup *memcg = folio_memcg(folio);
	unsigned long pages = folio_nr_pages(folio);
	struct heat_node *node;
	struct rating_env env;

	heat_stat_add(HEAT_STAT_REFAULTED, pages);
	node = memcg ? heat_table_find(memcg, folio_nid(folio)) : NULL;
	if (!node)
		return;

	rating_lock(node, &env);
	if (env.policy->refault)
		env.policy->refault(&node->rating, &env.params, env.now_ms, pages,
				    refault_kind(node, folio, position, fault),
				    heat_watch_is_prompt(position));
	node->refaulted += pages;
	rating_unlock(node, &env);
}

/* Ages a copy: under the rfc policy a look changes heat, and a reader must not. */
void heat_snapshot(struct heat_node *node, struct heat_snapshot *snapshot)
{
	struct heat_rating rating;
	struct rating_env env;

	spin_lock(&node->lock);
	rating = node->rating;
	memcpy(snapshot->reclaimed, node->reclaimed, sizeof(snapshot->reclaimed));
	snapshot->refaulted = node->refaulted;
	spin_unlock(&node->lock);

	env_read(&env);
	env.policy->age(&rating, &env.params, env.now_ms);
	snapshot->heat = rating.heat;
	snapshot->level = heat_level_of(rating.heat, &env.params);
	snapshot->override = heat_override_of(node);
	snapshot->reason = env.policy->explain ? env.policy->explain(&rating, &env.params) : "none";
}

/* Ratings age lazily. This applies the present tunables to the past, before they change. */
void heat_settle_all(enum heat_settle how)
{
	struct mem_cgroup *memcg;
	struct rating_env env;
	int id, nid;

	for (id = 0; (memcg = heat_memcg_get_from(&id)); id++) {
		for_each_node(nid) {
			struct heat_node *node = heat_table_find(memcg, nid);

			if (!node)
				break;
			rating_lock(node, &env);
			if (how == HEAT_SETTLE_RESTART_DECAY)
				node->rating.decayed_ms = env.now_ms;
			else if (how == HEAT_SETTLE_FORGET)
				memset(&node->rating, 0, sizeof(node->rating));
			rating_unlock(node, &env);
		}
		css_put(&memcg->css);
		cond_resched();
	}
}
