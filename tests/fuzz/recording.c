/*
 * Recordings. An input that starts like one is read as a file. No mutation gets past the checksums that way, so any
 * other input is taken as what lies behind them: two bytes of length, a key frame's payload, and then another frame's,
 * which is also tried as a total row. With a length of 0, the rest is a profile.
 */
#include "monitor/narrow.h"
#include "output/findings.h"
#include "output/html.h"
#include "output/profile.h"
#include "output/prometheus.h"
#include "profile/stored.h"
#include "record/block.h"
#include "record/file_label.h"
#include "record/payload.h"
#include "record/total.h"

#include <assert.h>
#include <errno.h>
#include <locale.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *nowhere;

/* The first function, opened in each direction and as source lines. */
static void browse(struct profiler *profiler, const struct report *functions, int group)
{
	uint64_t id = functions->rows.n ? functions->rows.at->key.id : LINES_OF_UNKNOWN;
	struct line_report of_one = profiler_lines(profiler, group, id);

	for (enum tree_direction direction = TREE_CALLEES; direction <= TREE_FLAME; direction++)
		report_free(profiler_report(profiler, group, &(struct tree_query){ direction, 0, &id, 1, 0, false }));
	line_report_free(&of_one);
}

static void show_profile(struct profiler *profiler, struct html *html)
{
	struct profile_snapshot snapshot = profiler_snapshot(profiler, true);

	for (int group = 0; group < (int)snapshot.layout->groups.n; group++) {
		folded_stacks stacks = folded_list(profiler, group, 0);

		browse(profiler, snapshot.groups[group].report, group);
		folded_print_blocked(nowhere, &stacks, snapshot.interval_ns, "");
	}
	profile_print_json(nowhere, &snapshot);
	profile_print_text(nowhere, &snapshot, NULL);
	profile_snapshot_free(&snapshot);
	html_add_profile(html, profiler, 0);
}

/* Each is loaded twice, so that sums are tried too. */
static void show_profiles(const struct frame *frame, struct html *html)
{
	struct profiler *profiler = profiler_new(&(metric_defs){ 0 }, true);

	for (size_t i = 0; i < 2 * frame->profiles.n; i++) {
		profiler_load(profiler, frame, &frame->profiles.at[i / 2], NULL);
		profiler_tick(profiler, AGEING_KEEP);
	}
	if (profiler_layout(profiler))
		show_profile(profiler, html);
	profiler_close(profiler);
}

static void show_findings(const struct report *report)
{
	static rules built_in;
	struct hot_functions *functions = NULL;
	struct error error;

	if (!built_in.n)
		rules_load(&built_in, &error);
	hot_functions_add(&functions, report->frame);

	struct findings findings =
		findings_make(&(struct findings_request){ &built_in, report->frame, report->metrics, functions });

	findings_print(nowhere, &(struct findings_output){ &findings, functions, { .replay = "" } }, report, 80);
	findings_free(&findings);
	hot_functions_free(functions);
}

/* Whatever the reader lets through must be safe to show. Frees the frame. */
static void show_whole(struct frame *frame, const struct record_setup *setup)
{
	struct prometheus *exporter = prometheus_new();
	struct html *html = html_new((struct html_options){ 0 });
	metrics bound = { 0 };
	struct error error;

	metrics_bind(&bound, &setup->metrics, frame->layout, true, &error);
	for (enum view view = VIEW_PROCESS; view < VIEW_SYMBOL; view++) {
		struct report *report = report_build(frame, &bound, &(struct query){ .view = view, .fold = view % 2 });

		prometheus_add(exporter, report);
		if (view == VIEW_THREAD) {
			show_findings(report);
			html_add_interval(html, report);
			html_add_totals(html, report);
		}
		report_free(report);
	}
	show_profiles(frame, html);
	html_print(html, nowhere, setup->command_line, "fuzz", &frame->notices);
	html_free(html);
	prometheus_free(exporter);
	metrics_free(&bound);
	frame_unref(frame);
}

/* And so must a part of it: that of its first process. */
static void show(struct frame *frame, const struct record_setup *setup)
{
	pid_t pid = frame->tasks.n ? frame->tasks.at->id.pid : 1;
	struct settings settings = { .scope.pids = { &pid, 1, 1 } };
	struct layout *layout = narrow_layout(frame, &settings);
	bool found = false;

	struct family family = { 0 };

	family_add_frame(&family, frame, &settings);
	show_whole(narrow_frame(frame, &settings, &family, layout, true, &found), setup);
	family_free(&family);
	show_whole(frame, setup);
	layout_unref(layout);
}

