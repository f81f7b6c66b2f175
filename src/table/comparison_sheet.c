/* Repeated runs as a sheet: a block for the baseline and for each command. Its JSON is also a baseline. */
#include "compare/baseline.h"
#include "table/change.h"
#include "table/sheet.h"

#include <math.h>

static const struct command_runs *command_at(const struct comparison *comparison, size_t subject)
{
	if (!comparison->baseline_path)
		return &comparison->commands.at[subject];
	return subject ? &comparison->commands.at[subject - 1] : &comparison->baseline;
}

static sheet_cells read_head(const struct sheet *sheet)
{
	const struct comparison *comparison = sheet->data;
	const struct sheet_cell cells[] = {
		{ sheet_integer(COMPARISON_SCHEMA), .json = "schema" },
		{ sheet_text(comparison->cpu), .json = "cpu" },
		{ sheet_only_if(comparison->is_interrupted, sheet_flag(true)), .json = "interrupted" },
	};

	return sheet_cells_copy(cells, ARRAY_SIZE(cells));
}

static char *title_of(const struct comparison *comparison, const struct command_runs *command)
{
	char *title = mem_printf("%s (%zu run%s", command->name, command->runs, command->runs == 1 ? "" : "s");

	if (command == &comparison->baseline)
		mem_append(&title, ", from %s", comparison->baseline_path);
	else if (command == comparison_reference(comparison))
		mem_append(&title, ", the reference");
	mem_append(&title, ")");
	return title;
}

static struct sheet_subject read_subject(const struct sheet *sheet, size_t subject)
{
	const struct comparison *comparison = sheet->data;
	const struct command_runs *command = command_at(comparison, subject);
	bool is_baseline = command == &comparison->baseline;
	const struct sheet_cell cells[] = {
		{ sheet_only_if(is_baseline, sheet_text(comparison->baseline_path)), .json = "file" },
		{ sheet_text(command->text), .json = "command", .csv = "command" },
		{ sheet_integer(command->runs), .json = "runs" },
		{ sheet_only_if(command->failed, sheet_integer(command->failed)), .json = "failed" },
	};

	return (struct sheet_subject){ .title = title_of(comparison, command),
		                       .json_key = is_baseline ? "baseline" : NULL,
		                       .is_in_csv = !is_baseline,
		                       .n_results = command->results.n,
		                       .cells = sheet_cells_copy(cells, ARRAY_SIZE(cells)) };
}

static sheet_cells summary_cells(const struct sheet *sheet, const struct command_runs *command,
                                 const struct result *result)
{
	const struct summary *summary = &result->summary;
	/* A formula over lower bounds is no bound. */
	enum count_state mark = result->is_metric && result->state == COUNT_PARTIAL ? COUNT_SCALED : result->state;
	const struct sheet_cell cells[] = {
		{ sheet_text(result->name), .csv = "name" },
		{ sheet_real(summary->mean), .json = "mean", .csv = "mean", .heading = "mean",
		  .shown = change_value((struct metric_value){ summary->mean, mark }, result->unit, sheet->glyphs) },
		{ sheet_real(summary->stddev), .json = "stddev", .csv = "stddev", .heading = "stddev",
		  .joint = JOINT_SPREAD, .shown = change_number(summary->stddev, result->unit) },
		{ sheet_real(summary->min), .json = "min", .csv = "min", .heading = "min",
		  .shown = change_number(summary->min, result->unit) },
		{ sheet_real(summary->max), .json = "max", .csv = "max", .heading = "max", .joint = JOINT_RANGE,
		  .shown = change_number(summary->max, result->unit) },
		{ sheet_real(summary->ci95), .json = "ci95", .csv = "ci95" },
		{ sheet_text(count_state_name(result->state)), .json = "state", .csv = "state" },
		{ sheet_integer(summary->outliers), .json = "outliers", .csv = "outliers", .heading = "outliers",
		  .shown = summary->outliers ? number_printf("%zu", summary->outliers) : (struct number){ "" } },
		{ sheet_text(result->unit), .json = "unit", .csv = "unit" },
		{ sheet_only_if(result->modes, sheet_text(result->modes)), .json = "modes" },
		{ sheet_only_if(result->filter, sheet_text(result->filter)), .json = "filter" },
		{ sheet_integer(summary->n), .json = summary->n == command->runs ? NULL : "runs", .csv = "runs" },
	};

	return sheet_cells_copy(cells, ARRAY_SIZE(cells));
}

static void add_change(sheet_cells *list, const struct result *result)
{
	const struct change *change = &result->change;
	bool is_shown = result->has_change && (result->summary.max || result->summary.min || change->difference);
	enum style style = change->significant ? change_style(change->difference, result->sense) : STYLE_PLAIN;
	struct number percent = change_percent(is_shown ? change->percent : NAN);
	struct number interval = change_interval(is_shown ? change->ci95_percent : NAN);
	struct sheet_cell cells[] = {
		{ sheet_real(change->percent), .json = "percent", .csv = "change_percent", .heading = "change",
		  .shown = percent, .style = style, .is_significant = change->significant },
		{ sheet_real(change->ci95_percent), .json = "ci95", .csv = "change_ci95", .heading = "95%",
		  .joint = JOINT_SPREAD, .shown = interval },
		{ sheet_flag(change->significant), .json = "significant", .csv = "significant" },
		{ sheet_real(change->difference), .json = "difference" },
		{ sheet_real(change->p_value), .json = "p_value", .csv = "p_value" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		cells[i].value = sheet_only_if(result->has_change, cells[i].value);
		cells[i].json_group = "change";
		*vec_push(list) = cells[i];
	}
}

static struct sheet_result read_result(const struct sheet *sheet, size_t subject, size_t at)
{
	const struct command_runs *command = command_at(sheet->data, subject),
				  *reference = comparison_reference(sheet->data);
	const struct result *result = &command->results.at[at];
	bool has_unit = *result->unit && strcmp(result->unit, "ns") != 0;
	struct sheet_value values = { SHEET_REALS, .integer = result->values.n, .reals = result->values.at };
	sheet_cells cells = summary_cells(sheet, command, result);

	if (reference && command != reference)
		add_change(&cells, result);
	*vec_push(&cells) = (struct sheet_cell){ sheet_only_if(result->values.n, values), .json = "values" };
	return (struct sheet_result){ .name = result->name,
		                      .label = has_unit ? mem_printf("%s %s", result->name, result->unit)
		                                        : mem_strdup(result->name),
		                      .depth = result->depth,
		                      .cells = cells };
}

static const char *conclusion(const struct comparison *comparison)
{
	bool is_tested = false;

	vec_each(command, &comparison->commands) {
		vec_each(result, &command->results) {
			if (result->change.significant)
				return change_conclusion(true, true);
			is_tested |= result->has_change && !isnan(result->change.p_value);
		}
	}
	return change_conclusion(is_tested, false);
}

struct sheet sheet_of_comparison(const struct comparison *comparison, const struct glyphs *glyphs)
{
	return (struct sheet){
		.data = comparison,
		.glyphs = glyphs,
		.n_subjects = comparison->commands.n + (comparison->baseline_path != NULL),
		.json_list = "commands",
		.csv_columns = "command runs name unit state outliers mean stddev min max ci95 change_percent "
			       "change_ci95 p_value significant",
		.conclusion = comparison_reference(comparison) ? conclusion(comparison) : NULL,
		.notices = &comparison->notices,
		.read_head = read_head,
		.read_subject = read_subject,
		.read_result = read_result,
	};
}
