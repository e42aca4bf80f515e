// SPDX-License-Identifier: GPL-2.0
/* Faults that only a build with TESTING=1 has. */
#include <linux/delay.h>
#include <linux/moduleparam.h>
#include <linux/random.h>

#include "inject.h"

static unsigned int inject_survey_ms;
module_param(inject_survey_ms, uint, 0644);
MODULE_PARM_DESC(inject_survey_ms, "each survey takes so much more CPU time");

static unsigned int inject_vain_percent;
module_param(inject_vain_percent, uint, 0644);
MODULE_PARM_DESC(inject_vain_percent, "so many of the walk's scans free nothing");

static bool inject_blindness;
module_param(inject_blindness, bool, 0644);
MODULE_PARM_DESC(inject_blindness, "reclaim goes by without reaching the walk");

static unsigned int inject_enomem_percent;
module_param(inject_enomem_percent, uint, 0644);
MODULE_PARM_DESC(inject_enomem_percent, "so many of the module's allocations fail");

void heat_inject_slow_survey(void)
{
	mdelay(READ_ONCE(inject_survey_ms));
}

bool heat_inject_vain_scan(void)
{
	return get_random_u32() % 100 < READ_ONCE(inject_vain_percent);
}

bool heat_inject_blindness(void)
{
	return READ_ONCE(inject_blindness);
}

bool heat_inject_enomem(void)
{
	return get_random_u32() % 100 < READ_ONCE(inject_enomem_percent);
}
