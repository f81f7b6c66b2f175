/* The BPF source: per-CPU groups, whose changes a program on sched_switch puts on threads and cgroups. */
#include "source/driver.h"

#if HAVE_BPF

#include "base/clock.h"
#include "machine/procfs.h"
#include "source/bpf/cpus.h"
#include "source/bpf/helpers.h"
#include "source/bpf/offsets.h"
#include "source/bpf/waits.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reading a name for each would hold up the first table. Further threads are listed once they run. */
#define IDLE_THREADS_LISTED 4096
/* The quickest of some batches, since any may be interrupted. */
#define CALL_BATCHES 5
#define CALLS_PER_BATCH 20
/* The work for a call that is followed, against that for one which is not. */
#define FOLLOWED_CALL_FACTOR 2

static bool needs_reading(const struct plan_group *group, int type, int member)
{
	const struct plan_instance *instance = group->kind == GROUP_UNCORE ? NULL : plan_instance_on(group, type);

	for (size_t i = 0; instance && i < instance->slots.n; i++)
		if (instance->slots.at[i].member == member)
			return !is_sum(instance, member);
	return false;
}

/* One that is no member takes the next number. */
static int number_witness(const struct plan_group *group, int type, const int *members, int *next)
{
	const struct plan_instance *instance = group->kind == GROUP_CORE ? plan_instance_on(group, type) : NULL;

	for (size_t i = 0; instance && i < instance->slots.n; i++)
		if (instance->slots.at[i].is_witness)
			return instance->slots.at[i].member < 0 ? (*next)++ : members[instance->slots.at[i].member];
	return -1;
}

/* Each core type numbers its own from 0, so that none reads what only another has. */
static void number_counters(struct bpf_source *source)
{
	const struct layout *layout = source->context->setup.layout;

	source->of_member = mem_alloc((size_t)layout->n_types * layout->members.n, sizeof(int));
	source->of_witness = mem_alloc((size_t)layout->n_types * layout->groups.n, sizeof(int));
	source->of_clock = mem_alloc(layout->groups.n, sizeof(int));
	for (int type = 0; type < layout->n_types; type++) {
		int *number = counters_on(source, type), n = 0;

		vec_each(group, &source->context->setup.plan->groups)
			for (int member = 0; member < (int)group->members.n; member++)
				*number++ = needs_reading(group, type, member) ? n++ : -1;
		for (size_t g = 0; g < layout->groups.n; g++)
			*witness_on(source, type, g) =
				number_witness(&source->context->setup.plan->groups.at[g], type,
			                       counters_on(source, type) + layout->groups.at[g].first, &n);
		source->n_counters = source->n_members = MAX(source->n_members, (unsigned)n);
	}
	for (size_t g = 0; g < layout->groups.n; g++)
		source->of_clock[g] = layout->groups.at[g].kind == GROUP_CORE ? (int)source->n_counters++ : -1;
}

static void meet_idle_tasks(const struct source_context *context)
{
	const struct scope *scope = context->setup.scope;
	pid_list pids = scope_is_whole_cpus(scope) && !scope->has_cpus ? scope_processes(scope) : (pid_list){ 0 };
	scope_threads threads = scope_names_tasks(scope) && !scope->before_exec ? scope_list_threads(scope, true)
	                                                                        : (scope_threads){ 0 };

	vec_each(pid, &pids)
		task_names_meet(context->task_names, task_names_older(context->task_names, *pid, *pid));
	vec_each(thread, &threads)
		if (thread - threads.at < IDLE_THREADS_LISTED || thread->tid == thread->pid)
			task_names_meet(context->task_names,
			                task_names_older(context->task_names, thread->pid, thread->tid));
	vec_free(&pids);
	vec_free(&threads);
}

static void follow_cgroup_before_flushes(struct bpf_source *source)
{
	uint64_t replaced = bpf_load_follow_cgroup(source->load);

	source->old_top = source->next_old_top ?: replaced;
}

/* A cgroup that was made again during the flushes may have time slices in both tables. */
static void follow_cgroup_after_flushes(struct bpf_source *source)
{
	source->next_old_top = bpf_load_follow_cgroup(source->load);
	source->old_top = source->old_top ?: source->next_old_top;
}

