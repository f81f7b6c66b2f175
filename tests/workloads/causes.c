/*
 * causes MS [DISK]: threads that each wait for one thing, 20 ms at a time, and are named for it.
 * causes deadlock: "left" and "right" each hold a mutex and want the other's; "third" wants one of them too.
 * causes processes | files | inherited: "left" and "right" are processes, and have shared mutexes; or flock, on
 * descriptors of their own or on those of their parent.
 *
 *   mutex      on table_lock, which "locker" holds       pipe    for "writer"
 *   condition  on work_ready, which "signaller" signals  tcp     for "sender", over loopback
 *   flock      on ./lock-file, which "flocker" holds     unix    for "talker", on ./socket
 *   child      for children called "napper"              timer   on a timerfd
 *   disk       reads DISK past the cache                 long    once, until the main thread ends the run
 *
 * All stay on one CPU. The first line of the output has the pipe's inode and the two TCP ports.
 *
 * causes bystander: prints a line, and spins at the lowest priority, so that it meets every interrupt of its CPU. As
 * one of the threads above it would end real waits, for the lock on their address space.
 */
#include "burn.h"

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURN_US 20000
#define HANDOVER_US 50
#define BLOCK 4096

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static atomic_bool holds[2];
static pthread_barrier_t both_hold;

struct role {
	const char *name;
	void (*turn)(int fd);
	int fd;
};

/* With a descriptor, the file's lock; else the mutex. */
static void take(int fd, int operation)
{
	if (fd >= 0)
		flock(fd, operation);
	else if (operation == LOCK_EX)
		pthread_mutex_lock(&table_lock);
	else
		pthread_mutex_unlock(&table_lock);
}

static __attribute__((noinline)) void hold(int fd)
{
	take(fd, LOCK_EX);
	holds[fd >= 0] = 1;
	usleep(TURN_US);
	take(fd, LOCK_UN);
	while (holds[fd >= 0])
		usleep(HANDOVER_US);
}

static __attribute__((noinline)) void want(int fd)
{
	while (!holds[fd >= 0])
		usleep(HANDOVER_US);
	take(fd, LOCK_EX);
	take(fd, LOCK_UN);
	holds[fd >= 0] = 0;
}

static void await_work(int unused __attribute__((unused)))
{
	pthread_mutex_lock(&queue_lock);
	pthread_cond_wait(&work_ready, &queue_lock);
	pthread_mutex_unlock(&queue_lock);
}

static void give_work(int unused __attribute__((unused)))
{
	usleep(TURN_US);
	pthread_cond_signal(&work_ready);
}

static void receive(int fd)
{
	static __thread char block[BLOCK] __attribute__((aligned(BLOCK)));

	lseek(fd, 0, SEEK_SET);
	if (read(fd, block, sizeof(block)) <= 0)
		pthread_exit(NULL);
}

static void give(int fd)
{
	usleep(TURN_US);
	if (write(fd, "x", 1) != 1)
		abort();
}

static void await_child(int unused __attribute__((unused)))
{
	if (!fork()) {
		pthread_setname_np(pthread_self(), "napper");
		usleep(TURN_US);
		_exit(0);
	}
	wait(NULL);
}

static void stand_by(void)
{
	pthread_setname_np(pthread_self(), "bystander");
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	dprintf(STDOUT_FILENO, "\n");
	for (;;)
		burn(BURN_BLOCK);
}

static void lock_both(int first_is_table)
{
	pthread_mutex_lock(first_is_table ? &table_lock : &queue_lock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(first_is_table ? &queue_lock : &table_lock);
}

static void lock_late(int unused __attribute__((unused)))
{
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&table_lock);
}

static void *play(void *argument)
{
	const struct role *role = argument;

	pthread_setname_np(pthread_self(), role->name);
	for (;;)
		role->turn(role->fd);
	return NULL;
}

static void start(struct role *roles, size_t n)
{
	pthread_t thread;

	for (size_t i = 0; i < n; i++)
		pthread_create(&thread, NULL, play, &roles[i]);
}

/* The first end is the one that accepted. */
static void connect_pair(int ends[2], struct sockaddr *address, socklen_t size)
{
	int listener = socket(address->sa_family, SOCK_STREAM, 0);

	ends[1] = socket(address->sa_family, SOCK_STREAM, 0);
	if (bind(listener, address, size) || listen(listener, 1) || getsockname(listener, address, &size) ||
	    connect(ends[1], address, size) || (ends[0] = accept(listener, NULL, NULL)) < 0)
		abort();
	close(listener);
}

