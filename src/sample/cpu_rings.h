/* perf's ring buffers, one for all the events on each CPU, and the pace at which to empty them. */
#pragma once

#include "base/mem.h"
#include "sample/sample_events.h"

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

struct ring_visitor {
	void *context;
	ring_visit *preview; /* or NULL. It gets all of a drain's records but the samples, before any is visited */
	ring_visit *visit;
};

/*
 * Hands over what the rings hold, oldest first across all of them, so that a sample never comes before the mapping or
 * fork that explains it. Returns how full the fullest one was, from 0 to 1.
 * Records later than `until` stay.
 */
double rings_drain(struct ring *rings, size_t n_rings, uint64_t until, struct ring_visitor visitor);

struct cpu_ring {
	int cpu, type;
	bool is_offline;                 /* when it was last looked at. Its type may be a guess */
	bool only_tracks;                /* it is outside the scope, and is for records of what tasks do there */
	int fd;                          /* an idle event of our own, so that the ring outlives any target */
	uint64_t lost_at;                /* the time of its latest record of a loss */
	struct throttle_record throttle; /* until the sample that caused it, which comes next; else zeroed */
	int watcher;                     /* or -1: see cpu_rings_watch */
	uint64_t watcher_id;
};

/* Zeroed is closed. */
struct cpu_rings {
	VEC(struct cpu_ring) all;
	struct ring *rings; /* in the same order */
	uint64_t period_ns, period_max_ns;
};

/*
 * The rings are as large as they need be, or else as may be locked. They are on the scope's online CPUs, or
 * `everywhere`: a thread's births, execs and mappings are recorded on whichever CPU it is on.
 */
int cpu_rings_open(struct cpu_rings *cpu_rings, const struct machine *machine, const struct scope *scope,
                   bool everywhere, struct sample_configs *configs, notices *said, struct error *error);
/* Gives each ring an event on its whole CPU, whatever the scope. Negative errno if any lacks it. */
int cpu_rings_watch(struct cpu_rings *cpu_rings, const struct perf_event_attr *attr);
/* Also adapts period_ns to how full the rings were. */
void cpu_rings_drain(struct cpu_rings *cpu_rings, struct ring_visitor visitor);
void cpu_rings_close(struct cpu_rings *cpu_rings);
