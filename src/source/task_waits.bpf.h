// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The programs that follow each thread from running to blocked, to the run queue and back, and through its system
 * calls. They are loaded only for members that need them. The run queue's lock keeps one thread's switches and
 * wake-ups in order.
 */
#pragma once

#include "source/task_scope.bpf.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define STATE_MASK ((1 << TASK_WAITS_STATE_BITS) - 1)

/* The loader sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct task_waits));
} waits SEC(".maps");

/* Threads that have ended, since their addresses may be used again before the next reading. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_waits_key));
	__uint(value_size, sizeof(struct task_waits));
} exits SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct task_waits_part_key));
	__uint(value_size, sizeof(struct task_waits_part));
} parts_0 SEC(".maps"), parts_1 SEC(".maps");

static __always_inline __u32 read_word(__u64 address)
{
	__u32 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 ids_of(__u64 task)
{
	return (__u64)read_word(task + config.offsets.pid) << 32 | read_word(task + config.offsets.tid);
}

static __always_inline __u32 state_of(const struct task_waits *known)
{
	return known->times.since & STATE_MASK;
}

static __always_inline __u64 time_in_state(const struct task_waits *known, __u64 now)
{
	__u64 since = known->times.since >> TASK_WAITS_STATE_BITS;

	return now > since ? now - since : 0;
}

/* Gives the time since the last change to the state `was`. */
static __always_inline void change_state(const struct task_counts_cpu *all, struct task_waits *known, __u64 now,
                                         __u64 was, __u32 state)
{
	__u64 ns = time_in_state(known, now), reading = all->waits.reading;

	if (known->kept_reading != reading) {
		known->kept = known->times;
		barrier();
		known->kept_reading = reading;
		barrier();
	}
	if (was < WAIT_STATES)
		known->times.ns[was] += ns;
	known->times.since = ((known->times.since >> TASK_WAITS_STATE_BITS) + ns) << TASK_WAITS_STATE_BITS | state;
}

/* first_at comes last, since the loader passes over an entry without it. */
static __always_inline struct task_waits *add_waits(struct task_counts_cpu *all, __u64 task, __u64 ids, __u64 now,
                                                    __u32 before, __u32 state)
{
	struct task_counts_task *born = bpf_map_lookup_elem(&tasks, &task);
	struct task_waits *known;

	bpf_map_update_elem(&waits, &task, &all->overflow[0], before == TASK_WAITS_BORN ? BPF_ANY : BPF_NOEXIST);
	known = bpf_map_lookup_elem(&waits, &task);
	if (!known)
		__sync_fetch_and_add(&all->waits.untracked, 1);
	if (!known || known->first_at)
		return known;
	known->times.since = now << TASK_WAITS_STATE_BITS | state;
	known->pid = ids >> 32;
	known->tid = ids;
	known->before = before;
	known->last_reason = WAIT_UNSURE;
	known->call = before == TASK_WAITS_BORN ? TASK_WAITS_NO_CALL : TASK_WAITS_EARLIER_CALL;
	if (born) {
		known->start = born->start;
		known->pid_start = born->pid_start;
	}
	barrier();
	known->first_at = now;
	return known;
}

/* For a thread that has no entry. NULL for one that needs none. */
static __always_inline struct task_waits *meet(struct task_counts_cpu *all, __u64 task, __u64 now, __u32 state)
{
	__u64 ids = ids_of(task);

	if (!ids || (config.narrow && !is_in_narrow_scope(ids, task)))
		return NULL;
	return add_waits(all, task, ids, now, state, state);
}

static __always_inline int may_be_followed(const struct task_counts_cpu *state, __u64 task)
{
	return task != state->idle && !(config.narrow && is_out_of_scope(task));
}

