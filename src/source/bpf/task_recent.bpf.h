// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Each CPU's recent tasks. Finding a time slice's key and then its sum is most of the work at a switch, so while
 * nothing has changed for a task, its time slices are added up here, and go to the sum later.
 */
#pragma once

#include "source/bpf/task_counters.bpf.h"
#include "source/bpf/task_sampling.bpf.h"

#define SETTLED_AT_ONCE 32

/* A task has one of two neighbouring places among its CPU's. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_recent));
} recent SEC(".maps");

static __always_inline __u32 first_place(__u32 cpu, __u64 task)
{
	__u32 places = config.recent_per_cpu;

	return cpu * places + (hash_address(task) >> 8 & (places - 1));
}

static __always_inline struct task_counts_recent *recent_at(__u32 place)
{
	return bpf_map_lookup_elem(&recent, &place);
}

/* NULL if it has none. */
static __always_inline struct task_counts_recent *find_recent(__u32 cpu, __u64 task, __u32 *place)
{
	struct task_counts_recent *entry = recent_at(*place = first_place(cpu, task));

	if (!entry || entry->task == task)
		return entry;
	entry = recent_at(*place ^= 1);
	return entry && entry->task == task ? entry : NULL;
}

/* It grows with whatever may change the key or the name of the task at this address, or take its sum away. */
static __always_inline __u32 count_changes(const struct task_counts_cpu *state, __u64 task)
{
	struct task_counts_changes *own = slot_in(&changes, task);

	return moves + count_tops() + state->missed_flushes + (own ? own->births + own->renames : 0);
}

/* Whether the rotation is worth delaying for it. */
static __always_inline int is_work(const struct task_counts_key *key)
{
	return key->tid && key->pid != config.loader;
}

/* A number that changes with the running task's user, where that matters. */
static __always_inline __u64 own_user(void)
{
	if (EXTRA(offsets.credentials))
		return OWN_FIELD(__u64, EXTRA(offsets.credentials));
	return RARE(by_user) ? (__u32)bpf_get_current_uid_gid() : 0;
}

/*
 * Returns the next place in the list, as an entry has it. The sum is gone only if the CPU went offline, which marks it.
 */
GLOBAL_FUNCTION int settle_recent(__u32 place, int leaves_list)
{
	struct task_counts_recent *entry = recent_at(place);
	__u64 n = config.n_counters;

	if (!entry)
		return 0;

	struct task_counts_sum *sum =
		entry->time_slices && entry->owed ? bpf_map_lookup_elem(sums_of(entry->side), &entry->key) : NULL;

	if (n > TASK_COUNTS_RECENT_COUNTERS)
		n = 0;
	if (sum) {
		sum->ns += entry->ns;
		sum->read_ns += entry->key.stratum ? 0 : entry->ns;
		sum->time_slices += entry->time_slices;
		sum->named_at = sum->named_at > entry->seen_at ? sum->named_at : entry->seen_at;
		for (__u64 i = 0; i < n; i++)
			sum->counts[i] += entry->counts[i];
	}
	for (__u64 i = 0; i < n; i++)
		((volatile __u64 *)entry->counts)[i] = 0;
	entry->counted += entry->time_slices;
	entry->ns = entry->time_slices = 0;
	entry->is_valid = 0;
	entry->is_listed &= !leaves_list;
	return entry->next;
}

/* A loop within a loop, since the verifier walks each turn of a function's own. */
GLOBAL_FUNCTION int settle_some_recent(__u32 listed)
{
	for (int i = 0; i < SETTLED_AT_ONCE && listed; i++)
		listed = settle_recent(listed - 1, 1);
	return listed;
}

/* Before the table or the epoch changes. */
static __always_inline void settle_all_recent(struct task_counts_cpu *state)
{
	__u32 turns = config.recent_per_cpu / SETTLED_AT_ONCE, listed = state->listed;

	for (__u32 i = 0; i < turns && listed; i++)
		listed = settle_some_recent(listed);
	state->listed = 0;
}

