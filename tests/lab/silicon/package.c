/* What is counted outside the cores: energy, sleep, clocks, the L3 and the memory controllers. */
#include "silicon.h"

#include "exec/address-spaces.h"
#include "qemu/main-loop.h"

#define CHANNELS 2
#define IMC_BASE 0xfedc0000 /* the guest's init tells the host bridge the same */

struct activity {
	double ns, core_joules, references, misses;
};

struct box_counter {
	uint64_t select;
	double value, source_at_last_look;
};

static struct {
	struct box_counter l3[6], fabric[16], memory[CHANNELS * 4];
} packages[8];

static struct activity package_activity(int package)
{
	struct activity sum = { 0 };
	CPUState *cs;

	CPU_FOREACH(cs)
	{
		struct cpu_pmu *pmu = settled_pmu(cs);

		if (pmu->package != package)
			continue;
		sum.ns = pmu->settled;
		sum.core_joules += pmu->busy_ns * 1e-9 * (pmu->kind->small ? 4 : 15);
		sum.references += pmu->cache_references;
		sum.misses += pmu->cache_misses;
	}
	return sum;
}

/* Lines that one channel moved. Each cache miss reads one, and every second one writes one. */
static double channel_lines(struct activity activity, bool reads, bool writes)
{
	return activity.misses * (reads + writes / 2.0) / CHANNELS;
}

static double box_source(int package, uint32_t msr, uint64_t select)
{
	struct activity activity = package_activity(package);
	unsigned event = select & 0xff, umask = select >> 8 & 0xff;
	bool memory = msr >= 0xc0010800, l3 = msr < 0xc0010240;

	if (!(select & (memory ? BIT(31) : BIT(22))))
		return 0;
	if (memory && event == 0x0a)
		return channel_lines(activity, umask != 2, umask != 1);
	if (l3 && event == 0x04)
		return (umask & 1 ? activity.misses : 0) + (umask & 0xfe ? activity.references - activity.misses : 0);
	return activity.ns * (1 + (select & 0xffff) % 997) / 1000;
}

/* AMD's L3, fabric and memory counters: a select register, then its counter. */
static struct box_counter *settled_box_counter(int package, uint32_t msr)
{
	struct box_counter *counter;
	double source;

	switch (msr) {
	case 0xc0010230 ... 0xc001023b:
		counter = &packages[package].l3[(msr - 0xc0010230) / 2];
		break;
	case 0xc0010240 ... 0xc001025f:
		counter = &packages[package].fabric[(msr - 0xc0010240) / 2];
		break;
	case 0xc0010800 ... 0xc001080f:
		counter = &packages[package].memory[(msr - 0xc0010800) / 2];
		break;
	default:
		return NULL;
	}
	source = box_source(package, msr, counter->select);
	counter->value += source - counter->source_at_last_look;
	counter->source_at_last_look = source;
	return counter;
}

static uint32_t energy(struct cpu_pmu *pmu, double idle_watts, bool cores)
{
	struct activity activity = package_activity(pmu->package);
	double joules = activity.ns * 1e-9 * idle_watts + cores * activity.core_joules;

	return 1 + (uint64_t)(joules * (1 << 14)); /* Linux takes 0 for a missing register */
}

bool package_read(struct cpu_pmu *pmu, uint32_t msr, uint64_t *value)
{
	struct box_counter *counter = settled_box_counter(pmu->package, msr);
	int model = lab_chip()->model;

	if (lab_chip()->hypervisor)
		return false;
	switch (msr) {
	case 0xe7:
		*value = pmu->busy_ns * TSC_PER_NS;
		break; /* MPERF */
	case 0xe8:
		*value = pmu->busy_ns * quantity_rate(pmu, CYCLES);
		break; /* APERF */
	case 0x19c:    /* valid, and so many degrees below the limit */
		*value = BIT(31) | (10 + 10 * CPU(pmu->cpu)->cpu_index) << 16;
		break;
	case 0x3fd:
		*value = pmu->core_idle_ns * TSC_PER_NS;
		break; /* time in C6 */
	case 0x606:
	case 0xc0010299:
		*value = 0xa0e03;
		break; /* 2^-14 J */
	case 0x611:
	case 0xc001029b:
		*value = energy(pmu, 10, true);
		break; /* package */
	case 0x639:
		*value = lab_chip()->small.general ? energy(pmu, 0, true) : 0;
		break; /* cores */
	case 0x619:    /* DRAM, on servers; two of them count it in 2^-16 J */
		*value = lab_chip()->small.general ? 0 : energy(pmu, model == 0x55 || model == 0x6a ? 3 * 4 : 3, false);
		break;
	default:
		if (!counter)
			return false;
		*value = msr % 2 ? (uint64_t)counter->value & (BIT_ULL(48) - 1) : counter->select;
	}
	return true;
}

bool package_write(struct cpu_pmu *pmu, uint32_t msr, uint64_t value)
{
	struct box_counter *counter = settled_box_counter(pmu->package, msr);

	if (counter && msr % 2) {
		counter->value = value;
	} else if (counter) {
		counter->select = value;
		counter->source_at_last_look = box_source(pmu->package, msr, value);
	}
	return counter;
}

uint64_t package_rdpmc(struct cpu_pmu *pmu, uint32_t index)
{
	uint64_t value = 0;

	if (index >= 10 && index < 16)
		package_read(pmu, 0xc0010231 + 2 * (index - 10), &value);
	else
		package_read(pmu, 0xc0010241 + 2 * (index - (index < 10 ? 6 : 12)), &value);
	return value;
}

/* The free-running counters of an Intel client's two memory controllers. */
static uint64_t imc_read(void *unused, hwaddr address, unsigned size)
{
	unsigned offset = address & 0xfff8;
	bool reads = offset == 0xd840 || offset == 0xd858, writes = offset == 0xd840 || offset == 0xd8a0;

	return (uint64_t)channel_lines(package_activity(0), reads, writes) >> 8 * (address & 7);
}

static void imc_write(void *unused, hwaddr address, uint64_t value, unsigned size)
{
}

void package_init(void)
{
	static const MemoryRegionOps ops = {
		.read = imc_read,
		.write = imc_write,
		.endianness = DEVICE_LITTLE_ENDIAN,
		.valid.max_access_size = 8,
		.impl.max_access_size = 8,
	};
	static MemoryRegion imc;

	qemu_mutex_lock_iothread();
	memory_region_init_io(&imc, NULL, &ops, NULL, "imc", CHANNELS << 16);
	memory_region_add_subregion(get_system_memory(), IMC_BASE, &imc);
	qemu_mutex_unlock_iothread();
}
