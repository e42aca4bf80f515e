// SPDX-License-Identifier: GPL-2.0
/*
 * The operator's lists of subtrees to reclaim first and last.
 *
 * Paths are matched when a memcg is made, when a list is written, and by the sweep.
 * Reclaim reads only the verdict, which is kept in the table.
 */
#include <linux/ctype.h>
#include <linux/glob.h>
#include <linux/kobject.h>
#include <linux/memcontrol.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "livepatch/memcgs.h"
#include "override.h"
#include "settings.h"
#include "table.h"

struct rules {
	/* As written, for reads */
	char *text;
	/* For glob_match(), back to back. An empty one ends them. */
	char patterns[];
};

static struct list {
	struct kobj_attribute kobj;
	/* NULL while the list is empty */
	struct rules *rules;
} first, last;

/* Guards the rules, and orders the stores of verdicts. Nothing allocates under it. */
static DEFINE_MUTEX(overrides_mutex);

/* Like the shell's, a wildcard stays within one name: the pattern gets as many as it has. */
static bool covers(const char *pattern, char *path, int *depth)
{
	const char *slash;
	char *end = path, cut;
	bool match;

	*depth = 0;
	for (slash = pattern; slash; slash = strchr(slash + 1, '/')) {
		if (!end[0] || !end[1])
			return false;
		end = strchrnul(end + 1, '/');
		++*depth;
	}

	cut = *end;
	*end = '\0';
	match = glob_match(pattern, path);
	*end = cut;
	return match;
}

/* 0 if no rule covers the path. A deeper rule weighs more, then one with a later wildcard. */
static unsigned long weight_of(const struct rules *rules, char *path)
{
	const char *pattern = rules ? rules->patterns : "";
	unsigned long weight = 0;
	int depth;

	for (; *pattern; pattern += strlen(pattern) + 1) {
		size_t literal = strpbrk(pattern, "*?[") ? strcspn(pattern, "*?[") : PAGE_SIZE - 1;

		if (covers(pattern, path, &depth))
			weight = max(weight, depth * PAGE_SIZE + literal);
	}
	return weight;
}

static enum heat_override verdict_on(struct mem_cgroup *memcg)
{
	static char path[PATH_MAX];
	unsigned long for_first, for_last;

	path[0] = '\0';
	/* No rule covers the root, whose cgroup can go away when cgroup v1 is unmounted. */
	if (memcg->css.parent && (first.rules || last.rules))
		cgroup_path(memcg->css.cgroup, path, sizeof(path));

	for_first = weight_of(first.rules, path);
	for_last = weight_of(last.rules, path);
	if (for_first > for_last)
		return HEAT_OVERRIDE_FIRST;
	return for_last ? HEAT_OVERRIDE_LAST : HEAT_OVERRIDE_NONE;
}

/* The caller keeps @memcg alive. May sleep. */
void heat_override_refresh(struct mem_cgroup *memcg)
{
	enum heat_override verdict;
	int nid;

	mutex_lock(&overrides_mutex);
	verdict = verdict_on(memcg);
	for_each_node(nid) {
		struct heat_lruvec *vec = heat_table_find(memcg, nid);

		if (!vec || vec->override == verdict)
			break;
		WRITE_ONCE(vec->override, verdict);
	}
	mutex_unlock(&overrides_mutex);
}

/* Consumes @words. In a word, a backslash and octal digits stand for a byte. */
static int patterns_parse(char *patterns, char *words, size_t size)
{
	char *word;

	while ((word = strsep(&words, " \t\r\n"))) {
		int length = string_unescape_inplace(word, UNESCAPE_OCTAL);

		if (!length)
			continue;
		if (length != strlen(word) || word[0] != '/' || word[length - 1] == '/' ||
		    strstr(word, "//"))
			return -EINVAL;

		/* systemd puts backslashes in names, which glob_match() takes for quotes. */
		length = string_escape_str(word, patterns, size, ESCAPE_SPECIAL, "\\") + 1;
		patterns += length;
		size -= length;
	}
	return 0;
}

static void rules_free(struct rules *rules)
{
	if (rules)
		kfree(rules->text);
	kfree(rules);
}

static struct rules *rules_parse(const char *text, size_t count)
{
	/* Each byte may be doubled, and the last pattern and the list need an end each. */
	size_t size = 2 * count + 2;
	struct rules *rules = kzalloc(struct_size(rules, patterns, size), GFP_KERNEL);
	char *words = kstrdup(text, GFP_KERNEL);
	int err = -ENOMEM;

	if (rules)
		rules->text = kstrdup(skip_spaces(text), GFP_KERNEL);
	if (rules && rules->text && words)
		err = patterns_parse(rules->patterns, words, size);
	kfree(words);

	if (err || !rules->patterns[0]) {
		rules_free(rules);
		return ERR_PTR(err);
	}
	strim(rules->text);
	return rules;
}

static ssize_t list_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			  size_t count)
{
	struct list *list = container_of(attr, struct list, kobj);
	struct rules *rules, *old;
	struct mem_cgroup *memcg;
	int id;

	/* sysfs cuts a longer write short, and a read has to fit a newline in. */
	if (count >= PAGE_SIZE - 1)
		return -ERANGE;
	if (strlen(buf) != count)
		return -EINVAL;

	rules = rules_parse(buf, count);
	if (IS_ERR(rules))
		return PTR_ERR(rules);

	mutex_lock(&overrides_mutex);
	old = list->rules;
	list->rules = rules;
	mutex_unlock(&overrides_mutex);
	rules_free(old);

	heat_for_each_memcg(memcg, id)
		heat_override_refresh(memcg);
	atomic_inc(&heat_settings.writes);
	return count;
}

static ssize_t list_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct list *list = container_of(attr, struct list, kobj);
	ssize_t length;

	mutex_lock(&overrides_mutex);
	length = sysfs_emit(buf, "%s\n", list->rules ? list->rules->text : "");
	mutex_unlock(&overrides_mutex);
	return length;
}

/* The names of cgroups are for root alone. */
static struct list first = { __ATTR(reclaim_first, 0600, list_show, list_store) };
static struct list last = { __ATTR(reclaim_last, 0600, list_show, list_store) };
static struct attribute *overrides_attrs[] = { &first.kobj.attr, &last.kobj.attr, NULL };

const struct attribute_group heat_overrides_group = {
	.attrs = overrides_attrs,
};

/* Neither the files nor the sweep may be left. */
void heat_overrides_exit(void)
{
	rules_free(first.rules);
	rules_free(last.rules);
}
