#include "symbol/jit_addresses.h"

#define ADDRESSES_MAX 65536

struct jit_address *jit_addresses_find(const struct jit_addresses *list, uint64_t id)
{
	size_t at = id & 1 ? INDEX_NONE : index_find(&list->index, &id, sizeof(id));

	return at == INDEX_NONE ? NULL : &list->all.at[at];
}

uint64_t jit_addresses_add(struct jit_addresses *list, struct jit_map *map, uint64_t address, uint64_t unknown)
{
	uint64_t parts[] = { (uintptr_t)map, address }, id = hash_bytes(parts, sizeof(parts)) << 1;
	const struct jit_address *known;

	/* One that has its name is of an earlier map, or of earlier code. */
	while ((known = jit_addresses_find(list, id)) && !known->map)
		id += 2;
	if (known)
		return id;
	if (list->all.n >= ADDRESSES_MAX)
		return unknown;
	index_add(&list->index, &id, sizeof(id), list->all.n);
	*vec_push(&list->all) = (struct jit_address){ id, address, jit_map_ref(map), unknown, false };
	return id;
}

void jit_addresses_name(struct jit_addresses *list, uint64_t round, struct functions *functions)
{
	vec_each(each, &list->all) {
		uint64_t start, function = jit_map_function(each->map, each->address, round, functions, &start);

		if (function) {
			each->function = function;
			jit_map_unref(each->map);
			each->map = NULL;
		}
	}
}

void jit_addresses_sweep(struct jit_addresses *list)
{
	size_t n = 0;

	index_free(&list->index);
	vec_each(each, &list->all) {
		if (each->kept) {
			each->kept = false;
			index_add(&list->index, &each->id, sizeof(each->id), n);
			list->all.at[n++] = *each;
		} else {
			jit_map_unref(each->map);
		}
	}
	list->all.n = n;
}

void jit_addresses_free(struct jit_addresses *list)
{
	vec_each(each, &list->all)
		jit_map_unref(each->map);
	vec_free(&list->all);
	index_free(&list->index);
}
