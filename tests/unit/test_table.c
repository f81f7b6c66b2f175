/* Tables: numbers as text, the order of rows, and seeded properties of the layout. */
#include "base/text.h"
#include "table/table.h"

#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SECOND UINT64_C(1000000000)
#define LAYOUTS 1500

static const metrics no_metrics;

static void test_numbers_keep_three_figures(void **state)
{
	(void)state;
	assert_string_equal(number_count(999).text, "999");
	assert_string_equal(number_count(999.6).text, "1.00k");
	assert_string_equal(number_count(9996).text, "10.0k");
	assert_string_equal(number_count(999600).text, "1.00M");
	assert_string_equal(number_count(1.2e9).text, "1.20G");
	assert_string_equal(number_count(0.25).text, "0.25");
	assert_string_equal(number_ratio(40).text, "40.0");
	assert_string_equal(number_ratio(-0.0).text, "0.00");
	assert_string_equal(number_ratio(0.0003).text, "3e-4");
	assert_string_equal(number_time(0).text, "0");
	assert_string_equal(number_time(999.6e6).text, "1.00s");
	assert_string_equal(number_time(12.34e6).text, "12.3ms");
	assert_string_equal(number_percent(999.96).text, "1000");
	assert_string_equal(number_clock(3665 * SECOND).text, "1:01:05");
}

static void test_a_share_is_never_rounded_to_all_or_nothing(void **state)
{
	(void)state;
	assert_int_equal(number_share(0.9999), 99);
	assert_int_equal(number_share(0.0001), 1);
	assert_int_equal(number_share(1), 100);
	assert_int_equal(number_share(0), 0);
}

static void test_numbers_stay_within_their_widths(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int i = 0; i < 20000; i++) {
		double value = pow(10, 50 * erand48(seed) - 25);

		assert_in_range(strlen(number_count(value).text), 1, 5);
		assert_in_range(strlen(number_percent(value).text), 1, 5);
		assert_in_range(strlen(number_time(value).text), 1, 6);
	}
}

static void test_each_state_has_its_own_mark(void **state)
{
	(void)state;
	for (enum count_state a = COUNT_IDLE; a <= COUNT_DENIED; a++) {
		for (enum count_state b = COUNT_IDLE; b < a; b++) {
			assert_string_not_equal(cell_mark(a, &glyphs_unicode), cell_mark(b, &glyphs_unicode));
			assert_string_not_equal(cell_mark(a, &glyphs_ascii), cell_mark(b, &glyphs_ascii));
		}
	}
}

static struct layout *layout_of_types(int n_types)
{
	static const char *const names[] = { "cpu_core", "cpu_atom", "armv8_cortex_a53" };
	struct layout *layout = layout_new();

	for (; layout->n_types < n_types; layout->n_types++)
		layout->types[layout->n_types] = mem_strdup(names[layout->n_types]);
	return layout;
}

static struct report *report_of_cycles(void)
{
	struct layout *layout = layout_of_types(1);
	struct member cycles = { .name = "cycles", .canonical = "cycles", .unit = "", .scale = 1 };

	layout_add_group(layout, "cycles", GROUP_CORE, &cycles, 1);

	struct report *report = report_new(layout, &no_metrics, VIEW_PROCESS, SECOND);

	layout_unref(layout);
	return report;
}

static struct row *add_process(struct report *report, uint64_t pid, uint64_t cycles, enum count_state state)
{
	struct row *row = report_add_row(report, (struct row_key){ pid, VIEW_PROCESS, ROW_PLAIN, 0 }, "task");

	*report_count(report, row, 0, TYPE_ALL) = (struct count){ cycles, cycles, state, 0, EVIDENCE_ENOUGH };
	return row;
}

/* The ids below the total, with a dot for each level of the tree. */
static void assert_order(const struct report *report, struct table_options options, const char *expected)
{
	struct table table;
	char *order = mem_strdup("");

	options.format.glyphs = &glyphs_unicode;
	table_build(&table, report, &options);
	for (size_t i = 1; i < table.entries.n; i++)
		mem_append(&order, "%s%.*s%d", i > 1 ? " " : "", table.entries.at[i].depth, "....",
		           (int)table.entries.at[i].row->key.id);
	assert_string_equal(order, expected);
	free(order);
	table_free(&table);
}

