// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * On each context switch, reads this CPU's groups and adds the change to the task that leaves.
 *
 * Counting looks inside no kernel structure, so it needs no BTF: the running task is known through helpers, and any
 * other by its address alone. What does look inside is given the offsets by the loader, so one object runs on any
 * kernel.
 */
#include "source/bpf/task_waits.bpf.h"

#define MAX_ERRNO 4095
#define CLONE_INTO_CGROUP 0x200000000
#define JOIN_TRIES 3 /* about one try in a thousand is preempted on a busy CPU */

char licence[] SEC("license") = "Dual MIT/GPL";

/* How often any task was renamed, by exec too, plus one. While it stands still, no name need be copied again. */
__u64 renames = 1;

/* The loader sets the sizes that are left at 1. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32)); /* CPU * n_counters + counter */
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps");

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
	__uint(key_size, sizeof(struct task_counts_process));
	__uint(value_size, sizeof(struct task_counts_arguments));
} arguments SEC(".maps");

static __always_inline struct task_counts_sum *unreported_sum(struct task_counts_cpu *state)
{
	return state->side ? &state->unreported[1] : &state->unreported[0];
}

/* Counted from 1. A CPU that has changed its side is one ahead, until all have. */
static __always_inline __u32 interval_under_way(const struct task_counts_cpu *state)
{
	struct task_counts_cpu *all = after_last_cpu();

	return all ? 1 + all->intervals + ((all->intervals ^ state->side) & 1) : 0;
}

static __always_inline struct task_counts_sum *add_sum(void *table, struct task_counts_cpu *state)
{
	const struct task_counts_key *key = &state->key;
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *zeros = after_last_cpu();
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);
	struct task_counts_sum *sum;

	if (!zeros)
		return NULL;
	if (--state->room <= 0)
		state->subinterval = 0;
	bpf_map_update_elem(table, key, &zeros->overflow[0], BPF_NOEXIST);
	sum = bpf_map_lookup_elem(table, key);
	if (sum && known) {
		sum->ppid = known->ppid;
		sum->pid_start = process_start(key->pid, known);
		sum->start = start_of((__u64)key->pid << 32 | key->tid, known);
		known->ran_in = interval_under_way(state);
		if (known->left_unreported_in == known->ran_in)
			sum->cut |= TASK_COUNTS_UNREPORTED;
	}
	return sum;
}

