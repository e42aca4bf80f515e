/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints, as sysfs-abi.md describes them */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM memcg_heat

#if !defined(MEMCG_HEAT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MEMCG_HEAT_TRACE_H

#include <linux/tracepoint.h>

/* Numbers, since perf cannot resolve the names of an enum heat_level */
#define heat_show_level(level) __print_symbolic(level, { 0, "cold" }, { 1, "warm" }, { 2, "hot" })

TRACE_EVENT(memcg_heat_visit,
	TP_PROTO(u64 cgroup, int node, u32 heat, u32 level, u64 scanned, u64 reclaimed),
	TP_ARGS(cgroup, node, heat, level, scanned, reclaimed),
	TP_STRUCT__entry(
		__field(u64, cgroup)
		__field(u64, scanned)
		__field(u64, reclaimed)
		__field(int, node)
		__field(u32, heat)
		__field(u32, level)
	),
	TP_fast_assign(
		__entry->cgroup = cgroup;
		__entry->scanned = scanned;
		__entry->reclaimed = reclaimed;
		__entry->node = node;
		__entry->heat = heat;
		__entry->level = level;
	),
	TP_printk("cgroup=%llu node=%d heat=%u level=%s scanned=%llu reclaimed=%llu",
		  __entry->cgroup, __entry->node, __entry->heat, heat_show_level(__entry->level),
		  __entry->scanned, __entry->reclaimed)
);

TRACE_EVENT(memcg_heat_level,
	TP_PROTO(u64 cgroup, int node, u32 heat, u32 level, u32 old_level),
	TP_ARGS(cgroup, node, heat, level, old_level),
	TP_STRUCT__entry(
		__field(u64, cgroup)
		__field(int, node)
		__field(u32, heat)
		__field(u32, level)
		__field(u32, old_level)
	),
	TP_fast_assign(
		__entry->cgroup = cgroup;
		__entry->node = node;
		__entry->heat = heat;
		__entry->level = level;
		__entry->old_level = old_level;
	),
	TP_printk("cgroup=%llu node=%d heat=%u level=%s old_level=%s",
		  __entry->cgroup, __entry->node, __entry->heat, heat_show_level(__entry->level),
		  heat_show_level(__entry->old_level))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH module
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
