// SPDX-License-Identifier: GPL-2.0
/* Faults that only a build with TESTING=1 has. */
#include <linux/mmzone.h>
#include <linux/moduleparam.h>
#include <linux/random.h>

#include "inject.h"

static int inject_skip_above = DEF_PRIORITY;
module_param(inject_skip_above, int, 0644);
MODULE_PARM_DESC(inject_skip_above, "above this priority, the kernel's own walk is left out");

static bool inject_blindness;
module_param(inject_blindness, bool, 0644);
MODULE_PARM_DESC(inject_blindness, "reclaim goes by without reaching the walk");

static unsigned int inject_enomem_percent;
module_param(inject_enomem_percent, uint, 0644);
MODULE_PARM_DESC(inject_enomem_percent, "so many of the module's allocations fail");

bool heat_inject_skip(int priority)
{
	return priority > READ_ONCE(inject_skip_above);
}

bool heat_inject_blindness(void)
{
	return READ_ONCE(inject_blindness);
}

bool heat_inject_enomem(void)
{
	return get_random_u32() % 100 < READ_ONCE(inject_enomem_percent);
}
