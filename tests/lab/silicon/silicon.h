/* A model of x86 performance-monitoring registers, built into QEMU. See ../README.md. */
#include "qemu/osdep.h" /* before all of QEMU's other headers */

#include "cpu.h"

#define TSC_PER_NS 2.5
#define MAX_GENERAL 10
#define MAX_FIXED 7

/* Which event codes a core understands. */
enum dialect {
	SKYLAKE,
	COVE,
	GRACEMONT,
	CRESTMONT,
	SKYMONT,
	ZEN
};

struct core_kind {
	enum dialect dialect;
	int width;        /* top-down slots a cycle */
	int general;      /* counters */
	unsigned fixed;   /* a bit for each fixed counter */
	int perf_metrics; /* bytes of the PERF_METRICS register in use */
	bool small;
};

/* What stands between the kernel and the counters. */
enum hypervisor {
	BARE_METAL,
	FILTERS_EVENTS, /* those of the last-level cache and beyond open, and stay 0 */
	HAS_NO_COUNTERS,
};

struct chip {
	const char *name;
	int family, model, stepping;
	int version; /* of architectural perfmon, or of AMD's PerfMon */
	bool arch_lbr, counter_leaf, branch_counters;
	struct core_kind big, small, tiny; /* a hybrid has two CPUs of each */
	enum hypervisor hypervisor;
};

enum quantity {
	INSTRUCTIONS,
	BRANCHES,
	CACHE_REFERENCES,
	L1_LOADS,
	LLC_LOADS,
	BRANCH_MISSES,
	CACHE_MISSES,
	L1_MISSES,
	LLC_MISSES,
	DTLB_MISSES,
	ITLB_MISSES,
	RETIRING,
	BAD_SPEC,
	FE_BOUND,
	BE_BOUND,
	HEAVY_OPS,
	BR_MISPREDICT,
	FETCH_LAT,
	MEM_BOUND,
	CYCLES,
	REF_CYCLES,
	SLOTS,
};

struct counter {
	uint64_t select, value;
	double fraction;
};

struct cpu_pmu {
	X86CPU *cpu;
	const struct core_kind *kind;
	struct cpu_pmu *sibling;
	int package;

	/* What the CPU has been doing since `settled`. */
	int64_t settled;
	bool halted, user;
	int workload;
	double busy_ns, core_idle_ns, cache_references, cache_misses;

	struct counter general[MAX_GENERAL], fixed[MAX_FIXED];
	uint64_t fixed_control, global_control, global_status;
	uint64_t offcore[2], load_latency, frontend;
	double topdown[8];
	uint64_t lbr_control, lbr_from[32], lbr_to[32], lbr_info[32];

	QEMUTimer *overflow_timer;
	bool interrupt_due;
};

/* chips.c */
const struct chip *lab_chip(void);
/* Without one, every instruction is QEMU's own. */
bool lab_has_pmu(void);
const struct core_kind *lab_core_kind(int cpu_index);

/* rates.c: events per nanosecond while this CPU runs its present workload. */
double quantity_rate(const struct cpu_pmu *pmu, enum quantity quantity);
double event_rate(const struct cpu_pmu *pmu, uint64_t config, uint64_t config1);

/* core.c */
struct cpu_pmu *settled_pmu(CPUState *cs);

/* package.c: each returns false for a register that is not its own. */
void package_init(void);
bool package_read(struct cpu_pmu *pmu, uint32_t msr, uint64_t *value);
bool package_write(struct cpu_pmu *pmu, uint32_t msr, uint64_t value);
uint64_t package_rdpmc(struct cpu_pmu *pmu, uint32_t index);
