/* report_build: shares a frame's slices out among the rows of a view. */
#include "frame/aggr.h"
#include "frame/sleepers.h"
#include "frame/tally.h"
#include "frame/task_stats.h"

/* One slice's part in one row. Each row's are chained, so that one tally serves all rows in turn. */
struct share {
	const struct slice *slice;
	size_t next;
};

struct rollup {
	const struct frame *frame;
	const struct query *query;
	struct report *report;
	struct index rows;  /* by row key */
	struct index folds; /* by fold id, into fold_sizes */
	VEC(unsigned) fold_sizes;
	VEC(size_t) heads; /* by row, into shares */
	VEC(struct share) shares;
};

static void describe_cpus(struct row *row, const struct frame *frame)
{
	struct cpuset cpus = { 0 };
	bool first = true;

	vec_each(cpu, &frame->cpus) {
		if ((uint32_t)aggr_cpu_id(&cpu->place, row->key.view) != row->key.id)
			continue;
		cpuset_add(&cpus, cpu->place.cpu);
		row->type = first || row->type == cpu->place.type ? cpu->place.type : TYPE_ALL;
		first = false;
	}
	row->name = mem_printf("%s%d", view_name(row->key.view), (int32_t)row->key.id);
	if (row->key.view != VIEW_CPU)
		row->detail = cpuset_format(&cpus);
}

static void describe_cgroup(struct row *row, const struct frame *frame, const struct frame_cgroup *cgroup)
{
	const struct frame_cgroup *parent = frame_cgroup(frame, cgroup->parent);

	row->name = cgroup->name ? mem_strdup(cgroup->name) : aggr_cgroup_name(cgroup->path);
	row->detail = mem_strdup(cgroup->path);
	row->parent = parent ? parent->path_hash : 0;
}

static void describe_task(struct row *row, const struct task *task, const struct slice_key *slice)
{
	row->pid = slice->pid;
	row->name = mem_strdup(task ? task->name : "?");
	if (!task)
		return;
	row->inner_id = task->inner_id;
	row->exited = task->exited;
	row->parent = (uint32_t)(task->id.tid == task->id.pid ? task->ppid : task->id.pid);
}

static uint64_t fold_id(const struct rollup *rollup, const struct task *task)
{
	return rollup->query->folds_by_name ? hash_bytes(task->name, strlen(task->name)) : aggr_fold_id(task->name);
}

static unsigned fold_size(const struct rollup *rollup, uint64_t id)
{
	size_t at = index_find(&rollup->folds, &id, sizeof(id));

	return at < rollup->fold_sizes.n ? rollup->fold_sizes.at[at] : 0;
}

static void describe(const struct rollup *rollup, struct row *row, const struct slice_key *slice)
{
	const struct task *task = aggr_task(rollup->frame, slice, row->key.view);

	if (row->key.kind == ROW_FOLDED) {
		row->name = mem_alloc(TASK_NAME_SIZE, 1);
		memcpy(row->name, task->name, TASK_NAME_SIZE);
		row->is_kernel = true;
		row->folded = fold_size(rollup, row->key.id);
		row->exited = task->exited;
	} else if (row->key.kind != ROW_PLAIN) {
		row->name = mem_strdup(row->key.kind == ROW_IDLE ? "(idle)" : "(other)");
	} else if (view_is_of_cpus(row->key.view)) {
		describe_cpus(row, rollup->frame);
	} else if (row->key.view == VIEW_CGROUP) {
		describe_cgroup(row, rollup->frame, frame_cgroup(rollup->frame, slice->cgroup));
	} else {
		describe_task(row, task, slice);
	}
}

/* That of the fold which stands for the row, if there is one. `slice` is any that falls in it. */
static struct row_key fold_key(const struct rollup *rollup, struct row_key key, const struct slice_key *slice)
{
	const struct task *task =
		rollup->folds.n && key.kind <= ROW_FOLDED ? aggr_task(rollup->frame, slice, key.view) : NULL;

