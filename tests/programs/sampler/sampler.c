// SPDX-License-Identifier: GPL-2.0
/*
 * Samples what one CPU does. No counter of the kernel's gives the CPU time of direct
 * reclaim: those that exist include the time spent asleep or preempted.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/sched.h>

/* A prime, so that it beats with no workload */
#define PERIOD_US 397

static struct hrtimer timer;
static unsigned long reclaim_us, busy_us;

module_param(reclaim_us, ulong, 0444);
module_param(busy_us, ulong, 0444);

static enum hrtimer_restart sample(struct hrtimer *timer)
{
	u64 elapsed = hrtimer_forward_now(timer, PERIOD_US * NSEC_PER_USEC) * PERIOD_US;

	if (!is_idle_task(current))
		busy_us += elapsed;
	if (current->reclaim_state)
		reclaim_us += elapsed;
	return HRTIMER_RESTART;
}

static int __init sampler_init(void)
{
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	timer.function = sample;
	hrtimer_start(&timer, 0, HRTIMER_MODE_REL_HARD);
	return 0;
}

module_init(sampler_init);
MODULE_DESCRIPTION("A CPU sampler for the benchmark of memcg_heat");
MODULE_LICENSE("GPL");
