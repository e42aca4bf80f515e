/* SPDX-License-Identifier: GPL-2.0 */
/* Faults for the tests to inject. Without TESTING=1 they compile to nothing. */
#ifndef MEMCG_HEAT_INJECT_H
#define MEMCG_HEAT_INJECT_H

#include <linux/types.h>

#ifdef HEAT_TESTING
void heat_inject_slow_survey(void);
bool heat_inject_vain_scan(void);
bool heat_inject_blindness(void);
bool heat_inject_enomem(void);
#else
static inline void heat_inject_slow_survey(void) { }
static inline bool heat_inject_vain_scan(void) { return false; }
static inline bool heat_inject_blindness(void) { return false; }
static inline bool heat_inject_enomem(void) { return false; }
#endif

#endif
