// SPDX-License-Identifier: GPL-2.0
/* What only the running kernel can confirm. The build has checked the rest. */
#include <linux/buildid.h>
#include <linux/kallsyms.h>
#include <asm/text-patching.h>

#include "compat.h"
#include "patch.h"

/* With retbleed=stuff, a call lands in the padding in front of its target. */
#define CALL_PADDING 16

static int verify_build(void)
{
	static const u8 expected[BUILD_ID_SIZE_MAX] = { TARGET_BUILD_ID };
	u8 running[BUILD_ID_SIZE_MAX];

	/* Builds of one release can differ in private layouts, which no symbol version covers. */
	if (!build_id_parse_buf(__start_notes, running, __stop_notes - __start_notes) &&
	    !memcmp(running, expected, sizeof(expected)))
		return 0;

	pr_err("not loading: made for another build of the kernel; run make again\n");
	return -ENOEXEC;
}

/* A function can have a symbol and still be inlined at the call that we need to catch. */
static int verify_call(const void *caller, const void *callee)
{
	unsigned long size = 0, offset;
	const u8 *code;

	kallsyms_lookup_size_offset((unsigned long)caller, &size, &offset);
	for (code = caller; code + CALL_INSN_SIZE <= (const u8 *)caller + size; code++) {
		s32 displacement;

		memcpy(&displacement, code + 1, sizeof(displacement));
		if (*code == CALL_INSN_OPCODE &&
		    (unsigned long)callee - (unsigned long)(code + CALL_INSN_SIZE + displacement) <=
		    CALL_PADDING)
			return 0;
	}

	pr_err("not loading: %ps() does not call %ps(), which may be inlined there\n", caller,
	       callee);
	return -ENOEXEC;
}

int heat_patch_verify_kernel(void)
{
	if (mem_cgroup_disabled())
		pr_notice("the memory controller is disabled, so there is nothing to steer\n");

	return verify_build() ?:
#ifdef HAVE_shrink_node_memcgs
	       verify_call(shrink_node, shrink_node_memcgs) ?:
#endif
#ifdef HAVE_shrink_one
	       verify_call(compat_memcg_lru_walk, shrink_one) ?:
	       verify_call(shrink_one, shrink_slab) ?:
#endif
	       verify_call(compat_tree_walk, mem_cgroup_iter) ?:
	       verify_call(compat_tree_walk, shrink_lruvec) ?:
	       verify_call(compat_tree_walk, shrink_slab);
}
