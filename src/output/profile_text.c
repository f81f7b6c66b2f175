/* For each group a heading, the function table, the lines and the hot branches. */
#include "output/profile.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/plain.h"
#include "table/function_name.h"
#include "table/number.h"

#include <inttypes.h>
#include <math.h>

#define BRANCHES_SHOWN 30
#define RANGES_SHOWN 10
#define RANGE_SHARE_LEAST 0.01
#define COUNTER_WIDTH 6
#define NAME_WIDTH 60

static char *printable(const char *text)
{
	return text_printable(text, strlen(text));
}

static void put(FILE *out, const char *before, const char *text)
{
	char *clean = printable(text);

	fprintf(out, "%s%s", before, clean);
	free(clean);
}

static void print_counter(FILE *out, const struct branch_counter *counter, int width)
{
	if (isnan(counter->mean))
		fprintf(out, " %*s ", width - 1, "-");
	else
		fprintf(out, " %*.3g%c", width - 1, counter->mean, counter->saturated ? '+' : ' ');
}

static void print_branches(FILE *out, const struct branch_report *report, const struct member *members)
{
	int widths[LOGGED_MAX];

	fprintf(out, "\nHot branches%s\n SHARE  RECORDS  MISPRED",
	        report->n_logged ? ", with each member's mean occurrences since the branch before (+: saturated)" : "");
	for (int i = 0; i < report->n_logged; i++) {
		char *name = printable(members[report->logged[i]].name);

		widths[i] = MAX(text_width(name), COUNTER_WIDTH) + 1;
		fprintf(out, " %*s%s ", widths[i] - 1 - text_width(name), "", name);
		free(name);
	}
	fputs(" FROM -> TO\n", out);
	for (size_t n = 0; n < MIN(report->branches.n, BRANCHES_SHOWN); n++) {
		const struct hot_branch *branch = &report->branches.at[n];

		fprintf(out, "%5.1f%% %8.0f", 100 * branch->share, branch->records);
		fprintf(out, " %8s",
		        isnan(branch->mispredicted) ? "-" : number_printf("%.0f", branch->mispredicted).text);
		for (int i = 0; i < report->n_logged; i++)
			print_counter(out, &branch->counters[i], widths[i]);
		put(out, " ", branch->from);
		put(out, " -> ", branch->to);
		fputc('\n', out);
	}
}

/* One C++ template would push every number off the page. */
static void shorten(char **text)
{
	char *name = function_name_shorten(*text, NAME_WIDTH, "...");

	free(*text);
	*text = text_width(name) > NAME_WIDTH ? mem_printf("%.*s...", (int)text_fit(name, NAME_WIDTH - 3), name)
	                                      : mem_strdup(name);
	free(name);
}

static void print_table(FILE *out, struct report *report, struct plain_options options)
{
	vec_each(row, &report->rows)
		shorten(report->is_of_lines ? &row->detail : &row->name);
	plain_print(out, report, &options);
}

/* Without --lines they are ranges in code that has no symbols, and only the hot ones are worth the room. */
static void print_lines(FILE *out, const struct profile_group *group, bool has_all, struct plain_options options)
{
	struct report *report = group->lines.report;
	VEC(size_t) kept = { 0 };

	vec_each(row, &report->rows) {
		struct row_key key = { row->parent, VIEW_SYMBOL, ROW_PLAIN, 0 };
		const struct row *unknown =
			strcmp(row->detail, "[unknown]") == 0 ? report_find(group->report, key) : NULL;

		if (has_all || (double)row->cpu_ns >= RANGE_SHARE_LEAST * (double)MAX(report->total.cpu_ns, 1))
			*vec_push(&kept) = (size_t)(row - report->rows.at);
		if (unknown)
			mem_append(&row->detail, " in %s", unknown->detail);
	}
	report_keep_rows(report, kept.at, kept.n);
	options.rows_max = has_all ? 0 : RANGES_SHOWN;
	if (kept.n) {
		fputs(has_all ? "\nSource lines\n" : "\nHot addresses in code without symbols\n", out);
		print_table(out, report, options);
	}
	vec_free(&kept);
}

static void print_group(FILE *out, const struct profile_snapshot *snapshot, size_t index, const char *hybrid)
{
	const struct layout_group *names = &snapshot->layout->groups.at[index];
	const struct member *members = &snapshot->layout->members.at[names->first];
	const struct profile_group *group = &snapshot->groups[index];
	struct plain_options options = { .hybrid = hybrid, .totals = true, .estimates = group->estimates };
	bool estimates = false;

	for (int i = 0; i < names->n_members; i++)
		estimates |= group->estimates[i];
	put(out, "", names->name);
	if (snapshot->kind->event)
		put(out, "  ", snapshot->kind->name);
	else
		put(out, "  sampled by ", group->leader < 0 ? "cpu-clock" : members[group->leader].name);
	fputs(estimates ? "; ~ marks estimates\n" : "\n", out);
	print_table(out, group->report, options);
	print_lines(out, group, snapshot->has_all_lines, options);
	if (group->has_branches)
		print_branches(out, &group->branches, members);
	fputc('\n', out);
}

void profile_print_text(FILE *out, const struct profile_snapshot *snapshot, const char *hybrid)
{
	put(out, "grouptop profile  ", snapshot->layout->scope);
	fprintf(out, "  %.1fs at %.1fs  %" PRIu64 " samples  %" PRIu64 " lost  %" PRIu64 " throttled",
	        (double)snapshot->interval_ns / NS_PER_SECOND, (double)snapshot->time_ns / NS_PER_SECOND,
	        snapshot->stats.samples, snapshot->stats.lost, snapshot->stats.throttled);
	if (!isnan(snapshot->truncated_share))
		fprintf(out, "  %.1f%% truncated", 100 * snapshot->truncated_share);
	fputc('\n', out);
	for (size_t i = 0; i < snapshot->layout->groups.n; i++)
		if (snapshot->groups[i].is_sampled)
			print_group(out, snapshot, i, hybrid);
}
