// SPDX-License-Identifier: GPL-2.0
/* The livepatch itself: what it replaces, and its life cycle. */
#include <linux/livepatch.h>
#include <linux/module.h>

#include "context.h"
#include "patch.h"
#include "wrappers.h"

/* Set while the patch is applied. Whoever replaces a patch runs none of its callbacks. */
static bool applied;

static struct klp_func funcs[] = {
#define WRAPPED(type, name, params, args) { .old_name = #name, .new_func = heat_wrap_##name },
#include "wrapped.h"
	{ }
};

/* Runs under klp_mutex, so no other livepatch can slip in between this and ours. */
static int patch_prepare(struct klp_object *object)
{
	struct klp_func *func;

	/* We call the kernel's own code, and would undo the other patch's fix. */
	klp_for_each_func_static(object, func) {
		if (klp_find_ops(func->old_func)) {
			pr_err("not loading: another livepatch holds %s()\n", func->old_name);
			return -EBUSY;
		}
	}
	return 0;
}

static void patch_applied(struct klp_object *object)
{
	WRITE_ONCE(applied, true);
}

static void patch_removed(struct klp_object *object)
{
	WRITE_ONCE(applied, false);
}

static struct klp_object objects[] = {
	{
		.funcs = funcs,
		.callbacks.pre_patch = patch_prepare,
		.callbacks.post_patch = patch_applied,
		.callbacks.post_unpatch = patch_removed,
	},
	{ }
};

static struct klp_patch patch = {
	.mod = THIS_MODULE,
	.objs = objects,
};

int heat_patch_enable(void)
{
	heat_contexts_init();
	return heat_originals_bind() ?: klp_enable_patch(&patch);
}

const char *heat_patch_state(void)
{
	if (READ_ONCE(funcs[0].transition))
		return "transition";
	if (READ_ONCE(patch.enabled))
		return "active";
	return READ_ONCE(applied) ? "replaced" : "disabled";
}
