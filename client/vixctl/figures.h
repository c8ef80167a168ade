/* The plain numbers among the daemon's metrics, under the names that every format gives them. */
#ifndef VIXCTL_FIGURES_H
#define VIXCTL_FIGURES_H

#include <vix/client.h>

struct figure {
	const char *name;
	size_t offset;
	bool is_counter; /* it never falls */
	const char *help;
	const char *prometheus_name; /* where Prometheus reserves part of the name */
	size_t offset_in_queue;	     /* of a count that each queue has too; otherwise zero */
};

/* In struct vixc_metrics, vixc_queue and vixc_worker. Each list ends with a zeroed figure. */
extern const struct figure daemon_figures[], queue_figures[], worker_figures[];

static inline uint64_t figure_value(const struct figure *figure, const void *structure)
{
	return *(const uint64_t *)((const char *)structure + figure->offset);
}

uint64_t histogram_count(const struct vixc_histogram *histogram);

#endif
