// SPDX-License-Identifier: GPL-2.0
/*
 * Who in a large tree has pages to give, by level and by size, so that a walk need not look
 * at the rest.
 *
 * Nothing tells the module when a memcg grows, or when its heat decays. So a worker surveys
 * the tree while it is being reclaimed from, and publishes the result under RCU. A roster is
 * a hint: it holds IDs and no references, and the walk checks each memcg that it calls.
 */
#include <linux/log2.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "livepatch/reclaim.h"
#include "heat.h"
#include "inject.h"
#include "roster.h"
#include "slab.h"
#include "stats.h"
#include "table.h"
#include "tree.h"

/* A tree of no more cgroups is cheap to go around, which also leaves nothing to be stale. */
#define SMALL_TREE		64
/* A roll call gives up on a ring of the reluctant after so many in a row that gave nothing. */
#define MAX_MISSES		16
#define NR_ORDERS		32
/* Each size class has a ring for the willing, and below it one for the reluctant. */
#define NR_RINGS		(2 * NR_ORDERS)
/* A walk's first pass may leave out the memcgs with fewer pages. */
#define MIN_FIRST_PASS		BIT(DEF_PRIORITY + 3)

/* Between surveys: while the roster serves, and per so many cgroups once it falls short */
#define SURVEY_REST		(5 * HZ)
#define SHORT_REST		(HZ / 5)
#define SHORT_REST_CGROUPS	2500

/* A roll call resumes behind @latest, whichever task called it. */
struct ring {
	u32 count;
	u32 latest;
};

/* A memcg is in two rings at most: one for its class, and one for its slab. */
struct slot {
	int id;
	u32 next[2];
};

struct heat_roster {
	struct rcu_head rcu;
	size_t size;
	unsigned long serial;
	unsigned long made_at;
	/* A bit for each list that has a member */
	unsigned int lists;
	struct ring rings[HEAT_ROSTER_SLAB + 1][NR_RINGS];
	struct slot slots[];
};

static struct workqueue_struct *survey_queue;

static u32 *link_after(struct heat_roster *roster, int list, u32 slot)
{
	return &roster->slots[slot].next[list == HEAT_ROSTER_SLAB];
}

static void ring_add(struct heat_roster *roster, int list, unsigned long pages, bool willing,
		     u32 slot)
{
	struct ring *ring;

	if (!pages)
		return;

	roster->lists |= BIT(list);
	ring = &roster->rings[list][2 * min_t(int, ilog2(pages), NR_ORDERS - 1) + willing];
	*link_after(roster, list, slot) = slot;
	if (ring->count++)
		swap(*link_after(roster, list, slot), *link_after(roster, list, ring->latest));
	ring->latest = slot;
}

/* Or the first in tree order would pay first after each survey. */
static void rings_spin(struct heat_roster *roster)
{
	int list, rank;

	for (list = 0; list <= HEAT_ROSTER_SLAB; list++) {
		for (rank = 0; rank < NR_RINGS; rank++) {
			struct ring *ring = &roster->rings[list][rank];
			u32 steps = ring->count ? get_random_u32() % ring->count : 0;

			while (steps--)
				ring->latest = *link_after(roster, list, ring->latest);
		}
	}
}

/* Returns whether the memcg has anything to give, and so took the slot. */
static bool enroll(struct heat_roster *roster, u32 slot, const struct heat_tree *tree,
		   struct mem_cgroup *memcg)
{
	bool online = mem_cgroup_online(memcg), willing;
	unsigned long pages, slab = 0, unprotected;
	struct heat_node *node;
	enum heat_class class;

	reclaim_protect(tree->root, memcg);
	unprotected = reclaim_unprotected_pages(tree->root, memcg);
	if (!unprotected)
		return false;

