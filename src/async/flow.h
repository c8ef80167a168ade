#ifndef ASYNC_FLOW_H
#define ASYNC_FLOW_H

#include <vix/async.h>

/*
 * Ends the newest flow as STOPPED, since older ones may be waiting for it. False if there is none.
 */
bool flows_stop_newest(struct vix_context *context);

#endif
