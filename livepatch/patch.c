// SPDX-License-Identifier: GPL-2.0
/* The livepatch itself: what it replaces, and its life cycle. */
#include <linux/livepatch.h>
#include <linux/module.h>

#include "module/guard.h"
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

/*
 * A later livepatch of a wrapped function takes the wrapper's place. The other wrappers would
 * go on steering code that they were never checked against, so the module steps aside.
 */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	struct klp_func *func;

	/* A livepatch is enabled by its module's init function, or never. */
	if (state != MODULE_STATE_LIVE || !is_livepatch_module(module))
		return NOTIFY_DONE;

	mutex_lock(&klp_mutex);
	/* A cumulative one is about to remove ours altogether. */
	if (!klp_transition_patch || !klp_transition_patch->replace) {
		/* The neighbours of a function's only patch are both the head of its stack. */
		klp_for_each_func_static(objects, func)
			if (func->patched && func->stack_node.prev != func->stack_node.next)
				heat_guard_trip(HEAT_FALLBACK_OVERRIDDEN,
						"a later livepatch holds %s()", func->old_name);
	}
	mutex_unlock(&klp_mutex);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int heat_patch_enable(void)
{
	int err;

	heat_contexts_init();
	err = heat_originals_bind() ?: register_module_notifier(&module_notifier);
	if (err)
		return err;

	err = klp_enable_patch(&patch);
	if (err)
		heat_patch_exit();
	return err;
}

void heat_patch_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

enum heat_patch_state heat_patch_state(void)
{
	if (READ_ONCE(funcs[0].transition))
		return HEAT_PATCH_TRANSITION;
	if (READ_ONCE(patch.enabled))
		return HEAT_PATCH_ACTIVE;
	return READ_ONCE(applied) ? HEAT_PATCH_REPLACED : HEAT_PATCH_DISABLED;
}

/* To some tasks at least */
bool heat_patch_is_applied(void)
{
	return READ_ONCE(patch.enabled) || READ_ONCE(funcs[0].transition);
}

bool heat_patch_is_walking(void)
{
	return heat_contexts_walking();
}
