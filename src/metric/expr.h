/* The language of formulas, which is that of perf's metrics: reading one, and working it out. */
#pragma once

#include "base/error.h"

#define EXPR_LENGTH_MAX 4096
#define EXPR_DEPTH_MAX 32 /* of parentheses, and again of references */
#define EXPR_INPUTS_MAX 256
#define EXPR_NODES_MAX 4096 /* with all that it refers to */

/* Beside the operators, which stand for themselves. */
enum {
	EXPR_NUMBER = 'n',
	EXPR_INPUT = 'i',
	EXPR_NEGATE = '~',
	EXPR_MIN = 'm',
	EXPR_MAX = 'M',
	EXPR_RATIO = 'd',
	EXPR_ROUND = 'r',
	EXPR_ESTIMATE = 'e', /* its operand, which was assumed and not counted */
	EXPR_IF = '?',       /* the condition, then the two branches */
};

struct expr_node {
	char op;
	uint8_t n_operands;
	uint16_t operands[3]; /* earlier nodes */
	uint16_t input;
	double number;
};

/* An event is named as -e would have it, a constant as "#smt_on" or "has_event(cycles)". */
struct expr_input {
	char *name;
	size_t at, length; /* where it first stands in the text */
	bool is_vendor;    /* it was named in a formula of the vendors' tables */
};

struct expr {
	VEC(struct expr_node) nodes;
	VEC(struct expr_input) inputs;
	uint16_t root;
	bool is_estimate; /* once linked: an EXPR_ESTIMATE is in it, or was folded into a number */
};

/* Whether a name stands for anything; if not, it may offer names to the suggestion. */
typedef bool expr_knows(const void *context, const char *name, struct suggestion *suggestion);

/*
 * A hyphen belongs to a name as long as the name is known, so a-b is a subtraction only where there is no "a-b".
 * With `knows` NULL every name is. In a vendor's formula only \- belongs to a name. -EINVAL for a mistake.
 */
int expr_parse(struct expr *expr, const char *text, bool is_vendor, expr_knows *knows, const void *context,
               struct error *error);
/* Values follow expr.inputs. NaN after a division by zero, or where it turns on an input that is NaN. */
double expr_evaluate(const struct expr *expr, const double *values);
/* What an operator makes of its operands. */
double expr_apply(char op, const double operands[3]);
bool expr_is_constant(const char *name);
/* The place of an input, which is added if it is new; -1 if there are too many. The name is copied. */
int expr_add_input(struct expr *expr, struct expr_input input);
/* Whether the two do the same to their inputs, whatever those are called. */
bool expr_same_steps(const struct expr *a, const struct expr *b);
struct expr expr_copy(const struct expr *expr);
void expr_free(struct expr *expr);
