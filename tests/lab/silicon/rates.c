/* How fast each event counts. ../README.md has the same table. */
#include "silicon.h"

/* Per microsecond on a big core, in the order of enum quantity; the last four in percent of slots. */
static const double workloads[][BE_BOUND + 1] = {
	{ 8000, 1600, 80, 2000, 40, 16, 8, 100, 4, 8, 2, 40, 10, 20, 30 },  /* plain */
	{ 2000, 200, 200, 1000, 160, 2, 80, 300, 64, 40, 1, 10, 4, 6, 80 }, /* memory */
	{ 4000, 1200, 8, 800, 8, 120, 2, 10, 1, 2, 4, 20, 50, 20, 10 },     /* branchy */
	{ 16000, 800, 8, 4000, 8, 2, 1, 10, 1, 1, 1, 80, 2, 8, 10 },        /* compute */
	{ 8000, 1600, 80, 2000, 40, 16, 8, 100, 4, 8, 2, 40, 10, 20, 30 },  /* exact */
	{ 2400, 400, 8, 400, 8, 2, 1, 10, 1, 1, 1, 12, 2, 6, 80 },          /* divide */
	{ 3200, 800, 80, 800, 8, 8, 4, 10, 1, 2, 40, 16, 4, 70, 10 },       /* sprawl */
};

/* `exact` is plain, with the shares that PERF_METRICS rounds plain's to. `divide` hardly waits for memory. */
#define EXACT 4
#define DIVIDE 5
static const double exact_steps[] = { 102, 26, 51, 76, 26, 20, 31, 57 };

static bool shares_core(const struct cpu_pmu *pmu)
{
	return pmu->sibling && !pmu->sibling->halted;
}

double quantity_rate(const struct cpu_pmu *pmu, enum quantity quantity)
{
	const struct core_kind *kind = pmu->kind;
	const double *row = workloads[pmu->workload % ARRAY_SIZE(workloads)];
	double cycles = kind->small ? 2 : 4, slots = cycles * kind->width / (shares_core(pmu) ? 2 : 1);
	double lost = kind->small ? row[RETIRING] / 2 : 0;

	if (pmu->workload == EXACT && kind->perf_metrics && quantity >= RETIRING && quantity <= MEM_BOUND)
		return slots * exact_steps[quantity - RETIRING] / 255;
	switch (quantity) {
	case INSTRUCTIONS ... LLC_LOADS:
		return row[quantity] / (kind->small ? 4000 : 1000);
	case BRANCH_MISSES ... ITLB_MISSES:
		return row[quantity] / (kind->small ? 2000 : 1000);
	case RETIRING:
		return slots * (row[RETIRING] - lost) / 100;
	case BAD_SPEC ... FE_BOUND:
		return slots * row[quantity] / 100;
	case BE_BOUND:
		return slots * (row[BE_BOUND] + lost) / 100;
	case HEAVY_OPS:
		return quantity_rate(pmu, RETIRING) / 4;
	case BR_MISPREDICT:
		return quantity_rate(pmu, BAD_SPEC) * 0.8;
	case FETCH_LAT:
		return quantity_rate(pmu, FE_BOUND) * 0.6;
	case MEM_BOUND:
		return quantity_rate(pmu, BE_BOUND) * (pmu->workload == DIVIDE ? 0.125 : 0.75);
	case CYCLES:
		return cycles;
	case REF_CYCLES:
		return TSC_PER_NS;
	case SLOTS:
		return slots;
	}
	return 0;
}

#define BIG (BIT(SKYLAKE) | BIT(COVE))
#define SMALL (BIT(GRACEMONT) | BIT(CRESTMONT) | BIT(SKYMONT))
#define INTEL (BIG | SMALL)

