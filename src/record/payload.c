/* From a frame to its payload, and the key frame that writing and reading both keep. */
#include "record/payload.h"

#include "record/description.h"

/* A report has a count for each row, core type and member, which a small file could otherwise make huge. */
#define REPORT_CELLS_MAX ((size_t)1 << 25)

bool payload_fits(const struct layout *layout, size_t items)
{
	size_t cells_each = (size_t)(layout->n_types + 1) * (layout->members.n + layout->groups.n + 1);

	return items <= MATRIX_ROWS_MAX && items <= REPORT_CELLS_MAX / cells_each;
}

void key_frame_replace(struct key_frame *key, const struct frame *frame, struct matrix tables[N_TABLES])
{
	key_frame_free(key);
	key->layout = layout_ref(frame->layout);
	for (int table = 0; table < N_TABLES; table++) {
		key->tables[table] = tables[table];
		tables[table] = (struct matrix){ 0 };
	}
	vec_each(cgroup, &frame->cgroups)
		strings_add(&key->paths, cgroup->path);
	vec_each(notice, &frame->notices)
		strings_add(&key->notices, notice->text);
	key_details_take(&key->details, frame);
}

void key_frame_free(struct key_frame *key)
{
	if (key->layout)
		layout_unref(key->layout);
	for (int table = 0; table < N_TABLES; table++)
		matrix_free(&key->tables[table]);
	strings_free(&key->paths);
	strings_free(&key->notices);
	key_details_free(&key->details);
	key->layout = NULL;
}

static struct matrix tabulate_slices(const struct frame *frame)
{
	size_t words = layout_words(frame->layout);
	struct matrix matrix = matrix_new(frame->slices.n, SLICES_WORDS + words);

	for (size_t i = 0; i < matrix.rows; i++) {
		const struct slice *slice = &frame->slices.at[i];
		uint64_t *row = matrix_row(&matrix, i);

		row[SLICES_KIND] = slice->key.kind;
		row[SLICES_FLAGS] = slice->key.flags | (uint64_t)slice->key.stratum << STRATUM_SHIFT;
		row[SLICES_PID] = (uint64_t)slice->key.pid;
		row[SLICES_TID] = (uint64_t)slice->key.tid;
		row[SLICES_CGROUP] = slice->key.cgroup;
		row[SLICES_CPU] = (uint64_t)slice->key.cpu;
		row[SLICES_TYPE] = (uint64_t)slice->key.type;
		row[SLICES_CPU_NS] = slice->cpu_ns;
		if (words)
			memcpy(row + SLICES_WORDS, slice_times(frame, slice), words * sizeof(*row));
	}
	return matrix;
}

static struct matrix tabulate_tasks(const struct frame *frame)
{
	struct matrix matrix = matrix_new(frame->tasks.n, TASKS_COLUMNS);

	for (size_t i = 0; i < matrix.rows; i++) {
		const struct task *task = &frame->tasks.at[i];
		uint64_t *row = matrix_row(&matrix, i);
		uint8_t name[TASK_NAME_SIZE] = { 0 };

		memcpy(name, task->name, strnlen(task->name, TASK_NAME_SIZE - 1));
		row[TASKS_PID] = (uint64_t)task->id.pid;
		row[TASKS_TID] = (uint64_t)task->id.tid;
		row[TASKS_PPID] = (uint64_t)task->ppid;
		row[TASKS_INNER_ID] = (uint64_t)task->inner_id;
		row[TASKS_EXITED] = task->exited;
		row[TASKS_NAME_HEAD] = wire_load(name, 8);
		row[TASKS_NAME_TAIL] = wire_load(name + 8, 8);
	}
	return matrix;
}

static struct matrix tabulate_cgroups(const struct frame *frame)
{
	struct matrix matrix = matrix_new(frame->cgroups.n, CGROUPS_COLUMNS);

	for (size_t i = 0; i < matrix.rows; i++) {
		uint64_t *row = matrix_row(&matrix, i);

		row[CGROUPS_ID] = frame->cgroups.at[i].id;
		row[CGROUPS_PARENT] = frame->cgroups.at[i].parent;
		row[CGROUPS_THROTTLED_NS] = frame->cgroups.at[i].throttled_ns;
	}
	return matrix;
}

static struct matrix tabulate_cpus(const struct frame *frame)
{
	struct matrix matrix = matrix_new(frame->cpus.n, CPUS_COLUMNS);

	for (size_t i = 0; i < matrix.rows; i++) {
		const struct cpu_place *place = &frame->cpus.at[i].place;
		uint64_t *row = matrix_row(&matrix, i);

		row[CPUS_CPU] = (uint64_t)place->cpu;
		row[CPUS_TYPE] = (uint64_t)place->type;
		row[CPUS_CORE] = (uint64_t)place->core;
		row[CPUS_LLC] = (uint64_t)place->llc;
		row[CPUS_NODE] = (uint64_t)place->node;
		row[CPUS_SOCKET] = (uint64_t)place->socket;
		row[CPUS_BUSY_NS] = frame->cpus.at[i].busy_ns;
	}
	return matrix;
}

