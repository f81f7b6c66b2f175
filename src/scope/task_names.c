#include "scope/task_names.h"

#include "machine/procfs.h"

/* Where a task can leave the scope unseen, it is listed as idle for so many intervals only. */
#define LINGER_INTERVALS 10

struct named_task {
	struct task task;
	unsigned idle_for; /* intervals; 0 in one in which it ran */
	bool described, needs_name;
	bool replaced; /* a later task has its id */
	uint64_t named_at;
};

struct task_names {
	const struct scope *scope;
	uint32_t made_at;          /* as a task's start */
	struct index older_starts; /* by id */
	bool lists_leaders;
	unsigned listed_for; /* intervals, for a task that is idle */
	VEC(struct named_task) tasks;
	struct index index;
	struct index by_tid; /* the first with that id */
};

struct task_names *task_names_new(const struct scope *scope, enum view view, bool lists_idle)
{
	struct task_names *names = mem_alloc(1, sizeof(*names));

	names->scope = scope;
	names->made_at = scope_start(scope, procfs_ticks_now());
	/* With -t the leader may be out of the scope, and would be listed as if it were idle. */
	names->lists_leaders = !scope->tids.n || view != VIEW_THREAD;
	names->listed_for = !lists_idle ? 0 : scope->has_user || scope->cgroup ? LINGER_INTERVALS : UINT_MAX;
	return names;
}

/* Only where counting was changed can it be anything but 0. */
static uint32_t older_start(struct task_names *names, pid_t pid, pid_t tid)
{
	size_t start = names->made_at ? index_find(&names->older_starts, &tid, sizeof(tid)) : 0;

	if (start == INDEX_NONE) {
		int64_t found = scope_read_start(names->scope, pid, tid);

		start = index_add(&names->older_starts, &tid, sizeof(tid), (size_t)MIN(MAX(found, 0), names->made_at));
	}
	return (uint32_t)start;
}

struct task_id task_names_older(struct task_names *names, pid_t pid, pid_t tid)
{
	return (struct task_id){ pid, tid, older_start(names, pid, pid), older_start(names, pid, tid) };
}

static void index_task(struct task_names *names, size_t at)
{
	struct named_task *known = &names->tasks.at[at];
	struct named_task *first =
		&names->tasks.at[index_add(&names->by_tid, &known->task.id.tid, sizeof(int32_t), at)];

	if (first != known)
		(first->task.id.tid_start <= known->task.id.tid_start ? first : known)->replaced = true;
}

static struct named_task *find_or_add(struct task_names *names, struct task_id id)
{
	size_t at = index_add(&names->index, &id, sizeof(id), names->tasks.n);

	if (at == names->tasks.n) {
		*vec_push(&names->tasks) = (struct named_task){ .task.id = id, .idle_for = 1 };
		index_task(names, at);
	}
	return &names->tasks.at[at];
}

void task_names_meet(struct task_names *names, struct task_id id)
{
	struct named_task *known = find_or_add(names, id);

	if (!known->task.name[0])
		procfs_name(id.pid, id.tid, known->task.name);
}

void task_names_note(struct task_names *names, struct task_id id)
{
	struct named_task *known = find_or_add(names, id);

	known->idle_for = 0;
	known->needs_name = true;
}

void task_names_note_as(struct task_names *names, const struct task *task, uint64_t named_at)
{
	struct named_task *known = find_or_add(names, task->id);

	known->idle_for = 0;
	if (named_at >= known->named_at) {
		memcpy(known->task.name, task->name, TASK_NAME_SIZE);
		known->named_at = named_at;
	}
	if (!known->task.ppid && task->id.pid == task->id.tid)
		known->task.ppid = task->ppid;
}

/* Once it has exited, /proc may speak of a stranger. */
static void read_name(struct named_task *known)
{
	if ((known->task.exited || procfs_name(known->task.id.pid, known->task.id.tid, known->task.name) < 0) &&
	    !known->task.name[0])
		strcpy(known->task.name, "?");
	known->needs_name = false;
}

static void describe_leader(struct named_task *leader)
{
	struct proc_status status;

	if (!leader->task.name[0])
		read_name(leader);
	if (!leader->task.exited && procfs_status(leader->task.id.pid, &status) == 0) {
		leader->task.ppid = status.ppid;
		leader->task.inner_id = status.inner_id;
	}
	leader->described = true;
}

/* Puts the task in the frame, with its leader. */
static void list(struct task_names *names, size_t at, struct frame *frame)
{
	struct named_task *leader = find_or_add(names, task_leader(names->tasks.at[at].task.id)),
			  *known = &names->tasks.at[at];
	struct proc_status status;

	if (!leader->described)
		describe_leader(leader);
	if (!known->described) {
		known->task.ppid = leader->task.ppid;
		if (leader->task.inner_id && !known->task.exited && procfs_status(known->task.id.tid, &status) == 0)
			known->task.inner_id = status.inner_id;
		known->described = true;
	}
	if (names->lists_leaders)
		*frame_add_task(frame, leader->task.id) = leader->task;
	*frame_add_task(frame, known->task.id) = known->task;
}

static void forget_exited(struct task_names *names)
{
	size_t kept = 0;

	index_free(&names->index);
	index_free(&names->by_tid);
	vec_each(known, &names->tasks) {
		if (known->task.exited)
			continue;
		index_add(&names->index, &known->task.id, sizeof(known->task.id), kept);
		names->tasks.at[kept] = *known;
		index_task(names, kept++);
	}
	names->tasks.n = kept;
}

/* Where the scope picks tasks, the one that takes over an id is not met, and only its start gives it away. */
static bool has_exited(const struct task_names *names, const struct named_task *known, bool lately_ran)
{
	struct task_id id = known->task.id;

	if (known->replaced || !procfs_has_thread(id.pid, id.tid))
		return true;
	return lately_ran && id.pid == id.tid && !scope_is_whole_cpus(names->scope) &&
	       scope_read_start(names->scope, id.pid, id.tid) > id.tid_start;
}

void task_names_fill(struct task_names *names, struct frame *frame)
{
	bool any_exited = false;

	/* A task runs to exit, so idle ones are checked only now and then: zombies, and those that left the scope. */
	vec_each(known, &names->tasks) {
		bool due = known->idle_for % LINGER_INTERVALS <= 1;

		if (due || known->replaced || known->task.id.pid == known->task.id.tid)
			known->task.exited = has_exited(names, known, due);
		if (known->needs_name)
			read_name(known);
		any_exited |= known->task.exited;
	}
	for (size_t at = 0; at < names->tasks.n; at++)
		if (names->tasks.at[at].idle_for++ <= names->listed_for || names->tasks.at[at].task.exited)
			list(names, at, frame);
	if (any_exited)
		forget_exited(names);
}

void task_names_free(struct task_names *names)
{
	vec_free(&names->tasks);
	index_free(&names->index);
	index_free(&names->by_tid);
	index_free(&names->older_starts);
	free(names);
}
