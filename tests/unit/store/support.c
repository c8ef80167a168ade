#include "tests/unit/store/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "store/sql.h"
#include "store/transaction.h"

char state_directory[] = "/tmp/vixd-store-XXXXXX";
struct database *database;
struct faults *faults;
struct problem problem;

enum {
	NOISE_SIZE = 17 << 20,
	MAX_SEED = 1 << 20,
};

void test_setup(void)
{
	ck_assert(mkdtemp(state_directory));
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *position)
{
	return position->level > 0 ? remove(path) : 0;
}

void start_afresh(void)
{
	close_database();
	ck_assert_int_eq(nftw(state_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void test_teardown(void)
{
	start_afresh();
	ck_assert_int_eq(rmdir(state_directory), 0);
}

struct path path_of(const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", state_directory, name);
	return path;
}

int64_t size_of(const char *name)
{
	struct stat status;

	return stat(path_of(name).text, &status) == 0 ? status.st_size : -1;
}

void open_database(void)
{
	MUST(database = database_open(state_directory, &problem));
}

void open_with_faults(void)
{
	faults = faults_attach(state_directory);
	open_database();
}

void close_database(void)
{
	database_close(TAKE(database));
}

void restart(void)
{
	close_database();
	open_database();
}

/* A database that is held to be damaged is closed without a write. */
void crash(void)
{
	database->damaged = true;
	close_database();
}

void crash_with_power_loss(void)
{
	crash();
	faults_lose_power(state_directory);
}

ProtobufCBinaryData bytes_of(const char *text)
{
	return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

ProtobufCBinaryData filler(size_t size, uint64_t seed)
{
	static uint64_t words[NOISE_SIZE / sizeof(uint64_t)];
	static size_t filled;
	size_t start = seed % MAX_SEED;

	for (; filled * sizeof(*words) < start + size; filled++)
		words[filled] = test_random(&(uint64_t){filled}, UINT64_MAX);
	return (ProtobufCBinaryData){size, (uint8_t *)words + start};
}

bool same_bytes(ProtobufCBinaryData one, ProtobufCBinaryData other)
{
	return one.len == other.len && (one.len == 0 || memcmp(one.data, other.data, one.len) == 0);
}

struct stored_job call_job(uint64_t id)
{
	return (struct stored_job){
		.id = id,
		.verb = VIX__VERB__VERB_POST,
		.submitted_at = 1800000000 * SECOND,
		.work = {.description = bytes_of("echo"), .payload = filler(64, id % 1000)},
	};
}

struct stored_job command_job(uint64_t id)
{
	struct stored_job job = call_job(id);

	job.work = (struct stored_work){filler(80, id % 1000), filler(4096, 0), {0}};
	return job;
}

struct stored_ending ending_at(int64_t time)
{
	return (struct stored_ending){VIX__STATE__STATE_COMPLETED, time, "default"};
}

void add(struct stored_job job)
{
	MUST(database_add_job(database, &job, &problem));
}

void finish(uint64_t id, struct stored_ending ending)
{
	MUST(database_finish_jobs(database, id, 1, bytes_of("ended"), &ending, &problem));
}

void add_record(uint64_t id, struct stored_ending ending)
{
	add(call_job(id));
	finish(id, ending);
}

void begin(void)
{
	MUST(transaction_begin(database, &problem));
}

void commit(void)
{
	MUST(transaction_end(database, true, &problem));
}

void roll_back(void)
{
	transaction_end(database, false, &problem);
}

static char ids[4096];

static bool note_id(void *data UNUSED, const struct stored_job *job,
		    const struct stored_ending *ending UNUSED)
{
	size_t used = strlen(ids);

	snprintf(ids + used, sizeof(ids) - used, "%s%" PRIu64, used ? " " : "", job->id);
	return true;
}

const char *unfinished_ids(void)
{
	ids[0] = '\0';
	MUST(database_visit_unfinished(database, note_id, NULL, &problem));
	return ids;
}

const char *record_ids(void)
{
	ids[0] = '\0';
	MUST(database_visit_records(database, &(struct record_filter){EVERY_STATE},
				    &(struct record_position){0}, note_id, NULL, &problem));
	return ids;
}

int64_t ask(const char *sql)
{
	int64_t number;

	MUST(sql_number(database, sql, VALUES(), &number, &problem));
	return number;
}
