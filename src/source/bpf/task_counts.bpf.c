// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * On each context switch, reads this CPU's groups and adds the change to the task that leaves.
 *
 * Counting looks inside no kernel structure, so it needs no BTF: the running task is known through helpers, and any
 * other by its address alone. What does look inside is given the offsets by the loader, so one object runs on any
 * kernel.
 */
#include "source/bpf/task_timeslices.bpf.h"
#include "source/bpf/task_waits.bpf.h"

#define CLONE_INTO_CGROUP 0x200000000
#define JOIN_TRIES 3 /* about one try in a thousand is preempted on a busy CPU */

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_counts_process));
	__uint(value_size, sizeof(struct task_counts_arguments));
} arguments SEC(".maps");

/* For on_move, which so need not have a copy of the code that ends a time slice. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} switch_program SEC(".maps");

/* For a task that has moved itself to another cgroup. */
static __always_inline int split_at_move(void)
{
	struct task_counts_cpu *state = this_cpu();
	__u64 now = bpf_ktime_get_ns();

	take_reading();
	end_timeslice(now, 1);
	if (state)
		restart_timeslice(state, bpf_get_current_task(), now);
	return 0;
}

/* A switch from the running task to itself, since a busy task may never switch out. */
GLOBAL_FUNCTION int flush(__u64 order)
{
	struct task_counts_cpu *state = this_cpu();
	__u64 n = config.n_counters;

	if (!state)
		return 0;
	if (state->busy)
		return TASK_COUNTS_AGAIN;
	/* A task that is running when the groups open has lost its time slice so far, which the old epoch shows. */
	if (order == TASK_COUNTS_RESTART && (!state->counted || !bpf_get_current_pid_tgid()))
		state->running = state->watching = 0;
	state->clocks = 1;

	__u64 now = bpf_ktime_get_ns();

	take_reading();
	end_timeslice(now, 0);
	restart_timeslice(state, bpf_get_current_task(), now);
	state->counted = 1;
	if (order != TASK_COUNTS_SPLIT) {
		settle_all_recent(state);
		state->needs_flush = state->owed || order == TASK_COUNTS_RESTART;
		state->flushed_at = now;
		for (__u64 i = 0; i < n && i < TASK_COUNTS_COUNTERS_MAX; i++)
			state->flushed[i] = state->last[i];
	}
	if (order == TASK_COUNTS_RESTART) {
		state->epoch = (state->epoch + 1) % TASK_COUNTS_EPOCHS;
		state->samples = 0;
	} else if (order != TASK_COUNTS_SPLIT) {
		state->side = order - TASK_COUNTS_SIDE_0;
	}
	state->overhead.has_followed = 0;
	if (SAMPLES)
		settle_overhead(now, 0);
	return 0;
}

static __always_inline int ends_interval(__u64 order)
{
	return order != TASK_COUNTS_RESTART && order != TASK_COUNTS_SPLIT && order < TASK_COUNTS_ORDERS;
}

GLOBAL_FUNCTION int obey(__u64 order)
{
	if (EXTRA(follows_cgroups) && order >= TASK_COUNTS_ORDERS)
		return split_at_move();

	int status = order < TASK_COUNTS_WAITS_SIDE_0 ? flush(order) : 0;

	if (!status && ends_interval(order) && (EXTRA(follows_waits) || RARE(by_cgroup)))
		begin_reading(order == TASK_COUNTS_SIDE_1 || order == TASK_COUNTS_WAITS_SIDE_1);
	return status;
}

/* Returns the time, or 0 if it has not been read. */
static __always_inline __u64 switch_counts(struct task_counts_cpu *state, __u32 cpu, __u64 task, __u64 next)
{
	__u64 now = 0;

	state->busy = 0;
	if (state->counted && (state->watching || came_unreported(state, task))) {
		now = bpf_ktime_get_ns();
		if (!add_to_recent(state, cpu, task, now)) {
			if (state->is_read)
				take_reading();
			end_timeslice(now, 0);
		}
	} else {
		state->is_read = 0;
	}
	barrier();
	state->running = next;
	if (state->counted && (!config.narrow || !is_out_of_scope(next))) {
		now = now ?: bpf_ktime_get_ns();
		start_timeslice(state, cpu, next, now);
	} else {
		state->watching = state->is_read = state->level = state->recent = 0;
	}
	return now;
}

