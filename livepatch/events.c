// SPDX-License-Identifier: GPL-2.0
/*
 * Registers the module's trace events. The loader of 6.1 refuses those of a livepatch, with
 * an error in the log, so the Makefile hides them from every loader.
 */
#include <linux/module.h>
#include <linux/trace_events.h>

#include "compat.h"
#include "events.h"

#define CREATE_TRACE_POINTS
#include "module/trace.h"

static void event_add(struct trace_event_call *event)
{
	/* Nobody can use the event before it has its owner, which perf then pins. */
	mutex_lock(&event_mutex);
	if (trace_add_event_call(event))
		pr_warn("cannot add the trace event %s\n", trace_event_name(event));
	else
		event->module = THIS_MODULE;
	mutex_unlock(&event_mutex);
}

/* The kernel removes the events with their owner. */
void heat_events_init(void)
{
	event_add(&event_memcg_heat_visit);
	event_add(&event_memcg_heat_level);
}
