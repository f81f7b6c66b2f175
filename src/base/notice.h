/* Things the user should know beside the numbers: a cause, and where there is one, its remedy. */
#pragma once

#include "base/mem.h"

enum notice_level {
	NOTICE_INFO,    /* a choice that was made */
	NOTICE_PROBLEM, /* something asked for is not counted: the screen's banner */
};

struct notice {
	enum notice_level level;
	char *text; /* one line */
};

typedef VEC(struct notice) notices;

/* A text that is in the list already is not added again. */
void notices_add(notices *list, enum notice_level level, const char *format, ...) PRINTF(3);
void notices_extend(notices *list, const notices *more);
void notices_free(notices *list);
