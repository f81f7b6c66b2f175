#include "scope/task_names.h"

#include "base/keyed.h"
#include "machine/procfs.h"
#include "scope/process_info.h"

/* Where a task can leave the scope unseen, it is listed as idle for so many intervals only. */
#define LINGER_INTERVALS 10

struct named_task {
	struct task task;
	unsigned idle_for; /* intervals; 0 in one in which it ran */
	bool described, needs_name;
	bool replaced; /* a later task has its id */
	uint64_t named_at;
	bool is_kernel;
	/* In this interval: */
	bool has_numbers, has_woken;
	bool process_ran, has_user, changed_user; /* of a leader */
};

struct task_names {
	const struct scope *scope;
	uint32_t made_at;          /* as a task's start */
	struct index older_starts; /* by id */
	bool lists_leaders, detailed;
	struct user_names users;
	unsigned listed_for; /* intervals, for a task that is idle */
	KEYED(struct named_task, task.id) tasks;
	struct index by_tid; /* the first with that id */
};

struct task_names *task_names_new(const struct scope *scope, enum view view, bool detailed)
{
	struct task_names *names = mem_alloc(1, sizeof(*names));

	names->scope = scope;
	names->made_at = scope_start(scope, procfs_ticks_now());
	/* With -t the leader may be out of the scope, and would be listed as if it were idle. */
	names->lists_leaders = !scope->tids.n || view != VIEW_THREAD;
	names->detailed = detailed;
	if (detailed)
		names->listed_for = scope_can_be_entered(scope) ? LINGER_INTERVALS : UINT_MAX;
	return names;
}

/* Only where counting was changed can it be anything but 0. */
static uint32_t older_start(struct task_names *names, pid_t pid, pid_t tid)
{
	size_t start = names->made_at ? index_find(&names->older_starts, &tid, sizeof(tid)) : 0;

	if (start == INDEX_NONE) {
		int64_t found = scope_read_start(names->scope, pid, tid);

		start = index_add(&names->older_starts, &tid, sizeof(tid), (size_t)MIN(MAX(found, 0), names->made_at));
	}
	return (uint32_t)start;
}

struct task_id task_names_older(struct task_names *names, pid_t pid, pid_t tid)
{
	return (struct task_id){ pid, tid, older_start(names, pid, pid), older_start(names, pid, tid) };
}

/* Of two tasks with one id, the earlier has been replaced. */
static void index_by_tid(struct task_names *names, struct named_task *known)
{
	size_t at = index_add(&names->by_tid, &known->task.id.tid, sizeof(int32_t), (size_t)(known - names->tasks.at));
	struct named_task *first = &names->tasks.at[at];

	if (first != known)
		(first->task.id.tid_start <= known->task.id.tid_start ? first : known)->replaced = true;
}

static struct named_task *find_or_add(struct task_names *names, struct task_id id)
{
	struct named_task *known = keyed_find(&names->tasks, id);

	if (known)
		return known;
	known = keyed_add(&names->tasks, id);
	known->idle_for = 1;
	index_by_tid(names, known);
	return known;
}

#define COPY_FIELD(kind, source, ...) known->task.fields[TASK_FIELD_##kind] = stat.source;

/* Its name too, if it has none. */
static void read_state(struct named_task *known)
{
	struct proc_stat stat;

	if (known->task.exited || procfs_stat(known->task.id.pid, known->task.id.tid, &stat) < 0) {
		known->task.state = 0;
		memset(known->task.fields, 0, sizeof(known->task.fields));
		return;
	}
	if (!known->task.name[0])
		memcpy(known->task.name, stat.name, TASK_NAME_SIZE);
	known->task.state = stat.state;
	known->is_kernel = stat.is_kernel;
	if (known->task.id.pid != known->task.id.tid)
		return;
	known->task.ppid = stat.ppid;
	TASK_FIELD_ROWS(COPY_FIELD)
}

void task_names_meet(struct task_names *names, struct task_id id)
{
	struct named_task *known = find_or_add(names, id);

	if (!known->task.name[0] && names->detailed)
		read_state(known);
	else if (!known->task.name[0])
		procfs_name(id.pid, id.tid, known->task.name);
}

