#include "table/cause_lines.h"

#include "base/text.h"

#include <inttypes.h>

#define LINKS_SHOWN 3
#define PREEMPTORS_SHOWN 4
#define WORTH_A_LINE 50 /* of the interval, or of the longest if that is shorter */
#define LINKS_LABEL "  waits for  "
#define PREEMPTORS_LABEL "  CPU taken by  "
#define OBJECT_WIDTH_LEAST 12

struct sheet {
	const struct cell_format *format;
	int width;
	const struct report *report;
	lines *text;
};

static struct line *begin_line(const struct sheet *sheet, const char *label, bool is_first)
{
	struct line *line = vec_push(sheet->text);

	line_addf(line, STYLE_PLAIN, "%*s", (int)strlen(label), is_first ? label : "");
	return line;
}

static void add_who(struct line *line, const struct breakdown *part)
{
	line_add(line, breakdown_is_of_task(part) ? STYLE_STRONG : STYLE_PLAIN, breakdown_name(part));
	if (breakdown_is_of_task(part) && part->tid)
		line_addf(line, STYLE_PLAIN, " (%" PRId32 ")", part->tid);
}

static void add_time(const struct sheet *sheet, struct line *line, uint64_t ns, bool is_estimate)
{
	const char *mark = is_estimate ? "~" : "";

	if (sheet->format->totals)
		line_addf(line, STYLE_PLAIN, "  %s%s", mark, number_time((double)ns).text);
	else
		line_addf(line, STYLE_PLAIN, "  %s%.0f%%", mark,
		          100 * (double)ns / (double)MAX(sheet->report->interval_ns, 1));
}

/* The end of a path or of a socket's ends says most. */
static void add_object(const struct sheet *sheet, struct line *line, uint64_t id)
{
	static const char *const kinds[OBJECT_KINDS] = {
		[OBJECT_LOCK] = "lock ", [OBJECT_CONDITION] = "condition ", [OBJECT_FUTEX] = "futex "
	};
	const struct frame_object *object = frame_object(sheet->report->frame, id);

	if (!object)
		return;
	line_addf(line, STYLE_PLAIN, "  on %s", kinds[object->kind] ?: "");

	char *name = text_printable(object->name, SIZE_MAX);
	int excess = text_width(name) - MAX(sheet->width - line->width, OBJECT_WIDTH_LEAST);

	line_addf(line, STYLE_ACCENT, "%s%s", excess > 0 ? sheet->format->glyphs->cut : "",
	          name + (excess > 0 ? text_fit(name, excess + 1) : 0));
	free(name);
}

/* Whole, or not at all. Frees the text. */
static void add_aside(const struct sheet *sheet, struct line *line, char *text)
{
	if (line->width + (int)strlen(text) + 2 <= sheet->width)
		line_addf(line, STYLE_DIM, "  %s", text);
	free(text);
}

static void add_link(const struct sheet *sheet, struct line *line, const struct wait_link *link)
{
	const struct breakdown *waits = &link->waits;

	if (waits->is_deadlocked)
		line_add(line, STYLE_BAD, "deadlock: ");
	add_who(line, waits);
	add_time(sheet, line, waits->ns, waits->is_estimate);
	add_object(sheet, line, waits->key.object);
	if (link->threads > 1)
		add_aside(sheet, line, mem_printf("%u threads", link->threads));
	if (link->timed_out_ns)
		add_aside(sheet, line, mem_strdup("with timeouts"));
	if (link->is_held && !waits->count)
		add_aside(sheet, line, mem_strdup("which it holds"));
	if (waits->count)
		add_aside(sheet, line,
		          waits->count == 1 ? mem_strdup("once")
		                            : mem_printf("%s times", number_count((double)waits->count).text));
	if (waits->count && !link->timed_out_ns)
		add_aside(sheet, line, mem_printf("longest %s", number_time((double)waits->longest_ns).text));
}

/* As a part that has only a time. */
static struct breakdown sum_of_thread(const struct frame *frame, struct task_id id, enum breakdown_kind kind)
{
	struct breakdown sum = { 0 };

	vec_each(each, &frame->breakdowns)
		if (each->key.kind == kind && memcmp(&each->key.id, &id, sizeof(id)) == 0)
			breakdown_merge(&sum, each);
	return sum;
}

