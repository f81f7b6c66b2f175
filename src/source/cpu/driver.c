/* The per-CPU source: whole CPUs, with no word on who ran there. */
#include "source/driver.h"
#include "source/shared/percpu.h"

#include <errno.h>

struct cpu_source {
	struct source_context *context;
	struct percpu percpu;
};

static void note_refusal(struct cpu_source *source)
{
	const struct source_setup *setup = &source->context->setup;
	int refusal = 0;

	cpuset_each(cpu, &setup->machine->online) {
		if (source->percpu.cpus[cpu].counters) {
			refusal = 0;
			break;
		}
		refusal = refusal ?: source->percpu.cpus[cpu].failure;
	}
	source->context->refusal = refusal;
}

static int cpu_open(void **state, struct source_context *context, struct error *error)
{
	struct cpu_source *source = *state = mem_alloc(1, sizeof(*source));

	source->context = context;
	if (!context->forks)
		return error_set(error, EIO,
		                 "whole CPUs cannot be counted without /proc/stat, which says how busy they are\n"
		                 "  Mount /proc without subset=pid, or use --attribution bpf.");
	context->by_cpu = true;
	percpu_open(&source->percpu, &context->setup, false, &(struct cpuset){ 0 });
	context->started = source->percpu.started;
	note_refusal(source);
	return 0;
}

static void cpu_read(void *state, struct frame *frame)
{
	struct cpu_source *source = state;

	for (int cpu = 0; cpu < source->context->setup.machine->cpu_limit; cpu++)
		percpu_read(&source->percpu, frame, cpu, true);
	percpu_open_missing(&source->percpu);
	note_refusal(source);
	cpuset_each(cpu, &source->context->setup.machine->online)
		if (source->percpu.cpus[cpu].failure && !source->context->refusal)
			notices_add(&frame->notices, NOTICE_PROBLEM, "some CPUs are not counted: %s",
			            strerror(-source->percpu.cpus[cpu].failure));
}

static void cpu_rotate(void *state, const struct rotation_step *step)
{
	struct cpu_source *source = state;
	const struct source_setup *setup = &source->context->setup;

	cpuset_each(cpu, &setup->machine->online) {
		if (percpu_is_spared(&source->percpu, cpu))
			continue;
		for (size_t g = 0; step->splits && source->percpu.cpus[cpu].counters && g < setup->plan->groups.n; g++)
			counter_split(&source->percpu.cpus[cpu].counters[g], step->subinterval);
		percpu_rotate(&source->percpu, cpu, step);
	}
}

static void cpu_close(void *state)
{
	struct cpu_source *source = state;

	percpu_close(&source->percpu);
	free(source);
}

const struct driver cpu_driver = { .open = cpu_open, .read = cpu_read, .rotate = cpu_rotate, .close = cpu_close };
