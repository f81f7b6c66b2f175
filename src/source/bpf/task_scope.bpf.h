// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The part of task_counts.bpf.c that knows who the running task is, whether it is in the scope, and in which cgroup. */
#pragma once

#include "source/bpf/task_counts.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define IS_FAMILY 1ULL /* in the lowest bit of a task's address */

/*
 * The verifier drops what is not asked for, but leaves the instructions that look at the config, and takes longer the
 * more there is to drop. So the programs are also built with these parts of it fixed at 0: see choose_object.
 */
#ifdef COMMON_CASE
#define RARE(part) 0
#else
#define RARE(part) (config.part)
#endif
#ifdef COUNTS_ONLY
#define EXTRA(part) 0
#define SAMPLES 0
#else
#define EXTRA(part) (config.part)
#define SAMPLES 1
#endif

/*
 * The verifier walks such a function once, whoever calls it, and takes each argument as given. `weak` keeps the
 * compiler from leaving out one that is not used.
 */
#define GLOBAL_FUNCTION __attribute__((noinline, weak))

/* A program. Where programs can be preempted, its copies NAME_2 and so on are loaded too: see bpf/programs.h. */
#define PROGRAM(name, tracepoint, body, ...)                                                                           \
	SEC("raw_tp/" tracepoint) int name(struct bpf_raw_tracepoint_args *context)                                    \
	{                                                                                                              \
		body(context, ##__VA_ARGS__);                                                                          \
		return 0;                                                                                              \
	}

/* For a pointer whose type the verifier knows. That takes no helper, and so costs next to nothing. */
#define FIELD(type, pointer, offset) (*(type const *)((const char *)(pointer) + (offset)))

/* A member of the running task. */
#define OWN_FIELD(type, offset)                                                                                        \
	({                                                                                                             \
		type value = 0;                                                                                        \
		if (!RARE(lacks_task_btf))                                                                             \
			value = FIELD(type, bpf_get_current_task_btf(), offset);                                       \
		else                                                                                                   \
			bpf_probe_read_kernel(&value, sizeof(value),                                                   \
			                      (const void *)(bpf_get_current_task() + (offset)));                      \
		value;                                                                                                 \
	})

/* The kernel's helper gives the process's id in the upper half, and the thread's in the lower. */
static __always_inline __u32 pid_of(__u64 ids)
{
	return ids >> 32;
}

const volatile struct task_counts_config config = { 0 };
/* How often any task was moved to another cgroup, plus one. */
__u64 moves = 1;
/* A task was moved for which `tasks` had no room. */
__u32 has_unmarked_move = 0;

/* One more than there are CPUs: the last stays zero, to start new sums from. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_cpu));
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_choice));
} chosen SEC(".maps");

/* Those that were born since the start, and where cgroups are followed, any that ran. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct task_counts_task));
} tasks SEC(".maps");

/* A cache of tasks' addresses, with whether they are in a narrow scope. A miss costs two look-ups and a reading. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TASK_COUNTS_VERDICTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} verdicts SEC(".maps");

/* With a task's address, it spares a look-up at each switch. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TASK_COUNTS_VERDICTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct task_counts_changes));
} changes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} top_cgroup SEC(".maps");

static __always_inline __u32 hash_address(__u64 task)
{
	return task * 0x9e3779b97f4a7c15ULL >> 32;
}

static __always_inline void *slot_in(void *map, __u64 task)
{
	__u32 slot = hash_address(task) >> 8 & (TASK_COUNTS_VERDICTS - 1);

	return bpf_map_lookup_elem(map, &slot);
}

static __always_inline int is_out_of_scope(__u64 task)
{
	__u64 *slot = slot_in(&verdicts, task);

	return slot && *slot == task;
}

static __always_inline struct task_counts_cpu *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline struct task_counts_cpu *after_last_cpu(void)
{
	__u32 blank = config.n_cpus;

	return bpf_map_lookup_elem(&cpus, &blank);
}

/* When the task's process, `pid`, started. */
static __always_inline __u64 process_start(__u32 pid, const struct task_counts_task *known)
{
	if (!known)
		return 0;
	return pid == known->ppid ? known->ppid_start : known->start;
}

/* Whether the running task's children belong to the scope, as it does itself. */
static __always_inline int is_family(__u32 pid, const struct task_counts_task *known)
{
	struct task_counts_choice *choice;

	if (known && known->is_family)
		return 1;
	choice = bpf_map_lookup_elem(&chosen, &pid);
	return choice && process_start(pid, known) < choice->process_until;
}

/* A thread that execs takes over its leader's id and start. */
static __always_inline __u64 start_of(__u64 ids, const struct task_counts_task *known)
{
	return known && pid_of(ids) != (__u32)ids ? known->start : process_start(pid_of(ids), known);
}

static __always_inline int is_in_narrow_scope(__u64 ids, __u64 task)
{
	__u64 *slot = slot_in(&verdicts, task);
	__u32 tid = ids;
	struct task_counts_choice *choice;
	struct task_counts_task *known;

	if (!slot || *slot == (task | IS_FAMILY))
		return 1;
	known = bpf_map_lookup_elem(&tasks, &task);
	if (is_family(pid_of(ids), known)) {
		*slot = task | IS_FAMILY;
		return 1;
	}
	/* Not kept, since an exec changes a thread's id. */
	choice = RARE(by_tid) ? bpf_map_lookup_elem(&chosen, &tid) : NULL;
	if (choice && start_of(ids, known) < choice->thread_until)
		return 1;
	if (!config.command || pid_of(ids) != config.command)
		*slot = task;
	return 0;
}

static __always_inline int is_candidate(__u64 ids, __u64 task)
{
	if (config.narrow && !is_in_narrow_scope(ids, task))
		return 0;
	if ((RARE(by_user) || RARE(by_cgroup)) && !ids)
		return 0;
	return !RARE(by_user) || (__u32)bpf_get_current_uid_gid() == config.uid;
}

static __always_inline __u8 count_tops(void)
{
	struct task_counts_cpu *all = RARE(by_cgroup) ? after_last_cpu() : NULL;

	return all ? all->tops : 0;
}

static __always_inline void place_running_task(struct task_counts_task *place)
{
	place->cgroup = bpf_get_current_cgroup_id();
	place->moves = moves;
	place->tops = count_tops();
	place->in_top = !RARE(by_cgroup) || bpf_current_task_under_cgroup(&top_cgroup, 0) == 1;
}

/* For a task whose cgroup has changed: on_move comes only afterwards, and would have left its mark. */
static __always_inline int is_being_moved(const struct task_counts_cpu *state, const struct task_counts_task *known)
{
	return state->key.pid == state->key.tid || (known && known->moves == (__u32)moves);
}

/* on_move gives the leader that it moves an entry. So one with none was a bystander of any move so far. */
static __always_inline int was_never_moved(const struct task_counts_cpu *state, const struct task_counts_task *known)
{
	return !known && state->key.pid == state->key.tid && !has_unmarked_move;
}

/* on_move marks a leader only, so another thread can be moved away and back unnoticed. */
static __always_inline int may_have_returned(const struct task_counts_cpu *state, const struct task_counts_task *known)
{
	return state->key.pid != state->key.tid && known && (__u32)moves - known->moves >= 2;
}

/*
 * A task that moves itself ends its time slice there and then, in the cgroup that it leaves. One that is moved while it
 * runs has a time slice that cannot be shared out.
 */
static __always_inline void find_cgroup(struct task_counts_cpu *state, __u64 task, struct task_counts_task *known,
                                        int moves_itself)
{
	struct task_counts_task now = { 0 };
	__u64 was = known ? known->cgroup : 0;
	__u16 was_in_top = known ? known->in_top : 0;

	place_running_task(&now);

	/* Its last cgroup may have been judged before the loader had noticed that it was the scope's. */
	int is_placed = was && (was_in_top || known->tops == now.tops);

	state->key.cgroup = now.cgroup;
	state->key.in_top = now.in_top;
	if (moves_itself && is_placed && !may_have_returned(state, known)) {
		state->key.cgroup = was;
		state->key.in_top = was_in_top;
	} else if (state->moves != moves && was == now.cgroup && may_have_returned(state, known)) {
		/* Its detour may have led out of the scope, or into it. */
		state->key.cgroup = 0;
		state->key.in_top = 1;
		state->cut |= RARE(by_cgroup) ? TASK_COUNTS_MOVED : 0;
	} else if (was != now.cgroup && (moves_itself || !was_never_moved(state, known)) &&
	           (state->moves != moves || (was && is_being_moved(state, known)))) {
		state->key.cgroup = 0;
		if (RARE(by_cgroup) && (!is_placed || was_in_top != now.in_top || may_have_returned(state, known))) {
			state->key.in_top = 1;
			state->cut |= TASK_COUNTS_MOVED;
		}
	}
	if (known) {
		known->cgroup = now.cgroup;
		known->tops = now.tops;
		known->in_top = now.in_top;
		known->moves = now.moves;
	} else {
		bpf_map_update_elem(&tasks, &task, &now, BPF_NOEXIST);
	}
}

/* Of the time slice that is ending, but for its cgroup and stratum. */
static __always_inline void begin_key(struct task_counts_cpu *state, __u32 cpu, __u64 ids, __u64 task)
{
	struct task_counts_changes *own = slot_in(&changes, task);

	state->key = (struct task_counts_key){ .pid = pid_of(ids),
		                               .tid = ids,
		                               .birth = hash_address(task) + (own ? own->births : 0),
		                               .cpu = cpu,
		                               .epoch = state->epoch,
		                               .subinterval = state->subinterval,
		                               .in_top = 1 };
}

/* By the key's cgroup. */
static __always_inline int may_be_in_top(const struct task_counts_cpu *state)
{
	if (!RARE(by_cgroup) || state->key.in_top)
		return 1;

	struct task_counts_cpu *all = after_last_cpu();

	return all && all->mkdirs != all->mkdirs_seen;
}
