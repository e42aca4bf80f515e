// SPDX-License-Identifier: GPL-2.0
/*
 * The scoring of Chen Ridong's RFC "Introduce heat-level memcg reclaim": a memcg is hot
 * if its pages are hard to take. It is the reference for comparisons, so it is not tuned.
 */
#include <linux/minmax.h>

#include "policy.h"

u32 heat_rfc_age(struct heat_rating *r, const struct heat_params *p, u32 heat, u64 now_ms)
{
	heat = min(heat, p->max_heat);
	if (heat_sub(now_ms, r->decayed_ms) <= p->decay_interval_ms)
		return heat;

	r->decayed_ms = now_ms;
	return heat_sub(heat, p->decay_step);
}

static s64 rfc_efficiency_term(const struct heat_params *p, const struct heat_visit *visit)
{
	if (!visit->scanned)
		return p->max_heat;
	if (visit->reclaimed * 2 >= visit->scanned)
		return -2;
	if (visit->reclaimed * 4 >= visit->scanned)
		return -1;
	return 1;
}

u32 heat_rfc_visit(struct heat_rating *r, const struct heat_params *p, u32 heat,
		   const struct heat_visit *visit)
{
	u64 growth = heat_sub(visit->activations, r->activations);
	s64 change = rfc_efficiency_term(p, visit);

	if (visit->cause != HEAT_BY_COMPETITION)
		return heat;

	if (growth > visit->reclaimed)
		change++;
	else if (!growth && change > 0)
		change--;

	r->activations = visit->activations;
	return visit->root ? 0 : clamp_t(s64, heat + change, 0, p->max_heat);
}
