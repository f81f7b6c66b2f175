#include "perfdata/order.h"

#include <malloc.h>

#define QUEUE_BYTES_MAX ((size_t)256 << 20)
#define USUAL_TRIM_THRESHOLD (128 << 10)

static int by_time(const void *a, const void *b)
{
	const struct queued_record *x = a, *y = b;

	return COMPARE(x->time, y->time) ?: COMPARE(x->serial, y->serial);
}

static size_t room_for(const struct perf_event_header *record)
{
	return sizeof(struct queued_record) + record->size;
}

/* The oldest, for as long as they are no later than `until`, or more than so many bytes wait. */
static void hand_on(struct record_order *order, uint64_t until, size_t bytes_kept)
{
	size_t n = 0;

	vec_sort(&order->queue, by_time);
	for (; n < order->queue.n && (order->queue.at[n].time <= until || order->bytes > bytes_kept); n++) {
		order->visit(order->context, &order->queue.at[n]);
		order->bytes -= room_for(order->queue.at[n].record);
		free(order->queue.at[n].record);
	}
	order->queue.n -= n;
	if (n)
		memmove(order->queue.at, order->queue.at + n, order->queue.n * sizeof(*order->queue.at));
}

void order_add(struct record_order *order, const struct perf_event_header *record, size_t event, uint64_t time)
{
	struct queued_record *previous = order->queue.n ? &order->queue.at[order->queue.n - 1] : NULL;

	/* The kernel tells of a loss just ahead of the next record that fits, but reads the clock for that one first.
	 */
	if (previous && previous->record->type == PERF_RECORD_LOST && previous->serial + 1 == order->serial && time)
		previous->time = MIN(previous->time, time);
	/* The queue fills and empties with every round, and would take all its pages from the kernel anew. */
	if (!order->serial)
		mallopt(M_TRIM_THRESHOLD, QUEUE_BYTES_MAX);
	*vec_push(&order->queue) =
		(struct queued_record){ time, order->serial++, event,
		                        memcpy(mem_resize(NULL, record->size, 1), record, record->size) };
	order->bytes += room_for(record);
	order->latest = MAX(order->latest, time);
	if (order->bytes > QUEUE_BYTES_MAX)
		hand_on(order, 0, QUEUE_BYTES_MAX / 2);
}

void order_finish_round(struct record_order *order)
{
	hand_on(order, order->latest_of_last_round, SIZE_MAX);
	order->latest_of_last_round = order->latest;
}

void order_finish(struct record_order *order)
{
	hand_on(order, UINT64_MAX, 0);
	vec_free(&order->queue);
	mallopt(M_TRIM_THRESHOLD, USUAL_TRIM_THRESHOLD);
}
