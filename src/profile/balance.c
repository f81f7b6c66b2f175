#include "profile/balance.h"

#include "base/clock.h"

struct balance *balances_of(struct profile *profile, int group, int type)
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
	for (size_t i = 0; i < total->config->slots.n; i++) {
		int member = total->config->slots.at[i].member;

		if (member < 0)
			continue;
		add_count(&balances[STACK_COUNTS + member], total->counts[member]);
		balances[STACK_COUNTS + member].is_stopped_by_throttle = throttle_stops(total->config, i);
	}
}

void balance_charge(double *own, double *lost, struct balance *balance, const struct charge *charge, uint64_t count,
                    struct throttled_cost throttled)
{
	*own = (double)count;
	balance->charged += (double)count;
	balance->estimated += (double)throttled.missed;
	if (charge->spans_gap || charge->stayed_idle) {
		*own += (double)throttled.missed;
		balance->lost += charge->spans_gap ? (double)count : 0;
		return;
	}
	*own -= (double)throttled.counted;
	*lost = (double)throttled.counted + (double)throttled.missed;
	balance->lost += (double)throttled.counted;
}

static void shrink_pending(struct hist *hist, int group, int type, size_t value, double share)
{
	vec_each(entry, &hist->entries)
		if ((*entry)->group == group && (*entry)->type == type)
			(*entry)->pending[value] *= share;
}

static uint64_t innermost_function(const struct profile *profile, const struct hist_entry *stack)
{
	return profile->by_task ? ((const struct task_stack *)stack->words)->frames[0].function : stack->words[0];
}

/* From every task's [lost] alike, since no stack can be stored with a cost below 0. */
static void take_back_lost(struct profile *profile, int group, int type, size_t value, double cost)
{
	uint64_t lost = resolver_label(&profile->resolver, LOST_NAME).function;
	VEC(double *) holders = { 0 };
	double held = 0;

	vec_each(stack, &profile->stacks.entries) {
		if ((*stack)->group == group && (*stack)->type == type && innermost_function(profile, *stack) == lost) {
			*vec_push(&holders) = &(*stack)->pending[value];
			held += (*stack)->pending[value];
		}
	}
	vec_each(holder, &holders)
		**holder *= held > cost ? 1 - cost / held : 0;
	vec_free(&holders);
}

static void add_lost(struct profile *profile, int group, int type, size_t value, double cost)
{
	if (cost < 0) {
		take_back_lost(profile, group, type, value, -cost);
		return;
	}

	double *pending = profile_pending_of(profile, LOST_NAME, group, type);

	pending[STACK_SAMPLES] = MAX(pending[STACK_SAMPLES], 1);
	pending[value] += cost;
}

/* As in sample/throttle.c: time, or better a busy member that throttling does not stop. */
static const struct balance *choose_yardstick(const struct balance *balances, size_t n_values)
{
	const struct balance *best = &balances[STACK_NS];

	for (size_t i = STACK_COUNTS; i < n_values; i++)
		if (!balances[i].is_stopped_by_throttle && !balances[i].is_unknown &&
		    balances[i].charged > best->charged)
			best = &balances[i];
	return best;
}

/*
 * No sample follows a throttled stretch in which its thread exits, or the interval ends. So the work that no sample
 * carries is given the rates of the work that they do. Where they carry more than the interval's, the last interval has
 * had that estimate already, and it is taken back.
 */
static void estimate_unsampled(struct profile *profile, int group, int type)
{
	const struct balance *balances = balances_of(profile, group, type);
	const struct balance *yardstick = choose_yardstick(balances, profile_values(profile, group));

	/* A whole CPU's time is unknown, and it has no threads that exit. */
	if (balances[STACK_NS].is_unknown || yardstick->charged <= 0)
		return;
	for (size_t i = STACK_COUNTS; i < profile_values(profile, group); i++) {
		const struct balance *balance = &balances[i];
		double whole = (balance->charged + balance->estimated) * yardstick->counted / yardstick->charged;
		double more = whole - balance->counted - balance->estimated;

		if (balance->is_stopped_by_throttle && !balance->is_unknown)
			add_lost(profile, group, type, i, MAX(more, -balance->estimated));
	}
}

/* The sample after a loss may come only in the next interval, or never. Returns what is left of `rest`. */
static double settle_lost(struct profile *profile, int group, int type, size_t value, double rest, bool has_losses)
{
	struct balance *balance = &balances_of(profile, group, type)[value];
	double lost = rest < 0 ? MAX(rest, -balance->lost) : has_losses ? rest : 0;

	if (lost == 0)
		return rest;
	add_lost(profile, group, type, value, lost);
	balance->charged += lost;
	return rest - lost;
}

void balances_settle(struct profile *profile, int group, int type, double factor, const struct sample_times *times)
{
	struct balance *balances = balances_of(profile, group, type);
	size_t n_values = profile_values(profile, group);
	double changes[STACK_COUNTS + GROUP_MEMBERS_MAX] = { 0 }, left = 0;
	bool was_read = times->was_read && !times->lacks_counts;

	if (was_read && times->was_throttled && times->has_losses)
		estimate_unsampled(profile, group, type);
	for (size_t i = STACK_NS; i < n_values; i++) {
		struct balance *balance = &balances[i];
		double aged = balance->unsampled * factor;
		double rest = was_read && !balance->is_unknown ? balance->counted - balance->charged : 0;

		rest = settle_lost(profile, group, type, i, rest, times->has_losses);
		/* This interval's samples may carry some of it again, and that cannot be told. */
		rest = times->lacks_counts ? -aged : rest;
		changes[i] = MAX(rest, -aged);
		if (rest < changes[i]) {
			double share = 1 - (changes[i] - rest) / balance->charged;

			shrink_pending(&profile->stacks, group, type, i, share);
			shrink_pending(&profile->addresses, group, type, i, share);
		}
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
		memcpy(profile_pending_of(profile, "[unsampled]", group, type), changes, n_values * sizeof(double));
}