static void bpf_read(void *state, struct frame *frame)
{
	struct bpf_source *source = state;
	unsigned full = source->side;

	source->frame = frame;
	frame->grain.call_ns = source->call_cost_ns;
	bpf_cpus_follow_affinity(source);
	source->side ^= 1;
	follow_cgroup_before_flushes(source);
	bpf_cpus_flush(source);
	follow_cgroup_after_flushes(source);
	bpf_cpus_read(source);
	if (source->context->setup.max_overhead && (source->context->served & MEMBERS_OF_SYSCALLS))
		notices_add(&frame->notices, NOTICE_INFO,
		            "every system call is followed, so --max-overhead does not hold");
	source->losses = bpf_load_losses(source->load);
	bpf_source_take_sums(source, full);
	bpf_cpus_open_visited(source);
	if (source->waits)
		bpf_waits_fill(source->waits, full);
}

static void throw_reading_away(struct bpf_source *source)
{
	struct frame *frame = frame_new(source->context->setup.layout, SOURCE_BPF);

	bpf_read(source, frame);
	frame_unref(frame);
}

/*
 * The most that the programs add to a call's time, which holds the end of one and the start of the other. grouptop's
 * own calls pass through both whole, but where it is out of the scope those return at once.
 */
static uint64_t measure_call_cost(const struct scope *scope)
{
	uint64_t least_ns = UINT64_MAX;

	for (int batch = 0; batch < CALL_BATCHES; batch++) {
		uint64_t start = clock_now();

		for (int call = 0; call < CALLS_PER_BATCH; call++)
			syscall(SYS_getuid);
		least_ns = MIN(least_ns, (clock_now() - start) / CALLS_PER_BATCH);
	}
	return scope_names_tasks(scope) ? FOLLOWED_CALL_FACTOR * least_ns : least_ns;
}

/* For these members, as far as the kernel's BTF has what they read. */
static struct task_counts_config configure(const struct bpf_source *source, unsigned members, bool with_arguments)
{
	struct source_context *context = source->context;
	/* Every system call is followed, and with it every switch. */
	double bound = members & MEMBERS_OF_SYSCALLS ? 0 : context->setup.max_overhead / 100;
	struct task_counts_config config = { .n_counters = source->n_counters,
		                             .n_members = source->n_members,
		                             .follows_cgroups = context->cgroups != NULL,
		                             .max_overhead = (uint32_t)(bound * (1 << TASK_COUNTS_BOUND_SHIFT)),
		                             .has_copies = bpf_programs_can_be_preempted() };

	context->served = bpf_offsets_configure(&config, members, with_arguments);
	if (context->served != members)
		context->why_unserved = "without the kernel's BTF";
	return config;
}

static int load_for_members(struct bpf_source *source, unsigned members, bool with_arguments, struct error *error)
{
	struct task_counts_config config = configure(source, members, with_arguments);

	bpf_load_close(source->load);
	return bpf_load_open(&source->load, &source->context->setup, &config, error);
}

/* A thread that waits is on no CPU. */
static unsigned members_wanted(const struct source_setup *setup)
{
	return task_stats_wanted(setup->layout) & (setup->scope->has_cpus ? MEMBERS_OF_MODES | MEMBERS_OF_IO : ~0U);
}

/* The steps of a build are told apart by their files. */
static bool wants_arguments(const struct source_setup *setup)
{
	return setup->detailed || (members_wanted(setup) & MEMBER_BIT(MEMBER_WEIGHTED_TIME));
}

/* Members that look inside the kernel's structures are left to /proc where the kernel refuses their programs. */
static int load_programs(struct bpf_source *source, struct error *error)
{
	struct source_context *context = source->context;
	const struct source_setup *setup = &context->setup;
	unsigned wanted = members_wanted(setup);
	int status = load_for_members(source, wanted, wants_arguments(setup), error);

	if (!status || (!wanted && !setup->detailed))
		return status;

	const struct bpf_helper *missing = bpf_helper_missing(wanted);

	context->why_unserved = missing ? missing->without : "with the BPF programs refused by this kernel";
	if (missing && load_for_members(source, wanted & ~missing->members, wants_arguments(setup), error) == 0)
		return 0;
	return load_for_members(source, 0, false, error);
}

