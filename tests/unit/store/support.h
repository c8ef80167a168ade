/* Each test has a state directory of its own, and starts with no database. */
#ifndef TESTS_UNIT_STORE_SUPPORT_H
#define TESTS_UNIT_STORE_SUPPORT_H

#include <string.h>

#include "base/clock.h"
#include "store/database.h"
#include "tests/runner.h"
#include "tests/system/faults/faults.h"

#define MUST(call)                                                   \
	do {                                                         \
		if (!(call))                                         \
			ck_abort_msg("%s: %s", #call, problem.text); \
	} while (0)

#define ASSERT_CONTAINS(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

#define EVERY_STATE (~0U)

extern char state_directory[];
extern struct database *database;
extern struct faults *faults;
extern struct problem problem;

struct path {
	char text[256];
};

struct path path_of(const char *name);
int64_t size_of(const char *name); /* -1 if there is no such file */

void open_database(void);
void open_with_faults(void);
void close_database(void);
void restart(void);

/* Closes the database, but leaves its files as a killed daemon would. */
void crash(void);
void crash_with_power_loss(void);

/* Removes the database, for a new round in the same directory. */
void start_afresh(void);

/* They stay valid until the test ends. */
ProtobufCBinaryData bytes_of(const char *text);
ProtobufCBinaryData filler(size_t size, uint64_t seed);
bool same_bytes(ProtobufCBinaryData one, ProtobufCBinaryData other);

struct stored_job call_job(uint64_t id);
struct stored_job command_job(uint64_t id);
struct stored_ending ending_at(int64_t time);
void add(struct stored_job job);
void finish(uint64_t id, struct stored_ending ending);
void add_record(uint64_t id, struct stored_ending ending);

void begin(void);
void commit(void);
void roll_back(void);

/* Such as "1 2 5". They stay valid until the next call. */
const char *unfinished_ids(void);
const char *record_ids(void);

/* The first number that a query on the open database gives. */
int64_t ask(const char *sql);

#endif
