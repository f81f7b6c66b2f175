#include "finding/bounds.h"

struct limits {
	double low, high;
};

static const struct limits anything = { -INFINITY, INFINITY };

static struct limits truth(bool is_sure, bool is_ruled_out)
{
	return (struct limits){ is_sure, !is_ruled_out };
}

/* An infinite bound stands for a number, so 0 times it is 0. */
static double times(double a, double b)
{
	return a == 0 || b == 0 ? 0 : a * b;
}

static struct limits product(struct bounds a, double low, double high)
{
	double corners[] = { times(a.low, low), times(a.low, high), times(a.high, low), times(a.high, high) };

	return (struct limits){ fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
		                fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3])) };
}

static struct limits quotient(struct bounds a, struct bounds b)
{
	return b.low <= 0 && b.high >= 0 ? anything : product(a, 1 / b.high, 1 / b.low);
}

static struct limits choice(struct bounds condition, struct bounds then, struct bounds otherwise)
{
	if (bounds_surely_true(condition))
		return (struct limits){ then.low, then.high };
	if (bounds_surely_false(condition))
		return (struct limits){ otherwise.low, otherwise.high };
	return (struct limits){ fmin(then.low, otherwise.low), fmax(then.high, otherwise.high) };
}

static struct limits limits_of(char op, const struct bounds operands[3])
{
	struct bounds a = operands[0], b = operands[1];

	switch (op) {
	case '+':
		return (struct limits){ a.low + b.low, a.high + b.high };
	case '-':
		return (struct limits){ a.low - b.high, a.high - b.low };
	case '*':
		return product(a, b.low, b.high);
	case '/':
	case EXPR_RATIO:
		return quotient(a, b);
	case '<':
		return truth(a.high < b.low, a.low >= b.high);
	case '>':
		return truth(a.low > b.high, a.high <= b.low);
	case '&':
		return truth(bounds_surely_true(a) && bounds_surely_true(b),
		             bounds_surely_false(a) || bounds_surely_false(b));
	case '|':
		return truth(bounds_surely_true(a) || bounds_surely_true(b),
		             bounds_surely_false(a) && bounds_surely_false(b));
	case EXPR_NEGATE:
		return (struct limits){ -a.high, -a.low };
	case EXPR_ROUND:
		return (struct limits){ round(a.low), round(a.high) };
	case EXPR_MIN:
		return (struct limits){ fmin(a.low, b.low), fmin(a.high, b.high) };
	case EXPR_MAX:
		return (struct limits){ fmax(a.low, b.low), fmax(a.high, b.high) };
	case EXPR_IF:
		return choice(a, b, operands[2]);
	default:
		return anything;
	}
}

static struct bounds apply(char op, const struct bounds operands[3])
{
	double value = expr_apply(op, (double[]){ operands[0].value, operands[1].value, operands[2].value });
	bool is_exact = true;

	for (int i = 0; i < 3; i++)
		is_exact &= operands[i].low == operands[i].high;
	if (!isfinite(value))
		return BOUNDS_UNKNOWN;
	if (is_exact)
		return bounds_exact(value);

	struct limits limits = limits_of(op, operands);

	return (struct bounds){ value, limits.low, limits.high };
}

struct bounds bounds_apply(char op, struct bounds a, struct bounds b)
{
	return apply(op, (struct bounds[3]){ a, b });
}

struct bounds bounds_evaluate(const struct expr *expr, const struct bounds *inputs)
{
	struct bounds results[EXPR_NODES_MAX], result = BOUNDS_UNKNOWN;

	for (size_t i = 0; i < expr->nodes.n && i <= expr->root; i++) {
		const struct expr_node *node = &expr->nodes.at[i];
		struct bounds operands[3] = { 0 };

		for (int each = 0; each < node->n_operands; each++)
			operands[each] = node->operands[each] < i ? results[node->operands[each]] : BOUNDS_UNKNOWN;
		if (node->op == EXPR_NUMBER)
			result = bounds_exact(node->number);
		else if (node->op == EXPR_INPUT)
			result = inputs[node->input];
		else
			result = apply(node->op, operands);
		results[i] = result;
	}
	return result;
}
