#include "event/spec.h"

#include "base/text.h"
#include "event/plan.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>

#define SPACE " \t\n\r\f\v"
#define NAME_ENDS SPACE ",{}<>/'\""
#define TERM_ENDS SPACE ",{}<>/="
#define PRECISE_MAX 3

struct parser {
	const char *text;
	size_t at;
	struct error *error;
};

int spec_fail(struct error *error, const char *text, struct span span, const char *hint, const char *format, ...)
{
	char message[400]; /* leaves room for the lines that point */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	char *printable = text_printable(message, sizeof(message));

	error_set(error, EINVAL, "%s", printable);
	free(printable);
	error_point(error, text, span.at, span.length, hint);
	return -EINVAL;
}

bool spec_number(const char *text, uint64_t *value)
{
	return text_to_u64(text, strncasecmp(text, "0x", 2) == 0 ? 16 : 10, value);
}

bool spec_is_uprobe(const char *name)
{
	return strncmp(name, "uprobe:", strlen("uprobe:")) == 0 ||
	       strncmp(name, "uretprobe:", strlen("uretprobe:")) == 0;
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->text + parser->at, SPACE);
	return parser->text[parser->at];
}

static bool take(struct parser *parser, char wanted)
{
	bool found = peek(parser) == wanted;

	parser->at += found;
	return found;
}

static struct span take_word(struct parser *parser, const char *ends)
{
	peek(parser);

	struct span word = { parser->at, strcspn(parser->text + parser->at, ends) };

	parser->at += word.length;
	return word;
}

static int fail_here(struct parser *parser, const char *message, const char *hint)
{
	peek(parser);
	return spec_fail(parser->error, parser->text, (struct span){ parser->at, 1 }, hint, "%s", message);
}

static struct span span_from(const struct parser *parser, size_t start)
{
	size_t end = parser->at;

	while (end > start && strchr(SPACE, parser->text[end - 1]))
		end--;
	return (struct span){ start, end - start };
}

/* White space stays between single quotes only. */
static char *copy_span(const struct parser *parser, struct span span)
{
	char *copy = mem_alloc(span.length + 1, 1), *end = copy;
	bool quoted = false;

	for (const char *c = parser->text + span.at; c < parser->text + span.at + span.length; c++) {
		quoted ^= *c == '\'';
		if (quoted || !strchr(SPACE, *c))
			*end++ = *c;
	}
	return copy;
}

static int add_modifier(struct parser *parser, struct modifiers *modifiers, size_t at)
{
	char letter = parser->text[at];
	struct span span = { at, 1 };
	size_t n = 0, repeats = 0;

	if (!strchr(MODIFIER_LETTERS, letter))
		return spec_fail(parser->error, parser->text, span, "the modifiers are u k h G H I p P D S W e",
		                 "unknown modifier '%c'", letter);
	for (; modifiers->letters[n]; n++)
		repeats += modifiers->letters[n] == letter;
	if (repeats >= (letter == 'p' ? PRECISE_MAX : 1))
		return spec_fail(parser->error, parser->text, span, NULL, "modifier '%c' is given too often", letter);
	modifiers->letters[n] = letter;
	return 0;
}

static int add_modifiers(struct parser *parser, struct modifiers *modifiers, struct span letters)
{
	for (size_t i = 0; i < letters.length; i++)
		if (add_modifier(parser, modifiers, letters.at + i))
			return -EINVAL;
	return 0;
}

static int parse_term(struct parser *parser, struct term *term)
{
	struct span key = take_word(parser, TERM_ENDS), value;

	if (!key.length)
		return fail_here(parser, "expected a term", "such as event=0x3c");
	term->key = copy_span(parser, key);
	if (take(parser, '=')) {
		bool quoted = take(parser, '\'');

		value = quoted ? (struct span){ parser->at, strcspn(parser->text + parser->at, "'") }
		               : take_word(parser, NAME_ENDS);
		parser->at = value.at + value.length;
		if (quoted && !take(parser, '\''))
			return spec_fail(parser->error, parser->text, (struct span){ value.at - 1, 1 }, NULL,
			                 "this quote is never closed");
		if (!value.length)
			return fail_here(parser, "expected a value after '='", NULL);
		term->value = mem_strndup(parser->text + value.at, value.length);
	}
	term->span = span_from(parser, key.at);
	return 0;
}

