// SPDX-License-Identifier: GPL-2.0
#include <linux/idr.h>
#include <linux/memcontrol.h>

#include "memcgs.h"

static struct cgroup_subsys_state *css_of(int id)
{
	return idr_find(&memory_cgrp_subsys.css_idr, id);
}

/* One that has yet to go online may fail to, and is then freed despite any reference. */
static bool tryget(struct cgroup_subsys_state *css)
{
	return (READ_ONCE(css->flags) & (CSS_ONLINE | CSS_DYING)) && css_tryget(css);
}

/* The memcg with that css.id, unless the ID has gone to one outside the tree */
struct mem_cgroup *heat_memcg_get_below(struct mem_cgroup *root, int id)
{
	struct cgroup_subsys_state *css, *above;

	rcu_read_lock();
	css = css_of(id);
	if (css && !tryget(css))
		css = NULL;
	rcu_read_unlock();

	/* By css, not by cgroup: a cgroup can have a dead memcg beside its present one. */
	for (above = css; above; above = above->parent)
		if (above == &root->css)
			return mem_cgroup_from_css(css);

	heat_memcg_put(mem_cgroup_from_css(css));
	return NULL;
}

/* The one with the lowest ID from *@id on, which it stores there */
struct mem_cgroup *heat_memcg_get_from(int *id)
{
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	while ((css = idr_get_next(&memory_cgrp_subsys.css_idr, id)) && !tryget(css))
		(*id)++;
	rcu_read_unlock();
	return mem_cgroup_from_css(css);
}

/* Trades @memcg for the next in tree order. NULL stands at both ends. May sleep. */
struct mem_cgroup *heat_memcg_next(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	struct cgroup_subsys_state *css = memcg ? &memcg->css : NULL;

	cond_resched();
	rcu_read_lock();
	do {
		css = css_next_descendant_pre(css, &root->css);
	} while (css && !tryget(css));
	rcu_read_unlock();

	heat_memcg_put(memcg);
	return mem_cgroup_from_css(css);
}

void heat_memcg_put(struct mem_cgroup *memcg)
{
	mem_cgroup_put(memcg);
}

/* Without a reference: it lasts as long as its child. */
struct mem_cgroup *heat_memcg_parent(struct mem_cgroup *memcg)
{
	return parent_mem_cgroup(memcg);
}

int heat_memcg_depth(struct mem_cgroup *memcg)
{
	return memcg->css.parent ? memcg->css.cgroup->level : 0;
}

bool heat_memcg_online(struct mem_cgroup *memcg)
{
	return mem_cgroup_online(memcg);
}

/* The serial number tells a memcg from a later owner of its ID. */
bool heat_memcg_exists(int id, u64 serial_nr)
{
	struct cgroup_subsys_state *css;
	bool exists;

	rcu_read_lock();
	css = css_of(id);
	exists = css && css->serial_nr == serial_nr;
	rcu_read_unlock();
	return exists;
}

/* The number by which users know its cgroup, or 0 */
u64 heat_memcg_inode(int id)
{
	struct cgroup_subsys_state *css;
	u64 inode = 0;

	rcu_read_lock();
	css = css_of(id);
	if (css && tryget(css)) {
		inode = cgroup_id(css->cgroup);
		css_put(css);
	}
	rcu_read_unlock();
	return inode;
}
