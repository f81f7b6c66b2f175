/* Recordings: what goes in comes out, whatever happens to the bytes in between. */
#include "record/block.h"
#include "record/payload.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define FRAMES 40
#define LAYOUT_CHANGE 25
#define STEP_NS 1000

struct tape {
	struct frame *frames[FRAMES];
	size_t ends[FRAMES]; /* of each frame's block */
	bytes file;
	int fd;
	char *path;
};

/* Of every magnitude. */
static uint64_t any_number(unsigned short seed[3])
{
	uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint64_t)nrand48(seed);

	return bits >> nrand48(seed) % 64;
}

static struct layout *make_layout(int n_members)
{
	struct member member = { .name = "cycles", .canonical = "cycles", .unit = "", .scale = 0.25, .user = true };
	struct member members[] = { member, member, member };
	struct layout *layout = layout_new();

	layout->host = mem_strdup("host");
	layout->model = mem_strdup("model");
	layout->scope = mem_strdup("all processes");
	layout->n_types = 2;
	layout->types[0] = mem_strdup("big");
	layout->types[1] = mem_strdup("small");
	members[1].support[1] = SUPPORT_DENIED;
	members[1].meaning = "meaning";
	members[1].qualifier = "L2";
	members[1].hits_only = members[0].snapshot = true;
	layout_add_group(layout, "group", GROUP_CORE, members, n_members);
	return layout;
}

static struct frame *make_frame(struct layout *layout, int number)
{
	unsigned short seed[3] = { 1, 2, (unsigned short)number };
	struct frame *frame = frame_new(layout, SOURCE_BPF);

	frame->time_ns = (uint64_t)(number + 1) * STEP_NS;
	frame->interval_ns = STEP_NS;
	frame->wall_ns = 1700000000000000000 + frame->time_ns;
	for (int i = 0; i < number % 4; i++) {
		int tid = 1 + (int)(nrand48(seed) % 5), cpu = (int)(nrand48(seed) % 3) - 1;
		struct slice *slice =
			frame_add_slice(frame, (struct slice_key){ 2, 1, tid, cpu, (int8_t)cpu, 0, 0,
		                                                   (uint8_t)(tid % 3), 0, (uint32_t)(tid / 2) });

		slice->cpu_ns = any_number(seed);
		for (size_t word = 0; word < layout_words(layout); word++)
			((uint64_t *)slice_times(frame, slice))[word] = word == 3 ? COUNT_UNKNOWN : any_number(seed);
		snprintf(frame_add_task(frame, (struct task_id){ .pid = 1, .tid = tid })->name, TASK_NAME_SIZE,
		         "\xff\n long name %d", number % 3);
	}
	frame_add_cgroup(frame, 2, number % 5 ? "/a" : "/renamed")->parent = 1;
	frame_add_cgroup(frame, 1, "/")->throttled_ns = any_number(seed);
	for (int cpu = 0; cpu < 2; cpu++)
		*vec_push(&frame->cpus) = (struct frame_cpu){ { cpu, cpu, cpu, 0, -1, 0 }, any_number(seed) };
	notices_add(&frame->notices, NOTICE_PROBLEM, "notice %d", number / 3);
	return frame;
}

static void assert_same_frame(const struct frame *a, const struct frame *b)
{
	assert_true(layout_equal(a->layout, b->layout));
	assert_string_equal(a->layout->members.at[1].meaning, b->layout->members.at[1].meaning);
	assert_string_equal(a->layout->members.at[1].qualifier, b->layout->members.at[1].qualifier);
	assert_true(b->layout->members.at[1].hits_only && b->layout->members.at[0].snapshot);
	assert_true(a->source == b->source && a->time_ns == b->time_ns && a->interval_ns == b->interval_ns);
	assert_true(a->wall_ns == b->wall_ns && a->slices.n == b->slices.n && a->tasks.n == b->tasks.n);
	assert_true(a->cgroups.n == b->cgroups.n && a->cpus.n == b->cpus.n && a->notices.n == b->notices.n);
	assert_memory_equal(a->slices.at, b->slices.at, a->slices.n * sizeof(struct slice));
	assert_memory_equal(a->words, b->words, a->slices.n * layout_words(a->layout) * sizeof(uint64_t));
	assert_memory_equal(a->cpus.at, b->cpus.at, a->cpus.n * sizeof(struct frame_cpu));
	for (size_t i = 0; i < a->tasks.n; i++) {
		assert_int_equal(a->tasks.at[i].id.tid, b->tasks.at[i].id.tid);
		assert_string_equal(a->tasks.at[i].name, b->tasks.at[i].name);
	}
	for (size_t i = 0; i < a->cgroups.n; i++) {
		assert_memory_equal(&a->cgroups.at[i], &b->cgroups.at[i], offsetof(struct frame_cgroup, path));
		assert_string_equal(a->cgroups.at[i].path, b->cgroups.at[i].path);
	}
	assert_string_equal(a->notices.at[0].text, b->notices.at[0].text);
}