/*
 * Arguments: preempt, prev, next. The loader runs it too, on each CPU, with the order of a flush in place of the first;
 * and so does on_move, with a cgroup's address. Programs of their own would each add to the verifier's work.
 */
static __always_inline int switch_tasks(struct bpf_raw_tracepoint_args *context, int with_waits)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u64 order = context->args[0], task = context->args[1], next = context->args[2];

	if (!state)
		return 0;
	if (!state->idle && !bpf_get_current_pid_tgid())
		state->idle = bpf_get_current_task();

	__u64 now = 0;

	if (order < TASK_COUNTS_SIDE_0) {
		now = switch_counts(state, cpu, task, next);
	} else {
		int status = obey(order);

		if (status || !ends_interval(order))
			return status;
		task = bpf_get_current_task();
	}
	barrier();
	if (with_waits)
		switch_waits(state, task, next, order == 1, now);
	/* Between tasks that are outside the scope it has returned all but at once. */
	if (!now)
		return 0;
	if (!SAMPLES || !state->level || !state->is_read) {
		add_cost(state, now, is_timed(state), 0);
		return 0;
	}
	state->overhead.has_followed = 1;
	add_cost(state, now, 0, cost_of_beginning(state));
	begin_sample();
	return 0;
}

/* Only one of the two is loaded. The time to load a program grows with its size, dead code and all. */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	return switch_tasks(context, 0);
}

SEC("raw_tp/sched_switch")
int on_switch_waits(struct bpf_raw_tracepoint_args *context)
{
	return switch_tasks(context, 1);
}

/* Runs in the task that has just come on, so its time slice starts in the right place even if on_switch missed it. */
SEC("raw_tp/sched_exit_tp")
int on_arrival(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state || !state->counted || !came_unreported(state, task))
		return 0;
	state->busy = 1;

	__u64 now = bpf_ktime_get_ns();

	take_reading();
	unreported_sum(state)->ns += now - state->since;
	if (state->is_read && !state->level)
		add_counts(state, unreported_sum(state), now - state->since);
	note_unreported_leaving(state);
	restart_timeslice(state, task, now);
	state->needs_flush = 1;
	note_arrival(state, task, now);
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
	struct task_counts_changes *own = slot_in(&changes, child);
	struct task_counts_task *parent = bpf_map_lookup_elem(&tasks, &self);
	struct task_counts_task born = { .start = bpf_ktime_get_boot_ns(), .ppid = pid };

	born.ppid_start = process_start(pid, parent);
	born.is_family = config.narrow && is_family(pid, parent);
	if (born.is_family && config.offsets.pid) {
		__u32 own_pid = read_word(child + config.offsets.pid);

		born.pid = own_pid == pid ? 0 : own_pid;
	}
	if (EXTRA(follows_cgroups) && !bpf_map_lookup_elem(&tasks, &child))
		place_running_task(&born);
	if (slot)
		*slot = 0;
	if (own)
		__sync_fetch_and_add(&own->births, 1);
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
		bpf_tail_call(context, &switch_program, 0);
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

/* Argument: the task. */
static __always_inline void note_rename(struct bpf_raw_tracepoint_args *context)
{
	struct task_counts_changes *own = slot_in(&changes, context->args[0]);

	__sync_fetch_and_add(&renames, 1);
	if (own)
		__sync_fetch_and_add(&own->renames, 1);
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
	if (EXTRA(follows_waits))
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

/*
 * Begins the running task's time slice and waits anew. Returns false if a switch came between, and spoilt the reading.
 */
GLOBAL_FUNCTION int restart_running_task(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);

	if (!state)
		return 1;
	state->busy = 1;
	barrier();

	__u64 now = bpf_ktime_get_ns();

	take_reading();
	restart_timeslice(state, task, now);
	state->needs_flush = 1;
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
	if (EXTRA(follows_cgroups))
		place_running_task(&command);
	bpf_map_update_elem(&tasks, &task, &command, BPF_ANY);
	all->command_has_joined = 1;
}

static __always_inline void note_exec(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u64 task = bpf_get_current_task();

	if (config.command && pid_of(bpf_get_current_pid_tgid()) == config.command)
		join_command(task);
	if (EXTRA(copies_arguments))
		copy_arguments(task);
}

PROGRAM(on_exec, "sched_process_exec", note_exec)
PROGRAM(on_exec_2, "sched_process_exec", note_exec)
