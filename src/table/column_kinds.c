#include "table/column_kinds.h"

#include "base/clock.h"

#include <math.h>

static struct metric_value counted(double value)
{
	return (struct metric_value){ value, COUNT_COUNTED };
}

double report_per_second(const struct report *report, double value)
{
	return report->interval_ns ? value * (double)NS_PER_SECOND / (double)report->interval_ns : NAN;
}

static bool is_estimate(const struct layout *layout, int member, const struct cell_format *format)
{
	return format->estimates &&
	       format->estimates[member - layout->groups.at[layout_group_of(layout, member)].first];
}

static bool has_estimated_input(const struct report *report, const struct metric *metric,
                                const struct cell_format *format)
{
	vec_each(bound, &metric->exprs)
		for (size_t i = 0; format->estimates && i < bound->expr.inputs.n; i++)
			if (bound->members[i] >= 0 && is_estimate(report->layout, bound->members[i], format))
				return true;
	return false;
}

static struct metric_value member_value(const struct cell_place *place)
{
	const struct report *report = place->report;
	const struct row *row = place->row;
	struct column_id column = place->column;
	const struct cell_format *format = place->format;
	const struct member *member = &report->layout->members.at[column.index];
	const struct count *count = report_count(report, row, column.index, column.type);
	struct metric_value result = { NAN, count->state };

	if (!count_has_value(count->state))
		return result;
	/* Unscaled, a multiplexed count is no estimate: it is a part of the truth. */
	if (format->raw && count->state == COUNT_SCALED)
		result.state = COUNT_PARTIAL;
	if (result.state == COUNT_COUNTED && is_estimate(report->layout, column.index, format))
		result.state = COUNT_SCALED;
	if (format->shares) {
		uint64_t whole = report_count(report, &report->total, column.index, column.type)->value;

		result.value = whole ? 100 * (double)count->value / (double)whole : 0;
		return result;
	}
	result.value = (double)(format->raw ? count->raw : count->value) * member->scale;
	if (!format->totals && member_has_rate(member)) {
		result.value = report_per_second(report, result.value);
		result.state = result.state == COUNT_COUNTED && row->is_skewed ? COUNT_SCALED : result.state;
	}
	/* 7 events in 1.001 s are 7 a second: the decimals of 6.99 would tell of the timer, not of the task. */
	if (member->scale == 1 && report->interval_ns < 3 * NS_PER_SECOND / 2)
		result.value = rint(result.value);
	return result;
}

static const struct metric_value not_recorded = { NAN, COUNT_UNSUPPORTED };

static struct metric_value residency_value(const struct cell_place *place)
{
	const struct report *report = place->report;
	const struct row *row = place->row;
	struct column_id column = place->column;
	int type = column.type;
	uint64_t known = 0;

	if (report->layout->lacks_times)
		return not_recorded;
	if (type == TYPE_ALL)
		return counted((double)row->cpu_ns);
	if (!row->cpu_ns)
		return (struct metric_value){ 0, COUNT_IDLE };
	for (int i = 0; i < report->layout->n_types; i++)
		known += row->type_ns[i];
	if (!known)
		return (struct metric_value){ NAN, COUNT_STARVED };
	return counted((double)row->type_ns[type] / (double)MAX(row->cpu_ns, known));
}

static struct metric_value mux_value(const struct cell_place *place)
{
	const struct report *report = place->report;
	const struct row *row = place->row;
	struct column_id column = place->column;
	const struct coverage *covered = report_coverage(report, row, column.index, column.type);

	if (report->layout->lacks_times)
		return not_recorded;
	if (covered->state == COUNT_STARVED)
		return counted(0);
	if (covered->state < COUNT_COUNTED || !count_has_value(covered->state))
		return (struct metric_value){ NAN, covered->state };
	return counted(coverage_ratio(covered));
}

/* A formula over part of the truth may be too high as well as too low, so only a plain share is a lower bound. */
static struct metric_value formula_value(const struct cell_place *place)
{
	const struct report *report = place->report;
	const struct row *row = place->row;
	struct column_id column = place->column;
	const struct cell_format *format = place->format;
	struct metric_value result = metric_evaluate(report, row, &report->metrics->at[column.index], column.type);