static __always_inline struct task_waits_part *find_part(struct task_counts_cpu *all, __u64 reading, __u64 task,
                                                         const struct task_waits *known, __u32 kind, __u32 what)
{
	struct task_waits_part_key key = { { task, known->first_at }, kind, what };
	void *table = reading & 1 ? (void *)&parts_1 : (void *)&parts_0;
	struct task_waits_part *part = bpf_map_lookup_elem(table, &key);

	if (part)
		return part;
	bpf_map_update_elem(table, &key, &all->overflow[0], BPF_NOEXIST);
	part = bpf_map_lookup_elem(table, &key);
	if (!part)
		__sync_fetch_and_add(&all->waits.lost_parts, 1);
	return part;
}

/* Four to each power of two. There are no branches, each of which the verifier would follow. */
static __always_inline __u32 bucket_of(__u64 ns)
{
	__u64 rest = ns | 4, power = 0;

#pragma unroll
	for (int bits = 32; bits; bits /= 2) {
		__u64 negated = -(rest >> bits);

		asm volatile("" : "+r"(negated));

		__u64 shift = (negated >> 63) * bits;

		rest >>= shift;
		power += shift;
	}
	return 4 * power + (ns >> (power - 2) & 3);
}

/* To a preemptor's part, or with none to a bucket. A function of its own, so that the verifier walks it once. */
__attribute__((noinline)) int add_part(__u64 task, __u32 kind, __u64 preemptor, __u64 count, __u64 ns)
{
	struct task_counts_cpu *all = after_last_cpu();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);
	struct task_waits_part *part;

	if (!all || !known)
		return 0;
	part = find_part(all, all->waits.reading, task, known, kind,
	                 preemptor ? read_word(preemptor + config.offsets.tid) : bucket_of(ns));
	if (!part)
		return 0;
	part->count += count;
	part->ns += ns;
	if (preemptor)
		bpf_probe_read_kernel(part->name, sizeof(part->name), (const void *)(preemptor + config.offsets.name));
	return 0;
}

static __always_inline int is_compat(__u32 mode)
{
	return (mode & config.offsets.compat_mask) == config.offsets.compat_mode;
}

/* For the running task. It has its registers from user mode still, and they say in which call it is. */
static __always_inline __u32 find_reason(struct task_waits *known, __u64 task, __u32 state)
{
	int uninterruptible = state & TASK_UNINTERRUPTIBLE;

	if (!config.finds_reasons)
		return WAIT_UNSURE;
	if (state & TASK_STOPPED_OR_TRACED)
		return WAIT_SLEEP;
	if (uninterruptible && (read_word(task + config.offsets.iowait) & config.offsets.iowait_mask))
		return WAIT_DISK;

	const char *self = (const char *)bpf_get_current_task_btf();
	const char *registers = (const char *)bpf_task_pt_regs((void *)self);
	__s32 call = *(const __s32 *)(registers + config.offsets.syscall);

	if (*(const __u32 *)(self + config.offsets.flags) & PF_NO_USER_MODE)
		return WAIT_OTHER;
	if (call < 0)
		return wait_outside_syscalls(uninterruptible);
	if (call >= SYSCALLS_MAX || is_compat(*(const __u16 *)(registers + config.offsets.mode)))
		return WAIT_UNSURE;

	__u32 reason = config.reasons[call & (SYSCALLS_MAX - 1)];

	if (reason != WAIT_UNSURE)
		known->last_reason = reason;
	return wait_in_syscall(known->last_reason, uninterruptible);
}

/* Notes the running task's cgroup and user, which change seldom. */
static __always_inline void place_waits(struct task_waits *known)
{
	__u32 was_placed = known->moves, admitted;
	__u64 cgroup = known->cgroup;

	if (known->moves != (__u32)moves) {
		known->moves = moves;
		known->cgroup = config.follows_cgroups ? bpf_get_current_cgroup_id() : 0;
	}
	admitted = (!config.by_user || (__u32)bpf_get_current_uid_gid() == config.uid) &&
	           (!config.by_cgroup || bpf_current_task_under_cgroup(&top_cgroup, 0) == 1);
	if (was_placed && (cgroup != known->cgroup || admitted != known->admitted))
		known->changes++;
	known->admitted = admitted;
}