static int record_tape(void **state)
{
	struct tape *tape = *state = mem_alloc(1, sizeof(*tape));
	struct layout *layouts[] = { make_layout(2), make_layout(3) };
	struct record_setup setup = { .view = VIEW_CGROUP, .interval_ns = STEP_NS };
	struct record_writer *writer;
	struct error error;

	tape->fd = memfd_create("tape", 0);
	tape->path = mem_printf("/proc/self/fd/%d", tape->fd);
	assert_int_equal(record_create(&writer, tape->path, true, &error), 0);
	assert_int_equal(metric_defs_parse(&setup.metrics, "twice=2*cycles", &error), 0);
	record_set_setup(writer, &setup);
	for (int i = 0; i < FRAMES; i++) {
		tape->frames[i] = make_frame(layouts[i >= LAYOUT_CHANGE], i);
		assert_int_equal(record_write(writer, tape->frames[i], &error), 0);
		tape->ends[i] = (size_t)lseek(tape->fd, 0, SEEK_END);
	}
	assert_int_equal(record_finish(writer, &error), 0);

	size_t size = (size_t)lseek(tape->fd, 0, SEEK_END);

	tape->file.n = (size_t)pread(tape->fd, bytes_reserve(&tape->file, size), size, 0);
	record_setup_free(&setup);
	layout_unref(layouts[0]);
	layout_unref(layouts[1]);
	return 0;
}

static int free_tape(void **state)
{
	struct tape *tape = *state;

	for (int i = 0; i < FRAMES; i++)
		frame_unref(tape->frames[i]);
	close(tape->fd);
	vec_free(&tape->file);
	free(tape->path);
	free(tape);
	return 0;
}

/* The file becomes the tape, less the bytes from `from` up to `to`. */
static void splice_out(const struct tape *tape, size_t from, size_t to)
{
	assert_int_equal(ftruncate(tape->fd, 0), 0);
	assert_int_equal(pwrite(tape->fd, tape->file.at, from, 0), from);
	assert_int_equal(pwrite(tape->fd, tape->file.at + to, tape->file.n - to, (off_t)from), tape->file.n - to);
}

struct outcome {
	uint64_t seen; /* a bit for each frame, all checked against what was written */
	int reports, last;
};

static void read_on(const struct tape *tape, struct record_reader *reader, struct outcome *outcome)
{
	struct frame *frame;
	struct error error;

	while ((outcome->last = record_read(reader, &frame, &error)) > 0 || outcome->last == -EBADMSG) {
		outcome->reports += outcome->last < 0;
		if (outcome->last < 0)
			continue;

		uint64_t number = frame->time_ns / STEP_NS - 1;

		assert_in_range(number, 0, FRAMES - 1);
		assert_int_equal(outcome->seen >> number, 0);
		assert_same_frame(frame, tape->frames[number]);
		outcome->seen |= UINT64_C(1) << number;
		frame_unref(frame);
	}
}

static struct outcome read_file(const struct tape *tape)
{
	struct outcome outcome = { 0 };
	struct record_reader *reader;
	struct error error;

	outcome.last = record_open(&reader, tape->path, &error);
	if (outcome.last == 0)
		read_on(tape, reader, &outcome);
	record_close(reader);
	return outcome;
}

/* Frames from `first` up to `end`, as bits. */
static uint64_t stretch(int first, int end)
{
	return (UINT64_C(1) << end) - (UINT64_C(1) << first);
}

static int whole_frames(const struct tape *tape, size_t size)
{
	int n = 0;

	while (n < FRAMES && tape->ends[n] <= size)
		n++;
	return n;
}

/* Up to the next key frame. Those are 0, 16 and the one at the change of layout. */
static uint64_t lost_with(int frame)
{
	if (frame < 16)
		return stretch(frame, 16);
	return stretch(frame, frame < LAYOUT_CHANGE ? LAYOUT_CHANGE : FRAMES);
}

static void a_cut_at_any_byte_keeps_every_whole_frame(void **state)
{
	struct tape *tape = *state;

	for (size_t size = 0; size <= tape->file.n; size++) {
		splice_out(tape, size, tape->file.n);

		struct outcome outcome = read_file(tape);

		assert_int_equal(outcome.seen, stretch(0, whole_frames(tape, size)));
		assert_int_equal(outcome.last, size < PREAMBLE_SIZE ? -EPROTO : 0);
		assert_int_equal(outcome.reports, size >= PREAMBLE_SIZE && size < tape->file.n);
	}
}