// clang-format off
/* A code counts the sum of its rows. A weight of 0 stands for 1. */
static const struct { unsigned dialects; uint64_t config; enum quantity quantity; double weight; } codes[] = {
	{ INTEL, 0x003c, CYCLES }, { INTEL, 0x0200, CYCLES }, { INTEL, 0x013c, REF_CYCLES }, { INTEL, 0x0300, REF_CYCLES },
	{ INTEL, 0x00c0, INSTRUCTIONS }, { INTEL, 0x0100, INSTRUCTIONS },
	{ INTEL, 0x00c4, BRANCHES }, { BIG, 0x04c4, BRANCHES }, { INTEL, 0x00c5, BRANCH_MISSES }, { BIG, 0x04c5, BRANCH_MISSES },
	{ INTEL, 0x4f2e, CACHE_REFERENCES }, { INTEL, 0x412e, CACHE_MISSES },
	{ INTEL, 0x81d0, L1_LOADS }, { BIG, 0x0151, L1_MISSES }, { BIT(COVE), 0xe124, L1_MISSES },
	{ INTEL, 0x0e08, DTLB_MISSES }, { BIT(COVE), 0x0e12, DTLB_MISSES },
	{ BIG, 0x0e85, ITLB_MISSES }, { BIT(COVE), 0x0e11, ITLB_MISSES }, { SMALL, 0x0481, ITLB_MISSES },
	{ BIT(COVE), 0x0400, SLOTS }, { BIT(COVE), 0x01a4, SLOTS },

	{ BIT(SKYLAKE) | BIT(SKYMONT), 0x02c2, RETIRING }, { BIT(SKYLAKE) | BIT(SKYMONT), 0x019c, FE_BOUND },
	{ BIT(SKYLAKE), 0x010e, RETIRING }, { BIT(SKYLAKE), 0x010e, BAD_SPEC, 0.8 },	      /* issued */
	{ BIT(SKYLAKE), 0x010d, BAD_SPEC, 0.05 }, { BIT(SKYLAKE), 0x100010d, BAD_SPEC, 0.05 }, /* recovery cycles */
	{ SMALL, 0x00c2, RETIRING }, { BIT(CRESTMONT), 0x0072, RETIRING }, { SMALL, 0x0073, BAD_SPEC },
	{ SMALL, 0x0071, FE_BOUND }, { SMALL, 0x0074, BE_BOUND }, { BIT(SKYMONT), 0x02a4, BE_BOUND },

	{ BIT(ZEN), 0x0076, CYCLES }, { BIT(ZEN), 0x100000120, REF_CYCLES }, { BIT(ZEN), 0x00c0, INSTRUCTIONS },
	{ BIT(ZEN), 0x00c2, BRANCHES }, { BIT(ZEN), 0x00c3, BRANCH_MISSES },
	{ BIT(ZEN), 0xff60, CACHE_REFERENCES }, { BIT(ZEN), 0x0964, CACHE_MISSES },
	{ BIT(ZEN), 0x0040, L1_LOADS }, { BIT(ZEN), 0xc860, L1_MISSES },
	{ BIT(ZEN), 0xf045, DTLB_MISSES }, { BIT(ZEN), 0xff85, ITLB_MISSES },
	{ BIT(ZEN), 0x00c1, RETIRING }, { BIT(ZEN), 0x07aa, RETIRING }, { BIT(ZEN), 0x07aa, BAD_SPEC }, /* dispatched */
	{ BIT(ZEN), 0x1000001a0, FE_BOUND }, { BIT(ZEN), 0x100001ea0, BE_BOUND },
};
// clang-format on

double event_rate(const struct cpu_pmu *pmu, uint64_t config, uint64_t config1)
{
	const struct core_kind *kind = pmu->kind;
	double rate = 0, loads = quantity_rate(pmu, LLC_LOADS), misses = quantity_rate(pmu, LLC_MISSES);

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (codes[i].dialects & BIT(kind->dialect) && codes[i].config == config)
			rate += quantity_rate(pmu, codes[i].quantity) * (codes[i].weight ? codes[i].weight : 1);
	if (rate)
		return rate;
	if (kind->dialect == ZEN && (config & ~0xff00) == 0x43) /* demand fills, from L3 and from memory */
		return (config & 0x200 ? loads - misses : 0) + (config & 0x800 ? misses : 0);
	if (kind->dialect == ZEN && config == 0x1000060a0) /* slots lost to the sibling thread */
		return 0;
	if (kind->dialect == COVE &&
	    (config == 0x10ad || config == 0x100d || config == 0x104010d)) /* perf's corrections */
		return 0;
	if (kind->dialect != ZEN && config == 0x23c) /* the reference clock while this thread has the core alone */
		return shares_core(pmu) ? 0 : TSC_PER_NS;
	if ((config == 0x1b7 || config == 0x12a) && (config1 & 0xffff) == 1) /* off-core demand reads */
		return config1 & BIT(16) ? loads : misses;
	return (1 + (config + config1) % 997) / (kind->small ? 2000.0 : 1000.0);
}
