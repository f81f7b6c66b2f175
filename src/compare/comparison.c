#include "compare/comparison.h"

#include "base/command_line.h"
#include "base/text.h"
#include "compare/columns.h"

#include <math.h>
#include <strings.h>

#define TIGHT_SHARE 0.01
#define LARGE_COUNT 1000
#define TYPE_SHARE_SLACK 0.1
#define NAMES_TOLD_MAX 8

void comparison_start(struct comparison *comparison, const struct report *report)
{
	named_columns columns = named_columns_of(report);

	comparison->layout = layout_ref(report->layout);
	comparison->cpu = mem_strdup(report->layout->model);
	for (int type = 0; type < TYPES_MAX; type++)
		comparison->least_on[type] = 1;
	vec_each(command, &comparison->commands) {
		*vec_push(&command->results) =
			(struct result){ mem_strdup(DURATION_NAME), mem_strdup("ns"), .sense = 1 };
		vec_each(column, &columns) {
			const struct member *member = column->member;

			*vec_push(&command->results) =
				(struct result){ mem_strdup(column->name),
				                 mem_strdup(named_column_unit(column)),
				                 member ? mem_strdup(modes_name(member->user, member->kernel)) : NULL,
				                 !member,
				                 named_column_sense(column),
				                 .depth = column->depth,
				                 .filter = member ? mem_strdup(member_filter(member)) : NULL };
		}
	}
	named_columns_free(&columns);
}

void comparison_name_commands(struct comparison *comparison, bool by_text)
{
	struct command_runs *baseline = &comparison->baseline;

	if (baseline->text)
		baseline->name = by_text ? mem_strdup(baseline->text) : command_line_brief(baseline->text);
	vec_each(command, &comparison->commands) {
		command->name = by_text ? text_printable(command->text, strlen(command->text))
		                        : command_line_brief(command->text);
		if (!by_text && comparison->commands.n > 1)
			mem_append(&command->name, ", command %td", command - comparison->commands.at + 1);
	}
}

static void add_value(struct result *result, struct metric_value value)
{
	/* A run that did nothing has a count too. */
	result->states |= COUNT_BIT(MAX(value.state, COUNT_COUNTED));
	if (!isnan(value.value))
		*vec_push(&result->values) = value.value;
}

void command_add_run(struct command_runs *command, const struct report *report)
{
	named_columns columns = named_columns_of(report);

	command->runs++;
	add_value(command->results.at, (struct metric_value){ (double)report->interval_ns, COUNT_COUNTED });
	for (size_t i = 0; i < columns.n; i++)
		add_value(&command->results.at[i + 1], named_column_value(&columns.at[i], report, &report->total));
	named_columns_free(&columns);
}

void comparison_note_core_types(struct comparison *comparison, const struct report *report)
{
	double placed = 0;

	for (int type = 0; type < report->layout->n_types; type++)
		placed += (double)report->total.type_ns[type];
	for (int type = 0; placed && type < report->layout->n_types; type++) {
		double share = (double)report->total.type_ns[type] / placed;

		comparison->least_on[type] = fmin(comparison->least_on[type], share);
		comparison->most_on[type] = fmax(comparison->most_on[type], share);
	}
}

bool comparison_is_tight(const struct comparison *comparison)
{
	vec_each(command, &comparison->commands) {
		vec_each(result, &command->results) {
			struct summary summary = summary_of(result->values.at, result->values.n);

			if (!result->is_metric && summary.mean >= LARGE_COUNT &&
			    !(summary.ci95 <= TIGHT_SHARE * summary.mean))
				return false;
		}
	}
	return true;
}

const struct command_runs *comparison_reference(const struct comparison *comparison)
{
	if (comparison->baseline_path)
		return &comparison->baseline;
	return comparison->commands.n > 1 ? comparison->commands.at : NULL;
}

const struct result *command_find(const struct command_runs *command, const char *name)
{
	vec_each(result, &command->results)
		if (strcmp(result->name, name) == 0)
			return result;
	vec_each(result, &command->results)
		if (strcasecmp(result->name, name) == 0)
			return result;
	return NULL;
}

static bool agree_where_known(const char *a, const char *b)
{
	return !a || !b || strcmp(a, b) == 0;
}

