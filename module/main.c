// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/module.h>

#include "livepatch/events.h"
#include "livepatch/pages.h"
#include "livepatch/patch.h"
#include "livepatch/worker.h"
#include "debugfs.h"
#include "override.h"
#include "sampler.h"
#include "state.h"
#include "sweep.h"
#include "sysfs.h"
#include "table.h"
#include "tunables.h"
#include "watch.h"

static int __init heat_init(void)
{
	int err;

	err = heat_patch_verify_kernel();
	if (err)
		return err;

	err = heat_table_init();
	if (err)
		return err;

	err = heat_watch_init(totalram_pages());
	if (err)
		goto err_table;

	err = heat_worker_init();
	if (err)
		goto err_watch;

	heat_sampler_init(totalram_pages());
	heat_sweep_init();
	err = heat_pages_init(heat_patch_is_applied);
	if (err)
		goto err_sweep;

	err = heat_tunables_init();
	if (err)
		goto err_pages;

	err = heat_sysfs_init();
	if (err)
		goto err_tunables;

	/* The last step that may fail, since nothing can undo it from here. */
	err = heat_patch_enable();
	if (err)
		goto err_sysfs;

	/* An open file or event would outlive a module whose load failed. */
	heat_debugfs_init();
	heat_events_init();
	heat_state_init();
	return 0;

err_sysfs:
	heat_sysfs_exit();
err_tunables:
	heat_tunables_exit();
err_pages:
	heat_pages_exit();
err_sweep:
	heat_sweep_exit();
	heat_worker_exit();
	heat_sampler_exit();
err_watch:
	heat_watch_exit();
err_table:
	heat_table_exit();
	heat_overrides_exit();
	return err;
}

/* Livepatch pins the module until the patch is off and no task is left in a wrapper. */
static void __exit heat_exit(void)
{
	heat_worker_exit();
	heat_state_exit();
	heat_debugfs_exit();
	heat_patch_exit();
	heat_sysfs_exit();
	heat_tunables_exit();
	heat_pages_exit();
	heat_sweep_exit();
	heat_sampler_exit();
	heat_watch_exit();
	heat_table_exit();
	heat_overrides_exit();
}

module_init(heat_init);
module_exit(heat_exit);
MODULE_DESCRIPTION("Reclaim memory from cold cgroups before hot ones");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.3.0");
MODULE_INFO(livepatch, "Y");
