/*
 * waits MS [FILE]: threads that spend so long in one way each, and are named for it.
 *
 *   spin      alone on the last CPU        mutex   on a lock that the main thread holds
 *   share-a   both on the CPU before it    poll    on a pipe
 *   share-b                                sleep   in naps of 20 ms
 *   disk      reads FILE past the cache    child   in waitpid
 *
 * It prints "ready" once all have begun. At its end each prints its name, and by the kernel's own clocks how long it
 * lived, ran and waited for a CPU, in nanoseconds; the bytes that it read; and its system time.
 */
#include "burn.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BLOCK (1 << 20)

static atomic_bool is_over;
static long long released_at;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2], file = -1, last_cpu, cpu_before;
static pid_t child;

struct role {
	const char *name;
	pthread_t thread;
};

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void nap(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}

static void spin_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	while (!is_over)
		burn(BURN_BLOCK);
}

static long long read_file(void)
{
	void *block = aligned_alloc(4096, BLOCK);
	long long bytes = 0;

	for (ssize_t got; !is_over && (got = pread(file, block, BLOCK, 0)) > 0;)
		bytes += got;
	free(block);
	return bytes;
}

static void read_schedstat(long long *ran, long long *waited)
{
	int own = open("/proc/thread-self/schedstat", O_RDONLY);
	char text[80] = "", *rest;

	if (own < 0 || read(own, text, sizeof(text) - 1) <= 0)
		abort();
	close(own);
	*ran = strtoll(text, &rest, 10);
	*waited = strtoll(rest, NULL, 10);
}

static long long system_time(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_stime.tv_sec * 1000000000LL + usage.ru_stime.tv_usec * 1000LL;
}

static void *play(void *argument)
{
	const struct role *role = argument;
	long long bytes = 0, ran, waited, waited_first;

	read_schedstat(&ran, &waited_first);

	/* Its parent's clock would be too early where that is held up in the call. */
	long long born = now() - ran - waited_first;

	pthread_setname_np(pthread_self(), role->name);
	if (strcmp(role->name, "spin") == 0)
		spin_on(last_cpu);
	else if (strncmp(role->name, "share", 5) == 0)
		spin_on(cpu_before);
	else if (strcmp(role->name, "mutex") == 0)
		pthread_mutex_lock(&lock);
	else if (strcmp(role->name, "poll") == 0)
		poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1);
	else if (strcmp(role->name, "child") == 0)
		waitpid(child, NULL, 0);
	else if (strcmp(role->name, "disk") == 0)
		bytes = read_file();
	while (!is_over && strcmp(role->name, "sleep") == 0)
		nap(20);
	read_schedstat(&ran, &waited);
	/* Linux 6.12 now and then adds a whole sleep to a thread's wait. */
	if (strstr("mutex poll child", role->name))
		waited = waited_first + now() - released_at;
	dprintf(STDOUT_FILENO, "%s %lld %lld %lld %lld %lld\n", role->name, now() - born, ran, waited, bytes,
	        system_time());
	return NULL;
}

int main(int argc, char **argv)
{
	struct role roles[] = { { .name = "spin" }, { .name = "share-a" }, { .name = "share-b" }, { .name = "mutex" },
		                { .name = "poll" }, { .name = "sleep" },   { .name = "child" },   { .name = "disk" } };
	size_t n = sizeof(roles) / sizeof(roles[0]) - (argc < 3);
	cpu_set_t allowed;
	char byte;

	if (argc < 2 || pipe(ends) || sched_getaffinity(0, sizeof(allowed), &allowed) ||
	    (argc > 2 && (file = open(argv[2], O_RDONLY | O_DIRECT)) < 0)) {
		perror("waits MS [FILE]");
		return 2;
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		cpu_before = CPU_ISSET(cpu, &allowed) ? last_cpu : cpu_before;
		last_cpu = CPU_ISSET(cpu, &allowed) ? cpu : last_cpu;
	}
	if (!(child = fork())) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) != 0);
	}
	/* Where memory is reclaimed, a thread would also wait for its code. */
	mlockall(MCL_CURRENT);
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < n; i++)
		pthread_create(&roles[i].thread, NULL, play, &roles[i]);
	nap(100);
	dprintf(STDOUT_FILENO, "ready\n");
	nap(strtol(argv[1], NULL, 10));
	released_at = now();
	is_over = 1;
	pthread_mutex_unlock(&lock);
	close(ends[1]);
	for (size_t i = 0; i < n; i++)
		pthread_join(roles[i].thread, NULL);
	return 0;
}