static int bpf_open(void **state, struct source_context *context, struct error *error)
{
	struct bpf_source *source = *state = mem_alloc(1, sizeof(*source));
	const struct source_setup *setup = &context->setup;

	source->context = context;
	context->by_cpu = true;
	source->cpus = mem_alloc((size_t)setup->machine->cpu_limit, sizeof(*source->cpus));
	vec_each(id, &setup->scope->descendants)
		*vec_push(&source->family) = *id;
	number_counters(source);
	for (int type = 0; type < setup->machine->n_types; type++)
		source->subinterval |= setup->plan->multiplexed[type] > 0;
	if (source->n_counters > TASK_COUNTS_COUNTERS_MAX)
		return error_set(error, E2BIG, "the BPF program reads %d counters at most", TASK_COUNTS_COUNTERS_MAX);
	if (load_programs(source, error) < 0)
		return -EIO;
	/* The reasons are parts of the blocked time that the programs measure, whoever finds them. */
	if (context->served & MEMBERS_OF_WAITS) {
		unsigned reasons = task_stats_wanted(setup->layout) & MEMBERS_OF_REASONS;

		source->lacks_reasons = reasons & ~context->served;
		context->served |= reasons;
	}
	if (setup->detailed)
		meet_idle_tasks(context);
	if (bpf_cpus_open(source, error) < 0)
		return -EIO;
	if (context->served & MEMBERS_OF_THREAD_STATES) {
		throw_reading_away(source);
		source->waits = bpf_waits_new(source);
	}
	if (context->served & MEMBERS_OF_SYSCALLS)
		source->call_cost_ns = measure_call_cost(setup->scope);
	/* So that the first interval begins on each CPU just as it will end. */
	context->started = moment_now();
	throw_reading_away(source);
	return 0;
}

static uint64_t bpf_cost(const void *state)
{
	const struct bpf_source *source = state;
	uint64_t ns = 0;

	for (int cpu = 0; cpu < source->context->setup.machine->cpu_limit; cpu++)
		ns += bpf_load_cpu(source->load, cpu)->overhead.ns;
	return ns;
}

static void bpf_want_breakdown(void *state, bool wanted)
{
	const struct bpf_source *source = state;

	if (source->waits)
		bpf_waits_want_breakdown(source->waits, wanted);
}

static uint64_t bpf_tend(void *state)
{
	const struct bpf_source *source = state;

	return bpf_waits_tend(source->waits);
}

static void add_descendant(void *context, const struct task_counts_task *task)
{
	struct bpf_source *source = context;

	*vec_push(&source->family) = bpf_source_identify(source, task->pid, task->pid, task->start, task->start);
}

static void bpf_add_descendants(void *state, struct scope *scope)
{
	struct bpf_source *source = state;

	bpf_load_list_family(source->load, add_descendant, source);
	vec_each(id, &source->family)
		*vec_push(&scope->descendants) = *id;
}

static void bpf_close(void *state)
{
	struct bpf_source *source = state;

	bpf_waits_free(source->waits);
	bpf_load_close(source->load);
	percpu_close(&source->percpu);
	vec_free(&source->family);
	keyed_free(&source->run_times);
	free(source->of_member);
	free(source->of_clock);
	free(source->of_witness);
	free(source->cpus);
	free(source);
}

struct table_memory source_bpf_memory(const struct source_setup *setup)
{
	struct source_context context = { .setup = *setup };
	struct bpf_source *source = mem_alloc(1, sizeof(*source));

	source->context = &context;
	number_counters(source);

	struct task_counts_config config = configure(source, members_wanted(setup), wants_arguments(setup));

	config.follows_cgroups = setup->detailed;
	bpf_close(source);
	return bpf_load_memory(setup, &config);
}

const struct driver bpf_driver = { .open = bpf_open,
	                           .read = bpf_read,
	                           .tend = bpf_tend,
	                           .rotate = bpf_cpus_rotate,
	                           .cost = bpf_cost,
	                           .add_descendants = bpf_add_descendants,
	                           .want_breakdown = bpf_want_breakdown,
	                           .close = bpf_close };

#else

struct table_memory source_bpf_memory(const struct source_setup *setup)
{
	(void)setup;
	return (struct table_memory){ 0 };
}

#endif
