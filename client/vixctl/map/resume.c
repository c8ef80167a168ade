#include "client/vixctl/map/resume.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "client/vixctl/values.h"

enum {
	LONGEST_NAME = 256
};

/* FNV-1a of 128 bits. It is part of stored keys, so what it covers must never change. */
struct digest {
	uint64_t high, low;
};

#define FNV_OFFSET_BASIS ((struct digest){0x6c62272e07bb0142, 0x62b821756295c58d})
#define FNV_PRIME_SHIFT 88 /* the prime is 2 to that power, plus this: */
#define FNV_PRIME_REST 0x13b

struct occurrences {
	struct digest digest;
	uint64_t count;
};

struct resume {
	const char *name;
	char *directory; /* the current one */
	void *seen;	 /* a tree of struct occurrences */
};

static void add_byte(struct digest *digest, unsigned char byte)
{
	const uint64_t low = digest->low ^ byte;
	const uint64_t carry =
		((low >> 32) * FNV_PRIME_REST + ((low & UINT32_MAX) * FNV_PRIME_REST >> 32)) >> 32;

	digest->high = digest->high * FNV_PRIME_REST + carry + (low << (FNV_PRIME_SHIFT - 64));
	digest->low = low * FNV_PRIME_REST;
}

/* A mark before and a NUL after each string keep different work from giving the same bytes. */
static void add_text(struct digest *digest, char mark, const char *text)
{
	if (!text)
		return;
	add_byte(digest, (unsigned char)mark);
	do
		add_byte(digest, (unsigned char)*text);
	while (*text++);
}

static void add_list(struct digest *digest, char mark, const char *const *list)
{
	for (; list && *list; list++)
		add_text(digest, mark, *list);
}

static struct digest digest_of(const struct resume *resume, const struct vixc_job *job)
{
	struct digest digest = FNV_OFFSET_BASIS;

	if (!job->handler && !(job->directory && *job->directory == '/'))
		add_text(&digest, 'c', resume->directory);
	add_text(&digest, 'd', job->directory);
	add_list(&digest, 'a', job->arguments);
	add_list(&digest, 'v', job->variables);
	add_text(&digest, 'h', job->handler);
	add_text(&digest, 'p', job->payload.data);
	return digest;
}

static int compare_digests(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct digest));
}

struct resume *resume_open(const char *name, struct problem *problem)
{
	if (!*name || *name == '-' || strlen(name) > LONGEST_NAME) {
		problem_set(problem,
			    "--resume needs a name for the batch: up to %d bytes, and no '-' first",
			    LONGEST_NAME);
		return NULL;
	}

	struct resume *resume = must(calloc(1, sizeof(*resume)));

	resume->name = name;
	resume->directory = getcwd(NULL, 0); /* without one, a job that needs it is refused */
	return resume;
}

void resume_close(struct resume *resume)
{
	tdestroy(resume->seen, free);
	free(resume->directory);
	free(resume);
}

char *resume_next_key(struct resume *resume, const struct vixc_job *job)
{
	struct occurrences *first = must(malloc(sizeof(*first)));

	*first = (struct occurrences){.digest = digest_of(resume, job)};

	struct occurrences *known = *(void **)must(tsearch(first, &resume->seen, compare_digests));

	if (known != first)
		free(first);
	return string_format("%s:%016" PRIx64 "%016" PRIx64 ":%" PRIu64, resume->name,
			     known->digest.high, known->digest.low, ++known->count);
}

struct vixc_future *resume_find_next(struct resume *resume, struct vixc_client *client,
				     const struct vixc_job *job)
{
	CLEANUP(free_scoped) char *key = resume_next_key(resume, job);
	const struct vixc_filter filter = {
		.states = UNFINISHED_STATES | STATE_BIT(VIXC_STATE_COMPLETED),
		.key = key,
		.limit = 1,
		.brief = true,
	};

	return vixc_list(client, &filter);
}
