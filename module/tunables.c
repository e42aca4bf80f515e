// SPDX-License-Identifier: GPL-2.0
/* The tunables. Each is a sysfs file and a module parameter, with one parser for both. */
#include <linux/kobject.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/nodemask.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "livepatch/memcgs.h"
#include "livepatch/pages.h"
#include "heat.h"
#include "sweep.h"
#include "tunables.h"
#include "watch.h"

struct tunable {
	struct kobj_attribute kobj;
	u32 *value;
	/* The values of an enumeration, ending in NULL. Other tunables are positive numbers. */
	const char *const *words;
};

static const char *const mode_words[] = {
	[HEAT_MODE_ON] = "on", [HEAT_MODE_OBSERVE] = "observe", [HEAT_MODE_OFF] = "off", NULL
};

static const char *const policy_words[] = {
	[HEAT_POLICY_ADAPTIVE] = "adaptive", [HEAT_POLICY_RFC] = "rfc", NULL
};

static const char *const scope_words[] = {
	[HEAT_SCOPE_ALL] = "all", [HEAT_SCOPE_GLOBAL] = "global", NULL
};

/* Serializes writers. */
static DEFINE_MUTEX(tunables_mutex);
/* Parameters arrive one by one before init, and can be written until after exit. */
static bool running;

static struct tunable mode;
static int tunable_set(struct tunable *tunable, const char *text);

static int tunable_format(const struct tunable *tunable, char *buf)
{
	u32 value = tunable == &mode ? heat_mode() : READ_ONCE(*tunable->value);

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
	if (tunable == &mode && heat_mode() != HEAT_MODE_OFF && !READ_ONCE(heat_watching))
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

#define TUNABLE(name, member, choices, description)					\
	static struct tunable name = {							\
		__ATTR(name, 0644, tunable_show, tunable_store), &heat_settings.member, choices	\
	};										\
	module_param_cb(name, &tunable_param_ops, &name, 0644);				\
	MODULE_PARM_DESC(name, description)
#define NUMBER(name, description) TUNABLE(name, params.name, NULL, description)

TUNABLE(mode, mode, mode_words, "on (default), observe or off");
TUNABLE(policy, policy, policy_words, "adaptive (default) or rfc");
TUNABLE(scope, scope, scope_words, "all (default) or global");
NUMBER(warm_threshold, "heat from which a cgroup is warm (default 4)");
NUMBER(hot_threshold, "heat from which a cgroup is hot (default 8)");
NUMBER(max_heat, "top of the heat scale (default 12)");
NUMBER(decay_interval_ms, "time between two steps of decay (default 1000)");
NUMBER(decay_step, "heat lost in each step (default 1)");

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
	u32 warm = changed == &warm_threshold ? value : *warm_threshold.value;
	u32 hot = changed == &hot_threshold ? value : *hot_threshold.value;
	u32 top = changed == &max_heat ? value : *max_heat.value;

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

static void settle_all(enum heat_settle how)
{
	struct mem_cgroup *memcg;
	struct heat_lruvec *vec;
	int id, nid;

	heat_for_each_memcg(memcg, id) {
		for_each_node(nid) {
			vec = heat_table_find(memcg, nid);
			if (vec)
				heat_settle(vec, how);
		}
	}
}

static void tunable_change(struct tunable *tunable, u32 value)
{
	if (tunable == &decay_interval_ms)
		settle_all(HEAT_SETTLE_RESTART_DECAY);
	else if (tunable == &decay_step || tunable == &max_heat)
		settle_all(HEAT_SETTLE_AGE);

	WRITE_ONCE(*tunable->value, value);

	/* One policy's heat means nothing to the other. */
	if (tunable == &policy)
		settle_all(HEAT_SETTLE_FORGET);
	atomic_inc(&heat_settings.writes);
}

static void mode_change(u32 value)
{
	atomic_inc(&heat_settings.writes);
	WRITE_ONCE(heat_settings.mode, value);
	if (value != HEAT_MODE_OFF) {
		heat_guard_rearm();
		heat_sweep_soon();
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
		WRITE_ONCE(*tunable->value, value);
	else if (!thresholds_ordered(tunable, value))
		err = -EINVAL;
	else if (tunable == &mode)
		mode_change(value);
	else if (value != *tunable->value)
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
