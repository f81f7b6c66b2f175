#include "source/bpf/load.h"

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

#define ENTRIES_PER_CPU 2048 /* one is a thread on a CPU in an interval; a build makes hundreds */
#define ENTRIES_LEAST 16384  /* a few CPUs may serve thousands of threads */
#define ENTRIES_MOST 262144  /* the tables are the kernel's memory, and are allocated whole */
#define WIDE_SUM 129         /* counters. The tables are allocated whole, so wider sums get fewer entries */
#define BATCH_BYTES 65536    /* of values in one system call, which then costs little beside them */
#define BATCH_KEYS 256
#define EXECS_SHARE 16    /* of the entries, for command lines */
#define EXITS_SHARE 4     /* of the entries, for threads that exit in one interval */
#define COPY_TRIES 8      /* for an entry that its thread changes while it is copied */
#define CHOSEN_LATER 1024 /* descendants that are born while the programs are loaded */

struct bpf_load {
	const struct source_setup *setup;
	struct task_counts_config config;
	struct bpf_object *object;
	struct bpf_programs *programs;
	bool has_lost_tasks, may_lack_command; /* because runs of the programs were skipped */
	int counters, flush, flush_waits;
	size_t entries;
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

/* A program that is not loaded needs no map, and the verifier drops the other uses of one that stays at one entry. */
static void set_sizes_of_waits(struct bpf_load *load)
{
	const struct task_counts_config *config = &load->config;
	__u32 entries = (__u32)load->entries;

	if (config->follows_waits) {
		__u32 threads = load->setup->map_entries ? 0 : (__u32)MAX(procfs_task_count(), 0);

		bpf_map__set_max_entries(map_named(load, "waits"), entries / 2 + threads + 1);
		bpf_map__set_max_entries(map_named(load, "exits"), entries / EXITS_SHARE + 1);
	}
	if (config->follows_syscalls || (config->follows_waits && load->setup->detailed)) {
		bpf_map__set_max_entries(map_named(load, "parts_0"), entries / 2 + 1);
		bpf_map__set_max_entries(map_named(load, "parts_1"), entries / 2 + 1);
	}
}

static void set_sizes(struct bpf_load *load, size_t n_chosen)
{
	const struct task_counts_config *config = &load->config;
	size_t key_size =
		config->follows_cgroups ? sizeof(struct task_counts_key) : offsetof(struct task_counts_key, cgroup);
	size_t n_counts = config->n_counters + (config->reads_cpu_times || config->reads_io ? TASK_COUNTS_EXTRA : 0);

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
		bpf_map__set_key_size(sums, (__u32)key_size);
		bpf_map__set_value_size(sums,
		                        (__u32)(offsetof(struct task_counts_sum, counts) + n_counts * sizeof(__u64)));
	}
	if (config->copies_arguments)
		bpf_map__set_max_entries(map_named(load, "arguments"), (__u32)load->entries / EXECS_SHARE + 1);
	set_sizes_of_waits(load);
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

static int attach(struct bpf_load *load)
{
	int status = bpf_programs_attach(load->programs, BPF_STAGE_BIRTHS);

	/* Once the run has begun, children that were born before on_fork could see them are in the scope too. */
	if (!status && load->setup->scope->origin)
		status = choose_tasks(load, list_processes(load));
	return status ?: bpf_programs_attach(load->programs, BPF_STAGE_SWITCHES);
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
	load->programs = bpf_programs_choose(load->object, &load->config);

	int status = bpf_object__load(load->object);

	if (status)
		vec_free(&pids);
	status = status ?: choose_tasks(load, pids) ?: map_cpus(load) ?: attach(load);
	load->counters = bpf_map__fd(map_named(load, "counters"));
	load->flush_waits = bpf_program__fd(program_named(load, "on_switch_waits"));
	load->flush = bpf_program__fd(program_named(load, "on_switch"));
	return status;
}

int bpf_load_open(struct bpf_load **result, const struct source_setup *setup, const struct task_counts_config *config,
                  struct error *error)
{
	const struct scope *scope = setup->scope;
	struct bpf_load *load = *result = mem_alloc(1, sizeof(*load));
	size_t by_cpus = (size_t)cpuset_count(&setup->machine->online) * ENTRIES_PER_CPU;

