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
#define CLONE_THREAD 0x10000
#define CLONE_INTO_CGROUP 0x200000000
#define IS_FAMILY 1ULL /* in the lowest bit of a task's address */
/* A longer run was interrupted, by an NMI or a hypervisor. */
#define COST_MAX_NS 200000

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct task_counts_config config = { 0 };
/* How often any task was renamed, by exec too, plus one. While it stands still, no name need be copied again. */
__u64 renames = 1;
/* How often any task was moved to another cgroup, plus one. */
__u64 moves = 1;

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

/* How many tasks were born at the addresses of each slot. With the address, it spares a look-up at each switch. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TASK_COUNTS_VERDICTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} births SEC(".maps");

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

static __always_inline struct task_counts_cpu *after_last_cpu(void)
{
	__u32 blank = config.n_cpus;

	return bpf_map_lookup_elem(&cpus, &blank);
}

/* Whether the running task's children belong to the scope, as it does itself. */
static __always_inline int is_family(__u32 pid, const struct task_counts_task *known)
{
	struct task_counts_choice *choice;

	if (known && known->is_family)
		return 1;
	choice = bpf_map_lookup_elem(&chosen, &pid);
	return choice && (known ? known->pid_start : 0) < choice->process_until;
}

/* A thread that execs takes over its leader's id and start. */
static __always_inline __u64 start_of(__u64 ids, const struct task_counts_task *known)
{
	return !known ? 0 : ids >> 32 == (__u32)ids ? known->pid_start : known->start;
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
	if (is_family(ids >> 32, known)) {
		*slot = task | IS_FAMILY;
		return 1;
	}
	/* Not kept, since an exec changes a thread's id. */
	choice = config.by_tid ? bpf_map_lookup_elem(&chosen, &tid) : NULL;
	if (choice && start_of(ids, known) < choice->thread_until)
		return 1;
	if (!config.command || ids >> 32 != config.command)
		*slot = task;
	return 0;
}

static __always_inline int is_candidate(__u64 ids, __u64 task)
{
	if (config.narrow && !is_in_narrow_scope(ids, task))
		return 0;
	if ((config.by_user || config.by_cgroup) && !ids)
		return 0;
	return !config.by_user || (__u32)bpf_get_current_uid_gid() == config.uid;
}

static __always_inline void place_running_task(struct task_counts_task *place)
{
	place->cgroup = bpf_get_current_cgroup_id();
	place->moves = moves;
	place->in_top = !config.by_cgroup || bpf_current_task_under_cgroup(&top_cgroup, 0) == 1;
}

/* For a task whose cgroup has changed: on_move comes only afterwards, and would have left its mark. */
static __always_inline int is_being_moved(const struct task_counts_cpu *state, const struct task_counts_task *known)
{
	return state->key.pid == state->key.tid || (known && known->moves == (__u32)moves);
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
	state->key.cgroup = now.cgroup;
	state->key.in_top = now.in_top;
	if (moves_itself && was) {
		state->key.cgroup = was;
		state->key.in_top = was_in_top;
	} else if (was != now.cgroup && (state->moves != moves || (was && is_being_moved(state, known)))) {
		state->key.cgroup = 0;
		if (config.by_cgroup && (!was || was_in_top != now.in_top)) {
			state->key.in_top = 1;
			state->cut |= TASK_COUNTS_MOVED;
		}
	}
	if (known) {
		known->cgroup = now.cgroup;
		known->in_top = now.in_top;
		known->moves = now.moves;
	} else {
		bpf_map_update_elem(&tasks, &task, &now, BPF_NOEXIST);
	}
}

/* Fills in the key of the time slice that is ending. Returns whether it may be in the scope's cgroup. */
static __always_inline int find_key(struct task_counts_cpu *state, __u32 cpu, __u64 ids, __u64 task, int moves_itself)
{
	__u32 *born = slot_in(&births, task);
	struct task_counts_cpu *all;

	state->key = (struct task_counts_key){ 0,   ids >> 32,    ids, hash_address(task) + (born ? *born : 0),
		                               cpu, state->epoch, 1 };
	if (config.follows_cgroups && ids)
		find_cgroup(state, task, bpf_map_lookup_elem(&tasks, &task), moves_itself);
	if (!config.by_cgroup || state->key.in_top)
		return 1;
	all = after_last_cpu();
	return all && all->mkdirs != all->mkdirs_seen;
}

static __always_inline struct task_counts_sum *add_sum(void *table, const struct task_counts_key *key)
{
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *zeros = after_last_cpu();
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);
	struct task_counts_sum *sum;

	if (!zeros)
		return NULL;
	bpf_map_update_elem(table, key, &zeros->overflow[0], BPF_NOEXIST);
	sum = bpf_map_lookup_elem(table, key);
	if (sum && known) {
		sum->ppid = known->ppid;
		sum->pid_start = known->pid_start;
		sum->start = start_of((__u64)key->pid << 32 | key->tid, known);
		known->has_run = 1;
	}
	return sum;
}

