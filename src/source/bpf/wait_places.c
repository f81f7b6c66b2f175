/* Under which cgroup a thread's waits go, and whether they are in the scope at all. */
#include "source/bpf/waits_state.h"

#if HAVE_BPF

#include "machine/cgroups.h"

/* `seen` is what the programs know of it if it ran. A move says nothing of who was moved, so then /proc is asked. */
static struct waiter_place find_place(const struct bpf_waits *waits, const struct followed_thread *thread,
                                      const struct task_waits *seen)
{
	const struct source_context *context = waits->source->context;
	const struct scope *scope = context->setup.scope;
	struct waiter_place place = { seen ? seen->cgroup : 0, waits->now.moves, seen && seen->admitted };

	if (!context->cgroups && !scope->cgroup && !scope->has_user)
		return (struct waiter_place){ 0, waits->now.moves, true };
	if (!waits->source->old_top &&
	    (seen ? seen->moves == (uint32_t)place.moves : thread->place.moves == place.moves))
		return seen ? place : thread->place;

	char *path = thread->has_exited ? NULL : cgroups_of_thread(thread->id.pid, thread->id.tid);
	int admitted = thread->has_exited ? -1 : scope_admits(scope, thread->id.pid, path);

	if (admitted >= 0 && (path || !context->cgroups))
		place = (struct waiter_place){ cgroup_table_id(context->cgroups, path), place.moves, admitted };
	else if (!seen)
		place = thread->place;
	if (!context->cgroups)
		place.cgroup = 0;
	free(path);
	return place;
}

static bool is_same_place(const struct bpf_waits *waits, struct waiter_place a, struct waiter_place b)
{
	return a.in_scope == b.in_scope && (!waits->source->context->cgroups || a.cgroup == b.cgroup);
}

/* How much of the interval a thread that has moved spent on which side is unknown. */
void bpf_waits_place(struct bpf_waits *waits, struct followed_thread *thread, struct task_stats *stats,
                     const struct task_waits *seen, bool is_newborn)
{
	struct frame *frame = waits->source->frame;

	/* Where the programs cannot serve a member, /proc does. */
	task_stats_keep(stats, waits->members);
	stats->lacking |= waits->all_lack;
	thread->is_whole = false;
	if (!seen && !task_stats_say_anything(stats, waits->members) && thread->earlier.syscall < 0 &&
	    !(waits->members & MEMBERS_OF_LIFE))
		return;

	struct waiter_place was = thread->place, place = find_place(waits, thread, seen);
	bool has_cgroups = waits->source->context->cgroups || waits->source->context->setup.scope->cgroup;

	/* It may have been moved since it last ran, which the programs have not seen. */
	if (seen && has_cgroups && (was.moves ? is_same_place(waits, was, place) : is_newborn))
		was = (struct waiter_place){ seen->cgroup, waits->now.moves, seen->admitted };

	bool moved = was.moves ? !is_same_place(waits, was, place)
	                       : has_cgroups && !is_newborn && waits->now.moves != waits->before.moves;

	/* By the time, since a copy that is taken late has the next interval's changes too. */
	moved |= seen && seen->changed_at > waits->before.reading;
	thread->place = place;
	thread->is_whole = place.in_scope && !moved;
	if (moved)
		*stats = (struct task_stats){ .lacking = waits->members };
	if (!thread->is_whole)
		index_add(&waits->not_whole, &thread->id, sizeof(thread->id), 0);
	if (moved && was.in_scope)
		frame_add_stats(frame, bpf_waits_key(thread, was), stats);
	if (place.in_scope)
		frame_add_stats(frame, bpf_waits_key(thread, place), stats);
	if ((!place.in_scope && !(moved && was.in_scope)) || !task_stats_say_anything(stats, waits->members))
		return;
	waits->lacking |= stats->lacking;
	task_names_list(waits->source->context->task_names, thread->id, stats->of[MEMBER_RUNQUEUE_TIME]);
}

void bpf_waits_mark_places_passed_through(struct bpf_waits *waits)
{
	struct frame *frame = waits->source->frame;

	/* One that ended during the last reading was placed then, and its last time slices come only now. */
	vec_each(thread, &waits->threads)
		if (thread->has_exited && !thread->is_whole && thread->seen_at == waits->before.reading)
			index_add(&waits->not_whole, &thread->id, sizeof(thread->id), 0);
	for (size_t at = 0, n = frame->slices.n; at < n; at++) {
		struct slice_key key = frame->slices.at[at].key;
		struct task_id id = slice_task(&key);

		if (key.kind != SLICE_TASK || index_find(&waits->not_whole, &id, sizeof(id)) == INDEX_NONE)
			continue;
		key = task_slice(id);
		key.cgroup = frame->slices.at[at].key.cgroup;
		frame_add_lacking(frame, key, waits->members);
		waits->lacking |= waits->members;
	}
	index_free(&waits->not_whole);
}

#endif
