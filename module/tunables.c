// SPDX-License-Identifier: GPL-2.0
/* The tunables. Each is a sysfs file and a module parameter, with one parser for both. */
#include <linux/kobject.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/string.h>

#include "livepatch/pages.h"
#include "guard.h"
#include "heat.h"
#include "table.h"
#include "tunables.h"

struct tunable {
	struct kobj_attribute kobj;
	u32 value;
	/* The values of an enumeration, ending in NULL. Other tunables are positive numbers. */
	const char *const *words;
};

static const char *const mode_words[] = {
	[HEAT_MODE_ON] = "on", [HEAT_MODE_OBSERVE] = "observe", [HEAT_MODE_OFF] = "off", NULL
};

static const char *const scope_words[] = {
	[HEAT_SCOPE_ALL] = "all", [HEAT_SCOPE_GLOBAL] = "global", NULL
};

static const char *const policy_words[] = {
	"adaptive",
	"rfc",
#ifdef HEAT_TESTING
	"alike",
	"hoard",
	"wild",
	"slow",
#endif
	NULL
};

static const struct heat_policy *const policies[] = {
	&heat_policy_adaptive,
	&heat_policy_rfc,
#ifdef HEAT_TESTING
	&heat_policy_alike,
	&heat_policy_hoard,
	&heat_policy_wild,
	&heat_policy_slow,
#endif
};

/* Serializes writers. Readers take each value as it comes; any mix of them is harmless. */
static DEFINE_MUTEX(tunables_mutex);
/* Parameters arrive one by one before init, and can be written until after exit. */
static bool running;
static unsigned int mode_writes;

static struct tunable mode;
static int tunable_set(struct tunable *tunable, const char *text);

static int tunable_format(const struct tunable *tunable, char *buf)
{
	u32 value = tunable == &mode ? heat_mode() : READ_ONCE(tunable->value);

	if (tunable->words)
		return sysfs_emit(buf, "%s\n", tunable->words[value]);
	return sysfs_emit(buf, "%u\n", value);
}

static ssize_t tunable_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return tunable_format(container_of(attr, struct tunable, kobj), buf);
}

static ssize_t tunable_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			     size_t count)
{
	struct tunable *tunable = container_of(attr, struct tunable, kobj);
	int err = strlen(buf) == count ? tunable_set(tunable, buf) : -EINVAL;

	/* Under no lock, that of parameters included: a write of "off" must not wait for ftrace. */
	if (tunable == &mode && heat_mode() != HEAT_MODE_OFF && !heat_pages_are_followed())
		heat_pages_await_review();
	return err ?: count;
}

static int tunable_param_get(char *buf, const struct kernel_param *param)
{
	return tunable_format(param->arg, buf);
}

static int tunable_param_set(const char *text, const struct kernel_param *param)
{
	return tunable_set(param->arg, text);
}

static const struct kernel_param_ops tunable_param_ops = {
	.get = tunable_param_get,
	.set = tunable_param_set,
};

#define TUNABLE(name, initial, choices, description)				\
	static struct tunable name = {						\
		__ATTR(name, 0644, tunable_show, tunable_store), initial, choices \
	};									\
	module_param_cb(name, &tunable_param_ops, &name, 0644);			\
	MODULE_PARM_DESC(name, description)

TUNABLE(mode, HEAT_MODE_ON, mode_words, "on (default), observe or off");
TUNABLE(policy, 0, policy_words, "adaptive (default) or rfc");
TUNABLE(scope, HEAT_SCOPE_ALL, scope_words, "all (default) or global");
TUNABLE(warm_threshold, 4, NULL, "heat from which a cgroup is warm (default 4)");
TUNABLE(hot_threshold, 8, NULL, "heat from which a cgroup is hot (default 8)");
TUNABLE(max_heat, 12, NULL, "top of the heat scale (default 12)");
TUNABLE(decay_interval_ms, 1000, NULL, "time between two steps of decay (default 1000)");
TUNABLE(decay_step, 1, NULL, "heat lost in each step (default 1)");

