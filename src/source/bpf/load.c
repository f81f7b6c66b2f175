#include "source/bpf/load.h"

#if HAVE_BPF

#include "base/builtin.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "machine/cgroups.h"
#include "machine/privilege.h"
#include "machine/procfs.h"
#include "source/bpf/tables.h"
#include "source/bpf/walk.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_TRIES 8 /* for an entry that its thread changes while it is copied */

struct bpf_load {
	const struct source_setup *setup;
	struct task_counts_config config;
	struct bpf_object *object;
	struct bpf_programs *programs;
	bool has_lost_tasks, may_lack_command; /* because runs of the programs were skipped */
	int counters, flush;
	size_t entries;
	int64_t boottime_offset;
	uint64_t top; /* the id of the scope's cgroup, as the programs have it */
	struct task_counts_cpu *cpus;
	size_t cpus_size;
	struct task_waits_shared *shared;
};

static struct bpf_map *map_named(const struct bpf_load *load, const char *name)
{
	return bpf_object__find_map_by_name(load->object, name);
}

static struct bpf_program *program_named(const struct bpf_load *load, const char *name)
{
	return bpf_object__find_program_by_name(load->object, name);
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
	    bpf_map_update_elem(bpf_map__fd(map_named(load, "top_cgroup")), &(__u32){ 0 }, &top, BPF_ANY) == 0) {
		load->top = folder.st_ino;
		__atomic_add_fetch(&all->tops, 1, __ATOMIC_SEQ_CST);
	}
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

static int map_shared(struct bpf_load *load)
{
	size_t size = (load->config.n_cpus + 1) * sizeof(struct task_counts_cpu);
	void *cpus = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map_named(load, "cpus")), 0);

	if (cpus == MAP_FAILED)
		return -errno;
	load->cpus = cpus;
	load->cpus_size = size;

	void *shared = mmap(NULL, sizeof(*load->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
	                    bpf_map__fd(map_named(load, ".data.waits")), 0);

	if (shared == MAP_FAILED)
		return -errno;
	load->shared = shared;
	return 0;
}

static int attach(struct bpf_load *load)
{
	load->flush =
		bpf_program__fd(program_named(load, load->config.follows_waits ? "on_switch_waits" : "on_switch"));

	int status = load->config.follows_cgroups ? bpf_map_update_elem(bpf_map__fd(map_named(load, "switch_program")),
	                                                                &(__u32){ 0 }, &load->flush, BPF_ANY)
	                                          : 0;

	status = status ?: bpf_programs_attach(load->programs, BPF_STAGE_BIRTHS);

	/* Once the run has begun, children that were born before on_fork could see them are in the scope too. */
	if (!status && load->setup->scope->origin)
		status = choose_tasks(load, list_processes(load));
	return status ?: bpf_programs_attach(load->programs, BPF_STAGE_SWITCHES);
}

/* The smallest that has all that is asked for. These are the parts under RARE and EXTRA in the programs. */
static const char *choose_object(const struct task_counts_config *config)
{
	if (config->by_tid || config->by_user || config->by_cgroup || config->misses_timeslices ||
	    config->follows_syscalls || config->lacks_task_btf)
		return "bpf/task_counts.bpf.o";
	if (config->max_overhead || config->follows_cgroups || config->reads_cpu_times || config->reads_io ||
	    config->follows_waits || config->copies_arguments || config->offsets.credentials)
		return "bpf/task_counts_common.bpf.o";
	return "bpf/task_counts_only.bpf.o";
}

static struct bpf_object *open_object(const struct task_counts_config *config)
{
	const struct builtin *file = builtin_find(choose_object(config));
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "grouptop");

	libbpf_set_print(NULL);
	return bpf_object__open_mem(file->data, file->size, &options);
}

static int load_object(struct bpf_load *load)
{
	load->object = open_object(&load->config);
	if (!load->object)
		return -errno;

	pid_list pids = list_processes(load);

	load->entries =
		bpf_tables_set_sizes(load->object, &load->config, load->setup, pids.n + load->setup->scope->tids.n);
	bpf_map__set_initial_value(map_named(load, ".rodata"), &load->config, sizeof(load->config));
	load->programs = bpf_programs_choose(load->object, &load->config);

	int status = bpf_object__load(load->object);

	if (status)
		vec_free(&pids);
	status = status ?: choose_tasks(load, pids) ?: map_shared(load) ?: attach(load);
	load->counters = bpf_map__fd(map_named(load, "counters"));
	return status;
}

static struct task_counts_config with_scope(struct task_counts_config config, const struct source_setup *setup)
{
	const struct scope *scope = setup->scope;

	config.n_cpus = (__u32)setup->machine->cpu_limit;
	config.narrow = scope_names_tasks(scope);
	config.loader = (__u32)getpid();
	config.by_tid = scope->tids.n > 0;
	config.command = scope->before_exec ? (__u32)scope->command : 0;
	config.by_user = scope->has_user;
	config.uid = scope->user;
	config.by_cgroup = scope->cgroup != NULL;
	config.misses_timeslices = scope->has_cpus || scope->has_user;
	config.follows_cgroups |= scope->cgroup != NULL;
	return config;
}