static uint64_t time_run(const struct frame *frame, struct task_id id)
{
	uint64_t ns = 0;

	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_TASK && slice->key.tid == id.tid && slice->key.tid_start == id.tid_start)
			ns += slice->cpu_ns;
	return ns;
}

/* What the task that is waited for did most. */
static void add_second_link(const struct sheet *sheet, const struct wait_link *first)
{
	const struct frame *frame = sheet->report->frame;
	const struct task *task = wait_link_task(frame, first);
	struct line *line = begin_line(sheet, LINKS_LABEL, false);

	line_addf(line, STYLE_DIM, "%s which ", sheet->format->glyphs->corner);
	if (!task) {
		line_add(line, STYLE_DIM, "is outside the scope");
		return;
	}

	wait_links links = wait_links_of_thread(frame, task->id);
	struct breakdown queued = sum_of_thread(frame, task->id, BREAKDOWN_PREEMPTOR);
	uint64_t ran_ns = time_run(frame, task->id);

	if (links.n && links.at->waits.ns > MAX(ran_ns, queued.ns)) {
		line_add(line, STYLE_DIM, "waits for  ");
		add_link(sheet, line, links.at);
	} else {
		line_add(line, STYLE_DIM, queued.ns > ran_ns ? "waits for a CPU" : "runs");
		add_time(sheet, line, MAX(ran_ns, queued.ns), queued.ns > ran_ns && queued.is_estimate);
	}
	vec_free(&links);
}

static wait_links choose_links(const struct report *report, const struct row *row)
{
	wait_links links = wait_links_of_row(report, row);
	uint64_t longest_ns = 0;
	size_t n = 0;

	vec_each(link, &links)
		longest_ns = MAX(longest_ns, link->waits.ns);
	vec_each(link, &links)
		if (n < LINKS_SHOWN && link->waits.ns >= MIN(report->interval_ns, longest_ns) / WORTH_A_LINE)
			links.at[n++] = *link;
	links.n = n;
	return links;
}

static void add_links(const struct sheet *sheet, const struct row *row)
{
	wait_links links = choose_links(sheet->report, row);
	bool is_followed = false;

	vec_each(link, &links) {
		add_link(sheet, begin_line(sheet, LINKS_LABEL, link == links.at), link);
		if (!is_followed && breakdown_is_of_task(&link->waits) && link->waits.tid) {
			add_second_link(sheet, link);
			is_followed = true;
		}
	}
	vec_free(&links);
}

static void add_preemptors(const struct sheet *sheet, const struct row *row)
{
	breakdowns all = breakdown_of_row(sheet->report, row, BREAKDOWN_PREEMPTOR);

	for (size_t i = 0; i < MIN(all.n, PREEMPTORS_SHOWN); i++) {
		const struct breakdown *each = &all.at[i];
		const char *mark = !sheet->report->frame->has_causes ? ">" : each->is_estimate ? "~" : "";
		struct line *line = begin_line(sheet, PREEMPTORS_LABEL, i == 0);

		if (each->key.what)
			add_who(line, each);
		else
			line_add(line, STYLE_STRONG, "a cgroup's limit, or a move");
		if (each->ns)
			line_addf(line, STYLE_PLAIN, "  for %s%s", mark, number_time((double)each->ns).text);
		if (each->count && breakdown_is_of_task(each))
			line_addf(line, STYLE_PLAIN, "  %s preemption%s", number_count((double)each->count).text,
			          each->count > 1 ? "s" : "");
		if (i + 1 < all.n && (i + 1 == PREEMPTORS_SHOWN || each[1].ns < all.at->ns / WORTH_A_LINE)) {
			line_addf(line, STYLE_DIM, "  and %zu more", all.n - i - 1);
			break;
		}
	}
	vec_free(&all);
}

void cause_lines_add(lines *text, const struct report *report, const struct row *row, const struct cell_format *format,
                     int width)
{
	struct sheet sheet = { format, width, report, text };

	add_links(&sheet, row);
	add_preemptors(&sheet, row);
}

const struct task *cause_lines_target(const struct report *report, const struct row *row)
{
	wait_links links = choose_links(report, row);
	const struct task *task = NULL;

	vec_each(link, &links)
		task = task ?: breakdown_is_of_task(&link->waits) ? wait_link_task(report->frame, link) : NULL;
	vec_free(&links);
	return task;
}
