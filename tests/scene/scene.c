/*
 * scene FILE: writes a recording with exactly the numbers given on stdin, so that tests can expect exact screens.
 * tests/e2e/scenes.py writes the input: a line for each item, of a word and then decimal numbers and x-led hex strings.
 */
#include "record/record.h"

#include <stdio.h>

struct scene {
	struct record_writer *writer;
	struct record_setup setup;
	struct layout *layout;
	struct frame *frame;
	char *rest;
	strings texts; /* those of the line */
	struct error error;
};

static const char *word(struct scene *scene)
{
	return strsep(&scene->rest, " \n") ?: "x";
}

static uint64_t number(struct scene *scene)
{
	return strtoull(word(scene), NULL, 10);
}

static char *text(struct scene *scene)
{
	const char *hex = word(scene) + 1;
	char *bytes = *vec_push(&scene->texts) = mem_alloc(strlen(hex) / 2 + 1, 1);

	for (size_t i = 0; i < strlen(hex) / 2; i++)
		bytes[i] = (char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return bytes;
}

static void take_machine(struct scene *scene)
{
	scene->layout->host = mem_strdup(text(scene));
	scene->layout->model = mem_strdup("model");
	scene->layout->scope = mem_strdup(text(scene));
	for (uint64_t n = number(scene); n > 0; n--)
		scene->layout->types[scene->layout->n_types++] = mem_strdup(text(scene));
}

static void take_group(struct scene *scene)
{
	const char *name = text(scene);
	enum group_kind kind = number(scene);
	int n = (int)number(scene);
	struct member *members = mem_alloc((size_t)n, sizeof(*members));

	for (struct member *member = members; member < members + n; member++) {
		*member = (struct member){ .name = text(scene), .scale = 1, .user = true };
		member->canonical = member->name;
		member->unit = text(scene);
		member->kernel = number(scene);
		member->unknown_kind = number(scene);
		if (member->unknown_kind)
			member->kind = strstr(member->name, "_max") ? MEMBER_UNKNOWN_MAXIMUM : MEMBER_UNKNOWN_AMOUNT;
		for (int type = 0; type < scene->layout->n_types; type++)
			member->support[type] = number(scene);
	}
	layout_add_group(scene->layout, name, kind, members, n);
	free(members);
}

static void take_metric(struct scene *scene)
{
	metric_defs_parse(&scene->setup.metrics, text(scene), &scene->error);
}

static void take_frame(struct scene *scene)
{
	scene->frame = frame_new(scene->layout, number(scene));
	scene->frame->time_ns = number(scene);
	scene->frame->wall_ns = number(scene);
	scene->frame->interval_ns = scene->setup.interval_ns = number(scene);
}

static void take_cpu(struct scene *scene)
{
	struct frame_cpu *cpu = vec_push(&scene->frame->cpus);
	int32_t *fields[] = { &cpu->place.cpu, &cpu->place.type, &cpu->place.core,
		              &cpu->place.llc, &cpu->place.node, &cpu->place.socket };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = (int32_t)number(scene);
	cpu->busy_ns = number(scene);
}

static void take_cgroup(struct scene *scene)
{
	uint64_t id = number(scene);
	struct frame_cgroup *cgroup = frame_add_cgroup(scene->frame, id, text(scene));

	cgroup->parent = number(scene);
	cgroup->throttled_ns = number(scene);
}

static void take_task(struct scene *scene)
{
	int32_t pid = (int32_t)number(scene);
	struct task *task = frame_add_task(scene->frame, (struct task_id){ .pid = pid, .tid = (int32_t)number(scene) });

	task->ppid = (int32_t)number(scene);
	task->inner_id = (int32_t)number(scene);
	task->exited = number(scene);
	snprintf(task->name, sizeof(task->name), "%s", text(scene));
}

static void take_slice(struct scene *scene)
{
	struct slice_key key = { .kind = (uint8_t)number(scene) };

	key.flags = (uint16_t)number(scene);
	key.pid = (int32_t)number(scene);
	key.tid = (int32_t)number(scene);
	key.cpu = (int32_t)number(scene);
	key.type = (int8_t)number(scene);
	key.cgroup = number(scene);

	struct slice *slice = frame_add_slice(scene->frame, key);
	uint64_t *words = (uint64_t *)slice_times(scene->frame, slice);

	slice->cpu_ns = number(scene);
	for (size_t i = 0; i < layout_words(scene->layout); i++)
		words[i] = number(scene);
}

static void take_notice(struct scene *scene)
{
	enum notice_level level = number(scene);

	notices_add(&scene->frame->notices, level, "%s", text(scene));
}

static void take_end(struct scene *scene)
{
	if (scene->frame->time_ns == scene->frame->interval_ns)
		record_set_setup(scene->writer, &scene->setup);
	record_write(scene->writer, scene->frame, &scene->error);
	frame_unref(scene->frame);
}

static void take_line(struct scene *scene)
{
	static const struct {
		const char *word;
		void (*take)(struct scene *scene);
	} kinds[] = { { "machine", take_machine }, { "group", take_group }, { "metric", take_metric },
		      { "frame", take_frame },     { "cpu", take_cpu },     { "cgroup", take_cgroup },
		      { "task", take_task },       { "slice", take_slice }, { "notice", take_notice },
		      { "end", take_end } };
	const char *first = word(scene);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(first, kinds[i].word) == 0)
			kinds[i].take(scene);
	strings_free(&scene->texts);
}

int main(int argc, char **argv)
{
	struct scene scene = { .layout = layout_new() };
	char *line = NULL;
	size_t room = 0;

	if (record_create(&scene.writer, argc > 1 ? argv[1] : "-", true, &scene.error) == 0) {
		while (!*scene.error.text && getline(&line, &room, stdin) > 0) {
			scene.rest = line;
			take_line(&scene);
		}
		record_finish(scene.writer, &scene.error);
	}
	free(line);
	record_setup_free(&scene.setup);
	layout_unref(scene.layout);
	fputs(scene.error.text, stderr);
	return *scene.error.text != '\0';
}
