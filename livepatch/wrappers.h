/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WRAPPERS_H
#define MEMCG_HEAT_WRAPPERS_H

#include "compat.h"

/*
 * heat_wrap_f() replaces f(), and only it may call heat_original_f(). Everyone else calls
 * f() itself, so that a livepatch of f() stacked on top of ours is never bypassed.
 */
#define WRAPPED(type, name, params, args)	\
	type heat_wrap_##name params;		\
	type heat_original_##name params;
#include "wrapped.h"

int heat_originals_bind(void);

#endif
