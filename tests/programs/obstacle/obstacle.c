// SPDX-License-Identifier: GPL-2.0
/*
 * What gets in the module's way: a task asleep below shrink_slab(), a kprobe, a boost, and a
 * kswapd that seems to fail.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/module.h>

static int stall_pid;
module_param(stall_pid, int, 0644);

/* Raises the watermarks, as fragmentation would. */
static int boost_mb;
module_param(boost_mb, int, 0444);

/* The count of kswapd's empty runs, at each call of the probed function */
static int kswapd_failures;
module_param(kswapd_failures, int, 0444);

/* With a post-handler, a kprobe claims the right to change the instruction pointer. */
static void after_probe(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
	if (kswapd_failures)
		WRITE_ONCE(*(int *)&NODE_DATA(0)->kswapd_failures, kswapd_failures);
}

static char *probed;
module_param(probed, charp, 0444);
static struct kprobe probe = { .post_handler = after_probe };

static unsigned long count_slowly(struct shrinker *shrinker, struct shrink_control *control)
{
	while (READ_ONCE(stall_pid) == current->pid)
		msleep(100);
	return 0;
}

#ifdef SHRINKER_ALLOCATED
static struct shrinker *shrinker;

static int add_shrinker(void)
{
	shrinker = shrinker_alloc(0, KBUILD_MODNAME);
	if (!shrinker)
		return -ENOMEM;

	shrinker->count_objects = count_slowly;
	shrinker_register(shrinker);
	return 0;
}

#define remove_shrinker() shrinker_free(shrinker)
#else
static struct shrinker shrinker = { .count_objects = count_slowly };

#define add_shrinker() register_shrinker(&shrinker, KBUILD_MODNAME)
#define remove_shrinker() unregister_shrinker(&shrinker)
#endif

static int __init obstacle_init(void)
{
	int zone;

	for (zone = 0; boost_mb && zone < NODE_DATA(0)->nr_zones; zone++)
		NODE_DATA(0)->node_zones[zone].watermark_boost = boost_mb << (20 - PAGE_SHIFT);
	probe.symbol_name = probed;
	return probed ? register_kprobe(&probe) : add_shrinker();
}

static void __exit obstacle_exit(void)
{
	if (probed)
		unregister_kprobe(&probe);
	else
		remove_shrinker();
}

module_init(obstacle_init);
module_exit(obstacle_exit);
MODULE_DESCRIPTION("Obstacles for the tests of memcg_heat");
MODULE_LICENSE("GPL");
