#include "jobs/model/queue.h"

#include "jobs/model/settings.h"
#include "proto/bytes.h"
#include "tests/runner.h"

enum {
	JOBS = 300,
	LANES = 4,
};

static struct job *whose_turn(struct job *jobs, const struct lane *lane, const struct job *after)
{
	struct job *best = NULL;

	for (struct job *job = jobs; job < jobs + JOBS; job++)
		if (job->state == STATE(QUEUED) && job->lane == lane->number &&
		    (!after || job->rank > after->rank ||
		     (job->rank == after->rank && job > after)) &&
		    (!best || job->rank < best->rank))
			best = job;
	return best;
}

TEST(jobs_leave_by_priority_then_oldest_first_in_whatever_order_they_were_queued, .rounds = 10)
{
	uint64_t seed = test_seed() + (uint64_t)_i;
	struct queue *queue = queue_new(bytes_of_text("work"), 0);
	struct job_index index = {0};
	struct job jobs[JOBS];
	struct lane *lanes[LANES];

	for (int i = 0; i < LANES; i++)
		lanes[i] = queue_add_lane(queue, (struct lane_key){.kind = i}, i);
	for (size_t i = 0; i < JOBS; i++) {
		jobs[i] = (struct job){
			.id = i + 1,
			.rank = test_random(&seed, PRIORITY_COUNT),
			.lane = test_random(&seed, LANES),
		};
		ck_assert(index_add(&index, jobs[i].id, &jobs[i]));
	}
	for (int move = 0; move < 2000; move++) {
		struct job *job = &jobs[test_random(&seed, JOBS)];
		struct lane *lane = lanes[job->lane];

		if (job->state == STATE(QUEUED))
			lane_remove(lane, job);
		else
			lane_insert(lane, job, &index);
		job->state = job->state == STATE(QUEUED) ? STATE(WAITING) : STATE(QUEUED);
		ck_assert_ptr_eq(lane_next(lane, NULL), whose_turn(jobs, lane, NULL));
		if (job->state == STATE(QUEUED))
			ck_assert_ptr_eq(lane_next(lane, job), whose_turn(jobs, lane, job));
	}
	index_release(&index);
	queue_free(queue);
}

TEST(a_queue_name_is_a_plain_word)
{
	struct problem problem;

	ck_assert(queue_name_check("gpu-2_a.b", 9, &problem));
	ck_assert(!queue_name_check("", 0, &problem));
	ck_assert(!queue_name_check("-x", 2, &problem));
	ck_assert(!queue_name_check("a b", 3, &problem));
	ck_assert(!queue_name_check("a\0b", 3, &problem));
	ck_assert(!queue_name_check("\xff", 1, &problem));
}
