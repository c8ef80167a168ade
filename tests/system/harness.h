/*
 * What a system test is written with. Each test starts in a fresh directory, which is also $HOME,
 * with a plain environment in which vixd, vixctl and hold are on PATH and VIX_SOCKET names
 * $HOME/socket. Any function here fails the test if it cannot do its part, no wait lasts longer
 * than PATIENCE, and whatever is returned lives until the test ends.
 *
 * After the test its daemon is shut down and must exit with 0. A sanitizer's report, or a process
 * that is left behind, fails the test. The daemon's log is printed with a failure.
 */
#ifndef TESTS_SYSTEM_HARNESS_H
#define TESTS_SYSTEM_HARNESS_H

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/macros.h"
#include "proto/vix.pb-c.h"
#include "tests/runner.h"

#define PATIENCE (30 * SECOND * test_slowness())

/* ---- Text and files ---- */

char *text(const char *format, ...) PRINTF_LIKE(1);
void expect_contains(const char *whole, const char *part);
void expect_lacks(const char *whole, const char *part);
int count_lines(const char *lines);

void file_write(const char *path, const char *contents);
char *file_read(const char *path); /* empty if there is no such file */
bool file_exists(const char *path);

/* Waits for a state of affairs that announces itself by no event, looking ever less often. */
#define AWAIT(condition)                                             \
	for (int64_t await_start = clock_monotonic(); !(condition);) \
	await_pause(await_start, #condition)
void await_pause(int64_t start, const char *condition);

/* ---- Lines of bash, run with pipefail and with /dev/null as input ---- */

struct outcome {
	int status;   /* 128+N after signal N */
	char *output; /* followed by a NUL */
	size_t size;
	char *errors;
};

struct outcome shell(const char *format, ...) PRINTF_LIKE(1);

/* These three require status 0. The output is taken without its last newline. */
char *run(const char *format, ...) PRINTF_LIKE(1);
int run_number(const char *format, ...) PRINTF_LIKE(1);
void expect_output(const char *output, const char *format, ...) PRINTF_LIKE(2);

void expect_status(int status, const char *format, ...) PRINTF_LIKE(2);

/* The status, and exactly one line on stderr, which holds the words: they may not be empty. */
void expect_refusal(int status, const char *words, const char *format, ...) PRINTF_LIKE(3);

/* A line that runs beside the test. Begin it with `exec` to signal the program itself. */
struct process *process_start(const char *format, ...) PRINTF_LIKE(1);
pid_t process_id(const struct process *process);
bool process_is_running(const struct process *process);
char *process_output(const struct process *process); /* so far */
void process_signal(const struct process *process, int signal);
struct outcome process_finish(struct process *process);

/* Of any process. One that only waits to be reaped is not alive. */
bool pid_is_alive(pid_t pid);

/* ---- The daemon: on $HOME/socket and $HOME/state, logging to $HOME/vixd.log ---- */

/* These return once it answers. Flags are shell text, and so is a prefix such as "env A=b". */
void daemon_start(const char *flags);
void daemon_start_under(const char *prefix, const char *flags);
void daemon_start_configured(const char *configuration); /* written to $HOME/vixd.conf */

/* A prefix that makes a program process 1 of a new PID namespace, and a .skip to go with it. */
#define CONTAINED "unshare --map-current-user --pid --fork --kill-child --mount-proc"
const char *without_containers(void);

/* Returns at once. */
void daemon_spawn(const char *prefix, const char *flags);

pid_t daemon_id(void);
bool daemon_is_running(void);
void daemon_signal(int signal);
int daemon_wait(void);	       /* for its exit status */
void daemon_stop(void);	       /* SIGTERM, and it must exit with 0 */
void daemon_kill(void);	       /* SIGKILL */
void daemon_start_again(void); /* as it was last started */
char *daemon_log(void);	       /* of every daemon of this test */
void await_log(const char *words);
void await_phase(Vix__Phase phase);

/* ---- Jobs ---- */

Vix__Status *job_status(int id);
Vix__Metrics *daemon_metrics(void);

/* States are spelled as vixctl spells them: "queued", "timed_out". */
void expect_state(int id, const char *state);
void await_state(int id, const char *state);

/*
 * The command `hold GATE` blocks until that gate is open. The gates "a", "b" and "c" are closed as
 * a test begins.
 */
void gate_open(const char *gate);
void gate_close(const char *gate);
int gate_arrivals(const char *gate);		  /* how often `hold` has been run on it */
pid_t await_arrival(const char *gate, int count); /* the process id of that arrival, from 1 */

/* ---- The Python module ---- */

const char *without_python_module(void); /* for .skip */

/* Puts a `python3` on PATH that finds the module in that directory; with NULL, as it was built. */
void use_python(const char *directory);

/* ---- The protocol, spoken directly. A connection is a descriptor. ---- */

int wire_connect(void); /* sends nothing */
int wire_open(void);	/* and exchanges greetings */
void wire_send_bytes(int connection, const void *data, size_t size);
void wire_send_frame(int connection, const void *body, size_t size);
void wire_send(int connection, const ProtobufCMessage *message);

/* These give NULL once the daemon has closed the connection. */
Vix__Hello *wire_receive_hello(int connection);
Vix__Reply *wire_receive(int connection);

/* One request and its reply, on a connection of their own. */
Vix__Reply *wire_control(Vix__Control *control);

#endif
