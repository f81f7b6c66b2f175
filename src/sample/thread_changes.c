#include "sample/thread_changes.h"

static bool is_late(const struct thread_changes *changes, uint64_t time)
{
	return changes->counted_at && time > changes->counted_at;
}

void thread_changes_note_birth(struct thread_changes *changes, pid_t tid, uint64_t time)
{
	struct id_births *births = keyed_add(&changes->births, tid);

	/* A parent with two sets of events has each fork recorded twice. */
	births->n += !births->is_alive;
	births->is_alive = true;
	births->first_at = births->first_at ?: time;
	births->last_at = time;
	if (is_late(changes, time))
		keyed_add(&changes->late, tid)->was_born = true;
}

void thread_changes_note_end(struct thread_changes *changes, pid_t tid, uint64_t time)
{
	struct id_births *births = keyed_find(&changes->births, tid);

	if (births)
		births->is_alive = false;
	if (is_late(changes, time))
		keyed_add(&changes->late, tid)->has_ended = true;
}

void thread_changes_note_sample(struct thread_changes *changes, pid_t pid, pid_t tid, uint64_t time)
{
	if (tid && is_late(changes, time))
		keyed_add(&changes->late, tid)->pid = pid;
}

/* A birth after the counts were read is news to the next counts too. */
static bool carry_over(void *item, void *changes)
{
	struct id_births *births = item;
	struct id_births ended = *births;

	if (is_late(changes, ended.last_at))
		*births = (struct id_births){ ended.tid, 1, ended.is_alive, ended.last_at, ended.last_at, 0 };
	else
		*births = (struct id_births){ .tid = ended.tid, .earlier_at = ended.last_at };
	return ended.n;
}

void thread_changes_end_interval(struct thread_changes *changes)
{
	keyed_sweep(&changes->births, carry_over, changes);
	keyed_free(&changes->late);
	changes->counted_at = 0;
}

void thread_changes_free(struct thread_changes *changes)
{
	keyed_free(&changes->births);
	keyed_free(&changes->late);
}
