/* SPDX-License-Identifier: GPL-2.0 */
/* All that the policies need of the kernel, so that they build for user space. */
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;
