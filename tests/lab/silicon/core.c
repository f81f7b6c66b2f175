/* A CPU's counters: their registers, how they advance with guest time, and their interrupt. */
#include "silicon.h"

#include "exec/helper-proto.h"
#include "hw/boards.h"
#include "hw/i386/apic_internal.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "sysemu/cpu-timers.h"

#include <math.h>

#define WRAP BIT_ULL(48)
#define USER BIT(16)
#define KERNEL BIT(17)
#define INTERRUPT BIT(20)
#define ANY_THREAD BIT(21)
#define ENABLE BIT(22)
#define LOG_IN_BRANCHES BIT_ULL(35)
#define GUEST_ONLY BIT_ULL(40)
#define SLOTS_COUNTER 3
/* KVM counts the instructions that it emulates, even where the host gives it no counters. */
#define EMULATED_PER_NS 395e-9

static struct cpu_pmu pmus[64];

static bool is_amd(const struct cpu_pmu *pmu)
{
	return pmu->kind->dialect == ZEN;
}

/* A counter by its bit in the global registers: general from 0, fixed from 32. */
static struct counter *counter_at(struct cpu_pmu *pmu, int bit)
{
	return bit < 32 ? &pmu->general[bit] : &pmu->fixed[bit - 32];
}

static uint64_t enabled_counters(const struct cpu_pmu *pmu)
{
	return pmu->global_control & ((BIT(pmu->kind->general) - 1) | (uint64_t)pmu->kind->fixed << 32);
}

/* The last-level cache, the stalls on its misses, and requests off the core. */
static bool is_beyond_core(uint64_t config)
{
	unsigned event = config & 0xff, code = config & 0xffff;

	return event == 0x2e || code == 0x06a3 || code == 0x0947 || event == 0x20 || event == 0x21;
}

static double thread_rate(const struct cpu_pmu *thread, uint64_t select, uint64_t config, uint64_t config1)
{
	if (!thread || thread->halted || !(select & (thread->user ? USER : KERNEL)))
		return 0;
	if (lab_chip()->hypervisor == HAS_NO_COUNTERS)
		return config == 0xc0 ? EMULATED_PER_NS : 0;
	if (lab_chip()->hypervisor == FILTERS_EVENTS && is_beyond_core(config))
		return 0;
	return event_rate(thread, config, config1);
}

static double counter_rate(const struct cpu_pmu *pmu, uint64_t select)
{
	uint64_t config = select & (is_amd(pmu) ? 0xfff84ffff : 0xff10ff84ffff), config1 = 0;

	if (!(select & ENABLE) || (is_amd(pmu) && select & GUEST_ONLY))
		return 0;
	switch (is_amd(pmu) ? 0 : config & 0xffff) {
	case 0x1b7:
	case 0x12a:
		config1 = pmu->offcore[0];
		break;
	case 0x1bb:
	case 0x2b7:
		if (pmu->kind->dialect != COVE || config == 0x1bb) /* Sapphire Rapids has EXE.AMX_BUSY there */
			config1 = pmu->offcore[1], config = 0x1b7;
		break;
	case 0x12b:
		config1 = pmu->offcore[1], config = 0x12a;
		break;
	case 0x1cd:
		config1 = pmu->load_latency;
		break;
	case 0x1c6:
	case 0x2c6:
	case 0x3c6:
	case 0x4c2:
	case 0x40ad:
		config1 = pmu->frontend;
		break;
	}
	return MAX(thread_rate(pmu, select, config, config1),
	           select & ANY_THREAD ? thread_rate(pmu->sibling, select, config, config1) : 0);
}