static int parse_terms(struct parser *parser, terms *list)
{
	do {
		if (parse_term(parser, vec_push(list)))
			return -EINVAL;
	} while (take(parser, ','));
	return 0;
}

bool terms_parse(terms *list, const char *text)
{
	struct error ignored;
	struct parser parser = { text, 0, &ignored };

	return parse_terms(&parser, list) == 0 && !peek(&parser);
}

/* From the first slash on. perf wants no colon before the modifiers here, but people type one. */
static int parse_slashes(struct parser *parser, struct event_spec *event)
{
	event->has_terms = true;
	if (!take(parser, '/')) {
		if (parse_terms(parser, &event->terms))
			return -EINVAL;
		if (!take(parser, '/'))
			return fail_here(parser, "expected ',' or the '/' that ends the terms", NULL);
	}
	take(parser, ':');
	return add_modifiers(parser, &event->modifiers, take_word(parser, NAME_ENDS));
}

/* Words joined by colons. The last one is the modifiers if it could be; `last` is left empty otherwise. */
static struct span take_name(struct parser *parser, struct span *last)
{
	struct span name = take_word(parser, NAME_ENDS ":");
	bool breakpoint = name.length == 3 && strncmp(parser->text + name.at, "mem", 3) == 0 && peek(parser) == ':';

	*last = (struct span){ 0 };
	/* Its file has slashes, and its function may be called anything. */
	if (spec_is_uprobe(parser->text + name.at) && take(parser, ':')) {
		take_word(parser, SPACE ",{}<>'\":");
		if (take(parser, ':'))
			take_word(parser, NAME_ENDS ":");
	}
	while (name.length) {
		struct span before = span_from(parser, name.at);

		if (breakpoint && peek(parser) == '/' && isdigit((unsigned char)parser->text[parser->at + 1]))
			parser->at++;
		else if (!take(parser, ':'))
			break;

		struct span word = take_word(parser, NAME_ENDS ":");
		char next = peek(parser);

		if (next != ':' && next != '/' && strspn(parser->text + word.at, MODIFIER_LETTERS) >= word.length) {
			*last = word;
			return before;
		}
	}
	return span_from(parser, name.at);
}

