/* From a payload to its frame. Frames go straight to report_build, so all that it relies on is checked here. */
#include "record/description.h"
#include "record/payload.h"

#define NOTICES_MAX 4096
#define ANCESTORS_MAX 2048 /* what a path of PATH_MAX can hold */

/* A cell as a signed number, which must be within the range. */
static int32_t narrow(struct cursor *in, uint64_t cell, int32_t min, int32_t max)
{
	return wire_check(in, (int64_t)cell >= min && (int64_t)cell <= max) ? (int32_t)cell : min;
}

static int32_t narrow_id(struct cursor *in, uint64_t cell)
{
	return narrow(in, cell, -1, INT32_MAX);
}

static uint32_t start_at(struct cursor *in, const struct matrix *starts, size_t row, size_t column)
{
	uint64_t cell = row < starts->rows ? matrix_row(starts, row)[column] : 0;

	wire_check(in, cell <= UINT32_MAX);
	return (uint32_t)cell;
}

static void add_slice(struct cursor *in, struct frame *frame, const uint64_t *row, const struct matrix *starts)
{
	struct slice_key key = {
		.cgroup = row[SLICES_CGROUP],
		.pid = narrow_id(in, row[SLICES_PID]),
		.tid = narrow_id(in, row[SLICES_TID]),
		.cpu = narrow(in, row[SLICES_CPU], -1, CPUS_MAX - 1),
		.type = (int8_t)narrow(in, row[SLICES_TYPE], TYPE_ALL, frame->layout->n_types - 1),
		.kind = (uint8_t)narrow(in, row[SLICES_KIND], 0, SLICE_UNCORE),
		.flags = (uint8_t)narrow(in, (uint8_t)row[SLICES_FLAGS], 0,
		                         SLICE_DENIED | SLICE_MISSED | SLICE_UNSURE | SLICE_ERROR),
		.stratum = (uint8_t)narrow(in, row[SLICES_FLAGS] >> STRATUM_SHIFT, 0, UINT8_MAX),
		.pid_start = start_at(in, starts, frame->slices.n, STARTS_PID),
		.tid_start = start_at(in, starts, frame->slices.n, STARTS_TID),
	};
	size_t before = frame->slices.n, words = layout_words(frame->layout);
	struct slice *slice = frame_add_slice(frame, key);

	wire_check(in, frame->slices.n > before);
	slice->cpu_ns = row[SLICES_CPU_NS];
	if (words)
		memcpy(slice_times(frame, slice), row + SLICES_WORDS, words * sizeof(*row));
}

static void add_task(struct cursor *in, struct frame *frame, const uint64_t *row, const struct matrix *starts)
{
	size_t before = frame->tasks.n, at = frame->slices.n + before;
	struct task_id id = { narrow_id(in, row[TASKS_PID]), narrow_id(in, row[TASKS_TID]),
		              start_at(in, starts, at, STARTS_PID), start_at(in, starts, at, STARTS_TID) };
	struct task *task = frame_add_task(frame, id);

	task->ppid = narrow_id(in, row[TASKS_PPID]);
	task->inner_id = narrow_id(in, row[TASKS_INNER_ID]);
	task->exited = narrow(in, row[TASKS_EXITED], 0, 1);
	wire_store((uint8_t *)task->name, row[TASKS_NAME_HEAD], 8);
	wire_store((uint8_t *)task->name + 8, row[TASKS_NAME_TAIL], 8);
	wire_check(in, frame->tasks.n > before && task->name[TASK_NAME_SIZE - 1] == '\0');
}

/* Text from the payload, or else from this place in the key frame's list. Never NULL. */
static char *get_or_recall(struct cursor *in, const strings *known, uint64_t place)
{
	char *text = wire_get_optional_text(in);

	return text ? text : mem_strdup(wire_check(in, place < known->n) ? known->at[place] : "");
}

static void add_cgroup(struct cursor *in, struct frame *frame, const uint64_t *row, const struct key_frame *key)
{
	size_t before = frame->cgroups.n;
	char *path = get_or_recall(in, &key->paths, row[0] - 1);
	struct frame_cgroup *cgroup = frame_add_cgroup(frame, row[CGROUPS_ID], path);

	wire_check(in, frame->cgroups.n > before && cgroup->id && strlen(path) <= PATH_MAX);
	cgroup->parent = row[CGROUPS_PARENT];
	cgroup->throttled_ns = row[CGROUPS_THROTTLED_NS];
	free(path);
}

static void add_cpu(struct cursor *in, struct frame *frame, const uint64_t *row)
{
	int32_t lowest = frame->cpus.n ? frame->cpus.at[frame->cpus.n - 1].place.cpu + 1 : 0;
	struct frame_cpu *cpu = vec_push(&frame->cpus);

	cpu->place = (struct cpu_place){
		.cpu = narrow(in, row[CPUS_CPU], lowest, CPUS_MAX - 1),
		.type = narrow(in, row[CPUS_TYPE], 0, frame->layout->n_types - 1),
		.core = narrow_id(in, row[CPUS_CORE]),
		.llc = narrow_id(in, row[CPUS_LLC]),
		.node = narrow_id(in, row[CPUS_NODE]),
		.socket = narrow_id(in, row[CPUS_SOCKET]),
	};
	cpu->busy_ns = row[CPUS_BUSY_NS];
}

/* Every chain of parents ends, and soon. */
static void check_ancestry(struct cursor *in, const struct frame *frame)
{
	unsigned *depths = mem_alloc(frame->cgroups.n, sizeof(*depths));

	for (size_t i = 0; i < frame->cgroups.n && !in->failed; i++) {
		const struct frame_cgroup *at = &frame->cgroups.at[i];
		unsigned depth = 0;

		for (; at && !depths[at - frame->cgroups.at] && depth <= ANCESTORS_MAX; depth++)
			at = frame_cgroup(frame, at->parent);
		depths[i] = depth + (at ? depths[at - frame->cgroups.at] : 0);
		wire_check(in, depths[i] <= ANCESTORS_MAX);
	}
	free(depths);
}

