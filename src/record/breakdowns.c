#include "record/breakdowns.h"

#include "frame/breakdown.h"
#include "record/description.h"
#include "record/matrix.h"

#define OBJECT_NAME_MAX 4096

/* After the model in column 0. */
enum {
	COLUMN_PID = 1,
	COLUMN_TID,
	COLUMN_PID_START,
	COLUMN_TID_START,
	COLUMN_CGROUP,
	COLUMN_KIND,
	COLUMN_WHAT,
	COLUMN_COUNT,
	COLUMN_NS,
	BREAKDOWN_COLUMNS,
	COLUMN_OBJECT = BREAKDOWN_COLUMNS,
	COLUMN_LONGEST,
	COLUMN_TASK_PID,
	COLUMN_TASK_TID,
	COLUMN_FLAGS,
	CAUSE_COLUMNS,
};

enum {
	BEGAN_EARLIER = 1,
	IS_ESTIMATE = 2,
	IS_DEADLOCKED = 4,
};

static bool is_cause(const struct frame *frame, const struct breakdown *breakdown)
{
	return frame->has_causes && breakdown_is_cause(breakdown);
}

static void fill_row(uint64_t *row, size_t columns, const struct frame *frame, const struct breakdown *each)
{
	const struct breakdown_key *key = &each->key;
	const struct frame_object *object = frame_object(frame, key->object);
	const uint64_t cells[CAUSE_COLUMNS] = {
		[COLUMN_PID] = (uint32_t)key->id.pid,
		[COLUMN_TID] = (uint32_t)key->id.tid,
		[COLUMN_PID_START] = key->id.pid_start,
		[COLUMN_TID_START] = key->id.tid_start,
		[COLUMN_CGROUP] = key->cgroup,
		[COLUMN_KIND] = key->kind,
		[COLUMN_WHAT] = key->what,
		[COLUMN_COUNT] = each->count,
		[COLUMN_NS] = each->ns,
		[COLUMN_OBJECT] = object ? (uint64_t)(object - frame->objects.at) + 1 : 0,
		[COLUMN_LONGEST] = each->longest_ns,
		[COLUMN_TASK_PID] = (uint32_t)each->pid,
		[COLUMN_TASK_TID] = (uint32_t)each->tid,
		[COLUMN_FLAGS] = each->began_earlier * BEGAN_EARLIER + each->is_estimate * IS_ESTIMATE +
		                 each->is_deadlocked * IS_DEADLOCKED,
	};

	memcpy(row, cells, columns * sizeof(*cells));
}

/* The table of the causes or of the others, and then their names. */
static void put_table(bytes *part, const struct frame *frame, bool of_causes)
{
	static const size_t drivers[CAUSE_COLUMNS] = { [COLUMN_TID_START] = COLUMN_PID_START,
		                                       [COLUMN_LONGEST] = COLUMN_NS,
		                                       [COLUMN_TASK_PID] = COLUMN_WHAT,
		                                       [COLUMN_TASK_TID] = COLUMN_WHAT };
	VEC(const struct breakdown *) chosen = { 0 };

	vec_each(each, &frame->breakdowns)
		if (is_cause(frame, each) == of_causes && chosen.n < MATRIX_ROWS_MAX)
			*vec_push(&chosen) = each;

	struct matrix matrix = matrix_new(chosen.n, of_causes ? CAUSE_COLUMNS : BREAKDOWN_COLUMNS);

	for (size_t i = 0; i < chosen.n; i++)
		fill_row(matrix_row(&matrix, i), matrix.columns, frame, chosen.at[i]);
	matrix_put(part, &matrix, &(struct matrix){ 0 }, drivers);
	vec_each(each, &chosen)
		if ((*each)->key.kind >= BREAKDOWN_PREEMPTOR)
			wire_put_text(part, (*each)->name);
	matrix_free(&matrix);
	vec_free(&chosen);
}

