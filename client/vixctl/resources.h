/* Resources, as options name them and as tables and JSON show them. */
#ifndef VIXCTL_RESOURCES_H
#define VIXCTL_RESOURCES_H

#include <jansson.h>

#include "client/vixctl/values.h"

/* By the type of their targets. */
extern const struct value_type value_need;   /* struct vixc_options, which is added to */
extern const struct value_type value_slots;  /* uint32_t, not zero */
extern const struct value_type value_memory; /* uint64_t, not zero */

/* After an empty line. It prints nothing while no resource is configured and no memory taken. */
void resources_print(const struct vixc_resource *resources, size_t count);

/* The counts, "gpu=2 licence=1", and the items, "gpu=0,1". The caller frees them. */
char *describe_needs(const struct vixc_options *options);
char *describe_items(const struct vixc_attempt *attempt);

json_t *json_resources(const struct vixc_resource *resources, size_t count);

#endif
