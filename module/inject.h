/* SPDX-License-Identifier: GPL-2.0 */
/* Faults for the tests to inject. Without TESTING=1 they compile to nothing. */
#ifndef MEMCG_HEAT_INJECT_H
#define MEMCG_HEAT_INJECT_H

#include <linux/types.h>

#ifdef HEAT_TESTING
bool heat_inject_skip(int priority);
bool heat_inject_blindness(void);
bool heat_inject_enomem(void);
#else
static inline bool heat_inject_skip(int priority) { return false; }
static inline bool heat_inject_blindness(void) { return false; }
static inline bool heat_inject_enomem(void) { return false; }
#endif

#endif