	if (result.state == COUNT_PARTIAL && !report->metrics->at[column.index].is_time_share)
		result.state = COUNT_SCALED;
	if (result.state == COUNT_COUNTED && has_estimated_input(report, &report->metrics->at[column.index], format))
		result.state = COUNT_SCALED;
	return result;
}

static struct metric_value id_value(const struct cell_place *place)
{
	const struct row *row = place->row;

	if (row->key.kind != ROW_PLAIN)
		return counted(NAN);
	return counted(place->format->inner_ids && row->inner_id ? row->inner_id : (double)row->key.id);
}

static struct metric_value cpu_value(const struct cell_place *place)
{
	double percent = report_per_second(place->report, (double)place->row->cpu_ns) * 100 / (double)NS_PER_SECOND;

	if (place->report->layout->lacks_times)
		return not_recorded;
	return (struct metric_value){ percent, place->row->is_skewed ? COUNT_SCALED : COUNT_COUNTED };
}

static struct metric_value field_value(const struct cell_place *place)
{
	uint64_t value = place->row->fields[place->column.index];

	return counted(value ? (double)value : NAN);
}

static struct metric_value throttled_value(const struct cell_place *place)
{
	double ns = (double)place->row->throttled_ns;

	if (place->row->throttled_ns == COUNT_UNKNOWN)
		return (struct metric_value){ NAN, COUNT_UNSUPPORTED };
	return counted(place->format->totals ? ns : report_per_second(place->report, ns));
}

static struct metric_value cgroup_field_value(const struct cell_place *place)
{
	enum cgroup_field field = (enum cgroup_field)place->column.index;
	uint64_t value = place->row->cgroup_fields ? place->row->cgroup_fields[field] : CGROUP_NO_LIMIT;

	if (value >= CGROUP_NO_LIMIT)
		return value == COUNT_UNKNOWN ? not_recorded : counted(NAN);
	if (cgroup_field_is_pressure(field))
		return counted(fmin(100 * (double)value / (double)MAX(place->report->interval_ns, 1), 100));
	return counted((double)value / (field == CGROUP_CPU_LIMIT ? CGROUP_CPU_UNIT : 1));
}

static struct metric_value life_value(const struct cell_place *place)
{
	return counted(place->row->key.kind == ROW_PLAIN ? -(double)place->row->key.start : NAN);
}

static struct number member_number(const struct cell_place *place, double value)
{
	const struct member *member = &place->report->layout->members.at[place->column.index];
	const struct cell_format *format = place->format;
	bool is_time = strcmp(member->unit, "ns") == 0;

	if (format->shares)
		return number_printf("%.1f%%", fmin(value, 999));
	if (!format->exact || fabs(value) >= 1e20)
		return is_time ? number_time(value) : number_count(value);
	if (is_time)
		return number_printf("%.3fms", value / 1e6);
	return number_printf("%.*f", value == rint(value) ? 0 : 3, value);
}

/* Thousands of sleeping threads add up to a great many percent. */
static struct number whole_share(double percent, int width)
{
	struct number number = number_printf("%.0f", percent);

	if ((int)strlen(number.text) > width)
		number = number_printf("%.0fk", percent / 1e3);
	if ((int)strlen(number.text) <= width)
		return number;
	return percent < 950e3 ? number_printf(".%.0fM", percent / 1e5) : number_printf("%.0fM", percent / 1e6);
}

static struct number metric_number(const struct metric *metric, double value, int width)
{
	if (metric->unit_ns && value >= 0)
		return number_time(value * metric->unit_ns);
	if (metric_is_impossible(metric, value))
		return number_printf("%s?", fabs(value) < 1e8 ? whole_share(value, 4).text : "");
	if (metric->exprs.at->def.level)
		return number_printf("%.1f", fabs(value) < 0.05 ? 0 : value);
	/* IPC is compared by eye down its column, so it keeps one form. */
	if (strcmp(metric->name, "ipc") == 0 && value >= 0 && value < 9.995)
		return number_printf("%.2f", value);

	struct number number = number_ratio(value);

