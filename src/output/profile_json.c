/* One object a line. Arrays of costs run through all members of all groups, in the order of "groups". */
#include "output/profile.h"

#include "base/text.h"
#include "output/export.h"
#include "output/json.h"

#include <inttypes.h>
#include <math.h>

/* A function, with its row in each group's report, or NULL. */
struct line {
	const struct row *any;
	const struct row **rows;
	size_t first_group;
};

typedef VEC(struct line) lines;

static const char *comma(size_t position)
{
	return position ? "," : "";
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void put_number(FILE *out, double value)
{
	export_put_real(out, value, "null");
}

static void put_field(FILE *out, const char *lead, const char *text)
{
	fputs(lead, out);
	text_put_json(out, text);
}

static void put_sampling(FILE *out, const struct profile_group *group)
{
	size_t n = (size_t)group->report->layout->groups.at[PROFILE_SELF].n_members;

	fputs("{\"states\":[", out);
	for (size_t i = 0; i < n; i++)
		put_field(
			out, comma(i),
			count_state_name(report_count(group->report, &group->report->total, (int)i, TYPE_ALL)->state));
	fputs("],\"estimated\":[", out);
	for (size_t i = 0; i < n; i++)
		fprintf(out, "%s%s", comma(i), truth(group->estimates[i]));
	fputs("],\"leader\":", out);
	if (group->leader < 0)
		fputs("null", out);
	else
		fprintf(out, "%d", group->leader);
	fputs(",\"coverage\":", out);
	put_number(out, coverage_ratio(report_coverage(group->report, &group->report->total, PROFILE_SELF, TYPE_ALL)));
	fputs(",\"logged\":[", out);
	for (int i = 0; i < group->branches.n_logged; i++)
		fprintf(out, "%s%d", comma((size_t)i), group->branches.logged[i]);
	fputs("]}", out);
}

static void put_costs(FILE *out, const struct profile_snapshot *snapshot, const struct row *const *rows,
                      enum profile_half half, int type)
{
	size_t position = 0;

	fputs(half == PROFILE_SELF ? "\"self\":[" : ",\"children\":[", out);
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct report *report = snapshot->groups[g].report;
		const struct layout_group *group = &report->layout->groups.at[half];

		for (int m = group->first; m < group->first + group->n_members; m++) {
			struct count count = *report_count(report, rows[g] ?: &report->total, m, type);

			count.value = rows[g] ? count.value : 0;
			fputs(comma(position++), out);
			export_put_value(out, &count, &report->layout->members.at[m], "null");
		}
	}
	fputc(']', out);
}

/* Of Self. A name that several groups have is taken from the first. */
static void put_metrics(FILE *out, const struct profile_snapshot *snapshot, const struct row *const *rows, int type)
{
	strings done = { 0 };

	fputs(",\"metrics\":{", out);
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct report *report = snapshot->groups[g].report;

		vec_each(metric, report->metrics) {
			if (metric->group != PROFILE_SELF || strings_has(&done, metric->name))
				continue;
			put_field(out, comma(done.n), metric->name);
			fputc(':', out);
			put_number(out, rows[g] ? metric_evaluate(report, rows[g], metric, type).value : NAN);
			strings_add(&done, metric->name);
		}
	}
	fputc('}', out);
	strings_free(&done);
}

static void put_numbers(FILE *out, const struct profile_snapshot *snapshot, const struct row *const *rows, int type)
{
	put_costs(out, snapshot, rows, PROFILE_SELF, type);
	put_costs(out, snapshot, rows, PROFILE_CHILDREN, type);
	put_metrics(out, snapshot, rows, type);
}

static void put_rows(FILE *out, const struct profile_snapshot *snapshot, const struct row *const *rows)
{
	const struct layout *layout = snapshot->layout;

	put_numbers(out, snapshot, rows, TYPE_ALL);
	if (layout->n_types == 1)
		return;
	fputs(",\"pmus\":[", out);
	for (int type = 0; type < layout->n_types; type++) {
		put_field(out, type ? ",{\"pmu\":" : "{\"pmu\":", layout->types[type]);
		fputc(',', out);
		put_numbers(out, snapshot, rows, type);
		fputc('}', out);
	}
	fputc(']', out);
}

