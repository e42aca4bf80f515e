// SPDX-License-Identifier: GPL-2.0
/*
 * Puts a new memcg on MGLRU's memcg LRU in constant time.
 *
 * The kernel appends it to a list that has no tail pointer, even with MGLRU off, so making
 * cgroups takes quadratic time. The head serves as well: the kernel itself moves memcgs
 * there, and the list stays sound for a rollback. Stock reclaim would just visit it sooner.
 */
#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/rculist_nulls.h>

#include "compat.h"
#include "memcg_lru.h"

#ifdef HAVE_lru_gen_online_memcg
static void enter_at_head(struct lru_gen_memcg *lru, struct lru_gen_folio *member, int bin)
{
	spin_lock_irq(&lru->lock);
	member->gen = lru->seq % ARRAY_SIZE(lru->fifo);
	lru->nr_memcgs[member->gen]++;
	hlist_nulls_add_head_rcu(&member->list, &lru->fifo[member->gen][bin]);
	spin_unlock_irq(&lru->lock);
}

void heat_memcg_lru_enter(struct mem_cgroup *memcg)
{
	/* Serial numbers step by the number of controllers, so they need mixing. */
	int bin = hash_64(memcg->css.serial_nr, 16) % MEMCG_NR_BINS;
	int nid;

	/* mem_cgroup_lruvec() also sets lruvec->pgdat, which a rotation relies on. */
	for_each_node(nid)
		enter_at_head(&NODE_DATA(nid)->memcg_lru,
			      &mem_cgroup_lruvec(memcg, NODE_DATA(nid))->lrugen, bin);
}
#endif
