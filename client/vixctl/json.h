/* Jobs and users' text as JSON. */
#ifndef VIXCTL_JSON_H
#define VIXCTL_JSON_H

#include <jansson.h>
#include <vix/client.h>

#include "client/vixctl/figures.h"

/* Each is null for "" or 0. Text that is not UTF-8 is escaped. */
json_t *json_text(const char *text);
json_t *json_time(int64_t time);
json_t *json_seconds(int64_t duration);
json_t *json_count(uint64_t count);

json_t *json_job(const struct vixc_status *status);
json_t *json_worker(const struct vixc_worker *worker);
json_t *json_queue(const struct vixc_queue *queue);

void json_set_figures(json_t *object, const struct figure *figures, const void *structure);

/* These take the value over. Any argument may be NULL for want of memory, and vixctl then exits. */
void json_set(json_t *object, const char *key, json_t *value);
void json_append(json_t *array, json_t *value);
void json_print_line(json_t *value);

#endif