	/* Where a sign or a narrow column leaves no room for a mark, the last decimal goes. */
	if ((int)strlen(number.text) >= width) {
		char *point = strchr(number.text, '.');

		if (point) {
			size_t decimals = strspn(point + 1, "0123456789");

			return number_printf("%.*f%s", (int)decimals - 1, strtod(number.text, NULL),
			                     point + 1 + decimals);
		}
	}
	return number;
}

static struct number formula_number(const struct cell_place *place, double value)
{
	const struct metric *metric = &place->report->metrics->at[place->column.index];

	if (metric_shows_time(metric, place->format))
		return number_time(value / 100 * (double)place->report->interval_ns);
	if (metric->is_time_share && place->format->whole_shares)
		return whole_share(value, place->width - place->is_marked);
	return metric_number(metric, value, place->width);
}

static struct number id_number(const struct cell_place *place, double value)
{
	(void)place;
	return number_printf("%.0f", value);
}

/* The column has no room for a mark and a decimal. */
static struct number cpu_number(const struct cell_place *place, double value)
{
	return place->is_marked ? number_printf("%.0f", value) : number_percent(value);
}

static struct number field_number(const struct cell_place *place, double value)
{
	return task_fields[place->column.index].is_bytes ? number_bytes(value) : number_count(value);
}

static struct number throttled_number(const struct cell_place *place, double value)
{
	(void)place;
	return number_time(value);
}

static struct number cgroup_field_number(const struct cell_place *place, double value)
{
	if (cgroup_field_is_pressure((enum cgroup_field)place->column.index))
		return number_printf("%.1f%%", value);
	return place->column.index == CGROUP_CPU_LIMIT ? number_ratio(value) : number_bytes(value);
}

/* It is drawn, and its value is only for sorting: the first to be born comes first. */
static struct number life_number(const struct cell_place *place, double value)
{
	(void)place, (void)value;
	return (struct number){ 0 };
}

static struct number residency_number(const struct cell_place *place, double value)
{
	(void)place;
	return number_printf("%d", number_share(value));
}

static struct number mux_number(const struct cell_place *place, double value)
{
	(void)place;
	return number_printf("%d%%", number_share(value));
}

static const char *name_words(const struct cell_place *place)
{
	const struct layout *layout = place->report->layout;
	const struct row *row = place->row;

	if (row->key.kind == ROW_TOTAL)
		return "total";
	if (row->key.kind == ROW_PLAIN && view_is_of_cpus(place->report->view))
		return row->type >= 0 && row->type < layout->n_types ? layout->types[row->type] : "mixed";
	return row->name;
}

static const char *detail_words(const struct cell_place *place)
{
	return place->row->detail;
}

static const char *user_words(const struct cell_place *place)
{
	return place->row->user;
}

static const char *state_words(const struct cell_place *place)
{
	return place->row->state;
}

const struct column_kind_row column_kinds[] = {
	[COLUMN_NONE] = { .name = "" },
	[COLUMN_ID] = { "id", id_value, id_number, NULL },
	[COLUMN_USER] = { "user", .words = user_words },
	[COLUMN_NAME] = { "name", .words = name_words },
	[COLUMN_DETAIL] = { "detail", .words = detail_words },
	[COLUMN_STATE] = { "state", .words = state_words },
	[COLUMN_CPU] = { "cpu", cpu_value, cpu_number, NULL },
	[COLUMN_FIELD] = { NULL, field_value, field_number, NULL },
	[COLUMN_THROTTLED] = { "throttled", throttled_value, throttled_number, NULL },
	[COLUMN_CGROUP_FIELD] = { NULL, cgroup_field_value, cgroup_field_number, NULL },
	[COLUMN_LIFE] = { "life", life_value, life_number, NULL },
	[COLUMN_TYPE] = { "pmu", .words = name_words },
	[COLUMN_BAR] = { .name = "bar" },
	[COLUMN_TIME] = { "residency", residency_value, residency_number, NULL },
	[COLUMN_MEMBER] = { NULL, member_value, member_number, NULL },
	[COLUMN_METRIC] = { NULL, formula_value, formula_number, NULL },
	[COLUMN_MUX] = { "mux", mux_value, mux_number, NULL },
};
