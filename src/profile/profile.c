#include "profile/profile.h"

#include "profile/balance.h"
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

double *profile_pending_of(struct profile *profile, const char *name, int group, int type)
{
	struct location label = resolver_label(&profile->resolver, name);

	return account(profile, &(struct sample_origin){ group, type, .cpu = -1 }, &label, 1, SIZE_MAX);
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
	balance_charge(&values[STACK_NS], &lost[STACK_NS], &balances[STACK_NS], charge, charge->ns,
	               charge->throttled_ns);
	vec_each(slot, &charge->config->slots) {
		int at = STACK_COUNTS + slot->member;

		if (slot->member >= 0)
			balance_charge(&values[at], &lost[at], &balances[at], charge, charge->counts[slot->member],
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

void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times)
{
	open_waits_settle(profile, factor);
	for (int type = 0; type < profile->layout->n_types; type++)
		for (int group = 0; group < (int)profile->layout->groups.n; group++)
			balances_settle(profile, group, type, factor, times);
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