static void advance(struct cpu_pmu *pmu, int64_t now)
{
	double ns = now - pmu->settled;

	if (ns <= 0)
		return;
	pmu->settled = now;
	if (pmu->halted && (!pmu->sibling || pmu->sibling->halted))
		pmu->core_idle_ns += ns;
	if (!pmu->halted) {
		pmu->busy_ns += ns;
		pmu->cache_references += ns * quantity_rate(pmu, CACHE_REFERENCES);
		pmu->cache_misses += ns * quantity_rate(pmu, CACHE_MISSES);
	}
	for (uint64_t left = enabled_counters(pmu); left; left &= left - 1) {
		int bit = ctz64(left);
		struct counter *counter = counter_at(pmu, bit);
		double rate = counter_rate(pmu, counter->select), whole;

		counter->fraction = modf(counter->fraction + ns * rate, &whole);
		counter->value += (uint64_t)whole;
		if (counter->value >= WRAP) {
			counter->value %= WRAP;
			pmu->global_status |= BIT_ULL(bit);
			pmu->interrupt_due |= !!(counter->select & INTERRUPT);
		}
		for (int i = 0; rate && bit == 32 + SLOTS_COUNTER && i < pmu->kind->perf_metrics; i++)
			pmu->topdown[i] += ns * quantity_rate(pmu, RETIRING + i);
	}
}

/* Four branches that end where the CPU stands. Each logs 1 for branches, 3 for instructions, else 2. */
static void record_branches(struct cpu_pmu *pmu)
{
	uint64_t info = BIT_ULL(60) | 10;

	for (int i = 0; i < 4; i++) {
		uint64_t select = pmu->general[i].select;

		if (select & ENABLE && select & LOG_IN_BRANCHES)
			info |= ((select & 0xffff) == 0xc4   ? 1ULL
			         : (select & 0xffff) == 0xc0 ? 3ULL
			                                     : 2ULL)
			        << (32 + 2 * i);
	}
	for (int i = 0; i < 4; i++) {
		pmu->lbr_from[i] = pmu->lbr_to[i] = pmu->cpu->env.eip;
		pmu->lbr_info[i] = info;
	}
}

/* Waits out a running NMI handler, which may well deal with the overflow itself. */
static void interrupt_if_due(struct cpu_pmu *pmu)
{
	bool locked = qemu_mutex_iothread_locked();

	if (!pmu->interrupt_due || pmu->cpu->env.hflags2 & HF2_NMI_MASK)
		return;
	pmu->interrupt_due = false;
	if (!pmu->global_status || APIC_COMMON(pmu->cpu->apic_state)->lvt[APIC_LVT_PERFORM] & APIC_LVT_MASKED)
		return;
	if (pmu->lbr_control & 1 && pmu->lbr_control & (pmu->user ? 4 : 2))
		record_branches(pmu);
	if (!locked)
		qemu_mutex_lock_iothread();
	cpu_interrupt(CPU(pmu->cpu), CPU_INTERRUPT_NMI);
	if (!locked)
		qemu_mutex_unlock_iothread();
}

static void await_overflow(struct cpu_pmu *pmu)
{
	double soonest = 1e10;

	for (uint64_t left = enabled_counters(pmu); left; left &= left - 1) {
		struct counter *counter = counter_at(pmu, ctz64(left));
		double rate = counter->select & INTERRUPT ? counter_rate(pmu, counter->select) : 0;

		if (rate)
			soonest = MIN(soonest, (WRAP - counter->value) / rate);
	}
	if (soonest < 1e10)
		timer_mod_anticipate_ns(pmu->overflow_timer, pmu->settled + soonest + 1);
}

static void overflow_timer_fired(void *cs)
{
	struct cpu_pmu *pmu = settled_pmu(cs);

	interrupt_if_due(pmu);
	await_overflow(pmu);
}

static void init_all(void)
{
	const CpuTopology *smp = &current_machine->smp;
	CPUState *cs;

	assert(smp->cpus <= ARRAY_SIZE(pmus) && smp->threads <= 2);
	CPU_FOREACH(cs)
	{
		int i = cs->cpu_index;

		pmus[i] = (struct cpu_pmu){
			.cpu = X86_CPU(cs),
			.kind = lab_core_kind(i),
			.halted = true,
			.sibling = smp->threads == 2 ? &pmus[i ^ 1] : NULL,
			.package = i / (smp->cpus / smp->sockets),
			.global_control = BIT(lab_core_kind(i)->general) - 1,
			.overflow_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, overflow_timer_fired, cs),
		};
	}
	package_init();
}

/* Brings a CPU's counters up to now. Whatever changes a rate calls this first. */
struct cpu_pmu *settled_pmu(CPUState *cs)
{
	struct cpu_pmu *pmu = &pmus[cs->cpu_index];
	int64_t now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

