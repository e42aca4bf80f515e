// SPDX-License-Identifier: GPL-2.0
/*
 * The side table, from a memcg to its state on each node.
 *
 * An entry names its memcg by css.id, which lasts as long as the memcg does, and by
 * css.serial_nr, which tells it from a later owner of that ID. It holds no reference.
 * The wrappers add and remove entries promptly but miss whatever happens during a
 * livepatch transition or in mode=off, so a periodic sweep has the last word.
 */
#include <linux/hashtable.h>
#include <linux/idr.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "livepatch/reclaim.h"
#include "inject.h"
#include "override.h"
#include "stats.h"
#include "table.h"
#include "tree.h"
#include "tunables.h"

#define SWEEP_INTERVAL	(5 * HZ)

struct heat_entry {
	struct hlist_node link;
	struct rcu_head rcu;
	u64 serial_nr;
	int id;
	struct heat_node nodes[];
};

static DEFINE_HASHTABLE(entries, 12);
/* Serializes writers. Reclaim only reads, under RCU. */
static DEFINE_MUTEX(entries_mutex);
static unsigned long nr_entries;
/* kmalloc() would round an entry up to nearly twice its size on some hosts. */
static struct kmem_cache *entry_cache;

static void sweep_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweep_work, sweep_work_fn);

static struct heat_entry *entry_find(struct mem_cgroup *memcg)
{
	struct heat_entry *entry;

	rcu_read_lock();
	hash_for_each_possible_rcu(entries, entry, link, memcg->css.id)
		if (entry->id == memcg->css.id && entry->serial_nr == memcg->css.serial_nr)
			break;
	rcu_read_unlock();
	return entry;
}

static void entry_free(struct rcu_head *rcu)
{
	kmem_cache_free(entry_cache, container_of(rcu, struct heat_entry, rcu));
}

static void entry_drop(struct heat_entry *entry)
{
	int nid;

	for_each_node(nid)
		heat_tree_free(entry->nodes[nid].tree);
	hash_del_rcu(&entry->link);
	WRITE_ONCE(nr_entries, nr_entries - 1);
	heat_stat_add(HEAT_STAT_TABLE_BYTES, -(long)kmem_cache_size(entry_cache));
	call_rcu(&entry->rcu, entry_free);
}

static bool entry_is_orphan(const struct heat_entry *entry)
{
	struct cgroup_subsys_state *css;
	bool orphan;

	rcu_read_lock();
	css = idr_find(&memory_cgrp_subsys.css_idr, entry->id);
	orphan = !css || css->serial_nr != entry->serial_nr;
	rcu_read_unlock();
	return orphan;
}

/*
 * Returns NULL if the memcg is not tracked. An entry goes only after the last reference to
 * its memcg, so the result is valid for as long as the caller keeps @memcg alive.
 */
struct heat_node *heat_table_find(struct mem_cgroup *memcg, int nid)
{
	struct heat_entry *entry = entry_find(memcg);

	return entry ? &entry->nodes[nid] : NULL;
}

u64 heat_table_cgroup_id(const struct heat_node *node)
{
	const struct heat_node *first = node - node->nid;
	const struct heat_entry *entry = container_of(first, struct heat_entry, nodes[0]);
	struct cgroup_subsys_state *css;
	u64 id;

	rcu_read_lock();
	css = idr_find(&memory_cgrp_subsys.css_idr, entry->id);
	id = css ? cgroup_id(css->cgroup) : 0;
	rcu_read_unlock();
	return id;
}

