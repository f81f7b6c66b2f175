#include "frame/report.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

static const char *const view_names[] = { "process", "thread", "cpu",    "cgroup", "core",
	                                  "llc",     "node",   "socket", "symbol" };

static void row_init(struct row *row, const struct layout *layout, struct row_key key, const char *name)
{
	size_t parts = (size_t)layout->n_types + 1;

	*row = (struct row){ .key = key, .name = mem_strdup(name), .type = TYPE_ALL };
	row->coverages = mem_alloc(parts * layout->groups.n, sizeof(struct coverage));
	row->counts = mem_alloc(parts * layout->members.n, sizeof(struct count));
}

static void row_free(struct row *row)
{
	free(row->name);
	free(row->detail);
	free(row->coverages);
	free(row->counts);
	free(row->residuals);
}

struct report *report_new(struct layout *layout, const struct metrics *bound, enum view view, uint64_t interval_ns)
{
	struct report *report = mem_alloc(1, sizeof(*report));

	*report = (struct report){ .layout = layout_ref(layout),
		                   .metrics = bound,
		                   .view = view,
		                   .within.kind = ROW_TOTAL,
		                   .interval_ns = interval_ns };
	row_init(&report->total, layout, (struct row_key){ .view = view, .kind = ROW_TOTAL }, "total");
	return report;
}

struct row *report_add_row(struct report *report, struct row_key key, const char *name)
{
	struct row *row = vec_push(&report->rows);

	row_init(row, report->layout, key, name);
	return row;
}

const struct row *report_find(const struct report *report, struct row_key key)
{
	vec_each(row, &report->rows)
		if (row_key_equal(row->key, key))
			return row;
	return row_key_equal(report->total.key, key) ? &report->total : NULL;
}

void report_keep_rows(struct report *report, const size_t *places, size_t n)
{
	struct row *kept = mem_alloc(n, sizeof(*kept));

	for (size_t i = 0; i < n; i++) {
		kept[i] = report->rows.at[places[i]];
		report->rows.at[places[i]] = (struct row){ 0 };
	}
	vec_each(row, &report->rows)
		row_free(row);
	vec_free(&report->rows);
	report->rows.at = kept;
	report->rows.n = report->rows.room = n;
}

double residuals_size(const struct residuals *residuals)
{
	double squares = 0;

	for (int i = 0; residuals && i < RESIDUALS; i++)
		squares += (double)residuals->of[i] * residuals->of[i];
	return sqrt(squares);
}

char *row_title(const struct row *row)
{
	if (row->key.kind == ROW_FOLDED)
		return mem_printf("%ux %s", row->folded, row->name);
	if (row->key.kind == ROW_PLAIN && row->key.view <= VIEW_THREAD)
		return mem_printf("%" PRIu64 " %s", row->key.id, row->name);
	return mem_strdup(row->key.view == VIEW_CGROUP && row->detail ? row->detail : row->name);
}

bool report_row_is_active(const struct report *report, const struct row *row)
{
	for (size_t g = 0; g < report->layout->groups.n; g++)
		if (report_coverage(report, row, (int)g, TYPE_ALL)->time.enabled)
			return true;
	for (size_t m = 0; m < report->layout->members.n; m++)
		if (member_is_task_stat(&report->layout->members.at[m]) &&
		    report_count(report, row, (int)m, TYPE_ALL)->value)
			return true;
	return row->cpu_ns;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	vec_each(row, &report->rows)
		row_free(row);
	vec_free(&report->rows);
	row_free(&report->total);
	frame_unref(report->frame);
	layout_unref(report->layout);
	free(report);
}

const char *view_name(enum view view)
{
	return view_names[view];
}

bool view_parse(const char *name, enum view *view)
{
	for (enum view known = 0; known < VIEW_SYMBOL; known++) {
		if (strcasecmp(name, view_names[known]) == 0) {
			*view = known;
			return true;
		}
	}
	return false;
}

bool view_is_of_cpus(enum view view)
{
	return view == VIEW_CPU || (view >= VIEW_CORE && view <= VIEW_SOCKET);
}
