#include "output/json.h"

#include "base/text.h"
#include "output/export.h"

#include <inttypes.h>

enum field {
	FIELD_NAME,
	FIELD_MODES,
	FIELD_UNIT,
	FIELD_MEANING,
	FIELD_RAW,
	FIELD_VALUE,
	FIELD_STATE
};

/* One group of one row on one core type. The row is NULL for the fields that describe members. */
struct entry {
	const struct layout *layout;
	const struct report *report;
	const struct row *row;
	int group, type;
};

static void put_field(FILE *out, const struct entry *entry, int m, enum field field)
{
	const struct member *member = &entry->layout->members.at[m];

	if (!entry->row) {
		text_put_json(out, field == FIELD_NAME      ? member->name
		                   : field == FIELD_UNIT    ? member->unit
		                   : field == FIELD_MEANING ? member->meaning
		                                            : export_modes(member));
		return;
	}

	const struct count *count = report_count(entry->report, entry->row, m, entry->type);

	if (field == FIELD_RAW)
		export_put_raw(out, count, "null");
	else if (field == FIELD_VALUE)
		export_put_value(out, count, member, "null");
	else
		fprintf(out, "\"%s\"", count_state_name(count->state));
}

static void put_array(FILE *out, const struct entry *entry, const char *name, enum field field)
{
	const struct layout_group *group = &entry->layout->groups.at[entry->group];

	fprintf(out, ",\"%s\":[", name);
	for (int i = 0; i < group->n_members; i++) {
		fputs(i ? "," : "", out);
		put_field(out, entry, group->first + i, field);
	}
	putc(']', out);
}

static void put_crossing(FILE *out, const metrics *bound, int group)
{
	bool any = false;

	vec_each(metric, bound) {
		if (metric->group != group || !metric->crosses_groups)
			continue;
		fputs(any ? "," : ",\"crossing_metrics\":[", out);
		text_put_json(out, metric->name);
		any = true;
	}
	fputs(any ? "]" : "", out);
}

static void put_groups(FILE *out, const struct layout *layout, const metrics *bound)
{
	putc('[', out);
	for (struct entry entry = { .layout = layout }; entry.group < (int)layout->groups.n; entry.group++) {
		fputs(entry.group ? ",{\"name\":" : "{\"name\":", out);
		text_put_json(out, layout->groups.at[entry.group].name);
		put_array(out, &entry, "members", FIELD_NAME);
		put_array(out, &entry, "modes", FIELD_MODES);
		put_array(out, &entry, "units", FIELD_UNIT);
		put_array(out, &entry, "meanings", FIELD_MEANING);
		put_crossing(out, bound, entry.group);
		putc('}', out);
	}
	putc(']', out);
}

void json_put_groups(FILE *out, const struct layout *layout)
{
	put_groups(out, layout, &(metrics){ 0 });
}

void json_put_notices(FILE *out, const notices *list)
{
	putc('[', out);
	vec_each(notice, list) {
		fputs(notice == list->at ? "" : ",", out);
		text_put_json(out, notice->text);
	}
	putc(']', out);
}

static void put_entry(FILE *out, const struct entry *entry)
{
	const struct coverage *coverage = report_coverage(entry->report, entry->row, entry->group, entry->type);
	const char *comma = "";

	fprintf(out, "{\"group\":%d,\"pmu\":", entry->group);
	text_put_json(out, export_pmu(entry->layout, entry->type));
	fprintf(out, ",\"state\":\"%s\",\"coverage\":", count_state_name(coverage->state));
	export_put_real(out, coverage_ratio(coverage), "null");
	fprintf(out, ",\"enabled_ns\":%" PRIu64 ",\"running_ns\":%" PRIu64, coverage->time.enabled,
	        coverage->time.running);
	put_array(out, entry, "raw", FIELD_RAW);
	put_array(out, entry, "value", FIELD_VALUE);
	put_array(out, entry, "states", FIELD_STATE);
	fputs(",\"metrics\":{", out);
	vec_each(metric, entry->report->metrics) {
		if (metric->group != entry->group)
			continue;
		fputs(comma, out);
		text_put_json(out, metric->name);
		putc(':', out);
		export_put_real(out, metric_evaluate(entry->report, entry->row, metric, entry->type).value, "null");
		comma = ",";
	}
	fputs("}}", out);
}