static __always_inline struct task_counts_sum *find_sum(struct task_counts_cpu *state)
{
	struct task_counts_sum *sum;

	if (state->side)
		sum = bpf_map_lookup_elem(&sums_1, &state->key) ?: add_sum(&sums_1, state);
	else
		sum = bpf_map_lookup_elem(&sums_0, &state->key) ?: add_sum(&sums_0, state);
	if (!sum) {
		state->cut |= state->key.in_top ? 0 : TASK_COUNTS_MOVED;
		return state->side ? &state->overflow[1] : &state->overflow[0];
	}
	/* Only the screen and recordings have users. */
	if (config.offsets.effective_uid && sum->effective_user && sum->uid != (__u32)bpf_get_current_uid_gid()) {
		sum->changed_user = 1;
		sum->renames = 0;
	}
	if (sum->renames != renames) {
		sum->renames = renames;
		sum->uid = bpf_get_current_uid_gid();
		if (config.offsets.effective_uid)
			sum->effective_user =
				1 + read_word(read_pointer(bpf_get_current_task() + config.offsets.credentials) +
			                      config.offsets.effective_uid);
		if (config.reads_cpu_times)
			sum->flags = read_word(bpf_get_current_task() + config.offsets.flags);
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
	if (config.follows_cgroups)
		state->moves = moves;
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

static __always_inline int reads_fields(void)
{
	return config.reads_cpu_times || config.reads_io;
}

static __always_inline void read_fields(__u64 *fields, __u64 task)
{
	if (config.reads_cpu_times)
		bpf_probe_read_kernel(fields + TASK_COUNTS_UTIME, 2 * sizeof(__u64),
		                      (const void *)(task + config.offsets.cpu_times));
	if (config.reads_io)
		bpf_probe_read_kernel(fields + TASK_COUNTS_READ_BYTES, 2 * sizeof(__u64),
		                      (const void *)(task + config.offsets.io_bytes));
}

static __always_inline void add_fields(const struct task_counts_cpu *state, struct task_counts_sum *sum, __u64 task)
{
	__u64 fields[TASK_COUNTS_FIELDS] = { 0 }, first = config.n_counters;

	if (first > TASK_COUNTS_COUNTERS_MAX || !state->key.tid)
		return;
	read_fields(fields, task);
#pragma unroll
	for (int i = 0; i < TASK_COUNTS_FIELDS; i++)
		sum->counts[first + i] += fields[i] - state->fields[i];
	sum->counts[first + TASK_COUNTS_ALL_UTIME] = fields[TASK_COUNTS_UTIME];
	sum->counts[first + TASK_COUNTS_ALL_STIME] = fields[TASK_COUNTS_STIME];
}

/* Some kernels do not report every switch. Then the time since the last reading is more than one task's. */
static __always_inline int came_unreported(const struct task_counts_cpu *state, __u64 task)
{
	return state->running && state->running != task;
}

/*
 * A task that leaves unreported is short of that time slice. On whole CPUs the time stands under (other), so that
 * matters only in an interval in which the task has a row of its own. Most such tasks are never reported at all.
 */
static __always_inline void note_unreported_leaving(struct task_counts_cpu *state)
{
	__u64 task = state->running, *slot = slot_in(&verdicts, task);
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);
	__u32 interval = interval_under_way(state);
	int is_short = 0;

	if (config.narrow)
		is_short = slot && *slot == (task | IS_FAMILY);
	else if (known && (config.by_cgroup || config.by_user))
		is_short = known->ran_in && (known->in_top || !config.by_cgroup);
	else if (known)
		is_short = known->ran_in == interval;
	if (known)
		known->left_unreported_in = interval;
	if (is_short)
		unreported_sum(state)->cut = TASK_COUNTS_UNREPORTED;
}

/* Gives the running task what was counted since it came on. Takes a reading for that, or if the next needs one. */
static __always_inline void end_timeslice(struct task_counts_cpu *state, __u32 cpu, __u32 watch_next, int moves_itself)
{
	__u64 ids = bpf_get_current_pid_tgid(), task = bpf_get_current_task();
	struct task_counts_sum *sum;

	state->cut = came_unreported(state, task) ? TASK_COUNTS_UNREPORTED : 0;
	if (state->cut)
		note_unreported_leaving(state);
	barrier();
	state->owed = (state->watching || state->cut) && is_candidate(ids, task);
	barrier();
	if (state->owed)
		state->owed = find_key(state, cpu, ids, task, moves_itself);
	state->watching = watch_next;
	/* Read back from the map, these are unknown to the verifier, and all its paths so far become one. */
	barrier();
	if (!state->owed && !state->watching)
		return;
	take_reading(state, cpu);
	if (!state->owed)
		return;
	sum = find_sum(state);
	state->worked |= state->key.tid;
	sum->cut |= state->cut;
	add_change(state, state->cut ? unreported_sum(state) : sum);
	if (reads_fields() && !state->cut)
		add_fields(state, sum, task);
}

/* Follows end_timeslice or take_reading. */
static __always_inline void start_timeslice(struct task_counts_cpu *state, __u64 task)
{
	state->running = task;
	if (reads_fields() && state->watching && task != state->idle)
		read_fields(state->fields, task);
}

static __always_inline __u64 start_timing(struct task_counts_cpu *state)
{
	if (state->untimed--)
		return 0;
	state->untimed = TASK_COUNTS_TIMED_EVERY - 1;
	return bpf_ktime_get_ns();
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

	if (state && !is_flush)
		state->busy = 0;
	if (!state || (is_flush ? order == TASK_COUNTS_SIDE_0 + state->side : !state->counted))
		return 0;
	if (is_flush && state->busy)
		return TASK_COUNTS_AGAIN;
	/* A task that is running when the groups open has lost its time slice so far, which the old epoch shows. */
	if (order == TASK_COUNTS_RESTART && (!state->counted || !bpf_get_current_pid_tgid()))
		state->running = state->watching = 0;
	state->clocks |= is_flush;
	state->timed_at = is_flush ? 0 : start_timing(state);
	end_timeslice(state, cpu, is_flush || !config.narrow || !is_out_of_scope(next), 0);
	/* Read again, so that the verifier need not tell a flush from a switch all through end_timeslice. */
	order = *(volatile __u64 *)&context->args[0];
	if (order < TASK_COUNTS_SIDE_0) {
		start_timeslice(state, next);
		if (state->timed_at)
			add_cost(state, state->timed_at);
		return 0;
	}
	start_timeslice(state, bpf_get_current_task());
	if (order == TASK_COUNTS_RESTART)
		state->epoch++;
	else if (order != TASK_COUNTS_SPLIT)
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
	add_change(state, unreported_sum(state));
	note_unreported_leaving(state);
	state->watching = 1;
	start_timeslice(state, bpf_get_current_task());
	note_arrival(state, bpf_get_current_task());
	barrier();
	state->busy = 0;
	return 0;
}

/* Arguments: child, flags. An empty entry tells on_fork that the child is not in its parent's cgroup. */
SEC("raw_tp/task_newtask")
int on_clone(struct bpf_raw_tracepoint_args *context)
{
	__u64 child = context->args[0];
	struct task_counts_task unplaced = { 0 };

	if (context->args[1] & CLONE_INTO_CGROUP)
		bpf_map_update_elem(&tasks, &child, &unplaced, BPF_ANY);
	return 0;
}

/*
 * Argument: the child. Every task passes through here, so an address that is used again is judged again. It runs in the
 * parent with interrupts off, so unlike on_clone it is never skipped.
 */
SEC("raw_tp/sched_wakeup_new")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = pid_of(bpf_get_current_pid_tgid()), cpu = bpf_get_smp_processor_id();
	__u64 child = context->args[0], *slot = slot_in(&verdicts, child), self = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u32 *count = slot_in(&births, child);
	struct task_counts_task *parent = bpf_map_lookup_elem(&tasks, &self);
	struct task_counts_task born = { .start = bpf_ktime_get_boot_ns(), .ppid = pid };

	born.ppid_start = process_start(pid, parent);
	born.is_family = config.narrow && is_family(pid, parent);
	if (born.is_family && config.offsets.pid) {
		__u32 own_pid = read_word(child + config.offsets.pid);

		born.pid = own_pid == pid ? 0 : own_pid;
	}
	if (config.follows_cgroups && !bpf_map_lookup_elem(&tasks, &child))
		place_running_task(&born);
	if (slot)
		*slot = 0;
	if (count)
		__sync_fetch_and_add(count, 1);
	if (bpf_map_update_elem(&tasks, &child, &born, BPF_ANY) && state && born.is_family)
		state->lost_children++;
	start_waits(child, !config.narrow || born.is_family, WAIT_RUNQUEUE);
	return 0;
}

