#include "source/bpf/tables.h"

#if HAVE_BPF

#include "machine/kernel.h"
#include "machine/procfs.h"

#include <bpf/libbpf.h>

/* A sum is a thread on a CPU in an interval. A build makes hundreds on each CPU. */
#define SUMS_LEAST 16384
#define SUMS_MOST 262144
#define SUMS_PER_CPU 256
#define CPUS_PER_THREAD 24
#define CPUS_PER_THREAD_ALLOCATED 4 /* where the tables are allocated whole */
#define WIDE_SUM 129                /* counters. Wider sums get fewer entries */
/* Threads that may be started beside those that are there. */
#define NEW_THREADS_PER_CPU 1024
#define NEW_THREADS_LEAST 8192
#define NEW_THREADS_MOST 20480
#define TASKS_LEAST 32768
#define EXECS_SHARE 16    /* of the sums, for command lines */
#define EXITS_SHARE 4     /* of the sums, for threads that exit in one interval */
#define CHOSEN_LATER 1024 /* descendants that are born while the programs are loaded */
#define RECENT_IN_ALL 16384
#define RECENT_PER_CPU_LEAST 64
#define RECENT_PER_CPU_MOST 512
#define CAUSES_LEAST 49152
#define CAUSES_PER_THREAD 8
#define DESCRIPTIONS_LEAST 4096
/* The kernel's own, in a hash table. */
#define BUCKET_BYTES 16
#define ELEMENT_BYTES 48

struct sizing {
	struct bpf_object *object;
	bool allocates_on_demand;
};

static struct bpf_map *set_size(const struct sizing *sizing, const char *name, size_t entries)
{
	struct bpf_map *map = bpf_object__find_map_by_name(sizing->object, name);

	bpf_map__set_max_entries(map, (__u32)MAX(entries, 1));
	return map;
}

/*
 * The kernel keeps a few entries ready on each CPU, and gets more once interrupts are on. So this is only for tables to
 * which a program adds an entry or two at a time, and not for those that a mass wake-up fills.
 */
static struct bpf_map *set_limit(const struct sizing *sizing, const char *name, size_t entries)
{
	struct bpf_map *map = set_size(sizing, name, entries);

	if (sizing->allocates_on_demand)
		bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
	return map;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
	return MIN(MAX(value, least), most);
}

