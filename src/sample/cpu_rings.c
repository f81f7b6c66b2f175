#include "sample/cpu_rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "event/sample.h"
#include "machine/privilege.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

struct waiting {
	uint64_t time, position;
	size_t ring;
};

typedef VEC(struct waiting) queue;

int ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page = (size_t)getpagesize();

	privilege_raise();
	void *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	privilege_lower();
	if (memory == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ memory, (unsigned char *)memory + page, pages * page };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	*ring = (struct ring){ 0 };
}

static uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Records are made of aligned words, so a word never wraps. */
static const void *ring_word(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Queues the records that follow `next`, while they are no later than `until`. */
static void enqueue(queue *records, const struct ring *ring, struct waiting *next, uint64_t until)
{
	for (uint64_t head = ring_head(ring); next->position < head;) {
		const struct perf_event_header *header = ring_word(ring, next->position);

		if (header->size < RECORD_SIZE_MIN || header->size % 8 || header->size > head - next->position) {
			next->position = head;
			return;
		}

		uint64_t time = *(const uint64_t *)ring_word(ring, next->position + record_time_offset(header));

		if (time > until)
			return;
		/* A ring keeps its order: a record of loss is stamped later than the sample that it must precede. */
		next->time = MAX(next->time, time);
		*vec_push(records) = *next;
		next->position += header->size;
	}
}

static int by_time(const void *a, const void *b)
{
	const struct waiting *x = a, *y = b;

	return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->position, y->position);
}

static const struct perf_event_header *unwrap(const struct ring *ring, uint64_t position, void **scratch)
{
	const struct perf_event_header *header = ring_word(ring, position);
	size_t before_end = ring->size - (position & (ring->size - 1));

	if (header->size <= before_end)
		return header;
	if (!*scratch)
		*scratch = mem_resize(NULL, RECORD_SIZE_MAX, 1);
	memcpy(*scratch, header, before_end);
	memcpy((char *)*scratch + before_end, ring->data, header->size - before_end);
	return *scratch;
}

double rings_drain(struct ring *rings, size_t n_rings, uint64_t until, struct ring_visitor visitor)
{
	struct waiting *ends = mem_alloc(n_rings, sizeof(*ends));
	queue records = { 0 };
	void *scratch = NULL;
	uint64_t latest = 0;
	double fullest = 0;

	for (size_t i = 0; i < n_rings; i++) {
		ends[i] = (struct waiting){ 0, rings[i].control->data_tail, i };
		enqueue(&records, &rings[i], &ends[i], until);
		latest = MAX(latest, ends[i].time);
	}
	/* The cause of a record in a late ring may have reached an early ring after we had passed it. */
	for (size_t i = 0; i < n_rings; i++)
		enqueue(&records, &rings[i], &ends[i], latest);

	vec_sort(&records, by_time);
	vec_each(record, &records) {
		const struct ring *ring = &rings[record->ring];
		const struct perf_event_header *header = ring_word(ring, record->position);

		if (visitor.preview && header->type != PERF_RECORD_SAMPLE)
			visitor.preview(visitor.context, record->ring, unwrap(ring, record->position, &scratch));
	}
	vec_each(record, &records)
		visitor.visit(visitor.context, record->ring, unwrap(&rings[record->ring], record->position, &scratch));

	for (size_t i = 0; i < n_rings; i++) {
		fullest =
			MAX(fullest, (double)(ends[i].position - rings[i].control->data_tail) / (double)rings[i].size);
		__atomic_store_n(&rings[i].control->data_tail, ends[i].position, __ATOMIC_RELEASE);
	}
	vec_free(&records);
	free(scratch);
	free(ends);
	return fullest;
}