void task_names_list(struct task_names *names, struct task_id id, bool has_woken)
{
	task_names_meet(names, id);

	struct named_task *known = find_or_add(names, id);

	known->has_numbers = true;
	known->has_woken |= has_woken;
}

void task_names_note_exec(struct task_names *names, struct task_id id, const char *arguments, size_t length)
{
	struct process_info **info = &find_or_add(names, id)->task.info;

	process_info_set_arguments(info, arguments, length);
	/* A program may wipe a password from what ps shows. The rest is read from there, if it lives to be read. */
	if (!names->scope->command || !names->detailed)
		process_info_cut_arguments(info);
}

void task_names_note(struct task_names *names, struct task_id id)
{
	struct named_task *known = find_or_add(names, id);

	known->idle_for = 0;
	known->needs_name = true;
}

static void note_real_user(struct named_task *leader, uint32_t user)
{
	leader->changed_user |= leader->task.origin.real_user && leader->task.origin.real_user != user;
}

static void set_users(struct task_names *names, struct named_task *leader, uid_t real, uid_t effective)
{
	note_real_user(leader, real + 1);
	process_info_set_user(&leader->task.info, &names->users, effective);
	leader->task.origin.real_user = real + 1;
	leader->task.origin.effective_user = effective + 1;
}

void task_names_note_change_of_user(struct task_names *names, struct task_id id)
{
	find_or_add(names, task_leader(id))->changed_user = true;
}

void task_names_note_as(struct task_names *names, const struct task *task, uint64_t named_at)
{
	struct named_task *known = find_or_add(names, task->id);

	known->idle_for = 0;
	if (named_at >= known->named_at) {
		memcpy(known->task.name, task->name, TASK_NAME_SIZE);
		known->named_at = named_at;
	}
	if (task->id.pid != task->id.tid)
		return;
	known->task.ppid = known->task.ppid ?: task->ppid;
	/* A thread that has become the leader by an exec was made by its own process. */
	if (!known->task.origin.creator && task->origin.creator != task->id.pid)
		known->task.origin.creator = task->origin.creator;
	note_real_user(known, task->origin.real_user);
	if (names->detailed && named_at == known->named_at && task->origin.effective_user) {
		set_users(names, known, task->origin.real_user - 1, task->origin.effective_user - 1);
		known->has_user = true;
	}
}

/* Once it has exited, /proc may speak of a stranger. */
static void read_name(struct named_task *known)
{
	if ((known->task.exited || procfs_name(known->task.id.pid, known->task.id.tid, known->task.name) < 0) &&
	    !known->task.name[0])
		strcpy(known->task.name, "?");
	known->needs_name = false;
}

static void read_status(struct task_names *names, struct named_task *leader)
{
	struct proc_status status;

	/* A kernel thread is root's, and in the first PID namespace. */
	if (leader->is_kernel) {
		set_users(names, leader, 0, 0);
	} else if (!leader->task.exited && procfs_status(leader->task.id.pid, &status) == 0) {
		leader->task.ppid = status.ppid;
		leader->task.inner_id = status.inner_id;
		if (names->detailed)
			set_users(names, leader, status.uid, status.effective_uid);
	}
}

void task_names_read_user(struct task_names *names, struct task_id leader)
{
	if (names->detailed)
		read_status(names, find_or_add(names, leader));
}

static void describe_leader(struct task_names *names, struct named_task *leader)
{
	if (names->detailed && !leader->task.state)
		read_state(leader);
	if (!leader->task.name[0])
		read_name(leader);
	read_status(names, leader);
	if (names->detailed && !leader->task.exited && !leader->is_kernel)
		process_info_read_arguments(&leader->task.info, leader->task.id.pid);
	leader->described = true;
}

