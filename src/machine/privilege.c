#include "machine/privilege.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))
#define SECURE_STACK_LIMIT ((rlim_t)8 << 20)
#define STAT_ENV_START 50 /* a field of /proc/PID/stat; env_end is the next */

/* Counting, BPF, paranoid level 3 and tracefs, other users' maps, kernel symbols, ring buffers, descriptors. */
#define RAISED_FOR_CALLS                                                                                               \
	(BIT(CAP_PERFMON) | BIT(CAP_BPF) | BIT(CAP_SYS_ADMIN) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYSLOG) |                \
	 BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_RESOURCE))
/* What root expects of any program: to reach every file and process, and to stop a command that changed its user. */
#define FOR_FILES (BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH))
#define LEFT_IN_EFFECT (FOR_FILES | BIT(CAP_SYS_PTRACE) | BIT(CAP_KILL))
#define IN_USE (RAISED_FOR_CALLS | (LEFT_IN_EFFECT & ~RAISED_FOR_CALLS))

/* Capabilities belong to the process, and so does this. Without privilege_init they are left as they are. */
static struct {
	cap_t raised, lowered; /* NULL where there is nothing to raise */
	int depth;
	bool borrowed;
	uint64_t for_actions;
	pid_t caller;
} state;

static uint64_t current_set(cap_flag_t set)
{
	cap_t now = cap_get_proc();
	uint64_t bits = 0;

	for (cap_value_t capability = 0; now && capability < 64; capability++) {
		cap_flag_value_t value;

		if (cap_get_flag(now, capability, set, &value) == 0 && value == CAP_SET)
			bits |= BIT(capability);
	}
	cap_free(now);
	return bits;
}

/* The inheritable set stays: it is the user's own, and a launched command is owed it. */
static cap_t make_sets(uint64_t permitted, uint64_t effective)
{
	cap_t sets = cap_get_proc();

	for (cap_value_t capability = 0; sets && capability < 64; capability++) {
		cap_set_flag(sets, CAP_PERMITTED, 1, &capability, permitted & BIT(capability) ? CAP_SET : CAP_CLEAR);
		cap_set_flag(sets, CAP_EFFECTIVE, 1, &capability, effective & BIT(capability) ? CAP_SET : CAP_CLEAR);
	}
	return sets;
}

static int settle(uint64_t permitted)
{
	uint64_t standing = state.borrowed ? 0 : permitted & LEFT_IN_EFFECT;

	cap_free(state.raised);
	cap_free(state.lowered);
	state.raised = make_sets(permitted, standing | (permitted & RAISED_FOR_CALLS));
	state.lowered = make_sets(permitted, standing);
	return cap_set_proc(state.depth ? state.raised : state.lowered);
}

/*
 * Before Linux 5.11, BPF maps count against this limit. libbpf asks for no limit at all, and without CAP_SYS_RESOURCE
 * is left with the soft one. A launched command gets its own back.
 */
static void raise_locked_memory(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int privilege_init(struct error *error)
{
	if (getuid() != geteuid() || getgid() != getegid())
		return error_set(error, EPERM,
		                 "refusing to run setuid or setgid\n"
		                 "  Remove the bit (chmod ug-s), and give it file capabilities: see 'make setcap'.");

	uint64_t permitted = current_set(CAP_PERMITTED);

	if (!permitted)
		return 0;
	raise_locked_memory();
	state.borrowed = getuid() != 0 && getauxval(AT_SECURE);
	state.caller = getppid();
	if (settle(state.borrowed ? permitted & RAISED_FOR_CALLS : permitted))
		return error_set(error, EPERM, "cannot let go of capabilities: %s", strerror(errno));
	return 0;
}

void privilege_let_go(void)
{
	if (state.lowered && settle(current_set(CAP_PERMITTED) & (IN_USE | state.for_actions)))
		abort();
}

void privilege_keep_only_files(void)
{
	if (state.lowered && settle(current_set(CAP_PERMITTED) & FOR_FILES))
		abort();
	/* Or root would get them all back by an exec. */
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

void privilege_raise(void)
{
	int saved = errno;

	/* If this fails, the call that needed the capability fails and is explained. */
	if (state.depth++ == 0 && state.raised)
		cap_set_proc(state.raised);
	errno = saved;
}

void privilege_lower(void)
{
	int saved = errno;

	/* The same call succeeded in privilege_init. To go on raised is not an option. */
	if (--state.depth == 0 && state.lowered && cap_set_proc(state.lowered))
		abort();
	errno = saved;
}

void privilege_keep_for_actions(void)
{
	state.for_actions = BIT(CAP_SYS_NICE);
}

struct user_call {
	int (*run)(void *context);
	void *context;
	int status;
};

/* Capabilities belong to a thread. Even permitted ones count when one task changes another's scheduling. */
static void *call_with_own_rights(void *argument)
{
	struct user_call *call = argument;
	uint64_t own = state.borrowed ? 0 : current_set(CAP_PERMITTED);
	cap_t sets = make_sets(own, own & (LEFT_IN_EFFECT | state.for_actions));

	call->status = state.lowered && cap_set_proc(sets) ? -errno : call->run(call->context);
	cap_free(sets);
	return NULL;
}

int privilege_call_as_user(int (*run)(void *context), void *context)
{
	struct user_call call = { run, context, 0 };
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, call_with_own_rights, &call) ?: pthread_join(thread, NULL);

	return failure ? -failure : call.status;
}

bool privilege_has(int capability)
{
	return current_set(CAP_PERMITTED) & IN_USE & BIT(capability);
}

bool privilege_is_borrowed(void)
{
	return state.borrowed;
}

/*
 * For a program with file capabilities, the loader takes LD_LIBRARY_PATH, TMPDIR and the like off the list of
 * variables. Their text is still where the kernel put it, which /proc/self/stat tells.
 */
static void restore_environment(void)
{
	char stat[2048], *end;

	file_read(AT_FDCWD, stat, sizeof(stat), "/proc/self/stat");

	const char *field = strrchr(stat, ')');

	for (int i = 2; field && i < STAT_ENV_START; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return;

	uintptr_t first = strtoul(field, &end, 10), limit = strtoul(end, NULL, 10);

	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	for (char *entry = (char *)first; first && (uintptr_t)entry < limit; entry += strlen(entry) + 1)
		if (strchr(entry, '='))
			putenv(entry);
}

/* The kernel cuts such a program's stack limit down, and keeps no record. The caller most likely has the old one. */
static void restore_stack_limit(void)
{
	struct rlimit own, callers;

	if (getrlimit(RLIMIT_STACK, &own) || own.rlim_cur != SECURE_STACK_LIMIT ||
	    prlimit(state.caller, RLIMIT_STACK, NULL, &callers) || callers.rlim_cur <= own.rlim_cur)
		return;
	own.rlim_cur = MIN(callers.rlim_cur, own.rlim_max);
	setrlimit(RLIMIT_STACK, &own);
}

int privilege_reset_for_exec(void)
{
	if (!state.borrowed)
		return 0;

	cap_t none = make_sets(0, 0);
	int status = cap_set_proc(none) ? -errno : 0;

	cap_free(none);
	if (status)
		return status;
	restore_environment();
	restore_stack_limit();
	return 0;
}

/* Nothing shows whether there was anything to lose: setarch and prlimit exec us, and so are gone. */
void privilege_explain_exec(notices *list)
{
	if (state.borrowed)
		notices_add(list, NOTICE_INFO,
		            "with file capabilities, the command gets no personality (setarch -R) from outside, and a "
		            "stack "
		            "limit above 8 MB only from the calling shell: put setarch or prlimit after '--'");
}
