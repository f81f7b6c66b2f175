#include "profile/hist.h"

#define FADED 0.05 /* of one record */

static struct ledger_key key_of(const struct entry *entry)
{
	return (struct ledger_key){ entry->group, entry->type, entry->words, entry->n_words };
}

static bool key_equal(struct ledger_key a, struct ledger_key b)
{
	return a.group == b.group && a.type == b.type && a.n_words == b.n_words &&
	       memcmp(a.words, b.words, a.n_words * sizeof(a.words[0])) == 0;
}

/* The key's position, or INDEX_NONE and in *hash a free place for it in the index. */
static size_t find(const struct ledger *ledger, struct ledger_key key, uint64_t *hash)
{
	*hash = hash_bytes(key.words, key.n_words * sizeof(key.words[0])) + ((uint64_t)key.group << 40) +
	        ((uint64_t)key.type << 32);
	for (;; ++*hash) {
		size_t at = index_find(&ledger->index, hash, sizeof(*hash));

		if (at == INDEX_NONE || key_equal(key, key_of(ledger->entries.at[at])))
			return at;
	}
}

double *ledger_account(struct ledger *ledger, struct ledger_key key, size_t n_values, size_t limit)
{
	uint64_t hash;
	size_t at = find(ledger, key, &hash);

	if (at != INDEX_NONE)
		return ledger->entries.at[at]->pending;
	if (ledger->entries.n >= limit)
		return NULL;

	struct entry *entry =
		mem_alloc(1, sizeof(*entry) + key.n_words * sizeof(uint64_t) + 2 * n_values * sizeof(double));

	*entry = (struct entry){ .group = key.group, .type = key.type, .n_words = key.n_words, .n_values = n_values };
	memcpy(entry->words, key.words, key.n_words * sizeof(key.words[0]));
	entry->values = (double *)(entry->words + key.n_words);
	entry->pending = entry->values + n_values;
	index_add(&ledger->index, &hash, sizeof(hash), ledger->entries.n);
	*vec_push(&ledger->entries) = entry;
	return entry->pending;
}

void ledger_settle(struct ledger *ledger, double factor)
{
	size_t n = 0;
	uint64_t hash;

	vec_each(item, &ledger->entries) {
		struct entry *entry = *item;

		for (size_t i = 0; i < entry->n_values; i++) {
			entry->values[i] = entry->values[i] * factor + entry->pending[i];
			entry->pending[i] = 0;
		}
		if (entry->values[0] < FADED)
			free(entry);
		else
			ledger->entries.at[n++] = entry;
	}
	if (n == ledger->entries.n)
		return;
	ledger->entries.n = n;
	index_free(&ledger->index);
	for (size_t i = 0; i < n; i++) {
		find(ledger, key_of(ledger->entries.at[i]), &hash);
		index_add(&ledger->index, &hash, sizeof(hash), i);
	}
}

void ledger_free(struct ledger *ledger)
{
	vec_each(entry, &ledger->entries)
		free(*entry);
	vec_free(&ledger->entries);
	index_free(&ledger->index);
}
