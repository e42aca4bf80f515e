// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a policy in user space: driver adaptive|rfc. Each line of input is one event for a
 * single rating, and is answered by a line with the heat and the allowance.
 *
 *   p WARM HOT MAX INTERVAL STEP                          set the tunables
 *   l NOW                                                 look
 *   v NOW SCANNED RECLAIMED SIZE ACTIVATIONS OWN ROOT     visit
 *   r NOW PAGES SEQUENTIAL COUNT                          refault, COUNT times
 */
#include <stdio.h>
#include <string.h>

#include "module/policy.h"

int main(int argc, char **argv)
{
	const struct heat_policy *policy = strcmp(argv[1], "rfc") ? &heat_policy_adaptive :
								    &heat_policy_rfc;
	struct heat_rating rating = { 0 };
	struct heat_params params = { 0 };
	struct heat_visit visit = { 0 };
	char line[256], kind;
	u64 n[7] = { 0 };

	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "%c %lu %lu %lu %lu %lu %lu %lu", &kind, n, n + 1, n + 2, n + 3,
			   n + 4, n + 5, n + 6) < 2)
			return 1;

		if (kind == 'p')
			params = (struct heat_params){ n[0], n[1], n[2], n[3], n[4] };
		else
			policy->age(&rating, &params, n[0]);

		if (kind == 'v') {
			visit = (struct heat_visit){ n[1], n[2], n[3], n[4], n[5], n[6] };
			policy->visit(&rating, &params, &visit);
		}
		while (kind == 'r' && policy->refault && n[3]--)
			policy->refault(&rating, &params, n[0], n[1], n[2]);

		printf("%u %lu\n", rating.heat,
		       policy->allowance ? policy->allowance(&rating, visit.size) : 0);
	}
	return 0;
}
