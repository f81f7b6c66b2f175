#include "metric/topdown.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define NO_RANK 4
/* In percent: */
#define SHARE_WORTH_A_LOOK 10 /* where the tables have no thresholds */
#define LEAD_TO_SWITCH 5
#define TIME_ON_TYPE_LEAST 10

/* The first level as everybody draws it, by the preset's name and by the tables'. */
static const char *const roots[NO_RANK][2] = {
	{ "retiring", "retiring" },
	{ "bad_spec", "bad_speculation" },
	{ "fe_bound", "frontend_bound" },
	{ "be_bound", "backend_bound" },
};

static const char *without_prefix(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(name, prefix, length) == 0 && name[length] == '_' && name[length + 1] ? name + length + 1 : name;
}

static int rank_of(const struct metric *metric)
{
	const char *name = without_prefix(metric->name, "tma");
	int rank = 0;

	while (rank < NO_RANK && strcmp(name, roots[rank][0]) != 0 && strcmp(name, roots[rank][1]) != 0)
		rank++;
	return rank;
}

static bool has_vendors_tree(const metrics *bound)
{
	vec_each(metric, bound)
		vec_each(each, &metric->exprs)
			if (each->def.level)
				return true;
	return false;
}

/* Among these core types. */
static struct topdown_node node_below(const struct metric *metric, const char *parent, unsigned types, bool of_vendor)
{
	struct topdown_node node = { .metric = metric, .parent = parent };

	for (int type = 0; type < TYPES_MAX; type++) {
		const struct metric_def *def =
			metric->by_type[type] >= 0 ? &metric->exprs.at[metric->by_type[type]].def : NULL;

		if (!def || !(types >> type & 1))
			continue;
		if (parent      ? def->parent && strcmp(def->parent, parent) == 0
		    : of_vendor ? def->level == 1
		                : rank_of(metric) < NO_RANK) {
			node.types |= 1U << type;
			node.has_children |= def->has_children;
		}
	}
	return node;
}

static int compare_siblings(const void *left, const void *right)
{
	const struct topdown_node *a = left, *b = right;

	/* Those of the biggest cores first, so that each type's stand together. */
	return COMPARE(rank_of(a->metric), rank_of(b->metric))
	               ?: COMPARE(__builtin_ctz(a->types), __builtin_ctz(b->types))
	                          ?: strcmp(a->metric->name, b->metric->name);
}

static topdown_nodes children_of(const metrics *bound, const char *parent, unsigned types)
{
	bool of_vendor = parent || has_vendors_tree(bound);
	topdown_nodes children = { 0 };

	vec_each(metric, bound) {
		struct topdown_node node = node_below(metric, parent, types, of_vendor);

		if (node.types)
			*vec_push(&children) = node;
	}
	vec_sort(&children, compare_siblings);
	return children;
}

static void add_below(topdown_nodes *nodes, const metrics *bound, struct topdown_node above, int levels,
                      const strings *open)
{
	topdown_nodes children = children_of(bound, above.metric ? above.metric->name : NULL, above.types);

	vec_each(child, &children) {
		child->depth = above.depth + 1;
		child->is_open = child->has_children && child->depth + 1 < levels &&
		                 (!open || strings_has(open, child->metric->name));
		*vec_push(nodes) = *child;
		if (child->is_open && nodes->n < METRICS_MAX)
			add_below(nodes, bound, *child, levels, open);
	}
	vec_free(&children);
}

topdown_nodes topdown_list(const metrics *bound, int levels, const strings *open)
{
	topdown_nodes nodes = { 0 };

	add_below(&nodes, bound, (struct topdown_node){ .types = ~0U, .depth = -1 }, levels, open);
	return nodes;
}

static void append_word(char **title, const char *word)
{
	static const char *const spellings[][2] = {
		{ "frontend", "front end" }, { "backend", "back end" }, { "fe", "front end" },
		{ "be", "back end" },        { "spec", "speculation" }, { "itlb", "iTLB" },
		{ "dtlb", "dTLB" },          { "icache", "iCache" },    { "ifetch", "iFetch" },
	};
	static const char capitals[] =
		" l1 l2 l3 dram dsb mite lsd lcp ms fp fb sq stlb smt cpu cisc alu pmm amx avx cxl ";
	char *spaced = mem_printf(" %s ", word);
	size_t start = strlen(*title) + (**title != 0);
	const char *spelled = word;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		spelled = strcmp(word, spellings[i][0]) == 0 ? spellings[i][1] : spelled;
	mem_append(title, "%s%s", **title ? " " : "", spelled);
	for (char *c = *title + start; *c; c++)
		if (strstr(capitals, spaced) || (c == *title && !isupper((unsigned char)c[1])))
			*c = (char)toupper((unsigned char)*c);
	free(spaced);
}

char *topdown_title(const struct topdown_node *node)
{
	char *words = mem_strdup(without_prefix(without_prefix(node->metric->name, node->parent ?: ""), "tma"));
	char *title = mem_strdup(""), *rest = words;

	for (const char *word; (word = strtok_r(NULL, "_", &rest));)
		if (strcmp(word, "bound") != 0 || !*title)
			append_word(&title, word);
	free(words);
	return title;
}

static bool deserves_a_look(const struct report *report, const struct row *row, const struct topdown_node *node,
                            int type, double value)
{
	if (!(value > 0) || metric_is_impossible(node->metric, value))
		return false;
	if (metric_on(report, row, node->metric, type)->def.threshold)
		return metric_is_over(report, row, node->metric, type);
	/* Useful work is no bottleneck, and nor is the sibling thread's. */
	return value >= SHARE_WORTH_A_LOOK && (node->parent || rank_of(node->metric) % NO_RANK);
}

/* Or else `present`, which may be NULL. */
static const char *worst_child(const struct report *report, const struct row *row, int type, const char *parent,
                               const char *present)
{
	topdown_nodes children = children_of(report->metrics, parent, 1U << type);
	int on = report->layout->n_types > 1 ? type : TYPE_ALL;
	const char *worst = present;
	double highest = 0;

	vec_each(child, &children) {
		struct metric_value share = metric_evaluate(report, row, child->metric, on);
		double score =
			share.value + (present && strcmp(child->metric->name, present) == 0 ? LEAD_TO_SWITCH : 0);

		/* One that has not had the counters yet may be the worst. */
		if (share.state == COUNT_STARVED) {
			worst = present;
			break;
		}
		if (deserves_a_look(report, row, child, on, share.value) && score > highest) {
			worst = child->metric->name;
			highest = score;
		}
	}
	vec_free(&children);
	return worst;
}

void topdown_follow(strings *path, const struct report *report, const struct row *row, int type)
{
	if (!row->cpu_ns ||
	    (report->layout->n_types > 1 && 100 * row->type_ns[type] < TIME_ON_TYPE_LEAST * row->cpu_ns))
		return;
	for (size_t depth = 0; depth <= path->n && depth < TOPDOWN_LEVELS_MAX; depth++) {
		const char *present = depth < path->n ? path->at[depth] : NULL;
		const char *worst = worst_child(report, row, type, depth ? path->at[depth - 1] : NULL, present);

		if (!worst || (present && strcmp(worst, present) == 0))
			continue;
		while (path->n > depth)
			free(path->at[--path->n]);
		strings_add(path, worst);
	}
}
