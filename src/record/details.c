#include "record/details.h"

#include "record/breakdowns.h"
#include "record/description.h"
#include "record/subintervals.h"

#define CGROUP_FIELD_BIAS 2 /* so that no limit, and unknown, take one byte each */
#define NAME_MAX_BYTES 1024 /* of a user or a container */

/* After the model in column 0. */
enum {
	TASK_STATE = 1,
	TASK_RSS,
	TASK_INFO,
	TASK_COLUMNS,
};

enum {
	FIELD_VALUE = 1,
	FIELD_COLUMNS,
};

enum {
	INFO_NONE,
	INFO_OF_MODEL,
	INFO_FOLLOWS,
};

enum {
	ORIGIN_CREATOR = 1,
	ORIGIN_REAL_USER,
	ORIGIN_EFFECTIVE_USER,
	ORIGIN_COLUMNS,
};

static struct matrix tabulate_tasks(const struct frame *frame)
{
	struct matrix matrix = matrix_new(frame->tasks.n, TASK_COLUMNS);

	for (size_t i = 0; i < matrix.rows; i++) {
		uint64_t *row = matrix_row(&matrix, i);

		row[TASK_STATE] = (unsigned char)frame->tasks.at[i].state;
		row[TASK_RSS] = frame->tasks.at[i].fields[TASK_FIELD_RSS];
		row[TASK_INFO] = frame->tasks.at[i].info ? INFO_OF_MODEL : INFO_NONE;
	}
	return matrix;
}

static struct matrix tabulate_field(const struct frame *frame, enum task_field field)
{
	struct matrix matrix = matrix_new(frame->tasks.n, FIELD_COLUMNS);

	for (size_t i = 0; i < matrix.rows; i++)
		matrix_row(&matrix, i)[FIELD_VALUE] = frame->tasks.at[i].fields[field];
	return matrix;
}

void key_details_take(struct key_details *key, const struct frame *frame)
{
	key_details_free(key);
	key->tasks = tabulate_tasks(frame);
	for (enum task_field field = 0; field < TASK_FIELDS; field++)
		key->fields[field] = tabulate_field(frame, field);
	vec_each(task, &frame->tasks)
		*vec_push(&key->infos) = process_info_ref(task->info);
}

void key_details_free(struct key_details *key)
{
	vec_each(info, &key->infos)
		process_info_unref(*info);
	vec_free(&key->infos);
	matrix_free(&key->tasks);
	for (enum task_field field = 0; field < TASK_FIELDS; field++)
		matrix_free(&key->fields[field]);
}

static struct process_info *info_of_model(const struct key_details *key, uint64_t model)
{
	return model && model <= key->infos.n ? key->infos.at[model - 1] : NULL;
}

static void put_tasks(bytes *out, const struct frame *frame, const struct matrix *models, const struct key_details *key)
{
	struct matrix matrix = tabulate_tasks(frame);
	bytes part = { 0 };
	bool any = false;

	for (size_t i = 0; i < matrix.rows; i++) {
		uint64_t *row = matrix_row(&matrix, i);

		row[0] = matrix_row(models, i)[0];
		if (row[TASK_INFO] && frame->tasks.at[i].info != info_of_model(key, row[0]))
			row[TASK_INFO] = INFO_FOLLOWS;
		any |= row[TASK_STATE] || row[TASK_RSS] || row[TASK_INFO];
	}
	if (any) {
		matrix_put(&part, &matrix, &key->tasks, NULL);
		for (size_t i = 0; i < matrix.rows; i++) {
			if (matrix_row(&matrix, i)[TASK_INFO] != INFO_FOLLOWS)
				continue;
			wire_put_text(&part, frame->tasks.at[i].info->user);
			wire_put_text(&part, frame->tasks.at[i].info->command);
		}
		wire_put_part(out, PART_TASKS, &part);
	}
	matrix_free(&matrix);
}

