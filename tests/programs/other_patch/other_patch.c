// SPDX-License-Identifier: GPL-2.0
/* Someone else's livepatch of a function that memcg_heat wraps too. */
#include <linux/livepatch.h>
#include <linux/module.h>

static unsigned long spare_slab(gfp_t gfp, int nid, struct mem_cgroup *memcg, int priority)
{
	return 0;
}

static struct klp_func funcs[] = {
	{ .old_name = "shrink_slab", .new_func = spare_slab },
	{ }
};

static struct klp_object objects[] = { { .funcs = funcs }, { } };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

module_param_named(replace, patch.replace, bool, 0444);

static int __init other_init(void)
{
	return klp_enable_patch(&patch);
}

static void __exit other_exit(void)
{
}

module_init(other_init);
module_exit(other_exit);
MODULE_DESCRIPTION("A livepatch for the tests of memcg_heat");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");
