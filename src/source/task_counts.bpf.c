// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * On each context switch, reads this CPU's groups and adds the change to the task that leaves.
 *
 * Nothing here looks inside a kernel structure, so one object runs on any kernel and needs no BTF from it:
 * the running task is known through helpers, and any other by its address alone.
 */
#include "source/task_counts.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define MAX_ERRNO 4095
#define IS_FAMILY 1ULL /* in the lowest bit of a task's address */
/* A longer run was interrupted, by an NMI or a hypervisor. */
#define COST_MAX_NS 200000

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct task_counts_config config = { 0 };
/* How often any task was renamed, by exec too, plus one. While it stands still, no name need be copied again. */
__u64 renames = 1;

/* The loader sets the sizes that are left at 1. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32)); /* CPU * n_counters + counter */
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps");

/* One more than there are CPUs: the last stays zero, to start new sums from. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_cpu));
} cpus SEC(".maps");

/* One is filled while the loader empties the other. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_counts_key));
	__uint(value_size, 1);
} sums_0 SEC(".maps"), sums_1 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} chosen SEC(".maps");

/* From the address of a task that a chosen one started (any, in a wide scope) to its parent's pid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u32));
} descendants SEC(".maps");

/* A cache of tasks' addresses, with whether they are in a narrow scope. A miss costs two look-ups and a reading. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TASK_COUNTS_VERDICTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} verdicts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} top_cgroup SEC(".maps");

static __always_inline __u64 *verdict_slot(__u64 task)
{
	__u32 slot = (task * 0x9e3779b97f4a7c15ULL >> 40) & (TASK_COUNTS_VERDICTS - 1);

	return bpf_map_lookup_elem(&verdicts, &slot);
}

static __always_inline int is_out_of_scope(__u64 task)
{
	__u64 *slot = verdict_slot(task);

	return slot && *slot == task;
}

static __always_inline int is_chosen(__u32 id, __u32 as)
{
	__u32 *how = bpf_map_lookup_elem(&chosen, &id);

	return how && (*how & as);
}

/* Whether the running task's children belong to the scope, as it does itself. */
static __always_inline int is_family(__u32 pid)
{
	__u64 task = bpf_get_current_task();

	return is_chosen(pid, TASK_COUNTS_PROCESS) || bpf_map_lookup_elem(&descendants, &task);
}

static __always_inline int is_in_narrow_scope(__u64 ids, __u64 task)
{
	__u64 *slot = verdict_slot(task);

	if (!slot || *slot == (task | IS_FAMILY))
		return 1;
	if (is_family(ids >> 32)) {
		*slot = task | IS_FAMILY;
		return 1;
	}
	/* Not kept, since an exec changes a thread's id. */
	if (config.by_tid && is_chosen(ids, TASK_COUNTS_THREAD))
		return 1;
	if (!config.command || ids >> 32 != config.command)
		*slot = task;
	return 0;
}

static __always_inline int is_in_scope(__u64 ids, __u64 task)
{
	if (config.narrow && !is_in_narrow_scope(ids, task))
		return 0;
	if ((config.by_user || config.by_cgroup) && !ids)
		return 0;
	if (config.by_user && (__u32)bpf_get_current_uid_gid() != config.uid)
		return 0;
	return !config.by_cgroup || bpf_current_task_under_cgroup(&top_cgroup, 0) == 1;
}

static __always_inline struct task_counts_sum *add_sum(void *table, const struct task_counts_key *key)
{
	__u32 blank = config.n_cpus;
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *zeros = bpf_map_lookup_elem(&cpus, &blank);
	struct task_counts_sum *sum;
	__u32 *ppid;

	if (!zeros)
		return NULL;
	bpf_map_update_elem(table, key, &zeros->overflow[0], BPF_NOEXIST);
	sum = bpf_map_lookup_elem(table, key);
	ppid = config.follows_births ? bpf_map_lookup_elem(&descendants, &task) : NULL;
	if (sum && ppid)
		sum->ppid = *ppid;
	return sum;
}

static __always_inline struct task_counts_sum *find_sum(struct task_counts_cpu *state, __u32 cpu, __u64 ids)
{
	__u64 cgroup = ids && (__u32)ids != TASK_COUNTS_NOBODY ? bpf_get_current_cgroup_id() : 0;
	struct task_counts_key key = { cgroup, ids >> 32, ids, cpu, state->epoch };
	struct task_counts_sum *sum;

	if (state->side)
		sum = bpf_map_lookup_elem(&sums_1, &key) ?: add_sum(&sums_1, &key);
	else
		sum = bpf_map_lookup_elem(&sums_0, &key) ?: add_sum(&sums_0, &key);
	if (!sum)
		return state->side ? &state->overflow[1] : &state->overflow[0];
	if (sum->renames != renames) {
		sum->renames = renames;
		bpf_get_current_comm(sum->name, sizeof(sum->name));
	}
	return sum;
}

/* One that is absent on this CPU keeps its last value. */
static __always_inline void read_counters(struct task_counts_cpu *state, __u32 cpu, __u64 first, __u64 end)
{
	__u64 base = cpu * config.n_counters;

	for (__u64 i = first; i < end && i < TASK_COUNTS_COUNTERS_MAX; i++) {
		__u64 count = bpf_perf_event_read(&counters, base + i);

		if (count >= (__u64)-MAX_ERRNO)
			count = state->last[i];
		state->change[i] = count - state->last[i];
		state->last[i] = count;
	}
}

/*
 * Leaves the change since the last reading in the state. Some kernels refuse bpf_perf_event_read_value, so running
 * time comes from a hidden clock in each group, where groups are multiplexed.
 */
