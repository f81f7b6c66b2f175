#include "source/bpf_load.h"

#if HAVE_BPF

#include "base/builtin.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "machine/cgroups.h"
#include "machine/privilege.h"
#include "machine/procfs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define ENTRIES_PER_CPU 2048
#define ENTRIES_LEAST 16384
#define ENTRIES_MOST 262144
#define BATCH 256
#define CHOSEN_LATER 1024 /* descendants that are born while the programs are loaded */

struct bpf_load {
	const struct source_setup *setup;
	struct task_counts_config config;
	struct bpf_object *object;
	struct bpf_link *links[8];
	size_t n_links;
	int counters, flush, sums[2];
	size_t entries, key_size, sum_size;
	int64_t boottime_offset;
	uint64_t top; /* the id of the scope's cgroup, as the programs have it */
	struct task_counts_cpu *cpus;
	size_t cpus_size;
	char *keys, *values; /* one batch */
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
	bpf_map__set_max_entries(map_named(load, "chosen"), (__u32)n_chosen + CHOSEN_LATER);
	bpf_map__set_max_entries(map_named(load, "tasks"),
	                         (__u32)(config->narrow || config->follows_cgroups
	                                         ? MAX(load->entries, (size_t)2 * ENTRIES_LEAST)
	                                         : load->entries / 2 + 1));
	for (int side = 0; side < 2; side++) {
		struct bpf_map *sums = map_named(load, side ? "sums_1" : "sums_0");

		bpf_map__set_max_entries(sums, (__u32)load->entries);
		bpf_map__set_key_size(sums, (__u32)load->key_size);
		bpf_map__set_value_size(sums, (__u32)load->sum_size);
	}
	bpf_program__set_autoload(program_named(load, "on_move"), config->follows_cgroups);
	bpf_program__set_autoload(program_named(load, "on_mkdir"), config->by_cgroup);
	bpf_program__set_autoload(program_named(load, "on_exec"), config->command);
}

static int choose(int map, pid_t id, bool is_thread, uint64_t until)
{
	struct task_counts_choice choice = { 0 };

	bpf_map_lookup_elem(map, &id, &choice);
	*(is_thread ? &choice.thread_until : &choice.process_until) = until;
	return bpf_map_update_elem(map, &id, &choice, BPF_ANY);
}

/* A held command joins at its exec. */
static pid_list list_processes(const struct bpf_load *load)
{
	return load->config.narrow && !load->config.command ? scope_processes(load->setup->scope) : (pid_list){ 0 };
}

/* Frees the list. */
static int choose_tasks(const struct bpf_load *load, pid_list pids)
{
	scope_threads threads = scope_named_threads(load->setup->scope);
	uint64_t now = clock_read(CLOCK_BOOTTIME) - (uint64_t)load->boottime_offset;
	int chosen = bpf_map__fd(map_named(load, "chosen")), status = 0;

	vec_each(pid, &pids)
		status = status ?: choose(chosen, *pid, false, now);
	vec_each(thread, &threads)
		status = status ?: choose(chosen, thread->tid, true, now);
	vec_free(&pids);
	vec_free(&threads);
	return status;
}

uint64_t bpf_load_follow_cgroup(struct bpf_load *load)
{
	struct task_counts_cpu *all = &load->cpus[load->config.n_cpus];
	uint64_t mkdirs = __atomic_load_n(&all->mkdirs, __ATOMIC_SEQ_CST), before = load->top;
	struct stat folder;

	if (!load->config.by_cgroup || (before && mkdirs == all->mkdirs_seen))
		return 0;

	int mount = cgroups_open(), top = cgroups_open_path(mount, load->setup->scope->cgroup);
	bool found = top >= 0 && fstat(top, &folder) == 0, same = found && folder.st_ino == before;

	privilege_raise();
	if (found && !same &&
	    bpf_map_update_elem(bpf_map__fd(map_named(load, "top_cgroup")), &(__u32){ 0 }, &top, BPF_ANY) == 0)
		load->top = folder.st_ino;
	privilege_lower();
	__atomic_store_n(&all->mkdirs_seen, mkdirs, __ATOMIC_SEQ_CST);
	file_close(&top);
	file_close(&mount);
	return same ? 0 : before ?: 1;
}

uint64_t bpf_load_ticks(const struct bpf_load *load, uint64_t start)
{
	return procfs_ticks(start + (uint64_t)load->boottime_offset);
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

static int attach_program(struct bpf_load *load, const char *name)
{
	const struct bpf_program *program = program_named(load, name);

	return !bpf_program__autoload(program) || (load->links[load->n_links++] = bpf_program__attach(program))
	               ? 0
	               : -errno;
}

/* Births are followed before switches are, so that no address is judged and then used again unseen. */
static int attach(struct bpf_load *load)
{
	static const char *const first[] = { "on_free", "on_fork", "on_exec", "on_rename", "on_move", "on_mkdir" };
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(first); i++)
		status = status ?: attach_program(load, first[i]);
	/* Once the run has begun, children that were born before on_fork could see them are in the scope too. */
	if (!status && load->setup->scope->origin)
		status = choose_tasks(load, list_processes(load));
	status = status ?: attach_program(load, "on_switch");
	/* Its tracepoint came with Linux 6.16. Without it, a time slice that began unreported is marked as missing. */
	attach_program(load, "on_arrival");
	return status;
}

static int load_object(struct bpf_load *load)
{
	const struct builtin *file = builtin_find("bpf/task_counts.bpf.o");
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "grouptop");

	load->object = bpf_object__open_mem(file->data, file->size, &options);
	if (!load->object)
		return -errno;

	pid_list pids = list_processes(load);

	set_sizes(load, pids.n + load->setup->scope->tids.n);

	int status = bpf_object__load(load->object);

	if (status)
		vec_free(&pids);
	status = status ?: choose_tasks(load, pids) ?: map_cpus(load) ?: attach(load);
	load->counters = bpf_map__fd(map_named(load, "counters"));
	load->sums[0] = bpf_map__fd(map_named(load, "sums_0"));
	load->sums[1] = bpf_map__fd(map_named(load, "sums_1"));
	load->flush = bpf_program__fd(program_named(load, "on_switch"));
	return status;
}

int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, bool follows_cgroups, unsigned n_members,
                  unsigned n_counters, struct error *error)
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
		.follows_cgroups = follows_cgroups || scope->cgroup,
	};
	load->boottime_offset = procfs_boottime_offset();
	load->entries = setup->map_entries ?: MIN(MAX(by_cpus, ENTRIES_LEAST), ENTRIES_MOST);
	load->key_size = load->config.follows_cgroups ? sizeof(struct task_counts_key)
	                                              : offsetof(struct task_counts_key, cgroup);
	load->sum_size = offsetof(struct task_counts_sum, counts) + n_counters * sizeof(__u64);
	load->keys = mem_alloc(BATCH, sizeof(struct task_counts_key));
	load->values = mem_alloc(1, BATCH * load->sum_size + sizeof(struct task_counts_sum));
	libbpf_set_print(NULL);
	privilege_raise();

	int status = load_object(load);

	privilege_lower();
	return status ? perf_fail_bpf(error, status) : 0;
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
		for (__u32 i = 0; i < count && (!status || status == -ENOENT); i++) {
			struct task_counts_key key = { 0 };

			memcpy(&key, load->keys + i * load->key_size, load->key_size);
			visit(context, &key, (const struct task_counts_sum *)(load->values + i * load->sum_size));
		}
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
