#include "output/export.h"

#include <inttypes.h>
#include <math.h>

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = *(const struct row *const *)a, *right = *(const struct row *const *)b;
	int busier = view_is_of_cpus(left->key.view) ? 0 : COMPARE(right->cpu_ns, left->cpu_ns);

	return COMPARE(left->key.kind, right->key.kind) ?: busier ?: row_compare_ids(left, right);
}

export_rows export_choose_rows(const struct report *report)
{
	export_rows rows = { 0 };

	vec_each(row, &report->rows)
		if (view_is_of_cpus(report->view) || report_row_is_active(report, row))
			*vec_push(&rows) = row;
	if (!report->sorted_by)
		vec_sort(&rows, compare_rows);
	return rows;
}

int export_types(const struct layout *layout)
{
	return layout->n_types > 1 ? layout->n_types : 0;
}

const char *export_pmu(const struct layout *layout, int type)
{
	return type == TYPE_ALL ? "all" : layout->types[type];
}

const char *export_modes(const struct member *member)
{
	return modes_name(member->user, member->kernel);
}

void export_put_raw(FILE *out, const struct count *count, const char *null)
{
	if (count_has_value(count->state))
		fprintf(out, "%" PRIu64, count->raw);
	else
		fputs(null, out);
}

void export_put_value(FILE *out, const struct count *count, const struct member *member, const char *null)
{
	if (!count_has_value(count->state))
		fputs(null, out);
	else if (member->scale == 1)
		fprintf(out, "%" PRIu64, count->value);
	else
		export_put_real(out, (double)count->value * member->scale, null);
}

void export_put_error(FILE *out, const struct count *count, const struct member *member, const char *null)
{
	if (count_has_error(count))
		export_put_value(out, &(struct count){ .value = count->error }, member, null);
	else
		fputs(null, out);
}

uint64_t export_id(const struct row *row)
{
	return row->key.view == VIEW_CGROUP ? row->inode : row->key.id;
}

/* Always with a point or an exponent, so that a field keeps one type for those who read it. */
void export_put_real(FILE *out, double number, const char *null)
{
	char text[32];

	snprintf(text, sizeof(text), "%.12g", number);
	if (isfinite(number))
		fprintf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
	else
		fputs(null, out);
}

void export_put_header(FILE *out, const char *names, const char *separator)
{
	for (; *names; names++)
		fprintf(out, "%.*s", *names == ' ' ? INT_MAX : 1, *names == ' ' ? separator : names);
	putc('\n', out);
}

void export_put_notices(struct json *json, const notices *list)
{
	json_open(json, "notices", '[');
	vec_each(notice, list)
		json_text(json, NULL, notice->text);
	json_close(json, ']');
}
