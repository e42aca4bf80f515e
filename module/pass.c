// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through a tree's memcgs: all the way around it, or only through those that its roster
 * names. Either way each comes with its effective protection freshly computed.
 */
#include "livepatch/reclaim.h"
#include "pass.h"
#include "tree.h"

/* Safe to repeat. */
void heat_pass_end(struct heat_pass *pass)
{
	mem_cgroup_put(pass->position);
	mem_cgroup_put(pass->last);
	memset(pass, 0, sizeof(*pass));
}

/* Starts behind the memcg with that ID and ends with it. The root stands in if there is none. */
void heat_pass_around(struct heat_pass *pass, struct mem_cgroup *root, int behind_id)
{
	struct mem_cgroup *last = heat_tree_get(root, behind_id) ?: heat_tree_step(root, NULL);

	heat_pass_end(pass);
	reclaim_protect_path(root, last);
	css_get(&last->css);
	pass->root = root;
	pass->position = last;
	pass->last = last;
}

void heat_pass_by_roster(struct heat_pass *pass, struct heat_tree *tree, int list, int min_order,
			 bool with_root)
{
	heat_pass_end(pass);
	heat_roll_begin(&pass->roll, tree, list, min_order);
	pass->root = tree->root;
	pass->root_due = with_root;
}

static struct mem_cgroup *next_around(struct heat_pass *pass)
{
	/* The reference keeps @last in the tree, so a second wrap is only a backstop. */
	if (pass->wraps > 1 || (pass->wraps && pass->position == pass->last))
		return NULL;

	pass->position = heat_tree_step(pass->root, pass->position);
	if (!pass->position) {
		pass->position = heat_tree_step(pass->root, NULL);
		pass->wraps++;
	}
	/* For those that get no turn too: their children derive their protection from theirs. */
	reclaim_protect(pass->root, pass->position);
	return pass->position;
}

static struct mem_cgroup *next_by_roster(struct heat_pass *pass)
{
	mem_cgroup_put(pass->position);
	pass->position = heat_roll_next(&pass->roll);
	if (!pass->position && pass->root_due) {
		pass->position = heat_tree_step(pass->root, NULL);
		pass->root_due = false;
	}
	if (pass->position)
		reclaim_protect_path(pass->root, pass->position);
	return pass->position;
}

/* The caller holds a reference to the root throughout. Returns NULL at the end. */
struct mem_cgroup *heat_pass_next(struct heat_pass *pass)
{
	return pass->last ? next_around(pass) : next_by_roster(pass);
}
