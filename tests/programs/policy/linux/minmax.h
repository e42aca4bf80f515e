/* SPDX-License-Identifier: GPL-2.0 */
#include <sys/param.h>

#define min(a, b) MIN(a, b)
#define max(a, b) MAX(a, b)
#define min_t(type, a, b) MIN((type)(a), (type)(b))
#define max_t(type, a, b) MAX((type)(a), (type)(b))
#define clamp_t(type, value, low, high) min_t(type, max_t(type, value, low), high)
