#include "tests/unit/keeper/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "log/log.h"
#include "output/reader.h"

enum {
	MAX_JOBS = 256,
	TEXT_SIZE = 64 << 10,
};

char state_directory[PATH_MAX];
char work_directory[PATH_MAX];
char socket_path[PATH_MAX];
struct keepers *keepers;

static struct vix_context *context;
static struct job jobs[MAX_JOBS];
static size_t job_count;
static char scratch[] = "/tmp/vixd-keeper-XXXXXX";
static char text_buffer[TEXT_SIZE];

/* glibc gives constructors the arguments of main, which here is the runner's. */
__attribute__((constructor)) static void dispatch(int argc, char **argv)
{
	if (strcmp(argv[0], KEEPER_PROGRAM_NAME) == 0)
		exit(keeper_main(argc, argv));
	if (!mkdtemp(scratch) || rmdir(scratch) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		abort();
}

static void note_done(struct job *job)
{
	ck_assert_msg(!job->done, "a second event came");
	job->done = true;
	vix_context_stop(context);
}

static void on_ended(void *owner, const Vix__Attempt *attempt)
{
	struct job *job = owner;

	ck_assert_uint_eq(attempt->number, job->order.attempt);
	job->result = *attempt;
	snprintf(job->error, sizeof(job->error), "%.*s", BYTES_FORMAT(attempt->error));
	snprintf(job->note, sizeof(job->note), "%.*s", BYTES_FORMAT(attempt->note));
	note_done(job);
}

static void on_unstarted(void *owner, const char *cause)
{
	struct job *job = owner;

	job->unstarted = true;
	snprintf(job->error, sizeof(job->error), "%s", cause);
	note_done(job);
}

static void on_output(void *owner)
{
	struct job *job = owner;

	job->has_output = true;
	vix_context_stop(context);
}

void stop_daemon(void)
{
	keepers_free(TAKE(keepers));
}

void start_daemon(void)
{
	static const struct keeper_events events = {on_ended, on_unstarted, on_output};
	struct problem problem;

	stop_daemon();
	keepers = keepers_new(context, state_directory, socket_path, &events, &problem);
	ck_assert_msg(keepers, "%s", problem.text);
}

void adopt(struct job *job)
{
	job->done = job->unstarted = false;
	job->result.state = VIX__STATE__STATE_UNSPECIFIED;
	job->keeper = keeper_adopt(keepers, job->order.id, job->order.attempt, job);
	ck_assert_ptr_nonnull(job->keeper);
}

void restart_and_adopt(struct job *job)
{
	start_daemon();
	if (job)
		adopt(job);
	keepers_finish_adoption(keepers);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_setup(void)
{
	log_set_level(LOG_LEVEL_ERROR);
	snprintf(state_directory, sizeof(state_directory), "%s/state-%0120d", scratch, 0);
	snprintf(work_directory, sizeof(work_directory), "%s/work", scratch);
	snprintf(socket_path, sizeof(socket_path), "%s/socket", scratch);
	remove_scratch(); /* a failed round may have left it */
	ck_assert(mkdir(scratch, 0700) == 0 && mkdir(state_directory, 0700) == 0);
	ck_assert(mkdir(work_directory, 0700) == 0 && chdir(work_directory) == 0);
	ck_assert(mkfifo("gate", 0600) == 0);
	ck_assert(vix_context_create(&(struct vix_context_options){.threads = 1}, &context) == 0);
	restart_and_adopt(NULL);
	turn();
}

/* Whether every child exits within a while. */
static bool children_exit(void)
{
	const struct timespec pause = clock_timespec(MILLISECOND);
	int64_t deadline = clock_monotonic() + 10 * SECOND;
	pid_t child;

	while ((child = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_monotonic() < deadline)
		if (child == 0)
			nanosleep(&pause, NULL);
	return child < 0;
}

void test_teardown(void)
{
	stop_daemon();
	vix_context_destroy(context);
	ck_assert_msg(children_exit(), "a keeper is still running");
	remove_scratch();
}

/* The runner is a subreaper, so whatever the test left is among its descendants. */
const char *test_aftermath(void)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	const char *failure = NULL;

	process_table_read_descendants(&table);
	for (size_t i = 0; i < table.count; i++) {
		if (!table.processes[i].exiting) {
			process_signal(table.processes[i].name, SIGKILL);
			failure = "a process was left behind";
		}
	}
	children_exit();
	remove_scratch();
	return failure;
}

struct job *command_job(const char *const *arguments)
{
	ck_assert_uint_lt(job_count, MAX_JOBS);

	struct job *job = &jobs[job_count++];

	vix__job__init(&job->job);
	vix__command__init(&job->command);
	vix__options__init(&job->options);
	for (; *arguments; arguments++)
		job->arguments[job->command.n_arguments++] = bytes_of_text(*arguments);
	job->command.arguments = job->arguments;
	job->command.directory = bytes_of_text(work_directory);
	job->job.command = &job->command;
	job->job.options = &job->options;
	job->order = (struct keeper_order){.id = job_count,
					   .attempt = 1,
					   .job = &job->job,
					   .kill_grace = HOUR,
					   .max_log = 1 << 30};
	return job;
}

struct job *shell_job(const char *text)
{
	return COMMAND("sh", "-c", text);
}

struct job *start(struct job *job)
{
	struct problem problem;

	job->done = job->unstarted = false;
	job->keeper = keeper_run(keepers, &job->order, job, &problem);
	ck_assert_msg(job->keeper, "%s", problem.text);
	return job;
}

void await_event(struct job *job)
{
	while (!job->done)
		vix_context_run(context);
}

void release(struct job *job)
{
	keeper_release(TAKE(job->keeper));
}

struct job *finish(struct job *job)
{
	await_event(job);
	release(job);
	return job;
}

struct job *run(struct job *job)
{
	return finish(start(job));
}

void turn(void)
{
	vix_context_stop(context);
	vix_context_run(context);
}

static void on_pause_over(struct vix_timer *timer UNUSED)
{
	vix_context_stop(context);
}

void turn_and_pause(void)
{
	struct vix_timer timer = {0};

	ck_assert(vix_timer_start(context, &timer, 2 * MILLISECOND, on_pause_over, NULL) == VIX_OK);
	vix_context_run(context);
	vix_timer_cancel(&timer);
}

const char *log_text(const struct job *job, enum output_stream stream)
{
	struct output_name name = {state_directory, job->order.id, job->order.attempt, stream};
	const uint64_t offsets[OUTPUT_STREAM_COUNT] = {
		[OUTPUT_STDOUT] = stream == OUTPUT_STDOUT ? 0 : UINT64_MAX,
		[OUTPUT_STDERR] = stream == OUTPUT_STDERR ? 0 : UINT64_MAX};
	CLEANUP(output_excerpt_release) struct output_excerpt excerpt;
	const struct output_piece *piece = &excerpt.pieces[stream];
	struct problem problem;

	ck_assert_msg(output_read(&name, offsets, TEXT_SIZE - 1, 0, &excerpt, &problem), "%s",
		      problem.text);
	snprintf(text_buffer, TEXT_SIZE, "%.*s", BYTES_FORMAT(bytes_of(piece->data, piece->size)));
	return text_buffer;
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

const char *await_lines(struct job *job, int count)
{
	while (count_lines(log_text(job, OUTPUT_STDOUT)) < count) {
		ck_assert_msg(!job->done, "the job ended early: %s", job->error);
		job->has_output = false;
		keeper_watch_output(job->keeper);
		while (!job->has_output && !job->done)
			vix_context_run(context);
	}
	return text_buffer;
}

void await_processes(struct job *job, struct process_name *names, int count)
{
	char *next = (char *)await_lines(job, count);

	for (int i = 0; i < count; i++) {
		struct process process;

		ck_assert(process_read((pid_t)strtol(next, &next, 10), &process));
		names[i] = process.name;
	}
}

struct process_name await_process(struct job *job)
{
	struct process_name name;

	await_processes(job, &name, 1);
	return name;
}

bool is_alive(struct process_name name)
{
	struct process process;

	return process_read(name.pid, &process) && process.name.start_tick == name.start_tick &&
	       !process.dead;
}

struct process_name idle_keeper(void)
{
	return await_process(run(shell_job("echo $PPID")));
}

const char *file_text(const char *path)
{
	CLEANUP(close_scoped) int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? 0 : read(file, text_buffer, TEXT_SIZE - 1);

	text_buffer[MAX(size, 0)] = '\0';
	return text_buffer;
}

void write_file(const char *path, const void *data, size_t size, mode_t mode)
{
	CLEANUP(close_scoped) int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	ck_assert(file >= 0 && io_write_all(file, data, size));
}

/* The loop must turn meanwhile, or the job may never get there. */
void open_gate(void)
{
	CLEANUP(close_scoped) int gate = -1;

	TURN_UNTIL((gate = open("gate", O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0);
	ck_assert(io_write_all(gate, "\n", 1));
}

void await_no_keeper_files(void)
{
	TURN_UNTIL(count_entries(keeper_file("")) == 1);
}

void patch_boot_file(off_t offset, const char *text)
{
	stop_daemon();

	CLEANUP(close_scoped) int file = open(keeper_file(BOOT_FILE), O_WRONLY | O_CLOEXEC);

	ck_assert_int_eq(pwrite(file, text, strlen(text), offset), (ssize_t)strlen(text));
}

void pretend_reboot(void)
{
	patch_boot_file(0, OTHER_BOOT);
}

Keeper__Record running_record(const struct job *job, const void *boot_id)
{
	Keeper__Record record = KEEPER__RECORD__INIT;

	record.version = KEEPER_VERSION;
	record.boot_id = bytes_of(boot_id, BOOT_ID_SIZE);
	record.id = job->order.id;
	record.attempt = job->order.attempt;
	return record;
}

void write_record(struct process_name keeper, const Keeper__Record *record)
{
	const char *path = keeper_file(keeper_file_name(keeper, RECORD_SUFFIX).text);
	CLEANUP(close_scoped) int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	ck_assert(record_write(file, record));
}

void fail_system_call(int number, int error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = {ARRAY_LENGTH(filter), filter};

	ck_assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	ck_assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
	restart_and_adopt(NULL); /* for an I/O thread that has the filter too */
}

int lease_file(const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);

	signal(SIGIO, SIG_IGN);
	ck_assert(fcntl(file, F_SETLEASE, F_WRLCK) == 0);
	return file;
}

void await_blocked_open(int lease)
{
	TURN_UNTIL(fcntl(lease, F_GETLEASE) != F_WRLCK);
}

size_t count_entries(const char *path)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	ck_assert_ptr_nonnull(directory);
	for (const struct dirent *entry; (entry = readdir(directory));)
		count += entry->d_name[0] != '.';
	closedir(directory);
	return count;
}

const char *keeper_file(const char *name)
{
	static char path[PATH_MAX + 64];

	snprintf(path, sizeof(path), "%s/keepers/%s", state_directory, name);
	return path;
}

int exit_code_of(const struct job *job)
{
	bool exited = job->result.ending_case == VIX__ATTEMPT__ENDING_EXIT_CODE;

	return exited ? (int)job->result.exit_code : -1;
}
