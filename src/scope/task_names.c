#include "scope/task_names.h"

#include "machine/procfs.h"

/* Where a task can leave the scope unseen, it is listed as idle for so many intervals only. */
#define LINGER_INTERVALS 10

struct resident {
	struct task task;
	unsigned idle_for; /* intervals; 0 in one in which it ran */
	bool described;
	uint64_t named_at;
};

struct census {
	bool lists_leaders;
	unsigned listed_for; /* intervals, for a task that is idle */
	VEC(struct resident) residents;
	struct index index;
};

struct census *census_new(const struct scope *scope, enum view view, bool lists_idle)
{
	struct census *census = mem_alloc(1, sizeof(*census));

	/* With -t the leader may be out of the scope, and would be listed as if it were idle. */
	census->lists_leaders = !scope->tids.n || view != VIEW_THREAD;
	census->listed_for = !lists_idle ? 0 : scope->has_user || scope->cgroup ? LINGER_INTERVALS : UINT_MAX;
	return census;
}

static struct resident *find_or_add(struct census *census, pid_t pid, pid_t tid)
{
	int32_t key[] = { pid, tid };
	size_t at = index_add(&census->index, key, sizeof(key), census->residents.n);

	if (at == census->residents.n)
		*vec_push(&census->residents) = (struct resident){ .task = { .pid = pid, .tid = tid }, .idle_for = 1 };
	return &census->residents.at[at];
}

void census_meet(struct census *census, pid_t pid, pid_t tid)
{
	struct resident *resident = find_or_add(census, pid, tid);

	if (!resident->task.name[0])
		procfs_name(pid, tid, resident->task.name);
}

void census_note(struct census *census, pid_t pid, pid_t tid)
{
	struct resident *resident = find_or_add(census, pid, tid);

	resident->idle_for = 0;
	if (procfs_name(pid, tid, resident->task.name) < 0 && !resident->task.name[0])
		strcpy(resident->task.name, "?");
}

void census_note_as(struct census *census, const struct task *task, uint64_t named_at)
{
	struct resident *resident = find_or_add(census, task->pid, task->tid);

	resident->idle_for = 0;
	if (named_at >= resident->named_at) {
		memcpy(resident->task.name, task->name, TASK_NAME_SIZE);
		resident->named_at = named_at;
	}
	if (!resident->task.ppid && task->pid == task->tid)
		resident->task.ppid = task->ppid;
}

static void describe_leader(struct resident *leader)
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
static void list(struct census *census, size_t at, struct frame *frame)
{
	pid_t pid = census->residents.at[at].task.pid;
	struct resident *leader = find_or_add(census, pid, pid), *resident = &census->residents.at[at];
	struct proc_status status;

	if (!leader->described)
		describe_leader(leader);
	if (!resident->described) {
		resident->task.ppid = leader->task.ppid;
		if (leader->task.inner_id && procfs_status(resident->task.tid, &status) == 0)
			resident->task.inner_id = status.inner_id;
		resident->described = true;
	}
	if (census->lists_leaders)
		*frame_add_task(frame, pid, pid) = leader->task;
	*frame_add_task(frame, pid, resident->task.tid) = resident->task;
}

static void forget_exited(struct census *census)
{
	size_t kept = 0;

	index_free(&census->index);
	vec_each(resident, &census->residents) {
		int32_t key[] = { resident->task.pid, resident->task.tid };

		if (resident->task.exited)
			continue;
		index_add(&census->index, key, sizeof(key), kept);
		census->residents.at[kept++] = *resident;
	}
	census->residents.n = kept;
}

void census_fill(struct census *census, struct frame *frame)
{
	bool any_exited = false;

	/* A task runs to exit, so idle ones are asked after only now and then: zombies, and those that left the scope.
	 */
	vec_each(resident, &census->residents) {
		if (resident->idle_for % LINGER_INTERVALS <= 1 || resident->task.pid == resident->task.tid)
			resident->task.exited = !procfs_exists(resident->task.tid);
		any_exited |= resident->task.exited;
	}
	for (size_t at = 0; at < census->residents.n; at++)
		if (census->residents.at[at].idle_for++ <= census->listed_for || census->residents.at[at].task.exited)
			list(census, at, frame);
	if (any_exited)
		forget_exited(census);
}

void census_free(struct census *census)
{
	vec_free(&census->residents);
	index_free(&census->index);
	free(census);
}
