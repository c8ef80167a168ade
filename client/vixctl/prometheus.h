#ifndef VIXCTL_PROMETHEUS_H
#define VIXCTL_PROMETHEUS_H

#include <vix/client.h>

/* In Prometheus's text format, and by its rules for names. */
void prometheus_print(const struct vixc_metrics *metrics);

#endif