static struct attribute *tunables_attrs[] = {
	&mode.kobj.attr,
	&policy.kobj.attr,
	&scope.kobj.attr,
	&warm_threshold.kobj.attr,
	&hot_threshold.kobj.attr,
	&max_heat.kobj.attr,
	&decay_interval_ms.kobj.attr,
	&decay_step.kobj.attr,
	NULL
};

const struct attribute_group heat_tunables_group = {
	.attrs = tunables_attrs,
};

/* Whether the thresholds would be in order if @changed had @value */
static bool thresholds_ordered(const struct tunable *changed, u32 value)
{
	u32 warm = changed == &warm_threshold ? value : warm_threshold.value;
	u32 hot = changed == &hot_threshold ? value : hot_threshold.value;
	u32 top = changed == &max_heat ? value : max_heat.value;

	return warm < hot && hot <= top;
}

static int tunable_parse(const struct tunable *tunable, const char *text, u32 *value)
{
	int ret;

	if (!tunable->words)
		return kstrtou32(text, 10, value) ?: *value ? 0 : -ERANGE;

	ret = __sysfs_match_string(tunable->words, -1, text);
	if (ret < 0)
		return ret;
	*value = ret;
	return 0;
}

static void tunable_change(struct tunable *tunable, u32 value)
{
	if (tunable == &decay_interval_ms)
		heat_settle_all(HEAT_SETTLE_RESTART_DECAY);
	else if (tunable == &decay_step || tunable == &max_heat)
		heat_settle_all(HEAT_SETTLE_AGE);

	WRITE_ONCE(tunable->value, value);

	/* One policy's heat means nothing to the other. */
	if (tunable == &policy)
		heat_settle_all(HEAT_SETTLE_FORGET);
}

/* The guard overrides mode.value and never writes it, so the two need no common lock. */
static void mode_change(u32 value)
{
	WRITE_ONCE(mode_writes, mode_writes + 1);
	WRITE_ONCE(mode.value, value);
	if (value != HEAT_MODE_OFF) {
		heat_guard_rearm();
		heat_table_sweep_soon();
		heat_pages_review_soon();
	}
}

static int tunable_set(struct tunable *tunable, const char *text)
{
	u32 value;
	int err;

	err = tunable_parse(tunable, text, &value);
	if (err)
		return err;

	mutex_lock(&tunables_mutex);
	if (!running)
		tunable->value = value;
	else if (!thresholds_ordered(tunable, value))
		err = -EINVAL;
	else if (tunable == &mode)
		mode_change(value);
	else if (value != tunable->value)
		tunable_change(tunable, value);
	mutex_unlock(&tunables_mutex);
	return err;
}

int heat_tunables_init(void)
{
	mutex_lock(&tunables_mutex);
	running = thresholds_ordered(NULL, 0);
	mutex_unlock(&tunables_mutex);
	if (running)
		return 0;

	pr_err("not loading: warm_threshold < hot_threshold <= max_heat does not hold\n");
	return -EINVAL;
}

void heat_tunables_exit(void)
{
	mutex_lock(&tunables_mutex);
	running = false;
	mutex_unlock(&tunables_mutex);
}

enum heat_mode heat_mode(void)
{
	return heat_guard_has_tripped() ? HEAT_MODE_OFF : READ_ONCE(mode.value);
}

/* Tells whether the mode may have been another between two looks at it. */
unsigned int heat_mode_writes(void)
{
	return READ_ONCE(mode_writes);
}

enum heat_scope heat_scope(void)
{
	return READ_ONCE(scope.value);
}

const struct heat_policy *heat_policy(void)
{
	return policies[READ_ONCE(policy.value)];
}

void heat_params_read(struct heat_params *params)
{
	params->warm_threshold = READ_ONCE(warm_threshold.value);
	params->hot_threshold = READ_ONCE(hot_threshold.value);
	params->max_heat = READ_ONCE(max_heat.value);
	params->decay_interval_ms = READ_ONCE(decay_interval_ms.value);
	params->decay_step = READ_ONCE(decay_step.value);
}
