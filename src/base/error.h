/* A message for the user, filled in where a failure is understood and printed by the outer layers. */
#pragma once

#include "base/mem.h"

#define SUGGESTION_SIZE 128

/* No "grouptop: " before it and no newline after it. Further lines start with two spaces. */
struct error {
	char text[1024];
	char suggestion[SUGGESTION_SIZE]; /* the name that a mistyped one may stand for; or empty */
};

/* Returns -code, so that `return error_set(error, EINVAL, ...)` reads well. Arguments may point into the error. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF(3);

/* Adds the input, cut to fit a line, with `^~~~ hint` under bytes [offset, offset + length). hint may be NULL. */
void error_point(struct error *error, const char *input, size_t offset, size_t length, const char *hint);

/* The nearest of the names offered to a mistyped word. */
struct suggestion {
	const char *word;           /* borrowed */
	char best[SUGGESTION_SIZE]; /* empty while nothing is near */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
/* As error_point. The hint is the suggestion, which the error keeps too; or where nothing is near, `otherwise`. */
void error_suggest(struct error *error, const char *input, size_t offset, size_t length,
                   const struct suggestion *suggestion, const char *otherwise);
