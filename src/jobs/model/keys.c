#include "jobs/model/keys.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct key {
	UT_hash_handle hh;
	struct job *job;
	uint8_t text[];
};

struct key *keys_add(struct key **table, ProtobufCBinaryData text, struct job *job)
{
	struct key *key = malloc(sizeof(*key) + text.len);

	if (!key)
		return NULL;
	key->job = job;
	memcpy(key->text, text.data, text.len);
	HASH_ADD_KEYPTR(hh, *table, key->text, (unsigned)text.len, key);
	if (key->hh.tbl)
		return key;
	free(key);
	return NULL;
}

void keys_remove(struct key **table, struct key *key)
{
	if (!key)
		return;
	HASH_DEL(*table, key);
	free(key);
}

struct job *keys_find(struct key *table, ProtobufCBinaryData text)
{
	struct key *key;

	HASH_FIND(hh, table, text.data, (unsigned)text.len, key);
	return key ? key->job : NULL;
}