static __always_inline struct task_counts_sum *find_sum(struct task_counts_cpu *state)
{
	struct task_counts_sum *sum;

	if (state->side)
		sum = bpf_map_lookup_elem(&sums_1, &state->key) ?: add_sum(&sums_1, &state->key);
	else
		sum = bpf_map_lookup_elem(&sums_0, &state->key) ?: add_sum(&sums_0, &state->key);
	if (!sum) {
		state->cut |= state->key.in_top ? 0 : TASK_COUNTS_MOVED;
		return state->side ? &state->overflow[1] : &state->overflow[0];
	}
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

/* Some kernels do not report every switch. Then the time since the last reading is more than one task's. */
static __always_inline int came_unreported(const struct task_counts_cpu *state, __u64 task)
{
	return state->running && state->running != task;
}

static __always_inline struct task_counts_sum *unreported_sum(struct task_counts_cpu *state)
{
	return state->side ? &state->unreported[1] : &state->unreported[0];
}

/* Tasks that are never reported are known to nobody. One that we know of, and that left unreported, is short of that
 * time. */
static __always_inline void note_unreported_leaving(struct task_counts_cpu *state)
{
	__u64 task = state->running, *slot = slot_in(&verdicts, task);
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &task);

	if (config.narrow ? slot && *slot == (task | IS_FAMILY)
	                  : known && known->has_run && (known->in_top || !config.by_cgroup))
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
	sum->cut |= state->cut;
	add_change(state, state->cut ? unreported_sum(state) : sum);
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
	end_timeslice(state, cpu, is_flush || !config.narrow || !is_out_of_scope(next), 0);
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
	add_change(state, unreported_sum(state));
	note_unreported_leaving(state);
	state->running = bpf_get_current_task();
	state->watching = 1;
	barrier();
	state->busy = 0;
	return 0;
}

/* Arguments: child, flags. Every task passes through here, so an address that is used again is judged again. */
SEC("raw_tp/task_newtask")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32, cpu = bpf_get_smp_processor_id();
	__u64 child = context->args[0], *slot = slot_in(&verdicts, child), self = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	__u32 *count = slot_in(&births, child);
	struct task_counts_task *parent = bpf_map_lookup_elem(&tasks, &self);
	struct task_counts_task born = { .start = bpf_ktime_get_boot_ns(), .ppid = pid };

	born.pid_start = !(context->args[1] & CLONE_THREAD) ? born.start : parent ? parent->pid_start : 0;
	born.is_family = config.narrow && is_family(pid, parent);
	if (config.follows_cgroups && !(context->args[1] & CLONE_INTO_CGROUP))
		place_running_task(&born);
	if (slot)
		*slot = 0;
	if (count)
		__sync_fetch_and_add(count, 1);
	if (bpf_map_update_elem(&tasks, &child, &born, BPF_ANY) && state && born.is_family)
		state->lost_children++;
	return 0;
}

/* Arguments: cgroup, path, task, whether with all its threads. It has moved already, and interrupts are off. */
SEC("raw_tp/cgroup_attach_task")
int on_move(struct bpf_raw_tracepoint_args *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 moved = context->args[2], self = bpf_get_current_task(), ids = bpf_get_current_pid_tgid();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct task_counts_task *known = bpf_map_lookup_elem(&tasks, &moved);

	__sync_fetch_and_add(&moves, 1);
	if (known && moved != self)
		known->cgroup = 0;
	if (!state || !state->counted)
		return 0;
	if (moved == self) {
		end_timeslice(state, cpu, state->watching, 1);
		state->running = self;
	} else if (ids >> 32 == (__u32)ids || !context->args[3]) {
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

	bpf_map_delete_elem(&tasks, &task);
	return 0;
}

/* A launched command is counted from its exec, as enable_on_exec would have it. */
SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context __attribute__((unused)))
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32, cpu = bpf_get_smp_processor_id();
	__u64 task = bpf_get_current_task();
	struct task_counts_cpu *state = bpf_map_lookup_elem(&cpus, &cpu);
	struct task_counts_task command = { .is_family = 1 };

	if (pid != config.command || !state || is_family(pid, bpf_map_lookup_elem(&tasks, &task)))
		return 0;
	state->busy = 1;
	take_reading(state, cpu);
	if (config.follows_cgroups)
		place_running_task(&command);
	bpf_map_update_elem(&tasks, &task, &command, BPF_ANY);
	state->busy = 0;
	return 0;
}