void breakdowns_put(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };

	if (!frame->breakdowns.n && !frame->breakdown_ns && !frame->breakdown_is_short)
		return;
	wire_put(&part, frame->breakdown_ns);
	wire_put(&part, frame->breakdown_is_short || frame->breakdowns.n > MATRIX_ROWS_MAX);
	put_table(&part, frame, false);
	wire_put_part(out, PART_BREAKDOWNS, &part);
	if (!frame->has_causes)
		return;
	wire_put(&part, frame->objects.n);
	vec_each(object, &frame->objects) {
		wire_put(&part, object->kind);
		wire_put_text(&part, object->name);
	}
	put_table(&part, frame, true);
	wire_put_part(out, PART_CAUSES, &part);
}

/* NULL on failure. */
static struct breakdown *get_row(struct cursor *in, struct frame *frame, const uint64_t *row, uint64_t object)
{
	struct breakdown_key key = { row[COLUMN_CGROUP],
		                     { (int32_t)row[COLUMN_PID], (int32_t)row[COLUMN_TID],
		                       (uint32_t)row[COLUMN_PID_START], (uint32_t)row[COLUMN_TID_START] },
		                     (uint32_t)row[COLUMN_KIND],
		                     (uint32_t)row[COLUMN_WHAT],
		                     object };

	if (!wire_check(in, row[COLUMN_KIND] <= BREAKDOWN_WAKER &&
	                            (key.kind >= BREAKDOWN_PREEMPTOR || key.what < BREAKDOWN_BUCKETS)))
		return NULL;

	struct breakdown *breakdown = frame_add_breakdown(frame, key);
	char *name = key.kind >= BREAKDOWN_PREEMPTOR ? wire_get_text(in) : NULL;

	breakdown->count = row[COLUMN_COUNT];
	breakdown->ns = row[COLUMN_NS];
	if (name && wire_check(in, strlen(name) < sizeof(breakdown->name)))
		memcpy(breakdown->name, name, strlen(name) + 1);
	free(name);
	return breakdown;
}

void breakdowns_get(struct cursor *in, struct frame *frame)
{
	frame->breakdown_ns = wire_get(in, INT64_MAX);
	frame->breakdown_is_short = wire_get(in, 1);

	struct matrix matrix = matrix_get(in, BREAKDOWN_COLUMNS, &(struct matrix){ 0 });

	for (size_t i = 0; i < matrix.rows && !in->failed; i++) {
		struct breakdown *each = get_row(in, frame, matrix_row(&matrix, i), 0);

		if (each && each->key.kind == BREAKDOWN_PREEMPTOR && each->key.what < CAUSE_OTHER)
			each->tid = (int32_t)each->key.what;
	}
	matrix_free(&matrix);
}

static void get_objects(struct cursor *in, struct frame *frame)
{
	for (uint64_t left = wire_get(in, MATRIX_ROWS_MAX); left && !in->failed; left--) {
		enum object_kind kind = (enum object_kind)wire_get(in, OBJECT_KINDS - 1);
		char *name = wire_get_text(in);

		if (wire_check(in, strlen(name) <= OBJECT_NAME_MAX))
			frame_add_object(frame, kind, name);
		free(name);
	}
}

void breakdowns_get_causes(struct cursor *in, struct frame *frame)
{
	frame->has_causes = true;
	get_objects(in, frame);

	struct matrix matrix = matrix_get(in, CAUSE_COLUMNS, &(struct matrix){ 0 });

	for (size_t i = 0; i < matrix.rows && wire_check(in, matrix_row(&matrix, i)[COLUMN_OBJECT] <= frame->objects.n);
	     i++) {
		const uint64_t *row = matrix_row(&matrix, i);
		struct breakdown *each =
			get_row(in, frame, row, row[COLUMN_OBJECT] ? frame->objects.at[row[COLUMN_OBJECT] - 1].id : 0);

		if (!each)
			break;
		each->longest_ns = row[COLUMN_LONGEST];
		each->pid = (int32_t)row[COLUMN_TASK_PID];
		each->tid = (int32_t)row[COLUMN_TASK_TID];
		each->began_earlier = row[COLUMN_FLAGS] & BEGAN_EARLIER;
		each->is_estimate = row[COLUMN_FLAGS] & IS_ESTIMATE;
		each->is_deadlocked = row[COLUMN_FLAGS] & IS_DEADLOCKED;
	}
	matrix_free(&matrix);
}
