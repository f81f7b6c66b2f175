#include "metric/link.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#define UNDER_WAY (-1)

/* Each name is linked once, however often it is used. */
struct reference {
	char *name;
	bool is_vendor;
	int node;
};

struct linker {
	struct expr *linked;
	const struct link_names *names;
	VEC(struct reference) references;
	int depth;     /* of references */
	int recursion; /* a long sum is as deep as it is long */
	struct error *error;
};

struct formula {
	const char *text;
	struct expr expr;
};

/* These give a node of the linked formula, or negative errno. */
static int link_text(struct linker *linker, const char *text, bool is_vendor);

static int fail_too_large(const struct linker *linker)
{
	return error_set(linker->error, E2BIG,
	                 "with all that it refers to, a formula may have %d terms and %d inputs at most",
	                 EXPR_NODES_MAX, EXPR_INPUTS_MAX);
}

static int emit(struct linker *linker, struct expr_node node)
{
	if (linker->linked->nodes.n == EXPR_NODES_MAX)
		return fail_too_large(linker);
	*vec_push(&linker->linked->nodes) = node;
	return (int)linker->linked->nodes.n - 1;
}

static int fail_unknown(const struct linker *linker, const char *text, const struct expr_input *input)
{
	struct suggestion suggestion = { .word = input->name };
	bool is_constant = expr_is_constant(input->name);

	linker->names->knows(linker->names->context, input->name, &suggestion);
	error_set(linker->error, ENOENT,
	          is_constant ? "the value of '%.100s' is not known here" : "'%.100s' is not a member of any group",
	          input->name);
	if (!input->is_vendor)
		error_suggest(linker->error, text, input->at, input->length, &suggestion,
		              is_constant ? NULL : "add it with -e");
	return -ENOENT;
}

static int link_input(struct linker *linker, const char *text, const struct expr_input *input)
{
	if (input->is_vendor ? expr_is_constant(input->name)
	                     : !linker->names->knows(linker->names->context, input->name, NULL))
		return fail_unknown(linker, text, input);

	int place = expr_add_input(linker->linked, *input);

	return place < 0 ? fail_too_large(linker)
	                 : emit(linker, (struct expr_node){ .op = EXPR_INPUT, .input = (uint16_t)place });
}

static int link_name(struct linker *linker, const char *text, const struct expr_input *input)
{
	vec_each(known, &linker->references)
		if (known->is_vendor == input->is_vendor && strcasecmp(known->name, input->name) == 0)
			return known->node == UNDER_WAY
			               ? error_set(linker->error, EINVAL, "'%.130s' refers to itself", input->name)
			               : known->node;
	if (linker->references.n == EXPR_NODES_MAX)
		return fail_too_large(linker);

	size_t place = linker->references.n;
	bool is_vendor = input->is_vendor;
	char *formula = linker->names->define(linker->names->context, input->name, &is_vendor);

	*vec_push(&linker->references) = (struct reference){ mem_strdup(input->name), input->is_vendor, UNDER_WAY };

	int node = formula ? link_text(linker, formula, is_vendor) : link_input(linker, text, input);

	free(formula);
	return linker->references.at[place].node = node;
}

static const struct expr_node *constant_at(const struct linker *linker, int node)
{
	return linker->linked->nodes.at[node].op == EXPR_NUMBER ? &linker->linked->nodes.at[node] : NULL;
}

static int link_node(struct linker *linker, const struct formula *formula, size_t at);

static int link_operator(struct linker *linker, const struct formula *formula, struct expr_node node)
{
	double numbers[3] = { 0 };
	bool is_constant = true;

	linker->linked->is_estimate |= node.op == EXPR_ESTIMATE;
	for (int i = 0; i < node.n_operands; i++) {
		int operand = link_node(linker, formula, node.operands[i]);

		if (operand < 0)
			return operand;
		is_constant = is_constant && constant_at(linker, operand);
		numbers[i] = linker->linked->nodes.at[operand].number;
		if (node.op == EXPR_IF && is_constant && !isnan(numbers[0]))
			return link_node(linker, formula, node.operands[numbers[0] != 0 ? 1 : 2]);
		node.operands[i] = (uint16_t)operand;
	}
	return emit(linker, is_constant
	                            ? (struct expr_node){ .op = EXPR_NUMBER, .number = expr_apply(node.op, numbers) }
	                            : node);
}

static int link_node(struct linker *linker, const struct formula *formula, size_t at)
{
	const struct expr_node *node = &formula->expr.nodes.at[at];

	if (node->op == EXPR_NUMBER)
		return emit(linker, *node);
	if (node->op == EXPR_INPUT)
		return link_name(linker, formula->text, &formula->expr.inputs.at[node->input]);
	if (linker->recursion == EXPR_NODES_MAX)
		return fail_too_large(linker);
	linker->recursion++;

	int linked = link_operator(linker, formula, *node);

	linker->recursion--;
	return linked;
}

static int link_text(struct linker *linker, const char *text, bool is_vendor)
{
	struct formula formula = { .text = text };

	if (linker->depth > EXPR_DEPTH_MAX)
		return error_set(linker->error, E2BIG, "references may be nested %d deep at most", EXPR_DEPTH_MAX);
	if (expr_parse(&formula.expr, text, is_vendor, linker->names->knows, linker->names->context, linker->error))
		return -EINVAL;
	linker->depth++;

	int root = link_node(linker, &formula, formula.expr.root);

	linker->depth--;
	expr_free(&formula.expr);
	return root;
}

int expr_link(struct expr *linked, const char *text, bool is_vendor, const struct link_names *names,
              struct error *error)
{
	struct linker linker = { .linked = linked, .names = names, .error = error };

	*linked = (struct expr){ 0 };

	int root = link_text(&linker, text, is_vendor);

	vec_each(reference, &linker.references)
		free(reference->name);
	vec_free(&linker.references);
	if (root < 0)
		expr_free(linked);
	linked->root = (uint16_t)MAX(root, 0);
	return MIN(root, 0);
}
