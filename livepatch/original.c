// SPDX-License-Identifier: GPL-2.0
/*
 * Calls to the patched functions' own code, entered just past the ftrace site that
 * redirects them. No ENDBR stands there, so with IBT only a direct branch may land on it;
 * a static call is one. Each stub compiles to a jump, which spares it the call depth
 * accounting of retbleed=stuff: that expects padding in front of the target.
 */
#include <linux/ftrace.h>
#include <linux/static_call.h>

#include "wrappers.h"

#define WRAPPED(type, name, params, args)				\
	DECLARE_STATIC_CALL(heat_##name, name);				\
	DEFINE_STATIC_CALL_NULL(heat_##name, name);			\
	type heat_original_##name params				\
	{								\
		return static_call(heat_##name) args;			\
	}
#include "wrapped.h"

static void *past_ftrace_site(void *function, const char *name)
{
	unsigned long start = (unsigned long)function;
	unsigned long site = ftrace_location_range(start, start + ENDBR_INSN_SIZE);

	if (site)
		return (void *)(site + MCOUNT_INSN_SIZE);

	pr_err("not loading: %s() has no ftrace site\n", name);
	return NULL;
}

int heat_originals_bind(void)
{
	void *body;

#define WRAPPED(type, name, params, args)				\
	body = past_ftrace_site(name, #name);				\
	if (!body)							\
		return -ENOENT;						\
	static_call_update(heat_##name, body);
#include "wrapped.h"

	return 0;
}
