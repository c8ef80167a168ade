/*
 * A loop spawns one task for each worker, and those draw chunks from a counter. So uneven chunks
 * balance out, and the loop gets by with one place in a bounded queue.
 */
#include <stdlib.h>

#include "pool/core.h"

enum {
	CHUNKS_PER_WORKER = 8
};

struct loop {
	struct vix_range range;
	size_t chunk_count;
	vix_chunk_function *function;
	void *argument;
	atomic_size_t next_chunk;
	atomic_size_t chunks_done;
	atomic_bool failed;
};

struct reduction {
	const struct vix_reducer *reducer;
	void *argument;
	struct vix_range range;
	char *values; /* one for each chunk */
};

static size_t divide_up(size_t dividend, size_t divisor)
{
	return dividend / divisor + (dividend % divisor != 0);
}

/* Settles the size of a chunk, and returns how many there are. */
static size_t cut(const struct vix_pool *pool, struct vix_range *range)
{
	if (range->end <= range->begin)
		return 0;

	size_t length = range->end - range->begin;

	if (!range->chunk)
		range->chunk = divide_up(length, (size_t)pool->config.threads * CHUNKS_PER_WORKER);
	return divide_up(length, range->chunk);
}

static enum vix_error run_chunks(void *argument, struct vix_token *token)
{
	struct loop *loop = argument;

	for (size_t chunk; !loop->failed && (chunk = loop->next_chunk++) < loop->chunk_count;) {
		size_t begin = loop->range.begin + chunk * loop->range.chunk;
		size_t end = begin + MIN(loop->range.chunk, loop->range.end - begin);
		enum vix_error error = vix_token_check(token);

		if (!error)
			error = loop->function(loop->argument, begin, end, token);
		if (error) {
			loop->failed = true;
			return error;
		}
		loop->chunks_done++;
	}
	return VIX_OK;
}

static enum vix_error run_loop(struct vix_pool *pool, struct loop *loop,
			       struct vix_task_options options)
{
	size_t wanted = MIN(loop->chunk_count, pool->config.threads);
	struct vix_scope *scope;
	enum vix_error error = vix_scope_create(pool, &scope);

	options.release = NULL;
	if (!error)
		error = vix_scope_spawn(scope, run_chunks, loop, &options);
	if (!error) {
		while (--wanted > 0 && vix_scope_spawn(scope, run_chunks, loop, &options) == VIX_OK)
			continue;
		error = vix_scope_wait(scope, FOREVER);
	}
	vix_scope_destroy(scope);
	return loop->chunks_done == loop->chunk_count ? VIX_OK : error;
}

static enum vix_error for_each_chunk(struct vix_pool *pool, struct vix_range range,
				     vix_chunk_function *function, void *argument,
				     const struct vix_task_options *options)
{
	struct loop loop = {.range = range, .function = function, .argument = argument};

	if (!function || range.end < range.begin)
		return VIX_ERROR_INVALID_ARGUMENT;
	loop.chunk_count = cut(pool, &loop.range);
	return loop.chunk_count ? run_loop(pool, &loop, *options_or_defaults(options)) : VIX_OK;
}

enum vix_error vix_parallel_for(struct vix_pool *pool, struct vix_range range,
				vix_chunk_function *function, void *argument,
				const struct vix_task_options *options)
{
	enum vix_error error = for_each_chunk(pool, range, function, argument, options);

	options_release(options, argument);
	return error;
}

static enum vix_error map_chunk(void *argument, size_t begin, size_t end, struct vix_token *token)
{
	const struct reduction *reduction = argument;
	size_t chunk = (begin - reduction->range.begin) / reduction->range.chunk;
	void *value = reduction->values + chunk * reduction->reducer->value_size;

	return reduction->reducer->map(reduction->argument, begin, end, value, token);
}

static enum vix_error reduce(struct vix_pool *pool, struct vix_range range,
			     const struct vix_reducer *reducer, void *argument, void *total,
			     const struct vix_task_options *options)
{
	if (!reducer->map || !reducer->combine || !reducer->value_size)
		return VIX_ERROR_INVALID_ARGUMENT;

	size_t chunk_count = cut(pool, &range);
	char *values = calloc(MAX(chunk_count, 1), reducer->value_size);

	if (!values)
		return VIX_ERROR_NO_MEMORY;

	struct reduction reduction = {reducer, argument, range, values};
	enum vix_error error = for_each_chunk(pool, range, map_chunk, &reduction, options);

	for (size_t chunk = 0; !error && chunk < chunk_count; chunk++)
		reducer->combine(argument, total, values + chunk * reducer->value_size);
	free(values);
	return error;
}

enum vix_error vix_parallel_reduce(struct vix_pool *pool, struct vix_range range,
				   const struct vix_reducer *reducer, void *argument, void *total,
				   const struct vix_task_options *options)
{
	enum vix_error error = reduce(pool, range, reducer, argument, total, options);

	options_release(options, argument);
	return error;
}
