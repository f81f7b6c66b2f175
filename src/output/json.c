#include "output/json.h"

#include "metric/topdown.h"
#include "output/export.h"
#include "output/findings.h"

#include <math.h>

enum field {
	FIELD_NAME,
	FIELD_MODES,
	FIELD_UNIT,
	FIELD_MEANING,
	FIELD_RAW,
	FIELD_VALUE,
	FIELD_ERROR,
	FIELD_EVIDENCE,
	FIELD_STATE
};

/* One group of one row on one core type. The row is NULL for the fields that describe members. */
struct entry {
	const struct layout *layout;
	const struct report *report;
	const struct row *row;
	int group, type;
};

static const char *describe_member(const struct member *member, enum field field)
{
	if (field == FIELD_NAME)
		return member->name;
	if (field == FIELD_UNIT)
		return member->unit;
	return field == FIELD_MEANING ? member->meaning : export_modes(member);
}

static void put_field(struct json *json, const struct entry *entry, int m, enum field field)
{
	const struct member *member = &entry->layout->members.at[m];

	if (!entry->row) {
		json_text(json, NULL, describe_member(member, field));
		return;
	}

	const struct count *count = report_count(entry->report, entry->row, m, entry->type);
	FILE *out = json_key(json, NULL);

	if (field == FIELD_RAW)
		export_put_raw(out, count, "null");
	else if (field == FIELD_VALUE)
		export_put_value(out, count, member, "null");
	else if (field == FIELD_ERROR)
		export_put_error(out, count, member, "null");
	else if (field == FIELD_EVIDENCE && count->state != COUNT_SCALED)
		fputs("null", out);
	else if (field == FIELD_EVIDENCE)
		fprintf(out, "\"%s\"", evidence_name(count->evidence));
	else
		fprintf(out, "\"%s\"", count_state_name(count->state));
}

static void put_array(struct json *json, const struct entry *entry, const char *key, enum field field)
{
	const struct layout_group *group = &entry->layout->groups.at[entry->group];

	json_open(json, key, '[');
	for (int i = 0; i < group->n_members; i++)
		put_field(json, entry, group->first + i, field);
	json_close(json, ']');
}

static void put_metric_units(struct json *json, const metrics *bound, int group)
{
	bool any = false;

	vec_each(metric, bound) {
		if (metric->group != group || !*metric->exprs.at->unit)
			continue;
		if (!any)
			json_open(json, "metric_units", '{');
		any = true;
		json_name(json, metric->name);
		json_text(json, NULL, metric->exprs.at->unit);
	}
	if (any)
		json_close(json, '}');
}

static void put_tree(struct json *json, const struct report *report)
{
	topdown_nodes nodes = topdown_list(report->metrics, TOPDOWN_LEVELS_MAX, NULL);

	if (nodes.n && nodes.at->metric->exprs.at->def.level) {
		json_open(json, "tree", '[');
		vec_each(node, &nodes) {
			json_open(json, NULL, '{');
			json_text(json, "name", node->metric->name);
			json_text(json, "parent", node->parent);
			json_uint(json, "level", (uint64_t)node->depth + 1);
			json_open(json, "pmus", '[');
			for (int type = 0; type < report->layout->n_types; type++)
				if (node->types >> type & 1)
					json_text(json, NULL, report->layout->types[type]);
			json_close(json, ']');
			json_close(json, '}');
		}
		json_close(json, ']');
	}
	vec_free(&nodes);
}