	node = heat_table_find(memcg, tree->nid);
	class = heat_class(node, heat_override_of(heat_table_find(tree->root, tree->nid)));
	/* The top has its slab shrunk in any case, and a dead memcg's has gone to its parent. */
	if (online && memcg != tree->root)
		slab = reclaim_slab_pages(memcg, tree->nid);
	pages = reclaim_takeable_pages(memcg, tree->nid);
	if (heat_slab_is_supply(memcg, slab, pages, READ_ONCE(tree->pages)))
		pages += slab;
	pages = min(pages, unprotected);

	willing = !heat_is_dormant(node, pages);
	if (online) {
		willing &= class == HEAT_CLASS_FIRST || heat_allowance(node, pages, true) >= pages;
	} else if (pages && pages < MIN_FIRST_PASS) {
		/* The dead are scraped in every pass, unless what they hold is pinned. */
		pages = willing ? ULONG_MAX : 0;
		willing = false;
	}

	roster->slots[slot].id = memcg->css.id;
	ring_add(roster, class, pages, willing, slot);
	ring_add(roster, HEAT_ROSTER_SLAB, slab, true, slot);
	return pages || slab;
}

static struct heat_roster *roster_alloc(unsigned int capacity)
{
	struct heat_roster *roster;
	size_t size = PAGE_ALIGN(struct_size(roster, slots, capacity));

	if (heat_inject_enomem())
		return NULL;

	/* Not kvmalloc(), which would start high-order reclaim on a host that is short already. */
	roster = __vmalloc(size, GFP_KERNEL | __GFP_ZERO | __GFP_NORETRY | __GFP_NOWARN);
	if (roster) {
		roster->size = size;
		heat_stat_add(HEAT_STAT_TABLE_BYTES, size);
	}
	return roster;
}

/* Only the tree's work item calls this, or whoever frees the tree. */
static void roster_publish(struct heat_tree *tree, struct heat_roster *roster)
{
	struct heat_roster *old = rcu_replace_pointer(tree->roster, roster, true);

	if (old) {
		heat_stat_add(HEAT_STAT_TABLE_BYTES, -old->size);
		kvfree_rcu(old, rcu);
	}
}

static void survey_work_fn(struct work_struct *work)
{
	struct heat_tree *tree = container_of(work, struct heat_tree, survey);
	u32 capacity = max(heat_tree_size(tree->root), tree->members) + SMALL_TREE;
	u32 slot = 0;
	struct mem_cgroup *memcg = NULL;
	struct heat_roster *roster;

	WRITE_ONCE(tree->surveyed_at, jiffies);
	roster = roster_alloc(capacity);
	if (roster) {
		tree->members = 0;
		while ((memcg = heat_tree_step(tree->root, memcg))) {
			tree->members++;
			if (slot < capacity)
				slot += enroll(roster, slot, tree, memcg);
			cond_resched();
		}

		rings_spin(roster);
		roster->serial = ++tree->surveys;
		roster->made_at = jiffies;
		roster_publish(tree, roster);
		heat_stat_add(HEAT_STAT_SURVEYS, 1);
	}
	WRITE_ONCE(tree->surveyed_at, jiffies);
	/* The tree may be freed from here on. */
	css_put(&tree->root->css);
}

static unsigned long survey_rest(unsigned int size, bool fell_short)
{
	return max_t(unsigned long, SHORT_REST * DIV_ROUND_UP(size, SHORT_REST_CGROUPS),
		     fell_short ? 0 : SURVEY_REST);
}

/* Starts a survey if one is due. The caller holds a reference to the tree's root. */
void heat_roster_renew(struct heat_tree *tree, unsigned long tree_pages, bool fell_short)
{
	unsigned int size = tree ? heat_tree_size(tree->root) : 0;

	if (size <= SMALL_TREE || work_pending(&tree->survey) ||
	    jiffies - READ_ONCE(tree->surveyed_at) < survey_rest(size, fell_short))
		return;

	WRITE_ONCE(tree->pages, tree_pages);
	css_get(&tree->root->css);
	if (!queue_work(survey_queue, &tree->survey))
		css_put(&tree->root->css);
}

