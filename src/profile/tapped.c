#include "profile/tapped.h"

#include "profile/spaces.h"

static struct enrolled *find(const struct tapped *tapped, pid_t tid)
{
	size_t at = index_find(&tapped->index, &tid, sizeof(tid));

	return at == INDEX_NONE ? NULL : &tapped->threads.at[at];
}

bool tapped_has(const struct tapped *tapped, pid_t tid)
{
	return find(tapped, tid);
}

void tapped_add(struct tapped *tapped, pid_t tid, uint32_t serial)
{
	size_t at = index_add(&tapped->index, &tid, sizeof(tid), tapped->threads.n);

	if (at == tapped->threads.n)
		(void)vec_push(&tapped->threads);
	tapped->threads.at[at] = (struct enrolled){ .tid = tid, .serial = serial, .seen = true };
}

bool tapped_accepts(struct tapped *tapped, pid_t tid, uint32_t serial)
{
	struct enrolled *thread = find(tapped, tid);

	if (!thread)
		return true;
	thread->serial = MAX(thread->serial, serial);
	return thread->serial == serial && !thread->has_left;
}

void tapped_review(struct tapped *tapped, const scope_threads *listed, bool by_rule)
{
	size_t n = 0;

	vec_each(target, listed) {
		struct enrolled *thread = find(tapped, target->tid);

		if (thread)
			thread->seen = true;
	}
	index_free(&tapped->index);
	vec_each(thread, &tapped->threads) {
		if (!thread->seen && !task_exists(thread->tid))
			continue;
		thread->has_left = by_rule && !thread->seen;
		thread->seen = false;
		index_add(&tapped->index, &thread->tid, sizeof(thread->tid), n);
		tapped->threads.at[n++] = *thread;
	}
	tapped->threads.n = n;
}

void tapped_free(struct tapped *tapped)
{
	vec_free(&tapped->threads);
	index_free(&tapped->index);
}
