/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WORKER_H
#define MEMCG_HEAT_WORKER_H

#include "context.h"

int heat_worker_init(void);
/* No task may be left in a wrapper. */
void heat_worker_exit(void);

/* After a task's round of reclaim */
void heat_worker_follow(const struct heat_context *context);

#endif
