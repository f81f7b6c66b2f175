#include "finding/analysis.h"

#include <inttypes.h>

/* Causes that were noted for less of the interval than this would leave too much of each wait to (other). */
#define NOTED_PERCENT_LEAST 90

static bool has_causes(const struct frame *frame)
{
	return frame->has_causes && frame->breakdown_ns >= frame->interval_ns / 100 * NOTED_PERCENT_LEAST;
}

/* Of two threads with one id, the later: it comes first to the index. */
static int compare_later_first(const void *left, const void *right)
{
	return row_compare_ids(right, left);
}

static void index_threads(struct analysis *analysis)
{
	vec_sort(&analysis->threads->rows, compare_later_first);
	vec_each(row, &analysis->threads->rows)
		if (analysis_judges(row))
			index_add(&analysis->by_tid, &(int32_t){ (int32_t)row->key.id }, sizeof(int32_t),
			          (size_t)(row - analysis->threads->rows.at));
}

/* In a folder, findings are of the time that was recorded, and so are none the worse for a gap between two runs. */
static struct report *build_threads(const struct findings_request *request)
{
	struct frame *frame = request->frame;
	unsigned gaps = frame->gaps;

	if (frame->boot && frame->leaves_time_out)
		frame->gaps = frame->gaps_within;

	struct report *threads =
		report_build(frame, request->metrics, &(struct query){ .view = VIEW_THREAD, .only_with_slices = true });

	frame->gaps = gaps;
	return threads;
}

void analysis_open(struct analysis *analysis, const struct findings_request *request)
{
	struct frame *frame = request->frame;

	*analysis = (struct analysis){
		.request = request,
		.frame = frame,
		.threads = build_threads(request),
	};
	if (layout_is_of_command(frame->layout))
		analysis->steps = report_build(frame, request->metrics,
		                               &(struct query){ .view = VIEW_PROCESS, .only_with_slices = true });
	if (!has_causes(frame))
		return;
	analysis->by_row = breakdown_rows_new(analysis->threads);
	index_threads(analysis);
	locks_find(analysis);
}

void analysis_close(struct analysis *analysis)
{
	if (analysis->by_row)
		breakdown_rows_free(analysis->by_row);
	report_free(analysis->threads);
	report_free(analysis->steps);
	index_free(&analysis->by_tid);
	free(analysis->lock_waits);
	vec_free(&analysis->locks);
}

const struct row *analysis_thread(const struct analysis *analysis, int32_t tid)
{
	size_t at = index_find(&analysis->by_tid, &tid, sizeof(tid));

	return at == INDEX_NONE ? NULL : &analysis->threads->rows.at[at];
}

static breakdowns list_of(const struct analysis *analysis, const struct row *thread, enum breakdown_kind kind)
{
	if (!analysis->by_row || thread->key.view != VIEW_THREAD || !analysis_judges(thread))
		return (breakdowns){ 0 };

	breakdowns list = breakdown_rows_list(analysis->by_row, analysis->threads, thread, kind);

	vec_each(each, &list)
		if (breakdown_is_of_task(each) && id_is_folded((int32_t)each->key.what))
			each->tid = (int32_t)each->key.what;
	return list;
}

wait_links analysis_links(const struct analysis *analysis, const struct row *thread)
{
	return wait_links_of(analysis->frame, list_of(analysis, thread, BREAKDOWN_WAKER));
}

breakdowns analysis_preemptors(const struct analysis *analysis, const struct row *thread)
{
	breakdowns list = list_of(analysis, thread, BREAKDOWN_PREEMPTOR), sums = breakdowns_sum(&list, GROUP_BY_WHAT);

	vec_free(&list);
	return sums;
}

const struct report *analysis_report(const struct analysis *analysis, const struct row *row)
{
	return row->key.view == VIEW_THREAD ? analysis->threads : analysis->steps;
}

struct task_id analysis_task(const struct analysis *analysis, const struct row *row)
{
	struct task_id id = { row->pid, (int32_t)row->key.id, (uint32_t)row->key.start, (uint32_t)row->key.start };

	vec_each(task, &analysis->frame->tasks)
		if (task->id.pid == id.pid && task->id.tid == id.tid && task->id.tid_start == id.tid_start)
			return task->id;
	return id;
}

char *analysis_task_name(const char *name, int32_t id)
{
	return analysis_real_id(id) ? mem_printf("%s (%" PRId32 ")", name, id) : mem_strdup(name);
}