#define RING_SIZE ((size_t)512 << 10) /* what the default perf_event_mlock_kb allows */
#define RING_SIZE_MAX ((size_t)16 << 20)
#define RING_SIZE_FOR_COPIES ((size_t)256 << 10)
#define ALL_RINGS_MAX ((size_t)256 << 20)
#define MEMORY_SHARE 32 /* nor do they take more of the machine's than one part in so many */
/* A ring should hold the samples of a second divided by this, since a large file's symbols take that long to load. */
#define FILLS_WANTED 2
#define FILLS_ALLOWED 8
#define PERIOD_MIN_NS NS_PER_MS
#define PERIOD_MAX_NS (100 * NS_PER_MS) /* a process's files are easier to find while it lives */
#define SAMPLE_SIZE 320                 /* with a few members and a dozen frames */
#define FREQUENCY_GUESS 10000           /* for period= */

/* On a busy CPU. */
static size_t bytes_per_second(const struct sample_configs *configs)
{
	size_t rate = 0;

	for (int i = 0; i < configs->n_groups * configs->n_types; i++) {
		if (configs->all[i].slots.n) {
			const struct perf_event_attr *attr = sample_config_attr(&configs->all[i]);
			size_t size = SAMPLE_SIZE + attr->sample_stack_user + (attr->branch_sample_type ? 1024 : 0);

			rate += size * (attr->freq ? attr->sample_freq : FREQUENCY_GUESS);
		}
	}
	return MAX(rate / (size_t)configs->n_types, 1);
}

static int map_all(struct cpu_rings *cpu_rings, size_t size)
{
	int status = 0;

	for (size_t i = 0; i < cpu_rings->all.n && status == 0; i++)
		status = ring_map(&cpu_rings->rings[i], cpu_rings->all.at[i].fd, size / (size_t)getpagesize());
	for (size_t i = 0; i < cpu_rings->all.n && status < 0; i++)
		ring_unmap(&cpu_rings->rings[i]);
	return status;
}

static size_t choose_size(size_t n_rings, size_t rate)
{
	size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
	size_t most = MIN(MIN(memory / MEMORY_SHARE, ALL_RINGS_MAX) / n_rings, RING_SIZE_MAX), size = RING_SIZE;

	while (2 * size <= most && size < rate / FILLS_WANTED)
		size *= 2;
	return size;
}

/* The kernel copies no more than a stack has, but each sample takes the room of the largest copy. */
static void fit_copies(struct sample_configs *configs, size_t size)
{
	for (bool any = configs->fits_copies; any && bytes_per_second(configs) > size * FILLS_ALLOWED;) {
		any = false;
		for (int i = 0; i < configs->n_groups * configs->n_types; i++) {
			vec_each(slot, &configs->all[i].slots) {
				bool can_shrink = slot->attr.sample_stack_user > STACK_COPY_USUAL;

				slot->attr.sample_stack_user >>= can_shrink;
				any |= can_shrink;
			}
		}
	}
}

/* The stacks are then the kernel's chains, as far as those are sound. */
static void drop_copies(struct sample_configs *configs, notices *said)
{
	for (int i = 0; i < configs->n_groups * configs->n_types; i++) {
		vec_each(slot, &configs->all[i].slots) {
			slot->attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
			slot->attr.sample_regs_user = slot->attr.sample_stack_user = 0;
		}
	}
	notices_add(said, NOTICE_INFO,
	            "the rings have no room for copies of stacks, so code without frame pointers has no callers");
}

