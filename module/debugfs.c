// SPDX-License-Identifier: GPL-2.0
/* The table of cgroups, /sys/kernel/debug/memcg_heat/cgroups */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "livepatch/reclaim.h"
#include "debugfs.h"
#include "heat.h"
#include "table.h"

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
	struct heat_snapshot now;
	int nid;

	if (v == SEQ_START_TOKEN) {
		seq_puts(m, "inode node heat level size_pages reclaimed_cold_pages ");
		seq_puts(m, "reclaimed_warm_pages reclaimed_hot_pages refaulted_pages online ");
		seq_puts(m, "override reason path\n");
		return 0;
	}

	if (cgroup_path(memcg->css.cgroup, path, PATH_MAX) < 0)
		strscpy(path, "?", PATH_MAX);

	for_each_node_state(nid, N_MEMORY) {
		struct heat_node *node = heat_table_find(memcg, nid);

		if (!node)
			break;

		heat_snapshot(node, &now);
		seq_printf(m, "%llu %d %u %s %lu %lu %lu %lu %lu %d ", cgroup_id(memcg->css.cgroup),
			   nid, now.heat, level_names[now.level], reclaim_lru_pages(memcg, nid),
			   now.reclaimed[HEAT_COLD], now.reclaimed[HEAT_WARM],
			   now.reclaimed[HEAT_HOT], now.refaulted, mem_cgroup_online(memcg));
		seq_printf(m, "%s %s ", override_names[now.override], now.reason);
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
	return seq_open_private(file, &cgroups_seq_ops, PATH_MAX);
}

static const struct file_operations cgroups_fops = {
	.owner = THIS_MODULE,
	.open = cgroups_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

void heat_debugfs_init(void)
{
	heat_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	/* Lockdown admits a debugfs file only if nobody can write it. */
	debugfs_create_file("cgroups", 0400, heat_dir, NULL, &cgroups_fops);
}

void heat_debugfs_exit(void)
{
	debugfs_remove(heat_dir);
}