	if (!pmu->cpu)
		init_all();
	advance(pmu, now);
	if (pmu->sibling)
		advance(pmu->sibling, now);
	return pmu;
}

/* QEMU calls this whenever it enters guest code, which it does after every change of privilege. */
void lab_enter(CPUState *cs);
void lab_enter(CPUState *cs)
{
	CPUX86State *env = cs->env_ptr;
	struct cpu_pmu *pmu = &pmus[cs->cpu_index];
	bool user = (env->hflags & HF_CPL_MASK) == 3;
	int workload = user ? env->segs[R_GS].base & 0xff : 0;

	if (!lab_has_pmu())
		return;
	if (!pmu->cpu || pmu->halted || pmu->user != user || pmu->workload != workload) {
		settled_pmu(cs);
		pmu->halted = false, pmu->user = user, pmu->workload = workload;
		await_overflow(pmu);
	}
	interrupt_if_due(pmu);
}

G_NORETURN void helper_lab_hlt(CPUX86State *env, int length)
{
	if (lab_has_pmu())
		settled_pmu(env_cpu(env))->halted = true;
	helper_hlt(env, length);
}

/* Halfway goes up, whichever side of it floating point has left the share. */
static uint64_t in_steps(double share)
{
	return llround(255 * share + 1e-6);
}

/* Each share is a byte, and the first four add up to 255. */
static uint64_t perf_metrics(const struct cpu_pmu *pmu)
{
	double slots = pmu->topdown[0] + pmu->topdown[1] + pmu->topdown[2] + pmu->topdown[3], sum = 0;
	uint64_t packed = 0, given = 0;

	for (int i = 0; slots && i < pmu->kind->perf_metrics; i++) {
		uint64_t share = in_steps(pmu->topdown[i] / slots);

		if (i < 4) {
			sum += pmu->topdown[i];
			share = in_steps(sum / slots) - given;
			given += share;
		}
		packed |= share << 8 * i;
	}
	return packed;
}

/* Keeps a fixed counter's controls in the form of a general counter's. */
static void set_fixed_selects(struct cpu_pmu *pmu)
{
	static const uint64_t configs[MAX_FIXED] = { 0xc0, 0x3c, 0x300, 0x400, 0x73, 0x19c, 0x2c2 };

	for (int i = 0; i < MAX_FIXED; i++) {
		unsigned bits = pmu->fixed_control >> 4 * i;

		pmu->fixed[i].select = configs[i] | (bits & 3 ? ENABLE : 0) | (bits & 1 ? KERNEL : 0) |
		                       (bits & 2 ? USER : 0) | (bits & 4 ? ANY_THREAD : 0) | (bits & 8 ? INTERRUPT : 0);
	}
}

static uint64_t *intel_register(struct cpu_pmu *pmu, uint32_t msr)
{
	switch (msr) {
	case 0x0c1 ... 0x0ca:
		return &pmu->general[msr - 0x0c1].value;
	case 0x4c1 ... 0x4ca:
		return &pmu->general[msr - 0x4c1].value;
	case 0x186 ... 0x18f:
		return &pmu->general[msr - 0x186].select;
	case 0x309 ... 0x30f:
		return &pmu->fixed[msr - 0x309].value;
	case 0x1900 ... 0x1925:
		return msr % 4 ? &pmu->general[(msr - 0x1900) / 4].select : &pmu->general[(msr - 0x1900) / 4].value;
	case 0x1980 ... 0x1998:
		return &pmu->fixed[(msr - 0x1980) / 4].value;
	case 0x1a6 ... 0x1a7: /* Linux refuses LLC-loads where these hold no value */
		return lab_chip()->hypervisor ? NULL : &pmu->offcore[msr - 0x1a6];
	case 0x3f6:
		return &pmu->load_latency;
	case 0x3f7:
		return &pmu->frontend;
	case 0x38d:
		return &pmu->fixed_control;
	case 0x38e:
		return &pmu->global_status;
	case 0x38f:
		return &pmu->global_control;
	case 0x14ce:
		return &pmu->lbr_control;
	case 0x1200 ... 0x121f:
		return &pmu->lbr_info[msr - 0x1200];
	case 0x1500 ... 0x151f:
		return &pmu->lbr_from[msr - 0x1500];
	case 0x1600 ... 0x161f:
		return &pmu->lbr_to[msr - 0x1600];
	}
	return NULL;
}

