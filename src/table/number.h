/* Numbers as short text of a known greatest width. */
#pragma once

#include <stdint.h>

/* Returned by value, so that a call can stand among printf's arguments. */
struct number {
	char text[48];
};

/* Three figures: "999", "12.3", "1.20G". At most 5 columns. */
struct number number_count(double value);
/* The same, but a whole number keeps its decimals: "2.00", "40.0". At most 5 columns, and a sign. */
struct number number_ratio(double value);
/* "850ns", "12.3ms", "1.00s", "2.50h". At most 6 columns. */
struct number number_time(double ns);
/* In powers of 1,024: "88M", "6.1G". At most 4 columns. */
struct number number_bytes(double bytes);
/* "0.0", "412.0", "1600". At most 5 columns. */
struct number number_percent(double percent);
/* Any of those, with no figure after the first that so large an error, as a share of it, moves. */
struct number number_within(struct number number, double error);
/* An error that is a share of its value, in percent and with two figures: "0.52%", "13%". */
struct number number_error(double error);
/* A share from 0 to 1 in whole percent, which is 0 or 100 only when it is exactly that. */
int number_share(double share);
/* "1:05", "2:01:05" */
struct number number_clock(uint64_t ns);
/* "14:05:30", and "2026-12-30 14:05:30", in the local time zone, from a time since the epoch. */
struct number number_time_of_day(uint64_t wall_ns);
struct number number_date(uint64_t wall_ns);
/* "12-30 14:05:30" */
struct number number_day_and_time(uint64_t wall_ns);
/* Any text, cut to fit. */
struct number number_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
