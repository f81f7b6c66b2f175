#include "metric/expr.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

enum {
	OP_NUMBER = 'n',
	OP_INPUT = 'i',
	OP_NEGATE = '~',
	OP_MIN = '<',
	OP_MAX = '>',
	OP_ROUND = 'r'
};

/* Each level of nesting holds at most a sum, a product and a first argument in waiting. */
#define STACK_MAX (3 * (EXPR_DEPTH_MAX + 2))

struct parser {
	struct expr *expr;
	const char *text, *at;
	int depth;
	expr_knows *knows;
	const void *context;
	struct error *error;
};

static const struct function {
	const char *name;
	char op;
	int arguments;
} functions[] = { { "min", OP_MIN, 2 }, { "max", OP_MAX, 2 }, { "round", OP_ROUND, 1 } };

static int parse_sum(struct parser *parser);

static int fail(const struct parser *parser, const char *message)
{
	error_set(parser->error, EINVAL, "%s", message);
	error_point(parser->error, parser->text, (size_t)(parser->at - parser->text), 1, NULL);
	return -EINVAL;
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static int expect(struct parser *parser, char mark, const char *message)
{
	if (peek(parser) != mark)
		return fail(parser, message);
	parser->at++;
	return 0;
}

static int emit(struct parser *parser, struct expr_step step)
{
	*vec_push(&parser->expr->steps) = step;
	return 0;
}

static int emit_input(struct parser *parser, const char *name)
{
	strings *inputs = &parser->expr->inputs;
	size_t at = 0;

	vec_each(input, inputs) {
		if (strcmp(*input, name) == 0)
			break;
		at++;
	}
	if (at == EXPR_INPUTS_MAX)
		return fail(parser, "a formula may have 64 different inputs at most");
	if (at == inputs->n)
		strings_add(inputs, name);
	return emit(parser, (struct expr_step){ .op = OP_INPUT, .input = at });
}

static int unknown_name(const struct parser *parser, size_t length)
{
	char *name = mem_strndup(parser->at, length);
	struct suggestion suggestion = { .word = name };

	parser->knows(parser->context, name, &suggestion);

	char *hint =
		suggestion.best[0] ? mem_printf("did you mean '%s'?", suggestion.best) : mem_strdup("add it with -e");

	error_set(parser->error, ENOENT, "'%.100s' is not a member of any group", name);
	error_point(parser->error, parser->text, (size_t)(parser->at - parser->text), length, hint);
	free(hint);
	free(name);
	return -ENOENT;
}

/* Takes the name that stands here; unless it was quoted, as much of it as is known. */
static int parse_name(struct parser *parser, size_t length, bool quoted)
{
	char *name = mem_strndup(parser->at, length), *cut;
	bool known = !parser->knows || parser->knows(parser->context, name, NULL);

	while (!known && !quoted && (cut = strrchr(name, '-'))) {
		*cut = '\0';
		known = parser->knows(parser->context, name, NULL);
	}

	int status = known ? emit_input(parser, name) : unknown_name(parser, length);

	parser->at += strlen(name) + quoted;
	free(name);
	return status;
}

static int parse_call(struct parser *parser, const struct function *function)
{
	int status = parse_sum(parser);

	if (!status && function->arguments == 2)
		status = expect(parser, ',', "expected ',' and a second argument") ?: parse_sum(parser);
	return status ?: expect(parser, ')', "expected ')'") ?: emit(parser, (struct expr_step){ .op = function->op });
}

static int parse_word(struct parser *parser)
{
	const char *word = parser->at;
	size_t length = 1;

	while (word[length] && (isalnum((unsigned char)word[length]) || strchr("_.:-", word[length])))
		length++;
	while (word[length - 1] == '-')
		length--;

	const char *next = word + length + strspn(word + length, " \t");

	for (size_t i = 0; i < ARRAY_SIZE(functions) && *next == '('; i++) {
		if (strlen(functions[i].name) == length && strncasecmp(word, functions[i].name, length) == 0) {
			parser->at = next + 1;
			return parse_call(parser, &functions[i]);
		}
	}
	return parse_name(parser, length, false);
}

static int parse_number(struct parser *parser)
{
	char *end;
	double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return fail(parser, "not a number");
	parser->at = end;
	return emit(parser, (struct expr_step){ .op = OP_NUMBER, .number = number });
}

static int parse_operand(struct parser *parser);

static int parse_nested(struct parser *parser)
{
	char first = peek(parser);

	if (first == '"' || first == '\'') {
		const char *close = strchr(parser->at + 1, first);

		if (!close)
			return fail(parser, "this quote is never closed");
		parser->at++;
		return parse_name(parser, (size_t)(close - parser->at), true);
	}
	if (first == '(' || first == '-') {
		parser->at++;
		if (first == '-')
			return parse_operand(parser) ?: emit(parser, (struct expr_step){ .op = OP_NEGATE });
		return parse_sum(parser) ?: expect(parser, ')', "expected ')'");
	}
	if (isdigit((unsigned char)first) || first == '.')
		return parse_number(parser);
	if (isalpha((unsigned char)first) || first == '_' || first == '#')
		return parse_word(parser);
	return fail(parser, "expected a member, a number or '('");
}

static int parse_operand(struct parser *parser)
{
	if (parser->depth > EXPR_DEPTH_MAX)
		return fail(parser, "a formula may be nested 32 deep at most");
	parser->depth++;

	int status = parse_nested(parser);

	parser->depth--;
	return status;
}

static int parse_chain(struct parser *parser, const char operators[2], int (*parse_side)(struct parser *))
{
	int status = parse_side(parser);

	while (!status && memchr(operators, peek(parser), 2)) {
		char op = *parser->at++;

		status = parse_side(parser) ?: emit(parser, (struct expr_step){ .op = op });
	}
	return status;
}

static int parse_product(struct parser *parser)
{
	return parse_chain(parser, "*/", parse_operand);
}

static int parse_sum(struct parser *parser)
{
	return parse_chain(parser, "+-", parse_product);
}

int expr_parse(struct expr *expr, const char *text, expr_knows *knows, const void *context, struct error *error)
{
	struct parser parser = { expr, text, text, 0, knows, context, error };

	*expr = (struct expr){ 0 };
	if (strlen(text) > EXPR_LENGTH_MAX)
		return error_set(error, EINVAL, "a formula may be %d bytes long at most", EXPR_LENGTH_MAX);

	int status = parse_sum(&parser);

	if (!status && peek(&parser))
		status = fail(&parser, "expected an operator; a member with other signs in its name needs quotes");
	if (status)
		expr_free(expr);
	return status;
}

static double apply(char op, double a, double b)
{
	switch (op) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '*':
		return a * b;
	case '/':
		return b == 0 ? NAN : a / b;
	default:
		return isnan(a) || isnan(b) ? NAN : op == OP_MIN ? fmin(a, b) : fmax(a, b);
	}
}

