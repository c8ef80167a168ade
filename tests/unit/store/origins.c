#include "store/origins.h"

#include <stdio.h>

#include "store/sql.h"
#include "tests/unit/store/support.h"

static char found[256];
static struct origin_search search;

static void note(void *data UNUSED, const struct origin_range *range)
{
	const size_t used = strlen(found);

	snprintf(found + used, sizeof(found) - used, "%ju+%ju=%ju%s ",
		 (uintmax_t)range->first.number, (uintmax_t)range->count,
		 (uintmax_t)range->first_id, range->effect ? "j" : "");
}

static const char *ranges_of(uint64_t client, int64_t since)
{
	found[0] = '\0';
	search = (struct origin_search){.client = client, .since = since, .visit = note};
	MUST(database_search_origins(database, &search, &problem));
	return found;
}

static void add_origin(uint64_t client, uint64_t number, uint64_t id)
{
	MUST(database_add_origin(database, (struct origin){client, number}, id, EFFECT_MADE,
				 &problem));
}

TEST(consecutive_requests_of_one_commit_share_a_range)
{
	open_database();
	begin();
	add_origin(UINT64_MAX, 1, 10);
	add_origin(UINT64_MAX, 2, 11);
	add_origin(7, 3, 12);
	add_origin(7, 4, 14);
	add_origin(7, 6, 15);
	MUST(database_add_origin(database, (struct origin){7, 7}, 16, EFFECT_JOINED, &problem));
	commit();
	crash();
	open_database();
	ck_assert_str_eq(ranges_of(UINT64_MAX, 0), "1+2=10 ");
	ck_assert_str_eq(ranges_of(7, 0), "7+1=16j 6+1=15 4+1=14 3+1=12 ");
	ck_assert_int_eq(search.complete_since, 0);
}

TEST(an_origin_is_rolled_back_with_its_transaction)
{
	open_database();
	begin();
	add_origin(7, 1, 1);
	roll_back();
	add_origin(7, 2, 2);
	ck_assert_str_eq(ranges_of(7, 0), "2+1=2 ");
}

TEST(a_million_clients_take_bounded_space_and_a_search_knows_what_is_gone)
{
	const uint64_t count = 1000000;
	const int64_t start = clock_boottime();
	int64_t recently = 0;

	open_database();
	for (uint64_t client = 1; client <= count;) {
		recently = clock_boottime();
		begin();
		for (int i = 0; i < 10000; i++, client++)
			add_origin(~client, 1, client);
		commit();
	}
	close_database();
	ck_assert_int_lt(size_of("jobs.db"), 10 << 20);
	open_database();
	ck_assert_int_ge(ask("SELECT count(*) FROM origins"), MAX_ORIGIN_RANGES);
	ck_assert_str_eq(ranges_of(~UINT64_C(1), start), "");
	ck_assert_int_gt(search.complete_since, start);
	ck_assert_str_eq(ranges_of(~count, recently), "1+1=1000000 ");
	ck_assert_int_eq(search.complete_since, recently);
}

TEST(after_a_reboot_only_a_request_from_before_it_can_be_forgotten)
{
	open_database();
	add_origin(7, 1, 1);
	add_origin(7, 2, 2);
	MUST(sql_script(
		database,
		"DELETE FROM origins WHERE number = 1; UPDATE origins SET written_at = 1 << 62",
		&problem));
	ck_assert_str_eq(ranges_of(8, 1), "");
	ck_assert_int_eq(search.complete_since, 1);
	ck_assert_str_eq(ranges_of(7, -1), "2+1=2 ");
	ck_assert_int_gt(search.complete_since, 0);
}
