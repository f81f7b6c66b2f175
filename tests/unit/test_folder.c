/* A folder of recordings through all that happens to clocks and files in a month, which the frames here make up. */
#include "base/clock.h"
#include "base/file.h"
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define MINUTE (60 * NS_PER_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEW_YEAR (UINT64_C(1798761600) * NS_PER_SECOND)

/* A machine, whose recorder writes an interval a minute. Each has its number as its CPU time. */
struct machine_state {
	char *path;
	struct layout *layout;
	struct folder_limits limits;
	struct record_writer *writer;
	uint64_t boot, boot_ns, wall_ns, run_ns, written;
};

struct seen {
	uint64_t number, time_ns, wall_ns;
	char notice[160];
};

struct replayed {
	VEC(struct seen) frames;
	int reports;
};

static void start_recorder(struct machine_state *machine)
{
	struct error error;

	assert_int_equal(record_create_folder(&machine->writer, machine->path, machine->limits, &error), 0);
	record_set_setup(machine->writer, &(struct record_setup){ .interval_ns = MINUTE });
	machine->run_ns = 0;
}

static void stop_recorder(struct machine_state *machine)
{
	struct error error;

	if (machine->writer)
		assert_int_equal(record_finish(machine->writer, &error), 0);
	machine->writer = NULL;
}

static void let_pass(struct machine_state *machine, uint64_t ns)
{
	machine->boot_ns += ns;
	machine->wall_ns += ns;
}

static void reboot_after(struct machine_state *machine, uint64_t ns)
{
	stop_recorder(machine);
	machine->boot++;
	machine->boot_ns = MINUTE;
	machine->wall_ns += ns;
	start_recorder(machine);
}

static void record_minutes(struct machine_state *machine, int n)
{
	struct error error;

	while (n--) {
		struct frame *frame = frame_new(machine->layout, SOURCE_BPF);

		let_pass(machine, MINUTE);
		frame->time_ns = machine->run_ns += frame->interval_ns = MINUTE;
		frame->wall_ns = machine->wall_ns;
		frame->boot = machine->boot;
		frame->boot_ns = machine->boot_ns;
		frame_add_slice(frame, task_slice((struct task_id){ .pid = 7, .tid = 7 }))->cpu_ns = ++machine->written;
		assert_int_equal(record_write(machine->writer, frame, &error), 0);
		frame_unref(frame);
	}
}

static int set_up(void **state)
{
	struct machine_state *machine = *state = mem_alloc(1, sizeof(*machine));
	struct member member = { .name = "cycles", .canonical = "cycles", .unit = "", .scale = 1 };

	*machine = (struct machine_state){ .path = mem_printf("%s/folder-XXXXXX", getenv("TMPDIR") ?: "/tmp"),
		                           .layout = layout_new(),
		                           .limits = { 1000 * DAY, UINT64_MAX },
		                           .boot = 1,
		                           .boot_ns = HOUR,
		                           .wall_ns = NEW_YEAR };
	assert_non_null(mkdtemp(machine->path));
	machine->layout->host = mem_strdup("host");
	machine->layout->model = mem_strdup("model");
	machine->layout->scope = mem_strdup("all processes");
	machine->layout->types[machine->layout->n_types++] = mem_strdup("cpu");
	layout_add_group(machine->layout, "group", GROUP_CORE, &member, 1);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int tear_down(void **state)
{
	struct machine_state *machine = *state;

	stop_recorder(machine);
	nftw(machine->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	layout_unref(machine->layout);
	free(machine->path);
	free(machine);
	return 0;
}

static struct record_reader *open_folder(const struct machine_state *machine)
{
	struct record_reader *reader;
	struct error error;

	assert_int_equal(record_open(&reader, machine->path, &error), 0);
	return reader;
}

static struct replayed read_on(struct record_reader *reader)
{
	struct replayed all = { 0 };
	struct frame *frame;
	struct error error;
	int status;

	while ((status = record_read(reader, &frame, &error)) != 0) {
		assert_true(status == 1 || status == -EBADMSG);
		all.reports += status < 0;
		if (status < 0)
			continue;
		assert_true(!all.frames.n || frame->time_ns >= all.frames.at[all.frames.n - 1].time_ns + MINUTE);

		struct seen *seen = vec_push(&all.frames);

		*seen = (struct seen){ frame->slices.at[0].cpu_ns, frame->time_ns, frame->wall_ns, "" };
		snprintf(seen->notice, sizeof(seen->notice), "%s", frame->notices.n ? frame->notices.at[0].text : "");
		frame_unref(frame);
	}
	return all;
}

static struct replayed replay(const struct machine_state *machine)
{
	struct record_reader *reader = open_folder(machine);
	struct replayed all = read_on(reader);

	record_close(reader);
	return all;
}

static uint64_t gap_before(const struct replayed *all, size_t at)
{
	return all->frames.at[at].time_ns - all->frames.at[at - 1].time_ns - MINUTE;
}

static char *path_of_file(const struct machine_state *machine, size_t place)
{
	strings names = folder_list(AT_FDCWD, machine->path);
	char *path = mem_printf("%s/%s", machine->path, names.at[place]);

	strings_free(&names);
	return path;
}

/* 90 intervals before each event, and 90 after the last. */
static void live_through_it_all(struct machine_state *machine)
{
	start_recorder(machine);
	record_minutes(machine, 90);
	stop_recorder(machine);
	let_pass(machine, 10 * MINUTE);
	start_recorder(machine);
	record_minutes(machine, 90);
	machine->wall_ns -= HOUR;
	record_minutes(machine, 90);
	let_pass(machine, 8 * HOUR);
	record_minutes(machine, 90);
	reboot_after(machine, 5 * MINUTE);
	record_minutes(machine, 90);
	machine->wall_ns -= 2 * DAY;
	reboot_after(machine, 0);
	record_minutes(machine, 90);
}

static void each_gap_has_its_length_and_its_cause(void **state)
{
	static const struct {
		uint64_t gap_ns;
		const char *notice;
	} events[] = {
		{ 10 * MINUTE, "nothing was recorded for 10 min before this interval: the recorder was not running" },
		{ 0, "the clock was set back by 60 min" },
		{ 8 * HOUR, "nothing was recorded for 8.0 h before this interval: the machine was suspended" },
		{ 5 * MINUTE, "nothing was recorded for 5 min before this interval: the machine was restarted" },
		{ MINUTE, "nothing was recorded for 60.0 s before this interval: the machine was restarted" },
	};

	live_through_it_all(*state);

	struct replayed all = replay(*state);

	assert_true(all.frames.n == 540 && all.reports == 0);
	for (size_t i = 1; i < all.frames.n; i++) {
		const char *notice = i % 90 ? "" : events[i / 90 - 1].notice;

		assert_int_equal(all.frames.at[i].number, i + 1);
		assert_int_equal(gap_before(&all, i), i % 90 ? 0 : events[i / 90 - 1].gap_ns);
		assert_memory_equal(all.frames.at[i].notice, notice, strlen(notice) ?: 1);
	}
	vec_free(&all.frames);
}

static void every_interval_is_found_by_its_time_and_by_its_time_of_day(void **state)
{
	live_through_it_all(*state);

	struct replayed all = replay(*state);
	struct record_reader *reader = open_folder(*state);
	struct error error;

	assert_int_equal(record_duration(reader), all.frames.at[all.frames.n - 1].time_ns);
	for (size_t step = 0; step < all.frames.n; step++) {
		size_t i = step * 7 % all.frames.n;
		const struct seen *wanted = &all.frames.at[i];
		uint64_t before_ns = i ? wanted[-1].time_ns : 0, middle_ns = wanted->time_ns - MINUTE / 2;
		uint64_t wall_ns = wanted->wall_ns - MINUTE / 2;
		struct frame *frame;

		assert_int_equal(record_time_before(reader, wanted->time_ns), before_ns);
		assert_int_equal(record_seek(reader, step % 2 ? before_ns + 1 : wanted->time_ns, &error), 0);
		assert_int_equal(record_read(reader, &frame, &error), 1);
		assert_int_equal(frame->slices.at[0].cpu_ns, wanted->number);
		frame_unref(frame);
		assert_int_equal(record_wall_at(reader, middle_ns), wall_ns);
		assert_in_range((uint64_t)record_time_at(reader, (double)wall_ns, (double)middle_ns),
		                middle_ns - NS_PER_MS, middle_ns + NS_PER_MS);
	}
	record_close(reader);
	vec_free(&all.frames);
}

static void a_reader_follows_the_recorder_from_file_to_file(void **state)
{
	struct machine_state *machine = *state;

	start_recorder(machine);
	record_minutes(machine, 1);

	struct record_reader *reader = open_folder(machine);

	for (uint64_t number = 1; number < 150; number++) {
		assert_true(record_look_again(reader));

		struct replayed more = read_on(reader);

		assert_true(more.frames.n == 1 && more.reports == 0 && more.frames.at[0].number == number);
		assert_int_equal(record_duration(reader), number * MINUTE);
		vec_free(&more.frames);
		record_minutes(machine, 1);
	}
	stop_recorder(machine);
	assert_false(record_look_again(reader));
	record_close(reader);
}

static void assert_kept(const struct machine_state *machine, uint64_t least, uint64_t most)
{
	struct replayed all = replay(machine);

	assert_in_range(all.frames.n, least, most);
	assert_true(all.reports == 0 && all.frames.n && all.frames.at[0].number + all.frames.n - 1 == machine->written);
	vec_free(&all.frames);
}

static void what_is_older_than_it_keeps_goes_a_file_at_a_time(void **state)
{
	struct machine_state *machine = *state;

	machine->limits.ns = 4 * HOUR;
	start_recorder(machine);
	record_minutes(machine, 600);
	assert_kept(machine, 240, 240 + 15);
	reboot_after(machine, DAY);
	record_minutes(machine, 1);
	assert_kept(machine, 1, 1);
}

static void a_file_that_was_put_in_the_place_of_one_stays(void **state)
{
	struct machine_state *machine = *state;

	machine->limits.ns = 16 * HOUR + 30 * MINUTE;
	start_recorder(machine);
	record_minutes(machine, 17 * 60 + 10);

	char *oldest = path_of_file(machine, 0), *second = path_of_file(machine, 1);

	assert_int_equal(truncate(oldest, 0), 0);
	record_minutes(machine, 90);
	assert_true(access(oldest, F_OK) == 0 && access(second, F_OK) < 0);
	free(oldest);
	free(second);
}

static void a_wrong_clock_deletes_nothing(void **state)
{
	struct machine_state *machine = *state;

	machine->limits.ns = DAY;
	start_recorder(machine);
	record_minutes(machine, 100);
	machine->wall_ns += 3650 * DAY;
	record_minutes(machine, 100);
	machine->wall_ns -= 3650 * DAY;
	record_minutes(machine, 100);
	assert_kept(machine, 300, 300);

	uint64_t right_ns = machine->wall_ns;

	machine->wall_ns = 0;
	reboot_after(machine, MINUTE);
	record_minutes(machine, 10);
	machine->wall_ns = right_ns;
	reboot_after(machine, HOUR);
	record_minutes(machine, 10);
	assert_kept(machine, 320, 320);
}

static void assert_replays(const struct machine_state *machine, size_t frames, int reports)
{
	struct replayed all = replay(machine);

	assert_int_equal(all.frames.n, frames);
	assert_int_equal(all.reports, reports);
	vec_free(&all.frames);
}

static void damage_to_a_file_costs_only_the_intervals_near_it(void **state)
{
	struct machine_state *machine = *state;
	uint8_t zeros[200] = { 0 };

	start_recorder(machine);
	record_minutes(machine, 180);
	stop_recorder(machine);

	char *second = path_of_file(machine, 1);
	int fd = open(second, O_WRONLY | O_CLOEXEC);

	assert_int_equal(write(fd, zeros, sizeof(zeros)), sizeof(zeros));
	assert_replays(machine, 180 - 16, 1);
	assert_int_equal(ftruncate(fd, 100), 0);
	assert_replays(machine, 120, 2);
	assert_int_equal(unlink(second), 0);
	assert_replays(machine, 120, 1);
	close(fd);
	free(second);
}

static void a_write_that_was_cut_short_by_a_kill_is_no_damage(void **state)
{
	struct machine_state *machine = *state;

	start_recorder(machine);
	record_minutes(machine, 2);

	char *path = path_of_file(machine, 0);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	off_t whole = lseek(fd, 0, SEEK_END);

	record_minutes(machine, 1);

	off_t size = lseek(fd, 0, SEEK_END);

	stop_recorder(machine);
	while (size-- > whole) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_replays(machine, 2, 0);
	}
	start_recorder(machine);
	record_minutes(machine, 1);
	assert_replays(machine, 3, 0);
	close(fd);
	free(path);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_gap_has_its_length_and_its_cause),
		TEST(every_interval_is_found_by_its_time_and_by_its_time_of_day),
		TEST(a_reader_follows_the_recorder_from_file_to_file),
		TEST(what_is_older_than_it_keeps_goes_a_file_at_a_time),
		TEST(a_file_that_was_put_in_the_place_of_one_stays),
		TEST(a_wrong_clock_deletes_nothing),
		TEST(damage_to_a_file_costs_only_the_intervals_near_it),
		TEST(a_write_that_was_cut_short_by_a_kill_is_no_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