static __always_inline void take_reading(struct task_counts_cpu *state, __u32 cpu)
{
	__u64 now = bpf_ktime_get_ns();

	state->change_ns = now - state->since;
	state->since = now;
	read_counters(state, cpu, 0, config.n_members);
	if (state->clocks)
		read_counters(state, cpu, config.n_members, config.n_counters);
}

/* Apart from take_reading, whose loop the verifier would otherwise walk again for each place a sum can lie in. */
static __always_inline void add_change(const struct task_counts_cpu *state, struct task_counts_sum *sum)
{
	__u64 n = config.n_counters;

	sum->ns += state->change_ns;
	sum->named_at = state->since;
	for (__u64 i = 0; i < n && i < TASK_COUNTS_COUNTERS_MAX; i++)
		sum->counts[i] += state->change[i];
}

/* Some kernels do not report every switch. Then the time since the last reading is more than one task's. */
static __always_inline int came_unreported(const struct task_counts_cpu *state, __u64 task)
{
	return state->running && state->running != task;
}

/* Gives the running task what was counted since it came on. Takes a reading for that, or if the next needs one. */
static __always_inline void end_timeslice(struct task_counts_cpu *state, __u32 cpu, __u32 watch_next)
{
	__u64 ids = bpf_get_current_pid_tgid(), task = bpf_get_current_task();
	struct task_counts_sum *sum;

	state->owed = (state->watching || came_unreported(state, task)) && is_in_scope(ids, task);
	state->watching = watch_next;
	/* Read back from the map, these are unknown to the verifier, and all its paths so far become one. */
	barrier();
	if (!state->owed && !state->watching)
		return;
	take_reading(state, cpu);
	if (!state->owed)
		return;
	sum = find_sum(state, cpu, ids);
	if (came_unreported(state, task))
		sum->cut = 1;
	else
		add_change(state, sum);
}

/* Timing every run would cost a tenth as much again. */
static __always_inline __u64 start_timing(struct task_counts_cpu *state)
{
	if (state->untimed--)
		return 0;
	state->untimed = TASK_COUNTS_TIMED_EVERY - 1;
	return bpf_ktime_get_ns();
}

static __always_inline void stop_timing(struct task_counts_cpu *state)
{
	__u64 ns = bpf_ktime_get_ns() - state->timed_at;

	state->cost_ns += TASK_COUNTS_TIMED_EVERY * (ns < COST_MAX_NS ? ns : COST_MAX_NS);
}

/*
 * Arguments: preempt, prev, next. The loader runs it too, on each CPU, since a busy task may never switch out: that
 * flush is a switch from the task to itself, with an order in place of the first argument. A program of its own
 * would double the verifier's work, which is the largest part of starting.
 */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u64 order = context->args[0], next = context->args[2];
	int is_flush = order >= TASK_COUNTS_SIDE_0;

	if (!state || (is_flush ? order == TASK_COUNTS_SIDE_0 + state->side : !state->counted))
		return 0;
	if (is_flush && state->busy)
		return TASK_COUNTS_AGAIN;
	if (order == TASK_COUNTS_RESTART)
		state->running = state->watching = 0;
	state->clocks |= is_flush;
	state->timed_at = is_flush ? 0 : start_timing(state);
	end_timeslice(state, cpu, is_flush || !config.narrow || !is_out_of_scope(next));
	/* Read again, so that the verifier need not tell a flush from a switch all through end_timeslice. */
	order = *(volatile __u64 *)&context->args[0];
	if (order < TASK_COUNTS_SIDE_0) {
		state->running = next;
		if (state->timed_at)
			stop_timing(state);
		return 0;
	}
	state->running = bpf_get_current_task();
	if (order == TASK_COUNTS_RESTART)
		state->epoch++;
	else
		state->side = order - TASK_COUNTS_SIDE_0;
	state->counted = 1;
	return 0;
}

/* Runs in the task that has just come on, so its time slice starts in the right place even if on_switch missed it. */
SEC("raw_tp/sched_exit_tp")
int on_arrival(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state || !state->counted || !came_unreported(state, bpf_get_current_task()))
		return 0;
	state->busy = 1;
	take_reading(state, cpu);
	if (!config.narrow && !config.by_user && !config.by_cgroup)
		add_change(state, find_sum(state, cpu, (__u64)TASK_COUNTS_NOBODY << 32 | TASK_COUNTS_NOBODY));
	state->running = bpf_get_current_task();
	state->watching = 1;
	barrier();
	state->busy = 0;
	return 0;
}

/* Arguments: parent, child. Every task passes through here, so an address that is used again is judged again. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32, cpu = bpf_get_smp_processor_id();
	__u64 child = context->args[1], *slot = verdict_slot(child);
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (slot)
		*slot = 0;
	if (config.narrow && !is_family(pid))
		bpf_map_delete_elem(&descendants, &child);
	else if (bpf_map_update_elem(&descendants, &child, &pid, BPF_ANY) && state && config.narrow)
		state->lost_children++;
	return 0;
}

SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__sync_fetch_and_add(&renames, 1);
	return 0;
}

SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&descendants, &task);
	return 0;
}

/* A launched command is counted from its exec, as enable_on_exec would have it. */
SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32, cpu = bpf_get_smp_processor_id(), no_parent = 0;
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (pid != config.command || !state || is_family(pid))
		return 0;
	take_reading(state, cpu);
	bpf_map_update_elem(&descendants, &task, &no_parent, BPF_ANY);
	return 0;
}
