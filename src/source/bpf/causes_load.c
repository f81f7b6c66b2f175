#include "source/bpf/causes_load.h"

#if HAVE_BPF

#include "base/builtin.h"
#include "machine/privilege.h"
#include "source/bpf/offsets.h"
#include "source/bpf/tables.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define STACK_SIZE_LEAST 16384
#define STACK_SIZE_MOST 65536
#define REGISTERS_SIZE_MOST 512
#define THIS_CPU (-1)

struct causes_load {
	struct task_causes_config config;
	struct bpf_object *object;
	VEC(struct bpf_link *) links;
	struct task_causes_shared *shared;
};

static struct bpf_map *map_named(const struct causes_load *load, const char *name)
{
	return bpf_object__find_map_by_name(load->object, name);
}

static struct bpf_program *program_named(const struct causes_load *load, const char *name)
{
	return bpf_object__find_program_by_name(load->object, name);
}

/* Gives what it returns; 0 if it did not run. */
static unsigned run(const struct causes_load *load, const char *name, int cpu, const uint64_t *arguments, size_t n)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = (__u32)(n * sizeof(*arguments)),
	            .flags = cpu == THIS_CPU ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)MAX(cpu, 0));

	privilege_raise();
	bpf_prog_test_run_opts(bpf_program__fd(program_named(load, name)), &options);
	privilege_lower();
	return options.retval;
}

/*
 * A task's registers of user mode are at the top of its kernel stack, whose size depends on how the kernel was built.
 * The helper that knows is only for the running task, and only from Linux 5.15. So the programs look for our own call,
 * from the top: further down, any two registers may happen to hold the same numbers.
 */
static uint32_t find_registers(const struct causes_load *load)
{
	for (uint32_t size = STACK_SIZE_LEAST; size <= STACK_SIZE_MOST; size *= 2)
		for (uint32_t at = size - sizeof(uint64_t); at >= size - REGISTERS_SIZE_MOST; at -= sizeof(uint64_t))
			if (run(load, "has_registers", THIS_CPU, (uint64_t[]){ at, SYS_bpf, BPF_PROG_TEST_RUN }, 3))
				return at;
	return 0;
}

static int share_tables(const struct causes_load *load, const struct bpf_load *base)
{
	static const char *const names[] = { "cpus", "skipping", ".data.waits" };
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names) && !status; i++)
		status = bpf_map__reuse_fd(map_named(load, names[i]),
		                           bpf_map__fd(bpf_object__find_map_by_name(bpf_load_object(base), names[i])));
	return status;
}

static bool is_only_for_wakers(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	return strchr(section, '/') && !strstr(section, "/sched_");
}

static bool attach_to(struct causes_load *load, const struct bpf_program *program, const char *tracepoint)
{
	return (*vec_push(&load->links) = bpf_program__attach_raw_tracepoint(program, tracepoint));
}

/* On x86 these do not pass through irq_handler_entry. Their ends come first, so that no beginning lacks one. */
static void attach_to_x86_interrupts(struct causes_load *load)
{
	static const char *const pairs[][2] = {
		{ "call_function_exit", "call_function_entry" },
		{ "call_function_single_exit", "call_function_single_entry" },
		{ "irq_work_exit", "irq_work_entry" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (attach_to(load, program_named(load, "on_interrupt_end"), pairs[i][0]))
			attach_to(load, program_named(load, "on_interrupt"), pairs[i][1]);
}

static bool attach(struct causes_load *load)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, load->object)
	{
		const char *slash = strchr(bpf_program__section_name(program), '/');

		if (slash && bpf_program__autoload(program) && !attach_to(load, program, slash + 1))
			return false;
	}
	if (load->config.follows_wakers)
		attach_to_x86_interrupts(load);
	return true;
}