struct table_memory bpf_load_memory(const struct source_setup *setup, const struct task_counts_config *config)
{
	struct task_counts_config whole = with_scope(*config, setup);
	struct bpf_object *object = open_object(&whole);
	struct table_memory memory = { 0 };

	if (object) {
		bpf_tables_set_sizes(object, &whole, setup, setup->scope->pids.n + setup->scope->tids.n);
		memory = bpf_tables_memory(object);
	}
	bpf_object__close(object);
	return memory;
}

int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, const struct task_counts_config *config,
                  struct error *error)
{
	struct bpf_load *load = *result = mem_alloc(1, sizeof(*load));

	load->setup = setup;
	load->config = with_scope(*config, setup);
	load->boottime_offset = procfs_clock_offset("boottime");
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
	struct walk walk = { .map = map_named(load, side ? "sums_1" : "sums_0"), .empties = true };

	for (const void *value; (value = walk_on(&walk));)
		visit(context, &walk.key.sum, value);
}

void bpf_load_drain_calls(struct bpf_load *load, unsigned side, bpf_load_visit_calls *visit, void *context)
{
	struct walk walk = { .map = map_named(load, side ? "calls_1" : "calls_0"), .empties = true };

	for (const void *value; (value = walk_on(&walk));)
		visit(context, &walk.key.call, value);
}

void bpf_load_drain_arguments(struct bpf_load *load, bpf_load_visit_arguments *visit, void *context)
{
	struct walk walk = { .map = map_named(load, "arguments"), .empties = true };

	for (const void *value; load->config.copies_arguments && (value = walk_on(&walk));)
		visit(context, &walk.key.process, value);
}

void bpf_load_list_family(struct bpf_load *load, bpf_load_visit_task *visit, void *context)
{
	struct walk walk = { .map = map_named(load, "tasks") };

	for (const struct task_counts_task *task; (task = walk_on(&walk));)
		if (task->pid)
			visit(context, task);
}

static bool is_torn(const struct task_waits *waits, uint64_t reading)
{
	const struct task_waits_times *times = task_waits_times_at(waits, reading);
	uint64_t end = waits->first_at;

	for (int state = 0; state < WAIT_STATES; state++)
		end += times->ns[state];
	return end != times->since >> TASK_WAITS_STATE_BITS;
}

int bpf_load_current_waits(struct bpf_load *load, uint64_t task, struct task_waits *waits)
{
	privilege_raise();

	int status = bpf_map_lookup_elem(bpf_map__fd(map_named(load, "waits")), &task, waits);

	privilege_lower();
	return status;
}

void bpf_load_copy_waits(struct bpf_load *load, bpf_load_visit_waits *visit, void *context)
{
	struct walk walk = { .map = map_named(load, "waits") };
	uint64_t reading = bpf_load_shared(load)->reading;

	for (struct task_waits *waits; (waits = walk_on(&walk));) {
		int status = 0;

		for (int try = 0; try < COPY_TRIES && !status && is_torn(waits, reading); try++)
			status = bpf_load_current_waits(load, walk.key.task, waits);
		if (!status && waits->first_at && waits->first_at < reading)
			visit(context, &(struct task_waits_key){ walk.key.task, waits->first_at }, waits);
	}
	walk = (struct walk){ .map = map_named(load, "exits"), .empties = true };
	for (const void *value; (value = walk_on(&walk));)
		visit(context, &walk.key.exit, value);
}

unsigned bpf_load_losses(struct bpf_load *load)
{
	const struct task_counts_config *config = &load->config;
	unsigned losses = bpf_programs_losses(load->programs);

	load->has_lost_tasks |= (losses & BPF_LOSS_CHILD) && config->narrow;
	load->may_lack_command |= (losses & BPF_LOSS_EXEC) && config->command;
	if (load->has_lost_tasks || (load->may_lack_command && !load->cpus[config->n_cpus].command_has_joined))
		losses |= BPF_LOSS_INTERVAL;
	/* Then the programs say which threads' calls they missed. */
	if (config->offsets.migration_disabled)
		losses &= ~(unsigned)BPF_LOSS_CALLS;
	return losses & (BPF_LOSS_INTERVAL | BPF_LOSS_CALLS);
}

struct task_waits_shared *bpf_load_shared(struct bpf_load *load)
{
	return load->shared;
}

const struct task_counts_config *bpf_load_config(const struct bpf_load *load)
{
	return &load->config;
}

const struct bpf_object *bpf_load_object(const struct bpf_load *load)
{
	return load->object;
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
	bpf_programs_free(load->programs);
	if (load->cpus)
		munmap(load->cpus, load->cpus_size);
	if (load->shared)
		munmap(load->shared, sizeof(*load->shared));
	bpf_object__close(load->object);
	free(load);
}

#endif
