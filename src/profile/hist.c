#include "profile/hist.h"

#define FADED 0.05 /* of one record */

static struct hist_key key_of(const struct hist_entry *entry)
{
	return (struct hist_key){ entry->group, entry->type, entry->words, entry->n_words };
}

static bool key_equal(struct hist_key a, struct hist_key b)
{
	return a.group == b.group && a.type == b.type && a.n_words == b.n_words &&
	       memcmp(a.words, b.words, a.n_words * sizeof(a.words[0])) == 0;
}

/* The key's position, or INDEX_NONE and in *hash a free place for it in the index. */
static size_t find(const struct hist *hist, struct hist_key key, uint64_t *hash)
{
	*hash = hash_bytes(key.words, key.n_words * sizeof(key.words[0])) + ((uint64_t)key.group << 40) +
	        ((uint64_t)key.type << 32);
	for (;; ++*hash) {
		size_t at = index_find(&hist->index, hash, sizeof(*hash));

		if (at == INDEX_NONE || key_equal(key, key_of(hist->entries.at[at])))
			return at;
	}
}

double *hist_account(struct hist *hist, struct hist_key key, size_t n_values, size_t limit)
{
	uint64_t hash;
	size_t at = find(hist, key, &hash);

	if (at != INDEX_NONE)
		return hist->entries.at[at]->pending;
	if (hist->entries.n >= limit)
		return NULL;

	struct hist_entry *entry =
		mem_alloc(1, sizeof(*entry) + key.n_words * sizeof(uint64_t) + 2 * n_values * sizeof(double));

	*entry = (struct hist_entry){
		.group = key.group, .type = key.type, .n_words = key.n_words, .n_values = n_values
	};
	memcpy(entry->words, key.words, key.n_words * sizeof(key.words[0]));
	entry->values = (double *)(entry->words + key.n_words);
	entry->pending = entry->values + n_values;
	index_add(&hist->index, &hash, sizeof(hash), hist->entries.n);
	*vec_push(&hist->entries) = entry;
	return entry->pending;
}

void hist_settle(struct hist *hist, double factor)
{
	size_t n = 0;
	uint64_t hash;

	vec_each(item, &hist->entries) {
		struct hist_entry *entry = *item;

		for (size_t i = 0; i < entry->n_values; i++) {
			entry->values[i] = entry->values[i] * factor + entry->pending[i];
			entry->pending[i] = 0;
		}
		if (entry->values[0] < FADED)
			free(entry);
		else
			hist->entries.at[n++] = entry;
	}
	if (n == hist->entries.n)
		return;
	hist->entries.n = n;
	index_free(&hist->index);
	for (size_t i = 0; i < n; i++) {
		find(hist, key_of(hist->entries.at[i]), &hash);
		index_add(&hist->index, &hash, sizeof(hash), i);
	}
}

void hist_free(struct hist *hist)
{
	vec_each(entry, &hist->entries)
		free(*entry);
	vec_free(&hist->entries);
	index_free(&hist->index);
}
