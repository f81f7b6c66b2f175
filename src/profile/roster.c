#include "profile/roster.h"

#include "profile/spaces.h"

static struct enrolled *find(const struct roster *roster, pid_t tid)
{
	size_t at = index_find(&roster->index, &tid, sizeof(tid));

	return at == INDEX_NONE ? NULL : &roster->threads.at[at];
}

bool roster_has(const struct roster *roster, pid_t tid)
{
	return find(roster, tid);
}

void roster_add(struct roster *roster, pid_t tid, uint32_t serial)
{
	size_t at = index_add(&roster->index, &tid, sizeof(tid), roster->threads.n);

	if (at == roster->threads.n)
		(void)vec_push(&roster->threads);
	roster->threads.at[at] = (struct enrolled){ .tid = tid, .serial = serial, .seen = true };
}

bool roster_accepts(struct roster *roster, pid_t tid, uint32_t serial)
{
	struct enrolled *thread = find(roster, tid);

	if (!thread)
		return true;
	thread->serial = MAX(thread->serial, serial);
	return thread->serial == serial && !thread->has_left;
}

void roster_review(struct roster *roster, const targets *listed, bool by_rule)
{
	size_t n = 0;

	vec_each(target, listed) {
		struct enrolled *thread = find(roster, target->tid);

		if (thread)
			thread->seen = true;
	}
	index_free(&roster->index);
	vec_each(thread, &roster->threads) {
		if (!thread->seen && !task_exists(thread->tid))
			continue;
		thread->has_left = by_rule && !thread->seen;
		thread->seen = false;
		index_add(&roster->index, &thread->tid, sizeof(thread->tid), n);
		roster->threads.at[n++] = *thread;
	}
	roster->threads.n = n;
}

void roster_free(struct roster *roster)
{
	vec_free(&roster->threads);
	index_free(&roster->index);
}
