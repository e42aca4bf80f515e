/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PATCH_H
#define MEMCG_HEAT_PATCH_H

#include <linux/types.h>

enum heat_patch_state {
	HEAT_PATCH_ACTIVE,
	HEAT_PATCH_TRANSITION,
	HEAT_PATCH_DISABLED,
	HEAT_PATCH_REPLACED,
};

int heat_patch_verify_kernel(void);
int heat_patch_enable(void);
void heat_patch_exit(void);
enum heat_patch_state heat_patch_state(void);
bool heat_patch_is_applied(void);
bool heat_patch_is_walking(void);

#endif
