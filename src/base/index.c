#include "base/index.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* A copy of a fixed size is one load, and any other a call. */
static inline uint64_t word_at(const unsigned char *bytes, size_t left)
{
	uint64_t word = 0;

	if (left >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	else
		for (size_t i = 0; i < left; i++)
			word |= (uint64_t)bytes[i] << 8 * i;
	return word;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += 8)
		hash = mix(hash, word_at((const unsigned char *)bytes + at, size - at));
	return hash;
}

static bool is_same_key(const unsigned char *a, const unsigned char *b, size_t size)
{
	for (size_t at = 0; at < size; at += 8)
		if (word_at(a + at, size - at) != word_at(b + at, size - at))
			return false;
	return true;
}

/* A slot is the position plus one, 0 when free, and then the key. */
static size_t slot_size(size_t key_size)
{
	return sizeof(size_t) + roundup(key_size, sizeof(size_t));
}

static size_t *slot_for(const struct index *index, const void *key, size_t key_size)
{
	for (size_t at = hash_bytes(key, key_size);; at++) {
		size_t *slot = (size_t *)(index->slots + (at & (index->room - 1)) * slot_size(key_size));

		if (!*slot || is_same_key((const unsigned char *)(slot + 1), key, key_size))
			return slot;
	}
}

static void grow(struct index *index, size_t key_size, size_t n)
{
	struct index old = *index;
	size_t size = slot_size(key_size);

	for (index->room = MAX(old.room, 16); index->room <= 2 * n;)
		index->room *= 2;
	index->slots = mem_alloc(index->room, size);
	for (size_t i = 0; i < old.room; i++) {
		const size_t *slot = (const size_t *)(old.slots + i * size);

		if (*slot)
			memcpy(slot_for(index, slot + 1, key_size), slot, size);
	}
	free(old.slots);
}

size_t index_find(const struct index *index, const void *key, size_t key_size)
{
	return index->n ? *slot_for(index, key, key_size) - 1 : INDEX_NONE;
}

void index_reserve(struct index *index, size_t key_size, size_t n)
{
	if (2 * n >= index->room)
		grow(index, key_size, n);
}

size_t index_add(struct index *index, const void *key, size_t key_size, size_t position)
{
	index_reserve(index, key_size, index->n);

	size_t *slot = slot_for(index, key, key_size);

	if (!*slot) {
		*slot = position + 1;
		memcpy(slot + 1, key, key_size);
		index->n++;
	}
	return *slot - 1;
}

void index_free(struct index *index)
{
	free(index->slots);
	*index = (struct index){ 0 };
}
