#include "profile/profile.h"

#include "base/clock.h"
#include "profile/branches.h"
#include "profile/open_waits.h"

#include <math.h>

#define ADDRESSES_MAX 400000
#define LOST_DEPTH_MAX 2 /* [lost] has no caller but its process's name */
#define GAP_FADED 0.01
#define WHOLE 0.999 /* a group and its tracker are not switched in at the very same instant */

#define WORDS(bytes) ((bytes) / sizeof(uint64_t))

static double *account(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                       size_t depth, size_t limit)
{
	union {
		struct task_stack whole;
		uint64_t words[WORDS(sizeof(struct task_stack))];
	} stack;
	struct hist_key key = { origin->group, origin->type, stack.words, 0 };

	if (profile->by_task) {
		stack.whole.origin = *origin;
		memcpy(stack.whole.frames, frames, depth * sizeof(*frames));
		key.n_words = WORDS(sizeof(*origin) + depth * sizeof(*frames));
	} else {
		for (; key.n_words < depth; key.n_words++)
			stack.words[key.n_words] = frames[key.n_words].function;
		if (profile->adds_comm && origin->program)
			stack.words[key.n_words++] = origin->program;
	}
	return hist_account(&profile->stacks, key, profile_values(profile, origin->group), limit);
}

static void add_values(double *sums, const double *values, size_t n)
{
	for (size_t i = 0; i < n; i++)
		sums[i] += values[i];
}

static void add_addresses(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                          size_t depth, const double *values)
{
	size_t n_values = profile_values(profile, origin->group);

	for (size_t at = 0, inner; at < depth; at++) {
		for (inner = 0; frames[inner].function != frames[at].function;)
			inner++;
		if (inner < at)
			continue;

		union {
			struct address_key whole;
			uint64_t words[WORDS(sizeof(struct address_key))];
		} key = { { frames[at], at == 0 } };
		double *sums =
			hist_account(&profile->addresses,
		                     (struct hist_key){ origin->group, origin->type, key.words, ARRAY_SIZE(key.words) },
		                     n_values, ADDRESSES_MAX);

		if (sums)
			add_values(sums, values, n_values);
		profile->overflowed |= !sums;
	}
}

void profile_add_costs(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                       size_t depth, const double *values)
{
	double *sums = account(profile, origin, frames, depth, STACKS_MAX);

	/* Self stays right, and there are far fewer functions than stacks. */
	if (!sums) {
		struct location cut[] = { frames[0], resolver_label(&profile->resolver, TRUNCATED_NAME) };

		profile->overflowed = true;
		sums = account(profile, origin, cut, ARRAY_SIZE(cut), SIZE_MAX);
	}
	add_values(sums, values, profile_values(profile, origin->group));
	if (!profile->by_task)
		add_addresses(profile, origin, frames, depth, values);
}

void profile_add(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                 size_t depth, const double *values)
{
	profile_add_costs(profile, origin, frames, depth, values);
	if (profile->has_wakers && !profile->by_task)
		open_waits_note(profile, origin, frames, depth, values);
}

struct sample_origin profile_origin(struct profile *profile, const struct charge *charge)
{
	const struct sample_head *head = &charge->sample->head;

	return (struct sample_origin){ charge->config->group,
		                       charge->config->type,
		                       head->pid,
		                       head->tid,
		                       charge->cpu,
		                       profile->by_task || profile->adds_comm
		                               ? resolver_program(&profile->resolver, head->pid)
		                               : 0 };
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
	for (size_t i = 0; i < total->config->slots.n; i++) {
		int member = total->config->slots.at[i].member;

		if (member < 0)
			continue;
		add_count(&balances[STACK_COUNTS + member], total->counts[member]);
		balances[STACK_COUNTS + member].is_stopped_by_throttle = throttle_stops(total->config, i);
	}
}

