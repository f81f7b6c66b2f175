// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The programs that follow each thread into its system calls and out of them.
 *
 * Where they can be preempted they have copies (bpf/programs.h), and the first copy that runs does the work. A call is
 * missed only while as many other tasks as there are copies have been preempted inside a program on that CPU. Such a
 * task has migration disabled, so the switches count those, and a time slice that ran beside too many is marked.
 *
 * A task that is preempted between two copies can miss them all beside fewer, since the others move on meanwhile. It
 * then meets the same edge of a call twice running, and the second time not at a later copy, which marks it too.
 */
#pragma once

#include "source/bpf/task_waits_tables.bpf.h"

/* In the lowest bits of a task's address: which edge of a call it passes, and at which copy, counted from 1. */
#define IN_CALL 1ULL
#define COPY_SHIFT 1
#define COPY_MASK (7ULL << COPY_SHIFT)
#define PASSAGE_MASK (IN_CALL | COPY_MASK)

static __always_inline int counts_pinned_tasks(void)
{
	return RARE(follows_syscalls) && config.offsets.migration_disabled;
}

/* The kernel disables the running task's migration once more, for the program that asks. */
static __always_inline int is_pinned(__u64 task, int is_running)
{
	return (__u16)read_word(task + config.offsets.migration_disabled) > is_running;
}

/* At a switch, or with no `next` at a flush. Returns whether the running task's calls may have been missed. */
static __always_inline int note_pinned_tasks(struct task_counts_cpu *state, __u64 task, __u64 next)
{
	int may_have_skipped = counts_pinned_tasks() && state->pinned >= TASK_WAITS_CALL_COPIES;

	state->last_edge = 0;
	if (!counts_pinned_tasks() || !next)
		return may_have_skipped;
	state->pinned += is_pinned(task, 1);
	if (next == state->idle)
		state->pinned = 0;
	else if (state->pinned)
		state->pinned -= is_pinned(next, 0);
	return may_have_skipped;
}

/* For the running task, which came on unreported. */
static __always_inline void note_pinned_arrival(struct task_counts_cpu *state, __u64 task)
{
	state->last_edge = 0;
	if (counts_pinned_tasks() && state->pinned)
		state->pinned -= is_pinned(task, 1);
}

/* Its return may have been missed, so the call under way gets no time. The next return clears this. */
static __always_inline void note_skipped_calls(struct task_waits *known, __u64 now)
{
	known->call = TASK_WAITS_SKIPPED_CALL;
	known->skipped_at = now;
}

static __always_inline __u64 current_reading(void)
{
	return *(const volatile __u64 *)&shared.reading;
}

static __always_inline struct task_waits_calls *find_part(struct task_counts_cpu *all, __u64 reading, __u64 task,
                                                          const struct task_waits *known, __u32 call)
{
	struct task_waits_call_key key = { { task, known->first_at }, call };
	void *table = reading & 1 ? (void *)&calls_1 : (void *)&calls_0;
	struct task_waits_calls *part = bpf_map_lookup_elem(table, &key);

	if (part)
		return part;
	bpf_map_update_elem(table, &key, &all->overflow[0], BPF_NOEXIST);
	part = bpf_map_lookup_elem(table, &key);
	if (!part)
		__sync_fetch_and_add(&shared.lost_calls, 1);
	return part;
}

/*
 * Also gives the reading whose table the part is in. While a program is preempted the loader may take a reading and
 * empty the table, so it looks once more.
 */
static __always_inline struct task_waits_calls *find_call(struct task_counts_cpu *all, __u64 *reading, __u64 task,
                                                          const struct task_waits *known, __s32 call)
{
	*reading = current_reading();

	struct task_waits_calls *part = find_part(all, *reading, task, known, call);

	if (!config.has_copies || *reading == current_reading())
		return part;
	*reading = current_reading();
	return find_part(all, *reading, task, known, call);
}

/* After a write to that part, which is lost if the table was emptied just before it. */
static __always_inline void check_reading(struct task_waits *known, __u64 reading)
{
	barrier();
	if (config.has_copies && reading != current_reading())
		known->skipped_at = bpf_ktime_get_ns();
}

/* The loader adds the part of a call that lies before a reading. */
GLOBAL_FUNCTION int end_call(__u64 task, __s32 call, __u64 now)
{
	struct task_counts_cpu *all = after_last_cpu();
	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);

	if (!RARE(follows_syscalls) || !all || !known)
		return 0;

	__u64 reading, since = known->call_since;
	struct task_waits_calls *part = find_call(all, &reading, task, known, call);

	if (since < reading) {
		known->crossed_call = call;
		known->crossed_since = since;
		known->crossed_reading = reading;
		since = reading;
	}
	barrier();
	known->call = TASK_WAITS_NO_CALL;
	if (part && now > since)
		part->ns += now - since;
	check_reading(known, reading);
	return 0;
}

