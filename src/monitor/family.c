#include "monitor/family.h"

#include "base/clock.h"
#include "frame/aggr.h"

#define PREDECESSORS_MAX 64 /* processes that have one id in turn before a child of the first has run */

struct process_id {
	int32_t pid;
	uint32_t start;
};

bool family_is_wanted(const struct settings *settings)
{
	return scope_names_tasks(&settings->scope) || settings->replay.process_names.n;
}

/* The kernel cuts a name short, so a longer one is told by the first argument. */
static bool is_called(const struct task *leader, const char *name)
{
	const char *command = leader->info ? leader->info->command : "";
	size_t length = strlen(name), end = strcspn(command, " ");

	if (length < TASK_NAME_SIZE)
		return strcmp(leader->name, name) == 0;
	return end >= length && memcmp(command + end - length, name, length) == 0 &&
	       (end == length || command[end - length - 1] == '/');
}

/* A task that takes over an id is a stranger. */
static bool is_first_with_id(const struct family *family, const pid_list *ids, int32_t id, uint32_t start)
{
	return pid_list_has(ids, id) && family->boot == family->ids_boot &&
	       index_find(&family->named_starts, &id, sizeof(id)) == start;
}

static bool is_named(const struct family *family, const struct task *leader, const struct settings *settings)
{
	vec_each(name, &settings->replay.process_names)
		if (is_called(leader, *name))
			return true;
	return is_first_with_id(family, &settings->scope.pids, leader->id.pid, leader->id.pid_start);
}

/* The last process with that id; or NULL. */
static struct relative *find_latest(const struct family *family, int32_t pid)
{
	size_t at = index_find(&family->by_pid, &pid, sizeof(pid));

	return at == INDEX_NONE ? NULL : &family->processes.at[family->latest.at[at]];
}

static void mark_ancestors(struct family *family, const struct relative *named)
{
	for (struct relative *each = find_latest(family, named->parent); each && !each->is_ancestor;
	     each = find_latest(family, each->parent))
		each->is_ancestor = true;
}

/* The process that had the id at that start, which need not be the last: a child is met only once it runs. */
static const struct relative *find_holder(const struct family *family, int32_t pid, uint32_t start)
{
	const struct relative *holder = find_latest(family, pid);

	for (int n = 0; n < PREDECESSORS_MAX && holder && holder->start > start && holder->predecessor != INDEX_NONE;
	     n++)
		holder = &family->processes.at[holder->predecessor];
	return holder;
}

/* The child may be of one that had the id before: within the tick of its birth, or where the search was cut short. */
static enum kinship kinship_of_child(const struct family *family, const struct relative *parent, uint32_t start)
{
	bool is_in_doubt =
		parent->start >= start && parent->predecessor != INDEX_NONE &&
		(parent->start > start || family->processes.at[parent->predecessor].kinship != parent->kinship);

	return is_in_doubt ? KIN_UNKNOWN : parent->kinship;
}

static enum kinship kinship_by_descent(const struct family *family, const struct frame *frame,
                                       const struct task *leader)
{
	/* Some recordings name a process as its own creator, after an exec by one of its threads. */
	int32_t creator = leader->origin.creator == leader->id.pid ? 0 : leader->origin.creator;
	int32_t parent = creator && (!family->is_joining || find_latest(family, creator)) ? creator : leader->ppid;
	const struct relative *known = find_holder(family, parent, leader->id.pid_start);

	/* A start is known to a clock tick, so one of 0 may be after the run began. */
	if (!leader->id.pid_start && !creator && !layout_is_of_command(frame->layout))
		return KIN_STRANGER;

	enum kinship kinship = known ? kinship_of_child(family, known, leader->id.pid_start) : KIN_STRANGER;
	/* /proc has the parent of the moment. Orphans go to init or to an ancestor, those of a command to the recorder.
	 */
	bool may_adopt = parent <= INIT_PID || (!known && layout_is_of_command(frame->layout)) ||
	                 (family->may_have_orphans && (!known || known->is_ancestor));
	bool may_be_orphan = !creator && leader->id.pid_start && may_adopt && !family->is_joining;

	return kinship == KIN_STRANGER && may_be_orphan ? KIN_UNKNOWN : kinship;
}

static void add_process(struct family *family, const struct frame *frame, const struct task *leader,
                        const struct settings *settings)
{
	struct process_id id = { leader->id.pid, leader->id.pid_start };
	size_t at = index_add(&family->by_task, &id, sizeof(id), family->processes.n);

	if (at == family->processes.n) {
		const struct relative *latest = find_latest(family, id.pid);
		bool follows_closely = latest && latest->last_frame + 1 >= family->frames;
		struct relative born = { .kinship = kinship_by_descent(family, frame, leader),
			                 .parent = leader->ppid,
			                 .start = id.start,
			                 .predecessor = follows_closely ? (size_t)(latest - family->processes.at)
			                                                : INDEX_NONE };
		size_t place = index_add(&family->by_pid, &id.pid, sizeof(id.pid), family->latest.n);

		*vec_push(&family->processes) = born;
		if (place == family->latest.n)
			(void)vec_push(&family->latest);
		family->latest.at[place] = at;
	}

	struct relative *process = &family->processes.at[at];

	/* One that is born during a reading may be listed an interval before its creator is known. */
	if (process->kinship == KIN_UNKNOWN && leader->origin.creator && !process->has_creator)
		process->kinship = kinship_by_descent(family, frame, leader);
	if (is_named(family, leader, settings))
		process->kinship = KIN_FAMILY;
	process->has_creator = leader->origin.creator;
	process->last_frame = family->frames;
}

