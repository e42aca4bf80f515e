/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The patched functions: WRAPPED(return type, name, (parameters), (arguments)).
 * Whoever includes this file defines WRAPPED first.
 */
#ifdef HAVE_shrink_node_memcgs
WRAPPED(void, shrink_node_memcgs, (pg_data_t *pgdat, struct scan_control *sc), (pgdat, sc))
#endif
#ifdef COMPAT_WRAPS_SHRINK_NODE
WRAPPED(void, shrink_node, (pg_data_t *pgdat, struct scan_control *sc), (pgdat, sc))
#endif
#ifdef HAVE_shrink_one
WRAPPED(int, shrink_one, (struct lruvec *lruvec, struct scan_control *sc), (lruvec, sc))
#endif
WRAPPED(void, shrink_lruvec, (struct lruvec *lruvec, struct scan_control *sc), (lruvec, sc))
WRAPPED(unsigned long, shrink_slab, (gfp_t gfp, int nid, struct mem_cgroup *memcg, int priority),
	(gfp, nid, memcg, priority))
#ifdef HAVE_lru_gen_online_memcg
WRAPPED(void, lru_gen_online_memcg, (struct mem_cgroup *memcg), (memcg))
#endif
WRAPPED(int, mem_cgroup_css_online, (struct cgroup_subsys_state *css), (css))
WRAPPED(void, mem_cgroup_css_free, (struct cgroup_subsys_state *css), (css))
#undef WRAPPED
