// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the table in step with the kernel's memcgs. The wrappers add and remove entries
 * promptly, but miss whatever happens during a livepatch transition or in mode=off.
 */
#include <linux/nodemask.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "override.h"
#include "settings.h"
#include "survey.h"
#include "sweep.h"

#define SWEEP_INTERVAL	(5 * HZ)

static void sweep_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweep_work, sweep_work_fn);

/* It rates them too, so that the first walk of a shortage knows their ages. */
static void sweep_memcgs(void)
{
	struct mem_cgroup *memcg;
	int id, nid;

	heat_for_each_memcg(memcg, id) {
		heat_table_add(memcg);
		heat_override_refresh(memcg);
	}
	for_each_node_state(nid, N_MEMORY)
		heat_survey_host(nid, true);
}

static void sweep_work_fn(struct work_struct *work)
{
	heat_table_drop_orphans();
	if (heat_mode() != HEAT_MODE_OFF)
		sweep_memcgs();
	queue_delayed_work(reclaim_workqueue(), &sweep_work, SWEEP_INTERVAL);
}

/* Must not be called once heat_sweep_exit() has begun. */
void heat_sweep_soon(void)
{
	mod_delayed_work(reclaim_workqueue(), &sweep_work, 0);
}

void heat_sweep_init(void)
{
	sweep_work_fn(NULL);
}

void heat_sweep_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
}
