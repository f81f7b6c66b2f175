#include "base/mem.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

static volatile sig_atomic_t exhausted;

static void *checked(void *memory)
{
	if (!memory) {
		exhausted = true;
		abort();
	}
	return memory;
}

bool mem_ran_out(void)
{
	return exhausted;
}

void *mem_alloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *mem_strdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *mem_strndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

static __attribute__((format(printf, 1, 0))) char *format_new(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *mem_printf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = format_new(format, args);
	va_end(args);
	return text;
}

void mem_append(char **text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *tail = format_new(format, args);
	va_end(args);

	size_t had = *text ? strlen(*text) : 0, more = strlen(tail) + 1;

	*text = mem_resize(*text, had + more, 1);
	memcpy(*text + had, tail, more);
	free(tail);
}

void *vec_grow(void *items, size_t n, size_t *room, size_t size)
{
	if (!items || n >= *room) {
		*room = MAX(2 * n, 4);
		items = mem_resize(items, *room, size);
	}
	memset((char *)items + n * size, 0, size);
	return items;
}

void strings_add(strings *list, const char *text)
{
	char *copy = mem_strdup(text);

	*vec_push(list) = copy;
}

bool strings_has(const strings *list, const char *text)
{
	vec_each(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

strings strings_copy(const strings *list)
{
	strings copy = { 0 };

	vec_each(item, list)
		strings_add(&copy, *item);
	return copy;
}

void strings_free(strings *list)
{
	vec_each(item, list)
		free(*item);
	vec_free(list);
}