static bool load_object(struct causes_load *load, struct bpf_load *base, const struct source_setup *setup)
{
	const struct builtin *file = builtin_find("bpf/task_causes.bpf.o");
	struct task_counts_config config = *bpf_load_config(base);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "grouptop");
	struct bpf_program *program;

	load->object = bpf_object__open_mem(file->data, file->size, &options);
	if (!load->object || !bpf_offsets_configure_causes(&load->config, &config.offsets))
		return false;
	bpf_tables_set_sizes_of_causes(load->object, &load->config, setup);
	bpf_map__set_initial_value(map_named(load, ".rodata"), &config, sizeof(config));
	bpf_map__set_initial_value(map_named(load, ".rodata.causes"), &load->config, sizeof(load->config));
	bpf_object__for_each_program(program, load->object)
		bpf_program__set_autoload(program, load->config.follows_wakers || !is_only_for_wakers(program));
	if (share_tables(load, base) || bpf_object__load(load->object))
		return false;

	void *shared = mmap(NULL, sizeof(*load->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
	                    bpf_map__fd(map_named(load, ".data.causes")), 0);

	if (shared == MAP_FAILED)
		return false;
	load->shared = shared;
	load->shared->registers = load->config.finds_objects ? find_registers(load) : 0;
	return attach(load);
}

struct causes_load *causes_load_open(struct bpf_load *base, const struct source_setup *setup, bool follows_wakers)
{
	struct causes_load *load = mem_alloc(1, sizeof(*load));

	load->config.follows_wakers = follows_wakers;
	privilege_raise();

	bool is_loaded = load_object(load, base, setup);

	privilege_lower();
	if (!is_loaded) {
		causes_load_close(load);
		return NULL;
	}
	cpuset_each(cpu, &setup->machine->online)
		if (bpf_load_cpu(base, cpu)->counted)
			run(load, "begin_log", cpu, NULL, 0);
	return load;
}

const struct task_causes_config *causes_load_config(const struct causes_load *load)
{
	return &load->config;
}

const struct task_causes_shared *causes_load_shared(const struct causes_load *load)
{
	return load->shared;
}

void causes_load_meet_sleeper(struct causes_load *load, uint64_t task, pid_t tid, uint64_t since)
{
	run(load, "meet_sleeper", THIS_CPU, (uint64_t[]){ task, (uint64_t)tid, since }, 3);
}

void causes_load_meet_runnable(struct causes_load *load, uint64_t task, uint64_t since)
{
	run(load, "meet_runnable", THIS_CPU, (uint64_t[]){ task, since }, 2);
}

void causes_load_charge_runnable(struct causes_load *load, uint64_t task, struct task_waits_key key, uint64_t woken_at,
                                 uint64_t from, uint64_t until)
{
	const uint64_t arguments[] = { task, task_causes_thread_key(key.task, key.first_at), woken_at, from, until };

	run(load, "charge_runnable", THIS_CPU, arguments, ARRAY_SIZE(arguments));
}

static bool look_up(const struct causes_load *load, const char *table, uint64_t key, void *value)
{
	privilege_raise();

	int status = bpf_map_lookup_elem(bpf_map__fd(map_named(load, table)), &key, value);

	privilege_lower();
	return status == 0;
}

bool causes_load_thread(struct causes_load *load, uint64_t task, struct task_causes_thread *thread)
{
	return look_up(load, "threads", task, thread);
}

bool causes_load_description(struct causes_load *load, uint64_t object, struct task_causes_description *description)
{
	return look_up(load, "descriptions", object, description);
}

struct walk causes_load_walk_parts(const struct causes_load *load, unsigned side)
{
	return (struct walk){ .map = map_named(load, side ? "causes_1" : "causes_0"), .empties = true };
}

struct walk causes_load_walk_descriptions(const struct causes_load *load)
{
	return (struct walk){ .map = map_named(load, "descriptions") };
}

void causes_load_close(struct causes_load *load)
{
	if (!load)
		return;
	vec_each(link, &load->links)
		bpf_link__destroy(*link);
	vec_free(&load->links);
	if (load->shared)
		munmap(load->shared, sizeof(*load->shared));
	bpf_object__close(load->object);
	free(load);
}

#endif