static void get_tasks(struct cursor *in, struct frame *frame, const struct key_details *key)
{
	struct matrix matrix = matrix_get(in, TASK_COLUMNS, &key->tasks);

	for (size_t i = 0; wire_check(in, matrix.rows == frame->tasks.n) && i < matrix.rows; i++) {
		const uint64_t *row = matrix_row(&matrix, i);
		struct task *task = &frame->tasks.at[i];

		if (!wire_check(in, row[TASK_STATE] <= 'z' && row[TASK_INFO] <= INFO_FOLLOWS && !task->info))
			break;
		task->state = (char)row[TASK_STATE];
		task->fields[TASK_FIELD_RSS] = row[TASK_RSS];
		if (row[TASK_INFO] == INFO_OF_MODEL) {
			task->info = process_info_ref(info_of_model(key, row[0]));
		} else if (row[TASK_INFO] == INFO_FOLLOWS) {
			char *user = wire_get_text(in);

			task->info = process_info_new(user, wire_get_text(in));
			wire_check(in,
			           strlen(user) <= NAME_MAX_BYTES && strlen(task->info->command) <= COMMAND_LINE_MAX);
		}
	}
	matrix_free(&matrix);
}

static void put_field(bytes *out, const struct frame *frame, enum task_field field, const struct matrix *models,
                      const struct key_details *key)
{
	struct matrix matrix = tabulate_field(frame, field);
	bytes part = { 0 };
	bool any = false;

	for (size_t i = 0; i < matrix.rows; i++) {
		matrix_row(&matrix, i)[0] = matrix_row(models, i)[0];
		any |= matrix_row(&matrix, i)[FIELD_VALUE] != 0;
	}
	if (any) {
		wire_put(&part, task_fields[field].stored_id);
		matrix_put(&part, &matrix, &key->fields[field], NULL);
		wire_put_part(out, PART_TASK_FIELD, &part);
	}
	matrix_free(&matrix);
}

/* One that a later release has added is passed over. */
static void get_field(struct cursor *in, struct frame *frame, const struct key_details *key)
{
	uint64_t stored_id = wire_get(in, UINT64_MAX);

	for (enum task_field field = 0; field < TASK_FIELDS; field++) {
		if (task_fields[field].stored_id != stored_id)
			continue;

		struct matrix matrix = matrix_get(in, FIELD_COLUMNS, &key->fields[field]);

		for (size_t i = 0; wire_check(in, matrix.rows == frame->tasks.n) && i < matrix.rows; i++)
			frame->tasks.at[i].fields[field] = matrix_row(&matrix, i)[FIELD_VALUE];
		matrix_free(&matrix);
	}
}

static void put_origins(bytes *out, const struct frame *frame)
{
	struct matrix matrix = matrix_new(frame->tasks.n, ORIGIN_COLUMNS);
	bytes part = { 0 };
	bool any = false;

	for (size_t i = 0; i < matrix.rows; i++) {
		const struct task_origin *origin = &frame->tasks.at[i].origin;
		uint64_t *row = matrix_row(&matrix, i);

		row[ORIGIN_CREATOR] = (uint32_t)origin->creator;
		row[ORIGIN_REAL_USER] = origin->real_user;
		row[ORIGIN_EFFECTIVE_USER] = origin->effective_user;
		any |= origin->creator || origin->real_user;
	}
	if (any) {
		matrix_put(&part, &matrix, &(struct matrix){ 0 }, NULL);
		wire_put_part(out, PART_ORIGINS, &part);
	}
	matrix_free(&matrix);
}

static void get_origins(struct cursor *in, struct frame *frame)
{
	struct matrix matrix = matrix_get(in, ORIGIN_COLUMNS, &(struct matrix){ 0 });

	for (size_t i = 0; wire_check(in, matrix.rows == frame->tasks.n) && i < matrix.rows; i++) {
		const uint64_t *row = matrix_row(&matrix, i);

		frame->tasks.at[i].origin =
			(struct task_origin){ (int32_t)row[ORIGIN_CREATOR], (uint32_t)row[ORIGIN_REAL_USER],
			                      (uint32_t)row[ORIGIN_EFFECTIVE_USER] };
	}
	matrix_free(&matrix);
}

/* The counts of the tasks whose ids are those of folds, in their order. */
static void put_folded(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };

	vec_each(task, &frame->tasks)
		if (id_is_folded(task->id.tid)) {
			wire_put(&part, task->folded);
			wire_put(&part, task->folded_before);
		}
	if (part.n)
		wire_put_part(out, PART_FOLDED, &part);
}

static void get_folded(struct cursor *in, struct frame *frame)
{
	vec_each(task, &frame->tasks)
		if (id_is_folded(task->id.tid)) {
			task->folded = (uint32_t)wire_get(in, UINT32_MAX);
			task->folded_before = (uint32_t)wire_get(in, task->folded);
		}
}

static void put_boot(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };

	if (!frame->boot)
		return;
	wire_put(&part, frame->boot);
	wire_put_part(out, PART_BOOT, &part);
}