static int by_time(const void *a, const void *b)
{
	const struct line *x = a, *y = b;

	return COMPARE(x->first_group, y->first_group) ?: COMPARE(y->any->cpu_ns, x->any->cpu_ns) ?: strcmp(x->any->name, y->any->name);
}

static lines join_groups(const struct profile_snapshot *snapshot)
{
	size_t n_groups = snapshot->layout->groups.n;
	struct index index = { 0 };
	lines joined = { 0 };

	for (size_t g = 0; g < n_groups; g++) {
		vec_each(row, &snapshot->groups[g].report->rows) {
			size_t at = index_add(&index, &row->key.id, sizeof(row->key.id), joined.n);
			struct line *line = at < joined.n ? &joined.at[at] : vec_push(&joined);

			if (!line->rows)
				*line = (struct line){ row, mem_alloc(n_groups, sizeof(struct row *)), g };
			line->rows[g] = row;
		}
	}
	index_free(&index);
	vec_sort(&joined, by_time);
	return joined;
}

static void put_symbols(FILE *out, const struct profile_snapshot *snapshot)
{
	const struct row *totals[GROUPS_MAX];
	lines joined = join_groups(snapshot);

	for (size_t g = 0; g < snapshot->layout->groups.n; g++)
		totals[g] = &snapshot->groups[g].report->total;
	fputs(",\"total\":{", out);
	put_rows(out, snapshot, totals);
	fputs("},\"symbols\":[", out);
	vec_each(line, &joined) {
		put_field(out, line == joined.at ? "{\"name\":" : ",{\"name\":", line->any->name);
		put_field(out, ",\"object\":", line->any->detail);
		fputc(',', out);
		put_rows(out, snapshot, line->rows);
		fputc('}', out);
		free(line->rows);
	}
	fputc(']', out);
	vec_free(&joined);
}

static void put_branch(FILE *out, size_t group, const struct hot_branch *branch, size_t n_logged)
{
	fprintf(out, "{\"group\":%zu", group);
	put_field(out, ",\"from\":", branch->from);
	put_field(out, ",\"to\":", branch->to);
	put_field(out, ",\"object\":", branch->object);
	fprintf(out, ",\"records\":%.0f,\"counters\":[", branch->records);
	for (size_t i = 0; i < n_logged; i++) {
		fputs(comma(i), out);
		put_number(out, branch->counters[i].mean);
	}
	fputs("],\"saturated\":[", out);
	for (size_t i = 0; i < n_logged; i++)
		fprintf(out, "%s%s", comma(i), truth(branch->counters[i].saturated));
	fputs("]}", out);
}

static void put_branches(FILE *out, const struct profile_snapshot *snapshot)
{
	bool recorded = false;
	size_t position = 0;

	for (size_t g = 0; g < snapshot->layout->groups.n; g++)
		recorded |= snapshot->groups[g].has_branches;
	if (!recorded)
		return;
	fputs(",\"branches\":[", out);
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct branch_report *report = &snapshot->groups[g].branches;

		vec_each(branch, &report->branches) {
			fputs(comma(position++), out);
			put_branch(out, g, branch, (size_t)report->n_logged);
		}
	}
	fputc(']', out);
}

void profile_print_json(FILE *out, const struct profile_snapshot *snapshot)
{
	fprintf(out,
	        "{\"schema\":%d,\"time_ns\":%" PRIu64 ",\"interval_ns\":%" PRIu64 ",\"unix_ns\":%" PRIu64
	        ",\"view\":\"%s\",\"groups\":",
	        JSON_SCHEMA, snapshot->time_ns, snapshot->interval_ns, snapshot->wall_ns, view_name(VIEW_SYMBOL));
	json_put_groups(out, snapshot->layout);
	fputs(",\"sampling\":[", out);
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		fputs(comma(g), out);
		put_sampling(out, &snapshot->groups[g]);
	}
	fprintf(out, "],\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"throttled\":%" PRIu64, snapshot->tally.samples,
	        snapshot->tally.lost, snapshot->tally.throttled);
	put_symbols(out, snapshot);
	put_branches(out, snapshot);
	fputs(",\"notices\":", out);
	json_put_notices(out, snapshot->notices);
	fputs("}\n", out);
}