static __always_inline void mark_as_moved(__u64 task)
{
	struct task_counts_task unplaced = { 0 }, *known;

	bpf_map_update_elem(&tasks, &task, &unplaced, BPF_NOEXIST);
	known = bpf_map_lookup_elem(&tasks, &task);
	if (known)
		known->cgroup = 0;
	else
		has_unmarked_move = 1;
}

/* Arguments: cgroup, path, task, whether with all its threads. It has moved already, and interrupts are off. */
SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 moved = context->args[2], self = bpf_get_current_task(), ids = bpf_get_current_pid_tgid();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (moved != self)
		mark_as_moved(moved);
	__sync_fetch_and_add(&moves, 1);
	if (!state || !state->counted)
		return 0;
	if (moved == self) {
		end_timeslice(state, cpu, state->watching, 1);
		start_timeslice(state, self);
	} else if (pid_of(ids) == (__u32)ids || !context->args[3]) {
		/* The task that runs here was not among those that moved. */
		state->moves++;
	}
	return 0;
}

SEC("raw_tp/cgroup_mkdir")
int on_mkdir(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	struct task_counts_cpu *all = after_last_cpu();

	if (all)
		__sync_fetch_and_add(&all->mkdirs, 1);
	return 0;
}

static __always_inline void note_rename(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__sync_fetch_and_add(&renames, 1);
}

