/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PAGES_H
#define MEMCG_HEAT_PAGES_H

#include <linux/types.h>

int heat_pages_init(void);
void heat_pages_exit(void);

bool heat_pages_are_followed(void);
void heat_pages_review_soon(void);
void heat_pages_await_review(void);

#endif
