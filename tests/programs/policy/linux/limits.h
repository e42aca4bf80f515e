/* SPDX-License-Identifier: GPL-2.0 */
#define U64_MAX (~0UL)
