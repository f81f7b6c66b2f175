/* The CPUs that the lab can pose as, and what CPUID says of each. */
#include "silicon.h"

#include "exec/helper-proto.h"

#define GOLDEN_COVE                                                                                                    \
	{                                                                                                              \
		COVE, 6, 8, 0xf, 8                                                                                     \
	}
static const struct chip chips[] = {
	{ "none" },
	{ "skylake", 6, 0x55, 4, 4, .big = { SKYLAKE, 4, 4, 0x7 } },
	{ "icelake", 6, 0x6a, 6, 5, .big = { COVE, 5, 8, 0xf, 4 } },
	{ "sapphirerapids", 6, 0x8f, 8, 5, true, .big = GOLDEN_COVE },
	{ "c7i", 6, 0x8f, 8, 2, .big = { COVE, 6, 8, 0x7 }, .hypervisor = FILTERS_EVENTS },
	{ "nocounters", 6, 0x8f, 8, 2, .big = { COVE, 6, 8, 0x7 }, .hypervisor = HAS_NO_COUNTERS },
	{ "alderlake", 6, 0x97, 2, 5, true, .big = GOLDEN_COVE, { GRACEMONT, 5, 6, 0x7, .small = true } },
	{ "meteorlake", 6, 0xaa, 4, 5, true, true, .big = GOLDEN_COVE, { CRESTMONT, 6, 8, 0x7, .small = true } },
	{ "lunarlake",
	  6,
	  0xbd,
	  1,
	  6,
	  true,
	  true,
	  true,
	  { COVE, 8, 10, 0xf, 8 },
	  { SKYMONT, 8, 8, 0x77, .small = true } },
	{ "arrowlake",
	  6,
	  0xc5,
	  2,
	  5,
	  true,
	  true,
	  true,
	  { COVE, 8, 10, 0xf, 8 },
	  { SKYMONT, 8, 8, 0x77, .small = true },
	  { CRESTMONT, 6, 8, 0x7, .small = true } },
	{ "zen2", 0x17, 0x31, 0, 1, .big = { ZEN, 6, 6 } },
	{ "zen3", 0x19, 0x01, 1, 1, .big = { ZEN, 6, 6 } },
	{ "zen4", 0x19, 0x11, 1, 2, .big = { ZEN, 6, 6 } },
	{ "zen5", 0x1a, 0x02, 1, 2, .big = { ZEN, 8, 6 } },
};

const struct chip *lab_chip(void)
{
	static const struct chip *chosen;

	for (size_t i = 0; !chosen && i < ARRAY_SIZE(chips); i++)
		if (!g_strcmp0(getenv("LAB_CHIP"), chips[i].name))
			chosen = &chips[i];
	assert(chosen);
	return chosen;
}

bool lab_has_pmu(void)
{
	return lab_chip()->big.general;
}

const struct core_kind *lab_core_kind(int cpu_index)
{
	const struct chip *chip = lab_chip();

	return !chip->small.general || cpu_index < 2 ? &chip->big : cpu_index < 4 ? &chip->small : &chip->tiny;
}

enum {
	A,
	B,
	C,
	D
};

static void intel_leaf(const struct core_kind *kind, uint32_t leaf, uint32_t subleaf, uint32_t *r)
{
	const struct chip *chip = lab_chip();
	bool hybrid = chip->small.general;
	const struct core_kind *common = hybrid ? &chip->small : kind;

	if (leaf == 1) {
		r[C] |= BIT(15); /* PERF_CAPABILITIES exists */
	} else if (leaf == 7 && subleaf == 0) {
		r[A] = 1;
		r[D] |= hybrid << 15 | chip->arch_lbr << 19;
	} else if (leaf == 7 && subleaf == 1) {
		r[A] = chip->counter_leaf << 8;
	} else if (leaf == 0xa) {
		r[A] = chip->version | common->general << 8 | 48 << 16 | 7 << 24;
		r[B] = 0;
		r[C] = common->fixed & 0xf;
		r[D] = ctpop32(r[C]) | 48 << 5 | (chip->version >= 5) << 15;
	} else if (leaf == 0x15) { /* The TSC against a crystal, which must tick like QEMU's APIC timer. */
		r[A] = 2, r[B] = 2 * TSC_PER_NS, r[C] = 1000000000;
	} else if (leaf == 0x1a && hybrid) {
		r[A] = kind->small ? 0x20 << 24 | (1 + kind->dialect - GRACEMONT) : 0x40 << 24;
	} else if (leaf == 0x1c && chip->arch_lbr) {
		r[A] = 0xf, r[B] = 7, r[C] = 7 | (chip->branch_counters ? 0xf << 16 : 0), r[D] = 0;
	} else if (leaf == 0x23 && subleaf == 0) {
		r[A] = 3, r[B] = chip->version >= 6 ? 3 : 0;
	} else if (leaf == 0x23 && subleaf == 1) {
		r[A] = BIT(kind->general) - 1, r[B] = kind->fixed;
	}
}

static void amd_leaf(uint32_t leaf, uint32_t *r)
{
	if (leaf == 0x80000001) {
		r[C] |= BIT(22) | BIT(23) | BIT(24) | BIT(28); /* topology; core, fabric and L3 counters */
	} else if (leaf == 0x80000007) {
		r[D] |= BIT(14); /* RAPL */
	} else if (leaf == 0x80000022 && lab_chip()->version == 2) {
		r[A] = 1, r[B] = 6 | 16 << 10 | 8 << 16, r[C] = 3; /* two memory controllers of four counters */
	}
}

/* QEMU emulates SVM for a CPU that has these features, so KVM can run guests here. */
static void offer_svm(CPUX86State *env)
{
	env->features[FEAT_8000_0001_ECX] |= CPUID_EXT3_SVM;
	env->features[FEAT_SVM] |= CPUID_SVM_NPT | CPUID_SVM_NRIPSAVE;
}

void helper_lab_cpuid(CPUX86State *env)
{
	const struct chip *chip = lab_chip();
	const struct core_kind *kind = lab_core_kind(env_cpu(env)->cpu_index);
	uint32_t leaf = env->regs[R_EAX], subleaf = env->regs[R_ECX], r[4];

	if (!lab_has_pmu())
		return helper_cpuid(env);
	if (kind->dialect == ZEN && chip->version == 2)
		offer_svm(env);
	cpu_x86_cpuid(env, leaf, subleaf, &r[A], &r[B], &r[C], &r[D]);
	if (leaf == 1)
		r[A] = chip->stepping | (chip->model & 0xf) << 4 | MIN(chip->family, 15) << 8 |
		       (chip->model >> 4) << 16 | MAX(chip->family - 15, 0) << 20;
	if (leaf == 6 && !chip->hypervisor)
		r[C] |= 1; /* APERF and MPERF */
	if (leaf == 6 && !chip->hypervisor && kind->dialect != ZEN)
		r[A] |= 1; /* a thermal sensor */
	if (leaf == 0x80000007)
		r[D] |= BIT(8); /* invariant TSC */
	if (kind->dialect == ZEN)
		amd_leaf(leaf, r);
	else
		intel_leaf(kind, leaf, subleaf, r);
	env->regs[R_EAX] = r[A], env->regs[R_EBX] = r[B], env->regs[R_ECX] = r[C], env->regs[R_EDX] = r[D];
}