	load->setup = setup;
	load->config = *config;
	load->config.n_cpus = (__u32)setup->machine->cpu_limit;
	load->config.narrow = scope_names_tasks(scope);
	load->config.by_tid = scope->tids.n > 0;
	load->config.command = scope->before_exec ? (__u32)scope->command : 0;
	load->config.by_user = scope->has_user;
	load->config.uid = scope->user;
	load->config.by_cgroup = scope->cgroup != NULL;
	load->config.follows_cgroups |= scope->cgroup != NULL;
	load->boottime_offset = procfs_clock_offset("boottime");
	load->entries = setup->map_entries
	                        ?: MIN(MAX(by_cpus, ENTRIES_LEAST), ENTRIES_MOST) / (1 + config->n_counters / WIDE_SUM);
	load->keys = mem_alloc(BATCH_KEYS, sizeof(struct task_counts_key));
	/* A sum is stored shorter than its structure. */
	load->values = mem_alloc(1, BATCH_BYTES + sizeof(struct task_counts_sum));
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

static int run_on_cpu(int program, int cpu, uint64_t order)
{
	uint64_t arguments[3] = { order };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = sizeof(arguments),
	            .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)cpu);
	int status;

	privilege_raise();
	do
		status = bpf_prog_test_run_opts(program, &options);
	while (!status && options.retval == TASK_COUNTS_AGAIN);
	privilege_lower();
	return status;
}

int bpf_load_flush(struct bpf_load *load, int cpu, uint64_t order)
{
	return run_on_cpu(load->flush, cpu, order);
}

void bpf_load_flush_waits(struct bpf_load *load, int cpu, uint64_t order)
{
	if (load->config.follows_waits)
		run_on_cpu(load->flush_waits, cpu, order);
}

/* Goes through a table, a batch at a time. Zeroed but for the first three, it is at the start. */
struct walk {
	struct bpf_load *load;
	const struct bpf_map *map;
	bool empties;
	__u64 place;
	__u32 at, count;
	bool has_begun, has_ended;
	union {
		__u64 task;
		struct task_counts_key sum;
		struct task_counts_process process;
		struct task_waits_key exit;
		struct task_waits_part_key part;
	} key;
};

/* The next value, with its key in the walk; or NULL. */
static void *walk_on(struct walk *walk)
{
	const struct bpf_load *load = walk->load;
	size_t key_size = bpf_map__key_size(walk->map), value_size = bpf_map__value_size(walk->map);

	while (walk->at == walk->count) {
		if (walk->has_ended)
			return NULL;
		walk->at = 0;
		walk->count = (__u32)MIN(BATCH_KEYS, BATCH_BYTES / value_size);
		privilege_raise();

		int status = (walk->empties ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
			bpf_map__fd(walk->map), walk->has_begun ? &walk->place : NULL, &walk->place, load->keys,
			load->values, &walk->count, NULL);

		privilege_lower();
		walk->count = status && status != -ENOENT ? 0 : walk->count;
		walk->has_begun = true;
		walk->has_ended = status;
	}
	memcpy(&walk->key, load->keys + walk->at * key_size, key_size);
	return load->values + walk->at++ * value_size;
}

void bpf_load_drain(struct bpf_load *load, unsigned side, bpf_load_visit *visit, void *context)
{
	struct walk walk = { .load = load, .map = map_named(load, side ? "sums_1" : "sums_0"), .empties = true };

	for (const void *value; (value = walk_on(&walk));)
		visit(context, &walk.key.sum, value);
}

void bpf_load_drain_parts(struct bpf_load *load, unsigned side, bpf_load_visit_part *visit, void *context)
{
	struct walk walk = { .load = load, .map = map_named(load, side ? "parts_1" : "parts_0"), .empties = true };

	for (const void *value; (value = walk_on(&walk));)
		visit(context, &walk.key.part, value);
}

void bpf_load_drain_arguments(struct bpf_load *load, bpf_load_visit_arguments *visit, void *context)
{
	struct walk walk = { .load = load, .map = map_named(load, "arguments"), .empties = true };

	for (const void *value; load->config.copies_arguments && (value = walk_on(&walk));)
		visit(context, &walk.key.process, value);
}

void bpf_load_list_family(struct bpf_load *load, bpf_load_visit_task *visit, void *context)
{
	struct walk walk = { .load = load, .map = map_named(load, "tasks") };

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
	struct walk walk = { .load = load, .map = map_named(load, "waits") };
	uint64_t reading = bpf_load_shared(load)->reading;

	for (struct task_waits *waits; (waits = walk_on(&walk));) {
		int status = 0;

		for (int try = 0; try < COPY_TRIES && !status && is_torn(waits, reading); try++)
			status = bpf_load_current_waits(load, walk.key.task, waits);
		if (!status && waits->first_at && waits->first_at < reading)
			visit(context, &(struct task_waits_key){ walk.key.task, waits->first_at }, waits);
	}
	walk = (struct walk){ .load = load, .map = map_named(load, "exits"), .empties = true };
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
	return &load->cpus[load->config.n_cpus].waits;
}

const struct kernel_offsets *bpf_load_offsets(const struct bpf_load *load)
{
	return &load->config.offsets;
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
	bpf_object__close(load->object);
	free(load->keys);
	free(load->values);
	free(load);
}

#endif