static uint64_t *amd_register(struct cpu_pmu *pmu, uint32_t msr)
{
	switch (msr) {
	case 0xc0010200 ... 0xc001020b:
		return msr % 2 ? &pmu->general[msr % 16 / 2].value : &pmu->general[msr % 16 / 2].select;
	case 0xc0000300:
		return &pmu->global_status;
	case 0xc0000301:
		return &pmu->global_control;
	}
	return NULL;
}

static uint64_t *plain_register(struct cpu_pmu *pmu, uint32_t msr)
{
	return is_amd(pmu) ? amd_register(pmu, msr) : intel_register(pmu, msr);
}

static void answer(CPUX86State *env, uint64_t value)
{
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}

void helper_lab_rdmsr(CPUX86State *env)
{
	if (!lab_has_pmu())
		return helper_rdmsr(env);

	struct cpu_pmu *pmu = settled_pmu(env_cpu(env));
	uint32_t msr = env->regs[R_ECX];
	uint64_t *plain = plain_register(pmu, msr), value;

	if (plain)
		answer(env, *plain);
	else if (msr == 0x329)
		answer(env, perf_metrics(pmu));
	else if (msr == 0x345) /* PERF_CAPABILITIES. Hybrids before Lion Cove do not own up to PERF_METRICS. */
		answer(env, BIT(13) | (pmu->kind->perf_metrics && (!lab_chip()->small.general || pmu->kind->width == 8))
		                              << 15);
	else if (package_read(pmu, msr, &value))
		answer(env, value);
	else
		helper_rdmsr(env);
}

void helper_lab_wrmsr(CPUX86State *env)
{
	if (!lab_has_pmu())
		return helper_wrmsr(env);

	struct cpu_pmu *pmu = settled_pmu(env_cpu(env));
	uint32_t msr = env->regs[R_ECX];
	uint64_t value = (uint32_t)env->regs[R_EAX] | (uint64_t)env->regs[R_EDX] << 32,
		 *plain = plain_register(pmu, msr);

	if (plain) {
		*plain = value;
		if (msr == 0x38d)
			set_fixed_selects(pmu);
		if (is_amd(pmu) && lab_chip()->version == 1 && msr % 2) /* no status register to acknowledge in */
			pmu->global_status &= ~BIT(msr % 16 / 2);
		await_overflow(pmu);
	} else if (msr == 0x390 || msr == 0xc0000302) {
		pmu->global_status &= ~value;
	} else if (msr == 0x329) {
		for (int i = 0; i < 8; i++)
			pmu->topdown[i] = pmu->fixed[SLOTS_COUNTER].value * (value >> 8 * i & 0xff) / 255.0;
	} else if (msr == 0x14cf) { /* setting the depth empties the branch records */
		memset(pmu->lbr_from, 0, sizeof(pmu->lbr_from));
	} else if (!package_write(pmu, msr, value)) {
		helper_wrmsr(env);
	}
}

/* Guest time is the instructions that have been taken from a CPU's budget, so a larger budget is time gone by. */
static void wait_for_trap(CPUState *cs)
{
	static int64_t instructions = -1;

	if (instructions < 0)
		instructions = icount_round(atoi(getenv("LAB_READ_NS") ?: "0"));
	cs->icount_budget += instructions;
}

void helper_lab_rdpmc(CPUX86State *env)
{
	if (!lab_has_pmu())
		return helper_rdpmc(env);
	wait_for_trap(env_cpu(env));

	struct cpu_pmu *pmu = settled_pmu(env_cpu(env));
	uint32_t index = env->regs[R_ECX];

	if (pmu->user && !(env->cr[4] & CR4_PCE_MASK))
		helper_rdpmc(env); /* faults */
	else if (index & BIT(29))
		answer(env, perf_metrics(pmu));
	else if (index & BIT(30))
		answer(env, pmu->fixed[(index & 0xff) % MAX_FIXED].value);
	else if (index < pmu->kind->general)
		answer(env, pmu->general[index].value);
	else
		answer(env, package_rdpmc(pmu, index));
}