/* Gives each row that has no model yet one that agrees with it in the columns up to `last`. */
static void find_models(struct matrix *matrix, const struct matrix *key, size_t last)
{
	struct index index = { 0 };
	size_t size = last * sizeof(uint64_t);

	for (size_t i = 0; i < key->rows; i++)
		index_add(&index, matrix_row(key, i) + 1, size, i);
	for (size_t i = 0; i < matrix->rows; i++) {
		uint64_t *row = matrix_row(matrix, i);
		size_t found = row[0] ? INDEX_NONE : index_find(&index, row + 1, size);

		if (found != INDEX_NONE)
			row[0] = found + 1;
	}
	index_free(&index);
}

/* Enabled time follows CPU time, running time follows enabled time, and counts follow running time. */
static size_t *slice_drivers(const struct layout *layout)
{
	size_t *drivers = mem_alloc(SLICES_WORDS + layout_words(layout), sizeof(*drivers));
	size_t times = SLICES_WORDS, counts = SLICES_WORDS + 2 * layout->groups.n;

	vec_each(group, &layout->groups) {
		drivers[times] = SLICES_CPU_NS;
		drivers[times + 1] = times;
		for (int i = 0; i < group->n_members; i++)
			drivers[counts++] = times + 1;
		times += 2;
	}
	return drivers;
}

/* NULL stands for the text at this place in the key frame's list. */
static void put_unless_known(bytes *out, const char *text, const strings *known, size_t place)
{
	bool same = text && place < known->n && known->at[place] && strcmp(known->at[place], text) == 0;

	wire_put_text(out, same ? NULL : text);
}

static void put_texts(bytes *out, const struct frame *frame, const struct matrix *cgroups, const struct key_frame *key)
{
	for (size_t i = 0; i < frame->cgroups.n; i++)
		put_unless_known(out, frame->cgroups.at[i].path, &key->paths, matrix_row(cgroups, i)[0] - 1);
	wire_put(out, frame->notices.n);
	for (size_t i = 0; i < frame->notices.n; i++) {
		wire_put(out, frame->notices.at[i].level);
		put_unless_known(out, frame->notices.at[i].text, &key->notices, i);
	}
}

/* Neither is there unless it has something to say. */
static void put_parts(bytes *out, const struct frame *frame)
{
	struct matrix starts = matrix_new(frame->slices.n + frame->tasks.n, STARTS_COLUMNS);
	bytes part = { 0 };
	bool any = false;

	for (size_t i = 0; i < starts.rows; i++) {
		struct task_id id = i < frame->slices.n ? slice_task(&frame->slices.at[i].key)
		                                        : frame->tasks.at[i - frame->slices.n].id;

		matrix_row(&starts, i)[STARTS_PID] = id.pid_start;
		matrix_row(&starts, i)[STARTS_TID] = id.tid_start;
		any |= id.pid_start || id.tid_start;
	}
	if (any) {
		matrix_put(&part, &starts, &(struct matrix){ 0 }, NULL);
		wire_put_part(out, PART_STARTS, &part);
	}
	if (frame->gaps || frame->skew_ns || frame->grain.tick_ns) {
		wire_put(&part, frame->gaps);
		wire_put(&part, frame->skew_ns);
		wire_put(&part, frame->grain.tick_ns);
		wire_put(&part, frame->grain.call_ns);
		wire_put(&part, frame->grain.topdown_window_ns);
		wire_put_part(out, PART_READING, &part);
	}
	matrix_free(&starts);
}

void payload_put(bytes *out, const struct frame *frame, const struct record_setup *setup, struct key_frame *key)
{
	static const size_t identity[N_TABLES] = { SLICES_CPU, TASKS_TID, CGROUPS_ID, CPUS_CPU };
	struct matrix tables[N_TABLES] = { tabulate_slices(frame), tabulate_tasks(frame), tabulate_cgroups(frame),
		                           tabulate_cpus(frame) };
	size_t *drivers = slice_drivers(frame->layout);

	if (setup) {
		key_frame_free(key);
		description_put(out, frame->layout, setup);
	}
	wire_put(out, frame->source);
	wire_put(out, frame->interval_ns);
	wire_put(out, frame->wall_ns);
	for (int table = 0; table < N_TABLES; table++) {
		find_models(&tables[table], &key->tables[table], identity[table]);
		if (table == TABLE_SLICES) /* the same thread on another CPU is the next best */
			find_models(&tables[table], &key->tables[table], SLICES_TID);
		matrix_put(out, &tables[table], &key->tables[table], table == TABLE_SLICES ? drivers : NULL);
	}
	put_texts(out, frame, &tables[TABLE_CGROUPS], key);
	put_parts(out, frame);
	details_put(out, frame, &tables[TABLE_TASKS], &key->details);
	if (setup) {
		description_put_parts(out, frame->layout, setup);
		key_frame_replace(key, frame, tables);
	}
	for (int table = 0; table < N_TABLES; table++)
		matrix_free(&tables[table]);
	free(drivers);
}