/* Whether a time slice that is read can be added. A task is in its new cgroup a moment before on_move tells of that. */
static __always_inline int may_add_counts(const struct task_counts_cpu *state, const struct task_counts_recent *entry)
{
	if (config.n_counters > TASK_COUNTS_RECENT_COUNTERS || state->level || state->overhead.spacing_ns ||
	    entry->key.subinterval != state->subinterval || entry->ticks != own_ticks() || entry->user != own_user())
		return 0;
	return !entry->key.cgroup || entry->key.cgroup == bpf_get_current_cgroup_id();
}

/* As take_reading, but the changes go straight to the entry. */
static __always_inline void read_into_recent(struct task_counts_cpu *state, __u32 cpu, struct task_counts_recent *entry)
{
	__u64 all = config.n_counters, base = cpu * all, n = state->clocks ? all : config.n_members;

	for (__u64 i = 0; i < n; i++) {
		__u64 count = bpf_perf_event_read(&counters, base + i);

		if (count >= (__u64)-MAX_ERRNO)
			continue;
		entry->counts[i] += count - state->last[i];
		state->last[i] = count;
	}
	state->overhead.has_followed = 1;
}

/*
 * Ends the running task's time slice, unless that needs a look-up. The ticks of a skipped one wait for the next that
 * does.
 */
static __always_inline int add_to_recent(struct task_counts_cpu *state, __u32 cpu, __u64 task, __u64 now)
{
	struct task_counts_recent *entry = recent_at(state->recent - 1);
	__u64 ns = now - state->since;

	if (!entry || state->running != task || entry->stratum != state->level ||
	    entry->changes != count_changes(state, task) || entry->bytes != own_bytes())
		return 0;
	if (state->is_read) {
		if (!may_add_counts(state, entry))
			return 0;
		read_into_recent(state, cpu, entry);
	} else if (ns >= LONG_TIMESLICE_NS || (RARE(by_user) && entry->user != own_user())) {
		return 0;
	}
	entry->ns += ns;
	entry->time_slices++;
	entry->seen_at = now;
	state->worked |= entry->works;
	return 1;
}

/* The running task's own, or else that of the task which ran longer ago. */
static __always_inline __u32 choose_place(__u32 cpu, __u64 task)
{
	__u32 place = first_place(cpu, task);
	struct task_counts_recent *first = recent_at(place), *second = recent_at(place ^ 1);

	if (!first || !second || first->task == task)
		return place;
	return second->task == task || second->seen_at < first->seen_at ? place ^ 1 : place;
}

/* After a time slice whose key was looked up. With `is_valid`, the next ones can go by that key. */
GLOBAL_FUNCTION int keep_recent(__u64 now, int is_valid)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u32 place = choose_place(cpu, task);
	struct task_counts_recent *entry = recent_at(place);

	if (!state || !entry)
		return 0;
	if (entry->time_slices)
		settle_recent(place, 0);
	if (entry->task != task || entry->key.birth != state->key.birth) {
		entry->task = task;
		entry->level = entry->counted = 0;
		entry->counted_since = now;
	}
	if (!entry->is_listed) {
		entry->is_listed = 1;
		entry->next = state->listed;
		state->listed = place + 1;
	}
	entry->key = state->key;
	entry->side = state->key_side;
	entry->changes = state->changes;
	entry->ticks = own_ticks();
	entry->bytes = own_bytes();
	entry->user = own_user();
	entry->stratum = state->key.stratum;
	entry->works = state->owed && is_work(&state->key);
	entry->seen_at = now;
	entry->owed = state->owed != 0;
	entry->is_valid = is_valid != 0;
	if (EXTRA(max_overhead) && (is_past_bound(state) || entry->level))
		review_level(state, entry, now);
	return 0;
}