static __always_inline void begin_call(struct task_waits *known, __u64 task, __s32 call, __u64 now)
{
	struct task_counts_cpu *all = after_last_cpu();

	if (!all)
		return;
	known->call_since = now;
	barrier();
	known->call = call;

	__u64 reading;
	struct task_waits_calls *part = find_call(all, &reading, task, known, call);

	if (part)
		part->count++;
	check_reading(known, reading);
}

/*
 * The running task's entry; NULL if it needs none, or if another copy has seen it pass this edge of a call. A program
 * that can be preempted makes no entry, which a switch would find half made. The switch that brought it on has.
 */
static __always_inline struct task_waits *find_caller(struct task_counts_cpu *state, __u64 task, __u64 passage)
{
	if (config.has_copies && (state->last_edge & ~COPY_MASK) == (task | (passage & IN_CALL))) {
		state->last_edge = task | passage;
		return NULL;
	}
	if (!may_be_followed(state, task))
		return NULL;
	state->last_edge = task | passage;

	struct task_waits *known = bpf_map_lookup_elem(&waits, &task);
	struct task_counts_cpu *all = after_last_cpu();

	if (known || config.has_copies || !all)
		return known;
	return meet(all, task, bpf_ktime_get_ns(), WAIT_RUNNING);
}

/* For a task whose entry says that it has passed this edge already. */
static __always_inline void check_repetition(struct task_waits *known, __u64 passage)
{
	if (config.has_copies && (known->last_passage & IN_CALL) == (passage & IN_CALL) &&
	    passage <= known->last_passage)
		known->skipped_at = bpf_ktime_get_ns();
}

static __always_inline __s32 number_call(__u64 registers, __u32 call)
{
	return call % TASK_WAITS_COMPAT +
	       (is_in_compat_call(bpf_get_current_task(), registers) ? TASK_WAITS_COMPAT : 0);
}

/* Arguments: registers, number. */
static __always_inline void enter_call(struct bpf_raw_tracepoint_args *context, __u64 copy)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task(), passage = copy << COPY_SHIFT | IN_CALL;
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct task_waits *known = state ? find_caller(state, task, passage) : NULL;

	if (!known)
		return;
	/* After a switch between two copies, only the entry tells that the first has counted this call. */
	if (config.has_copies && (known->call >= 0 || known->call == TASK_WAITS_SKIPPED_CALL)) {
		check_repetition(known, passage);
		return;
	}

	__u64 now = bpf_ktime_get_ns();

	begin_call(known, task, number_call(context->args[0], context->args[1]), now);
	note_cost(state, now);
}

/* Arguments: registers, result. */
static __always_inline void leave_call(struct bpf_raw_tracepoint_args *context, __u64 copy)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task(), registers = context->args[0];
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct task_waits *known = state ? find_caller(state, task, copy << COPY_SHIFT) : NULL;
	__s32 call = known ? *(volatile __s32 *)&known->call : TASK_WAITS_NO_CALL;

	if (!known)
		return;
	if (call == TASK_WAITS_NO_CALL) {
		check_repetition(known, copy << COPY_SHIFT);
		return;
	}

	__u64 now = bpf_ktime_get_ns();

	if (call == TASK_WAITS_SKIPPED_CALL) {
		known->skipped_at = now;
		known->call = TASK_WAITS_NO_CALL;
		return;
	}
	if (call == TASK_WAITS_EARLIER_CALL)
		call = number_call(registers, read_word(registers + config.offsets.syscall));
	end_call(task, call, now);
	note_cost(state, now);
}

#ifndef COMMON_CASE
_Static_assert(TASK_WAITS_CALL_COPIES == 4, "one line for each");
PROGRAM(on_call, "sys_enter", enter_call, 1)
PROGRAM(on_call_2, "sys_enter", enter_call, 2)
PROGRAM(on_call_3, "sys_enter", enter_call, 3)
PROGRAM(on_call_4, "sys_enter", enter_call, 4)
PROGRAM(on_return, "sys_exit", leave_call, 1)
PROGRAM(on_return_2, "sys_exit", leave_call, 2)
PROGRAM(on_return_3, "sys_exit", leave_call, 3)
PROGRAM(on_return_4, "sys_exit", leave_call, 4)
#endif
