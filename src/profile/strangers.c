#include "profile/strangers.h"

#include "base/clock.h"
#include "event/sample.h"
#include "machine/cgroups.h"
#include "machine/procfs.h"
#include "scope/tasks.h"

/* A task's start is noted a little before its fork is recorded, and both are cut to a clock tick. */
#define START_SLACK_TICKS 2

/* The frame's tasks that have an id which was given out in the interval. */
struct id_holders {
	int32_t tid;
	unsigned newborn; /* how many of them may have got it then */
};

static void add_id(struct index *ids, int32_t id)
{
	index_add(ids, &id, sizeof(id), 0);
}

static bool has_id(const struct index *ids, int32_t id)
{
	return index_find(ids, &id, sizeof(id)) != INDEX_NONE;
}

static bool has_left(const struct frame *frame, const struct late_thread *thread, uint64_t cgroup_id)
{
	const struct frame_cgroup *cgroup = frame_cgroup(frame, cgroup_id);
	char *path = cgroup && thread->pid ? cgroups_of_thread(thread->pid, thread->tid) : NULL;
	bool is_elsewhere = path && strcmp(cgroup->path, path) != 0;

	free(path);
	return is_elsewhere;
}

/* The last samples are younger than the counts. */
static void add_late_threads(struct strangers *strangers, const struct thread_changes *changes,
                             const struct frame *frame)
{
	vec_each(thread, &changes->late)
		if (thread->was_born && thread->has_ended)
			add_id(&strangers->threads, thread->tid);
	vec_each(slice, &frame->slices) {
		const struct late_thread *thread = keyed_find(&changes->late, slice->key.tid);

		if (thread && !has_id(&strangers->threads, thread->tid) &&
		    (thread->was_born || has_left(frame, thread, slice->key.cgroup)))
			add_id(&strangers->threads, thread->tid);
	}
}

/* A time on the samples' clock, as a task's start. */
static uint32_t as_start(const struct scope *counted, uint64_t time)
{
	uint64_t age_ns = since(sample_clock_now(), time);

	return scope_start(counted, procfs_ticks(since(clock_read(CLOCK_BOOTTIME), age_ns)));
}

static bool may_be_newborn(const struct task *task, const struct id_births *births, const struct scope *counted)
{
	if (!task->exited)
		return true;
	if (births->earlier_at && task->id.tid_start <= as_start(counted, births->earlier_at))
		return false;
	return task->id.tid_start + START_SLACK_TICKS >= as_start(counted, births->first_at);
}

/* Counting may miss a newborn, and have only an earlier task with its id. */
static void add_uncounted_newborns(struct strangers *strangers, const struct thread_changes *changes,
                                   const struct frame *frame, const struct scope *counted)
{
	KEYED(struct id_holders, tid) holders = { 0 };

	vec_each(task, &frame->tasks) {
		const struct id_births *births = keyed_find(&changes->births, task->id.tid);

		if (births && births->n)
			keyed_add(&holders, task->id.tid)->newborn += may_be_newborn(task, births, counted);
	}
	vec_each(id, &holders) {
		if (id->newborn < keyed_find(&changes->births, id->tid)->n) {
			add_id(&strangers->threads, id->tid);
			add_id(&strangers->processes, id->tid);
		}
	}
	keyed_free(&holders);
}

struct strangers strangers_find(const struct thread_changes *changes, const struct frame *frame,
                                const struct scope *counted)
{
	struct strangers strangers = { 0 };

	add_late_threads(&strangers, changes, frame);
	add_uncounted_newborns(&strangers, changes, frame, counted);
	return strangers;
}

bool strangers_have(const struct strangers *strangers, int32_t pid, int32_t tid)
{
	return has_id(&strangers->threads, tid) || has_id(&strangers->processes, pid);
}

void strangers_free(struct strangers *strangers)
{
	index_free(&strangers->threads);
	index_free(&strangers->processes);
}
