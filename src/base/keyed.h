/* An array whose items are found by their first field. It is read as a VEC is, and changed only by the calls below. */
#pragma once

#include "base/index.h"

/* Zeroed is empty. The key has no padding. Adding moves the items. */
#define KEYED(type, field)                                                                                             \
	struct {                                                                                                       \
		type *at;                                                                                              \
		size_t n, room;                                                                                        \
		struct index index;                                                                                    \
		__typeof__(((type *)0)->field) *key; /* never set: it tells the macros the key's type */               \
		_Static_assert(offsetof(type, field) == 0, "the key comes first");                                     \
	}

/* Whether an item stays. It may change the item but for its key, and frees what one that goes owns. */
typedef bool keyed_keeps(void *item, void *context);

/* The item with this key, or NULL. */
#define keyed_find(table, value) ((__typeof__((table)->at))keyed_find_item(KEYED_PARTS(table), KEYED_KEY(table, value)))
/* The same, but an item that is missing is appended, zeroed but for its key. */
#define keyed_add(table, value) ((__typeof__((table)->at))keyed_add_item(KEYED_PARTS(table), KEYED_KEY(table, value)))
/* Drops the items that `keeps` does not, and leaves the rest in order. `keeps` must not look into the table. */
#define keyed_sweep(table, keeps, context) keyed_sweep_items(KEYED_PARTS(table), keeps, context)
#define keyed_sort(table, compare) (vec_sort(table, compare), keyed_reindex(KEYED_PARTS(table)))
#define keyed_free(table) (vec_free(table), index_free(&(table)->index))

/* What the macros hand to the functions that do their work. */
struct keyed_parts {
	void *at; /* the address of the pointer to the items */
	size_t *n, *room;
	struct index *index;
	size_t item_size, key_size;
};

#define KEYED_PARTS(table)                                                                                             \
	((struct keyed_parts){ (void *)&(table)->at, (size_t *)&(table)->n, (size_t *)&(table)->room,                  \
	                       (struct index *)&(table)->index, sizeof(*(table)->at), sizeof(*(table)->key) })
#define KEYED_KEY(table, value) ((__typeof__(*(table)->key)[]){ value })

void *keyed_find_item(struct keyed_parts table, const void *key);
void *keyed_add_item(struct keyed_parts table, const void *key) __attribute__((returns_nonnull));
void keyed_sweep_items(struct keyed_parts table, keyed_keeps *keeps, void *context);
void keyed_reindex(struct keyed_parts table);
