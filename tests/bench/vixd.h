/* The trial's own vixd, and a connection for looking at it. */
#ifndef BENCH_VIXD_H
#define BENCH_VIXD_H

#include <sys/types.h>
#include <vix/client.h>

/* With its defaults, but for one flag, which may be NULL. Returns when it answers. */
pid_t vixd_start(const char *flag);

#define BENCH_WORKER "worker"

enum {
	BENCH_PROCESSES = 2
};

/* The same with a worker that runs this command. Returns when all its processes are ready. */
pid_t vixd_start_with_workers(const char *command);

/* Sends SIGTERM, and waits for the exit. */
void vixd_stop(pid_t daemon);

struct vixc_client *vixd_control(void);

/* These two fail on an error. The second is a callback. */
struct vixc_reply *vixd_await(struct vixc_future *future);
void vixd_expect_success(void *context, const struct vixc_reply *reply);

/* Waits for idleness, and checks that so many jobs have completed and none has ended otherwise. */
void vixd_settle(uint64_t jobs);

const struct vixc_metrics *vixd_metrics(void);

#endif
