/*
 * incidents MS SCENE [FILE]: threads that are held up by a known cause, or that only seem to be, for so long.
 *
 *   convoy     http-1 to http-8 want session_table, which "flusher" holds while it sleeps, or reads FILE past the cache
 *   crunch     the same, but "flusher" computes in crunch()
 *   chain      the same, but "flusher" waits for journal_lock, which "archiver" holds while it sleeps
 *   logger     the same, but "flusher" writes to a pipe that "drain" empties slowly
 *   timed      the same as convoy, but with pthread_mutex_timedlock, whose call does not show that it is for a lock
 *   impatient  the same, but the waits of http-1 to http-8 time out, and are begun again
 *   rivals     the same, and "glancer" takes the lock more often than "flusher", for a moment
 *   spawner    the same, but "flusher" runs sleep(1) in a shell
 *   turns      four equal threads hold session_table in turn
 *   uneven     three equal threads pass a turn round on one futex, and the first has every other turn
 *   timeouts   three equal threads pass a turn round on one futex, whose waits time out, and nobody wakes the first
 *   bystander  the same, but each is woken, and once the main thread wakes one of them
 *   reader     "reader" reads FILE past the cache
 *
 * These are healthy:
 *
 *   idle       a pool waits on a condition variable that nobody signals
 *   light      the same pool gets a short job every 20 ms
 *   receiver   a pool shares a pipe under a mutex, so all but one wait for that mutex; the same jobs come
 *   spare      the same, but each job takes 50 ms, and so some workers are busy
 *   acceptor   a pool shares a listening socket under a mutex, and no client comes
 */
#include "burn.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define HOLD_US 20000
#define TIMEOUT_NS 3000000
#define BLOCK 4096
#define PIPE_BYTES 65536

static pthread_mutex_t session_table = PTHREAD_MUTEX_INITIALIZER, journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_ready = PTHREAD_COND_INITIALIZER;
static int jobs, pause_us = 200, is_timed, source[2], disk = -1;
/* Past the values at which a wait looks like one for a mutex. */
static _Alignas(8) _Atomic int timed_turn = 6;
static int woken_peers = FUTEX_BITSET_MATCH_ANY;
static void (*hold)(void);

static void nap(void)
{
	usleep(HOLD_US);
}

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void crunch(void)
{
	for (long end = cpu_us() + HOLD_US; cpu_us() < end;)
		for (volatile int i = 0; i < 100000;)
			i++;
}

__attribute__((noinline)) static void read_blocks(void)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));

	for (int i = 0; i < 10; i++)
		if (pread(disk, block, BLOCK, (off_t)i * BLOCK) != BLOCK)
			perror("incidents"), exit(1);
}

static void take_journal(void)
{
	pthread_mutex_lock(&journal_lock);
	pthread_mutex_unlock(&journal_lock);
}

/* The pause lets the waiters in. */
static void under(pthread_mutex_t *lock, void (*work)(void), int us)
{
	if (is_timed)
		pthread_mutex_timedlock(lock, &(struct timespec){ time(NULL) + 3600, 0 });
	else
		pthread_mutex_lock(lock);
	if (work)
		work();
	pthread_mutex_unlock(lock);
	usleep(us);
}

static void serve(void)
{
	under(&session_table, NULL, 1000);
}

static struct timespec timeout_from_now(clockid_t clock)
{
	struct timespec end;

	clock_gettime(clock, &end);
	end.tv_nsec += TIMEOUT_NS;
	return (struct timespec){ end.tv_sec + end.tv_nsec / 1000000000, end.tv_nsec % 1000000000 };
}

static void serve_impatiently(void)
{
	struct timespec end = timeout_from_now(CLOCK_REALTIME);

	if (pthread_mutex_timedlock(&session_table, &end) == 0) {
		pthread_mutex_unlock(&session_table);
		usleep(1000);
	}
}

static _Atomic int rival_turn;

/* Neither rival waits for the other's lock: they take turns, of which the first has one in six. */
static void take_rival_turn(int is_first, int hold_us)
{
	while ((rival_turn % 6 == 0) != is_first)
		usleep(pause_us);
	pthread_mutex_timedlock(&session_table, &(struct timespec){ time(NULL) + 3600, 0 });
	usleep(hold_us);
	pthread_mutex_unlock(&session_table);
	usleep(pause_us);
	rival_turn++;
}

static void hold_seldom(void)
{
	take_rival_turn(1, 3 * HOLD_US);
}

static void hold_often(void)
{
	take_rival_turn(0, HOLD_US / 10);
}

static void flush(void)
{
	under(&session_table, hold, pause_us);
}

static void archive(void)
{
	under(&journal_lock, nap, 100);
}

static void take_uneven_turn(void)
{
	static const int order[] = { 0, 1, 0, 2 };
	static _Atomic int turn, peers;
	static _Thread_local int self = -1;
	int now;

	self = self < 0 ? peers++ : self;
	while (order[(now = turn) % 4] != self)
		syscall(SYS_futex, &turn, FUTEX_WAIT_BITSET_PRIVATE, now, NULL, NULL, 1 << self);
	nap();
	syscall(SYS_futex, &turn, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, 1 << order[++turn % 4]);
}

