// SPDX-License-Identifier: GPL-2.0
/*
 * Sees whether a resident page is being used, by the marks that the kernel keeps for its own LRU:
 * PG_referenced for read(), and the accessed bits of page tables for a mapping. PG_idle would not
 * do, as some kernels lack it and MGLRU does not clear it.
 *
 * A folio has a reference from here only during one look, which waits for no lock of the folio's.
 */
#include <linux/mm.h>
#include <linux/memory_hotplug.h>
#include <linux/mm_inline.h>
#include <linux/mmu_notifier.h>
#include <linux/page_idle.h>
#include <linux/pagemap.h>
#include <linux/random.h>
#include <linux/rmap.h>

#include "compat.h"
#include "frames.h"
#include "pages.h"

/* Faults on a page wait while it is looked up, so that ends after so many processes. */
#define MAX_MAPPINGS	64

struct look {
	unsigned int mappings;
	bool young;
};

/* Zones by their pages, as the holes between them can be far larger */
static unsigned long random_pfn(void)
{
	u64 draw = get_random_u64();
	unsigned long pages = 0, pfn = 0;
	struct zone *zone, *zones;
	int nid;

	for_each_node_state(nid, N_MEMORY) {
		zones = NODE_DATA(nid)->node_zones;
		for (zone = zones; zone < zones + MAX_NR_ZONES; zone++) {
			unsigned long managed = zone_managed_pages(zone), span;

			if (!managed)
				continue;

			/* A reservoir of one. If hotplug changes a zone, any frame will do. */
			pages += managed;
			span = READ_ONCE(zone->spanned_pages);
			if (mul_u64_u32_shr(pages, hash_64(draw ^ draw >> 29, 32), 32) < managed)
				pfn = READ_ONCE(zone->zone_start_pfn) + draw % (span ?: 1);
			draw = draw * GOLDEN_RATIO_64 + (draw >> 32);
		}
	}
	return pfn;
}

static struct folio *folio_at(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);
	struct folio *folio = page ? page_folio(page) : NULL;

	/* Nothing holds the folio together yet, so this is asked of the page that is known. */
	if (!folio || !test_bit(PG_lru, compat_page_flags(&folio->page)) || !folio_try_get(folio))
		return NULL;
	if (page_folio(page) == folio && folio_test_lru(folio) && !folio_test_unevictable(folio))
		return folio;

	folio_put(folio);
	return NULL;
}

static struct heat_owner owner_of(struct folio *folio)
{
	struct heat_owner owner = { };
	struct heat_lruvec *vec;

	rcu_read_lock();
	vec = heat_folio_lruvec(folio);
	if (vec)
		owner = heat_owner_of(vec, folio_is_file_lru(folio));
	rcu_read_unlock();
	return owner;
}

static enum heat_past past_of(struct folio *folio)
{
	if (folio_test_anon(folio) && !folio_test_swapbacked(folio))
		return HEAT_PAST_FREED;
	/* Nobody tells the kernel of the later uses of a mapped page until it is scanned. */
	if (folio_mapped(folio))
		return HEAT_PAST_TWICE;
	/* sendfile() marks a large folio for each piece, so its marks prove no second use. */
	if (!folio_test_large(folio) &&
	    (folio_test_active(folio) || folio_test_workingset(folio) || compat_folio_refs(folio)))
		return HEAT_PAST_TWICE;
	return HEAT_PAST_ONCE;
}

bool heat_frame_draw(struct heat_frame *frame, enum heat_past *past)
{
	struct folio *folio;

	cond_resched();
	*frame = (struct heat_frame) { .pfn = random_pfn() };
	folio = folio_at(frame->pfn);
	if (!folio)
		return false;

	frame->mapping = data_race(folio->mapping); /* only ever compared */
	frame->index = data_race(folio->index); /* likewise */
	frame->owner = owner_of(folio);
	frame->list = compat_folio_list(folio);
	*past = past_of(folio);
	folio_put(folio);
	return frame->owner.id;
}

static bool clear_young_in(struct folio *folio, struct vm_area_struct *vma, unsigned long address,
			   void *arg)
{
	DEFINE_FOLIO_VMA_WALK(pvmw, folio, vma, address, 0);
	struct look *look = arg;

	while (page_vma_mapped_walk(&pvmw)) {
		unsigned long size = pvmw.pte ? PAGE_SIZE : PMD_SIZE;
		unsigned long start = ALIGN_DOWN(pvmw.address, size);

		if (pvmw.pte && pte_present(ptep_get(pvmw.pte)))
			look->young |= ptep_test_and_clear_young(vma, start, pvmw.pte);
#ifdef CONFIG_TRANSPARENT_HUGEPAGE
		/* A huge page can stay in the TLB for good, and would not be marked again. */
		if (!pvmw.pte && pmd_present(*pvmw.pmd))
			look->young |= pmdp_clear_flush_young(vma, start, pvmw.pmd);
#endif
#ifdef CONFIG_MMU_NOTIFIER
		/* A virtual machine has page tables of its own. */
		look->young |= mmu_notifier_clear_young(vma->vm_mm, start, start + size);
#endif
	}
	return ++look->mappings < MAX_MAPPINGS;
}

/* Unlike folio_referenced(), this moves no other page, and heeds MADV_RANDOM mappings too. */
static bool clear_young(struct folio *folio, unsigned int *mappings)
{
	struct look look = { };
	struct rmap_walk_control control = {
		.rmap_one = clear_young_in,
		.anon_lock = folio_lock_anon_vma_read,
		.try_lock = true,
		.arg = &look,
	};

	/* What is not seen now stays marked for the next look. */
	if (!folio_trylock(folio))
		return false;
	if (folio_mapped(folio) && folio->mapping)
		rmap_walk(folio, &control);
	folio_unlock(folio);

	/* Where the kernel has these flags, reclaim and the trackers of idle pages learn of it. */
	if (look.young) {
		folio_set_young(folio);
		folio_clear_idle(folio);
	}
	*mappings += heat_sub(look.mappings, 1);
	return look.young;
}

static bool can_follow(const struct heat_frame *frame, struct folio *folio)
{
	/* Reclaim turns PG_young into a mark of use, and that use was before the last look. */
	if (frame->young && !folio_test_young(folio))
		return false;
	/* A race with truncation costs one sample. */
	return data_race(folio->mapping == frame->mapping && folio->index == frame->index) &&
	       folio_is_file_lru(folio) == frame->owner.type;
}

enum heat_sight heat_frame_look(struct heat_frame *frame, bool last, unsigned int *mappings)
{
	struct folio *folio;
	bool mapped, used;
	int list;

	cond_resched();
	folio = folio_at(frame->pfn);
	if (!folio)
		return HEAT_SIGHT_GONE;
	if (!can_follow(frame, folio)) {
		folio_put(folio);
		return HEAT_SIGHT_GONE;
	}

	/* The kernel takes the marks too, when it activates a page or gives it a new generation. */
	mapped = folio_mapped(folio);
	list = compat_folio_list(folio);
	used = list != frame->list && (list == COMPAT_ACTIVE_LIST || (mapped && list >= 0));
	frame->list = list;
	used |= mapped && clear_young(folio, mappings);
	frame->young = folio_test_young(folio);

	if (!last || !(used || folio_test_referenced(folio))) {
		used |= folio_test_clear_referenced(folio);
	} else {
		/* With the mark that the first look took, this use would have promoted it. */
		if (mapped)
			folio_set_referenced(folio);
		else
			folio_mark_accessed(folio);
		used = true;
	}
	folio_put(folio);
	return used ? HEAT_SIGHT_USED : HEAT_SIGHT_UNUSED;
}
