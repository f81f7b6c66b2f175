/* Allocation that never returns NULL (it aborts), and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *mem_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text); /* NULL stays NULL */
char *mem_strndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));
/* Adds to the end of *text, which may be NULL. */
void mem_append(char **text, const char *format, ...) PRINTF(2);
/* For a handler of SIGABRT: whether one of these is the cause. */
bool mem_ran_out(void);

/* An array that is empty when zeroed. Growing it moves its items. */
#define VEC(type)                                                                                                      \
	struct {                                                                                                       \
		type *at;                                                                                              \
		size_t n, room;                                                                                        \
	}

/* Appends one zeroed item and gives its address. */
#define vec_push(vec)                                                                                                  \
	((vec)->at = vec_grow((vec)->at, (vec)->n, &(vec)->room, sizeof(__typeof__(*(vec)->at))),                      \
	 &(vec)->at[(vec)->n++])
#define vec_each(item, vec) for (__auto_type item = (vec)->at; item && item < (vec)->at + (vec)->n; item++)
#define vec_remove(vec, i)                                                                                             \
	((vec)->n--, memmove(&(vec)->at[i], &(vec)->at[(i) + 1], ((vec)->n - (i)) * sizeof(__typeof__(*(vec)->at))))
#define vec_sort(vec, compare)                                                                                         \
	((vec)->n > 1 ? qsort((vec)->at, (vec)->n, sizeof(__typeof__(*(vec)->at)), compare) : (void)0)
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->n = (vec)->room = 0)

void *vec_grow(void *items, size_t n, size_t *room, size_t size) __attribute__((returns_nonnull));

/* Owned strings. */
typedef VEC(char *) strings;

void strings_add(strings *list, const char *text);
bool strings_has(const strings *list, const char *text);
strings strings_copy(const strings *list);
void strings_free(strings *list);
