#include "profile/profile.h"

#include "base/clock.h"
#include "profile/branches.h"

#include <math.h>

#define SWEEP_FLOOR 1024
#define GAP_FADED 0.01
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

/* Indexed as a stack's values are. */
static struct balance *balances_of(struct profile *profile, int group, int type)
{
	const struct layout *layout = profile->layout;
	size_t each = STACK_COUNTS * layout->groups.n + layout->members.n;

	profile->balances = profile->balances ?: mem_alloc((size_t)layout->n_types * each, sizeof(struct balance));
	return profile->balances + (size_t)type * each +
	       (size_t)(STACK_COUNTS * group + layout->groups.at[group].first);
}

static void add_count(struct balance *balance, uint64_t count)
{
	balance->is_unknown |= count == COUNT_UNKNOWN;
	balance->counted += (double)count;
}

void profile_count(void *context, const struct charge *total)
{
	struct balance *balances = balances_of(context, total->config->group, total->config->type);

	add_count(&balances[STACK_NS], total->ns);
	vec_each(slot, &total->config->slots)
		if (slot->member >= 0)
			add_count(&balances[STACK_COUNTS + slot->member], total->counts[slot->member]);
}

static void add_charge(double *value, struct balance *balance, const struct charge *charge, uint64_t count)
{
	*value += (double)count;
	balance->charged += (double)count;
	balance->lost += charge->spans_gap ? (double)count : 0;
}

void profile_charge(void *context, const struct charge *charge)
{
	struct profile *profile = context;
	int n_members = profile->layout->groups.at[charge->config->group].n_members;
	double *values = account_for_stack(profile, charge, STACK_COUNTS + (size_t)n_members);
	struct balance *balances = balances_of(profile, charge->config->group, charge->config->type);

	values[STACK_SAMPLES]++;
	add_charge(&values[STACK_NS], &balances[STACK_NS], charge, charge->ns);
	vec_each(slot, &charge->config->slots)
		if (slot->member >= 0)
			add_charge(&values[STACK_COUNTS + slot->member], &balances[STACK_COUNTS + slot->member], charge,
			           charge->counts[slot->member]);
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

static void shrink_pending(struct profile *profile, int group, int type, size_t value, double share)
{
	vec_each(entry, &profile->stacks.entries)
		if ((*entry)->group == group && (*entry)->type == type)
			(*entry)->pending[value] *= share;
}

static double *pending_of(struct profile *profile, const char *name, int group, int type)
{
	uint64_t function = functions_add(&profile->resolver.functions, name, name);

	return hist_account(&profile->stacks, (struct hist_key){ group, type, &function, 1 },
	                    STACK_COUNTS + (size_t)profile->layout->groups.at[group].n_members, SIZE_MAX);
}

/* The sample after a loss may come only in the next interval, or never. Returns what is left of `rest`. */
static double settle_lost(struct profile *profile, int group, int type, size_t value, double rest, bool has_losses)
{
	struct balance *balance = &balances_of(profile, group, type)[value];
	double lost = rest < 0 ? MAX(rest, -balance->lost) : has_losses ? rest : 0;

	if (lost == 0)
		return rest;

	double *pending = pending_of(profile, "[lost]", group, type);

	pending[STACK_SAMPLES] = MAX(pending[STACK_SAMPLES], 1);
	pending[value] += lost;
	balance->charged += lost;
	return rest - lost;
}

/*
 * A sample carries what was counted since the one before, so nothing carries the end of a task, and the first of an
 * interval carries the end of the last. What was counted and not charged goes to [unsampled]. What was charged twice
 * is taken back from there, or where that has aged, from the interval's samples.
 */
static void settle_group(struct profile *profile, int group, int type, double factor, const struct sample_times *times)
{
	struct balance *balances = balances_of(profile, group, type);
	size_t n_values = STACK_COUNTS + (size_t)profile->layout->groups.at[group].n_members;
	double changes[STACK_COUNTS + GROUP_MEMBERS_MAX] = { 0 }, left = 0;
	bool was_read = times->was_read && !times->lacks_counts;

	for (size_t i = STACK_NS; i < n_values; i++) {
		struct balance *balance = &balances[i];
		double aged = balance->unsampled * factor;
		double rest = was_read && !balance->is_unknown ? balance->counted - balance->charged : 0;

		rest = settle_lost(profile, group, type, i, rest, times->has_losses);
		/* This interval's samples may carry some of it again, and that cannot be told. */
		rest = times->lacks_counts ? -aged : rest;
		changes[i] = MAX(rest, -aged);
		if (rest < changes[i])
			shrink_pending(profile, group, type, i, 1 - (changes[i] - rest) / balance->charged);
		*balance = (struct balance){ .unsampled = aged + changes[i] };
		left += i == STACK_NS ? balance->unsampled / NS_PER_US : balance->unsampled;
	}

	/* It stands as one sample for as long as it holds anything. */
	double samples = left >= 0.5, before = balances[STACK_SAMPLES].unsampled * factor;

	balances[STACK_SAMPLES] = (struct balance){ .unsampled = samples };
	changes[STACK_SAMPLES] = samples - before;
	if (samples == 0)
		memset(balances, 0, n_values * sizeof(*balances));
	if (samples > 0 || before > 0)
		memcpy(pending_of(profile, "[unsampled]", group, type), changes, n_values * sizeof(double));
}

void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times)
{
	for (int type = 0; type < profile->layout->n_types; type++)
		for (int group = 0; group < (int)profile->layout->groups.n; group++)
			settle_group(profile, group, type, factor, times);
	profile->gaps = profile->gaps * factor + (times->has_gap || times->lacks_counts);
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

bool profile_has_gap(const struct profile *profile)
{
	return profile->gaps > GAP_FADED;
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
	free(profile->balances);
	*profile = (struct profile){ .layout = profile->layout, .resolver = profile->resolver };
}

void profile_free(struct profile *profile)
{
	profile_clear(profile);
	resolver_free(&profile->resolver);
}
