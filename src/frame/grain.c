#include "frame/grain.h"

#include <math.h>

#define Z_95 1.96
/* Of the time that was run. It takes 73 ticks that all agree, or 380 that are half and half. */
#define MODE_ERROR_IGNORED 0.05
#define IN_STEP_SIGMAS 2.5
#define CALL_ERROR_IGNORED 0.01
#define TOPDOWN_STEP (1.0 / 255)
/* A window may keep the shares of its start through a change of phase, and be off by about so much on average. */
#define WINDOW_ERROR 0.35

/* Wilson's interval, which holds for few samples too, out to its further end. */
double grain_error_of_proportion(double share, double samples)
{
	double centre = (share * samples + Z_95 * Z_95 / 2) / (samples + Z_95 * Z_95);
	double half = Z_95 * sqrt(share * (1 - share) * samples + Z_95 * Z_95 / 4) / (samples + Z_95 * Z_95);

	return fabs(centre - share) + half;
}

uint64_t grain_error_of_mode(const struct frame *frame, uint64_t mode_ns, uint64_t ran_ns)
{
	ran_ns = MAX(ran_ns, mode_ns);
	if (!frame->grain.tick_ns || !ran_ns)
		return 0;

	double error = grain_error_of_proportion((double)mode_ns / (double)ran_ns,
	                                         (double)ran_ns / (double)frame->grain.tick_ns);

	return error > MODE_ERROR_IGNORED ? (uint64_t)ceil(error * (double)ran_ns) : 0;
}

/* By chance their number varies with its root at most. */
bool grain_is_in_step(const struct frame *frame, uint64_t ticked_ns, uint64_t ran_ns)
{
	double tick_ns = (double)frame->grain.tick_ns;

	return tick_ns &&
	       fabs((double)ticked_ns - (double)ran_ns) > IN_STEP_SIGMAS * sqrt((double)ran_ns * tick_ns) + tick_ns;
}

uint64_t grain_error_of_calls(const struct frame *frame, uint64_t calls_ns, uint64_t calls)
{
	if (!frame->grain.call_ns || !calls_ns)
		return 0;
	if (calls == COUNT_UNKNOWN)
		return COUNT_UNKNOWN;

	double error = fmin((double)calls * (double)frame->grain.call_ns, (double)calls_ns);

	return error > CALL_ERROR_IGNORED * (double)calls_ns ? (uint64_t)error : 0;
}

/* Windows start at random, so their errors are independent. */
double grain_error_of_share(const struct frame *frame, uint64_t ran_ns)
{
	if (!frame->grain.topdown_window_ns || !ran_ns)
		return 0;
	return fmin(TOPDOWN_STEP + WINDOW_ERROR * sqrt((double)frame->grain.topdown_window_ns / (double)ran_ns), 1);
}
