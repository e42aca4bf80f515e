// SPDX-License-Identifier: GPL-2.0
/*
 * The side table, from a memcg to its state on each node.
 *
 * An entry names its memcg by css.id, which lasts as long as the memcg does, and by
 * css.serial_nr, which tells it from a later owner of that ID. It holds no reference.
 */
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "livepatch/memcgs.h"
#include "inject.h"
#include "stats.h"
#include "table.h"
#include "tree.h"

struct heat_entry {
	struct hlist_node link;
	u64 serial_nr;
	struct heat_lruvec nodes[];
};

static DEFINE_HASHTABLE(entries, 12);
/* Serializes writers. Reclaim only reads, under RCU. */
static DEFINE_MUTEX(entries_mutex);
/* kmalloc() would round an entry up to nearly twice its size on some hosts. */
static struct kmem_cache *entry_cache;

static struct heat_entry *entry_find(struct mem_cgroup *memcg)
{
	struct heat_entry *entry;

	rcu_read_lock();
	hash_for_each_possible_rcu(entries, entry, link, memcg->css.id)
		if (entry->nodes->id == memcg->css.id && entry->serial_nr == memcg->css.serial_nr)
			break;
	rcu_read_unlock();
	return entry;
}

static void entry_free(struct rcu_head *rcu)
{
	kmem_cache_free(entry_cache, container_of(rcu, struct heat_entry, nodes[0].rcu));
}

static void entry_drop(struct heat_entry *entry)
{
	int nid;

	/* Whoever uses a tree holds a reference to its root. */
	for_each_node(nid) {
		if (entry->nodes[nid].tree)
			heat_stat_add(HEAT_STAT_TABLE_BYTES, -sizeof(struct heat_tree));
		kfree(entry->nodes[nid].tree);
	}
	hash_del_rcu(&entry->link);
	heat_stat_add(HEAT_STAT_TRACKED, -1);
	heat_stat_add(HEAT_STAT_TABLE_BYTES, -(long)kmem_cache_size(entry_cache));
	call_rcu(&entry->nodes->rcu, entry_free);
}

/*
 * Returns NULL if the memcg is not tracked. An entry goes only after the last reference to
 * its memcg, so the result is valid for as long as the caller keeps @memcg alive.
 */
struct heat_lruvec *heat_table_find(struct mem_cgroup *memcg, int nid)
{
	struct heat_entry *entry = entry_find(memcg);

	return entry ? &entry->nodes[nid] : NULL;
}

/* The newest entry with that ID. It is valid for as long as the caller is under RCU. */
struct heat_lruvec *heat_table_find_id(int id, int nid)
{
	struct heat_entry *entry;

	hash_for_each_possible_rcu(entries, entry, link, id)
		if (entry->nodes->id == id)
			return &entry->nodes[nid];
	return NULL;
}

/* Likewise, or NULL if the ID has gone to another memcg */
struct heat_lruvec *heat_table_find_owner(struct heat_owner owner)
{
	struct heat_lruvec *vec = heat_table_find_id(owner.id, owner.nid);

	return vec && vec->generation == owner.generation ? vec : NULL;
}

/*
 * Few memcgs are ever the top of a walk, so this is made on first use. The allocation neither
 * sleeps nor draws on reserves. Without it reclaim is stock, and the next round tries again.
 */
struct heat_tree *heat_table_tree(struct mem_cgroup *root, int nid)
{
	struct heat_lruvec *vec = heat_table_find(root, nid);
	struct heat_tree *tree = heat_table_tree_if_any(vec), *first;

	if (tree || !vec || heat_inject_enomem())
		return tree;

	tree = kzalloc(sizeof(*tree), __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!tree)
		return NULL;

	first = cmpxchg(&vec->tree, NULL, tree);
	if (first)
		kfree(tree);
	else
		heat_stat_add(HEAT_STAT_TABLE_BYTES, sizeof(*tree));
	return first ?: tree;
}

/* A failure leaves the memcg untracked, and to the kernel's own walk, until the next sweep. */
void heat_table_add(struct mem_cgroup *memcg)
{
	struct heat_entry *entry;
	int nid;

	if (mem_cgroup_disabled() || entry_find(memcg) || heat_inject_enomem())
		return;

	entry = kmem_cache_alloc(entry_cache, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!entry)
		return;

	memset(entry, 0, struct_size(entry, nodes, nr_node_ids));
	entry->serial_nr = memcg->css.serial_nr;
	for (nid = 0; nid < nr_node_ids; nid++) {
		raw_spin_lock_init(&entry->nodes[nid].lock);
		entry->nodes[nid].id = memcg->css.id;
		entry->nodes[nid].nid = nid;
		entry->nodes[nid].generation = hash_64(entry->serial_nr, 8);
	}

	mutex_lock(&entries_mutex);
	if (!entry_find(memcg)) {
		hash_add_rcu(entries, &entry->link, entry->nodes->id);
		heat_stat_add(HEAT_STAT_TRACKED, 1);
		heat_stat_add(HEAT_STAT_TABLE_BYTES, kmem_cache_size(entry_cache));
		entry = NULL;
	}
	mutex_unlock(&entries_mutex);
	if (entry)
		kmem_cache_free(entry_cache, entry);
}

void heat_table_remove(struct mem_cgroup *memcg)
{
	struct heat_entry *entry;

	mutex_lock(&entries_mutex);
	entry = entry_find(memcg);
	if (entry)
		entry_drop(entry);
	mutex_unlock(&entries_mutex);
}

void heat_table_drop_orphans(void)
{
	struct heat_entry *entry;
	struct hlist_node *next;
	int bucket;

	for (bucket = 0; bucket < HASH_SIZE(entries); bucket++) {
		if (hlist_empty(&entries[bucket]))
			continue;

		mutex_lock(&entries_mutex);
		hlist_for_each_entry_safe(entry, next, &entries[bucket], link)
			if (!heat_memcg_exists(entry->nodes->id, entry->serial_nr))
				entry_drop(entry);
		mutex_unlock(&entries_mutex);
		cond_resched();
	}
}

/* A cache without a constructor may be merged, and its name in sysfs then outlives the module. */
static void entry_ctor(void *entry)
{
}

int heat_table_init(void)
{
	struct heat_entry *entry;
	size_t size = struct_size(entry, nodes, nr_node_ids);

	entry_cache = kmem_cache_create(KBUILD_MODNAME, size, 0, 0, entry_ctor);
	return entry_cache ? 0 : -ENOMEM;
}

void heat_table_exit(void)
{
	struct heat_entry *entry;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(entries, bucket, next, entry, link) {
		entry_drop(entry);
		cond_resched();
	}
	rcu_barrier();
	kmem_cache_destroy(entry_cache);
}