	if (task && fold_size(rollup, fold_id(rollup, task)) > !rollup->query->folds_by_name)
		return (struct row_key){ fold_id(rollup, task), key.view, ROW_FOLDED, 0 };
	return key;
}

/* Finds or adds the row. */
static size_t row_at(struct rollup *rollup, struct row_key key, const struct slice_key *slice)
{
	key = fold_key(rollup, key, slice);

	size_t at = index_add(&rollup->rows, &key, sizeof(key), rollup->heads.n);

	if (at == rollup->heads.n) {
		*vec_push(&rollup->heads) = INDEX_NONE;
		describe(rollup, report_add_row(rollup->report, key, NULL), slice);
	}
	return at;
}

static void share_out(struct rollup *rollup, const struct slice *slice)
{
	enum view view = rollup->query->view;
	struct slice_key key = slice->key;

	for (int depth = 0; depth < CGROUP_DEPTH_MAX; depth++) {
		size_t at = row_at(rollup, aggr_row_of(rollup->frame, &key, view), &key);

		*vec_push(&rollup->shares) = (struct share){ slice, rollup->heads.at[at] };
		rollup->heads.at[at] = rollup->shares.n - 1;

		const struct frame_cgroup *cgroup =
			view == VIEW_CGROUP ? frame_cgroup(rollup->frame, key.cgroup) : NULL;

		if (!cgroup || !frame_cgroup(rollup->frame, cgroup->parent))
			return;
		key.cgroup = cgroup->parent;
	}
}

static bool is_in_rows(const struct rollup *rollup, const struct slice_key *slice)
{
	row_keys keys = { 0 };
	bool found = false;

	aggr_list_rows(&keys, rollup->frame, slice, rollup->query->view);
	vec_each(key, &keys)
		found |= index_find(rollup->query->only_rows, key, sizeof(*key)) != INDEX_NONE;
	vec_free(&keys);
	return found;
}

static bool is_wanted(const struct rollup *rollup, const struct slice_key *slice)
{
	return (!rollup->query->has_within || aggr_is_within(rollup->frame, slice, rollup->query->within)) &&
	       (!rollup->query->only_rows || is_in_rows(rollup, slice));
}

/* A task as a slice that could be anywhere. Within a CPU or a cgroup, only slices tell who was there. */
static bool is_listed(const struct rollup *rollup, const struct task *task, struct slice_key *key)
{
	*key = task_slice(task->id);
	return (!rollup->query->has_within || rollup->query->within.view <= VIEW_THREAD) && is_wanted(rollup, key);
}

static void count_fold(struct rollup *rollup, struct index *seen, const struct slice_key *slice)
{
	struct row_key key = aggr_row_of(rollup->frame, slice, rollup->query->view);
	const struct task *task = aggr_task(rollup->frame, slice, key.view);
	size_t before = seen->n;

	if (!task || key.kind > ROW_FOLDED)
		return;
	/* Several folds of short-lived tasks may share a row. */
	key.id = task->folded ? (uint32_t)task->id.tid : key.id;
	if (index_add(seen, &key, sizeof(key), before) != before)
		return;

	uint64_t id = fold_id(rollup, task);
	size_t at = index_add(&rollup->folds, &id, sizeof(id), rollup->fold_sizes.n);

	if (at == rollup->fold_sizes.n)
		(void)vec_push(&rollup->fold_sizes);
	rollup->fold_sizes.at[at] += MAX(task->folded, 1);
}

static void count_folds(struct rollup *rollup)
{
	struct index seen = { 0 };
	struct slice_key key;

	vec_each(task, &rollup->frame->tasks)
		if (is_listed(rollup, task, &key))
			count_fold(rollup, &seen, &key);
	vec_each(slice, &rollup->frame->slices)
		if (is_wanted(rollup, &slice->key))
			count_fold(rollup, &seen, &slice->key);
	index_free(&seen);
}

