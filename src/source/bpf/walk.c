#include "source/bpf/walk.h"

#if HAVE_BPF

#include "machine/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#define BATCH_BYTES 65536 /* of values in one system call, which then costs little beside them */
#define BATCH_KEYS 256

static void take_batch(struct walk *walk)
{
	size_t value_size = bpf_map__value_size(walk->map);
	bool has_begun = walk->keys;

	walk->at = 0;
	walk->count = (__u32)MIN(BATCH_KEYS, BATCH_BYTES / value_size);
	if (!has_begun) {
		walk->keys = mem_resize(NULL, walk->count, sizeof(walk->key));
		walk->values = mem_resize(NULL, walk->count, value_size);
	}
	privilege_raise();

	int status = (walk->empties ? bpf_map_lookup_and_delete_batch
	                            : bpf_map_lookup_batch)(bpf_map__fd(walk->map), has_begun ? &walk->place : NULL,
	                                                    &walk->place, walk->keys, walk->values, &walk->count, NULL);

	privilege_lower();
	walk->count = status && status != -ENOENT ? 0 : walk->count;
	walk->has_ended = status;
}

void *walk_on(struct walk *walk)
{
	size_t key_size = bpf_map__key_size(walk->map);

	while (walk->at == walk->count && !walk->has_ended)
		take_batch(walk);
	if (walk->at == walk->count) {
		free(walk->keys);
		free(walk->values);
		return NULL;
	}
	memcpy(&walk->key, walk->keys + walk->at * key_size, key_size);
	return walk->values + walk->at++ * (size_t)bpf_map__value_size(walk->map);
}

#endif