/*
 * Not if it is left over from an earlier shortage. A tree that once has a roster keeps one
 * all the same, so the functions below always find it.
 */
bool heat_roster_applies(struct heat_tree *tree)
{
	unsigned int size = tree ? heat_tree_size(tree->root) : 0;
	struct heat_roster *roster;
	bool fresh;

	if (size <= SMALL_TREE)
		return false;

	rcu_read_lock();
	roster = rcu_dereference(tree->roster);
	fresh = roster && jiffies - roster->made_at < 2 * survey_rest(size, false);
	rcu_read_unlock();
	return fresh;
}

/* A bit for each class that has anything to give */
unsigned int heat_roster_classes(struct heat_tree *tree)
{
	unsigned int lists;

	rcu_read_lock();
	lists = rcu_dereference(tree->roster)->lists;
	rcu_read_unlock();
	return lists & ~BIT(HEAT_ROSTER_SLAB);
}

/* About the size of the list's largest memcg below 2^@below_order pages, or 0 */
unsigned long heat_roster_largest(struct heat_tree *tree, int list, int below_order)
{
	int rank = 2 * min(below_order, NR_ORDERS) - 1;
	const struct ring *rings;

	rcu_read_lock();
	rings = rcu_dereference(tree->roster)->rings[list];
	while (rank >= 0 && !rings[rank].count)
		rank--;
	rcu_read_unlock();
	return rank < 0 ? 0 : BIT(rank / 2);
}

void heat_roll_begin(struct heat_roll *roll, struct heat_tree *tree, int list, int min_order)
{
	*roll = (struct heat_roll) {
		.tree = tree,
		.list = list,
		.rank = NR_RINGS,
		.min_rank = 2 * max(min_order, 0),
	};
}

/* Returns whether there is a ring left. */
static bool roll_descend(struct heat_roll *roll, const struct ring *rings)
{
	while (roll->rank > roll->min_rank) {
		roll->left = rings[--roll->rank].count;
		roll->slot = READ_ONCE(rings[roll->rank].latest);
		roll->misses = 0;
		if (roll->left)
			return true;
	}
	return false;
}

/* Gets the next memcg, which counts as a miss until the caller clears roll->misses. */
struct mem_cgroup *heat_roll_next(struct heat_roll *roll)
{
	struct mem_cgroup *memcg = NULL;
	struct heat_roster *roster;
	struct ring *rings;

	rcu_read_lock();
	roster = rcu_dereference(roll->tree->roster);
	rings = roster->rings[roll->list];
	/* A slot means nothing in another roster. */
	if (roll->left && roll->serial != roster->serial) {
		roll->left = min(roll->left, rings[roll->rank].count);
		roll->slot = READ_ONCE(rings[roll->rank].latest);
	}
	roll->serial = roster->serial;

	while (!memcg) {
		bool willing = roll->rank % 2;

		if ((!roll->left || (!willing && roll->misses >= MAX_MISSES)) &&
		    !roll_descend(roll, rings))
			break;

		roll->left--;
		roll->slot = *link_after(roster, roll->list, roll->slot);
		WRITE_ONCE(rings[roll->rank].latest, roll->slot);
		/* So many of the willing in a row have nothing, that the roster is out of date. */
		roll->stale |= ++roll->misses > MAX_MISSES;
		memcg = heat_tree_get(roll->tree->root, roster->slots[roll->slot].id);
	}
	rcu_read_unlock();
	return memcg;
}

void heat_roster_attach(struct heat_tree *tree)
{
	INIT_WORK(&tree->survey, survey_work_fn);
	tree->surveyed_at = jiffies - MAX_JIFFY_OFFSET;
}

void heat_roster_detach(struct heat_tree *tree)
{
	roster_publish(tree, NULL);
}

int heat_rosters_init(void)
{
	survey_queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	return survey_queue ? 0 : -ENOMEM;
}

/* Waits for the surveys. No walk may be left that could start another. */
void heat_rosters_exit(void)
{
	destroy_workqueue(survey_queue);
}
