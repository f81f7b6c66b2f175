#include "source/bpf_load.h"

#if HAVE_BPF

#include "base/builtin.h"
#include "base/file.h"
#include "machine/cgroups.h"
#include "machine/privilege.h"
#include "machine/procfs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#define ENTRIES_PER_CPU 2048
#define ENTRIES_LEAST 16384
#define ENTRIES_MOST 262144
#define BATCH 256

struct bpf_load {
	const struct source_setup *setup;
	struct task_counts_config config;
	struct bpf_object *object;
	struct bpf_link *links[6];
	size_t n_links;
	int counters, flush, sums[2];
	size_t entries, sum_size;
	struct task_counts_cpu *cpus;
	size_t cpus_size;
	struct task_counts_key *keys; /* one batch */
	char *values;
};

static struct bpf_map *map_named(const struct bpf_load *load, const char *name)
{
	return bpf_object__find_map_by_name(load->object, name);
}

static struct bpf_program *program_named(const struct bpf_load *load, const char *name)
{
	return bpf_object__find_program_by_name(load->object, name);
}

static void set_sizes(struct bpf_load *load, size_t n_chosen)
{
	const struct task_counts_config *config = &load->config;

	bpf_map__set_initial_value(map_named(load, ".rodata"), config, sizeof(*config));
	bpf_map__set_max_entries(map_named(load, "counters"), MAX(config->n_cpus * config->n_counters, 1));
	bpf_map__set_max_entries(map_named(load, "cpus"), config->n_cpus + 1);
	bpf_map__set_max_entries(map_named(load, "chosen"), (__u32)n_chosen + 1);
	bpf_map__set_max_entries(map_named(load, "descendants"),
	                         config->follows_births ? (__u32)MAX(load->entries, (size_t)2 * ENTRIES_LEAST) : 1);
	for (int side = 0; side < 2; side++) {
		struct bpf_map *sums = map_named(load, side ? "sums_1" : "sums_0");

		bpf_map__set_max_entries(sums, (__u32)load->entries);
		bpf_map__set_value_size(sums, (__u32)load->sum_size);
	}
	bpf_program__set_autoload(program_named(load, "on_fork"), config->follows_births);
	bpf_program__set_autoload(program_named(load, "on_free"), config->follows_births);
	bpf_program__set_autoload(program_named(load, "on_exec"), config->command);
}

static int choose(int map, const pid_t *ids, size_t n, __u32 as)
{
	int status = 0;

	for (size_t i = 0; i < n && !status; i++) {
		__u32 how = 0;

		bpf_map_lookup_elem(map, &ids[i], &how);
		how |= as;
		status = bpf_map_update_elem(map, &ids[i], &how, BPF_ANY);
	}
	return status;
}

static int set_scope(const struct bpf_load *load, const pid_list *pids)
{
	const struct scope *scope = load->setup->scope;
	int chosen = bpf_map__fd(map_named(load, "chosen"));
	int status = choose(chosen, pids->at, pids->n, TASK_COUNTS_PROCESS)
	                     ?: choose(chosen, scope->tids.at, scope->tids.n, TASK_COUNTS_THREAD);

	if (status || !scope->cgroup)
		return status;

	int mount = cgroups_open(), top = cgroups_open_path(mount, scope->cgroup);

	status =
		top < 0 ? top
			: bpf_map_update_elem(bpf_map__fd(map_named(load, "top_cgroup")), &(__u32){ 0 }, &top, BPF_ANY);
	file_close(&top);
	file_close(&mount);
	return status;
}

static int map_cpus(struct bpf_load *load)
{
	size_t size = (load->config.n_cpus + 1) * sizeof(struct task_counts_cpu);
	void *cpus = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map_named(load, "cpus")), 0);

	if (cpus == MAP_FAILED)
		return -errno;
	load->cpus = cpus;
	load->cpus_size = size;
	return 0;
}

/* Births are followed before switches are, so that no address is judged and then used again unseen. */
static int attach(struct bpf_load *load)
{
	static const char *const names[] = { "on_free", "on_fork", "on_exec", "on_rename", "on_switch" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct bpf_program *program = program_named(load, names[i]);

		if (bpf_program__autoload(program) && !(load->links[load->n_links++] = bpf_program__attach(program)))
			return -errno;
	}
	/* Its tracepoint came with Linux 6.16. Without it, a time slice that began unreported is marked as missing. */
	load->links[load->n_links++] = bpf_program__attach(program_named(load, "on_arrival"));
	return 0;
}