static void damage_to_any_byte_is_reported_once_and_never_shown(void **state)
{
	struct tape *tape = *state;

	for (size_t at = PREAMBLE_SIZE; at < tape->file.n; at++) {
		if (at % 2) {
			splice_out(tape, at, at + 1);
		} else {
			tape->file.at[at] ^= (uint8_t)(1 << at / 2 % 8);
			splice_out(tape, 0, 0);
			tape->file.at[at] ^= (uint8_t)(1 << at / 2 % 8);
		}

		struct outcome outcome = read_file(tape);

		assert_int_equal(outcome.seen, stretch(0, FRAMES) & ~lost_with(whole_frames(tape, at)));
		assert_int_equal(outcome.reports, 1);
	}
}

static void a_frame_taken_out_whole_is_missed(void **state)
{
	struct tape *tape = *state;

	for (int frame = 1; frame < FRAMES; frame++) {
		splice_out(tape, tape->ends[frame - 1], tape->ends[frame]);

		struct outcome outcome = read_file(tape);

		assert_int_equal(outcome.seen, stretch(0, FRAMES) & ~lost_with(frame));
		assert_int_equal(outcome.reports, 1);
	}
}

static void a_stream_gives_each_frame_with_its_last_byte(void **state)
{
	struct tape *tape = *state;
	struct outcome outcome = { 0 };
	struct record_reader *reader;
	struct error error;
	int ends[2];

	assert_int_equal(pipe(ends), 0);

	char *path = mem_printf("/proc/self/fd/%d", ends[0]);

	assert_int_equal(record_open(&reader, path, &error), 0);
	for (size_t sent = 0; sent < tape->file.n; sent++) {
		read_on(tape, reader, &outcome);
		assert_int_equal(outcome.last, -EAGAIN);
		assert_int_equal(outcome.seen, stretch(0, whole_frames(tape, sent)));
		assert_int_equal(write(ends[1], tape->file.at + sent, 1), 1);
	}
	close(ends[1]);
	read_on(tape, reader, &outcome);
	assert_true(outcome.last == 0 && outcome.reports == 0);
	assert_int_equal(record_seek(reader, 0, &error), -ESPIPE);
	assert_int_equal(record_setup(reader)->view, VIEW_CGROUP);
	assert_string_equal(record_setup(reader)->metrics.at[0].formula, "2*cycles");
	record_close(reader);
	close(ends[0]);
	free(path);
}

static void seeking_finds_every_frame_even_in_a_cut_file(void **state)
{
	struct tape *tape = *state;

	for (int frames = FRAMES; frames > 0; frames -= 13) {
		struct record_reader *reader;
		struct error error;

		splice_out(tape, MIN(tape->ends[frames - 1] + BLOCK_HEADER_SIZE + 1, tape->file.n - 1), tape->file.n);
		assert_int_equal(record_open(&reader, tape->path, &error), 0);
		assert_int_equal(record_duration(reader), frames * STEP_NS);
		for (int i = 0; i < 2 * (FRAMES + 3); i++) {
			int wanted = i * 17 % (FRAMES + 3);
			struct outcome outcome = { 0 };

			assert_int_equal(record_seek(reader, (uint64_t)(wanted + 1) * STEP_NS - i % 2, &error), 0);
			read_on(tape, reader, &outcome);
			assert_int_equal(outcome.seen, stretch(MIN(wanted, frames - 1), frames));
			assert_int_equal(outcome.reports, 1);
		}
		record_close(reader);
	}
}

/* A field that a file could hold anything in. Past the last, nothing is spoilt. */
static bool spoil(struct frame *frame, size_t how)
{
	struct slice_key *slice = &frame->slices.at[0].key;
	struct member *member = &frame->layout->members.at[0];
	const struct {
		void *field;
		const void *value;
		size_t size;
	} faults[] = {
#define FAULT(field, value) { &(field), (__typeof__(field)[]){ value }, sizeof(field) }
		FAULT(slice->type, 2),
		FAULT(slice->cpu, CPUS_MAX),
		FAULT(slice->kind, SLICE_UNCORE + 1),
		FAULT(frame->slices.at[1].key, *slice),
		FAULT(frame->cgroups.at[1].parent, 2),
		FAULT(frame->cpus.at[1].place.cpu, 0),
		FAULT(frame->cpus.at[1].place.type, TYPE_ALL),
		FAULT(frame->source, SOURCE_PERF + 1),
		FAULT(frame->notices.at[0].level, NOTICE_PROBLEM + 1),
		FAULT(member->support[0], SUPPORT_DENIED + 1),
		FAULT(member->scale, NAN),
	};

	if (how < ARRAY_SIZE(faults))
		memcpy(faults[how].field, faults[how].value, faults[how].size);
	return how < ARRAY_SIZE(faults);
}

