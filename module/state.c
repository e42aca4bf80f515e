// SPDX-License-Identifier: GPL-2.0
/*
 * Whether the module is at work. An applied livepatch does not prove that: the kernel may
 * reclaim by a path that goes around the wrappers, and only its own counters can tell.
 */
#include <linux/workqueue.h>

#include "livepatch/patch.h"
#include "livepatch/reclaim.h"
#include "settings.h"
#include "state.h"
#include "stats.h"

#define CHECK_INTERVAL	(2 * HZ)
/* Other users of the LRU, such as MGLRU's debugfs file, may scan a few pages too. */
#define MIN_SCANNED	1024

struct sample {
	bool expecting;
	bool walking;
	int writes;
	unsigned long scanned;
	/* Before and after the rest was read */
	unsigned long walks[2];
};

static bool unreached;

static void check_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(check_work, check_work_fn);

static unsigned long walks_begun(void)
{
	return heat_stat_read(HEAT_STAT_HEAT_WALKS) + heat_stat_read(HEAT_STAT_STOCK_WALKS);
}

static void sample_take(struct sample *sample)
{
	sample->walks[0] = walks_begun();
	sample->writes = atomic_read(&heat_settings.writes);
	sample->expecting = heat_patch_state() == HEAT_PATCH_ACTIVE && heat_mode() != HEAT_MODE_OFF;
	sample->walking = heat_patch_is_walking();
	sample->scanned = reclaim_pages_scanned();
	sample->walks[1] = walks_begun();
}

static void check_work_fn(struct work_struct *work)
{
	static struct sample before;
	struct sample now;

	sample_take(&now);
	if (now.walks[1] != before.walks[0]) {
		WRITE_ONCE(unreached, false);
	} else if (!unreached && before.expecting && now.expecting && !before.walking &&
		   now.writes == before.writes &&
		   (long)(now.scanned - before.scanned) >= MIN_SCANNED) {
		pr_warn("the kernel reclaims without reaching the walk, so heat has no effect\n");
		WRITE_ONCE(unreached, true);
	}
	before = now;
	queue_delayed_work(reclaim_workqueue(), &check_work, CHECK_INTERVAL);
}

const char *heat_state(void)
{
	static const char *const names[] = {
		[HEAT_PATCH_ACTIVE] = "active",
		[HEAT_PATCH_TRANSITION] = "transition",
		[HEAT_PATCH_DISABLED] = "disabled",
		[HEAT_PATCH_REPLACED] = "replaced",
	};
	enum heat_patch_state state = heat_patch_state();

	return state == HEAT_PATCH_ACTIVE && READ_ONCE(unreached) ? "unreached" : names[state];
}

void heat_state_init(void)
{
	queue_delayed_work(reclaim_workqueue(), &check_work, CHECK_INTERVAL);
}

void heat_state_exit(void)
{
	cancel_delayed_work_sync(&check_work);
}
