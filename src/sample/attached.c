#include "sample/attached.h"

struct attached_thread *attached_find(const struct attached_threads *attached, pid_t tid)
{
	return keyed_find(&attached->threads, tid);
}

bool attached_has(const struct attached_threads *attached, pid_t tid)
{
	const struct attached_thread *thread = attached_find(attached, tid);

	return thread && !thread->is_stale;
}

void attached_forget(struct attached_threads *attached, pid_t pid, pid_t tid)
{
	struct attached_thread *thread = attached_find(attached, tid);

	if (thread && task_is_replaced_since(pid, tid, thread->start_ticks))
		thread->is_stale = true;
}

void attached_add(struct attached_threads *attached, pid_t tid, uint32_t serial)
{
	*keyed_add(&attached->threads, tid) = (struct attached_thread){ .tid = tid, .serial = serial, .seen = true };
}

bool attached_inherit(struct attached_threads *attached, pid_t tid, pid_t parent_tid, uint64_t time)
{
	const struct attached_thread *parent = attached_find(attached, parent_tid);
	bool has_left = parent && parent->has_left;
	bool is_stale = parent && (parent->is_stale || time < parent->forks_until);

	attached_add(attached, tid, 0);
	attached_find(attached, tid)->start_ticks = procfs_ticks_now();
	attached_find(attached, tid)->has_left = has_left;
	attached_find(attached, tid)->is_stale = is_stale;
	return !is_stale;
}

void attached_note(struct attached_threads *attached, pid_t pid, pid_t tid, bool is_exit)
{
	struct attached_thread *thread = attached_find(attached, tid);
	struct proc_stat stat;

	if (!thread)
		return;
	thread->has_exited = is_exit;
	thread->has_hung_up =
		is_exit && !task_has_exited(pid, tid) && procfs_stat(pid, tid, &stat) == 0 && !stat.is_exiting;
	if (thread->has_hung_up)
		attached->hung_up_checks = 2;
}

bool attached_exec(struct attached_threads *attached, pid_t tid)
{
	const struct attached_thread *leader = attached_find(attached, tid);

	if (leader && !leader->has_exited)
		return false;
	attached_inherit(attached, tid, tid, UINT64_MAX);
	return true;
}

bool attached_take_hung_up(struct attached_threads *attached)
{
	bool any = false;

	if (!attached->hung_up_checks || --attached->hung_up_checks)
		return false;
	vec_each(thread, &attached->threads) {
		any |= thread->has_hung_up;
		thread->is_stale |= thread->has_hung_up;
		thread->has_hung_up = false;
	}
	return any;
}

bool attached_accepts(struct attached_threads *attached, pid_t tid, uint32_t serial)
{
	struct attached_thread *thread = attached_find(attached, tid);

	if (!thread)
		return true;
	thread->serial = MAX(thread->serial, serial);
	return thread->serial == serial && !thread->has_left;
}

static bool has_not_gone(void *item, void *unused)
{
	const struct attached_thread *thread = item;

	(void)unused;
	return !thread->has_gone;
}

void attached_forget_gone(struct attached_threads *attached)
{
	if (attached->any_gone)
		keyed_sweep(&attached->threads, has_not_gone, NULL);
	attached->any_gone = false;
}

void attached_review(struct attached_threads *attached, const scope_threads *listed, bool by_rule)
{
	vec_each(target, listed) {
		struct attached_thread *thread = attached_find(attached, target->tid);

		if (!thread)
			continue;
		thread->seen = true;
		thread->has_left = false;
		/* Its id may have gone to a task whose birth was not recorded. */
		if (thread->has_exited)
			attached_forget(attached, target->pid, target->tid);
	}
	attached->any_left = false;
	vec_each(thread, &attached->threads) {
		thread->has_gone |= !thread->seen && task_has_exited(0, thread->tid);
		attached->any_gone |= thread->has_gone;
		if (thread->has_gone)
			continue;
		/* One that was born after the listing is where its parent was. */
		thread->has_left = by_rule && (!thread->seen || thread->has_left);
		attached->any_left |= thread->has_left;
		thread->seen = false;
	}
}

void attached_add_descendants(const struct attached_threads *attached, struct scope *scope)
{
	vec_each(thread, &attached->threads) {
		uint32_t start = scope_start(scope, thread->start_ticks);

		if (thread->pid == thread->tid && start && !thread->is_stale && !thread->has_gone)
			*vec_push(&scope->descendants) = (struct task_id){ thread->pid, thread->tid, start, start };
	}
}

void attached_free(struct attached_threads *attached)
{
	keyed_free(&attached->threads);
}
