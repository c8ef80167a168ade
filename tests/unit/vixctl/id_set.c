#include "client/vixctl/map/id_set.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "tests/runner.h"

TEST(ids_in_any_order_become_the_fewest_ranges)
{
	static const uint64_t ids[] = {9, 5, 7, 1, 6, 12, 11, 4, 6, 8, 20};
	struct id_set set = {0};

	for (size_t index = 0; index < ARRAY_LENGTH(ids); index++)
		id_set_add(&set, ids[index]);

	CLEANUP(free_scoped) char *text = id_set_format(&set, ',');

	ck_assert_str_eq(text, "1,4-9,11,12,20");
	ck_assert(id_set_has(&set, 4) && id_set_has(&set, 12));
	ck_assert(!id_set_has(&set, 10) && !id_set_has(&set, 21));
	free(set.ranges);
}
