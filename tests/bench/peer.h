/* What the drivers of the peers share: a buffered socket, and a worker in a process of its own. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stddef.h>
#include <sys/socket.h>

#include "base/macros.h"
#include "tests/bench/load.h"

#define PEER_SOCKET "peer.socket"

/* Output gathers until a read has to wait, so each batch costs one write. */
struct link;

/* Starts a server, and waits until it listens on PEER_SOCKET or, given a port, on 127.0.0.1. */
pid_t peer_start(const char *const *arguments, uint16_t port);
uint16_t peer_free_port(void);

/* Runs `work`, which never returns, in a new process. The trial fails if that process does. */
void peer_start_worker(void (*work)(struct link *link, const struct shape *shape),
		       const struct shape *shape);

/* The worker counts jobs that it is done with, and peer_settle waits for them. */
void peer_count_finished(uint64_t jobs);
void peer_settle(uint64_t jobs);

struct link *link_connect(void);

void link_write(struct link *link, const void *data, size_t size);
void link_print(struct link *link, const char *format, ...) PRINTF_LIKE(2);

/* What these two return lasts until the next read. A line loses its CR LF. */
const char *link_read(struct link *link, size_t size);
const char *link_read_line(struct link *link);

bool link_has_input(const struct link *link);

#endif
