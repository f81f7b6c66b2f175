#include "perfdata/tasks.h"

#include <stdio.h>

static void begin(struct recorded_tasks *tasks, int32_t pid, int32_t tid, uint32_t start)
{
	*keyed_add(&tasks->all, tid) =
		(struct recorded_task){ tid, .task = { { pid, tid, start, start }, .name = "?" } };

	struct recorded_task *leader = keyed_find(&tasks->all, pid), *thread = keyed_find(&tasks->all, tid);

	thread->task.id.pid_start = leader->task.id.tid_start;
	leader->n_threads++;
}

static struct recorded_task *find_or_add(struct recorded_tasks *tasks, int32_t pid, int32_t tid)
{
	const int32_t ids[] = { pid, tid };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		const struct recorded_task *known = keyed_find(&tasks->all, ids[i]);

		if (!known || known->task.id.pid != pid)
			begin(tasks, pid, ids[i], 0);
	}
	return keyed_find(&tasks->all, tid);
}

static void put(const struct recorded_tasks *tasks, struct frame *frame, const struct recorded_task *thread)
{
	frame_put_task(frame, &keyed_find(&tasks->all, thread->task.id.pid)->task);
	frame_put_task(frame, &thread->task);
}

struct task_id recorded_tasks_meet(struct recorded_tasks *tasks, struct frame *frame, int32_t pid, int32_t tid)
{
	const struct recorded_task *thread = find_or_add(tasks, pid, tid);

	put(tasks, frame, thread);
	return thread->task.id;
}

void recorded_tasks_fork(struct recorded_tasks *tasks, struct frame *frame, const struct fork_record *birth,
                         uint32_t start)
{
	if (birth->pid != birth->tid)
		find_or_add(tasks, birth->pid, birth->pid);
	if (start)
		begin(tasks, birth->pid, birth->tid, start);

	struct recorded_task *child = find_or_add(tasks, birth->pid, birth->tid);
	const struct recorded_task *parent = start ? keyed_find(&tasks->all, birth->parent_tid) : NULL;

	if (parent && parent != child)
		memcpy(child->task.name, parent->task.name, sizeof(child->task.name));
	if (birth->pid == birth->tid) {
		child->task.ppid = MAX(birth->parent_pid, 0);
		child->task.origin.creator = start ? child->task.ppid : 0;
	}
	put(tasks, frame, child);
}

void recorded_tasks_rename(struct recorded_tasks *tasks, struct frame *frame, const struct comm_record *record)
{
	struct recorded_task *thread = find_or_add(tasks, record->pid, record->tid);

	snprintf(thread->task.name, sizeof(thread->task.name), "%.*s", TASK_NAME_SIZE - 1, record->name);
	/* An exec ends all other threads, and the one that made it goes on under the leader's id. */
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		thread->task.exited = false;
		thread->n_threads = 1;
	}
	put(tasks, frame, thread);
}

void recorded_tasks_exit(struct recorded_tasks *tasks, struct frame *frame, const struct fork_record *end)
{
	struct recorded_task *thread = find_or_add(tasks, end->pid, end->tid),
			     *leader = keyed_find(&tasks->all, end->pid);

	leader->n_threads -= !thread->task.exited && leader->n_threads;
	thread->task.exited = true;
	put(tasks, frame, thread);
}

bool recorded_tasks_has_ended(const struct recorded_tasks *tasks, int32_t pid)
{
	const struct recorded_task *leader = keyed_find(&tasks->all, pid);

	return leader && leader->task.exited && !leader->n_threads;
}
