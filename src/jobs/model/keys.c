#include "jobs/model/keys.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "proto/bytes.h"

struct key {
	UT_hash_handle hh;
	TAILQ_HEAD(extra_list, job_extra) jobs;
	struct job *owner;
	struct job *reserver;
	size_t once_count; /* of its jobs */
	uint8_t text[];
};

struct key *keys_find(struct key *table, ProtobufCBinaryData text)
{
	struct key *key;

	HASH_FIND(hh, table, text.data, (unsigned)text.len, key);
	return key;
}

static struct key *key_new(struct key **table, ProtobufCBinaryData text)
{
	struct key *key = malloc(sizeof(*key) + text.len);

	if (!key)
		return NULL;
	TAILQ_INIT(&key->jobs);
	key->owner = key->reserver = NULL;
	key->once_count = 0;
	memcpy(key->text, text.data, text.len);
	HASH_ADD_KEYPTR(hh, *table, key->text, (unsigned)text.len, key);
	if (key->hh.tbl)
		return key;
	free(key);
	return NULL;
}

bool keys_add(struct key **table, ProtobufCBinaryData text, struct job *job)
{
	struct key *key = keys_find(*table, text) ?: key_new(table, text);

	job->extra->key = key;
	if (!key)
		return false;
	TAILQ_INSERT_TAIL(&key->jobs, job->extra, with_key);
	key->once_count += job->extra->once;
	return true;
}

void keys_remove(struct key **table, struct job *job)
{
	struct key *key = job_key(job);

	if (!key)
		return;
	job->extra->key = NULL;
	TAILQ_REMOVE(&key->jobs, job->extra, with_key);
	key->once_count -= job->extra->once;
	if (key->owner == job)
		key->owner = NULL;
	if (key->reserver == job)
		key->reserver = NULL;
	if (TAILQ_EMPTY(&key->jobs)) {
		HASH_DEL(*table, key);
		free(key);
	}
}

static bool is_joinable(const struct job *job)
{
	return !job->cancel_requested && !state_is_final(job->verdict);
}

/* An older job that has come back since the reserver arrived may be replaced by that. */
static struct job *prefer_reserver(const struct key *key, struct job *job)
{
	struct job *reserver = key->reserver;

	return reserver && job_is_new(reserver) && reserver->id > job->id && is_joinable(reserver)
		       ? reserver
		       : job;
}

struct job *keys_find_joinable(struct key *table, ProtobufCBinaryData text)
{
	const struct key *key = keys_find(table, text);
	const struct job_extra *extra;

	if (key)
		TAILQ_FOREACH_REVERSE(extra, &key->jobs, extra_list, with_key)
			if (is_joinable(extra->job))
				return prefer_reserver(key, extra->job);
	return NULL;
}

ProtobufCBinaryData key_text(const struct key *key)
{
	return bytes_of(key->text, key->hh.keylen);
}

bool key_has_once(const struct key *key)
{
	return key->once_count > 0;
}

struct job *key_next_job(const struct key *key, const struct job *job)
{
	const struct job_extra *next =
		job ? TAILQ_NEXT(job->extra, with_key) : TAILQ_FIRST(&key->jobs);

	return next ? next->job : NULL;
}

struct job *key_owner(const struct key *key)
{
	return key->owner;
}

void key_set_owner(struct key *key, struct job *owner)
{
	key->owner = owner;
}

void key_reserve(struct job *job)
{
	struct key *key = job_key(job);

	key->reserver = job;
	key->owner = key->owner ?: job;
}

void key_release(struct key *key)
{
	if (key->reserver && (key->reserver == key->owner || !job_is_new(key->reserver)))
		key->reserver = NULL;
	key->owner = key->reserver;
}