/* Nothing of a process changes unless it runs, but for its memory. */
static void update_details(struct task_names *names, bool reclaimed)
{
	for (size_t at = 0; at < names->tasks.n; at++)
		if (!names->tasks.at[at].idle_for)
			find_or_add(names, task_leader(names->tasks.at[at].task.id))->process_ran = true;
	vec_each(known, &names->tasks) {
		bool may_have_shrunk =
			known->task.fields[TASK_FIELD_RSS] && (reclaimed || known->idle_for % LINGER_INTERVALS == 0);

		if (!known->idle_for || known->process_ran || known->has_woken || known->task.exited || may_have_shrunk)
			read_state(known);
		if (!known->process_ran || !known->described || known->task.exited || known->is_kernel)
			continue;
		if (!known->has_user)
			read_status(names, known);
		process_info_read_arguments(&known->task.info, known->task.id.pid);
	}
}

/* Puts the task in the frame, with its leader. */
static void list(struct task_names *names, size_t at, struct frame *frame)
{
	struct named_task *leader = find_or_add(names, task_leader(names->tasks.at[at].task.id)),
			  *known = &names->tasks.at[at];
	struct proc_status status;

	if (!leader->described)
		describe_leader(names, leader);
	if (!known->task.name[0])
		read_name(known);
	if (!known->described) {
		known->task.ppid = leader->task.ppid;
		if (leader->task.inner_id && !known->task.exited && procfs_status(known->task.id.tid, &status) == 0)
			known->task.inner_id = status.inner_id;
		known->described = true;
	}
	if (names->lists_leaders)
		frame_put_task(frame, &leader->task);
	frame_put_task(frame, &known->task);
	if (names->detailed && names->lists_leaders && leader->changed_user)
		frame_add_task(frame, leader->task.id)->origin.real_user = SEVERAL_USERS;
}

static bool is_alive(void *item, void *unused)
{
	struct named_task *known = item;

	(void)unused;
	if (known->task.exited)
		process_info_unref(known->task.info);
	return !known->task.exited;
}

static void forget_exited(struct task_names *names)
{
	keyed_sweep(&names->tasks, is_alive, NULL);
	index_free(&names->by_tid);
	vec_each(known, &names->tasks)
		index_by_tid(names, known);
}

/* Where the scope picks tasks, the one that takes over an id is not met, and only its start gives it away. */
static bool has_exited(const struct task_names *names, const struct named_task *known, bool lately_ran)
{
	struct task_id id = known->task.id;

	if (known->replaced || task_has_exited(id.pid, id.tid))
		return true;
	return lately_ran && id.pid == id.tid && !scope_is_whole_cpus(names->scope) &&
	       task_is_replaced(names->scope, id);
}

/* Both of a thread's ids may be in use again, by a process that is not met. */
static void end_threads_of_exited(struct task_names *names)
{
	vec_each(known, &names->tasks) {
		const struct named_task *leader = keyed_find(&names->tasks, task_leader(known->task.id));

		known->task.exited |= leader && leader->task.exited;
	}
}

void task_names_fill(struct task_names *names, struct frame *frame, bool reclaimed)
{
	bool any_exited = false;

	/* A task runs to exit, so idle ones are checked only now and then: zombies, and those that left the scope. */
	vec_each(known, &names->tasks) {
		bool due = known->idle_for % LINGER_INTERVALS <= 1;

		if (due || known->replaced || known->task.id.pid == known->task.id.tid)
			known->task.exited = has_exited(names, known, due);
		if (known->needs_name)
			read_name(known);
		any_exited |= known->task.exited;
	}
	if (any_exited)
		end_threads_of_exited(names);
	if (names->detailed)
		update_details(names, reclaimed);
	for (size_t at = 0; at < names->tasks.n; at++) {
		struct named_task *known = &names->tasks.at[at];
		bool is_listed = known->idle_for++ <= names->listed_for || known->task.exited || known->has_numbers;

		known->has_numbers = known->has_woken = known->process_ran = known->has_user = false;
		if (is_listed)
			list(names, at, frame);
	}
	vec_each(known, &names->tasks)
		known->changed_user = false;
	if (any_exited)
		forget_exited(names);
}

void task_names_free(struct task_names *names)
{
	vec_each(known, &names->tasks)
		process_info_unref(known->task.info);
	user_names_free(&names->users);
	keyed_free(&names->tasks);
	index_free(&names->by_tid);
	index_free(&names->older_starts);
	free(names);
}
