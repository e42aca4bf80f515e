// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/memcg_heat, as sysfs-abi.md describes it */
#include <linux/kobject.h>

#include "guard.h"
#include "override.h"
#include "state.h"
#include "stats.h"
#include "sysfs.h"
#include "tunables.h"

static struct kobject *heat_kobj;

static ssize_t state_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", heat_state());
}

static ssize_t fallback_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", heat_guard_reason());
}

static struct kobj_attribute state_attr = __ATTR_RO(state);
static struct kobj_attribute fallback_attr = __ATTR_RO(fallback);
static struct attribute *status_attrs[] = { &state_attr.attr, &fallback_attr.attr, NULL };
static const struct attribute_group status_group = { .attrs = status_attrs };

static const struct attribute_group *groups[] = {
	&status_group,
	&heat_tunables_group,
	&heat_overrides_group,
	&heat_stats_group,
	NULL
};

int heat_sysfs_init(void)
{
	int err;

	heat_kobj = kobject_create_and_add(KBUILD_MODNAME, kernel_kobj);
	if (!heat_kobj)
		return -ENOMEM;

	err = sysfs_create_groups(heat_kobj, groups);
	if (err)
		kobject_put(heat_kobj);
	return err;
}

void heat_sysfs_exit(void)
{
	/* Waits for readers and writers, whatever else still holds the kobject. */
	sysfs_remove_groups(heat_kobj, groups);
	kobject_put(heat_kobj);
}