/* As with Python's GIL. One that is not woken finds at a timeout that its turn has come. */
static void take_timed_turn(void)
{
	static _Atomic int peers;
	static _Thread_local int self = -1;
	int now;

	self = self < 0 ? peers++ : self;
	while ((now = timed_turn) % 3 != self) {
		struct timespec end = timeout_from_now(CLOCK_MONOTONIC);

		syscall(SYS_futex, &timed_turn, FUTEX_WAIT_BITSET_PRIVATE, now, &end, NULL, 1 << self);
	}
	nap();
	timed_turn++;
	syscall(SYS_futex, &timed_turn, FUTEX_WAKE_BITSET_PRIVATE, 2, NULL, NULL, woken_peers);
}

static void take_job(void)
{
	pthread_mutex_lock(&session_table);
	while (!jobs)
		pthread_cond_wait(&job_ready, &session_table);
	jobs--;
	pthread_mutex_unlock(&session_table);
	burn(20000);
}

static void give_job(void)
{
	nap();
	pthread_mutex_lock(&session_table);
	jobs++;
	pthread_cond_signal(&job_ready);
	pthread_mutex_unlock(&session_table);
}

static void read_job(void)
{
	char job;

	if (read(source[0], &job, 1) != 1)
		exit(1);
}

static void write_job(void)
{
	nap();
	if (write(source[1], "j", 1) != 1)
		exit(1);
}

static void write_log(void)
{
	static char lines[PIPE_BYTES];

	if (write(source[1], lines, sizeof(lines)) < 0)
		exit(1);
}

static void drain_log(void)
{
	static char lines[PIPE_BYTES];

	nap();
	if (read(source[0], lines, sizeof(lines)) < 0)
		exit(1);
}

static void run_child(void)
{
	if (system("sleep 0.05")) // NOLINT(cert-env33-c)
		exit(1);
}

static void accept_client(void)
{
	close(accept(source[0], NULL, NULL));
}

static void listen_for_clients(void)
{
	struct sockaddr_un unnamed = { .sun_family = AF_UNIX };

	source[0] = socket(AF_UNIX, SOCK_STREAM, 0);
	if (bind(source[0], (struct sockaddr *)&unnamed, sizeof(sa_family_t)) || listen(source[0], 1))
		perror("incidents"), exit(1);
}

static void *repeat(void *step)
{
	for (;;)
		((void (*)(void))step)();
	return NULL;
}

static void start(int n, const char *name, void (*step)(void))
{
	for (int i = 1; i <= n; i++) {
		char numbered[16];
		pthread_t thread;

		snprintf(numbered, sizeof(numbered), "%.9s-%d", name, i % 100);
		pthread_create(&thread, NULL, repeat, (void *)step);
		pthread_setname_np(thread, n > 1 ? numbered : name);
	}
}

static void start_convoy(void (*held)(void))
{
	hold = held;
	start(1, "flusher", flush);
	start(8, "http", serve);
}

static int set_scene(const char *scene)
{
	if (strcmp(scene, "convoy") == 0) {
		start_convoy(disk < 0 ? nap : read_blocks);
	} else if (strcmp(scene, "crunch") == 0) {
		start_convoy(crunch);
	} else if (strcmp(scene, "chain") == 0) {
		start(1, "archiver", archive);
		start_convoy(take_journal);
	} else if (strcmp(scene, "logger") == 0 && pipe(source) == 0) {
		start(1, "drain", drain_log);
		start_convoy(write_log);
	} else if (strcmp(scene, "timed") == 0) {
		is_timed = 1;
		start_convoy(nap);
	} else if (strcmp(scene, "impatient") == 0) {
		is_timed = 1;
		hold = nap;
		start(1, "flusher", flush);
		start(8, "http", serve_impatiently);
	} else if (strcmp(scene, "rivals") == 0) {
		start(1, "flusher", hold_seldom);
		start(1, "glancer", hold_often);
		start(8, "http", serve_impatiently);
	} else if (strcmp(scene, "spawner") == 0) {
		start_convoy(run_child);
	} else if (strcmp(scene, "turns") == 0) {
		hold = nap;
		start(4, "peer", flush);
	} else if (strcmp(scene, "uneven") == 0) {
		start(3, "peer", take_uneven_turn);
	} else if (strcmp(scene, "timeouts") == 0) {
		woken_peers = ~1;
		start(3, "peer", take_timed_turn);
	} else if (strcmp(scene, "bystander") == 0) {
		start(3, "peer", take_timed_turn);
		while (syscall(SYS_futex, &timed_turn, FUTEX_WAKE_PRIVATE, 1) == 0)
			usleep(pause_us);
	} else if (strcmp(scene, "reader") == 0) {
		start(1, "reader", read_blocks);
	} else if (strcmp(scene, "idle") == 0 || strcmp(scene, "light") == 0) {
		start(8, "pool", take_job);
		start(*scene == 'l', "producer", give_job);
	} else if ((strcmp(scene, "receiver") == 0 || strcmp(scene, "spare") == 0) && pipe(source) == 0) {
		pause_us = *scene == 's' ? 50000 : pause_us;
		hold = read_job;
		start(8, "pool", flush);
		start(1, "producer", write_job);
	} else if (strcmp(scene, "acceptor") == 0) {
		listen_for_clients();
		hold = accept_client;
		start(8, "pool", flush);
	} else {
		return -1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 3 && (disk = open(argv[3], O_RDONLY | O_DIRECT)) < 0)
		return perror(argv[3]), 1;
	if (argc < 3 || set_scene(argv[2]))
		return fputs("usage: incidents MS SCENE [FILE]\n", stderr), 2;
	puts("ready");
	fflush(stdout);
	nanosleep(&(struct timespec){ atol(argv[1]) / 1000, atol(argv[1]) % 1000 * 1000000 }, NULL);
}