static int load_object(struct bpf_load *load)
{
	const struct builtin *file = builtin_find("bpf/task_counts.bpf.o");
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "grouptop");

	load->object = bpf_object__open_mem(file->data, file->size, &options);
	if (!load->object)
		return -errno;

	/* A held command joins at its exec. */
	pid_list pids =
		load->config.narrow && !load->config.command ? scope_processes(load->setup->scope) : (pid_list){ 0 };

	set_sizes(load, pids.n + load->setup->scope->tids.n);

	int status = bpf_object__load(load->object) ?: set_scope(load, &pids) ?: map_cpus(load) ?: attach(load);

	vec_free(&pids);
	load->counters = bpf_map__fd(map_named(load, "counters"));
	load->sums[0] = bpf_map__fd(map_named(load, "sums_0"));
	load->sums[1] = bpf_map__fd(map_named(load, "sums_1"));
	load->flush = bpf_program__fd(program_named(load, "on_switch"));
	return status;
}

int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, unsigned n_members, unsigned n_counters,
                  struct error *error)
{
	const struct scope *scope = setup->scope;
	struct bpf_load *load = *result = mem_alloc(1, sizeof(*load));
	size_t by_cpus = (size_t)cpuset_count(&setup->machine->online) * ENTRIES_PER_CPU;

	load->setup = setup;
	load->config = (struct task_counts_config){
		.n_counters = n_counters,
		.n_members = n_members,
		.n_cpus = (__u32)setup->machine->cpu_limit,
		.narrow = scope_names_tasks(scope),
		.by_tid = scope->tids.n > 0,
		.command = scope->before_exec ? (__u32)scope->command : 0,
		.by_user = scope->has_user,
		.uid = scope->user,
		.by_cgroup = scope->cgroup != NULL,
	};
	load->config.follows_births = load->config.narrow || setup->detailed;
	load->entries = setup->map_entries ?: MIN(MAX(by_cpus, ENTRIES_LEAST), ENTRIES_MOST);
	load->sum_size = offsetof(struct task_counts_sum, counts) + n_counters * sizeof(__u64);
	load->keys = mem_alloc(BATCH, sizeof(struct task_counts_key));
	load->values = mem_alloc(1, BATCH * load->sum_size + sizeof(struct task_counts_sum));
	libbpf_set_print(NULL);
	privilege_raise();

	int status = load_object(load);

	privilege_lower();
	return status ? error_set(error, EIO, "the kernel refused the BPF program (%s)", strerror(-status)) : 0;
}

int bpf_load_set_counter(struct bpf_load *load, int cpu, unsigned counter, int fd)
{
	__u32 key = (__u32)cpu * load->config.n_counters + counter;

	privilege_raise();

	int status = bpf_map_update_elem(load->counters, &key, &fd, BPF_ANY);

	privilege_lower();
	return status;
}

int bpf_load_flush(struct bpf_load *load, int cpu, uint64_t order)
{
	uint64_t arguments[3] = { order };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
	            .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)cpu);
	int status;

	privilege_raise();
	do
		status = bpf_prog_test_run_opts(load->flush, &options);
	while (!status && options.retval == TASK_COUNTS_AGAIN);
	privilege_lower();
	return status;
}

void bpf_load_drain(struct bpf_load *load, unsigned side, bpf_load_visit *visit, void *context)
{
	__u64 place = 0;

	for (int status = 0, first = 1; !status; first = 0) {
		__u32 count = BATCH;

		privilege_raise();
		status = bpf_map_lookup_and_delete_batch(load->sums[side], first ? NULL : &place, &place, load->keys,
		                                         load->values, &count, NULL);
		privilege_lower();
		for (__u32 i = 0; i < count && (!status || status == -ENOENT); i++)
			visit(context, &load->keys[i],
			      (const struct task_counts_sum *)(load->values + i * load->sum_size));
	}
}

struct task_counts_cpu *bpf_load_cpu(struct bpf_load *load, int cpu)
{
	return &load->cpus[cpu];
}

size_t bpf_load_entries(const struct bpf_load *load)
{
	return load->entries;
}

void bpf_load_close(struct bpf_load *load)
{
	if (!load)
		return;
	while (load->n_links)
		bpf_link__destroy(load->links[--load->n_links]);
	if (load->cpus)
		munmap(load->cpus, load->cpus_size);
	bpf_object__close(load->object);
	free(load->keys);
	free(load->values);
	free(load);
}

#endif
