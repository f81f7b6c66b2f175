#include "scope/task_names.h"

#include "machine/procfs.h"

/* Where a task can leave the scope unseen, it is listed as idle for so many intervals only. */
#define LINGER_INTERVALS 10

struct named_task {
	struct task task;
	unsigned idle_for; /* intervals; 0 in one in which it ran */
	bool described;
	uint64_t named_at;
};

struct task_names {
	bool lists_leaders;
	unsigned listed_for; /* intervals, for a task that is idle */
	VEC(struct named_task) tasks;
	struct index index;
};

struct task_names *task_names_new(const struct scope *scope, enum view view, bool lists_idle)
{
	struct task_names *names = mem_alloc(1, sizeof(*names));

	/* With -t the leader may be out of the scope, and would be listed as if it were idle. */
	names->lists_leaders = !scope->tids.n || view != VIEW_THREAD;
	names->listed_for = !lists_idle ? 0 : scope->has_user || scope->cgroup ? LINGER_INTERVALS : UINT_MAX;
	return names;
}

static struct named_task *find_or_add(struct task_names *names, pid_t pid, pid_t tid)
{
	int32_t key[] = { pid, tid };
	size_t at = index_add(&names->index, key, sizeof(key), names->tasks.n);

	if (at == names->tasks.n)
		*vec_push(&names->tasks) = (struct named_task){ .task = { .pid = pid, .tid = tid }, .idle_for = 1 };
	return &names->tasks.at[at];
}

void task_names_meet(struct task_names *names, pid_t pid, pid_t tid)
{
	struct named_task *known = find_or_add(names, pid, tid);

	if (!known->task.name[0])
		procfs_name(pid, tid, known->task.name);
}

void task_names_note(struct task_names *names, pid_t pid, pid_t tid)
{
	struct named_task *known = find_or_add(names, pid, tid);

	known->idle_for = 0;
	if (procfs_name(pid, tid, known->task.name) < 0 && !known->task.name[0])
		strcpy(known->task.name, "?");
}

void task_names_note_as(struct task_names *names, const struct task *task, uint64_t named_at)
{
	struct named_task *known = find_or_add(names, task->pid, task->tid);

	known->idle_for = 0;
	if (named_at >= known->named_at) {
		memcpy(known->task.name, task->name, TASK_NAME_SIZE);
		known->named_at = named_at;
	}
	if (!known->task.ppid && task->pid == task->tid)
		known->task.ppid = task->ppid;
}

static void describe_leader(struct named_task *leader)
{
	struct proc_status status;

	if (!leader->task.name[0] && procfs_name(leader->task.pid, leader->task.pid, leader->task.name) < 0)
		strcpy(leader->task.name, "?");
	if (procfs_status(leader->task.pid, &status) == 0) {
		leader->task.ppid = status.ppid;
		leader->task.inner_id = status.inner_id;
	}
	leader->described = true;
}

/* Puts the task in the frame, with its leader. */
static void list(struct task_names *names, size_t at, struct frame *frame)
{
	pid_t pid = names->tasks.at[at].task.pid;
	struct named_task *leader = find_or_add(names, pid, pid), *known = &names->tasks.at[at];
	struct proc_status status;

	if (!leader->described)
		describe_leader(leader);
	if (!known->described) {
		known->task.ppid = leader->task.ppid;
		if (leader->task.inner_id && procfs_status(known->task.tid, &status) == 0)
			known->task.inner_id = status.inner_id;
		known->described = true;
	}
	if (names->lists_leaders)
		*frame_add_task(frame, pid, pid) = leader->task;
	*frame_add_task(frame, pid, known->task.tid) = known->task;
}

static void forget_exited(struct task_names *names)
{
	size_t kept = 0;

	index_free(&names->index);
	vec_each(known, &names->tasks) {
		int32_t key[] = { known->task.pid, known->task.tid };

		if (known->task.exited)
			continue;
		index_add(&names->index, key, sizeof(key), kept);
		names->tasks.at[kept++] = *known;
	}
	names->tasks.n = kept;
}

void task_names_fill(struct task_names *names, struct frame *frame)
{
	bool any_exited = false;

	/* A task runs to exit, so idle ones are checked only now and then: zombies, and those that left the scope. */
	vec_each(known, &names->tasks) {
		if (known->idle_for % LINGER_INTERVALS <= 1 || known->task.pid == known->task.tid)
			known->task.exited = !procfs_exists(known->task.tid);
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
	free(names);
}