int spec_refuse_foreign(struct error *error, const char *text, size_t at)
{
	static const char kprobe[] = "run 'perf probe FUNCTION', then count probe:FUNCTION";
	static const struct {
		const char *prefix, *advice;
	} foreign[] = {
		{ "kprobe:", kprobe },
		{ "kretprobe:", kprobe },
		{ "usdt:", "run 'perf probe -x FILE sdt_PROVIDER:NAME', then count sdt_PROVIDER:NAME" },
		{ "tracepoint:", "leave this out" },
		{ "software:", "leave this out" },
		{ "hardware:", "leave this out" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		struct span prefix = { at, strlen(foreign[i].prefix) };

		if (strncmp(text + at, foreign[i].prefix, prefix.length) == 0)
			return spec_fail(error, text, prefix, foreign[i].advice,
			                 "'%s' is bpftrace's way to name an event", foreign[i].prefix);
	}
	return 0;
}

static int parse_event(struct parser *parser, struct event_spec *event)
{
	struct span letters;

	event->name_span = take_name(parser, &letters);
	if (!event->name_span.length && (peek(parser) == '{' || peek(parser) == '<'))
		return fail_here(parser, "groups cannot be nested", NULL);
	if (!event->name_span.length)
		return fail_here(parser, "expected an event", "--list shows their names");
	event->name = copy_span(parser, event->name_span);
	if (take(parser, '/') ? parse_slashes(parser, event) : add_modifiers(parser, &event->modifiers, letters))
		return spec_refuse_foreign(parser->error, parser->text, event->name_span.at) ?: -EINVAL;
	event->span = span_from(parser, event->name_span.at);
	event->text = copy_span(parser, event->span);
	return 0;
}

static int parse_leader(struct parser *parser, struct group_spec *group)
{
	struct span digits = { parser->at, strspn(parser->text + parser->at, "0123456789") };

	if (group->leader)
		return spec_fail(parser->error, parser->text, digits, NULL, "a group has one leader only");
	group->leader = strtoul(parser->text + digits.at, NULL, 10);
	parser->at += digits.length;
	if (!group->leader)
		return spec_fail(parser->error, parser->text, digits, NULL, "members are numbered from 1");
	return 0;
}

/* Modifiers and the leader's number, in any order: :u, :2, :2u, :u:2. */
static int parse_suffix(struct parser *parser, struct group_spec *group)
{
	size_t start = parser->at;

	while (take(parser, ':')) {
		peek(parser);
		while (isalnum((unsigned char)parser->text[parser->at])) {
			if (isdigit((unsigned char)parser->text[parser->at])
			            ? parse_leader(parser, group)
			            : add_modifier(parser, &group->modifiers, parser->at++))
				return -EINVAL;
		}
	}
	group->suffix = copy_span(parser, span_from(parser, start));
	return 0;
}

static int parse_braces(struct parser *parser, struct group_spec *group)
{
	struct span opening = { parser->at++, 1 };
	char closing = parser->text[opening.at] == '{' ? '}' : '>';

	group->braced = true;
	do {
		if (parse_event(parser, vec_push(&group->events)))
			return -EINVAL;
	} while (take(parser, ','));
	if (take(parser, closing))
		return parse_suffix(parser, group);
	if (!peek(parser))
		return spec_fail(parser->error, parser->text, opening, closing == '}' ? "expected '}'" : "expected '>'",
		                 "this group is never closed");
	if (peek(parser) == '{' || peek(parser) == '<')
		return fail_here(parser, "groups cannot be nested", NULL);
	return fail_here(parser, closing == '}' ? "expected ',' or '}'" : "expected ',' or '>'", NULL);
}

/* The group that events outside braces go to. */
static struct group_spec *loose_group(group_specs *groups, bool as_group)
{
	vec_each(group, groups)
		if (as_group && !group->suffix)
			return group;

	struct group_spec *group = vec_push(groups);

	group->braced = as_group;
	return group;
}

static int parse_item(struct parser *parser, group_specs *groups, bool as_group)
{
	struct span name = take_word(parser, NAME_ENDS ":");
	struct group_spec *group;
	int status;

	if (peek(parser) == '{' || peek(parser) == '<') {
		group = vec_push(groups);
		group->name = name.length ? copy_span(parser, name) : NULL;
		status = parse_braces(parser, group);
	} else {
		group = loose_group(groups, as_group);
		parser->at = name.at;
		status = parse_event(parser, vec_push(&group->events));
	}
	group->span = span_from(parser, group->span.length ? group->span.at : name.at);
	return status;
}

static int parse_list(struct parser *parser, group_specs *groups, bool as_group)
{
	do {
		if (parse_item(parser, groups, as_group))
			return -EINVAL;
	} while (take(parser, ','));

	char stray = peek(parser);

	if (stray == '}' || stray == '>')
		return fail_here(parser, "no group is open here", "quote the list, or the shell takes it apart");
	return stray ? fail_here(parser, "expected ',' or the end of the list", NULL) : 0;
}

int spec_parse(group_specs *groups, const char *text, bool as_group, struct error *error)
{
	struct parser parser = { text, 0, error };

	*groups = (group_specs){ 0 };
	if (strnlen(text, EVENTS_TEXT_MAX + 1) > EVENTS_TEXT_MAX)
		return error_set(error, EINVAL, "an event list is at most %d bytes long", EVENTS_TEXT_MAX);
	if (parse_list(&parser, groups, as_group) == 0)
		return 0;
	spec_free(groups);
	return -EINVAL;
}

void terms_free(terms *list)
{
	vec_each(term, list) {
		free(term->key);
		free(term->value);
	}
	vec_free(list);
}

void spec_free(group_specs *groups)
{
	vec_each(group, groups) {
		vec_each(event, &group->events) {
			free(event->text);
			free(event->name);
			terms_free(&event->terms);
		}
		vec_free(&group->events);
		free(group->name);
		free(group->suffix);
	}
	vec_free(groups);
}