static int map_rings(struct cpu_rings *cpu_rings, struct sample_configs *configs, notices *said, struct error *error)
{
	size_t wanted = choose_size(cpu_rings->all.n, bytes_per_second(configs)), size;
	int status, refusal = 0;

	cpu_rings->rings = mem_alloc(cpu_rings->all.n, sizeof(*cpu_rings->rings));
	for (size = wanted; (status = map_all(cpu_rings, size)) < 0; size /= 2, refusal = status)
		if (size == (size_t)getpagesize() || (status != -EPERM && status != -ENOMEM))
			return error_set(error, EPERM,
			                 "cannot map a ring buffer for each CPU: %s\n"
			                 "  Stop other profilers, or raise ulimit -l or kernel.perf_event_mlock_kb.",
			                 strerror(-status));
	if (configs->fits_copies && size < RING_SIZE_FOR_COPIES)
		drop_copies(configs, said);
	fit_copies(configs, size);

	size_t rate = bytes_per_second(configs);

	if (size < wanted && (size < RING_SIZE || rate > size * FILLS_ALLOWED))
		notices_add(said, NOTICE_INFO, "ring buffers are %zu KiB, not %zu: %s", size >> 10, wanted >> 10,
		            refusal == -ENOMEM ? "there is no memory for more"
		                               : "ulimit -l and kernel.perf_event_mlock_kb allow no more");
	cpu_rings->period_max_ns = MAX(MIN(size / 4 * NS_PER_SECOND / rate, PERIOD_MAX_NS), PERIOD_MIN_NS);
	cpu_rings->period_ns = PERIOD_MIN_NS;
	return 0;
}

int cpu_rings_open(struct cpu_rings *cpu_rings, const struct machine *machine, const struct scope *scope,
                   bool everywhere, struct sample_configs *configs, notices *said, struct error *error)
{
	struct perf_event_attr attr = sample_dummy_attr();

	if (!scope_has_any_cpu(scope, &machine->online))
		return error_set(error, ENODEV, "none of the CPUs asked for is online");
	for (int cpu = 0; cpu < machine->cpu_limit; cpu++) {
		bool is_offline = !cpuset_has(&machine->online, cpu), only_tracks = !scope_has_cpu(scope, cpu);

		if (!everywhere && (only_tracks || is_offline))
			continue;
		if (is_offline && !cpuset_has(&machine->present, cpu))
			continue;

		int fd = perf_open(&attr, 0, cpu, -1);

		if (fd < 0)
			return error_set(error, EIO, "cannot sample on CPU %d: %s", cpu, strerror(-fd));
		*vec_push(&cpu_rings->all) =
			(struct cpu_ring){ cpu, machine->cpus[cpu].type, is_offline, only_tracks, fd, .watcher = -1 };
	}
	return map_rings(cpu_rings, configs, said, error);
}

int cpu_rings_watch(struct cpu_rings *cpu_rings, const struct perf_event_attr *attr)
{
	vec_each(cpu_ring, &cpu_rings->all) {
		if (cpu_ring->is_offline || cpu_ring->only_tracks)
			continue;

		int fd = perf_open(attr, -1, cpu_ring->cpu, -1);

		if (fd < 0)
			return fd;
		file_close(&cpu_ring->watcher);
		cpu_ring->watcher = fd;
		if (ioctl(fd, PERF_EVENT_IOC_ID, &cpu_ring->watcher_id) ||
		    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu_ring->fd) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	}
	return 0;
}

void cpu_rings_drain(struct cpu_rings *cpu_rings, struct ring_visitor visitor)
{
	double fullest = rings_drain(cpu_rings->rings, cpu_rings->all.n, UINT64_MAX, visitor);

	if (fullest > 0.4)
		cpu_rings->period_ns = MAX(cpu_rings->period_ns / 2, PERIOD_MIN_NS);
	else if (fullest < 0.15)
		cpu_rings->period_ns = MIN(cpu_rings->period_ns * 2, cpu_rings->period_max_ns);
}

void cpu_rings_close(struct cpu_rings *cpu_rings)
{
	for (size_t i = 0; i < cpu_rings->all.n; i++) {
		if (cpu_rings->rings)
			ring_unmap(&cpu_rings->rings[i]);
		file_close(&cpu_rings->all.at[i].watcher);
		file_close(&cpu_rings->all.at[i].fd);
	}
	vec_free(&cpu_rings->all);
	free(cpu_rings->rings);
	*cpu_rings = (struct cpu_rings){ 0 };
}
