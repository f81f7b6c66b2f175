// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tables of threads' waits and system calls, and how an entry is made, found and changed. */
#pragma once

#include "source/bpf/task_overhead.bpf.h"

#define STATE_MASK ((1 << TASK_WAITS_STATE_BITS) - 1)

struct task_waits_shared shared SEC(".data.waits") = { 0 };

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
	__uint(key_size, sizeof(struct task_waits_call_key));
	__uint(value_size, sizeof(struct task_waits_calls));
} calls_0 SEC(".maps"), calls_1 SEC(".maps");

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

/* 0 where another CPU's clock is ahead. */
static __always_inline __u64 time_in_state(const struct task_waits *known, __u64 now)
{
	__s64 ns = now - (known->times.since >> TASK_WAITS_STATE_BITS);

	return ns & ~(ns >> 63);
}

/* Gives the time since the last change to the state `was`. */
static __always_inline void change_state(struct task_waits *known, __u64 now, __u64 was, __u32 state)
{
	__u64 ns = time_in_state(known, now), reading = shared.reading;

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
		__sync_fetch_and_add(&shared.untracked, 1);
	if (!known || known->first_at)
		return known;
	known->times.since = now << TASK_WAITS_STATE_BITS | state;
	known->pid = pid_of(ids);
	known->tid = known->first_tid = ids;
	known->before = before;
	known->last_kind = CALL_UNKNOWN;
	known->call = before == TASK_WAITS_BORN ? TASK_WAITS_NO_CALL : TASK_WAITS_EARLIER_CALL;
	if (born) {
		known->start = born->start;
		known->ppid = born->ppid;
		known->pid_start = process_start(pid_of(ids), born);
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

static __always_inline int is_in_compat_call(__u64 task, __u64 registers)
{
	return read_word((config.offsets.compat_is_in_task ? task : registers) + config.offsets.compat.word) &
	       config.offsets.compat.mask;
}