/* Whole CPUs and tasks cover the same time: a report takes one or the other. */
static bool takes_whole_cpus(const struct frame *frame, const struct query *query)
{
	if (frame->source == SOURCE_CPU)
		return true;
	if (!view_is_of_cpus(query->view) || (query->has_within && !view_is_of_cpus(query->within.view)))
		return false;
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_CPU)
			return true;
	return false;
}

/* kthreadd has pid 2 in the first PID namespace, and starts all the others. */
static bool is_kernel_thread(const struct frame *frame, const struct task *task)
{
	const struct task *second = frame_task(frame, (struct task_id){ 2, 2, 0, 0 });

	return (task->id.pid == 2 || task->ppid == 2) &&
	       (frame->source == SOURCE_BPF || (second && strcmp(second->name, "kthreadd") == 0));
}

/* A row is as busy as its busiest thread. */
static char busier_state(char a, char b)
{
	static const char order[] = "RDTtSIZ";

	return (char)(!a || (b && strchrnul(order, b) < strchrnul(order, a)) ? b : a);
}

static void add_details(const struct rollup *rollup, struct row *row, const struct task *task)
{
	const struct task *leader = frame_task(rollup->frame, task_leader(task->id));
	const struct process_info *info = leader ? leader->info : NULL;

	*row->state = busier_state(*row->state, task->state);
	if (row->key.view == VIEW_PROCESS && task != leader)
		return;
	if (row->key.kind == ROW_PLAIN) {
		if (leader)
			memcpy(row->fields, leader->fields, sizeof(row->fields));
		row->is_kernel = is_kernel_thread(rollup->frame, task);
		row->user = info && *info->user ? info->user : NULL;
		row->command = info && *info->command ? info->command : NULL;
		return;
	}
	if (row_is_short_lived(row))
		row->folded += task->folded;
	if (strcmp(row->name, task->name) != 0)
		aggr_fold_name(row->name, task->name);
	for (enum task_field field = 0; row->key.view == VIEW_PROCESS && field < TASK_FIELDS; field++)
		row->fields[field] += task->fields[field];
	row->is_kernel &= is_kernel_thread(rollup->frame, task);
	row->user = !info || (row->user && strcmp(row->user, info->user) != 0) ? "" : info->user;
}

/* Once all rows are there. */
static void describe_tasks(const struct rollup *rollup)
{
	vec_each(task, &rollup->frame->tasks) {
		struct slice_key slice = task_slice(task->id);
		struct row_key key = fold_key(rollup, aggr_row_of(rollup->frame, &slice, rollup->query->view), &slice);
		size_t at = index_find(&rollup->rows, &key, sizeof(key));
		bool is_in = !rollup->query->has_within || rollup->query->within.view > VIEW_THREAD ||
		             is_wanted(rollup, &slice);

		if (at != INDEX_NONE && key.kind <= ROW_FOLDED && is_in)
			add_details(rollup, &rollup->report->rows.at[at], task);
	}
}

/* A cgroup's row includes those below it, as it does for counts. */
static void add_throttling(struct rollup *rollup)
{
	struct report *report = rollup->report;
	row_keys keys = { 0 };

	vec_each(cgroup, &report->frame->cgroups) {
		if (!cgroup->throttled_ns)
			continue;
		aggr_list_rows(&keys, report->frame, &(struct slice_key){ .cgroup = cgroup->id, .cpu = -1 },
		               VIEW_CGROUP);
		vec_each(key, &keys) {
			size_t at = index_find(&rollup->rows, key, sizeof(*key));
			struct row *row = at == INDEX_NONE ? NULL : &report->rows.at[at];

			row = key->kind == ROW_TOTAL ? &report->total : row;
			if (row)
				row->throttled_ns = add_unless_unknown(row->throttled_ns, cgroup->throttled_ns);
		}
	}
	vec_free(&keys);
}

