/* Formulas once they are read. */
#include "metric/expr.h"

#include <math.h>

/* What one side settles is not undone by the other's being unknown. */
static double either_or_both(char op, double a, double b)
{
	double settling = op == '|';

	if ((!isnan(a) && (a != 0) == settling) || (!isnan(b) && (b != 0) == settling))
		return settling;
	return isnan(a) || isnan(b) ? NAN : !settling;
}

double expr_apply(char op, const double operands[3])
{
	double a = operands[0], b = operands[1];

	if (op == '|' || op == '&')
		return either_or_both(op, a, b);
	if (isnan(a) || (op != EXPR_IF && isnan(b)))
		return NAN;
	switch (op) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b == 0 ? NAN : a / b;
	case '%':
		return fmod(trunc(a), trunc(b));
	case '<':
		return a < b;
	case '>':
		return a > b;
	case '^':
		return (a != 0) != (b != 0);
	case EXPR_NEGATE:
		return -a;
	case EXPR_ROUND:
		return round(a);
	case EXPR_ESTIMATE:
		return a;
	case EXPR_MIN:
		return fmin(a, b);
	case EXPR_MAX:
		return fmax(a, b);
	case EXPR_RATIO:
		return b == 0 ? 0 : a / b;
	default:
		return a != 0 ? b : operands[2];
	}
}

double expr_evaluate(const struct expr *expr, const double *values)
{
	double results[EXPR_NODES_MAX], result = NAN;

	for (size_t i = 0; i < expr->nodes.n && i <= expr->root; i++) {
		const struct expr_node *node = &expr->nodes.at[i];
		double operands[3] = { 0 };

		for (int each = 0; each < node->n_operands; each++)
			operands[each] = node->operands[each] < i ? results[node->operands[each]] : NAN;
		result = results[i] = node->op == EXPR_NUMBER  ? node->number
		                      : node->op == EXPR_INPUT ? values[node->input]
		                                               : expr_apply(node->op, operands);
	}
	return isfinite(result) ? result : NAN;
}

bool expr_is_constant(const char *name)
{
	return *name == '#' || strchr(name, '(');
}

int expr_add_input(struct expr *expr, struct expr_input input)
{
	vec_each(known, &expr->inputs)
		if (strcasecmp(known->name, input.name) == 0 && known->is_vendor == input.is_vendor)
			return (int)(known - expr->inputs.at);
	if (expr->inputs.n == EXPR_INPUTS_MAX)
		return -1;
	input.name = mem_strdup(input.name);
	*vec_push(&expr->inputs) = input;
	return (int)expr->inputs.n - 1;
}

bool expr_same_steps(const struct expr *a, const struct expr *b)
{
	for (size_t i = 0; i < a->nodes.n && a->nodes.n == b->nodes.n; i++) {
		const struct expr_node *left = &a->nodes.at[i], *right = &b->nodes.at[i];

		if (left->op != right->op || left->number != right->number || left->input != right->input ||
		    memcmp(left->operands, right->operands, sizeof(left->operands)) != 0)
			return false;
	}
	return a->nodes.n == b->nodes.n && a->root == b->root && a->is_estimate == b->is_estimate;
}

struct expr expr_copy(const struct expr *expr)
{
	struct expr copy = { .root = expr->root, .is_estimate = expr->is_estimate };

	vec_each(node, &expr->nodes)
		*vec_push(&copy.nodes) = *node;
	vec_each(input, &expr->inputs)
		*vec_push(&copy.inputs) =
			(struct expr_input){ mem_strdup(input->name), input->at, input->length, input->is_vendor };
	return copy;
}

void expr_free(struct expr *expr)
{
	vec_each(input, &expr->inputs)
		free(input->name);
	vec_free(&expr->inputs);
	vec_free(&expr->nodes);
}
