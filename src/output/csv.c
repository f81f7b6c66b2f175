#include "output/csv.h"

#include "base/text.h"
#include "output/export.h"

#include <inttypes.h>
#include <math.h>

struct line {
	FILE *out;
	const char *separator;
	const struct report *report;
	const struct row *row;
};

void csv_print_header(FILE *out, const char *separator)
{
	export_put_header(
		out,
		"time_ns interval_ns view kind pid tid cpu cgroup id name cpu_ns throttled_ns group pmu member modes "
		"state coverage enabled_ns running_ns raw value unit metrics metric_states error evidence "
		"metric_errors",
		separator);
}

static void put_number(const struct line *line, bool applies, uint64_t number)
{
	if (applies)
		fprintf(line->out, "%" PRIu64, number);
	fputs(line->separator, line->out);
}

static void put_text(const struct line *line, const char *text)
{
	text_put_csv(line->out, text ?: "", line->separator);
	fputs(line->separator, line->out);
}

static void put_row(const struct line *line)
{
	static const char *const kinds[] = { [ROW_PLAIN] = "row",
		                             [ROW_FOLDED] = "folded",
		                             [ROW_IDLE] = "idle",
		                             [ROW_OTHER] = "other",
		                             [ROW_TOTAL] = "total" };
	const struct row *row = line->row;
	enum view view = line->report->view;
	bool keyed = row->key.kind == ROW_PLAIN || row->key.kind == ROW_IDLE;

	put_number(line, true, line->report->frame->time_ns);
	put_number(line, true, line->report->interval_ns);
	put_text(line, view_name(view));
	put_text(line, kinds[row->key.kind]);
	put_number(line, keyed && view <= VIEW_THREAD, (uint32_t)row->pid);
	put_number(line, keyed && view == VIEW_THREAD, row->key.id);
	put_number(line, keyed && view == VIEW_CPU, row->key.id);
	put_text(line, view == VIEW_CGROUP ? row->detail : NULL);
	put_number(line, keyed && view > VIEW_CPU, export_id(row));
	put_text(line, row->name);
	put_number(line, !line->report->layout->lacks_times, row->cpu_ns);
	put_number(line,
	           view == VIEW_CGROUP && (keyed || row->key.kind == ROW_TOTAL) && row->throttled_ns != COUNT_UNKNOWN,
	           row->throttled_ns);
}

/* "ipc=1.85 miss=0.3", "ipc=counted miss=scaled" and "miss=0.01": the group's, on each of its members' lines. */
static void describe_metrics(const struct line *line, int group, int type, char **values, char **states, char **errors)
{
	vec_each(metric, line->report->metrics) {
		if (metric->group != group)
			continue;

		struct metric_value result = metric_evaluate(line->report, line->row, metric, type);

		if (!isnan(result.value))
			mem_append(values, "%s%s%s=%.12g", *values ? " " : "", metric->name,
			           metric->crosses_groups ? "*" : "", result.value);
		mem_append(states, "%s%s=%s", *states ? " " : "", metric->name, count_state_name(result.state));

		double error =
			result.state == COUNT_SCALED ? metric_error(line->report, line->row, metric, type).error : NAN;

		if (!isnan(error))
			mem_append(errors, "%s%s=%.12g", *errors ? " " : "", metric->name, error);
	}
}

static void put_entry(const struct line *line, int g, int type)
{
	const struct layout *layout = line->report->layout;
	const struct coverage *coverage = report_coverage(line->report, line->row, g, type);
	const struct layout_group *group = &layout->groups.at[g];
	char *formulas = NULL, *states = NULL, *errors = NULL;

	describe_metrics(line, g, type, &formulas, &states, &errors);
	for (int m = group->first; m < group->first + group->n_members; m++) {
		const struct member *member = &layout->members.at[m];
		const struct count *count = report_count(line->report, line->row, m, type);

		put_row(line);
		put_number(line, true, (uint64_t)g);
		put_text(line, export_pmu(layout, type));
		put_text(line, member->name);
		put_text(line, export_modes(member));
		put_text(line, count_state_name(count->state));
		export_put_real(line->out, layout->lacks_times ? NAN : coverage_ratio(coverage), "");
		fputs(line->separator, line->out);
		put_number(line, !layout->lacks_times, coverage->time.enabled);
		put_number(line, !layout->lacks_times, coverage->time.running);
		export_put_raw(line->out, count, "");
		fputs(line->separator, line->out);
		export_put_value(line->out, count, member, "");
		fputs(line->separator, line->out);
		put_text(line, member->unit);
		put_text(line, formulas);
		put_text(line, states);
		export_put_error(line->out, count, member, "");
		fputs(line->separator, line->out);
		put_text(line, count->state == COUNT_SCALED ? evidence_name(count->evidence) : NULL);
		text_put_csv(line->out, errors ?: "", line->separator);
		putc('\n', line->out);
	}
	free(formulas);
	free(states);
	free(errors);
}

void csv_print(FILE *out, const struct report *report, const char *separator)
{
	export_rows rows = export_choose_rows(report);

	for (size_t i = 0; i <= rows.n; i++) {
		struct line line = { out, separator, report, i ? rows.at[i - 1] : &report->total };

		for (int g = 0; g < (int)report->layout->groups.n; g++)
			for (int type = TYPE_ALL; type < export_types(report->layout); type++)
				put_entry(&line, g, type);
	}
	vec_free(&rows);
}
