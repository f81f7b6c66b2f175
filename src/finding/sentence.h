/* One sentence of a rule's text: words, with fields and formulas in braces. */
#pragma once

#include "finding/bounds.h"

/* In the order of their names in sentence.c. */
enum sentence_field {
	FIELD_WHO,
	FIELD_S,  /* the ending of a verb whose subject is `who` */
	FIELD_IS, /* or "are" */
	FIELD_SHARE,
	FIELD_TIME,
	FIELD_CAUSE,
	FIELD_CHAIN,
	FIELD_FUNCTION,
	SENTENCE_FIELDS,
};

/* Words, and then a field, a formula or nothing. */
struct sentence_part {
	char *words;
	enum sentence_field field; /* SENTENCE_FIELDS: none */
	struct expr formula;
};

struct sentence {
	VEC(struct sentence_part) parts;
	struct expr when; /* with no nodes: always */
};

typedef VEC(struct sentence) sentences;

struct sentence_values {
	const char *fields[SENTENCE_FIELDS]; /* NULL: not known */
	struct bounds (*evaluate)(const void *context, const struct expr *formula);
	const void *context;
};

/* "{who} wait{s} for {cause}.; when=FORMULA". It is to be freed after a mistake too. */
int sentence_parse(struct sentence *sentence, const char *text, struct error *error);
/* Joins those whose conditions hold and whose values are all known. To be freed; NULL if there are none. */
char *sentences_say(const sentences *text, const struct sentence_values *values);
void sentence_free(struct sentence *sentence);

/* "~" or ">" where its bounds lie further than the slack from its value; else "". */
const char *sentence_mark(struct bounds bounds, double slack);
/* "~91%", from 0.91. To be freed. */
char *sentence_percent(struct bounds share);
