#include "machine/kernel.h"

#include <string.h>
#include <sys/utsname.h>

bool kernel_is_at_least(const char *release)
{
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, release) >= 0;
}

bool kernel_migrations_spoil_run_delay(void)
{
	return kernel_is_at_least("6.12") && !kernel_is_at_least("7.3");
}