static bool counts_the_same(const struct result *a, const struct result *b)
{
	return a && b && agree_where_known(a->modes, b->modes) && agree_where_known(a->filter, b->filter);
}

/* Two lower bounds say nothing of the difference. */
static bool is_comparable(const struct result *reference, const struct result *result)
{
	return counts_the_same(reference, result) && reference->summary.n && result->summary.n &&
	       reference->state <= COUNT_SCALED && result->state <= COUNT_SCALED;
}

static void tell_of_unmatched(struct comparison *comparison, const struct command_runs *of,
                              const struct command_runs *among, const char *where)
{
	char *names = NULL;
	int n = 0;

	vec_each(result, &of->results)
		if (result->summary.n && !counts_the_same(result, command_find(among, result->name)) &&
		    n++ < NAMES_TOLD_MAX)
			mem_append(&names, "%s%.80s%s", names ? ", " : "", result->name,
			           result->modes && strcmp(result->modes, "u") == 0 ? " (user mode)" : "");
	if (names)
		notices_add(&comparison->notices, NOTICE_PROBLEM,
		            "%s has other events; not compared, and only %s: %s%s", comparison->baseline_path, where,
		            names, n > NAMES_TOLD_MAX ? " and more" : "");
	free(names);
}

static void tell_of_baseline(struct comparison *comparison)
{
	if (comparison->baseline_cpu && comparison->cpu && strcmp(comparison->baseline_cpu, comparison->cpu) != 0)
		notices_add(&comparison->notices, NOTICE_PROBLEM,
		            "%s is from another CPU model: %.100s, where this is %.100s", comparison->baseline_path,
		            comparison->baseline_cpu, comparison->cpu);
	vec_each(command, &comparison->commands) {
		tell_of_unmatched(comparison, &comparison->baseline, command, "there");
		tell_of_unmatched(comparison, command, &comparison->baseline, "here");
	}
}

static void tell_of_core_types(struct comparison *comparison)
{
	for (int type = 0; type < comparison->layout->n_types; type++) {
		if (comparison->most_on[type] - comparison->least_on[type] <= TYPE_SHARE_SLACK)
			continue;
		notices_add(&comparison->notices, NOTICE_PROBLEM,
		            "the runs landed on different core types: from %.0f%% to %.0f%% of their time was on %s. "
		            "--core-type %s holds them there.",
		            100 * comparison->least_on[type], 100 * comparison->most_on[type],
		            comparison->layout->types[type], comparison->layout->types[type]);
		return;
	}
}

void comparison_settle(struct comparison *comparison)
{
	const struct command_runs *reference = comparison_reference(comparison);
	VEC(struct change *) tested = { 0 };

	vec_each(command, &comparison->commands) {
		vec_each(result, &command->results) {
			const struct result *model =
				reference && command != reference ? command_find(reference, result->name) : NULL;

			result->state = count_state_merge(result->states);
			result->summary = summary_of(result->values.at, result->values.n);
			result->has_change = is_comparable(model, result);
			if (result->has_change)
				result->change = change_between(&model->summary, &result->summary);
			if (result->has_change && !isnan(result->change.p_value))
				*vec_push(&tested) = &result->change;
		}
	}
	changes_judge(tested.at, tested.n);
	vec_free(&tested);
}

void comparison_add_notices(struct comparison *comparison)
{
	vec_each(command, &comparison->commands)
		if (command->failed)
			notices_add(&comparison->notices, NOTICE_PROBLEM,
			            "%zu of %zu runs of %.200s failed, and are counted too", command->failed,
			            command->runs, command->name);
	if (comparison->baseline_path)
		tell_of_baseline(comparison);
	tell_of_core_types(comparison);
}

void command_free(struct command_runs *command)
{
	vec_each(result, &command->results) {
		free(result->name);
		free(result->unit);
		free(result->modes);
		free(result->filter);
		vec_free(&result->values);
	}
	vec_free(&command->results);
	free(command->text);
	free(command->name);
}

void comparison_free(struct comparison *comparison)
{
	vec_each(command, &comparison->commands)
		command_free(command);
	vec_free(&comparison->commands);
	command_free(&comparison->baseline);
	layout_unref(comparison->layout);
	notices_free(&comparison->notices);
	free(comparison->cpu);
	free(comparison->baseline_cpu);
}
