/*
 * The test's process plays the daemon, with real keepers. Each test has a directory of its own, in
 * which its jobs run, and fails if it leaves a process behind.
 */
#ifndef TESTS_KEEPER_SUPPORT_H
#define TESTS_KEEPER_SUPPORT_H

#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "keeper/daemon/directory.h"
#include "keeper/daemon/keepers.h"
#include "keeper/procfs.h"
#include "output/output.h"
#include "proto/bytes.h"
#include "tests/runner.h"

/* Shell text that waits until the test calls open_gate. */
#define AT_GATE " read -r line <gate; "

#define OTHER_BOOT "00000000-0000-0000-0000-000000000000"

struct job {
	struct keeper_order order;
	Vix__Job job;
	Vix__Command command;
	Vix__Options options;
	ProtobufCBinaryData arguments[8];

	struct assignment *keeper;
	bool done, unstarted, has_output;
	Vix__Attempt result; /* without its texts */
	char error[1024];    /* also why it did not start */
	char note[1024];
};

/* The state directory is longer than a socket's address can be. */
extern char state_directory[PATH_MAX];
extern char work_directory[PATH_MAX];
extern char socket_path[PATH_MAX]; /* unique, since orphans are recognised by it */
extern struct keepers *keepers;

/* To the keepers, stopping is the same as a crash. Starting leaves adoption unfinished. */
void stop_daemon(void);
void start_daemon(void);

/* Starts again, and adopts this job alone, or none for NULL. */
void restart_and_adopt(struct job *job);
void adopt(struct job *job);

/* Jobs last until the test ends. Their ids count from 1. */
struct job *command_job(const char *const *arguments);
struct job *shell_job(const char *text);
#define COMMAND(...) command_job((const char *const[]){__VA_ARGS__, NULL})

struct job *start(struct job *job);
void await_event(struct job *job);
void release(struct job *job);
struct job *finish(struct job *job); /* awaits the event and releases */
struct job *run(struct job *job);    /* starts and finishes */

/* Lets the loop run once, without waiting. */
void turn(void);

/* For what gives no event, such as the death of a process. The test's time limit bounds it. */
#define TURN_UNTIL(condition) \
	while (!(condition))  \
	turn_and_pause()
void turn_and_pause(void);

/* These return text that lasts until the next call. */
const char *log_text(const struct job *job, enum output_stream stream);
const char *await_lines(struct job *job, int count);
const char *file_text(const char *path);

/* The processes whose ids the job prints, one to a line. */
void await_processes(struct job *job, struct process_name *names, int count);
struct process_name await_process(struct job *job);
bool is_alive(struct process_name name);

/* Runs a job, and returns the keeper that it has left idle. */
struct process_name idle_keeper(void);

void open_gate(void);
void write_file(const char *path, const void *data, size_t size, mode_t mode);
size_t count_entries(const char *path);
const char *keeper_file(const char *name);
void await_no_keeper_files(void);

/* These two stop the daemon first. */
void patch_boot_file(off_t offset, const char *text);
void pretend_reboot(void);

Keeper__Record running_record(const struct job *job, const void *boot_id);
void write_record(struct process_name keeper, const Keeper__Record *record);

/* For the rest of the test, in the daemon and in the keepers that it starts from now on. */
void fail_system_call(int number, int error);

/* Until the descriptor is closed, opening the file blocks, as it would on a hung file system. */
int lease_file(const char *path);
void await_blocked_open(int lease);

#define assert_state(job, name) ck_assert_int_eq((job)->result.state, VIX__STATE__STATE_##name)
#define assert_holds(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
#define assert_exit(job, code) ck_assert_int_eq(exit_code_of(job), code)
int exit_code_of(const struct job *job); /* -1 if it has none */

#endif
