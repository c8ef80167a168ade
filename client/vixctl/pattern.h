/* A job in which {} stands for an item. */
#ifndef VIXCTL_PATTERN_H
#define VIXCTL_PATTERN_H

#include <vix/client.h>

#define PLACEHOLDER "{}"

struct pattern {
	const struct vixc_job *job; /* a payload in it is a string */
	char *shell_text;	    /* for "sh -c": it refers to the item, and never holds it */
	bool appends_item;
};

/* The job is borrowed. With `is_shell`, its arguments are a shell, "-c" and text. */
void pattern_open(struct pattern *pattern, const struct vixc_job *job, bool is_shell);
void pattern_close(struct pattern *pattern);

/* Posts the job for one item. */
struct vixc_future *pattern_post(const struct pattern *pattern, struct vixc_client *client,
				 const char *item);

/* Of text that shell_scan accepts: each {} has become $1, as one word. For the caller to free. */
char *pattern_shell_text(const char *text);

#endif
