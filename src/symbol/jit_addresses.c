#include "symbol/jit_addresses.h"

#define ADDRESSES_MAX 65536

struct jit_address *jit_addresses_find(const struct jit_addresses *list, uint64_t id)
{
	return id & 1 ? NULL : keyed_find(&list->all, id);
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
	*keyed_add(&list->all, id) = (struct jit_address){ id, address, jit_map_ref(map), unknown, false };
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

static bool was_kept(void *item, void *unused)
{
	struct jit_address *address = item;

	(void)unused;
	if (!address->kept) {
		jit_map_unref(address->map);
		return false;
	}
	address->kept = false;
	return true;
}

void jit_addresses_sweep(struct jit_addresses *list)
{
	keyed_sweep(&list->all, was_kept, NULL);
}

void jit_addresses_free(struct jit_addresses *list)
{
	vec_each(each, &list->all)
		jit_map_unref(each->map);
	keyed_free(&list->all);
}
