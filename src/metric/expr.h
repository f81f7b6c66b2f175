/* Arithmetic over named inputs: + - * / ( ), min, max and round. */
#pragma once

#include "base/error.h"

#define EXPR_LENGTH_MAX 4096
#define EXPR_DEPTH_MAX 32
#define EXPR_INPUTS_MAX 64

struct expr_step {
	char op; /* an operator, or a letter: see expr.c */
	double number;
	size_t input;
};

struct expr {
	VEC(struct expr_step) steps; /* postfix */
	strings inputs;
};

/* Whether a name is an input; if not, it may offer names to the suggestion. */
typedef bool expr_knows(const void *context, const char *name, struct suggestion *suggestion);

/*
 * A hyphen belongs to a name as long as the name is known, so a-b is a subtraction only where there is no "a-b".
 * With `knows` NULL every name is. -ENOENT for a name that is not, -EINVAL for anything else.
 */
int expr_parse(struct expr *expr, const char *text, expr_knows *knows, const void *context, struct error *error);
/* Values follow expr.inputs. NaN after a division by zero. */
double expr_evaluate(const struct expr *expr, const double *values);
/* Whether the two do the same to their inputs, whatever those are called. */
bool expr_same_steps(const struct expr *a, const struct expr *b);
void expr_free(struct expr *expr);