static int port_of(int fd)
{
	struct sockaddr_in address = { 0 };

	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return ntohs(address.sin_port);
}

/* The lab's guests boot without it. */
static void bring_up_loopback(void)
{
	struct ifreq loopback = { .ifr_name = "lo" };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (ioctl(fd, SIOCGIFFLAGS, &loopback) == 0 && !(loopback.ifr_flags & IFF_UP)) {
		loopback.ifr_flags |= IFF_UP;
		ioctl(fd, SIOCSIFFLAGS, &loopback);
	}
	close(fd);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void wait_in_every_way(long ms, const char *disk)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct timespec turn = { 0, TURN_US * 1000L };
	int piped[2], once[2], tcp[2], local[2], timer = timerfd_create(CLOCK_MONOTONIC, 0);
	struct stat status;

	bring_up_loopback();
	unlink("socket");
	if (pipe(piped) || pipe(once) || fstat(*piped, &status) ||
	    timerfd_settime(timer, 0, &(struct itimerspec){ turn, turn }, NULL))
		abort();
	connect_pair(tcp, (struct sockaddr *)&loopback, sizeof(loopback));
	connect_pair(local, (struct sockaddr *)&(struct sockaddr_un){ AF_UNIX, "socket" }, sizeof(struct sockaddr_un));

	struct role roles[] = {
		{ "mutex", want, -1 },
		{ "locker", hold, -1 },
		{ "condition", await_work, 0 },
		{ "signaller", give_work, 0 },
		{ "flock", want, creat("lock-file", 0600) },
		{ "flocker", hold, creat("lock-file", 0600) },
		{ "pipe", receive, piped[0] },
		{ "writer", give, piped[1] },
		{ "tcp", receive, tcp[0] },
		{ "sender", give, tcp[1] },
		{ "unix", receive, local[0] },
		{ "talker", give, local[1] },
		{ "child", await_child, 0 },
		{ "timer", receive, timer },
		{ "long", receive, once[0] },
		{ "disk", receive, disk ? open(disk, O_RDONLY | O_DIRECT) : -1 },
	};

	stay_on_this_cpu();
	start(roles, sizeof(roles) / sizeof(*roles) - !disk);
	dprintf(STDOUT_FILENO, "%lu %d %d\n", (unsigned long)status.st_ino, port_of(tcp[0]), port_of(tcp[1]));
	usleep((useconds_t)(ms * 1000));
	give(once[1]);
	usleep(TURN_US / 4);
	_exit(0);
}

static void lock_across(pthread_mutex_t *mutex, const char *way, int inherited, const char *file)
{
	if (strcmp(way, "processes") == 0)
		pthread_mutex_lock(mutex);
	else
		flock(strcmp(way, "inherited") == 0 && inherited >= 0 ? inherited : creat(file, 0600), LOCK_EX);
}

static void cross_in_two_processes(const char *way)
{
	const char *const names[] = { "left", "right" };
	struct {
		pthread_mutex_t mutexes[2];
		atomic_int holding;
	} *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	for (int own = 0; own < 2; own++)
		pthread_mutex_init(&shared->mutexes[own], &attributes);
	for (int own = 0; own < 2; own++) {
		int inherited = creat(names[own], 0600);

		if (fork())
			continue;
		pthread_setname_np(pthread_self(), names[own]);
		lock_across(&shared->mutexes[own], way, inherited, names[own]);
		for (shared->holding++; shared->holding < 2;)
			usleep(HANDOVER_US);
		lock_across(&shared->mutexes[!own], way, -1, names[!own]);
	}
	pause();
	_exit(0);
}

int main(int argc, char **argv)
{
	struct role deadlocked[] = { { "left", lock_both, 1 }, { "right", lock_both, 0 }, { "third", lock_late, 0 } };

	if (argc < 2)
		return 2;
	/* Where memory is reclaimed, a thread would also wait for its code. */
	mlockall(MCL_CURRENT);
	if (strcmp(argv[1], "bystander") == 0)
		stand_by();
	if (strtol(argv[1], NULL, 10))
		wait_in_every_way(strtol(argv[1], NULL, 10), argv[2]);
	if (strcmp(argv[1], "deadlock") != 0)
		cross_in_two_processes(argv[1]);
	pthread_barrier_init(&both_hold, NULL, 3);
	start(deadlocked, 3);
	pause();
}
