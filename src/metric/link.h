/* Joins a formula with the metrics and constants that it refers to, so that only its inputs are left. */
#pragma once

#include "metric/expr.h"

struct link_names {
	void *context;
	expr_knows *knows; /* an input, or a name that `define` has a formula for. Not asked of a vendor's names */
	/* A name's formula, to be freed; NULL for an input. *is_vendor says whose the name is, and is set to whose that
	 * is. */
	char *(*define)(void *context, const char *name, bool *is_vendor);
};

/*
 * A constant condition drops its other branch, whose names need not exist. -ENOENT for a name that is not known,
 * -EINVAL for any other mistake.
 */
int expr_link(struct expr *linked, const char *text, bool is_vendor, const struct link_names *names,
              struct error *error);