/* Shares one of a sample's costs between the place that was sampled and [lost]. */
static void add_charge(double *own, double *lost, struct balance *balance, const struct charge *charge, uint64_t count,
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

void profile_charge(void *context, const struct charge *charge)
{
	struct profile *profile = context;
	int n_members = profile->layout->groups.at[charge->config->group].n_members;
	struct sample_origin origin = profile_origin(profile, charge);
	struct location frames[STACK_DEPTH_MAX];
	double values[STACK_COUNTS + GROUP_MEMBERS_MAX], lost[STACK_COUNTS + GROUP_MEMBERS_MAX];
	struct balance *balances = balances_of(profile, charge->config->group, charge->config->type);
	size_t depth = 1;

	if (charge->spans_gap)
		frames[0] = resolver_label(&profile->resolver, LOST_NAME);
	else
		depth = stack_of_sample(&profile->resolver, charge->sample, frames);
	memset(values, 0, profile_values(profile, origin.group) * sizeof(*values));
	memset(lost, 0, profile_values(profile, origin.group) * sizeof(*lost));
	values[STACK_SAMPLES] = lost[STACK_SAMPLES] = 1;
	add_charge(&values[STACK_NS], &lost[STACK_NS], &balances[STACK_NS], charge, charge->ns, charge->throttled_ns);
	vec_each(slot, &charge->config->slots) {
		int at = STACK_COUNTS + slot->member;

		if (slot->member >= 0)
			add_charge(&values[at], &lost[at], &balances[at], charge, charge->counts[slot->member],
			           charge->throttled[slot->member]);
	}
	profile_add(profile, &origin, frames, depth, values);
	if (lost[STACK_NS] > 0) {
		frames[0] = resolver_label(&profile->resolver, LOST_NAME);
		profile_add(profile, &origin, frames, 1, lost);
	}
	if (!branches_charge(&profile->branches, &profile->resolver, charge, n_members))
		profile->overflowed = true;
}

void profile_preview(void *context, const struct perf_event_header *record)
{
	resolver_preview(&((struct profile *)context)->resolver, record);
}

void profile_follow(void *context, const struct perf_event_header *record)
{
	resolver_follow(&((struct profile *)context)->resolver, record);
}

/* Until the main thread has events, the process's mappings may have changed unrecorded. */
void profile_attach(void *context, pid_t pid, pid_t tid)
{
	struct maps_table *maps_table = &((struct profile *)context)->resolver.maps_table;

	if (tid == pid)
		maps_table_reread(maps_table, pid);
	else
		maps_table_get(maps_table, pid);
}

static void keep_functions(struct resolver *resolver, const struct hist *hist, size_t stride)
{
	vec_each(entry, &hist->entries)
		for (size_t i = 0; i < (*entry)->n_words; i += stride)
			resolver_keep(resolver, (*entry)->words[i], 0);
}

static void keep_stacks_of_tasks(struct resolver *resolver, const struct hist *hist)
{
	vec_each(entry, &hist->entries) {
		const struct task_stack *stack = (const void *)(*entry)->words;

		if (stack->origin.program)
			resolver_keep(resolver, stack->origin.program, 0);
		for (size_t i = 0; i < task_stack_depth(*entry); i++)
			resolver_keep(resolver, stack->frames[i].function, stack->frames[i].line);
	}
}

static void sweep_names(struct profile *profile)
{
	struct resolver *resolver = &profile->resolver;

	if (!resolver_needs_sweep(resolver))
		return;
	if (profile->by_task)
		keep_stacks_of_tasks(resolver, &profile->stacks);
	else
		keep_functions(resolver, &profile->stacks, 1);
	keep_functions(resolver, &profile->branches, BRANCH_TO - BRANCH_FROM);
	vec_each(entry, &profile->addresses.entries) {
		const struct address_key *key = (const void *)(*entry)->words;

		resolver_keep(resolver, key->location.function, key->location.line);
	}
	resolver_forget(resolver);
}

static void hold_files(const struct location *locations, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (locations[i].dso)
			locations[i].dso->idle = 0;
}

void profile_sweep(struct profile *profile)
{
	vec_each(entry, &profile->addresses.entries)
		hold_files(&((const struct address_key *)(*entry)->words)->location, 1);
	vec_each(entry, &profile->stacks.entries)
		if (profile->by_task)
			hold_files(((const struct task_stack *)(*entry)->words)->frames, task_stack_depth(*entry));
	resolver_sweep(&profile->resolver);
}

static void shrink_pending(struct hist *hist, int group, int type, size_t value, double share)
{
	vec_each(entry, &hist->entries)
		if ((*entry)->group == group && (*entry)->type == type)
			(*entry)->pending[value] *= share;
}

static double *pending_of(struct profile *profile, const char *name, int group, int type)
{
	struct location label = resolver_label(&profile->resolver, name);

	return account(profile, &(struct sample_origin){ group, type, .cpu = -1 }, &label, 1, SIZE_MAX);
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

	double *pending = pending_of(profile, LOST_NAME, group, type);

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

/*
 * A sample carries what was counted since the one before, so nothing carries the end of a task, and the first of an
 * interval carries the end of the last. What was counted and not charged goes to [unsampled]. What was charged twice
 * is taken back from there, or where that has aged, from the interval's samples.
 */
static void settle_group(struct profile *profile, int group, int type, double factor, const struct sample_times *times)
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
		memcpy(pending_of(profile, "[unsampled]", group, type), changes, n_values * sizeof(double));
}

void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times)
{
	open_waits_settle(profile, factor);
	for (int type = 0; type < profile->layout->n_types; type++)
		for (int group = 0; group < (int)profile->layout->groups.n; group++)
			settle_group(profile, group, type, factor, times);
	profile->gaps = profile->gaps * factor + (times->has_gap || times->lacks_counts);
	profile->throttles = profile->throttles * factor + times->was_throttled;
	hist_settle(&profile->stacks, factor);
	hist_settle(&profile->addresses, factor);
	hist_settle(&profile->branches, factor);
	resolver_name_late(&profile->resolver);
	sweep_names(profile);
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

bool profile_was_throttled(const struct profile *profile)
{
	return profile->throttles > GAP_FADED;
}

static bool is_lost(const struct profile *profile, const struct hist_entry *stack)
{
	return stack->n_words <= LOST_DEPTH_MAX &&
	       strcmp(resolver_function(&profile->resolver, stack->words[0])->name, LOST_NAME) == 0;
}

bool profile_leaves_out(const struct profile *profile, const struct hist_entry *stack)
{
	return profile_has_gap(profile) && profile_was_throttled(profile) && is_lost(profile, stack);
}

bool profile_has_losses(const struct profile *profile, int group, int type)
{
	double all[STACK_COUNTS + GROUP_MEMBERS_MAX] = { 0 }, lost[STACK_COUNTS + GROUP_MEMBERS_MAX] = { 0 };
	size_t n_values = profile_values(profile, group);

	vec_each(item, &profile->stacks.entries) {
		const struct hist_entry *stack = *item;

		if (stack->group != group || stack->type != type)
			continue;
		add_values(all, stack->values, n_values);
		if (is_lost(profile, stack))
			add_values(lost, stack->values, n_values);
	}
	for (size_t i = STACK_NS; i < n_values; i++)
		if (lost[i] > all[i] * (1 - WHOLE))
			return true;
	return false;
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
	hist_free(&profile->addresses);
	hist_free(&profile->branches);
	open_waits_free(profile);
	free(profile->balances);
	*profile = (struct profile){ .layout = profile->layout,
		                     .by_task = profile->by_task,
		                     .skips_lines = profile->skips_lines,
		                     .adds_comm = profile->adds_comm,
		                     .has_wakers = profile->has_wakers,
		                     .resolver = profile->resolver };
}

void profile_free(struct profile *profile)
{
	profile_clear(profile);
	resolver_free(&profile->resolver);
}
