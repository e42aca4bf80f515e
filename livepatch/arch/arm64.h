/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_ARCH_ARM64_H
#define MEMCG_HEAT_ARCH_ARM64_H

#include <linux/bitops.h>
#include <linux/ftrace.h>
#include <asm/insn.h>

/* The ftrace site follows a landing pad, if there is one, and the saving of the link register. */
#define ARCH_FTRACE_OFFSET	(2 * AARCH64_INSN_SIZE)
#define ARCH_BRANCH_SIZE	AARCH64_INSN_SIZE
#define ARCH_INSN_ALIGN		AARCH64_INSN_SIZE
#define ARCH_CALL_PADDING	0

/*
 * No landing pad or CFI hash stands behind an ftrace site, and a direct branch from a module
 * may be out of range and become an indirect one. Neither BTI nor CFI checks where RET leads,
 * so each stub leaves by that, with the link register still its caller's.
 */
#define ARCH_DEFINE_ORIGINAL(type, name, params, args)			\
	static void *heat_body_##name __used __ro_after_init;		\
	asm(".pushsection .text\n"					\
	    ".balign 4\n"						\
	    ".global heat_original_" #name "\n"				\
	    ".type heat_original_" #name ", %function\n"		\
	    "heat_original_" #name ":\n"				\
	    "	adrp	x16, heat_body_" #name "\n"			\
	    "	ldr	x16, [x16, :lo12:heat_body_" #name "]\n"	\
	    "	ret	x16\n"						\
	    ".size heat_original_" #name ", . - heat_original_" #name "\n" \
	    ".popsection");

#define arch_bind_original(name, body) (heat_body_##name = (body))

/* Where a direct call or jump at @code leads, or NULL */
static inline const u8 *arch_branch_target(const u8 *code)
{
	u32 insn = le32_to_cpup((const __le32 *)code);

	if (!aarch64_insn_is_bl(insn) && !aarch64_insn_is_b(insn))
		return NULL;

	return code + sign_extend32(insn, 25) * AARCH64_INSN_SIZE;
}

#define arch_counts_call_depth()	false
#define arch_call_depth_counter(ops)	NULL

/* One of the first four */
static __always_inline unsigned long arch_argument(struct ftrace_regs *regs, int n)
{
	return ftrace_regs_get_argument(regs, n);
}

#endif
