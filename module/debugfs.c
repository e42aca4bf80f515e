// SPDX-License-Identifier: GPL-2.0
/* The tables in /sys/kernel/debug/memcg_heat */
#include <linux/debugfs.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "ages.h"
#include "debugfs.h"
#include "heat.h"
#include "survey.h"

static const char *const level_names[HEAT_NR_LEVELS] = { "cold", "warm", "hot" };
static const char *const override_names[] = { "none", "first", "last" };
static struct dentry *heat_dir;

/* The file position is a memcg ID, so a read resumes in one lookup. ID 0 is the heading. */
static void *cgroups_start(struct seq_file *m, loff_t *pos)
{
	struct mem_cgroup *memcg;
	int id = *pos;

	if (!id)
		return SEQ_START_TOKEN;

	memcg = heat_memcg_get_from(&id);
	*pos = id;
	return memcg;
}

static void cgroups_stop(struct seq_file *m, void *v)
{
	if (v != SEQ_START_TOKEN)
		mem_cgroup_put(v);
}

static void *cgroups_next(struct seq_file *m, void *v, loff_t *pos)
{
	cgroups_stop(m, v);
	++*pos;
	return cgroups_start(m, pos);
}

static int cgroups_show(struct seq_file *m, void *v)
{
	struct mem_cgroup *memcg = v;
	char *path = m->private;
	struct heat_params params = heat_params();
	int nid, level;

	if (v == SEQ_START_TOKEN) {
		seq_puts(m, "inode node heat level size_pages reclaimed_cold_pages ");
		seq_puts(m, "reclaimed_warm_pages reclaimed_hot_pages refaulted_pages online ");
		seq_puts(m, "override reason harm path\n");
		return 0;
	}

	if (cgroup_path(memcg->css.cgroup, path, PATH_MAX) < 0)
		strscpy(path, "?", PATH_MAX);

	for_each_node_state(nid, N_MEMORY) {
		struct heat_lruvec *vec = heat_table_find(memcg, nid);
		const struct heat_tree *tree = heat_survey_tree_of(memcg, nid);
		int price = tree ? READ_ONCE(tree->roster.price) : 0;
		const char *reason;
		u32 heat;

		if (!vec)
			break;

		reason = heat_explain(vec, price, tree && READ_ONCE(tree->roster.has_hot), &heat);
		seq_printf(m, "%llu %d %u %s %lu ", cgroup_id(memcg->css.cgroup), nid, heat,
			   level_names[heat_level_of(heat, &params)],
			   reclaim_lru_pages(memcg, nid));
		for (level = 0; level < HEAT_NR_LEVELS; level++)
			seq_printf(m, "%lu ", atomic_long_read(&vec->reclaimed[level]));
		seq_printf(m, "%lu %d ", atomic_long_read(&vec->refaulted),
			   mem_cgroup_online(memcg));
		seq_printf(m, "%s %s %s ", override_names[READ_ONCE(vec->override)], reason,
			   READ_ONCE(vec->harmed) ? "scans" : "none");
		/* Tenants choose these names, and root prints them on a terminal. */
		seq_escape_str(m, path, ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND, " \\");
		seq_putc(m, '\n');
	}
	return 0;
}

static const struct seq_operations cgroups_seq_ops = {
	.start = cgroups_start,
	.next = cgroups_next,
	.stop = cgroups_stop,
	.show = cgroups_show,
};

static int cgroups_open(struct inode *inode, struct file *file)
{
	int nid;

	for_each_node_state(nid, N_MEMORY)
		heat_survey_host(nid, false);
	return seq_open_private(file, &cgroups_seq_ops, PATH_MAX);
}

static const struct file_operations cgroups_fops = {
	.owner = THIS_MODULE,
	.open = cgroups_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

static int ages_show(struct seq_file *m, void *v)
{
	static const char *const type_names[HEAT_NR_TYPES] = { "anon", "file" };
	struct heat_age age;
	u64 inode;
	int i;

	seq_puts(m, "inode node type idle_s watched_s\n");
	for (i = 0; i < HEAT_NR_AGES; i++) {
		if (!heat_ages_read(i, &age))
			continue;

		rcu_read_lock();
		inode = heat_table_find_owner(age.owner) ? heat_memcg_inode(age.owner.id) : 0;
		rcu_read_unlock();
		if (inode)
			seq_printf(m, "%llu %u %s %u %u\n", inode, age.owner.nid,
				   type_names[age.owner.type], age.idle_s, age.watched_s);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(ages);

void heat_debugfs_init(void)
{
	heat_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	/* Lockdown admits a debugfs file only if nobody can write it. */
	debugfs_create_file("cgroups", 0400, heat_dir, NULL, &cgroups_fops);
	debugfs_create_file("ages", 0400, heat_dir, NULL, &ages_fops);
}

void heat_debugfs_exit(void)
{
	debugfs_remove(heat_dir);
}
