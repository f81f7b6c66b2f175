#include "frame/short_lived.h"

#include "frame/aggr.h"
#include "frame/breakdown.h"
#include "frame/copy.h"
#include "frame/task_stats.h"

/* Their starts come after those of all real tasks, and a child's after its parent's. The rest tells them apart. */
#define FOLDED_STARTS 0xf0000000U
#define DEPTH_SHIFT 24
#define DEPTH_MAX 15

#define MEMBERS_OF_HOLD_UPS (MEMBER_BIT(MEMBER_DISK_TIME) | MEMBER_BIT(MEMBER_MEMORY_TIME))

/* What becomes of a task of the frame. */
struct fate {
	uint64_t cpu_ns, held_up_ns;
	bool stays;
	unsigned depth;              /* of folded ancestors */
	struct task_id earlier_fold; /* that it was put in at the last reading; or zeroed */
	struct task_id id;           /* from now on; zeroed until it is chosen */
};

struct folding {
	const struct frame *frame;
	struct fate *fates;  /* by task */
	struct index by_tid; /* of all tasks while folds are chosen, and then of those that are in one */
};

static struct fate *fate_of(const struct folding *folding, const struct task *task)
{
	return task ? &folding->fates[task - folding->frame->tasks.at] : NULL;
}

static const struct task *task_with(const struct folding *folding, int32_t tid)
{
	size_t at = index_find(&folding->by_tid, &tid, sizeof(tid));

	return at == INDEX_NONE ? NULL : &folding->frame->tasks.at[at];
}

/* The process that made a process, or that has a thread; or NULL. */
static const struct task *parent_of(const struct folding *folding, const struct task *task)
{
	if (task->id.tid != task->id.pid)
		return frame_task(folding->frame, task_leader(task->id));
	return task_with(folding, task->origin.creator ?: task->ppid);
}

/* Others name a task by its id alone, so one whose id has been used twice stays. */
static void list_tasks(struct folding *folding, uint32_t began)
{
	const struct frame *frame = folding->frame;

	vec_each(task, &frame->tasks) {
		size_t place = (size_t)(task - frame->tasks.at);
		size_t first = index_add(&folding->by_tid, &task->id.tid, sizeof(task->id.tid), place);
		bool is_newborn = task->id.tid_start && (int32_t)(task->id.tid_start - began) > 0;

		folding->fates[place].stays = !is_newborn || !task->exited || first != place;
		folding->fates[first].stays |= first != place;
	}
}

static void weigh_work(struct folding *folding)
{
	const struct frame *frame = folding->frame;

	vec_each(slice, &frame->slices) {
		struct task_id id = slice_task(&slice->key);
		struct fate *fate = fate_of(folding, frame_task(frame, id.tid ? id : task_leader(id)));

		if (!fate || slice->key.kind == SLICE_UNCORE)
			continue;
		fate->cpu_ns += slice->cpu_ns;
		fate->stays |= slice->key.kind != SLICE_TASK;
		for (size_t m = 0; !slice->key.flags && m < frame->layout->members.n; m++)
			if (MEMBER_BIT(frame->layout->members.at[m].kind) & MEMBERS_OF_HOLD_UPS)
				fate->held_up_ns = add_unless_unknown(fate->held_up_ns, slice_counts(frame, slice)[m]);
	}
}

static bool may_be_lock(const struct frame_object *object)
{
	return object->kind == OBJECT_LOCK || object->kind == OBJECT_FUTEX || object->kind == OBJECT_FILE;
}

/* Both who waited for a lock and who had it. */
static void weigh_locks(struct folding *folding)
{
	const struct frame *frame = folding->frame;

	vec_each(wait, &frame->breakdowns) {
		const struct frame_object *object = frame_object(frame, wait->key.object);
		struct fate *parties[] = { fate_of(folding, frame_task(frame, wait->key.id)),
			                   fate_of(folding, task_with(folding, wait->tid)) };

		if (wait->key.kind != BREAKDOWN_WAKER || !object || !may_be_lock(object))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(parties); i++)
			if (parties[i])
				parties[i]->held_up_ns += wait->ns;
	}
}

/* Nothing is gained by folding the only task of a name, and its command line would be lost. */
static void keep_lone_ones(struct folding *folding)
{
	const struct frame *frame = folding->frame;
	bool *has_namesake = mem_alloc(frame->tasks.n, sizeof(bool));
	struct index by_name = { 0 };

	vec_each(task, &frame->tasks) {
		uint64_t name = hash_bytes(task->name, strlen(task->name));
		size_t i = (size_t)(task - frame->tasks.at);
		size_t first = folding->fates[i].stays ? i : index_add(&by_name, &name, sizeof(name), i);

		if (first != i)
			has_namesake[i] = has_namesake[first] = true;
	}
	for (size_t i = 0; i < frame->tasks.n; i++)
		folding->fates[i].stays |= !has_namesake[i];
	index_free(&by_name);
	free(has_namesake);
}

/* A task that exits during a reading has the rest of its last time slice in the next interval. */
static void find_rests(struct folding *folding, const struct frame *before)
{
	vec_each(task, &folding->frame->tasks) {
		const struct task *earlier = before ? frame_task(before, task->id) : NULL;

		if (earlier && earlier->fold.tid) {
			fate_of(folding, task)->earlier_fold = earlier->fold;
			fate_of(folding, task)->stays = false;
		}
	}
}