static size_t power_of_two_from(size_t least)
{
	size_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static size_t count_threads(void)
{
	return (size_t)MAX(procfs_task_count(), 0);
}

static size_t count_followed(const struct source_setup *setup)
{
	size_t cpus = (size_t)cpuset_count(&setup->machine->online);

	if (setup->map_entries)
		return setup->map_entries / 2 + 1;
	return count_threads() + clamp(cpus * NEW_THREADS_PER_CPU, NEW_THREADS_LEAST, NEW_THREADS_MOST);
}

static void size_sums(const struct sizing *sizing, const struct task_counts_config *config, size_t entries)
{
	size_t key_size =
		config->follows_cgroups ? sizeof(struct task_counts_key) : offsetof(struct task_counts_key, cgroup);
	size_t n_counts = config->n_counters + (config->reads_cpu_times || config->reads_io ? TASK_COUNTS_EXTRA : 0);

	for (int side = 0; side < 2; side++) {
		struct bpf_map *sums = set_limit(sizing, side ? "sums_1" : "sums_0", entries);

		bpf_map__set_key_size(sums, (__u32)key_size);
		bpf_map__set_value_size(sums,
		                        (__u32)(offsetof(struct task_counts_sum, counts) + n_counts * sizeof(__u64)));
	}
}

static void size_recent(const struct sizing *sizing, struct task_counts_config *config)
{
	size_t per_cpu =
		clamp(RECENT_IN_ALL / power_of_two_from(config->n_cpus), RECENT_PER_CPU_LEAST, RECENT_PER_CPU_MOST);
	size_t n_counts = config->n_counters <= TASK_COUNTS_RECENT_COUNTERS ? config->n_counters : 0;

	config->recent_per_cpu = (__u32)per_cpu;
	bpf_map__set_value_size(set_size(sizing, "recent", config->n_cpus * per_cpu),
	                        (__u32)(offsetof(struct task_counts_recent, counts) + n_counts * sizeof(__u64)));
}

/* A program that is not loaded needs no map, and the verifier drops the other uses of one that stays at one entry. */
size_t bpf_tables_set_sizes(struct bpf_object *object, struct task_counts_config *config,
                            const struct source_setup *setup, size_t n_chosen)
{
	/* Before Linux 6.1 it is not safe to allocate in the scheduler. */
	struct sizing sizing = { object, !setup->map_entries && kernel_is_at_least("6.1") };
	size_t cpus = (size_t)cpuset_count(&setup->machine->online), threads = count_threads();
	size_t sums = sizing.allocates_on_demand
	                      ? power_of_two_from(MAX(threads * MIN(cpus, CPUS_PER_THREAD), cpus * SUMS_PER_CPU))
	                      : threads * MIN(cpus, CPUS_PER_THREAD_ALLOCATED);
	size_t followed = count_followed(setup);

	sums = setup->map_entries ?: clamp(sums, SUMS_LEAST, SUMS_MOST) / (1 + config->n_counters / WIDE_SUM);
	size_sums(&sizing, config, sums);
	set_size(&sizing, "counters", (size_t)config->n_cpus * config->n_counters);
	set_size(&sizing, "cpus", config->n_cpus + 1);
	size_recent(&sizing, config);
	set_limit(&sizing, "chosen", n_chosen + CHOSEN_LATER);
	set_limit(&sizing, "tasks", MAX(setup->map_entries ?: 2 * followed, TASKS_LEAST));
	/* On demand, every few of these large entries cost an interrupt. So a small table is allocated whole. */
	if (config->copies_arguments && sums <= SUMS_LEAST)
		set_size(&sizing, "arguments", sums / EXECS_SHARE + 1);
	else if (config->copies_arguments)
		set_limit(&sizing, "arguments", sums / EXECS_SHARE + 1);
	if (config->follows_waits) {
		set_size(&sizing, "waits", followed);
		set_limit(&sizing, "exits", sums / EXITS_SHARE + 1);
	}
	if (config->offsets.run_delay)
		set_size(&sizing, "skipping", TASK_WAITS_SKIPPING_PLACES);
	for (int side = 0; side < 2 && config->follows_syscalls; side++)
		set_size(&sizing, side ? "calls_1" : "calls_0",
		         setup->map_entries ? followed : MAX(threads * 4, SUMS_LEAST / 2));
	return sums;
}

void bpf_tables_set_sizes_of_causes(struct bpf_object *object, const struct task_causes_config *config,
                                    const struct source_setup *setup)
{
	struct sizing sizing = { .object = object };
	size_t threads = count_threads();

	set_size(&sizing, "causes_cpus", (size_t)setup->machine->cpu_limit + 1);
	set_size(&sizing, "threads", count_followed(setup));
	for (int side = 0; side < 2; side++)
		set_size(&sizing, side ? "causes_1" : "causes_0",
		         setup->map_entries ?: MAX(threads * CAUSES_PER_THREAD, CAUSES_LEAST));
	if (config->finds_objects)
		set_size(&sizing, "descriptions",
		         MAX(setup->map_entries / CAUSES_PER_THREAD, threads + DESCRIPTIONS_LEAST));
}

static size_t in_words(size_t bytes)
{
	return (bytes + sizeof(__u64) - 1) / sizeof(__u64) * sizeof(__u64);
}

/* Whether each thread that runs takes an entry. The others hold what ends or execs in one interval. */
static bool is_by_thread(const struct bpf_map *map)
{
	return strncmp(bpf_map__name(map), "sums_", strlen("sums_")) == 0 || strcmp(bpf_map__name(map), "tasks") == 0;
}

struct table_memory bpf_tables_memory(const struct bpf_object *object)
{
	struct table_memory memory = { .threads = count_threads() };
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
	{
		size_t entries = bpf_map__max_entries(map), used = entries, fixed = 0;
		size_t each = in_words(bpf_map__value_size(map));

		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH) {
			fixed = BUCKET_BYTES * power_of_two_from(entries);
			each += ELEMENT_BYTES + in_words(bpf_map__key_size(map));
		}
		if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC) {
			each = power_of_two_from(each + sizeof(void *));
			used = is_by_thread(map) ? MIN(memory.threads, entries) : 0;
		}
		memory.bytes += fixed + used * each;
		memory.most_bytes += fixed + entries * each;
	}
	return memory;
}

#endif