/* A failure leaves the memcg untracked, and so cold, until the next sweep. */
static void entry_add(struct mem_cgroup *memcg)
{
	struct heat_entry *entry;
	int nid;

	if (mem_cgroup_disabled() || entry_find(memcg) || heat_inject_enomem())
		return;

	entry = kmem_cache_zalloc(entry_cache, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!entry)
		return;

	entry->id = memcg->css.id;
	entry->serial_nr = memcg->css.serial_nr;
	for (nid = 0; nid < nr_node_ids; nid++) {
		spin_lock_init(&entry->nodes[nid].lock);
		entry->nodes[nid].nid = nid;
	}

	mutex_lock(&entries_mutex);
	if (!entry_find(memcg)) {
		hash_add_rcu(entries, &entry->link, entry->id);
		WRITE_ONCE(nr_entries, nr_entries + 1);
		heat_stat_add(HEAT_STAT_TABLE_BYTES, kmem_cache_size(entry_cache));
		entry = NULL;
	}
	mutex_unlock(&entries_mutex);
	if (entry)
		kmem_cache_free(entry_cache, entry);
}

/* Also brings the override of a memcg that is tracked already up to date. */
void heat_table_add(struct mem_cgroup *memcg)
{
	entry_add(memcg);
	heat_override_refresh(memcg);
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

unsigned long heat_table_size(void)
{
	return READ_ONCE(nr_entries);
}

/* Gets a reference to the memcg with that css.id, be it alive or dead. */
struct mem_cgroup *heat_memcg_get(int id)
{
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	css = idr_find(&memory_cgrp_subsys.css_idr, id);
	if (css && !heat_css_tryget(css))
		css = NULL;
	rcu_read_unlock();
	return mem_cgroup_from_css(css);
}

/* Likewise for the lowest ID in use from *@id on, which it stores there. */
struct mem_cgroup *heat_memcg_get_from(int *id)
{
	struct mem_cgroup *memcg = NULL;

	rcu_read_lock();
	while (idr_get_next(&memory_cgrp_subsys.css_idr, id) && !(memcg = heat_memcg_get(*id)))
		(*id)++;
	rcu_read_unlock();
	return memcg;
}

static void drop_orphans(void)
{
	struct heat_entry *entry;
	struct hlist_node *next;
	int bucket;

	for (bucket = 0; bucket < HASH_SIZE(entries); bucket++) {
		if (hlist_empty(&entries[bucket]))
			continue;

		mutex_lock(&entries_mutex);
		hlist_for_each_entry_safe(entry, next, &entries[bucket], link)
			if (entry_is_orphan(entry))
				entry_drop(entry);
		mutex_unlock(&entries_mutex);
		cond_resched();
	}
}

/* Adds the memcgs that have no entry, and applies the overrides to all. */
void heat_table_refresh(void)
{
	struct mem_cgroup *memcg;
	int id;

	if (heat_mode() == HEAT_MODE_OFF)
		return;

	for (id = 0; (memcg = heat_memcg_get_from(&id)); id++) {
		heat_table_add(memcg);
		css_put(&memcg->css);
		cond_resched();
	}
}

static void sweep_work_fn(struct work_struct *work)
{
	drop_orphans();
	heat_table_refresh();
	queue_delayed_work(reclaim_workqueue(), &sweep_work, SWEEP_INTERVAL);
}

/* Must not be called once heat_table_exit() has begun. */
void heat_table_sweep_soon(void)
{
	mod_delayed_work(reclaim_workqueue(), &sweep_work, 0);
}

int heat_table_init(void)
{
	struct heat_entry *entry;
	size_t size = struct_size(entry, nodes, nr_node_ids);

	entry_cache = kmem_cache_create(KBUILD_MODNAME, size, 0, 0, NULL);
	if (!entry_cache)
		return -ENOMEM;

	sweep_work_fn(NULL);
	return 0;
}

void heat_table_exit(void)
{
	struct heat_entry *entry;
	struct hlist_node *next;
	int bucket;

	cancel_delayed_work_sync(&sweep_work);
	hash_for_each_safe(entries, bucket, next, entry, link) {
		entry_drop(entry);
		cond_resched();
	}
	rcu_barrier();
	kmem_cache_destroy(entry_cache);
}