static int by_birth(const void *a, const void *b)
{
	const struct task *left = *(const struct task *const *)a, *right = *(const struct task *const *)b;

	return COMPARE(left->id.tid_start, right->id.tid_start) ?: COMPARE(left->id.tid, right->id.tid);
}

static void look_for_adoptions(struct family *family, const struct frame *frame, const struct settings *settings)
{
	vec_each(slice, &frame->slices)
		family->may_have_orphans |= slice->key.kind == SLICE_OTHER;
	vec_each(task, &frame->tasks) {
		const struct relative *known = task->id.pid == task->id.tid ? find_latest(family, task->id.pid) : NULL;

		if (!known || known->kinship != KIN_FAMILY)
			continue;
		family->may_have_orphans |= task->exited || task->state == 'Z';
		if (is_named(family, task, settings))
			mark_ancestors(family, known);
	}
}

static void add_task(struct family *family, const struct frame *frame, const struct task *task,
                     const struct settings *settings)
{
	const struct scope *scope = &settings->scope;

	*keyed_add(&family->holders, task->id.tid) = (struct holder){ task->id.tid, task->id.tid_start, task->exited };
	if (!family->named_starts.n)
		family->ids_boot = frame->boot;
	if (family->boot == family->ids_boot &&
	    (pid_list_has(&scope->pids, task->id.tid) || pid_list_has(&scope->tids, task->id.tid)))
		index_add(&family->named_starts, &task->id.tid, sizeof(task->id.tid), task->id.tid_start);
	if (task->id.pid == task->id.tid && (scope->pids.n || settings->replay.process_names.n))
		add_process(family, frame, task, settings);
}

/* Its parent, if that was born in the same tick; or NULL. */
static const struct task *find_coeval_parent(const struct frame *frame, const struct task *task)
{
	int32_t parent = task->origin.creator ?: task->ppid;
	struct task_id id = { parent, parent, task->id.pid_start, task->id.pid_start };

	return task->id.pid == task->id.tid ? frame_task(frame, id) : NULL;
}

/* Ids wrap round, so within a tick their order need not put parents first. `is_added` goes by the frame's tasks. */
static void add_after_parents(struct family *family, const struct frame *frame, const struct task *task, bool *is_added,
                              const struct settings *settings)
{
	VEC(const struct task *) line = { 0 };

	for (; task && !is_added[task - frame->tasks.at]; task = find_coeval_parent(frame, task)) {
		is_added[task - frame->tasks.at] = true;
		*vec_push(&line) = task;
	}
	for (size_t i = line.n; i--;)
		add_task(family, frame, line.at[i], settings);
	vec_free(&line);
}

void family_add_frame(struct family *family, const struct frame *frame, const struct settings *settings)
{
	VEC(const struct task *) tasks = { 0 };
	size_t at = 0;

	if (frame->time_ns <= family->read_until_ns)
		return;
	if (frame->boot != family->boot)
		family_start_again(family);

	bool follows_gap = since(frame->time_ns, frame->interval_ns) > family->read_until_ns;

	family->boot = frame->boot;
	family->frames++;
	family->is_joining = frame->boot && (follows_gap || !family->read_until_ns);
	/* Processes may have come and gone in a gap, or while the recording did not tell tasks apart. */
	family->may_have_orphans |= (follows_gap && !family->is_joining) || !aggr_can_show(frame, VIEW_THREAD);
	family->read_until_ns = frame->time_ns;
	vec_each(task, &frame->tasks)
		*vec_push(&tasks) = task;
	vec_sort(&tasks, by_birth);
	/* Tasks from before the run go first, since a newborn may be an orphan of theirs. */
	for (; at < tasks.n && !tasks.at[at]->id.tid_start; at++)
		add_task(family, frame, tasks.at[at], settings);
	look_for_adoptions(family, frame, settings);

	bool *is_added = mem_alloc(tasks.n, sizeof(bool));

	for (; at < tasks.n; at++)
		add_after_parents(family, frame, tasks.at[at], is_added, settings);
	look_for_adoptions(family, frame, settings);
	free(is_added);
	vec_free(&tasks);
}

enum kinship family_judge(const struct family *family, struct task_id id, const struct settings *settings)
{
	struct process_id process = { id.pid, id.pid_start };
	size_t at = index_find(&family->by_task, &process, sizeof(process));

	if (is_first_with_id(family, &settings->scope.tids, id.tid, id.tid_start))
		return KIN_FAMILY;
	return at == INDEX_NONE ? KIN_STRANGER : family->processes.at[at].kinship;
}

bool family_identify(const struct family *family, struct task_id *id)
{
	const struct holder *leader = keyed_find(&family->holders, id->pid);
	const struct holder *thread = keyed_find(&family->holders, id->tid);

	if (!leader || leader->has_exited || (thread && thread->has_exited))
		return false;
	id->pid_start = leader->start;
	id->tid_start = thread ? thread->start : 0;
	return true;
}

void family_start_again(struct family *family)
{
	struct family fresh = { .named_starts = family->named_starts, .ids_boot = family->ids_boot };

	family->named_starts = (struct index){ 0 };
	family_free(family);
	*family = fresh;
}

void family_free(struct family *family)
{
	keyed_free(&family->holders);
	index_free(&family->by_task);
	index_free(&family->by_pid);
	index_free(&family->named_starts);
	vec_free(&family->processes);
	vec_free(&family->latest);
}
