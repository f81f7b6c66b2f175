/*
 * Spends CPU time in known functions, one argument a step. Times are milliseconds of the thread's own CPU time.
 *
 *   spin:MS  fault:MS   in only_spins and only_faults, both called from run_step
 *   deep:MS             in only_spins, below five levels of recurse
 *   signal:MS           in only_spins, below a signal handler
 *   clock:MS            in the vDSO
 *   thread:MS  fork:MS  in only_spins, below in_thread or in_child; waits for it
 *   idlers:N            starts so many threads that sleep
 *   relay:MS            the main thread exits; in_relay spins, and hands over to a new thread, for ever
 *   jit:NAME            writes code, names it in /tmp/perf-PID.map, and runs it
 *   load:PATH           loads a library and calls its work()
 *   wait                prints a line, and reads one
 *   again               starts over
 *   exec PROGRAM...
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define PAGES 256

static volatile long signal_ms;
static long relay_ms;

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static OWN_FRAME void only_spins(long ms)
{
	for (double end = cpu_ms() + (double)ms; cpu_ms() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

/* The C library's madvise has no frame pointer, which would hide its caller. */
static inline __attribute__((always_inline)) void discard(volatile char *memory, size_t size)
{
#ifdef __x86_64__
	long call = SYS_madvise;

	__asm__ volatile("syscall" : "+a"(call) : "D"(memory), "S"(size), "d"(MADV_DONTNEED) : "rcx", "r11", "memory");
#else
	madvise((void *)memory, size, MADV_DONTNEED);
#endif
}

static OWN_FRAME void only_faults(long ms)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (double end = cpu_ms() + (double)ms; cpu_ms() < end;) {
		for (size_t i = 0; i < PAGES; i++) {
			memory[i * page] = 1;
			/* Enough time in user mode for a profile that cannot see the kernel. */
			for (volatile int pause = 0; pause < 200; pause++)
				;
		}
		discard(memory, PAGES * page);
	}
	munmap((void *)memory, PAGES * page);
}

static OWN_FRAME void recurse(int levels, long ms)
{
	if (levels > 1)
		recurse(levels - 1, ms);
	else
		only_spins(ms);
}

static OWN_FRAME void in_handler(int number)
{
	(void)number;
	only_spins(signal_ms);
}

static OWN_FRAME void reads_clock(long ms)
{
	for (double end = cpu_ms() + (double)ms; cpu_ms() < end;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
}

static OWN_FRAME void *in_thread(void *ms)
{
	only_spins(*(long *)ms);
	return NULL;
}

static OWN_FRAME void *in_relay(void *ms)
{
	pthread_t next;

	pthread_detach(pthread_self());
	only_spins(*(long *)ms);
	pthread_create(&next, NULL, in_relay, ms);
	return NULL;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static OWN_FRAME void in_child(long ms)
{
	only_spins(ms);
	_exit(0);
}

static OWN_FRAME void run_jit(const char *name)
{
	/* Counts its argument down. */
#ifdef __aarch64__
	static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
	static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif
	static char *code;
	char path[32];

	code = code ?: mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");

	if (!map)
		exit(1);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
	fclose(map);
	for (double end = cpu_ms() + 100; cpu_ms() < end;)
		((void (*)(long))code)(1000000);
}

static OWN_FRAME void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*work)(void) = library ? (void (*)(void))dlsym(library, "work") : NULL;

	if (!work)
		exit(1);
	for (double end = cpu_ms() + 100; cpu_ms() < end;)
		work();
	dlclose(library);
}

static int is(const char *step, const char *name)
{
	return strncmp(step, name, strlen(name)) == 0;
}

static OWN_FRAME void run_step(const char *step)
{
	const char *text = strchr(step, ':') ? strchr(step, ':') + 1 : "";
	long number = strtol(text, NULL, 10);
	pthread_t thread;

	if (is(step, "spin:")) {
		only_spins(number);
	} else if (is(step, "fault:")) {
		only_faults(number);
	} else if (is(step, "deep:")) {
		recurse(5, number);
	} else if (is(step, "signal:")) {
		signal_ms = number;
		signal(SIGUSR1, in_handler);
		raise(SIGUSR1);
	} else if (is(step, "clock:")) {
		reads_clock(number);
	} else if (is(step, "thread:")) {
		pthread_create(&thread, NULL, in_thread, &number);
		pthread_join(thread, NULL);
	} else if (is(step, "relay:")) {
		relay_ms = number;
		pthread_create(&thread, NULL, in_relay, &relay_ms);
		pthread_exit(NULL);
	} else if (is(step, "idlers:")) {
		while (number-- > 0)
			pthread_create(&thread, NULL, idle, NULL);
	} else if (is(step, "fork:")) {
		if (fork() == 0)
			in_child(number);
		wait(NULL);
	} else if (is(step, "jit:")) {
		run_jit(text);
	} else if (is(step, "load:")) {
		run_library(text);
	} else if (is(step, "wait")) {
		printf("%d\n", getpid());
		fflush(stdout);
		getchar();
	} else {
		exit(2);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "exec") == 0)
			return execv(argv[i + 1], argv + i + 1);
		if (strcmp(argv[i], "again") == 0)
			i = 0;
		else
			run_step(argv[i]);
	}
	return 0;
}