static void test_cells_without_a_value_sort_last_both_ways(void **state)
{
	struct report *report = report_of_cycles();
	struct column_id cycles = { COLUMN_MEMBER, 0, TYPE_ALL };

	(void)state;
	add_process(report, 1, 0, COUNT_STARVED);
	add_process(report, 2, 5, COUNT_COUNTED);
	add_process(report, 3, 0, COUNT_IDLE);
	add_process(report, 4, 9, COUNT_SCALED);
	add_process(report, 5, 0, COUNT_DENIED)->cpu_ns = 1;
	assert_order(report, (struct table_options){ 0 }, "4 2 3 5 1");
	assert_order(report, (struct table_options){ .sort = { cycles, true } }, "3 2 4 5 1");
	report_free(report);
}

static void test_a_tree_holds_every_row_once_even_with_cycles(void **state)
{
	static const uint64_t parents[] = { 0, 1, 1, 2, 6, 5, 7, 99 };
	struct report *report = report_of_cycles();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
		add_process(report, i + 1, 0, COUNT_IDLE)->parent = parents[i];
	assert_order(report, (struct table_options){ .tree = true }, "1 .2 ..4 .3 5 .6 7 8");
	assert_order(report, (struct table_options){ .tree = true, .filter = "4" }, "1 .2 ..4");
	assert_order(report, (struct table_options){ .tree = true, .closed = (uint64_t[]){ 2, 5 }, .n_closed = 2 },
	             "1 .2 .3 5 7 8");
	report_free(report);
}

static int pick(unsigned short seed[3], int choices)
{
	return (int)(nrand48(seed) % choices);
}

static void add_random_group(struct layout *layout, unsigned short seed[3])
{
	static char *const names[] = { "cycles", "instructions",
		                       "r1",     "L1-dcache-load-misses",
		                       "周期",   "cpu_core/event=0xd1,umask=0x20,cmask=1,inv=1,edge=1/" };
	struct member members[9];
	int n = 1 + pick(seed, ARRAY_SIZE(members));

	for (int i = 0; i < n; i++) {
		char *name = names[pick(seed, ARRAY_SIZE(names))];

		members[i] = (struct member){ name,       name,         pick(seed, 4) ? "" : "ns",
			                      .scale = 1, .user = true, .kernel = pick(seed, 5) };
		for (int type = 0; type < layout->n_types; type++)
			members[i].support[type] = pick(seed, 4) ? SUPPORT_YES : SUPPORT_DENIED;
	}
	layout_add_group(layout, pick(seed, 2) ? "g" : "{a-title-that-is-longer-than-its-columns}",
	                 pick(seed, 3) ? GROUP_CORE : GROUP_SOFTWARE, members, n);
}

static void fill_randomly(const struct report *report, struct row *row, unsigned short seed[3])
{
	for (int type = TYPE_ALL; type < report->layout->n_types; type++) {
		for (int member = 0; member < (int)report->layout->members.n; member++) {
			uint64_t value = (uint64_t)pow(2, 62 * erand48(seed));
			bool countable = member_is_countable(report->layout, member, type);

			*report_count(report, row, member, type) =
				(struct count){ value, value, countable ? pick(seed, COUNT_DENIED + 1) : COUNT_DENIED,
				                0, EVIDENCE_ENOUGH };
		}
		if (type >= 0)
			row->cpu_ns += row->type_ns[type] = (uint64_t)pow(2, 40 * erand48(seed));
	}
}

static struct report *random_report(struct layout *layout, const metrics *bound, unsigned short seed[3])
{
	static const char *const names[] = { "sh", "日本語のスレッド",   "a\nb\033[2J", "\xe6\x97",
		                             "",   "e\xcc\x81\xcc\x81 x" };
	struct report *report = report_new(layout, bound, pick(seed, VIEW_SYMBOL), SECOND);

	fill_randomly(report, &report->total, seed);
	for (uint64_t id = 1; id <= 4; id++) {
		struct row *row =
			report_add_row(report, (struct row_key){ id << pick(seed, 21), report->view, ROW_PLAIN, 0 },
		                       names[pick(seed, ARRAY_SIZE(names))]);

		row->parent = id / 2;
		fill_randomly(report, row, seed);
	}
	return report;
}

/* The columns at which a line has bars, as text. */
static char *bars_of(const struct line *line)
{
	char *found = mem_strdup("");

	for (const char *bar = line_text(line); (bar = strstr(bar, glyphs_unicode.bar)); bar++) {
		char *before = mem_strndup(line->text, (size_t)(bar - line->text));

		mem_append(&found, "%d ", text_width(before));
		free(before);
	}
	return found;
}