/* The loader adds the part of a call that lies before a reading. */
__attribute__((noinline)) int end_call(__u64 task, __s32 call, __u64 now)
{
	struct task_counts_cpu *all = after_last_cpu();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!config.follows_syscalls || !all || !known)
		return 0;

	__u64 reading = *(volatile __u64 *)&all->waits.reading, since = known->call_since;

	if (since < reading) {
		known->crossed_call = call;
		known->crossed_since = since;
		known->crossed_reading = reading;
		since = reading;
	}
	barrier();
	known->call = TASK_WAITS_NO_CALL;

	struct task_waits_part *part = find_part(all, reading, task, known, TASK_WAITS_SYSCALL, call);

	if (part && now > since)
		part->ns += now - since;
	return 0;
}

static __always_inline void end_waits(struct task_counts_cpu *all, struct task_waits *known, __u64 task, __u64 now)
{
	struct task_waits_key key = { task, known->first_at };

	if (config.follows_syscalls && known->call >= 0)
		end_call(task, known->call, now);
	if (bpf_map_update_elem(&exits, &key, known, BPF_ANY))
		__sync_fetch_and_add(&all->waits.lost_exits, 1);
	bpf_map_delete_elem(&waits, &task);
}

/* With no `next`, it goes on running. */
static __always_inline void leave_cpu(struct task_counts_cpu *all, __u64 task, __u64 next, int preempted, __u64 now)
{
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task) ?: meet(all, task, now, WAIT_RUNNING);

	if (!known)
		return;

	__u32 was = state_of(known) == WAIT_RUNNING ? WAIT_RUNNING : WAIT_UNREPORTED;
	__u32 state = preempted || !next ? 0 : read_word(task + config.offsets.state);

	place_waits(known);
	if (state & TASK_DEAD) {
		change_state(all, known, now, was, TASK_WAITS_DEAD);
		end_waits(all, known, task, now);
		return;
	}
	known->tid = bpf_get_current_pid_tgid();
	change_state(all, known, now, was,
	             state  ? find_reason(known, task, state)
	             : next ? WAIT_RUNQUEUE
	                    : WAIT_RUNNING);
	if (next && !state && all->waits.wants_breakdown)
		add_part(task, TASK_WAITS_PREEMPTOR, next, 1, 0);
}

/* The task before had the CPU for `held_ns`. */
static __always_inline void take_cpu(struct task_counts_cpu *all, __u64 task, __u64 before, __u64 held_ns, __u64 now)
{
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task) ?: meet(all, task, now, WAIT_RUNQUEUE);

	if (!known)
		return;
	if (state_of(known) != WAIT_RUNQUEUE) {
		change_state(all, known, now, WAIT_UNREPORTED, WAIT_RUNNING);
		return;
	}

	__u64 ns = time_in_state(known, now), reading = all->waits.reading, side = reading & 1;

	change_state(all, known, now, WAIT_RUNQUEUE, WAIT_RUNNING);
	if (known->longest_reading[side] != (__u32)reading || known->longest[side] < ns)
		known->longest[side] = ns;
	known->longest_reading[side] = reading;
	if (!all->waits.wants_breakdown || !ns)
		return;
	add_part(task, TASK_WAITS_RUNQUEUE, 0, 1, ns);
	if (before)
		add_part(task, TASK_WAITS_PREEMPTOR, before, 0, ns < held_ns ? ns : held_ns);
}

/* By the clock's own digits, so that it needs no counter. */
static __always_inline void note_cost(struct task_counts_cpu *state, __u64 began)
{
	if (began % TASK_COUNTS_TIMED_EVERY == 0)
		add_cost(state, began);
}

