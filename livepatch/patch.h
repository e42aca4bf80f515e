/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PATCH_H
#define MEMCG_HEAT_PATCH_H

int heat_patch_verify_kernel(void);
int heat_patch_enable(void);
const char *heat_patch_state(void);

#endif
