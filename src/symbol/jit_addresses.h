/* Addresses in a JIT's code that its map did not name when they were sampled. Each stands for a function until it does.
 */
#pragma once

#include "base/keyed.h"
#include "symbol/jit_map.h"

struct jit_address {
	uint64_t id; /* even, unlike a function's */
	uint64_t address;
	struct jit_map *map; /* NULL once it has a name */
	uint64_t function;   /* [unknown] until then */
	bool kept;
};

/* Zeroed is empty. */
struct jit_addresses {
	KEYED(struct jit_address, id) all;
};

/* Its id; or once there are too many, the function that it has meanwhile. */
uint64_t jit_addresses_add(struct jit_addresses *list, struct jit_map *map, uint64_t address, uint64_t unknown);
/* NULL for the id of a function. */
struct jit_address *jit_addresses_find(const struct jit_addresses *list, uint64_t id);
/* Asks the maps again. */
void jit_addresses_name(struct jit_addresses *list, uint64_t round, struct functions *functions);
/* Forgets those that were not marked `kept` since the last sweep. */
void jit_addresses_sweep(struct jit_addresses *list);
void jit_addresses_free(struct jit_addresses *list);
