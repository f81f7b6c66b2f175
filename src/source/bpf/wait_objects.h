/* The names of what threads wait on, from the BPF programs' descriptions. */
#pragma once

#include "base/keyed.h"
#include "source/bpf/causes_load.h"
#include "symbol/variables.h"

struct named_object {
	uint64_t key;
	enum object_kind kind;
	uint64_t number; /* a futex's address, or a file's inode */
	char *name;
	unsigned unused_for; /* intervals */
};

/* Zeroed is empty. */
struct wait_objects {
	KEYED(struct named_object, key) named;
	struct variables variables;
	uint64_t described; /* the programs' count, at the last look */
};

/* NULL if it has no description. It is good until the next call. */
const struct named_object *wait_objects_find(struct wait_objects *objects, struct causes_load *load, uint64_t key);
/* Between readings: a lock's symbol can be found only while its process lives. */
void wait_objects_name_new_locks(struct wait_objects *objects, struct causes_load *load);
void wait_objects_end_interval(struct wait_objects *objects);
void wait_objects_free(struct wait_objects *objects);
