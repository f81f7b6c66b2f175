/* For each kind of cause: what a row's finding is put down to. */
#include "finding/inputs.h"

#include "frame/aggr.h"

/* A cgroup is at its memory limit from here on, and the machine is short of memory. */
#define FULL_PERCENT 85

void cause_free(struct cause *cause)
{
	free(cause->name);
	free(cause->words);
	*cause = (struct cause){ 0 };
}

static struct cause named(const char *name)
{
	return (struct cause){ hash_bytes(name, strlen(name)), mem_strdup(name), mem_strdup(name), 0, 0 };
}

/* None is known, and so only rows of one name go together. */
static struct cause of_namesakes(const struct row *row)
{
	return (struct cause){ .key = aggr_fold_id(row->name) };
}

static struct cause by_itself(const struct analysis *analysis, const struct row *row)
{
	struct cause cause = of_namesakes(row);

	(void)analysis;
	if (row->key.view == VIEW_PROCESS)
		cause = (struct cause){ cause.key, mem_strdup(row->name), mem_strdup(row->name), row->pid, row->pid };
	return cause;
}

const char *cause_function(const struct analysis *analysis, const struct row *thread, bool blocked)
{
	const struct hot_functions *functions = analysis->request->functions;

	return functions ? hot_function_of(functions, thread->pid, (int32_t)thread->key.id, blocked) : NULL;
}

static struct cause by_function(const struct analysis *analysis, const struct row *row)
{
	const char *function = cause_function(analysis, row, false);

	return function ? named(function) : of_namesakes(row);
}

/* Tasks of one name, digits aside. */
struct namesakes {
	uint64_t id, ns;
	const struct breakdown *first;
	unsigned n;
};

static struct cause by_preemptor(const struct analysis *analysis, const struct row *row)
{
	breakdowns preemptors = analysis_preemptors(analysis, row);
	KEYED(struct namesakes, id) names = { 0 };
	struct namesakes most = { 0 };
	struct cause cause = { 0 };
	uint64_t unexplained_ns = 0;

	vec_each(each, &preemptors) {
		if (each->key.what == CAUSE_OTHER)
			unexplained_ns = each->ns;
		if (!breakdown_is_of_task(each))
			continue;

		struct namesakes *name = keyed_add(&names, aggr_fold_id(each->name));

		*name = (struct namesakes){ name->id, name->ns + each->ns, name->first ?: each, name->n + 1 };
		most = name->ns > most.ns ? *name : most;
	}
	if (most.first && most.ns > unexplained_ns) {
		cause = (struct cause){ most.id, mem_strdup(most.first->name),
			                analysis_task_name(most.first->name, most.first->tid), most.first->pid,
			                most.first->tid };
		if (most.n > 1)
			mem_append(&cause.words, " and %u more of that name", most.n - 1);
	}
	keyed_free(&names);
	vec_free(&preemptors);
	return cause;
}

static struct cause of_cgroup(const struct frame_cgroup *cgroup)
{
	struct cause cause = cgroup ? named(cgroup->path) : (struct cause){ 0 };

	if (cgroup && cgroup->name) {
		free(cause.words);
		cause.words = mem_strdup(cgroup->name);
	}
	return cause;
}

static struct cause by_cpu_limit(const struct analysis *analysis, const struct row *row)
{
	const struct frame_cgroup *cgroup = row->cgroup, *most = NULL;

	for (int depth = 0; cgroup && depth < CGROUP_DEPTH_MAX; depth++) {
		if (cgroup->throttled_ns != COUNT_UNKNOWN && cgroup->throttled_ns > (most ? most->throttled_ns : 0))
			most = cgroup;
		cgroup = frame_cgroup(analysis->frame, cgroup->parent);
	}
	return of_cgroup(most);
}

static bool is_full(uint64_t used, uint64_t limit)
{
	return used != COUNT_UNKNOWN && limit < CGROUP_NO_LIMIT && used >= limit / 100 * FULL_PERCENT;
}

/* A command may have freed its memory by the last reading, so a lone limit counts while the machine has room. */
static struct cause by_memory_limit(const struct analysis *analysis, const struct row *row)
{
	const struct frame *frame = analysis->frame;
	const struct frame_cgroup *cgroup = row->cgroup, *limited = NULL;
	bool has_room = frame->has_gauges && frame->gauges[GAUGE_MEMORY_USED] != COUNT_UNKNOWN &&
	                !is_full(frame->gauges[GAUGE_MEMORY_USED], frame->gauges[GAUGE_MEMORY_TOTAL]);
	int n_limited = 0;

	for (int depth = 0; cgroup && depth < CGROUP_DEPTH_MAX; depth++) {
		uint64_t limit = cgroup->has_fields
		                         ? MIN(cgroup->fields[CGROUP_MEMORY_LIMIT], cgroup->fields[CGROUP_MEMORY_HIGH])
		                         : CGROUP_NO_LIMIT;

		if (is_full(cgroup->fields[CGROUP_MEMORY], limit))
			return of_cgroup(cgroup);
		limited = limit < CGROUP_NO_LIMIT ? cgroup : limited;
		n_limited += limit < CGROUP_NO_LIMIT;
		cgroup = frame_cgroup(frame, cgroup->parent);
	}
	return of_cgroup(has_room && n_limited == 1 ? limited : NULL);
}

static struct cause by_hypervisor(const struct analysis *analysis, const struct row *row)
{
	(void)analysis, (void)row;
	return named("(hypervisor)");
}

static struct cause by_lock(const struct analysis *analysis, const struct row *row)
{
	const struct contended_lock *lock = locks_of_thread(analysis, row);

	if (!lock)
		return of_namesakes(row);

	const struct breakdown *holder = &lock->holder;
	const char *name = lock->is_shared_evenly ? frame_object(analysis->frame, lock->object)->name : holder->name;
	uint64_t identity[] = { lock->object, lock->is_shared_evenly ? 0 : (uint32_t)holder->tid };

	return (struct cause){ hash_bytes(identity, sizeof(identity)), mem_strdup(name),
		               locks_name(analysis, lock->object), lock->is_shared_evenly ? 0 : holder->pid,
		               lock->is_shared_evenly ? 0 : holder->tid };
}

/* The one that has most of its waits for the disk. */
static struct cause by_file(const struct analysis *analysis, const struct row *row)
{
	wait_links links = analysis_links(analysis, row);
	uint64_t disk_ns = wait_links_time(&links, CAUSE_DISK);
	const struct frame_object *file = NULL;

	vec_each(link, &links)
		if (link->waits.key.what == CAUSE_DISK && 2 * link->waits.ns > disk_ns)
			file = frame_object(analysis->frame, link->waits.key.object);
	vec_free(&links);
	return file ? named(file->name) : of_namesakes(row);
}

struct cause cause_of(const struct analysis *analysis, enum cause_kind kind, const struct row *row)
{
	static struct cause (*const finders[])(const struct analysis *analysis, const struct row *row) = {
		[CAUSED_BY_ITSELF] = by_itself,
		[CAUSED_BY_FUNCTION] = by_function,
		[CAUSED_BY_PREEMPTOR] = by_preemptor,
		[CAUSED_BY_CPU_LIMIT] = by_cpu_limit,
		[CAUSED_BY_MEMORY_LIMIT] = by_memory_limit,
		[CAUSED_BY_HYPERVISOR] = by_hypervisor,
		[CAUSED_BY_LOCK] = by_lock,
		[CAUSED_BY_FILE] = by_file,
	};

	return finders[kind](analysis, row);
}
