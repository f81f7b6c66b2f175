#include "compare/columns.h"

#include "event/generic.h"
#include "metric/topdown.h"

#include <math.h>
#include <strings.h>

static void add(named_columns *columns, const char *name, struct named_column column, bool once)
{
	int same = 0;

	vec_each(other, columns) {
		if (column.metric && other->metric == column.metric)
			return;
		same += strcmp(other->member ? other->member->name : other->metric->name, name) == 0;
	}
	if (same && once)
		return;
	column.name = same ? mem_printf("%s#%d", name, same + 1) : mem_strdup(name);
	*vec_push(columns) = column;
}

static void add_metrics(named_columns *columns, const struct report *report, int group)
{
	vec_each(metric, report->metrics)
		if (metric->group == group)
			add(columns, metric->name, (struct named_column){ .metric = metric }, false);
}

named_columns named_columns_of(const struct report *report)
{
	const struct layout *layout = report->layout;
	topdown_nodes nodes = topdown_list(report->metrics, TOPDOWN_LEVELS_MAX, NULL);
	named_columns columns = { 0 };

	vec_each(node, &nodes)
		add(&columns, node->metric->name, (struct named_column){ .metric = node->metric, .depth = node->depth },
		    true);
	vec_free(&nodes);
	for (int g = 0; g < (int)layout->groups.n; g++)
		if (layout->groups.at[g].origin == GROUP_OF_METRICS)
			add_metrics(&columns, report, g);
	vec_each(group, &layout->groups) {
		for (int m = group->first; m < group->first + group->n_members; m++)
			if (strcmp(layout->members.at[m].name, DURATION_NAME) != 0)
				add(&columns, layout->members.at[m].name,
				    (struct named_column){ .member = &layout->members.at[m], .index = m },
				    group->origin == GROUP_OF_METRICS);
		add_metrics(&columns, report, (int)(group - layout->groups.at));
	}
	return columns;
}

void named_columns_free(named_columns *columns)
{
	vec_each(column, columns)
		free(column->name);
	vec_free(columns);
}

struct metric_value named_column_value(const struct named_column *column, const struct report *report,
                                       const struct row *row)
{
	if (column->metric)
		return metric_evaluate(report, row, column->metric, TYPE_ALL);

	const struct count *count = report_count(report, row, column->index, TYPE_ALL);

	return (struct metric_value){ count_has_value(count->state) ? (double)count->value * column->member->scale
		                                                    : NAN,
		                      count->state };
}

const char *named_column_unit(const struct named_column *column)
{
	return column->metric ? column->metric->exprs.at->unit : column->member->unit;
}

int named_column_sense(const struct named_column *column)
{
	if (column->member)
		return 1;
	if (column->metric->has_thresholds)
		return column->metric->bad < column->metric->warn ? -1 : 1;
	return strcmp(column->metric->name, "ipc") == 0 ? -1 : 0;
}

static bool count_the_same(const struct member *a, const struct member *b)
{
	return a->user == b->user && a->kernel == b->kernel && strcmp(member_filter(a), member_filter(b)) == 0;
}

/* Modes, precision and how it is sampled. Terms and other modifiers may change what is counted. */
static bool has_only_plain_modifiers(const char *name)
{
	const char *modifiers = name + strcspn(name, ":/#");

	return !*modifiers || (*modifiers == ':' && modifiers[strspn(modifiers, ":ukpPS")] == '\0');
}

static bool are_spellings_of_one(const struct named_column *a, const struct named_column *b)
{
	return generic_find(a->member->canonical) && strcmp(a->member->canonical, b->member->canonical) == 0 &&
	       count_the_same(a->member, b->member) && has_only_plain_modifiers(a->name) &&
	       has_only_plain_modifiers(b->name);
}

const struct named_column *named_columns_find_like(const named_columns *columns, const struct named_column *model)
{
	vec_each(column, columns)
		if (strcasecmp(column->name, model->name) == 0 && !column->member == !model->member &&
		    (!model->member || count_the_same(column->member, model->member)))
			return column;
	/* Such as cycles and cpu-cycles:ppp. */
	vec_each(column, columns)
		if (column->member && model->member && are_spellings_of_one(column, model))
			return column;
	return NULL;
}