PROGRAM(on_rename, "task_rename", note_rename)
PROGRAM(on_rename_2, "task_rename", note_rename)

SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0], *slot = slot_in(&verdicts, task);

	/* The next task at this address may be born unreported. */
	if (slot && *slot == (task | IS_FAMILY))
		*slot = 0;
	bpf_map_delete_elem(&tasks, &task);
	if (config.follows_waits)
		bpf_map_delete_elem(&waits, &task);
	return 0;
}

/* A short process is gone before /proc can be asked. */
static __always_inline void copy_arguments(__u64 task)
{
	__u64 ids = bpf_get_current_pid_tgid(), mm = 0, range[2] = { 0 };
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);
	struct task_counts_process key = { pid_of(ids), process_start(pid_of(ids), known) };
	struct task_counts_cpu *zeros = after_last_cpu();
	struct task_counts_arguments *copy;

	if (!zeros || !is_candidate(ids, task))
		return;
	bpf_probe_read_kernel(&mm, sizeof(mm), (const void *)(task + config.offsets.mm));
	bpf_probe_read_kernel(range, sizeof(range), (const void *)(mm + config.offsets.arguments));
	bpf_map_update_elem(&arguments, &key, &zeros->overflow[0], BPF_ANY);
	copy = bpf_map_lookup_elem(&arguments, &key);

	__u64 length = range[1] - range[0];

	if (length > TASK_COUNTS_ARGUMENTS_MAX)
		length = TASK_COUNTS_ARGUMENTS_MAX;
	if (copy && !bpf_probe_read_user(copy->text, length, (const void *)range[0]))
		copy->length = length;
}

/* Begins the running task's time slice and waits anew. Returns false if a switch came between, and spoilt the reading.
 */
__attribute__((noinline)) int restart_running_task(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state)
		return 1;
	state->busy = 1;
	barrier();
	take_reading(state, cpu);
	start_timeslice(state, task);
	start_waits(task, 1, WAIT_RUNNING);
	barrier();

	int is_whole = state->busy;

	state->busy = 0;
	return is_whole;
}

/* A launched command is counted from its exec, as enable_on_exec would have it. */
static __always_inline void join_command(__u64 task)
{
	struct task_counts_cpu *all = after_last_cpu();
	struct task_counts_task command = { .is_family = 1 };

	if (!all || all->command_has_joined)
		return;
	for (int try = 0; try < JOIN_TRIES; try++)
		if (restart_running_task())
			break;
	if (config.follows_cgroups)
		place_running_task(&command);
	bpf_map_update_elem(&tasks, &task, &command, BPF_ANY);
	all->command_has_joined = 1;
}

static __always_inline void note_exec(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u64 task = bpf_get_current_task();

	if (config.command && pid_of(bpf_get_current_pid_tgid()) == config.command)
		join_command(task);
	if (config.copies_arguments)
		copy_arguments(task);
}

PROGRAM(on_exec, "sched_process_exec", note_exec)
PROGRAM(on_exec_2, "sched_process_exec", note_exec)
