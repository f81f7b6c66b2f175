/* A hash table from keys of one fixed size to positions in some array. It is emptied whole, never key by key. */
#pragma once

#include "base/mem.h"

#define INDEX_NONE SIZE_MAX

/* Zeroed is empty. Every call on one index gives the same key size, and keys have no padding. */
struct index {
	struct index_slot *slots;
	unsigned char *entries;
	size_t n, room;
};

size_t index_find(const struct index *index, const void *key, size_t key_size);
/* The position kept for the key; a new key gets `position`. */
size_t index_add(struct index *index, const void *key, size_t key_size, size_t position);
/* Makes room for so many keys at once, which spares growing to it step by step. */
void index_reserve(struct index *index, size_t key_size, size_t n);
size_t index_bytes(const struct index *index, size_t key_size);
void index_free(struct index *index);

uint64_t hash_bytes(const void *bytes, size_t size);