static void add_idle_rows(struct rollup *rollup, bool whole_cpus)
{
	const struct frame *frame = rollup->frame;
	enum view view = rollup->query->view;
	struct slice_key key;

	if (view <= VIEW_THREAD) {
		vec_each(task, &frame->tasks) {
			if (!is_listed(rollup, task, &key))
				continue;

			size_t at = row_at(rollup, aggr_row_of(frame, &key, view), &key);

			rollup->report->rows.at[at].exited &= task->exited;
		}
	} else if (view == VIEW_CGROUP) {
		vec_each(cgroup, &frame->cgroups) {
			key = (struct slice_key){ .cgroup = cgroup->id, .cpu = -1 };

			struct row_key row = aggr_row_of(frame, &key, view);
			size_t at = is_wanted(rollup, &key) ? row_at(rollup, row, &key)
			                                    : index_find(&rollup->rows, &row, sizeof(row));

			if (at == INDEX_NONE)
				continue;
			if (cgroup->id > rollup->report->rows.at[at].inode)
				rollup->report->rows.at[at].cgroup_fields = cgroup->has_fields ? cgroup->fields : NULL;
			rollup->report->rows.at[at].inode = MAX(rollup->report->rows.at[at].inode, cgroup->id);
		}
		add_throttling(rollup);
	} else if (!whole_cpus && !rollup->query->has_within) {
		vec_each(cpu, &frame->cpus) {
			key = (struct slice_key){ .cpu = cpu->place.cpu };
			row_at(rollup, aggr_row_of(frame, &key, view), &key);
		}
	}
}

static int uncore_group(const struct frame *frame, const struct slice *slice)
{
	int group = 0;

	while (group + 1 < (int)frame->layout->groups.n && !slice_times(frame, slice)[group].enabled)
		group++;
	return group;
}

/*
 * A PMU is read on one CPU of each socket, cache or core that it counts. So where every row of a view has such a CPU,
 * each count falls within one row.
 */
static bool uncore_fits_view(const struct frame *frame, int group, enum view view)
{
	struct index read = { 0 };
	bool fits = view_is_of_cpus(view);

	vec_each(slice, &frame->slices) {
		if (!fits || slice->key.kind != SLICE_UNCORE || uncore_group(frame, slice) != group)
			continue;

		uint64_t id = aggr_row_of(frame, &slice->key, view).id;

		index_add(&read, &id, sizeof(id), 0);
	}
	vec_each(cpu, &frame->cpus) {
		uint64_t id = (uint32_t)aggr_cpu_id(&cpu->place, view);

		fits = fits && index_find(&read, &id, sizeof(id)) != INDEX_NONE;
	}
	index_free(&read);
	return fits || view == VIEW_SOCKET;
}

/* After the other slices, since below sockets it adds no row to those of the scope. */
static void add_uncore(struct rollup *rollup, struct tally *tally, int group)
{
	const struct frame *frame = rollup->frame;
	const struct query *query = rollup->query;
	bool has_rows = uncore_fits_view(frame, group, query->view);

	if (query->has_within && !uncore_fits_view(frame, group, query->within.view))
		return;
	vec_each(slice, &frame->slices) {
		if (slice->key.kind != SLICE_UNCORE || uncore_group(frame, slice) != group ||
		    !is_wanted(rollup, &slice->key))
			continue;

		struct row_key row = aggr_row_of(frame, &slice->key, query->view);

		tally_add(tally, slice);
		if (has_rows &&
		    (query->view == VIEW_SOCKET || index_find(&rollup->rows, &row, sizeof(row)) != INDEX_NONE))
			share_out(rollup, slice);
	}
}

/* A wait is on no CPU, and /proc does not say on which a task spent its time. */
static void drop_unplaced_stats(const struct report *report)
{
	for (int m = 0; m < (int)report->layout->members.n; m++) {
		bool is_unplaced = MEMBER_BIT(report->layout->members.at[m].kind) & MEMBERS_OF_THREAD_STATES;

		if (!member_is_task_stat(&report->layout->members.at[m]))
			continue;
		vec_each(slice, &report->frame->slices)
			is_unplaced |= slice->key.cpu < 0 && slice_counts(report->frame, slice)[m];
		vec_each(row, &report->rows)
			if (row->key.kind == ROW_PLAIN && (is_unplaced || report->frame->source != SOURCE_BPF))
				*report_count(report, row, m, TYPE_ALL) = (struct count){ .state = COUNT_UNSUPPORTED };
	}
}