double expr_evaluate(const struct expr *expr, const double *values)
{
	double stack[STACK_MAX];
	size_t top = 0;

	stack[0] = NAN;
	vec_each(step, &expr->steps) {
		if (step->op == OP_NUMBER || step->op == OP_INPUT) {
			stack[top++] = step->op == OP_NUMBER ? step->number : values[step->input];
		} else if (top >= 1 && (step->op == OP_NEGATE || step->op == OP_ROUND)) {
			stack[top - 1] = step->op == OP_NEGATE ? -stack[top - 1] : round(stack[top - 1]);
		} else if (top >= 2) {
			top--;
			stack[top - 1] = apply(step->op, stack[top - 1], stack[top]);
		}
	}
	return isfinite(stack[0]) ? stack[0] : NAN;
}

bool expr_same_steps(const struct expr *a, const struct expr *b)
{
	for (size_t i = 0; i < a->steps.n && a->steps.n == b->steps.n; i++)
		if (a->steps.at[i].op != b->steps.at[i].op || a->steps.at[i].number != b->steps.at[i].number ||
		    a->steps.at[i].input != b->steps.at[i].input)
			return false;
	return a->steps.n == b->steps.n;
}

void expr_free(struct expr *expr)
{
	vec_free(&expr->steps);
	strings_free(&expr->inputs);
}
