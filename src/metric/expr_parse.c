/* Reads a formula. Each function gives the node that it made, or negative errno. */
#include "metric/expr.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#define SPACE " \t\r\n\f\v"

struct parser {
	struct expr *expr;
	const char *text, *at;
	int depth;
	bool is_vendor;
	expr_knows *knows;
	const void *context;
	struct error *error;
};

/* With no arguments, it takes a name and is a constant. */
static const struct function {
	const char *name;
	char op;
	int arguments;
} functions[] = {
	{ "min", EXPR_MIN, 2 },     { "max", EXPR_MAX, 2 },       { "d_ratio", EXPR_RATIO, 2 },
	{ "round", EXPR_ROUND, 1 }, { "has_event", 0, 0 },        { "source_count", 0, 0 },
	{ "aggr_nr", 0, 0 },        { "strcmp_cpuid_str", 0, 0 }, { "estimate", EXPR_ESTIMATE, 1 },
};

/* From the loosest to the tightest. */
static const char *const operators[] = { "|", "^", "&", "<>", "+-", "*/%" };

static int parse_conditional(struct parser *parser);

static int fail(const struct parser *parser, const char *message)
{
	error_set(parser->error, EINVAL, "%s", message);
	error_point(parser->error, parser->text, (size_t)(parser->at - parser->text), 1, NULL);
	return -EINVAL;
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACE);
	return *parser->at;
}

/* Passes `node` on. */
static int expect(struct parser *parser, int node, char mark, const char *message)
{
	if (node >= 0 && peek(parser) != mark)
		return fail(parser, message);
	parser->at += node >= 0;
	return node;
}

/* No formula has more nodes than bytes. */
static int emit(struct parser *parser, struct expr_node node)
{
	*vec_push(&parser->expr->nodes) = node;
	return (int)parser->expr->nodes.n - 1;
}

static int emit_operator(struct parser *parser, char op, int n_operands, const int operands[3])
{
	struct expr_node node = { .op = op, .n_operands = (uint8_t)n_operands };

	for (int i = 0; i < n_operands; i++) {
		if (operands[i] < 0)
			return operands[i];
		node.operands[i] = (uint16_t)operands[i];
	}
	return emit(parser, node);
}

/* Takes over the name, which stood from `start` up to here. */
static int emit_input(struct parser *parser, char *name, const char *start)
{
	int input =
		expr_add_input(parser->expr, (struct expr_input){ name, (size_t)(start - parser->text),
	                                                          (size_t)(parser->at - start), parser->is_vendor });

	free(name);
	if (input < 0)
		return fail(parser, "a formula may have 256 different inputs at most");
	return emit(parser, (struct expr_node){ .op = EXPR_INPUT, .input = (uint16_t)input });
}

static bool is_in_word(char c)
{
	return c && (isalnum((unsigned char)c) || strchr("_.:", c));
}

/* Up to the first bare hyphen. Between two @ stand an event's terms. */
static size_t stem_length(const char *word)
{
	const char *end = word + (*word == '#');

	for (bool in_terms = false;; end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (*end == '@')
			in_terms = !in_terms;
		else if (!is_in_word(*end) && !(in_terms && *end && strchr("-,=", *end)))
			return (size_t)(end - word);
	}
}

/* With the stems that hyphens join to it, as long as that is shorter than `limit`. */
static size_t word_length(const char *word, size_t limit)
{
	size_t length = stem_length(word);

	for (size_t more; word[length] == '-' && word[length + 1] != '#' && (more = stem_length(word + length + 1));) {
		if (length + 1 + more >= limit)
			break;
		length += 1 + more;
	}
	return length;
}

/* cpu@name\,cmask\=1@k is cpu/name,cmask=1/k. */
static char *name_of(const char *word, size_t length)
{
	char *name = mem_alloc(length + 1, 1), *end = name;

	for (const char *c = word; c < word + length; c++)
		*end++ = (char)(*c == '\\' ? *++c : *c == '@' ? '/' : *c);
	return name;
}

static bool knows_word(const struct parser *parser, size_t length)
{
	char *name = name_of(parser->at, length);
	bool known = parser->knows(parser->context, name, NULL);

	free(name);
	return known;
}

static int parse_name(struct parser *parser)
{
	const char *word = parser->at;
	size_t stem = stem_length(word), whole = parser->is_vendor ? stem : word_length(word, SIZE_MAX), length = whole;

	while (parser->knows && whole > stem && !knows_word(parser, length)) {
		if (length == stem) {
			length = whole;
			break;
		}
		length = word_length(word, length);
	}
	parser->at += length;
	return emit_input(parser, name_of(word, length), word);
}

static int parse_constant_call(struct parser *parser, const struct function *function, const char *start)
{
	size_t length = peek(parser) ? word_length(parser->at, SIZE_MAX) : 0;
	const char *word = parser->at;

	if (!length)
		return fail(parser, "expected a name");
	parser->at += length;
	if (expect(parser, 0, ')', "expected ')'") < 0)
		return -EINVAL;

	char *argument = name_of(word, length), *name = mem_printf("%s(%s)", function->name, argument);

	free(argument);
	return emit_input(parser, name, start);
}