/* The tree of processes stays whole. So does a process with threads, whose own row they add up to. */
static void keep_ancestors(struct folding *folding)
{
	vec_each(task, &folding->frame->tasks)
		if (task->id.tid != task->id.pid && parent_of(folding, task))
			fate_of(folding, parent_of(folding, task))->stays = true;
	vec_each(task, &folding->frame->tasks) {
		if (!fate_of(folding, task)->stays)
			continue;
		for (const struct task *each = parent_of(folding, task); each && !fate_of(folding, each)->stays;
		     each = parent_of(folding, each))
			fate_of(folding, each)->stays = true;
	}
}

/* Chooses its ancestors' ids first. `depth` ends a loop of parents. */
static struct task_id choose_id(struct folding *folding, const struct task *task, unsigned depth)
{
	struct fate *fate = fate_of(folding, task);

	if (fate->id.tid || fate->stays || depth > DEPTH_MAX)
		return fate->id = fate->id.tid ? fate->id : task->id;
	if (fate->earlier_fold.tid)
		return fate->id = fate->earlier_fold;

	const struct task *parent = parent_of(folding, task);
	struct {
		char name[TASK_NAME_SIZE];
		struct task_id parent;
		struct task_origin origin;
		uint32_t is_thread;
	} kin = { .origin = task->origin, .is_thread = task->id.tid != task->id.pid };

	memcpy(kin.name, task->name, strlen(task->name));
	kin.parent = parent ? choose_id(folding, parent, depth + 1) : (struct task_id){ .pid = task->ppid };
	kin.origin.creator = parent ? 0 : kin.origin.creator;
	fate->depth = parent && id_is_folded(kin.parent.pid) ? MIN(fate_of(folding, parent)->depth + 1, DEPTH_MAX) : 0;

	uint64_t hash = hash_bytes(&kin, sizeof(kin));
	int32_t id = FOLDED_IDS + (int32_t)(hash % (CAUSE_OTHER - FOLDED_IDS));
	uint32_t start = FOLDED_STARTS | fate->depth << DEPTH_SHIFT | (uint32_t)(hash >> (64 - DEPTH_SHIFT));

	return fate->id = kin.is_thread ? (struct task_id){ task->id.pid, id, task->id.pid_start, start }
	                                : (struct task_id){ id, id, start, start };
}

void frame_choose_folds(struct frame *frame, const struct frame *before, uint32_t began)
{
	struct folding folding = { frame, mem_alloc(frame->tasks.n, sizeof(struct fate)), { 0 } };

	list_tasks(&folding, began);
	weigh_work(&folding);
	weigh_locks(&folding);
	for (struct fate *fate = folding.fates; fate < folding.fates + frame->tasks.n; fate++)
		fate->stays |= MAX(fate->cpu_ns, fate->held_up_ns) >=
		               MIN(frame->interval_ns / SHORT_LIVED_SHARE, SHORT_LIVED_NS_MAX);
	keep_lone_ones(&folding);
	find_rests(&folding, before);
	keep_ancestors(&folding);
	vec_each(task, &frame->tasks) {
		struct task_id id = choose_id(&folding, task, 0);

		if (id_is_folded(id.tid)) {
			task->fold = id;
			task->folded_before = fate_of(&folding, task)->earlier_fold.tid != 0;
		}
	}
	index_free(&folding.by_tid);
	free(folding.fates);
}

static struct task_id new_id(void *context, struct task_id id)
{
	const struct folding *folding = context;
	const struct task *task = task_with(folding, id.tid);

	return task && task->fold.tid && task->id.tid_start == id.tid_start ? task->fold : id;
}

static int32_t new_tid(const struct folding *folding, int32_t tid)
{
	const struct task *task = task_with(folding, tid);

	return task ? task->fold.tid : tid;
}

/* As preemptors and wakers they go by the id of their name's row. */
static void name_cause(void *folding, struct breakdown *cause)
{
	const struct task *task = task_with(folding, cause->tid);

	if (!task)
		return;
	cause->pid = id_is_folded(new_tid(folding, cause->pid)) ? 0 : cause->pid;
	cause->tid = 0;
	cause->key.what = breakdown_is_of_task(cause) ? (uint32_t)aggr_short_lived_id(task->name) : cause->key.what;
}

/* Of what the tasks had each for itself, only the user is left. */
static void describe_fold(const struct folding *folding, struct task *fold)
{
	struct process_info *info = fold->info;

	fold->info = info ? process_info_new(mem_strdup(info->user), mem_strdup("")) : NULL;
	fold->origin.creator = new_tid(folding, fold->origin.creator);
	fold->ppid = new_tid(folding, fold->ppid);
	fold->inner_id = 0;
	fold->folded_before = 0;
	fold->state = 0;
	memset(fold->fields, 0, sizeof(fold->fields));
	process_info_unref(info);
}

struct frame *frame_fold(const struct frame *frame)
{
	struct folding folding = { frame, NULL, frame_index_folded_tasks(frame) };
	struct frame *folded = frame_copy_as(frame, &(struct renaming){ new_id, name_cause, &folding });

	vec_each(task, &frame->tasks) {
		struct task *fold = task->fold.tid ? frame_add_task(folded, task->fold) : NULL;

		if (fold && !fold->folded++)
			describe_fold(&folding, fold);
		if (fold)
			fold->folded_before += task->folded_before;
	}
	index_free(&folding.by_tid);
	return folded;
}

struct index frame_index_folded_tasks(const struct frame *frame)
{
	struct index by_tid = { 0 };

	vec_each(task, &frame->tasks)
		if (task->fold.tid)
			index_add(&by_tid, &task->id.tid, sizeof(task->id.tid), (size_t)(task - frame->tasks.at));
	return by_tid;
}
