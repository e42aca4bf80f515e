/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_ARCH_X86_H
#define MEMCG_HEAT_ARCH_X86_H

#include <linux/ftrace.h>
#include <linux/static_call.h>
#include <asm/text-patching.h>

/* The most that a function's ftrace site lies behind its start */
#define ARCH_FTRACE_OFFSET	ENDBR_INSN_SIZE
#define ARCH_BRANCH_SIZE	CALL_INSN_SIZE
#define ARCH_INSN_ALIGN		1
/* With retbleed=stuff, a call lands in the padding in front of its target. */
#define ARCH_CALL_PADDING	16

/*
 * No ENDBR stands behind an ftrace site, so with IBT only a direct branch may land there;
 * a static call is one. Each stub compiles to a jump, which spares it the call depth
 * accounting of retbleed=stuff: that expects padding in front of the target.
 */
#define ARCH_DEFINE_ORIGINAL(type, name, params, args)			\
	DECLARE_STATIC_CALL(heat_##name, name);				\
	DEFINE_STATIC_CALL_NULL(heat_##name, name);			\
	type heat_original_##name params				\
	{								\
		return static_call(heat_##name) args;			\
	}

#define arch_bind_original(name, body) static_call_update(heat_##name, body)

/* Where a direct call or jump at @code leads, or NULL */
static inline const u8 *arch_branch_target(const u8 *code)
{
	s32 displacement;

	if (*code != CALL_INSN_OPCODE && *code != JMP32_INSN_OPCODE)
		return NULL;

	memcpy(&displacement, code + 1, sizeof(displacement));
	return code + CALL_INSN_SIZE + displacement;
}

#ifdef X86_FEATURE_CALL_DEPTH
#define arch_counts_call_depth() cpu_feature_enabled(X86_FEATURE_CALL_DEPTH)
#else
#define arch_counts_call_depth() false
#endif

/* The counter that the trampoline of @ops reaches by "sarq $5, %gs:x(%rip)", or NULL */
static inline const u8 *arch_call_depth_counter(const struct ftrace_ops *ops)
{
	static const u8 sarq[] = { 0x65, 0x48, 0xc1, 0x3d };
	const u8 *code = (const u8 *)ops->trampoline, *end = code + ops->trampoline_size;
	s32 displacement;
	const size_t size = sizeof(sarq) + sizeof(displacement) + 1;

	for (; end - code >= size; code++) {
		if (memcmp(code, sarq, sizeof(sarq)))
			continue;
		memcpy(&displacement, code + sizeof(sarq), sizeof(displacement));
		return code + size + displacement;
	}
	return NULL;
}

/* One of the first four */
static __always_inline unsigned long arch_argument(struct ftrace_regs *regs, int n)
{
#ifdef ftrace_regs_get_argument
	return ftrace_regs_get_argument(regs, n);
#else
	return regs_get_kernel_argument(&regs->regs, n);
#endif
}

#endif