static int parse_call(struct parser *parser, const struct function *function)
{
	int operands[3] = { parse_conditional(parser) };

	if (function->arguments == 2) {
		operands[0] = expect(parser, operands[0], ',', "expected ',' and a second argument");
		operands[1] = operands[0] < 0 ? 0 : parse_conditional(parser);
	}
	return expect(parser, emit_operator(parser, function->op, function->arguments, operands), ')', "expected ')'");
}

static int parse_word(struct parser *parser)
{
	const char *word = parser->at;
	size_t length = stem_length(word);
	const char *next = word + length + strspn(word + length, SPACE);

	if (length == strlen("NaN") && strncmp(word, "NaN", length) == 0) {
		parser->at += length;
		return emit(parser, (struct expr_node){ .op = EXPR_NUMBER, .number = NAN });
	}
	if (*next != '(')
		return parse_name(parser);
	for (const struct function *function = functions; function < functions + ARRAY_SIZE(functions); function++) {
		if (strlen(function->name) == length && strncasecmp(word, function->name, length) == 0) {
			parser->at = next + 1;
			return function->arguments ? parse_call(parser, function)
			                           : parse_constant_call(parser, function, word);
		}
	}
	return fail(parser, "unknown function: there are min, max, round, d_ratio, estimate, has_event, source_count, "
	                    "aggr_nr and strcmp_cpuid_str");
}

static int parse_number(struct parser *parser)
{
	char *end;
	double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return fail(parser, "not a number");
	parser->at = end;
	return emit(parser, (struct expr_node){ .op = EXPR_NUMBER, .number = number });
}

static int parse_quoted(struct parser *parser)
{
	const char *start = parser->at + 1, *close = strchr(start, *parser->at);

	if (!close)
		return fail(parser, "this quote is never closed");
	parser->at = close;

	int node = emit_input(parser, mem_strndup(start, (size_t)(close - start)), start);

	parser->at++;
	return node;
}

static int parse_deeper(struct parser *parser, int (*parse)(struct parser *))
{
	if (parser->depth == EXPR_DEPTH_MAX)
		return fail(parser, "a formula may be nested 32 deep at most");
	parser->depth++;

	int node = parse(parser);

	parser->depth--;
	return node;
}

static int parse_operand(struct parser *parser)
{
	char first = peek(parser);

	if (first == '"' || first == '\'')
		return parse_quoted(parser);
	if (first == '(' || first == '-')
		parser->at++;
	if (first == '-')
		return emit_operator(parser, EXPR_NEGATE, 1, (int[3]){ parse_deeper(parser, parse_operand) });
	if (first == '(')
		return expect(parser, parse_conditional(parser), ')', "expected ')'");
	if (isdigit((unsigned char)first) || first == '.')
		return parse_number(parser);
	if (isalpha((unsigned char)first) || first == '_' || first == '#')
		return parse_word(parser);
	return fail(parser, "expected a member, a number or '('");
}

static int parse_chain(struct parser *parser, size_t rank)
{
	if (rank == ARRAY_SIZE(operators))
		return parse_operand(parser);

	int node = parse_chain(parser, rank + 1);

	while (node >= 0 && peek(parser) && strchr(operators[rank], *parser->at)) {
		char op = *parser->at++;

		node = emit_operator(parser, op, 2, (int[3]){ node, parse_chain(parser, rank + 1) });
	}
	return node;
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
	bool found = peek(parser) && strncasecmp(parser->at, keyword, strlen(keyword)) == 0 &&
	             !is_in_word(parser->at[strlen(keyword)]);

	parser->at += found ? strlen(keyword) : 0;
	return found;
}

static int parse_branches(struct parser *parser)
{
	int then = parse_chain(parser, 0);

	if (then < 0 || !take_keyword(parser, "if"))
		return then;

	int condition = parse_chain(parser, 0);

	if (condition < 0)
		return condition;
	if (!take_keyword(parser, "else"))
		return fail(parser, "expected 'else'");
	return emit_operator(parser, EXPR_IF, 3, (int[3]){ condition, then, parse_conditional(parser) });
}

static int parse_conditional(struct parser *parser)
{
	return parse_deeper(parser, parse_branches);
}

int expr_parse(struct expr *expr, const char *text, bool is_vendor, expr_knows *knows, const void *context,
               struct error *error)
{
	struct parser parser = { expr, text, text, 0, is_vendor, knows, context, error };

	*expr = (struct expr){ 0 };
	if (strlen(text) > EXPR_LENGTH_MAX)
		return error_set(error, EINVAL, "a formula may be %d bytes long at most", EXPR_LENGTH_MAX);

	int root = parse_branches(&parser);

	if (root >= 0 && peek(&parser))
		root = fail(&parser, "expected an operator; a member with other signs in its name needs quotes");
	if (root < 0)
		expr_free(expr);
	expr->root = (uint16_t)MAX(root, 0);
	return MIN(root, 0);
}