static void add_notices(struct cursor *in, struct frame *frame, const struct key_frame *key)
{
	size_t n = wire_get(in, NOTICES_MAX);

	for (size_t i = 0; i < n; i++) {
		struct notice *notice = vec_push(&frame->notices);

		notice->level = (enum notice_level)wire_get(in, NOTICE_PROBLEM);
		notice->text = get_or_recall(in, &key->notices, i);
	}
}

static struct frame_grain get_grain(struct cursor *in)
{
	struct frame_grain grain;

	grain.tick_ns = wire_get(in, INT64_MAX);
	grain.call_ns = wire_get(in, INT64_MAX);
	grain.topdown_window_ns = wire_get(in, INT64_MAX);
	return grain;
}

/* A part with a tag from a later release is skipped, and so is whatever follows the fields that are known. */
static void add_parts(struct cursor *in, struct frame *frame, struct record_setup *setup, struct matrix *starts)
{
	while (in->at < in->end) {
		uint64_t tag;
		struct cursor part = wire_get_part(in, &tag);

		if (tag == PART_STARTS && wire_check(in, !starts->rows)) {
			matrix_free(starts);
			*starts = matrix_get(&part, STARTS_COLUMNS, &(struct matrix){ 0 });
		} else if (tag == PART_READING) {
			frame->gaps = (unsigned)wire_get(&part, GAP_ALL);
			frame->skew_ns = wire_get(&part, INT64_MAX);
			frame->grain = part.at < part.end ? get_grain(&part) : (struct frame_grain){ 0 };
		} else if (setup) {
			description_get_part(&part, tag, frame->layout, setup);
		}
		wire_check(in, !part.failed);
	}
}

/* A second pass over the parts, for those that speak of tasks. */
static void add_details(struct cursor *in, struct cursor parts, struct frame *frame, const struct key_frame *key)
{
	while (!in->failed && parts.at < parts.end) {
		uint64_t tag;
		struct cursor part = wire_get_part(&parts, &tag);

		details_get_part(&part, tag, frame, &key->details);
		wire_check(in, !part.failed);
	}
}

/* Slices and tasks come late, since their starts are part of their keys. */
static void fill_frame(struct cursor *in, struct frame *frame, const struct matrix *tables, const struct key_frame *key,
                       struct record_setup *setup)
{
	struct matrix starts = { 0 };

	for (size_t i = 0; i < tables[TABLE_CGROUPS].rows && !in->failed; i++)
		add_cgroup(in, frame, matrix_row(&tables[TABLE_CGROUPS], i), key);
	for (size_t i = 0; i < tables[TABLE_CPUS].rows && !in->failed; i++)
		add_cpu(in, frame, matrix_row(&tables[TABLE_CPUS], i));
	check_ancestry(in, frame);
	add_notices(in, frame, key);

	struct cursor parts = *in;

	add_parts(in, frame, setup, &starts);
	wire_check(in, !starts.rows || starts.rows == tables[TABLE_SLICES].rows + tables[TABLE_TASKS].rows);
	for (size_t i = 0; i < tables[TABLE_SLICES].rows && !in->failed; i++)
		add_slice(in, frame, matrix_row(&tables[TABLE_SLICES], i), &starts);
	for (size_t i = 0; i < tables[TABLE_TASKS].rows && !in->failed; i++)
		add_task(in, frame, matrix_row(&tables[TABLE_TASKS], i), &starts);
	add_details(in, parts, frame, key);
	matrix_free(&starts);
}

static struct frame *get_frame(struct cursor *in, struct layout *layout, struct matrix *tables,
                               const struct key_frame *key, struct record_setup *setup)
{
	const size_t columns[N_TABLES] = { SLICES_WORDS + layout_words(layout), TASKS_COLUMNS, CGROUPS_COLUMNS,
		                           CPUS_COLUMNS };
	struct frame *frame = frame_new(layout, (enum source_kind)wire_get(in, SOURCE_PERF));
	size_t items = 0;

	frame->interval_ns = wire_get(in, INT64_MAX);
	frame->wall_ns = wire_get(in, INT64_MAX);
	for (int table = 0; table < N_TABLES; table++) {
		tables[table] = matrix_get(in, columns[table], &key->tables[table]);
		items += tables[table].rows;
	}
	wire_check(in, payload_fits(layout, items));
	fill_frame(in, frame, tables, key, setup);
	return frame;
}

struct frame *payload_get(const bytes *payload, struct record_setup *setup, struct key_frame *key)
{
	const struct key_frame none = { 0 };
	struct cursor in = { payload->at, payload->at + payload->n, false };
	struct layout *layout = setup ? description_get(&in, setup) : layout_ref(key->layout);
	struct matrix tables[N_TABLES] = { 0 };
	struct frame *frame = in.failed ? NULL : get_frame(&in, layout, tables, setup ? &none : key, setup);

	if (in.failed) {
		frame_unref(frame);
		frame = NULL;
	}
	if (frame && setup) {
		uint64_t formulas = description_hash_metrics(setup);

		/* Frames share one layout until the groups change, or the formulas, which are bound to it. */
		if (key->layout && key->formulas == formulas && description_same(layout, key->layout)) {
			layout_unref(frame->layout);
			frame->layout = layout_ref(key->layout);
		}
		key_frame_replace(key, frame, tables);
		key->formulas = formulas;
	}
	for (int table = 0; table < N_TABLES; table++)
		matrix_free(&tables[table]);
	layout_unref(layout);
	return frame;
}
