/* elapsed_time and weighted_time, from when the threads were born and when they ended. */
#include "source/bpf/waits_state.h"

#if HAVE_BPF

/* Within the interval. */
struct process_life {
	struct task_id id;
	uint64_t from, until;
	pid_t parent_pid;
	struct process_life *parent;
	const struct followed_thread *thread; /* one that is in the scope; or NULL */
	/* During the sweep: */
	bool is_alive;
	unsigned living_children;
	double weighted_ns;
};

/* A birth or an end. */
struct change {
	uint64_t at;
	bool is_birth;
	struct process_life *process;
};

/* Of an id. */
struct bearer {
	pid_t pid;
	struct process_life *process;
};

struct sweep {
	size_t childless; /* processes that are alive */
	double share_ns;  /* what one of those would have had by now, had it been so all along */
};

typedef KEYED(struct process_life, id) process_lives;

static void add_time(const struct bpf_waits *waits, const struct followed_thread *thread, struct task_id id,
                     enum member_kind kind, uint64_t ns)
{
	struct task_stats stats = { .lacking = waits->lacks_threads ? MEMBER_BIT(kind) : 0 };
	struct slice_key key = task_slice(id);

	key.cgroup = thread->place.cgroup;
	stats.of[kind] = ns;
	frame_add_stats(waits->source->frame, key, &stats);
	task_names_list(waits->source->context->task_names, id, false);
}

static void add_thread(const struct bpf_waits *waits, process_lives *processes, const struct followed_thread *thread)
{
	uint64_t until = MIN(thread->ended_at ?: UINT64_MAX, waits->now.reading);
	uint64_t from = MIN(MAX(thread->born_at, waits->before.reading), until);
	struct process_life *process = keyed_add(processes, task_leader(thread->id));

	process->from = process->until ? MIN(process->from, from) : from;
	process->until = MAX(process->until, until);
	if (thread->parent != thread->id.pid)
		process->parent_pid = thread->parent;
	if (!thread->is_whole)
		return;
	if (thread->id.tid != thread->id.pid)
		add_time(waits, thread, thread->id, MEMBER_ELAPSED_TIME, until - from);
	if (!process->thread || thread->id.tid == thread->id.pid)
		process->thread = thread;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->at, b->at) ?: COMPARE(b->is_birth, a->is_birth) ?: COMPARE(a->process, b->process);
}

/* Before a process changes with `step` of -1, and afterwards with 1. */
static void count_if_childless(struct sweep *sweep, struct process_life *process, int step)
{
	if (!process->is_alive || process->living_children)
		return;
	sweep->childless += (size_t)step;
	process->weighted_ns -= step * sweep->share_ns;
}

static void apply(struct sweep *sweep, const struct change *change)
{
	struct process_life *process = change->process, *parent = process->parent;

	count_if_childless(sweep, process, -1);
	process->is_alive = change->is_birth;
	count_if_childless(sweep, process, 1);
	if (!parent)
		return;
	count_if_childless(sweep, parent, -1);
	parent->living_children += change->is_birth ? 1 : -1U;
	count_if_childless(sweep, parent, 1);
}

static int compare_births(const void *left, const void *right)
{
	const struct process_life *a = left, *b = right;

	return COMPARE(a->from, b->from);
}

/* An id may be used again, and then stands for the last process to have been born with it before the child. */
static void find_parents(process_lives *processes)
{
	KEYED(struct bearer, pid) by_pid = { 0 };
	size_t known = 0;

	keyed_sort(processes, compare_births);
	vec_each(process, processes) {
		for (; known < processes->n && processes->at[known].from <= process->from; known++)
			keyed_add(&by_pid, processes->at[known].id.pid)->process = &processes->at[known];
		process->parent = keyed_add(&by_pid, process->parent_pid)->process;
	}
	keyed_free(&by_pid);
}

static void share_out(process_lives *processes)
{
	VEC(struct change) changes = { 0 };
	struct sweep sweep = { 0 };
	uint64_t now = 0;

	find_parents(processes);
	vec_each(process, processes) {
		*vec_push(&changes) = (struct change){ process->from, true, process };
		*vec_push(&changes) = (struct change){ process->until, false, process };
	}
	vec_sort(&changes, compare_changes);
	vec_each(change, &changes) {
		sweep.share_ns += sweep.childless ? (double)(change->at - now) / (double)sweep.childless : 0;
		now = change->at;
		apply(&sweep, change);
	}
	vec_free(&changes);
}

void bpf_waits_add_lives(struct bpf_waits *waits)
{
	process_lives processes = { 0 };

	vec_each(thread, &waits->threads)
		if (thread->seen_at == waits->now.reading && thread->place.in_scope)
			add_thread(waits, &processes, thread);
	share_out(&processes);
	vec_each(process, &processes) {
		if (!process->thread)
			continue;
		add_time(waits, process->thread, process->id, MEMBER_ELAPSED_TIME, process->until - process->from);
		add_time(waits, process->thread, process->id, MEMBER_WEIGHTED_TIME,
		         (uint64_t)MAX(process->weighted_ns, 0));
	}
	keyed_free(&processes);
}

#endif
