# SPDX-License-Identifier: GPL-2.0
# Use the Makefile: it generates target.h first, and adds the livepatch relocations after.

obj-m := memcg_heat.o

memcg_heat-y := $(addprefix module/, main.o sysfs.o debugfs.o state.o tunables.o sweep.o \
		  override.o walk.o slab.o survey.o roster.o harm.o sampler.o ages.o watch.o \
		  miss.o heat.o table.o settings.o policy_adaptive.o price.o policy_rfc.o \
		  guard.o stats.o)
memcg_heat-y += $(addprefix livepatch/, patch.o verify.o wrappers.o original.o worker.o steer.o \
		  visit.o pages.o frames.o context.o memcg_lru.o events.o scan.o reclaim.o memcgs.o)

ccflags-y := -I$(src) -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Injected faults, which serve only to test the module
ifdef TESTING
ccflags-y += -DHEAT_TESTING
memcg_heat-y += module/inject.o
endif

# Livepatch takes a task for safe to unpatch unless a return address on its stack lies
# within a wrapper. So a wrapper may neither leave by a tail call nor be split in two.
CFLAGS_livepatch/wrappers.o := -fno-optimize-sibling-calls -fno-reorder-blocks-and-partition \
			       -fno-partial-inlining -fno-ipa-icf

# The stubs there have to be jumps, which frame pointers would turn into calls.
CFLAGS_livepatch/original.o := -foptimize-sibling-calls
