#include "compare/budget.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#define BLANKS " \t\r\n"

static int refuse(struct error *error, const char *text, const char *at, const char *message, const char *hint)
{
	error_set(error, EINVAL, "--fail-if: %s", message);
	error_point(error, text, (size_t)(at - text), MAX(strcspn(at, BLANKS), 1), hint);
	return -EINVAL;
}

static bool take_unit(struct budget *budget, const char *unit)
{
	static const struct {
		const char *name;
		double factor;
		bool is_time;
	} units[] = { { "", 1, false },    { "%", 1, false },    { "k", 1e3, false }, { "M", 1e6, false },
		      { "G", 1e9, false }, { "T", 1e12, false }, { "ns", 1, true },   { "us", 1e3, true },
		      { "ms", 1e6, true }, { "s", 1e9, true } };
	size_t length = strcspn(unit, BLANKS);

	/* A small m could be milli, or minutes. */
	if (unit[length + strspn(unit + length, BLANKS)] || (length == 1 && *unit == 'm'))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strlen(units[i].name) == length && strncasecmp(unit, units[i].name, length) == 0) {
			budget->limit *= units[i].factor;
			budget->is_time = units[i].is_time;
			budget->is_percent = *unit == '%';
			return true;
		}
	}
	return false;
}

int budgets_parse(budgets *list, const char *text, struct error *error)
{
	const char *name = text + strspn(text, BLANKS), *above = strrchr(text, '>'), *below = strrchr(text, '<');
	const char *relation = above && (!below || above > below) ? above : below, *name_end = relation;
	struct budget budget = { text, .sign = relation == above ? 1 : -1 };
	char *end;

	if (!relation)
		return refuse(error, text, text + strlen(text), "expected > or <",
		              "quote it, as in 'instructions>+2%'");
	while (name_end > name && isspace((unsigned char)name_end[-1]))
		name_end--;
	if (name_end == name)
		return refuse(error, text, relation, "expected a member or a metric", NULL);
	budget.or_equal = relation[1] == '=';

	const char *number = relation + 1 + budget.or_equal;

	number += strspn(number, BLANKS);
	budget.is_relative = *number == '+' || *number == '-';
	budget.limit = strtod(number, &end);
	if (end == number || !isfinite(budget.limit))
		return refuse(error, text, number, "expected a number", "as in +2%, -2% or 1.5G");
	end += strspn(end, BLANKS);
	if (!take_unit(&budget, end))
		return refuse(error, text, end, "unknown unit", "one of % k M G T ns us ms s");
	budget.name = mem_strndup(name, (size_t)(name_end - name));
	*vec_push(list) = budget;
	return 0;
}

static int check(const struct budget *budget, const struct comparison *comparison, struct error *error)
{
	const struct result *result = command_find(comparison->commands.at, budget->name);
	const struct command_runs *reference = comparison_reference(comparison);
	const char *limit = strrchr(budget->text, budget->sign > 0 ? '>' : '<') + 1;
	struct suggestion suggestion = { .word = budget->name };

	if (!result) {
		vec_each(each, &comparison->commands.at->results)
			suggestion_offer(&suggestion, each->name);
		error_set(error, EINVAL, "--fail-if: no such member or metric is counted");
		error_suggest(error, budget->text, strspn(budget->text, BLANKS), strlen(budget->name), &suggestion,
		              "add it with -e or -M");
		return -EINVAL;
	}
	if (budget->is_time && strcmp(result->unit, "ns") != 0)
		return refuse(error, budget->text, limit, "this is not counted in units of time", NULL);
	if (budget->is_percent && !budget->is_relative && !result->is_metric)
		return refuse(error, budget->text, limit, "a change has a sign", "as in +2%");
	if (budget->is_relative && !reference)
		return refuse(error, budget->text, limit, "a change needs a reference", "give --baseline or --compare");
	if (budget->is_relative && !command_find(reference, result->name))
		return error_set(error, EINVAL, "--fail-if: %s has no '%.100s'", comparison->baseline_path,
		                 result->name);
	return 0;
}

int budgets_check(const budgets *list, const struct comparison *comparison, struct error *error)
{
	vec_each(budget, list)
		if (check(budget, comparison, error))
			return -EINVAL;
	return 0;
}

static bool is_beyond(const struct budget *budget, double value)
{
	return budget->sign * value > budget->sign * budget->limit || (budget->or_equal && value == budget->limit);
}

/* Why there is no telling, or NULL. A member's lower bound can still be too high. */
static const char *find_obstacle(const struct budget *budget, const struct result *result)
{
	if (!result->summary.n)
		return "it has no value";
	if (result->state == COUNT_PARTIAL &&
	    (budget->is_relative || result->is_metric || (budget->sign > 0) != is_beyond(budget, result->summary.mean)))
		return "it was counted only in part";
	if (budget->is_relative && !result->has_change)
		return "the reference has no value that it can be compared with";
	return budget->is_relative && isnan(result->change.p_value) ? "a change takes two runs or more on each side"
	                                                            : NULL;
}

/* For a mean that has changed by more than the budget. */
static void judge_change(const struct budget *budget, const char *shown, const struct result *result,
                         struct verdicts *verdicts)
{
	double mean = result->summary.mean, before = mean - result->change.difference;

	if (result->change.significant) {
		notices_add(&verdicts->broken, NOTICE_PROBLEM,
		            "'%.200s' holds for %.200s: the mean went from %.6g to %.6g%s", budget->text, shown, before,
		            mean, result->unit);
		return;
	}
	verdicts->needs_runs = true;
	notices_add(
		&verdicts->unknown, NOTICE_PROBLEM,
		"'%.200s' cannot be judged for %.200s: the mean went from %.6g to %.6g%s, which is past the budget, "
		"but %zu runs vary too much to rule out chance. Raise --max-time, or budget something steadier.",
		budget->text, shown, before, mean, result->unit, result->summary.n);
}

static void judge(const struct budget *budget, const struct command_runs *command, struct verdicts *verdicts)
{
	const struct result *result = command_find(command, budget->name);
	const struct change *change = &result->change;
	const char *obstacle = find_obstacle(budget, result);
	char *shown = text_printable(command->text, strlen(command->text));

	if (obstacle)
		notices_add(&verdicts->unknown, NOTICE_PROBLEM, "'%.200s' cannot be judged for %.200s: %s",
		            budget->text, shown, obstacle);
	else if (!budget->is_relative && is_beyond(budget, result->summary.mean))
		notices_add(&verdicts->broken, NOTICE_PROBLEM, "'%.200s' holds for %.200s: the mean is %.6g%s",
		            budget->text, shown, result->summary.mean, result->unit);
	else if (budget->is_relative && is_beyond(budget, budget->is_percent ? change->percent : change->difference))
		judge_change(budget, shown, result, verdicts);
	if (verdicts->broken.n && !verdicts->first_broken)
		verdicts->first_broken = budget;
	free(shown);
}

struct verdicts budgets_judge(const budgets *list, const struct comparison *comparison)
{
	struct verdicts verdicts = { 0 };

	vec_each(command, &comparison->commands)
		vec_each(budget, list)
			if (command != comparison_reference(comparison))
				judge(budget, command, &verdicts);
	return verdicts;
}

void verdicts_free(struct verdicts *verdicts)
{
	notices_free(&verdicts->broken);
	notices_free(&verdicts->unknown);
}

void budgets_free(budgets *list)
{
	vec_each(budget, list)
		free(budget->name);
	vec_free(list);
}