void json_put_groups(struct json *json, const struct layout *layout, const metrics *bound)
{
	json_open(json, "groups", '[');
	for (struct entry entry = { .layout = layout }; entry.group < (int)layout->groups.n; entry.group++) {
		strings crossing = { 0 };

		json_open(json, NULL, '{');
		json_text(json, "name", layout->groups.at[entry.group].name);
		put_array(json, &entry, "members", FIELD_NAME);
		put_array(json, &entry, "modes", FIELD_MODES);
		put_array(json, &entry, "units", FIELD_UNIT);
		put_array(json, &entry, "meanings", FIELD_MEANING);
		vec_each(metric, bound)
			if (metric->group == entry.group && metric->crosses_groups)
				strings_add(&crossing, metric->name);
		if (crossing.n)
			json_texts(json, "crossing_metrics", &crossing);
		strings_free(&crossing);
		put_metric_units(json, bound, entry.group);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* Of those that are scaled, if any is. */
static void put_metric_errors(struct json *json, const struct entry *entry, const struct metric *first,
                              const struct metric_value *results, size_t n)
{
	VEC(struct metric_error) errors = { 0 };

	for (size_t i = 0; i < n; i++) {
		if (results[i].state != COUNT_SCALED)
			continue;
		if (!errors.n)
			json_open(json, "metric_errors", '{');
		*vec_push(&errors) = metric_error(entry->report, entry->row, &first[i], entry->type);
		json_name(json, first[i].name);
		export_put_real(json_key(json, NULL), errors.at[errors.n - 1].error, "null");
	}
	if (!errors.n)
		return;
	json_close(json, '}');
	json_open(json, "metric_evidence", '{');
	for (size_t i = 0, at = 0; i < n; i++) {
		if (results[i].state != COUNT_SCALED)
			continue;
		json_name(json, first[i].name);
		json_text(json, NULL, evidence_name(errors.at[at++].evidence));
	}
	json_close(json, '}');
	vec_free(&errors);
}

static void put_metrics(struct json *json, const struct entry *entry)
{
	const metrics *bound = entry->report->metrics;
	VEC(struct metric_value) results = { 0 };
	strings over = { 0 }, impossible = { 0 };
	const struct metric *first = bound->at;

	while (first && first < bound->at + bound->n && first->group < entry->group)
		first++;
	json_open(json, "metrics", '{');
	for (const struct metric *metric = first;
	     first && metric < bound->at + bound->n && metric->group == entry->group; metric++) {
		struct metric_value result = *vec_push(&results) =
			metric_evaluate(entry->report, entry->row, metric, entry->type);

		json_name(json, metric->name);
		export_put_real(json_key(json, NULL), result.value, "null");
		if (metric_is_over(entry->report, entry->row, metric, entry->type))
			strings_add(&over, metric->name);
		if (metric_is_impossible(metric, result.value))
			strings_add(&impossible, metric->name);
	}
	json_close(json, '}');
	json_open(json, "metric_states", '{');
	for (size_t i = 0; i < results.n; i++) {
		json_name(json, first[i].name);
		json_text(json, NULL, count_state_name(results.at[i].state));
	}
	json_close(json, '}');
	put_metric_errors(json, entry, first, results.at, results.n);
	if (over.n)
		json_texts(json, "over_threshold", &over);
	if (impossible.n)
		json_texts(json, "impossible", &impossible);
	strings_free(&over);
	strings_free(&impossible);
	vec_free(&results);
}

static void put_entry(struct json *json, const struct entry *entry)
{
	const struct coverage *coverage = report_coverage(entry->report, entry->row, entry->group, entry->type);
	bool has_times = !entry->layout->lacks_times;

	json_open(json, NULL, '{');
	json_uint(json, "group", (uint64_t)entry->group);
	json_text(json, "pmu", export_pmu(entry->layout, entry->type));
	json_text(json, "state", count_state_name(coverage->state));
	export_put_real(json_key(json, "coverage"), has_times ? coverage_ratio(coverage) : NAN, "null");
	json_int_or_null(json, "enabled_ns", has_times, (int64_t)coverage->time.enabled);
	json_int_or_null(json, "running_ns", has_times, (int64_t)coverage->time.running);
	put_array(json, entry, "raw", FIELD_RAW);
	put_array(json, entry, "value", FIELD_VALUE);
	put_array(json, entry, "states", FIELD_STATE);
	put_array(json, entry, "error", FIELD_ERROR);
	if (coverage->state == COUNT_SCALED)
		put_array(json, entry, "evidence", FIELD_EVIDENCE);
	put_metrics(json, entry);
	json_close(json, '}');
}

static void put_numbers(struct json *json, const struct report *report, const struct row *row)
{
	const struct layout *layout = report->layout;

	json_int_or_null(json, "cpu_ns", !report->layout->lacks_times, (int64_t)row->cpu_ns);
	if (report->view == VIEW_CGROUP)
		json_int_or_null(json, "throttled_ns", row->throttled_ns != COUNT_UNKNOWN, (int64_t)row->throttled_ns);
	if (export_types(layout)) {
		json_open(json, "residency_ns", '{');
		for (int type = 0; type < export_types(layout); type++) {
			json_name(json, layout->types[type]);
			json_uint(json, NULL, row->type_ns[type]);
		}
		json_close(json, '}');
	}
	json_open(json, "counts", '[');
	for (struct entry entry = { layout, report, row, 0, 0 }; entry.group < (int)layout->groups.n; entry.group++)
		for (entry.type = TYPE_ALL; entry.type < export_types(layout); entry.type++)
			put_entry(json, &entry);
	json_close(json, ']');
}

static void put_id(struct json *json, const char *key, const struct row *row, uint64_t id)
{
	if (row->key.kind == ROW_OTHER || row->key.kind == ROW_FOLDED)
		json_text(json, key, NULL);
	else
		json_uint(json, key, id);
}

static void put_cgroup_fields(struct json *json, const uint64_t *fields)
{
	for (enum cgroup_field field = 0; field < CGROUP_FIELDS; field++) {
		const char *key = cgroup_fields[field].json_key;

		if (fields[field] == CGROUP_NO_LIMIT)
			continue;
		if (field == CGROUP_CPU_LIMIT && fields[field] != COUNT_UNKNOWN)
			export_put_real(json_key(json, key), (double)fields[field] / CGROUP_CPU_UNIT, "null");
		else
			json_int_or_null(json, key, fields[field] != COUNT_UNKNOWN, (int64_t)fields[field]);
	}
}

static void put_identity(struct json *json, const struct report *report, const struct row *row)
{
	if (report->view <= VIEW_THREAD)
		put_id(json, "pid", row, (uint32_t)row->pid);
	if (report->view == VIEW_CGROUP)
		json_text(json, "cgroup", row->detail);
	if (report->view == VIEW_THREAD)
		put_id(json, "tid", row, export_id(row));
	else if (report->view != VIEW_PROCESS)
		put_id(json, report->view == VIEW_CPU ? "cpu" : "id", row, export_id(row));
	json_text(json, "name", row->name);
	if (row->folded)
		json_uint(json, "folded", row->folded);
	if (row->user && *row->user)
		json_text(json, "user", row->user);
	if (row->command)
		json_text(json, "command", row->command);
	if (*row->state)
		json_text(json, "task_state", row->state);
	for (enum task_field field = 0; field < TASK_FIELDS; field++)
		if (row->fields[field])
			json_uint(json, task_fields[field].json_key, row->fields[field]);
	if (row->cgroup_fields)
		put_cgroup_fields(json, row->cgroup_fields);
	if (row->inner_id)
		put_id(json, "inner_id", row, (uint32_t)row->inner_id);
	if (row->exited)
		json_bool(json, "exited", true);
	if (view_is_of_cpus(report->view) && row->detail)
		json_text(json, "cpus", row->detail);
	if (row->type != TYPE_ALL)
		json_text(json, "core_type", report->layout->types[row->type]);
}

void json_begin_frame(struct json *json, uint64_t time_ns, uint64_t interval_ns, uint64_t wall_ns, enum view view)
{
	json_open(json, NULL, '{');
	json_uint(json, "schema", JSON_SCHEMA);
	json_uint(json, "time_ns", time_ns);
	json_uint(json, "interval_ns", interval_ns);
	json_int_or_null(json, "unix_ns", wall_ns, (int64_t)wall_ns);
	json_text(json, "view", view_name(view));
}

void json_end_frame(struct json *json, const notices *list)
{
	json_open(json, "notices", '[');
	vec_each(notice, list)
		json_text(json, NULL, notice->text);
	json_close(json, ']');
	json_close(json, '}');
}

static void put_gauges(struct json *json, const struct frame *frame)
{
	static const char *const keys[GAUGES] = {
		"load",           "memory_used_bytes", "memory_total_bytes", "steal_ns", "cpu_pressure_ns",
		"io_pressure_ns", "memory_pressure_ns"
	};

	if (!frame->has_gauges)
		return;
	json_open(json, "machine", '{');
	for (int gauge = 0; gauge < GAUGES; gauge++) {
		if (frame->gauges[gauge] == COUNT_UNKNOWN)
			json_text(json, keys[gauge], NULL);
		else if (gauge == GAUGE_LOAD)
			export_put_real(json_key(json, keys[gauge]), (double)frame->gauges[gauge] / 100, "null");
		else
			json_uint(json, keys[gauge], frame->gauges[gauge]);
	}
	json_close(json, '}');
}

void json_print(FILE *out, const struct report *report, const struct findings_output *findings)
{
	const struct frame *frame = report->frame;
	export_rows rows = export_choose_rows(report);
	struct breakdown_rows *by_row = breakdown_rows_new(report);
	struct json json = { .out = out };

	json_begin_frame(&json, frame->time_ns, frame->interval_ns, frame->wall_ns, report->view);
	json_text(&json, "attribution", source_kind_name(frame->source));
	json_uint(&json, "skew_ns", frame->skew_ns);
	if (frame_is_sampled(frame))
		json_bool(&json, "sampled", true);
	if (findings)
		findings_put_json(&json, findings, report);
	put_gauges(&json, frame);
	if (frame->breakdown_ns)
		json_uint(&json, "breakdown_ns", frame->breakdown_ns);
	json_put_groups(&json, report->layout, report->metrics);
	put_tree(&json, report);
	json_open(&json, "total", '{');
	put_numbers(&json, report, &report->total);
	json_put_breakdowns(&json, report, by_row, &report->total);
	json_close(&json, '}');
	json_open(&json, "rows", '[');
	vec_each(row, &rows) {
		json_open(&json, NULL, '{');
		put_identity(&json, report, *row);
		put_numbers(&json, report, *row);
		json_put_breakdowns(&json, report, by_row, *row);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_end_frame(&json, &frame->notices);
	breakdown_rows_free(by_row);
	vec_free(&rows);
}
