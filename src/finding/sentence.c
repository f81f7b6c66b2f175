#include "finding/sentence.h"

#include "table/number.h"

#include <errno.h>
#include <strings.h>

#define BLANK " \t"
#define CONDITION "when"
#define SUGGESTED_LENGTH_LEAST 3 /* a shorter field is near to "cs", which is an event */
#define UNSEEN_ERROR 0.005       /* as a share: it moves no whole percent, and at most the last of three figures */

static const char *const field_names[SENTENCE_FIELDS] = { "who",  "s",     "is",    "share",
	                                                  "time", "cause", "chain", "function" };

static int parse_braced(struct sentence_part *part, const char *text, struct error *error)
{
	for (part->field = 0; part->field < SENTENCE_FIELDS; part->field++)
		if (strcasecmp(text, field_names[part->field]) == 0)
			return 0;

	struct suggestion near = { .word = text };

	for (enum sentence_field field = 0; field < SENTENCE_FIELDS; field++)
		if (strlen(field_names[field]) >= SUGGESTED_LENGTH_LEAST)
			suggestion_offer(&near, field_names[field]);
	if (*near.best && near.distance == 1)
		return error_set(error, EINVAL, "unknown field {%s}; did you mean {%s}?", text, near.best);
	return expr_parse(&part->formula, text, false, NULL, NULL, error);
}

static int parse_parts(struct sentence *sentence, const char *text, struct error *error)
{
	int status = 0;

	while (*text && !status) {
		const char *open = strchrnul(text, '{'), *close = strchrnul(open, '}');
		struct sentence_part *part = vec_push(&sentence->parts);

		*part = (struct sentence_part){ .words = mem_strndup(text, (size_t)(open - text)),
			                        .field = SENTENCE_FIELDS };
		if (!*open)
			break;
		if (!*close)
			return error_set(error, EINVAL, "'%.40s' has no closing brace", open);

		char *braced = mem_strndup(open + 1, (size_t)(close - open - 1));

		status = parse_braced(part, braced, error);
		free(braced);
		text = close + 1;
	}
	return status;
}

/* The formula, where the text goes on with "; when=FORMULA"; else NULL. */
static const char *condition_at(const char *semicolon)
{
	const char *word = semicolon + 1 + strspn(semicolon + 1, BLANK);

	if (strncasecmp(word, CONDITION, strlen(CONDITION)) != 0)
		return NULL;
	word += strlen(CONDITION);
	word += strspn(word, BLANK);
	return *word == '=' ? word + 1 : NULL;
}

int sentence_parse(struct sentence *sentence, const char *text, struct error *error)
{
	const char *semicolon = strrchr(text, ';'), *condition = semicolon ? condition_at(semicolon) : NULL;
	char *words = mem_strndup(text, condition ? (size_t)(semicolon - text) : strlen(text));
	int status = parse_parts(sentence, words, error);

	free(words);
	return status || !condition ? status : expr_parse(&sentence->when, condition, false, NULL, NULL, error);
}

const char *sentence_mark(struct bounds bounds, double slack)
{
	if (bounds.value - bounds.low > slack)
		return "~";
	return bounds.high - bounds.value > slack ? ">" : "";
}

char *sentence_percent(struct bounds share)
{
	return mem_printf("%s%.0f%%", sentence_mark(share, UNSEEN_ERROR), 100 * share.value);
}

/* False if the value is not known. */
static bool add_part(char **said, const struct sentence_part *part, const struct sentence_values *values)
{
	mem_append(said, "%s", part->words);
	if (part->field < SENTENCE_FIELDS) {
		mem_append(said, "%s", values->fields[part->field] ?: "");
		return values->fields[part->field];
	}
	if (!part->formula.nodes.n)
		return true;

	struct bounds value = values->evaluate(values->context, &part->formula);
	double size = fabs(value.value);

	if (bounds_are_known(value))
		mem_append(said, "%s%s%s", sentence_mark(value, UNSEEN_ERROR * size), value.value < 0 ? "-" : "",
		           (size == rint(size) ? number_count(size) : number_ratio(size)).text);
	return bounds_are_known(value);
}

char *sentences_say(const sentences *text, const struct sentence_values *values)
{
	char *whole = NULL;

	vec_each(sentence, text) {
		bool holds = !sentence->when.nodes.n ||
		             bounds_surely_true(values->evaluate(values->context, &sentence->when));
		char *said = NULL;

		vec_each(part, &sentence->parts)
			holds = holds && add_part(&said, part, values);
		if (holds && said)
			mem_append(&whole, "%s%s", whole ? " " : "", said);
		free(said);
	}
	return whole;
}

void sentence_free(struct sentence *sentence)
{
	vec_each(part, &sentence->parts) {
		free(part->words);
		expr_free(&part->formula);
	}
	vec_free(&sentence->parts);
	expr_free(&sentence->when);
}
