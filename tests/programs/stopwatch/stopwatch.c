// SPDX-License-Identifier: GPL-2.0
/*
 * Times what the only CPU does. No counter of the kernel's gives the CPU time of direct
 * reclaim: those that exist include the time spent asleep or preempted.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/tracepoint.h>

static unsigned long reclaim_ns, busy_ns, since;
static bool reclaiming;

module_param(reclaim_ns, ulong, 0444);
module_param(busy_ns, ulong, 0444);

static void account(bool reclaiming_next)
{
	unsigned long flags, now;

	local_irq_save(flags);
	now = local_clock();
	if (!is_idle_task(current))
		busy_ns += now - since;
	if (reclaiming)
		reclaim_ns += now - since;
	since = now;
	reclaiming = reclaiming_next;
	local_irq_restore(flags);
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int state)
{
	account(next->reclaim_state || (next->flags & PF_KSWAPD));
}

static void on_begin(void *data, int order, gfp_t gfp)
{
	account(true);
}

static void on_end(void *data, unsigned long reclaimed)
{
	account(false);
}

static const struct {
	const char *tracepoint;
	void *probe;
} probes[] = {
	{ "sched_switch", on_switch },
	{ "mm_vmscan_direct_reclaim_begin", on_begin },
	{ "mm_vmscan_direct_reclaim_end", on_end },
	{ "mm_vmscan_memcg_reclaim_begin", on_begin },
	{ "mm_vmscan_memcg_reclaim_end", on_end },
};

static void attach(struct tracepoint *tracepoint, void *data)
{
	int i, *attached = data;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].tracepoint))
			*attached += !tracepoint_probe_register(tracepoint, probes[i].probe, NULL);
}

static int __init stopwatch_init(void)
{
	int attached = 0;

	since = local_clock();
	for_each_kernel_tracepoint(attach, &attached);
	/* A warning ends the guest. An error would free code that tracepoints now call. */
	WARN_ON(attached != ARRAY_SIZE(probes));
	return 0;
}

module_init(stopwatch_init);
MODULE_DESCRIPTION("A CPU timer for the benchmark of memcg_heat");
MODULE_LICENSE("GPL");
