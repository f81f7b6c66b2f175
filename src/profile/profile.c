#include "profile/profile.h"

#include "profile/branches.h"

#include <math.h>

#define SWEEP_FLOOR 1024
#define WHOLE 0.999 /* a group and its tracker are not switched in at the very same instant */

static double *account_for_stack(struct profile *profile, const struct charge *charge, size_t n_values)
{
	struct functions *functions = &profile->resolver.functions;
	uint64_t stack[STACK_DEPTH_MAX];
	struct hist_key key = { charge->config->group, charge->config->type, stack, 1 };

	if (charge->spans_gap)
		stack[0] = functions_add(functions, "[lost]", "[lost]");
	else
		key.n_words = resolver_stack(&profile->resolver, charge->sample, stack);

	double *values = hist_account(&profile->stacks, key, n_values, STACKS_MAX);

	if (values)
		return values;
	/* Self stays right, and there are far fewer functions than stacks. */
	profile->overflowed = true;
	stack[1] = functions_add(functions, "[truncated]", "[truncated]");
	key.n_words = 2;
	return hist_account(&profile->stacks, key, n_values, SIZE_MAX);
}

void profile_charge(void *context, const struct charge *charge)
{
	struct profile *profile = context;
	int n_members = profile->layout->groups.at[charge->config->group].n_members;
	double *values = account_for_stack(profile, charge, STACK_COUNTS + (size_t)n_members);

	values[STACK_SAMPLES]++;
	values[STACK_NS] += (double)charge->ns;
	vec_each(slot, &charge->config->slots)
		if (slot->member >= 0)
			values[STACK_COUNTS + slot->member] += (double)charge->counts[slot->member];
	if (!branches_charge(&profile->branches, &profile->resolver, charge, n_members))
		profile->overflowed = true;
}

static void keep_functions(struct functions *functions, const struct hist *hist, size_t stride)
{
	vec_each(entry, &hist->entries)
		for (size_t i = 0; i < (*entry)->n_words; i += stride)
			functions_find(functions, (*entry)->words[i])->kept = true;
}

static void sweep_functions(struct profile *profile)
{
	struct functions *functions = &profile->resolver.functions;

	if (functions->all.n < SWEEP_FLOOR + 2 * profile->functions_after_sweep)
		return;
	keep_functions(functions, &profile->stacks, 1);
	keep_functions(functions, &profile->branches, BRANCH_TO - BRANCH_FROM);
	functions_sweep(functions);
	profile->functions_after_sweep = functions->all.n;
}

void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times)
{
	hist_settle(&profile->stacks, factor);
	hist_settle(&profile->branches, factor);
	sweep_functions(profile);
	profile->elapsed_ns = profile->elapsed_ns * factor + (double)elapsed_ns;
	for (int type = 0; type < profile->layout->n_types; type++) {
		profile->resident_ns[type] = profile->resident_ns[type] * factor + (double)times->resident[type];
		for (size_t group = 0; group < profile->layout->groups.n; group++)
			profile->missed_ns[group][type] =
				profile->missed_ns[group][type] * factor + (double)times->missed[group][type];
	}
}

double profile_coverage(const struct profile *profile, int group, int type)
{
	double resident = profile->resident_ns[type];
	double share = resident > 0 ? 1 - profile->missed_ns[group][type] / resident : 1;

	return share > WHOLE ? 1 : share < 1 - WHOLE ? 0 : share;
}

uint64_t cost_scaled(double cost, double coverage)
{
	return (uint64_t)llround(MIN(coverage > 0 ? cost / coverage : cost, 0x1p62));
}

void profile_clear(struct profile *profile)
{
	hist_free(&profile->stacks);
	hist_free(&profile->branches);
	*profile = (struct profile){ .layout = profile->layout, .resolver = profile->resolver };
}

void profile_free(struct profile *profile)
{
	profile_clear(profile);
	resolver_free(&profile->resolver);
}