static void read_all(struct record_reader *reader)
{
	struct frame *frame;
	struct error error;
	int result;

	while ((result = record_read(reader, &frame, &error)) > 0 || result == -EBADMSG)
		if (result > 0)
			show(frame, record_setup(reader));
}

static void read_in_all_ways(const char *path)
{
	struct record_reader *reader;
	struct error error;
	uint64_t time_ns;

	if (record_open(&reader, path, &error) < 0)
		return;
	read_all(reader);
	record_seek(reader, 0, &error);
	for (struct report *total; (total = record_read_total(reader, &time_ns));)
		report_free(total);
	record_seek(reader, record_time_before(reader, record_duration(reader) / 2), &error);
	read_all(reader);
	record_close(reader);
}

/* By itself, and as the first file of a folder. */
static void read_as_file(const uint8_t *data, size_t size)
{
	char *folder = mem_printf("%s/grouptop-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	char *path = mem_printf("%s/2026-12-30T031000Z.000001.rec", mkdtemp(folder));
	FILE *file = fopen(path, "we");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
	read_in_all_ways(path);
	read_in_all_ways(folder);
	unlink(path);
	rmdir(folder);
	free(path);
	free(folder);
}

/* What was accepted can be written, and then read again. */
static void check_round_trip(const struct frame *frame, const struct record_setup *setup)
{
	struct key_frame written = { 0 }, read = { 0 };
	struct record_setup setup_again = { 0 };
	bytes first = { 0 }, second = { 0 };

	payload_put(&first, frame, setup, &written);

	struct frame *again = payload_get(&first, &setup_again, &read);

	assert(again);
	payload_put(&second, again, &setup_again, &written);
	assert(first.n == second.n && memcmp(first.at, second.at, first.n) == 0);
	frame_unref(again);
	record_setup_free(&setup_again);
	key_frame_free(&written);
	key_frame_free(&read);
	vec_free(&first);
	vec_free(&second);
}

static void read_as_payloads(const uint8_t *data, size_t size)
{
	size_t key_size = MIN(wire_load(data, 2), size - 2);
	const bytes payloads[] = { { (uint8_t *)data + 2, key_size, 0 },
		                   { (uint8_t *)data + 2 + key_size, size - 2 - key_size, 0 } };
	struct record_setup setup = { 0 };
	struct key_frame key = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(payloads); i++) {
		struct frame *frame = payload_get(&payloads[i], i ? NULL : &setup, &key);

		if (!frame)
			break;
		check_round_trip(frame, &setup);
		show(frame, &setup);
	}
	file_label_get(&(struct cursor){ payloads[1].at, data + size, false });
	if (key.layout)
		report_free(total_get(&(struct cursor){ payloads[1].at, data + size, false }, key.layout));
	record_setup_free(&setup);
	key_frame_free(&key);
}

static enum sample_verdict is_of_even_thread(void *context, const struct sample_origin *origin)
{
	(void)context;
	return origin->tid % 2 ? SAMPLE_UNWANTED : SAMPLE_WANTED;
}

static void read_as_profile(const uint8_t *data, size_t size)
{
	struct layout *layout = layout_new();
	struct frame *whole = frame_new(layout, SOURCE_BPF), *part = frame_new(layout, SOURCE_BPF);
	struct html *html = html_new((struct html_options){ 0 });

	frame_add_profile(whole, data, size);
	profile_copy_part(part, whole->profiles.at, &(struct sample_filter){ .judge = is_of_even_thread },
	                  "even threads");
	show_profiles(whole, html);
	show_profiles(part, html);
	html_free(html);
	frame_unref(part);
	frame_unref(whole);
	layout_unref(layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!nowhere && (!setlocale(LC_CTYPE, "C.UTF-8") || !(nowhere = fopen("/dev/null", "we"))))
		abort();
	if (size <= 2 || memcmp(data, record_magic, 2) == 0)
		read_as_file(data, size);
	else if (wire_load(data, 2) == 0)
		read_as_profile(data + 2, size - 2);
	else
		read_as_payloads(data, size);
	return 0;
}