/* Arguments: preempt, prev, next. The loader runs it on each CPU at a reading, as it does on_switch. */
SEC("raw_tp/sched_switch")
int on_switch_waits(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu), *all = after_last_cpu();
	__u64 order = context->args[0], next = context->args[2], task = bpf_get_current_task();

	if (!state || !all)
		return 0;
	if (!state->idle && !bpf_get_current_pid_tgid())
		state->idle = task;

	int leaves = may_be_followed(state, task), comes = next && may_be_followed(state, next);

	if (next && !leaves && !comes && !all->waits.wants_breakdown)
		return 0;

	__u64 now = bpf_ktime_get_ns(), held_ns = now - state->switched_at;

	if (!next && (all->waits.reading & 1) != (order & 1)) {
		all->waits.moves = moves;
		all->waits.reading = (now & ~1ULL) | (order & 1);
	}
	if (next)
		state->switched_at = now;
	if (leaves)
		leave_cpu(all, task, next, order == 1, now);
	if (comes)
		take_cpu(all, next, task == state->idle ? 0 : task, held_ns, now);
	note_cost(state, now);
	return 0;
}

/* Runs in the task that has just come on, for the kernels that do not report every switch. */
static __always_inline void note_arrival(const struct task_counts_cpu *state, __u64 task)
{
	struct task_counts_cpu *all = after_last_cpu();

	if (config.follows_waits && all && may_be_followed(state, task))
		take_cpu(all, task, 0, 0, bpf_ktime_get_ns());
}

/* Argument: the task. It may not have left its CPU yet, or may have been preempted on its way to sleep. */
SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu), *all = after_last_cpu();
	__u64 task = context->args[0];

	if (!state || !all || !may_be_followed(state, task))
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!known) {
		int on_disk = read_word(task + config.offsets.iowait) & config.offsets.iowait_mask;

		known = meet(all, task, now, on_disk ? WAIT_DISK : WAIT_UNSURE);
	}
	if (!known || state_of(known) >= WAIT_RUNQUEUE)
		return 0;

	__u64 ns = time_in_state(known, now);

	change_state(all, known, now, state_of(known), WAIT_RUNQUEUE);
	if (all->waits.wants_breakdown && ns)
		add_part(task, TASK_WAITS_BLOCKED, 0, 1, ns);
	note_cost(state, now);
	return 0;
}

/* For a task whose entry in `tasks` has just been made: a child, or a command at its exec. */
static __always_inline void start_waits(__u64 task, int is_chosen, __u32 state)
{
	struct task_counts_cpu *all = after_last_cpu();

	/* Before the first reading, its switches may not be followed yet. */
	if (config.follows_waits && all && all->waits.reading && is_chosen)
		add_waits(all, task, ids_of(task), bpf_ktime_get_ns(), TASK_WAITS_BORN, state);
}

static __always_inline struct task_waits *find_caller(struct task_counts_cpu *all, __u64 task, __u64 now)
{
	return bpf_map_lookup_elem(&waits, &task) ?: meet(all, task, now, WAIT_RUNNING);
}

static __always_inline __s32 number_call(__u64 registers, __u32 call)
{
	return call % TASK_WAITS_COMPAT +
	       (is_compat(read_word(registers + config.offsets.mode)) ? TASK_WAITS_COMPAT : 0);
}

/* Arguments: registers, number. */
SEC("raw_tp/sys_enter")
int on_call(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu), *all = after_last_cpu();
	__u64 task = bpf_get_current_task();

	if (!state || !all || !may_be_followed(state, task))
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct task_waits *known = find_caller(all, task, now);
	__s32 call = number_call(context->args[0], context->args[1]);

	if (!known)
		return 0;
	known->call_since = now;
	barrier();
	known->call = call;

	struct task_waits_part *part = find_part(all, all->waits.reading, task, known, TASK_WAITS_SYSCALL, call);

	if (part)
		part->count++;
	note_cost(state, now);
	return 0;
}

/* Arguments: registers, result. */
SEC("raw_tp/sys_exit")
int on_return(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu), *all = after_last_cpu();
	__u64 task = bpf_get_current_task(), registers = context->args[0];

	if (!state || !all || !may_be_followed(state, task))
		return 0;

	__u64 now = bpf_ktime_get_ns();
	struct task_waits *known = find_caller(all, task, now);

	if (!known || known->call == TASK_WAITS_NO_CALL)
		return 0;
	end_call(task,
	         known->call >= 0 ? known->call : number_call(registers, read_word(registers + config.offsets.syscall)),
	         now);
	note_cost(state, now);
	return 0;
}
