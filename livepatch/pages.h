/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PAGES_H
#define MEMCG_HEAT_PAGES_H

#include <linux/mm_types.h>

int heat_pages_init(void);
void heat_pages_exit(void);

void heat_page_swapping_in(swp_entry_t entry);
void heat_page_refaulted(struct folio *folio);

#endif
