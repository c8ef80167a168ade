/* Which future awaits each tag. A tag is an index plus one, reused after the last reply to it. */
#ifndef CLIENT_LIB_TAGS_H
#define CLIENT_LIB_TAGS_H

#include <stdbool.h>
#include <stdint.h>

struct tag {
	struct vixc_future *future; /* NULL once nobody waits for the reply */
	uint32_t next_free;
	bool in_use;
};

/* It starts zeroed. */
struct tags {
	struct tag *table;
	uint32_t capacity;
	uint32_t first_free;
};

/* Zero with errno ENOMEM, or EMFILE past MAX_REQUESTS_IN_FLIGHT. */
uint32_t tags_take(struct tags *tags, struct vixc_future *future);

/* NULL unless the tag is in use. */
struct tag *tags_find(const struct tags *tags, uint64_t number);

void tags_give_back(struct tags *tags, uint32_t number);
void tags_release(struct tags *tags);

#endif
