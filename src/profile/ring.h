/* The reading side of perf's ring buffers. */
#pragma once

#include "base/mem.h"

#include <linux/perf_event.h>

#define RECORD_SIZE_MAX 65536 /* a record's size has 16 bits */

struct ring {
	struct perf_event_mmap_page *control; /* NULL: not mapped */
	const unsigned char *data;
	size_t size; /* a power of two */
};

/* -EPERM where so many pages are more than may be locked. */
int ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

/* The record is whole, and good until the call returns. */
typedef void ring_visit(void *context, size_t ring, const struct perf_event_header *record);

/*
 * Hands over what the rings hold, oldest first across all of them, so that a sample never comes before the mapping or
 * fork that explains it. Returns how full the fullest one was, from 0 to 1.
 */
double rings_drain(struct ring *rings, size_t n_rings, ring_visit *visit, void *context);