static void check_line(const struct table *table, struct line *line, const char *bars)
{
	char *own = bars_of(line);

	assert_string_equal(own, bars);
	assert_int_equal(line->width, text_width(line_text(line)));
	assert_in_range(line->width, 0, table->options.width);
	assert_null(strpbrk(line_text(line), "\n\033"));
	/* What stands for a number that does not fit. */
	assert_null(strchr(line_text(line), '#'));
	free(own);
	line_clear(line);
}

static void check_lines(const struct table *table)
{
	struct line line = { 0 };

	table_member_line(table, &line);

	char *bars = bars_of(&line);

	check_line(table, &line, bars);
	table_group_line(table, &line);
	check_line(table, &line, bars);
	vec_each(entry, &table->entries) {
		for (int part = 0; part < table->lines_per_row; part++) {
			table_row_line(table, entry, part, &line);
			check_line(table, &line, bars);
		}
	}
	free(bars);
	line_free(&line);
}

static void check_one_column_a_member(const struct table *table)
{
	const struct layout *layout = table->report->layout;

	for (int member = 0; member < (int)layout->members.n; member++) {
		unsigned types = 0;

		vec_each(column, &table->columns) {
			if (column->id.kind != COLUMN_MEMBER || column->id.index != member)
				continue;
			assert_false(types & 1U << (column->id.type - TYPE_OF_LINE));
			types |= 1U << (column->id.type - TYPE_OF_LINE);
			assert_memory_equal(column->header, layout->members.at[member].name,
			                    strlen(layout->members.at[member].name));
		}
		assert_int_not_equal(types, 0);
	}
}

/* Scrolling never moves the identity columns, and brings each other column into sight. */
static void check_scrolling(struct table *table)
{
	bool *seen = mem_alloc(table->columns.n, sizeof(*seen));
	int name_x = table->columns.at[1].x;

	for (size_t hidden = 0; hidden == 0 || (table->hidden_right && hidden < table->columns.n); hidden++) {
		table_scroll(table, hidden);
		assert_int_equal(table->columns.at[1].x, name_x);
		for (size_t i = 0; i < table->columns.n; i++)
			seen[i] |= table->columns.at[i].x >= 0;
		if (hidden % 8 == 0)
			check_lines(table);
	}
	for (size_t i = 0; i < table->columns.n && table->options.width >= 80; i++)
		assert_true(seen[i]);
	free(seen);
}

static void check_widths_ignore_values(struct report *report, const struct table *before, unsigned short seed[3])
{
	struct table after;

	vec_each(row, &report->rows)
		fill_randomly(report, row, seed);
	table_build(&after, report, &before->options);
	assert_int_equal(after.columns.n, before->columns.n);
	for (size_t i = 0; i < after.columns.n; i++)
		assert_int_equal(after.columns.at[i].width, before->columns.at[i].width);
	table_free(&after);
}

static void test_any_layout_is_aligned_and_fits(void **state)
{
	unsigned short seed[3] = { 4, 5, 6 };

	(void)state;
	for (int round = 0; round < LAYOUTS; round++) {
		struct layout *layout = layout_of_types(1 + pick(seed, 3));
		struct table_options options = { .format.glyphs = &glyphs_unicode };
		struct table table;
		struct error error;
		metrics bound;

		for (int n = 1 + pick(seed, 3); n > 0; n--)
			add_random_group(layout, seed);
		assert_int_equal(metrics_bind(&bound, &(metric_defs){ 0 }, layout, false, &error), 0);

		struct report *report = random_report(layout, &bound, seed);

		options.width = 1 + pick(seed, 220);
		options.arrangement = pick(seed, ARRANGE_ONE_TYPE + 1);
		options.tree = pick(seed, 2);
		options.sort.column.kind = pick(seed, COLUMN_MUX + 1);
		options.sort.column.type = pick(seed, layout->n_types + 1) - 1;
		table_build(&table, report, &options);
		check_one_column_a_member(&table);
		check_scrolling(&table);
		check_widths_ignore_values(report, &table, seed);
		table_free(&table);
		report_free(report);
		metrics_free(&bound);
		layout_unref(layout);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers_keep_three_figures),
		cmocka_unit_test(test_a_share_is_never_rounded_to_all_or_nothing),
		cmocka_unit_test(test_numbers_stay_within_their_widths),
		cmocka_unit_test(test_each_state_has_its_own_mark),
		cmocka_unit_test(test_cells_without_a_value_sort_last_both_ways),
		cmocka_unit_test(test_a_tree_holds_every_row_once_even_with_cycles),
		cmocka_unit_test(test_any_layout_is_aligned_and_fits),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
