/* kvm_guest SECONDS: starts a KVM guest that has a PMU, prints "started", and lets it spin for so long. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <errno.h>
#include <linux/kvm.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>

#define PAGE 4096
#define RESET_VECTOR 0xfffffff0U

static int check(int result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return result;
}

static void wake(int signal)
{
	(void)signal;
}

int main(int argc, char **argv)
{
	static const unsigned char jump_to_itself[] = { 0xeb, 0xfe };
	long us = argc > 1 ? (long)(strtod(argv[1], NULL) * 1e6) : 1;
	unsigned char *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct kvm_userspace_memory_region region = { .guest_phys_addr = RESET_VECTOR - RESET_VECTOR % PAGE,
		                                      .memory_size = PAGE,
		                                      .userspace_addr = (unsigned long)memory };
	int machine = check(ioctl(check(open("/dev/kvm", O_RDWR), "/dev/kvm"), KVM_CREATE_VM, 0), "KVM_CREATE_VM");

	memcpy(memory + RESET_VECTOR % PAGE, jump_to_itself, sizeof(jump_to_itself));
	check(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region), "KVM_SET_USER_MEMORY_REGION");
	/* KVM asks perf for the PMU when it makes the first CPU of a guest whose interrupt controller it emulates. */
	check(ioctl(machine, KVM_CREATE_IRQCHIP, 0), "KVM_CREATE_IRQCHIP");

	int cpu = check(ioctl(machine, KVM_CREATE_VCPU, 0), "KVM_CREATE_VCPU");
	struct kvm_cpuid2 *cpuid = calloc(1, PAGE * 4);

	cpuid->nent = (PAGE * 4 - sizeof(*cpuid)) / sizeof(cpuid->entries[0]);
	check(ioctl(open("/dev/kvm", O_RDWR), KVM_GET_SUPPORTED_CPUID, cpuid), "KVM_GET_SUPPORTED_CPUID");
	check(ioctl(cpu, KVM_SET_CPUID2, cpuid), "KVM_SET_CPUID2");
	free(cpuid);
	puts("started");
	fflush(stdout);
	signal(SIGALRM, wake);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { us / 1000000, us % 1000000 } }, NULL);
	if (ioctl(cpu, KVM_RUN, 0) == 0 || errno != EINTR) {
		fputs("the guest stopped by itself\n", stderr);
		return 1;
	}
	return 0;
}
#else
int main(void)
{
	fputs("only on x86-64\n", stderr);
	return 1;
}
#endif