static void add_time(struct row *row, const struct slice *slice)
{
	row->cpu_ns += slice->cpu_ns;
	if (slice->key.type != TYPE_ALL)
		row->type_ns[slice->key.type] += slice->cpu_ns;
	row->is_skewed |= slice->is_skewed || slice->excess > 0;
}

/* That of the slice in which a row ran longest; or NULL. */
static const struct frame_cgroup *busiest_cgroup(const struct rollup *rollup, size_t row)
{
	const struct slice *busiest = NULL;

	for (size_t at = rollup->heads.at[row]; at < rollup->shares.n; at = rollup->shares.at[at].next) {
		const struct slice *slice = rollup->shares.at[at].slice;

		if (slice->key.cgroup && (!busiest || slice->cpu_ns >= busiest->cpu_ns))
			busiest = slice;
	}
	return busiest ? frame_cgroup(rollup->frame, busiest->key.cgroup) : NULL;
}

struct report *report_build(struct frame *frame, const struct metrics *bound, const struct query *query)
{
	struct report *report = report_new(frame->layout, bound, query->view, frame->interval_ns);
	struct rollup rollup = { .frame = frame, .query = query, .report = report };
	struct tally *tally = tally_new(frame, query->view);
	bool whole_cpus = takes_whole_cpus(frame, query);
	bool gap = query->has_within && query->within.kind != ROW_TOTAL && aggr_has_gap(frame, query->within.view);

	gap |= query->only_rows && aggr_has_gap(frame, query->view);
	report->frame = frame_ref(frame);
	if (query->has_within)
		report->within = query->within;
	if (query->fold && query->view <= VIEW_THREAD)
		count_folds(&rollup);

	struct index sleepers = query->omits_sleepers ? sleepers_find(frame, report->within) : (struct index){ 0 };

	report->sleepers = sleepers.n;
	vec_each(slice, &frame->slices) {
		if (slice->key.kind == SLICE_UNCORE || (slice->key.kind == SLICE_CPU) != whole_cpus ||
		    !is_wanted(&rollup, &slice->key))
			continue;
		tally_add_without(tally, slice, sleepers_have(&sleepers, slice) ? MEMBERS_OF_BLOCKING : 0);
		share_out(&rollup, slice);
	}
	index_free(&sleepers);
	if (!query->only_with_slices)
		add_idle_rows(&rollup, whole_cpus);
	if (query->view <= VIEW_THREAD)
		describe_tasks(&rollup);
	for (size_t g = 0; g < frame->layout->groups.n; g++)
		if (frame->layout->groups.at[g].kind == GROUP_UNCORE)
			add_uncore(&rollup, tally, (int)g);
	tally_finish(tally, report, &report->total, gap || frame->gaps & GAP_TOTAL);
	gap |= aggr_has_gap(frame, query->view);
	for (size_t i = 0; i < rollup.heads.n; i++) {
		if (query->view <= VIEW_THREAD && report->rows.at[i].key.kind == ROW_PLAIN)
			report->rows.at[i].cgroup = busiest_cgroup(&rollup, i);
		for (size_t at = rollup.heads.at[i]; at < rollup.shares.n; at = rollup.shares.at[at].next) {
			if (query->only_time)
				add_time(&report->rows.at[i], rollup.shares.at[at].slice);
			else
				tally_add(tally, rollup.shares.at[at].slice);
		}
		if (!query->only_time)
			tally_finish(tally, report, &report->rows.at[i], gap);
	}
	if (!whole_cpus && view_is_of_cpus(query->view))
		drop_unplaced_stats(report);
	tally_free(tally);
	index_free(&rollup.rows);
	index_free(&rollup.folds);
	vec_free(&rollup.fold_sizes);
	vec_free(&rollup.heads);
	vec_free(&rollup.shares);
	return report;
}
