#include "base/keyed.h"

static unsigned char *item_at(struct keyed_parts table, size_t place)
{
	unsigned char *items;

	memcpy(&items, table.at, sizeof(items));
	return items + place * table.item_size;
}

void *keyed_find_item(struct keyed_parts table, const void *key)
{
	size_t place = index_find(table.index, key, table.key_size);

	return place == INDEX_NONE ? NULL : item_at(table, place);
}

void *keyed_add_item(struct keyed_parts table, const void *key)
{
	size_t place = index_add(table.index, key, table.key_size, *table.n);
	void *items;

	if (place < *table.n)
		return item_at(table, place);
	memcpy(&items, table.at, sizeof(items));
	items = vec_grow(items, (*table.n)++, table.room, table.item_size);
	memcpy(table.at, &items, sizeof(items));
	return memcpy(item_at(table, place), key, table.key_size);
}

void keyed_reindex(struct keyed_parts table)
{
	index_free(table.index);
	for (size_t place = 0; place < *table.n; place++)
		index_add(table.index, item_at(table, place), table.key_size, place);
}

void keyed_sweep_items(struct keyed_parts table, keyed_keeps *keeps, void *context)
{
	size_t kept = 0;

	for (size_t place = 0; place < *table.n; place++) {
		if (!keeps(item_at(table, place), context))
			continue;
		if (kept < place)
			memcpy(item_at(table, kept), item_at(table, place), table.item_size);
		kept++;
	}
	if (kept == *table.n)
		return;
	*table.n = kept;
	keyed_reindex(table);
}