static void nonsense_with_a_good_checksum_is_refused(void **state)
{
	bool spoilt = true;

	(void)state;
	for (size_t how = 0; spoilt; how++) {
		struct layout *layout = make_layout(2);
		struct frame *frame = make_frame(layout, 3), *read;
		struct record_setup setup = { 0 };
		struct key_frame key = { 0 };
		bytes payload = { 0 };

		spoilt = spoil(frame, how);
		payload_put(&payload, frame, &setup, &key);
		read = payload_get(&payload, &setup, &key);
		assert_int_equal(read == NULL, spoilt);
		frame_unref(read);
		frame_unref(frame);
		layout_unref(layout);
		key_frame_free(&key);
		vec_free(&payload);
	}
}

static void parts_from_a_later_release_are_skipped_unless_cut(void **state)
{
	struct layout *layout = make_layout(2);
	struct frame *frame = make_frame(layout, 3);
	struct record_setup setup = { 0 };
	struct key_frame key = { 0 };
	bytes payload = { 0 }, part = { 0 };

	(void)state;
	payload_put(&payload, frame, &setup, &key);
	wire_put_text(&part, "from the future");
	wire_put_part(&payload, 1000, &part);

	struct frame *read = payload_get(&payload, &setup, &key);

	assert_non_null(read);
	read->time_ns = frame->time_ns;
	assert_same_frame(frame, read);
	payload.n--;
	assert_null(payload_get(&payload, &setup, &key));
	frame_unref(read);
	frame_unref(frame);
	layout_unref(layout);
	key_frame_free(&key);
	vec_free(&payload);
}

/* Within a tenth of `typical`, either way. */
static uint64_t about(unsigned short seed[3], double typical)
{
	return (uint64_t)(typical * (0.9 + 0.2 * erand48(seed)));
}

/* Hardware counts are noisier than any that a test can measure. A line of CSV, one for each member, is 100 bytes. */
static void noisy_counts_take_a_tenth_of_their_csv(void **state)
{
	const struct tape *tape = *state;
	const int threads = 200, frames = 32, members = 3;
	unsigned short seed[3] = { 0 };
	struct layout *layout = make_layout(members);
	struct record_writer *writer;
	struct error error;

	assert_int_equal(record_create(&writer, tape->path, true, &error), 0);
	for (int i = 0; i < frames; i++) {
		struct frame *frame = frame_new(layout, SOURCE_BPF);

		for (int tid = 1; tid <= threads; tid++) {
			struct slice *slice = frame_add_slice(
				frame, (struct slice_key){ 0, 1, tid, (int)(nrand48(seed) % 64), 0, 0, 0, 0, 0, 0 });
			uint64_t ns = slice->cpu_ns = about(seed, 3e8);

			*slice_times(frame, slice) = (struct group_time){ ns, ns - about(seed, 1000) };
			for (int member = 0; member < members; member++)
				slice_counts(frame, slice)[member] = about(seed, (double)ns * 3 / (member + 1));
			snprintf(frame_add_task(frame, (struct task_id){ .pid = 1, .tid = tid })->name, TASK_NAME_SIZE,
			         "worker-%d", tid % 1000);
		}
		assert_int_equal(record_write(writer, frame, &error), 0);
		frame_unref(frame);
	}
	assert_int_equal(record_finish(writer, &error), 0);
	assert_in_range(lseek(tape->fd, 0, SEEK_END) / frames / threads, 1, members * 100 / 10);
	layout_unref(layout);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_frame),
		cmocka_unit_test(damage_to_any_byte_is_reported_once_and_never_shown),
		cmocka_unit_test(a_frame_taken_out_whole_is_missed),
		cmocka_unit_test(a_stream_gives_each_frame_with_its_last_byte),
		cmocka_unit_test(seeking_finds_every_frame_even_in_a_cut_file),
		cmocka_unit_test(parts_from_a_later_release_are_skipped_unless_cut),
		cmocka_unit_test(nonsense_with_a_good_checksum_is_refused),
		cmocka_unit_test(noisy_counts_take_a_tenth_of_their_csv),
	};

	return cmocka_run_group_tests(tests, record_tape, free_tape);
}
