#include "source/bpf/holders.h"

#if HAVE_BPF

#include "machine/lock_holder.h"

#define DEADLOCKS_TOLD 4
#define LINKS_TOLD 4

/* A thread that can go on only after one other has. */
struct link {
	pid_t tid, holder;
	struct breakdown *wait;
	uint64_t inode;                  /* of a lock on a file; else 0 */
	const struct link *reached_from; /* the start of the first search that came by */
};

typedef KEYED(struct link, tid) links;

static bool is_same_wait(struct causes_load *load, const struct lock_wait *wait)
{
	struct task_causes_thread now;

	return causes_load_thread(load, wait->task, &now) && now.wait.since == wait->since;
}

static void find_holder(struct breakdown *into, const struct lock_wait *wait)
{
	pid_t pid = into->key.id.pid;
	struct proc_status status;

	into->tid = wait->is_on_file ? lock_holder_of_file(pid, wait->number)
	                             : lock_holder_of_futex(pid, wait->tid, wait->number);
	into->pid = into->tid && procfs_status(into->tid, &status) == 0 ? status.pid : 0;
	if (!into->pid || procfs_name(into->pid, into->tid, into->name) < 0)
		into->pid = into->tid = 0;
}

/* Any thread of a process can let go of a lock on a file, and so can any process that has the descriptor. */
static bool has_way_out(const links *all, const struct link *first)
{
	const struct link *link = first;

	do {
		if (link->inode &&
		    (procfs_thread_count(link->holder) != 1 || lock_holder_shares_file(link->holder, link->inode)))
			return true;
		link = keyed_find(all, link->holder);
	} while (link != first);
	return false;
}

static void report_deadlock(struct frame *frame, const links *all, const struct link *first, bool is_told)
{
	const struct link *link = first;
	char *text = NULL, name[PROC_NAME_SIZE] = "?";

	procfs_name(first->wait->key.id.pid, first->tid, name);
	for (int told = 0; link != first || !told; told++) {
		link->wait->is_deadlocked = true;
		if (told < LINKS_TOLD)
			mem_append(&text, "%s waits on %s, held by %s (%d)", told ? ", which" : "",
			           frame_object(frame, link->wait->key.object)->name, link->wait->name, link->holder);
		else if (told == LINKS_TOLD)
			mem_append(&text, ", and so on");
		link = keyed_find(all, link->holder);
	}
	if (is_told)
		notices_add(&frame->notices, NOTICE_PROBLEM, "deadlock: %s (%d)%s", name, first->tid, text);
	free(text);
}

/* Each thread has one link at most, so a search that meets its own track has found a cycle. */
static void find_deadlocks(struct frame *frame, const links *all)
{
	int found = 0;

	vec_each(start, all) {
		struct link *link = start;

		for (; link && !link->reached_from; link = keyed_find(all, link->holder))
			link->reached_from = start;
		if (link && link->reached_from == start && !has_way_out(all, link))
			report_deadlock(frame, all, link, found++ < DEADLOCKS_TOLD);
	}
}

/* The holders are read one after another, so a cycle is true only of threads that have not moved all that while. */
void holders_add(struct frame *frame, struct causes_load *load, lock_waits *waits)
{
	links all = { 0 };

	vec_each(wait, waits)
		find_holder(&frame->breakdowns.at[wait->place], wait);
	vec_each(wait, waits) {
		struct breakdown *breakdown = &frame->breakdowns.at[wait->place];

		if (breakdown->tid && !is_same_wait(load, wait))
			breakdown->pid = breakdown->tid = 0;
		if (breakdown->tid && breakdown->began_earlier)
			*keyed_add(&all, wait->tid) = (struct link){ .tid = wait->tid,
				                                     .holder = breakdown->tid,
				                                     .wait = breakdown,
				                                     .inode = wait->is_on_file ? wait->number : 0 };
	}
	keyed_sort(&all, pid_compare);
	find_deadlocks(frame, &all);
	keyed_free(&all);
	vec_free(waits);
}

#endif
