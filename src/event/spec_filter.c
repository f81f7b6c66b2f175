/* A tracepoint's filter. It is a term in the list, so that it lasts through edits and can stand in a preset. */
#include "event/spec.h"

#include <ctype.h>
#include <errno.h>

const struct term *spec_find_filter(const struct event_spec *event)
{
	vec_each(term, &event->terms)
		if (term->value && strcmp(term->key, "filter") == 0)
			return term;
	return NULL;
}

static bool is_tracepoint(const struct event_spec *event)
{
	const char *colon = strchr(event->name, ':');

	return colon && !strchr(colon + 1, ':') && !isdigit((unsigned char)colon[1]) &&
	       !isupper((unsigned char)*event->name);
}

/* Appends the text from *at to the end of the event, with the term put in. As in perf, a second filter narrows the
 * first. */
static void add_to_event(char **with, const char *list, size_t *at, const struct event_spec *event, const char *filter)
{
	const struct term *earlier = spec_find_filter(event);

	mem_append(with, "%.*s%s/", (int)(event->span.at - *at), list + *at, event->name);
	vec_each(term, &event->terms)
		if (term != earlier)
			mem_append(with, "%.*s,", (int)term->span.length, list + term->span.at);
	if (earlier)
		mem_append(with, "filter='(%s) && (%s)'/%s", earlier->value, filter, event->modifiers.letters);
	else
		mem_append(with, "filter='%s'/%s", filter, event->modifiers.letters);
	*at = event->span.at + event->span.length;
}

int spec_add_filter(char **list, const char *filter, struct error *error)
{
	group_specs groups;
	char *with = NULL;
	size_t at = 0;

	if (!filter[strspn(filter, " \t")] || (strchr(filter, '\'') && strchr(filter, '"')))
		return error_set(error, EINVAL,
		                 "--filter takes a condition such as 'fd == 1', with one kind of quotes in it at most");
	if (spec_parse(&groups, *list, false, error) < 0)
		return -EINVAL;

	char *quoted = mem_strdup(filter);

	/* The kernel takes either kind round a string, and a term only the other. */
	for (char *quote = quoted; (quote = strchr(quote, '\''));)
		*quote = '"';
	vec_each(group, &groups)
		vec_each(event, &group->events)
			if (is_tracepoint(event))
				add_to_event(&with, *list, &at, event, quoted);
	spec_free(&groups);
	free(quoted);
	if (!with)
		return error_set(error, EINVAL, "--filter is for tracepoints, and the -e before it has none");
	mem_append(&with, "%s", *list + at);
	free(*list);
	*list = with;
	return 0;
}