static void put_numbers(FILE *out, const struct report *report, const struct row *row)
{
	const struct layout *layout = report->layout;

	fprintf(out, "\"cpu_ns\":%" PRIu64, row->cpu_ns);
	for (int type = 0; type < export_types(layout); type++) {
		fputs(type ? "," : ",\"residency_ns\":{", out);
		text_put_json(out, layout->types[type]);
		fprintf(out, ":%" PRIu64 "%s", row->type_ns[type], type == layout->n_types - 1 ? "}" : "");
	}
	fputs(",\"counts\":[", out);
	for (struct entry entry = { layout, report, row, 0, 0 }; entry.group < (int)layout->groups.n; entry.group++) {
		for (entry.type = TYPE_ALL; entry.type < export_types(layout); entry.type++) {
			fputs(entry.group || entry.type != TYPE_ALL ? "," : "", out);
			put_entry(out, &entry);
		}
	}
	putc(']', out);
}

static void put_id(FILE *out, const char *name, const struct row *row, uint64_t id)
{
	if (row->key.kind == ROW_OTHER)
		fprintf(out, "\"%s\":null,", name);
	else
		fprintf(out, "\"%s\":%" PRIu64 ",", name, id);
}

static void put_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "\"%s\":", name);
	text_put_json(out, text);
	putc(',', out);
}

static void put_identity(FILE *out, const struct report *report, const struct row *row)
{
	if (report->view <= VIEW_THREAD)
		put_id(out, "pid", row, (uint32_t)row->pid);
	if (report->view == VIEW_CGROUP)
		put_text(out, "cgroup", row->detail);
	if (report->view != VIEW_PROCESS)
		put_id(out,
		       report->view == VIEW_THREAD ? "tid"
		       : report->view == VIEW_CPU  ? "cpu"
		                                   : "id",
		       row, row->key.id);
	put_text(out, "name", row->name);
	if (row->inner_id)
		put_id(out, "inner_id", row, (uint32_t)row->inner_id);
	if (row->exited)
		fputs("\"exited\":true,", out);
	if (report->view == VIEW_CGROUP)
		fprintf(out, "\"throttled_ns\":%" PRIu64 ",", row->throttled_ns);
	if (view_is_of_cpus(report->view) && row->detail)
		put_text(out, "cpus", row->detail);
	if (row->type != TYPE_ALL)
		put_text(out, "core_type", report->layout->types[row->type]);
}

void json_print(FILE *out, const struct report *report)
{
	const struct frame *frame = report->frame;
	export_rows rows = export_choose_rows(report);

	fprintf(out,
	        "{\"schema\":%d,\"time_ns\":%" PRIu64 ",\"interval_ns\":%" PRIu64 ",\"unix_ns\":%" PRIu64
	        ",\"view\":\"%s\",\"attribution\":\"%s\",\"groups\":",
	        JSON_SCHEMA, frame->time_ns, frame->interval_ns, frame->wall_ns, view_name(report->view),
	        source_kind_name(frame->source));
	put_groups(out, report->layout, report->metrics);
	fputs(",\"total\":{", out);
	put_numbers(out, report, &report->total);
	fputs("},\"rows\":[", out);
	vec_each(row, &rows) {
		fputs(row == rows.at ? "{" : ",{", out);
		put_identity(out, report, *row);
		put_numbers(out, report, *row);
		putc('}', out);
	}
	fputs("],\"notices\":", out);
	json_put_notices(out, &frame->notices);
	fputs("}\n", out);
	vec_free(&rows);
}
