#include "profile/ring.h"

#include "machine/privilege.h"
#include "profile/sample.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

struct waiting {
	uint64_t time, position;
	size_t ring;
};

typedef VEC(struct waiting) queue;

int ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page = (size_t)getpagesize();

	privilege_raise();
	void *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	privilege_lower();
	if (memory == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ memory, (unsigned char *)memory + page, pages * page };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	*ring = (struct ring){ 0 };
}

static uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Records are made of aligned words, so a word never wraps. */
static const void *ring_word(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Queues the records that follow `next`, while they are no later than `until`. */
static void enqueue(queue *records, const struct ring *ring, struct waiting *next, uint64_t until)
{
	for (uint64_t head = ring_head(ring); next->position < head;) {
		const struct perf_event_header *header = ring_word(ring, next->position);

		if (header->size < RECORD_SIZE_MIN || header->size % 8 || header->size > head - next->position) {
			next->position = head;
			return;
		}

		uint64_t time = *(const uint64_t *)ring_word(ring, next->position + record_time_offset(header));

		if (time > until)
			return;
		/* A ring keeps its order: a record of loss is stamped later than the sample that it must precede. */
		next->time = MAX(next->time, time);
		*vec_push(records) = *next;
		next->position += header->size;
	}
}

static int by_time(const void *a, const void *b)
{
	const struct waiting *x = a, *y = b;

	return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->position, y->position);
}

static const struct perf_event_header *unwrap(const struct ring *ring, uint64_t position, void **scratch)
{
	const struct perf_event_header *header = ring_word(ring, position);
	size_t before_end = ring->size - (position & (ring->size - 1));

	if (header->size <= before_end)
		return header;
	if (!*scratch)
		*scratch = mem_resize(NULL, RECORD_SIZE_MAX, 1);
	memcpy(*scratch, header, before_end);
	memcpy((char *)*scratch + before_end, ring->data, header->size - before_end);
	return *scratch;
}

double rings_drain(struct ring *rings, size_t n_rings, ring_visit *visit, void *context)
{
	struct waiting *ends = mem_alloc(n_rings, sizeof(*ends));
	queue records = { 0 };
	void *scratch = NULL;
	uint64_t latest = 0;
	double fullest = 0;

	for (size_t i = 0; i < n_rings; i++) {
		ends[i] = (struct waiting){ 0, rings[i].control->data_tail, i };
		enqueue(&records, &rings[i], &ends[i], UINT64_MAX);
		latest = MAX(latest, ends[i].time);
	}
	/* The cause of a record in a late ring may have reached an early ring after we had passed it. */
	for (size_t i = 0; i < n_rings; i++)
		enqueue(&records, &rings[i], &ends[i], latest);

	vec_sort(&records, by_time);
	vec_each(record, &records)
		visit(context, record->ring, unwrap(&rings[record->ring], record->position, &scratch));

	for (size_t i = 0; i < n_rings; i++) {
		fullest =
			MAX(fullest, (double)(ends[i].position - rings[i].control->data_tail) / (double)rings[i].size);
		__atomic_store_n(&rings[i].control->data_tail, ends[i].position, __ATOMIC_RELEASE);
	}
	vec_free(&records);
	free(scratch);
	free(ends);
	return fullest;
}