static void put_cgroups(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };
	bool any = false;

	vec_each(cgroup, &frame->cgroups) {
		wire_put_text(&part, cgroup->name);
		any |= cgroup->name != NULL;
	}
	if (any)
		wire_put_part(out, PART_CGROUPS, &part);
	vec_free(&part);
}

static void get_cgroups(struct cursor *in, struct frame *frame)
{
	vec_each(cgroup, &frame->cgroups) {
		free(cgroup->name);
		cgroup->name = wire_get_optional_text(in);
		wire_check(in, !cgroup->name || strlen(cgroup->name) <= NAME_MAX_BYTES);
	}
}

static void put_cgroup_fields(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };
	bool any = false;

	vec_each(cgroup, &frame->cgroups) {
		wire_put(&part, cgroup->has_fields ? CGROUP_FIELDS : 0);
		for (enum cgroup_field field = 0; cgroup->has_fields && field < CGROUP_FIELDS; field++)
			wire_put(&part, cgroup->fields[field] + CGROUP_FIELD_BIAS);
		any |= cgroup->has_fields;
	}
	if (any)
		wire_put_part(out, PART_CGROUP_FIELDS, &part);
	vec_free(&part);
}

/* Those that a later release has added are passed over, and those that an earlier one lacked are not known. */
static void get_cgroup_fields(struct cursor *in, struct frame *frame)
{
	vec_each(cgroup, &frame->cgroups) {
		uint64_t n = wire_get(in, UINT8_MAX);

		cgroup->has_fields = n > 0;
		for (uint64_t field = n; cgroup->has_fields && field < CGROUP_FIELDS; field++)
			cgroup->fields[field] = COUNT_UNKNOWN;
		for (uint64_t field = 0; field < n; field++) {
			uint64_t value = wire_get(in, UINT64_MAX) - CGROUP_FIELD_BIAS;

			if (field < CGROUP_FIELDS)
				cgroup->fields[field] = value;
		}
	}
}

static void put_gauges(bytes *out, const struct frame *frame)
{
	bytes part = { 0 };

	if (!frame->has_gauges)
		return;
	for (int gauge = 0; gauge < GAUGES; gauge++)
		wire_put(&part, frame->gauges[gauge]);
	wire_put_part(out, PART_GAUGES, &part);
}

void details_put(bytes *out, const struct frame *frame, const struct matrix *models, const struct key_details *key)
{
	put_tasks(out, frame, models, key);
	for (enum task_field field = 0; field < TASK_FIELDS; field++)
		if (field != TASK_FIELD_RSS) /* which is a column of PART_TASKS */
			put_field(out, frame, field, models, key);
	put_origins(out, frame);
	put_folded(out, frame);
	put_boot(out, frame);
	put_cgroups(out, frame);
	put_cgroup_fields(out, frame);
	put_gauges(out, frame);
	breakdowns_put(out, frame);
	subintervals_put(out, frame);
	vec_each(profile, &frame->profiles)
		wire_put_bytes(out, PART_PROFILE, profile->bytes, profile->size);
}

void details_get_part(struct cursor *in, uint64_t tag, struct frame *frame, const struct key_details *key)
{
	if (tag == PART_TASKS)
		get_tasks(in, frame, key);
	else if (tag == PART_TASK_FIELD)
		get_field(in, frame, key);
	else if (tag == PART_ORIGINS)
		get_origins(in, frame);
	else if (tag == PART_FOLDED)
		get_folded(in, frame);
	else if (tag == PART_BOOT)
		frame->boot = wire_get(in, UINT64_MAX);
	else if (tag == PART_CGROUPS)
		get_cgroups(in, frame);
	else if (tag == PART_CGROUP_FIELDS)
		get_cgroup_fields(in, frame);
	else if (tag == PART_BREAKDOWNS)
		breakdowns_get(in, frame);
	else if (tag == PART_CAUSES)
		breakdowns_get_causes(in, frame);
	else if (tag == PART_SUBINTERVALS)
		subintervals_get(in, frame);
	else if (tag == PART_PROFILE)
		frame_add_profile(frame, in->at, (size_t)(in->end - in->at));
	for (int gauge = 0; tag == PART_GAUGES && gauge < GAUGES; gauge++)
		frame->gauges[gauge] = wire_get(in, UINT64_MAX);
	frame->has_gauges |= tag == PART_GAUGES;
}
