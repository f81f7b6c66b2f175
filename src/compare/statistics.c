#include "compare/statistics.h"

#include <math.h>

#define ALPHA 0.05
#define TERMS_MAX 10000

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The regularised incomplete beta function, by its continued fraction and Lentz's method. */
static double incomplete_beta(double a, double b, double x)
{
	if (x <= 0 || x >= 1)
		return x > 0;
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(b, a, 1 - x);

	double fraction = 1, c = 1, d = 0;

	for (int i = 1; i < TERMS_MAX; i++) {
		double m = floor(i / 2.0);
		double term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + i - 1) * (a + i));

		d = 1 / (1 + term * d);
		c = 1 + term / c;
		fraction *= c * d;
		if (fabs(c * d - 1) < 1e-14)
			break;
	}
	return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / fraction;
}

/* The chance of a Student's t at least so far from 0. */
static double t_tails(double t, double degrees)
{
	return incomplete_beta(degrees / 2, 0.5, degrees / (degrees + t * t));
}

/* Where that chance is ALPHA. With one degree of freedom, it is at 12.7. */
static double t_critical(double degrees)
{
	double low = 1.9, high = 13;

	while (high - low > 1e-10) {
		double middle = (low + high) / 2;

		*(t_tails(middle, degrees) > ALPHA ? &low : &high) = middle;
	}
	return high;
}

static double quantile(const double *sorted, size_t n, double share)
{
	double place = share * (double)(n - 1), below = sorted[(size_t)floor(place)];

	return below + (place - floor(place)) * (sorted[(size_t)ceil(place)] - below);
}

struct summary summary_of(const double *values, size_t n)
{
	struct summary summary = { n, 0, NAN, NAN, NAN, NAN, NAN };
	double sum = 0, squares = 0;

	if (!n)
		return summary;

	double *sorted = memcpy(mem_alloc(n, sizeof(*sorted)), values, n * sizeof(*sorted));

	qsort(sorted, n, sizeof(*sorted), compare_values);
	summary.min = sorted[0];
	summary.max = sorted[n - 1];
	/* From the least, so that equal values have no spread at all. */
	for (size_t i = 0; i < n; i++)
		sum += sorted[i] - summary.min;
	summary.mean = summary.min + sum / (double)n;

	double lower = quantile(sorted, n, 0.25), upper = quantile(sorted, n, 0.75), reach = 1.5 * (upper - lower);

	for (size_t i = 0; i < n; i++) {
		squares += pow(sorted[i] - summary.mean, 2);
		summary.outliers += sorted[i] < lower - reach || sorted[i] > upper + reach;
	}
	free(sorted);
	if (n > 1) {
		summary.stddev = sqrt(squares / (double)(n - 1));
		summary.ci95 = t_critical((double)(n - 1)) * summary.stddev / sqrt((double)n);
	}
	return summary;
}

struct change change_between(const struct summary *reference, const struct summary *other)
{
	struct change change = { other->mean - reference->mean, NAN, NAN, NAN, NAN, false };
	double a = pow(reference->stddev, 2) / (double)reference->n, b = pow(other->stddev, 2) / (double)other->n;

	if (a + b > 0) {
		double degrees = 1 / (pow(a / (a + b), 2) / (double)(reference->n - 1) +
		                      pow(b / (a + b), 2) / (double)(other->n - 1));

		change.ci95 = t_critical(degrees) * sqrt(a + b);
		change.p_value = t_tails(change.difference / sqrt(a + b), degrees);
	} else if (a + b == 0) {
		/* A baseline keeps twelve figures. */
		change.difference = fabs(change.difference) > 1e-11 * fabs(other->mean) ? change.difference : 0;
		change.ci95 = 0;
		change.p_value = change.difference == 0;
	}
	change.percent = change.difference ? 100 * change.difference / fabs(reference->mean) : 0;
	change.ci95_percent = change.ci95 ? 100 * change.ci95 / fabs(reference->mean) : 0;
	return change;
}

static int compare_chances(const void *a, const void *b)
{
	return COMPARE((*(struct change *const *)a)->p_value, (*(struct change *const *)b)->p_value);
}

void changes_judge(struct change **changes, size_t n)
{
	if (n)
		qsort(changes, n, sizeof(struct change *), compare_chances);
	for (size_t i = 0; i < n && changes[i]->p_value <= ALPHA / (double)(n - i); i++)
		changes[i]->significant = true;
}
