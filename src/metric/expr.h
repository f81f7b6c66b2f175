/* Arithmetic over named inputs: + - * / ( ), min, max and round. */
#pragma once

#include "base/error.h"

#define FORMULA_LENGTH_MAX 4096
#define FORMULA_DEPTH_MAX 32
#define FORMULA_INPUTS_MAX 64

struct formula_step {
	char op; /* an operator, or a letter: see formula.c */
	double number;
	size_t input;
};

struct formula {
	VEC(struct formula_step) steps; /* postfix */
	strings inputs;
};

/* Whether a name is an input; if not, it may offer names to the suggestion. */
typedef bool formula_knows(const void *context, const char *name, struct suggestion *suggestion);

/*
 * A hyphen belongs to a name as long as the name is known, so a-b is a subtraction only where there is no "a-b".
 * With `knows` NULL every name is. -ENOENT for a name that is not, -EINVAL for anything else.
 */
int formula_parse(struct formula *formula, const char *text, formula_knows *knows, const void *context,
                  struct error *error);
/* Values follow formula.inputs. NaN after a division by zero. */
double formula_evaluate(const struct formula *formula, const double *values);
/* The two sides of a formula whose last step is a division; false for any other. */
bool formula_quotient(const struct formula *formula, const double *values, double *dividend, double *divisor);
void formula_free(struct formula *formula);
