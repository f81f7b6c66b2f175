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

/* The slots are met in no order, so they are kept small enough for the cache. The keys lie apart, as they came. */
struct index_slot {
	uint32_t hash;
	uint32_t entry; /* its number plus one; 0 when free */
};

/* An entry is the position, and then the key. */
static size_t entry_size(size_t key_size)
{
	return sizeof(size_t) + roundup(key_size, sizeof(size_t));
}

static size_t *entry_of(const struct index *index, const struct index_slot *slot, size_t key_size)
{
	return (size_t *)(index->entries + (slot->entry - 1) * entry_size(key_size));
}

static struct index_slot *slot_for(const struct index *index, uint32_t hash, const void *key, size_t key_size)
{
	for (size_t at = hash;; at++) {
		struct index_slot *slot = &index->slots[at & (index->room - 1)];

		if (!slot->entry)
			return slot;
		if (slot->hash == hash &&
		    is_same_key((const unsigned char *)(entry_of(index, slot, key_size) + 1), key, key_size))
			return slot;
	}
}

static void grow(struct index *index, size_t key_size, size_t n)
{
	struct index old = *index;

	for (index->room = MAX(old.room, 16); index->room <= 2 * n;)
		index->room *= 2;
	index->entries = mem_resize(old.entries, index->room / 2, entry_size(key_size));
	index->slots = mem_alloc(index->room, sizeof(*index->slots));
	for (size_t i = 0; i < old.room; i++) {
		size_t at = old.slots[i].hash;

		if (!old.slots[i].entry)
			continue;
		while (index->slots[at & (index->room - 1)].entry)
			at++;
		index->slots[at & (index->room - 1)] = old.slots[i];
	}
	free(old.slots);
}

size_t index_find(const struct index *index, const void *key, size_t key_size)
{
	if (!index->n)
		return INDEX_NONE;

	const struct index_slot *slot = slot_for(index, (uint32_t)hash_bytes(key, key_size), key, key_size);

	return slot->entry ? *entry_of(index, slot, key_size) : INDEX_NONE;
}

void index_reserve(struct index *index, size_t key_size, size_t n)
{
	if (2 * n >= index->room)
		grow(index, key_size, n);
}

size_t index_add(struct index *index, const void *key, size_t key_size, size_t position)
{
	index_reserve(index, key_size, index->n);

	uint32_t hash = (uint32_t)hash_bytes(key, key_size);
	struct index_slot *slot = slot_for(index, hash, key, key_size);

	if (slot->entry)
		return *entry_of(index, slot, key_size);
	*slot = (struct index_slot){ hash, (uint32_t)++index->n };

	size_t *entry = entry_of(index, slot, key_size);

	*entry = position;
	memcpy(entry + 1, key, key_size);
	return position;
}

size_t index_bytes(const struct index *index, size_t key_size)
{
	return index->room * sizeof(*index->slots) + index->room / 2 * entry_size(key_size);
}

void index_free(struct index *index)
{
	free(index->slots);
	free(index->entries);
	*index = (struct index){ 0 };
}
